"""The real robot, through its dongle, behind the backend protocol."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import serial

from ouro_common.errors import OuroError
from ouro_common.messages import notify, warn
from ouro_core.backend import CONTROL_PERIOD, LIMP, TELEMETRY_PERIOD, Command, Status, Telemetry
from ouro_core.options import BAUD, ROBOT_ID
from ouro_description.body import JOINT_COUNT
from ouro_hardware import wire
from ouro_hardware.calibration import Calibration
from ouro_hardware.link_stats import LinkStats
from ouro_hardware.ports import Port
from ouro_hardware.robot_clock import RobotClock
from ouro_hardware.wire import CommandPacket, FrameParser, TelemetryPacket

PATIENCE_SECONDS = 4.0  # A dongle resets as its port opens.
# This is longer than the supervisor's limit for stale telemetry, so a drop-out ends in a fault.
_REOPEN_SECONDS = 0.5
_RECENT_BYTES_SECONDS = 1.5
_LIMPS_ON_CLOSE = 4
_GREETING_BYTES = 256
_BACKLOG_BYTES = 256
_MAX_BYTES_AT_ONCE = 1 << 17


class SerialBackend:
    """Writes nothing to the port until a robot has been heard on it.

    The radio never retries, so while the servos should be limp it keeps saying so.

    Attributes:
        is_emulated: Whether the robot is the emulator's, or None until it has been heard.
        on_identified: Is called once that is known, before the first sample is made.
    """

    read_timeout = TELEMETRY_PERIOD

    def __init__(
        self,
        port: str,
        baud: int = BAUD,
        robot_id: int = ROBOT_ID,
        calibration: Calibration | None = None,
        await_port: bool = False,
    ) -> None:
        """Open the port, or with `await_port`, keep looking for it."""
        if not 0 <= robot_id <= 255:
            raise OuroError(f"the robot id is {robot_id}. Give the firmware's, from 0 to 255.")
        if baud <= 0:
            raise OuroError(f"baud is {baud}. The dongle uses {BAUD}, or 460800.")
        self.port = Port(port, baud, self.read_timeout)
        self.robot_id = robot_id
        self.calibration = calibration or Calibration()
        self.stats = LinkStats()
        self.parser = FrameParser(TelemetryPacket)
        self.other_robots: set[int] = set()
        self.bytes_at = -math.inf  # The last byte came at this time.
        self.is_emulated: bool | None = None
        self.on_identified: Callable[[], object] = lambda: None
        self._greeting = b""  # These are the last bytes from a robot that is not yet identified.
        self._is_stranger = False
        self._clock = RobotClock()
        self._lock = threading.RLock()
        self._packet = CommandPacket(robot_id, 0, False, self._flat_pulses())
        self._sent_at = self._reopen_at = self._reopened_at = -math.inf
        self._heard = False
        self._serial: serial.Serial | None = None if await_port else self.port.open()

    @property
    def plugged_in(self) -> bool:
        return self._serial is not None

    def now(self) -> float:
        return time.perf_counter()  # On Windows, `monotonic` ticks only every 16 ms.

    def send(self, command: Command) -> None:
        with self._lock:
            angles = command.angles
            self._packet = replace(
                self._packet,
                sequence=(self._packet.sequence + 1) % wire.SEQUENCES,
                enable=angles is not None,
                pulses=self._packet.pulses if angles is None else self.calibration.pulses(angles),
            )
            if self._serial and self._heard:
                self._sent_at = self.now()
                self.stats.sent(self._packet.sequence, self._sent_at)
                with suppress(OSError):  # Here it is a lost packet; `receive` tells the rest.
                    self._serial.write(self._packet.frame())

    def receive(self) -> list[Telemetry]:
        packets = self.parser.feed(data := self._read())
        self.other_robots |= {packet.robot_id for packet in packets} - {self.robot_id}
        packets = [packet for packet in packets if packet.robot_id == self.robot_id]
        is_ours = self._heard or self._identify(data, bool(packets))
        with self._lock:
            self._heard = is_ours and self.plugged_in
            samples = self._samples(packets) if packets and is_ours else []
            limp_is_due = self.now() - self._sent_at > CONTROL_PERIOD - TELEMETRY_PERIOD / 2
            if limp_is_due and not self._packet.enable:
                self.send(LIMP)
        return samples

    def close(self) -> None:
        with self._lock:
            try:
                for _ in range(_LIMPS_ON_CLOSE if self._serial and self._heard else 0):
                    self.send(LIMP)
                    time.sleep(TELEMETRY_PERIOD / 2)
            finally:
                self._close_port()
                self._reopen_at = math.inf

    def wait_for_robot(self, seconds: float = PATIENCE_SECONDS) -> None:
        """Return once the robot is heard, or raise OuroError with the likely cause."""
        deadline = self.now() + seconds
        while not self.receive():
            if self.now() > deadline:
                raise OuroError(f"{self.explain_silence()}.")

    def explain_silence(self) -> str:
        name = self.port.name
        if not self.plugged_in:
            return f"{name} has dropped out. Check the dongle's cable"
        if self._is_stranger:
            now = "a real robot" if self.is_emulated else "the emulator"
            return f"{name} now leads to {now}, which has its own calibration. Start again"
        if self.is_emulated is not None:
            if self.now() - self._reopened_at < PATIENCE_SECONDS:
                return "the dongle is back, and is starting"
            return (
                "the robot has fallen silent. If it is in range, its battery may be flat: unplug "
                "it now, or the pack is ruined within the hour"
            )
        if self.other_robots:
            others = ", ".join(map(str, sorted(self.other_robots)))
            return f"{name} carries robot {others}, not robot {self.robot_id}. Give that robot id"
        if self.now() - self.bytes_at < _RECENT_BYTES_SECONDS:
            return (
                f"{name} sends bytes but no frames. It may be the robot's own USB port, where the "
                f"dongle's is needed, or run at another baud rate than {self.port.baud}"
            )
        advice = (
            "Plug in the battery, and check that robot and dongle have the same robot id and "
            "Wi-Fi channel"
        )
        if math.isfinite(self.bytes_at):
            return (
                f"{name} sent a few bytes, as a board does when it boots, but no frames. {advice}. "
                "If this is the robot's own USB port, plug in the dongle instead"
            )
        return f"{name} is silent. {advice}"

    def _identify(self, data: bytes, has_packet: bool) -> bool:
        """Tell the emulator from a real robot by its bytes, which no link or relay changes.

        Return whether the robot has now been heard. A port that is opened again must lead to the
        same kind of robot as before.
        """
        self._greeting = self._greeting[-_GREETING_BYTES:] + data
        is_tagged = wire.EMULATOR_TAG in self._greeting
        # Opening the port may have cut off the first frame's tag, but never the second's.
        if not has_packet or not (is_tagged or self._has_two_frames()):
            return False
        if self.is_emulated is None:
            self.is_emulated = is_tagged
            self.on_identified()
        self._is_stranger = is_tagged != self.is_emulated
        return not self._is_stranger

    def _has_two_frames(self) -> bool:
        return len(FrameParser(TelemetryPacket).feed(self._greeting)) > 1

    def _flat_pulses(self) -> tuple[int, ...]:
        return self.calibration.pulses(np.zeros(JOINT_COUNT))

    def _samples(self, packets: list[TelemetryPacket]) -> list[Telemetry]:
        arrival = self.bytes_at
        placed = self._clock.place([packet.clock_ms for packet in packets], arrival)
        samples = []
        for packet, (moment, restarted) in zip(packets, placed, strict=True):
            self.stats.heard(packet, arrival, restarted)
            battery, status = packet.battery_mv / 1000, Status(packet.status)
            reading = self.calibration.in_body_axes(packet.reading())
            samples.append(Telemetry(moment, reading, battery, status, restarted))
        return samples

    def _read(self) -> bytes:
        """Read all that has piled up, or else what comes first within a telemetry period."""
        link = self._serial
        if link is None:
            self._look_for_adapter()
            return b""
        try:
            data = chunk = link.read(1) + link.read(link.in_waiting)
            # A backlog comes a buffer at a time, and `in_waiting` does not see the next one.
            while len(chunk) >= _BACKLOG_BYTES and len(data) < _MAX_BYTES_AT_ONCE:
                data += (chunk := link.read(1) + link.read(link.in_waiting))
        except OSError:
            self._close_port()
            self._reopen_at = self.now() + _REOPEN_SECONDS
            warn(f"{self.port.name} has dropped out. Looking for it.")
            return b""
        if data:
            self.bytes_at = self.now()
        return data

    def _look_for_adapter(self) -> None:
        time.sleep(TELEMETRY_PERIOD)
        if self.now() < self._reopen_at:
            return
        self._reopen_at = self.now() + _REOPEN_SECONDS
        self._serial = self.port.reopen()
        if self._serial:
            self._reopened_at = self.now()
            notify(f"Found the dongle at {self.port.name}.")

    def _close_port(self) -> None:
        with self._lock:
            link, self._serial, self._heard = self._serial, None, False
            self._packet, self._greeting = replace(self._packet, enable=False), b""
            if link:
                with suppress(OSError):
                    link.close()
