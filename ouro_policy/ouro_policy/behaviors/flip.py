"""The behavior `flip`: from its back onto its belly, end over end."""

import math

import numpy as np

from ouro_core.backend import HEAD_ACCEL, MID_ACCEL, Array, Telemetry
from ouro_core.control import FINISHED, Behavior, Stopped
from ouro_core.latch import LatchFilter, resting_angles
from ouro_description.body import GRAVITY
from ouro_policy.behaviors.parts import BehaviorMaker, Stopwatch, Strain, between_keyframes

MOTION_SECONDS = 3.2
TRY_SECONDS = 4.0  # It lies flat for the rest, which keeps the mean current down.
_TRIES = 3
_REST_SECONDS = 0.9
_SETTLED_SECONDS = 0.3
# A strap whose tail is still folded under it draws more than this, and goes through the end again.
_LYING_AMPERES = 1.5
_UNTUCK_FROM_SECONDS = 2.0
_BELLY_DOWN = 0.7 * GRAVITY
# `searches/flip.py` finds these poses, in radians. The motion goes through them at an even pace.
POSES = np.array(
    [
        [0.51, -0.51, 0.31, 0.43, -0.36, -0.44, -0.33, -0.80],
        [0.55, 0.05, -0.02, 0.32, -0.51, -1.08, -0.13, -0.62],
        [0.47, 0.84, 0.20, -1.09, -1.20, -0.59, 0.00, -0.88],
        [0.43, -0.86, -1.20, -1.20, -0.95, 0.25, -0.40, 0.26],
        [-1.20, -1.20, -1.20, -0.01, 0.17, 0.46, -0.25, 0.17],
        [-1.20, -1.20, -0.22, 0.90, 0.56, 0.02, -0.33, 0.00],
        [-1.20, -0.10, -0.01, 0.24, 0.62, -0.34, -0.44, -0.01],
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
        self._tries, self._skipped = 0, 0.0
        self._strain, self._rests_until = Strain(), -math.inf
        self._latch, self._lying, self._otherwise = LatchFilter(), Stopwatch(), Stopwatch()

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
        if self._strain.needs_rest(sample):
            self._rests_until = sample.time + _REST_SECONDS
        if sample.time < self._rests_until:
            self._lying = Stopwatch()
            return None
        time = self._skipped + self._trying.read(sample) if self._trying else math.inf
        if time < MOTION_SECONDS:
            return somersault(time)
        is_over = min(sample.reading[MID_ACCEL][2], sample.reading[HEAD_ACCEL][2]) > _BELLY_DOWN
        is_lying = is_over and sample.current < _LYING_AMPERES
        if self._lying.read(sample, is_lying) >= _SETTLED_SECONDS:
            raise Stopped("it lies on its belly", FINISHED)
        if self._otherwise.read(sample, not is_lying) >= _SETTLED_SECONDS and time >= TRY_SECONDS:
            if self._tries == _TRIES:
                raise Stopped(
                    f"it is not flat on its belly after {_TRIES} tries. Turn it over by hand",
                    guess="Check that it has room, and the servos' strength",
                )
            self._trying, self._tries = Stopwatch(), self._tries + 1
            self._skipped = _UNTUCK_FROM_SECONDS if is_over else 0.0
            self._lying, self._otherwise = Stopwatch(), Stopwatch()
        return resting_angles(False) if self._tries else None
