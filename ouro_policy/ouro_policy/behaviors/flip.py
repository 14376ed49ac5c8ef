"""The behavior `flip`: from its back onto its belly, end over end."""

import numpy as np

from ouro_core.backend import HEAD_ACCEL, MID_ACCEL, Array, Telemetry
from ouro_core.control import FINISHED, Behavior, Stopped
from ouro_core.latch import LatchFilter, resting_angles
from ouro_description.body import GRAVITY
from ouro_policy.behaviors.parts import BehaviorMaker, Stopwatch, between_keyframes

MOTION_SECONDS = 2.8
TRY_SECONDS = 3.6  # It lies flat for the rest, which keeps the mean current down.
_TRIES = 3
_SETTLED_SECONDS = 0.3
_BELLY_DOWN = 0.7 * GRAVITY
# `searches/flip.py` finds these poses, in radians. The motion goes through them at an even pace.
POSES = np.array(
    [
        [0.24, -0.07, -0.06, 0.42, -0.21, -0.78, -1.01, -0.81],
        [0.03, 0.26, 0.02, 0.38, -0.24, -0.99, -0.63, -0.68],
        [0.37, 0.50, 0.48, -0.93, -1.20, -0.65, 0.05, -0.32],
        [0.15, -0.32, -1.20, -1.17, -1.20, 0.36, -0.04, 0.42],
        [-1.07, -1.20, -1.20, -0.43, 0.07, 0.13, -0.02, 0.13],
        [-1.19, -1.20, -0.28, 0.41, 0.55, 0.12, 0.04, 0.16],
    ]
)


def somersault(time: float, poses: Array = POSES) -> Array:
    """Return the angles so far into a try, from flat through the poses and back to flat."""
    flat = np.zeros_like(poses[..., :1, :])
    return between_keyframes(np.concatenate([flat, poses, flat], axis=-2), time / MOTION_SECONDS)


class Flip:
    """Turns over, and so points the other way. One that lies on its belly already stays limp.

    Args:
        create_open: Makes the behavior `open`, in case the magnets meet on the way over.
    """

    def __init__(self, create_open: BehaviorMaker) -> None:
        self._create_open = create_open
        self._opening: Behavior | None = None
        self._trying: Stopwatch | None = None
        self._tries = 0
        self._latch, self._belly_down, self._otherwise = LatchFilter(), Stopwatch(), Stopwatch()

    def step(self, sample: Telemetry) -> Array | None:
        if self._latch.update(sample.time, sample.latched) and not self._opening:
            if not self._tries:
                raise Stopped("the latch is closed, so the robot is a wheel. Run open instead")
            self._opening, self._trying = self._create_open(), None
        if self._opening:
            try:
                return self._opening.step(sample)
            except Stopped as ending:
                if not ending.succeeded:
                    raise
                self._opening = None
        if self._trying and (time := self._trying.read(sample)) < MOTION_SECONDS:
            return somersault(time)
        up = min(sample.reading[MID_ACCEL][2], sample.reading[HEAD_ACCEL][2])
        if self._belly_down.read(sample, up > _BELLY_DOWN) >= _SETTLED_SECONDS:
            raise Stopped("it lies on its belly", FINISHED)
        is_rested = not self._trying or self._trying.read(sample) >= TRY_SECONDS
        is_due = self._otherwise.read(sample, up <= _BELLY_DOWN) >= _SETTLED_SECONDS
        if is_rested and is_due:
            if self._tries == _TRIES:
                raise Stopped(
                    f"it is not on its belly after {_TRIES} tries. Turn it over by hand",
                    guess="Check that it has room, and the servos' strength",
                )
            self._trying, self._tries = Stopwatch(), self._tries + 1
            self._belly_down, self._otherwise = Stopwatch(), Stopwatch()
        return resting_angles(False) if self._tries else None
