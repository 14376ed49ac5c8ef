"""A backend served as the real robot would serve it: firmware, radio, dongle and serial port."""

import math
import random
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ouro_core.backend import (
    CURRENT,
    LIMP,
    TELEMETRY_PERIOD,
    Backend,
    Command,
    Pace,
    Status,
    Telemetry,
)
from ouro_core.options import ROBOT_ID
from ouro_description.battery import PACK_OHM
from ouro_hardware.emulator.dongle import Dongle
from ouro_hardware.emulator.faults import Health, health_at, parse_faults
from ouro_hardware.emulator.firmware import TICK_MS, TICKS_PER_TELEMETRY, Firmware
from ouro_hardware.wire import CommandPacket, FrameParser


class Emulator:
    """Steps the firmware and a backend together, one telemetry period at a time.

    A command that arrives before the next step counts as sent at the last telemetry. So the
    emulator adds no delay for a prompt controller: the loop's latency is the backend's.
    """

    def __init__(
        self,
        backend: Backend,
        faults: str = "",
        *,
        port: Path | None = None,
        robot_id: int = ROBOT_ID,
        seed: int = 0,
        loss: float = 0.0,
        set_strength: Callable[[tuple[float, ...]], None] = lambda _: None,
    ) -> None:
        """Make the port. `loss` is the usual share of lost packets; `set_strength` weakens."""
        self._faults = parse_faults(faults)
        self.backend = backend
        self.firmware = Firmware(robot_id)
        self.health = Health()
        self._loss = loss
        self._set_strength = set_strength
        self._random = random.Random(seed)
        self._parser = FrameParser(CommandPacket)
        self._uplink: deque[tuple[int, CommandPacket]] = deque()  # Each is due at its step.
        self._downlink: deque[tuple[int, bytes]] = deque()
        self._steps = 0
        self._first_command_step: int | None = None
        self._lock = threading.Lock()
        self._dongle = Dongle(port)

    @property
    def port(self) -> str:
        return str(self._dongle.port)

    def now(self) -> float:
        return self._steps * TELEMETRY_PERIOD

    def inject(self, faults: str, replacing: bool = False) -> None:
        """Add faults, whose times count from now. Any thread may call this."""
        parsed = parse_faults(faults)
        with self._lock:
            now = max(self._fault_time(), 0.0)
            kept = [] if replacing else [f for f in self._faults if f.end > now]
            self._faults = kept + [fault.later(now) for fault in parsed]

    def step(self) -> None:
        """Advance by one telemetry period."""
        self._update_health()
        self._take_commands()
        for _ in range(TICKS_PER_TELEMETRY):
            self.firmware.tick()
        pulses = self.firmware.pulses if self.health.servo_rail else None
        self.backend.send(LIMP if pulses is None else Command(self.health.wiring.angles(pulses)))
        for sample in self.backend.receive():
            self._transmit(sample)
        while self._downlink and self._downlink[0][0] <= self._steps:
            self._dongle.write(self._damaged(self._downlink.popleft()[1]))
        self._steps += 1

    def serve(
        self, stopping: threading.Event, after_step: Callable[[], None] | None = None
    ) -> None:
        """Step in real time until `stopping` is set."""
        pace, lost = Pace(), 0.0
        while not stopping.is_set():
            self.step()
            if after_step:
                after_step()
            # The robot's clock has to keep time, so a long stall passes as lost packets.
            periods, lost = divmod(lost + pace.wait(), TELEMETRY_PERIOD)
            self.firmware.clock_ms += int(periods) * TICKS_PER_TELEMETRY * TICK_MS

    def close(self) -> None:
        self._dongle.close()
        self.backend.close()

    def _fault_time(self) -> float:
        """Return the time since the computer's first command, so that no fault passes unseen."""
        if self._first_command_step is None:
            return -math.inf
        return round((self._steps - self._first_command_step) * TELEMETRY_PERIOD, 6)

    def _update_health(self) -> None:
        with self._lock:
            before, self.health = self.health, health_at(self._fault_time(), self._faults)
        if self.health.strength != before.strength:
            self._set_strength(self.health.strength)
        if self.health.plugged_in:
            self._dongle.plug_in()
        else:
            self._dongle.unplug()
        if not self.health.powered:
            self.firmware = Firmware(self.firmware.robot_id)

    def _take_commands(self) -> None:
        for command in self._parser.feed(self._dongle.read()):
            if self._first_command_step is None:
                self._first_command_step = self._steps
            # The dongle's checksum turns a corrupted command into a lost one.
            if not (self._is_lost() or self._happens(self.health.corrupt)):
                self._uplink.append((self._steps + self._delays()[0], command))
        while self._uplink and self._uplink[0][0] <= self._steps:
            command = self._uplink.popleft()[1]
            if self.health.powered:
                self.firmware.hear(command)

    def _transmit(self, sample: Telemetry) -> None:
        health = self.health
        if sample.restarted:
            self.firmware = Firmware(self.firmware.robot_id)
        reading = health.wiring.in_board_axes(sample.reading)
        extra = 0.0 if self.firmware.pulses is None else health.extra_current
        reading[CURRENT] += extra
        battery = sample.battery - PACK_OHM * extra if health.battery is None else health.battery
        status = sample.status | health.failed_sensors
        if not health.servo_rail:
            reading[CURRENT] -= sample.current
            status |= Status.LOW_SERVO_RAIL
        packet = self.firmware.report(
            replace(sample, reading=reading, battery=battery, status=status)
        )
        if packet and health.powered and not self._is_lost():
            self._downlink.append((self._steps + self._delays()[1], packet.frame()))

    def _delays(self) -> tuple[int, int]:
        """Return the steps that a packet takes to the robot, and those on the way back."""
        steps = round(self.health.delay / TELEMETRY_PERIOD)
        return steps - steps // 2, steps // 2

    def _is_lost(self) -> bool:
        return self._happens(self._loss) or self._happens(self.health.drop)

    def _happens(self, chance: float) -> bool:
        return self._random.random() < chance

    def _damaged(self, frame: bytes) -> bytes:
        if not self._happens(self.health.corrupt):
            return frame
        damaged = bytearray(frame)
        damaged[self._random.randrange(len(frame))] ^= self._random.randrange(1, 256)
        return bytes(damaged)
