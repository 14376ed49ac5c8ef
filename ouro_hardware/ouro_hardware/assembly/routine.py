"""The motions of the automatic calibration: stations, each a glide to a pose and a hold there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_core.backend import CONTROL_PERIOD
from ouro_description.body import JOINT_COUNT

# What is measured at each station: the two IMUs' pitch, in radians with the head end up, and the
# current, in amperes, while it holds still and while it moves there.
MID_PITCH, HEAD_PITCH, HOLDING_CURRENT, MOVING_CURRENT = range(4)
MEASURES = 4
SETTLE_SECONDS = 0.18  # After a glide, the loop and the current sensor lag, and the body sways.
_POSING_SPEED = 2.6  # The joint that has farthest to go turns at this many rad/s.
PROBE_ANGLE = 0.8  # The mid link stays under 45°, where a turned IMU would read as tipped over.
# A probe takes one servo out and back, with the rest straight, so no wiring makes it unsafe.
PROBES_SHAPE = (JOINT_COUNT, 2, 2, MEASURES)  # The axes are servo, direction, and out or back.


@dataclass(frozen=True)
class Routine:
    """A motion that begins flat. The arrays have a row for each station."""

    poses: Array
    glide_seconds: Array
    hold_seconds: Array

    @cached_property
    def ends(self) -> Array:
        return np.cumsum(self.glide_seconds + self.hold_seconds)

    @cached_property
    def starts(self) -> Array:
        return self.ends - self.glide_seconds - self.hold_seconds

    @cached_property
    def still_from(self) -> Array:
        return self.starts + self.glide_seconds + SETTLE_SECONDS

    @cached_property
    def _origins(self) -> Array:
        return np.vstack([np.zeros(JOINT_COUNT), self.poses[:-1]])

    def angles(self, seconds: Array | float) -> Array:
        station = np.searchsorted(self.ends[:-1], seconds, side="right")
        share = np.minimum((seconds - self.starts[station]) / self.glide_seconds[station], 1.0)
        eased = (1 - np.cos(np.pi * share))[..., None] / 2
        return eased * self.poses[station] + (1 - eased) * self._origins[station]

    def windows(self, seconds: Array) -> tuple[Array, Array]:
        """Return each station's weights for a mean over those times, while still and moving."""
        moving, still = (
            (start[:, None] - 1e-6 <= seconds) & (seconds < end[:, None] - 1e-6)
            for start, end in ((self.starts, self.still_from), (self.still_from, self.ends))
        )
        return _shares(still), _shares(moving)


def _shares(members: Flags) -> Array:
    return members / np.maximum(members.sum(axis=1, keepdims=True), 1)


def probing() -> Routine:
    """Return the routine that takes each servo in turn out and back, both ways."""
    poses = np.kron(np.eye(JOINT_COUNT), [[PROBE_ANGLE], [0], [-PROBE_ANGLE], [0]]).astype(float)
    return Routine(poses, np.full(len(poses), 0.26), np.resize([0.4, 0.26], len(poses)))


def posing(poses: Array, with_rests: bool = False) -> Routine:
    """Return the routine for a known wiring. Rests keep weak servos under the current limit."""
    holds = np.full(len(poses), 0.46)
    if with_rests:
        poses = np.insert(poses, np.arange(len(poses)), 0.0, axis=0)
        holds = np.outer(holds, [1.5, 1]).ravel()
    travel = np.abs(np.diff(poses, axis=0, prepend=0)).max(axis=1)
    steps = np.ceil(np.maximum(travel / _POSING_SPEED, 0.3) / CONTROL_PERIOD)
    return Routine(poses, steps * CONTROL_PERIOD, holds)


def without_rests(measures: Array, with_rests: bool) -> Array:
    return measures[1::2] if with_rests else measures
