"""Following robots period by period with twins, and noting how each differs from its twin.

Each robot has a scout: a twin whose floor tilts until its springs no longer push one way, as they
must to make up for a slope. What the scout gets wrong is the evidence from which `odometry` tells
the true travel. The scout never hears of that correction, so the evidence can be recorded once, for
training. A second twin, whose floor has the slope of the correction, gives the shape.
"""

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_core import backend
from ouro_core.backend import CONTROL_PERIOD, TELEMETRY_PERIOD
from ouro_core.latch import BOUNCE_SECONDS
from ouro_core.profile import BuildRanges
from ouro_description.body import GRAVITY, JOINT_COUNT, WHEEL_ANGLE
from ouro_estimation.attitude import PitchFilters
from ouro_estimation.evidence import PERIODS_PER_FRAME, Loads, outlines
from ouro_estimation.servo_bank import ServoBank
from ouro_estimation.twin import Twins

FAR_FROM_CLOSED = 0.15  # m from head to tail: a latch that closes from here was closed by hand
STRAP_TILTING = 1.5  # rad/s of a scout's slope for each N·m of its springs
WHEEL_TILTING = 15.0
MAX_SLOPE = 0.6  # rad

# These columns of a frame have a meaning outside the network.
SPEED, STIRRING, IS_WHEEL, CLIMB = range(4)

_ACCEL_X = [backend.HEAD_ACCEL.start, backend.MID_ACCEL.start]
_ACCEL_Z = [column + 2 for column in _ACCEL_X]
_GYRO_Y = [backend.HEAD_GYRO.start + 1, backend.MID_GYRO.start + 1]
_CALMING = 0.9  # A frame keeps this share of the stirring of the last.
_BOUNCE_PERIODS = round(BOUNCE_SECONDS / TELEMETRY_PERIOD)


class Tracker:
    """Tracks `count` robots. The first twins are their scouts, and any others give the shapes.

    Attributes:
        strides: How far each scout went along x in the last period.
    """

    def __init__(self, ranges: BuildRanges, count: int, twins_each: int = 1) -> None:
        fewest, most = ranges.latency_steps
        self.servos = ServoBank(
            count, (fewest * CONTROL_PERIOD, most * CONTROL_PERIOD), ranges.slew
        )
        self.twins, self.strides = Twins(ranges, count * twins_each), np.zeros(count)
        self._scouts, self._robot_of = slice(count), np.tile(np.arange(count), twins_each)
        self._design = ranges.design
        self._open_periods = np.full(count, _BOUNCE_PERIODS + 1)
        self.start(np.zeros((count, backend.READING_SIZE)))

    def start(self, readings: Array) -> None:
        """Start afresh, with every robot in its likeliest resting pose."""
        self.attitude = PitchFilters(readings[:, _ACCEL_X] + 1j * readings[:, _ACCEL_Z])
        self.twins.slopes[:] = 0.0
        self._stirring, self._loads = np.zeros(len(readings)), Loads(len(readings), self._design)
        self._quick: list[Array] = []
        self._slow: list[Array] = []
        self._put_down(np.ones(len(readings), bool), readings[:, backend.LATCH] > 0)

    def advance(self, readings: Array, arrived: Array, step: float) -> Array | None:
        """Take a period's readings, and the commands that `ServoBank` wants.

        Returns:
            A frame of evidence for each robot, after every `PERIODS_PER_FRAME` calls.
        """
        twins, scouts, each, attitude = self.twins, self._scouts, self._robot_of, self.attitude
        state, contact = twins.state, readings[:, backend.LATCH] > 0
        felt = readings[:, _ACCEL_X] + 1j * readings[:, _ACCEL_Z]
        attitude.update(felt, readings[:, backend.MID_ACCEL.start + 1], readings[:, _GYRO_Y], step)
        self._open_periods = np.where(contact, 0, self._open_periods + 1)
        is_wheel, is_driven = self._open_periods <= _BOUNCE_PERIODS, ~np.isnan(arrived[:, 0, 0])
        is_amiss = state.diverged | contact[each] & (state.gap > FAR_FROM_CLOSED)
        if is_amiss.any():
            self._put_down(is_amiss.reshape(-1, len(contact)).max(axis=0), contact)
        if not is_driven.all():
            self.servos.hold(~is_driven, state.angles[scouts])
        aims = self.servos.advance(arrived, attitude.rate[:, 0] - attitude.rate[:, 1])
        before = state.centre[scouts, 0].copy()
        twins.advance(
            aims[each], is_driven[each], is_wheel[each], attitude.pitch[each], attitude.rate[each]
        )
        slopes, impulses = twins.slopes[scouts], twins.motion["steering_impulse"][scouts]
        slopes += np.where(is_wheel, WHEEL_TILTING, STRAP_TILTING) * impulses.sum(axis=1)
        np.minimum(np.maximum(slopes, -MAX_SLOPE), MAX_SLOPE, out=slopes)
        self.strides = (state.centre[scouts, 0] - before) * np.cos(slopes)

        own, headings = state.imu[scouts], np.exp(1j * attitude.pitch)
        unexplained = (felt - own[:, _ACCEL_X] - 1j * own[:, _ACCEL_Z]) * headings
        quick = (felt * headings - 1j * GRAVITY, attitude.rate + own[:, _GYRO_Y])
        self._quick += [quick[0].real, quick[0].imag, quick[1]]
        stirring = abs(twins.motion["spin"][scouts]).mean(axis=1)
        slow = (self.strides / TELEMETRY_PERIOD, stirring, state.current[scouts])
        springs = (impulses / TELEMETRY_PERIOD, attitude.rate)
        self._slow.append(np.column_stack([*slow, *springs, unexplained.real, unexplained.imag]))
        if len(self._slow) < PERIODS_PER_FRAME:
            return None
        means, quicks, self._slow, self._quick = np.mean(self._slow, axis=0), self._quick, [], []
        currents = np.column_stack([means[:, 2], readings[:, backend.CURRENT]])
        self._stirring = np.maximum(means[:, 1], _CALMING * self._stirring)
        speeds, torques, rates, angles = (
            means[:, 0],
            means[:, 3:5],
            means[:, 5:7],
            state.angles[scouts],
        )
        loads = self._loads.describe(speeds, slopes, torques, headings, rates, is_wheel)
        pose = (
            state.centre[scouts, 2],
            headings.real,
            headings.imag,
            attitude.rate,
            angles,
            slopes,
        )
        effort = (is_driven, aims - angles, currents / self._design.servo_stall_current)
        shape = outlines(angles, aims - angles, torques, headings, is_wheel)
        motion = (self.strides / TELEMETRY_PERIOD, means[:, 3:], *quicks)
        return np.column_stack(
            [speeds, self._stirring, is_wheel, loads, *pose, *effort, shape, *motion]
        )

    def _put_down(self, robots: Flags, is_latched: Flags) -> None:
        angles = np.outer(is_latched, np.full(JOINT_COUNT, WHEEL_ANGLE))
        ids = np.flatnonzero(robots[self._robot_of])
        rows = self._robot_of[ids]
        self.twins.place(ids, angles[rows], self.attitude.pitch[rows, 1])
        self.servos.hold(robots, angles)
