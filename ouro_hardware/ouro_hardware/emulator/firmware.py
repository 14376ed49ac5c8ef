"""What the published firmware does with commands, sensors and the battery."""

import math

from ouro_core.backend import (
    LOW_BATTERY_SECONDS,
    LOW_BATTERY_VOLTS,
    NO_PACK_VOLTS,
    NO_STATUS,
    Status,
    Telemetry,
)
from ouro_core.options import ROBOT_ID
from ouro_hardware import wire
from ouro_hardware.wire import CommandPacket, TelemetryPacket

TICK_MS = 5
TICKS_PER_TELEMETRY = 2
_SLEW_US_PER_TICK = 32
_COMMAND_TIMEOUT_MS = 300
_LOW_FOR_MS = 1000 * LOW_BATTERY_SECONDS
_SILENT_AFTER_MS = 30_000
_SENSOR_COUNTS = {
    Status.MID_IMU_FAULT: wire.MID_COUNTS,
    Status.HEAD_IMU_FAULT: wire.HEAD_COUNTS,
    Status.CURRENT_SENSOR_FAULT: wire.CURRENT_COUNTS,
}
_SENSOR_FAULTS = Status(sum(_SENSOR_COUNTS))


class Firmware:
    """The firmware from one reset on. The sensors' filters are left to the simulated world."""

    def __init__(self, robot_id: int = ROBOT_ID, clock_ms: int = 0) -> None:
        self.robot_id = robot_id
        self.clock_ms = clock_ms
        self.pulses: tuple[int, ...] | None = None  # The servos get none while limp.
        self._command: CommandPacket | None = None
        self._commanded_ms = self._flat_ms = -math.inf
        self._battery_good_ms = clock_ms
        self._last_good = [0] * wire.CURRENT_COUNTS.stop

    @property
    def _timed_out(self) -> bool:
        return self.clock_ms - self._commanded_ms > _COMMAND_TIMEOUT_MS

    @property
    def _battery_flat(self) -> bool:
        return math.isfinite(self._flat_ms)

    def change_battery(self) -> None:
        """Lift the low-battery cut-off, which on a real robot only a reset does."""
        self._battery_good_ms, self._flat_ms = self.clock_ms, -math.inf

    def hear(self, command: CommandPacket) -> None:
        if command.robot_id == self.robot_id:
            self._command, self._commanded_ms = command, self.clock_ms

    def tick(self) -> None:
        self.clock_ms += TICK_MS
        command = self._command
        if command is None or not command.enable or self._timed_out or self._battery_flat:
            self.pulses = None
            return
        goals = [_clip(pulse, *wire.PULSE_RANGE) for pulse in command.pulses]
        self.pulses = tuple(
            _clip(goal, pulse - _SLEW_US_PER_TICK, pulse + _SLEW_US_PER_TICK)
            for goal, pulse in zip(goals, self.pulses or goals, strict=True)  # From limp it jumps.
        )

    def report(self, sample: Telemetry) -> TelemetryPacket | None:
        """Return the packet for one sample, or None once a flat battery has silenced it."""
        volts = sample.battery if math.isfinite(sample.battery) else 0.0
        self._watch_battery(volts)
        if self._battery_flat and self.clock_ms - self._flat_ms >= _SILENT_AFTER_MS:
            return None
        counts = wire.counts_of(sample.reading)
        for fault, columns in _SENSOR_COUNTS.items():
            if not fault & sample.status:
                self._last_good[columns] = counts[columns]
        return TelemetryPacket(
            self.robot_id,
            sequence=self.clock_ms // (TICK_MS * TICKS_PER_TELEMETRY) % wire.SEQUENCES,
            acknowledged=self._command.sequence if self._command else 0,
            clock_ms=self.clock_ms % wire.CLOCK_RANGE_MS,
            counts=tuple(self._last_good),
            battery_mv=_clip(round(volts * 1000), 0, 2**16 - 1),
            latch=int(sample.latched),
            status=self._own_status(sample.status) | (sample.status & _SENSOR_FAULTS),
        )

    def _watch_battery(self, volts: float) -> None:
        if not NO_PACK_VOLTS <= volts < LOW_BATTERY_VOLTS:
            self._battery_good_ms = self.clock_ms
        elif not self._battery_flat and self.clock_ms - self._battery_good_ms >= _LOW_FOR_MS:
            self._flat_ms, self.pulses = self.clock_ms, None

    def _own_status(self, sensed: Status) -> Status:
        flags = {
            Status.SERVOS_LIVE: self.pulses is not None,
            Status.LOW_SERVO_RAIL: self.pulses is not None and Status.LOW_SERVO_RAIL in sensed,
            Status.LOW_BATTERY: self._battery_flat,
            Status.COMMAND_TIMEOUT: self._timed_out,
        }
        return Status(sum((flag for flag, raised in flags.items() if raised), NO_STATUS))


def _clip(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
