"""The seam between sim and real: what crosses it, and the four things a backend does."""

import enum
import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ouro_description.body import GRAVITY

Array = NDArray[np.float64]

TELEMETRY_PERIOD = 0.01
CONTROL_PERIOD = 0.02

# What one count of the robot's signed 16-bit readings is worth.
ACCEL_PER_COUNT = GRAVITY * 4 / 32768
GYRO_PER_COUNT = math.radians(1000 / 32768)

# The firmware calls its battery flat after this long between these; lower means a bench supply.
NO_PACK_VOLTS, LOW_BATTERY_VOLTS, LOW_BATTERY_SECONDS = 3.0, 6.6, 2.0

# Columns of a reading: everything that the robot senses, as one row of numbers.
HEAD_ACCEL, MID_ACCEL, HEAD_GYRO, MID_GYRO = (slice(i, i + 3) for i in range(0, 12, 3))
CURRENT, LATCH = 12, 13
READING_SIZE = 14


class Status(enum.IntFlag):
    """The firmware's status byte."""

    SERVOS_LIVE = 0x01
    LOW_BATTERY = 0x02
    COMMAND_TIMEOUT = 0x04
    LOW_SERVO_RAIL = 0x08
    MID_IMU_FAULT = 0x10
    HEAD_IMU_FAULT = 0x20
    CURRENT_SENSOR_FAULT = 0x40


NO_STATUS = Status(0)


@dataclass(frozen=True)
class Telemetry:
    """One sample of every sensor.

    Attributes:
        time: Seconds on the backend's clock.
        reading: 14 numbers: the head and mid accelerometers (m/s²) and the head and mid gyros
            (rad/s), each as x, y, z; then the current (A) and the latch (0 or 1).
        battery: The pack's voltage, in V; NaN where unknown.
        status: The firmware's status bits.
        restarted: Whether the robot has rebooted since the sample before.
    """

    time: float
    reading: Array
    battery: float = math.nan
    status: Status = NO_STATUS
    restarted: bool = False

    @property
    def current(self) -> float:
        """The current of all servos together, in A."""
        return float(self.reading[CURRENT])

    @property
    def latched(self) -> bool:
        """Whether the latch's contact is closed in this sample, with no filtering."""
        return bool(self.reading[LATCH] > 0.5)


@dataclass(frozen=True)
class Command:
    """What the servos are to do.

    Attributes:
        angles: One for each servo, j1 first, in radians; or None to go limp.
        answers: The time, in seconds, of the telemetry that the command was computed from, where
            known. A simulator counts a build's latency from there, so that the time taken to
            deliver the command adds nothing.
    """

    angles: Array | None
    answers: float | None = None


LIMP = Command(None)


class Backend(Protocol):
    """The way to one robot, simulated or real. Any class with these four methods is one."""

    def send(self, command: Command) -> None:
        """Hands a command to the robot at once. May be called while another thread receives.

        Args:
            command: The angles to take, or the order to go limp.
        """

    def receive(self) -> list[Telemetry]:
        """Telemetry since the last call, oldest first.

        Takes one telemetry period at the most: a simulator advances by that much, and a real
        robot is waited for that long.
        """

    def now(self) -> float:
        """Seconds: simulated time, or a steady clock."""

    def close(self) -> None:
        """Leaves the servos limp and lets go of the robot."""
