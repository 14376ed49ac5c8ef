"""The motions of the automatic calibration, performed in the control loop and under its rules."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.terminal import progress
from ouro_core.backend import CONTROL_PERIOD, TELEMETRY_PERIOD, Telemetry
from ouro_core.control import FINISHED, ControlLoop, Stopped
from ouro_description.body import JOINT_COUNT

LEAD_SECONDS = 0.5  # The robot lies flat for this long before each routine.
PROBE_ANGLE = 0.8  # The mid link stays under 45°, where a turned IMU would read as tipped over.
_POSING_SPEED = 2.6  # The joint that has farthest to go turns at this many rad/s.
_RESTING_SECONDS = 0.5
_FLATTEN_SECONDS = 0.8
_MIN_HEARD_SHARE = 0.7
# These gentle poses, in radians, were picked from 1,500 random ones in simulation, each for how
# much it adds to what the others show of the centres. None lets two links touch.
POSES = np.array(
    [
        [-0.16, 0.13, 0.25, 0.01, -0.28, -0.18, -0.21, 0.29],
        [0.25, -0.26, -0.15, 0.21, 0.13, -0.66, 0.43, -0.35],
        [-0.17, -0.34, 0.41, -0.25, 0.56, -0.55, 0.11, -0.37],
        [0.51, 0.33, -0.39, -0.09, 0.74, -0.52, -0.08, -0.17],
        [0.14, 0.93, -0.42, -0.31, 0.03, 0.19, 0.77, -0.30],
        [0.41, 0.51, -0.57, -0.17, 0.47, -0.60, 1.00, -0.22],
        [0.32, -0.30, 0.41, -0.13, -0.34, -0.36, 0.83, -0.84],
        [-0.13, 0.01, 0.77, -0.14, 0.16, 0.27, 0.92, -0.75],
        [-0.88, 0.85, 0.21, -0.43, 0.87, 0.09, 0.69, -0.20],
        [-0.27, 0.37, 0.49, 0.17, -0.14, -0.41, 0.84, 0.57],
        [0.02, 1.00, 0.59, 0.59, -0.05, -0.68, 0.32, 0.29],
        [0.71, 0.77, 0.20, 0.49, -0.26, -0.31, -0.06, 0.56],
        [0.91, 0.21, -0.26, 0.13, -0.58, 0.20, 0.06, 0.35],
        [0.70, -0.85, 0.20, 0.00, -0.32, 0.22, 0.36, 0.49],
        [0.18, -0.46, 0.07, 0.11, 0.33, -0.81, -0.43, 0.94],
        [0.15, 0.08, -0.63, -0.29, 0.78, -0.40, -0.15, 1.00],
        [-0.24, 0.28, -0.91, 0.56, 0.60, 0.16, 0.23, 1.00],
        [-0.71, -0.26, -0.22, 1.00, -0.83, 0.35, 0.56, 0.25],
        [-0.67, -0.90, 0.84, 0.46, -0.67, 1.00, -0.24, 0.43],
        [-0.09, 0.36, -0.12, -0.28, -0.95, 1.00, -0.41, 1.00],
        [0.09, 0.76, 0.39, -0.46, 0.21, 0.81, -0.49, -0.17],
        [0.72, -0.95, 0.22, -0.70, 0.80, 0.29, 0.50, -0.39],
    ]
)


@dataclass(frozen=True)
class Routine:
    """A motion that begins flat. The arrays have a row for each glide to a pose, and hold there."""

    label: str
    poses: Array
    glide_seconds: Array
    hold_seconds: Array

    @cached_property
    def ends(self) -> Array:
        return np.cumsum(self.glide_seconds + self.hold_seconds)

    def angles(self, seconds: Array | float) -> Array:
        row = np.searchsorted(self.ends[:-1], seconds, side="right")
        left = self.ends[row] - self.hold_seconds[row] - seconds
        eased = (1 + np.cos(np.pi * np.clip(left / self.glide_seconds[row], 0, 1)))[..., None] / 2
        return eased * self.poses[row] + (1 - eased) * self.poses[row - 1] * (row > 0)[..., None]


@dataclass(frozen=True)
class RoutineRecording:
    routine: Routine
    seconds: Array  # They count from the routine's start.
    readings: Array


def probing(servos: int = JOINT_COUNT) -> Routine:
    """Take each servo alone out and back, both ways, which no wiring makes unsafe."""
    poses = np.kron(np.eye(servos, JOINT_COUNT), [[PROBE_ANGLE], [0], [-PROBE_ANGLE], [0]])
    glides, holds = np.full(len(poses), 0.26), np.resize([0.4, 0.26], len(poses))
    return Routine("Trying each servo", poses.astype(float), glides, holds)


def posing(poses: Array = POSES, with_rests: bool = False) -> Routine:
    """Return the routine for a known wiring. Rests keep weak servos under the current limit."""
    holds = np.full(len(poses), 0.46)
    if with_rests:
        poses = np.insert(poses, np.arange(len(poses)), 0.0, axis=0)
        holds = np.outer(holds, [1.5, 1]).ravel()
    travel = np.abs(np.diff(poses, axis=0, prepend=0)).max(axis=1)
    steps = np.ceil(np.maximum(travel / _POSING_SPEED, 0.3) / CONTROL_PERIOD)
    return Routine("Taking poses", poses, steps * CONTROL_PERIOD, holds)


def strength_poses() -> Routine:
    """Return a short routine that shows a calibrated robot's strength, however low that is."""
    return posing(POSES[::3], with_rests=True)


class _Performance:
    """A behavior that goes through a routine, and then lies flat."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.began: float | None = None

    def step(self, sample: Telemetry) -> Array:
        if self.began is None:
            self.began = sample.time + LEAD_SECONDS
        seconds = sample.time - self.began
        left = 1 - max(seconds - self.routine.ends[-1], 0.0) / _FLATTEN_SECONDS
        if left < -0.2:  # The servos lag.
            raise Stopped("the routine is over", FINISHED)
        return max(left, 0.0) * self.routine.angles(seconds)


def resting_reading(loop: ControlLoop) -> Array:
    """Return the mean reading of a limp robot that lies open."""
    supervisor, samples = loop.supervisor, []
    supervisor.enable_when_heard()  # It stays limp until it is commanded.
    ends_at = supervisor.backend.now() + _RESTING_SECONDS
    while supervisor.backend.now() < ends_at:
        samples += loop.tick()
    if stop := supervisor.rules.stop(supervisor.backend.now()):
        raise OuroError(f"stopped, because {stop.reason}.")
    if any(sample.latched for sample in samples):
        raise OuroError("the robot is a wheel. Open it, and lay it flat on its belly.")
    return np.mean([sample.reading for sample in samples], axis=0)


def perform(loop: ControlLoop, routine: Routine) -> RoutineRecording:
    """Record a routine, and end limp. A stop raises OuroError."""
    performance, samples = _Performance(routine), []
    duration = float(routine.ends[-1])
    with progress(routine.label) as show:

        def watch(new: list[Telemetry]) -> None:
            samples.extend(new)
            if new and performance.began is not None:
                show(min(max(new[-1].time - performance.began, 0.0) / duration, 1.0))

        try:
            ending = loop.run(performance, watch=watch)
        finally:
            loop.supervisor.disable()
    if ending.cause != FINISHED:
        hint = " Weak servos do this too, with a horn far out." * (ending.cause == "current")
        raise OuroError(f"stopped, because {ending}.{hint}")
    seconds = np.array([sample.time for sample in samples]) - performance.began
    heard = np.count_nonzero((seconds >= 0) & (seconds < duration)) * TELEMETRY_PERIOD / duration
    if heard < _MIN_HEARD_SHARE:
        raise OuroError(
            f"{1 - heard:.0%} of the telemetry was lost, which is too much to judge by. Bring the "
            "dongle nearer, and close programs that keep the computer busy."
        )
    return RoutineRecording(routine, seconds, np.array([sample.reading for sample in samples]))
