"""The seam between sim and real: what crosses it, and the four things a backend does."""

import enum
import math
import time
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ouro_description.body import GRAVITY

Array = NDArray[np.float64]

TELEMETRY_PERIOD = 0.01
CONTROL_PERIOD = 0.02
_MAX_CATCH_UP_SECONDS = 0.1  # After a longer stall, a paced loop carries on from where it is.

# One count of the robot's signed 16-bit readings is worth this much.
ACCEL_PER_COUNT = GRAVITY * 4 / 32768
GYRO_PER_COUNT = math.radians(1000 / 32768)

# The published model gives the IMUs' noise these standard deviations, in m/s² and rad/s. For a
# real robot they are assumptions, well above the data sheet's, that allow for its shaking.
ACCEL_NOISE = 0.4
GYRO_NOISE = 0.05

# The firmware calls its battery flat after this long between these; lower means a bench supply.
NO_PACK_VOLTS = 3.0
LOW_BATTERY_VOLTS = 6.6
LOW_BATTERY_SECONDS = 2.0

# A reading is all that the robot senses, as one row of numbers with these columns.
HEAD_ACCEL = slice(0, 3)
MID_ACCEL = slice(3, 6)
HEAD_GYRO = slice(6, 9)
MID_GYRO = slice(9, 12)
CURRENT = 12
LATCH = 13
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
        """Return the current of all servos together, in A."""
        return float(self.reading[CURRENT])

    @property
    def latched(self) -> bool:
        """Say whether the latch's contact is closed in this sample, with no filtering."""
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
        """Hand a command to the robot at once, even while another thread receives.

        Args:
            command: The angles to take, or the order to go limp.
        """

    def receive(self) -> list[Telemetry]:
        """Return the telemetry since the last call, oldest first.

        It takes one telemetry period at the most: a simulator advances by that much, and a real
        robot is waited for that long.
        """

    def now(self) -> float:
        """Return the seconds of simulated time, or of a steady clock."""

    def close(self) -> None:
        """Leave the servos limp and let go of the robot."""


class Pace:
    """Runs a simulated backend at a multiple of real time. At a speed of 0, it never waits."""

    def __init__(self, speed: float = 1.0) -> None:
        self._period = TELEMETRY_PERIOD / speed if speed else 0.0
        self._due = math.inf

    def wait(self) -> float:
        """Sleep out one telemetry period, and return the seconds that a stall has lost for good."""
        now = time.monotonic()
        due = now if self._due == math.inf else self._due
        lost = max(now - _MAX_CATCH_UP_SECONDS - due, 0.0)
        self._due = due + lost + self._period
        time.sleep(max(self._due - now, 0.0))
        return lost
