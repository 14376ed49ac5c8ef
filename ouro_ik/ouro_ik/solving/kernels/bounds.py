"""Keeping a pose valid: inside its limits, with unit quaternions."""

import math
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array, Flags, Indices
from ouro_ik.model.kinematics import kernel


class Bounds(NamedTuple):
    lower: Array
    upper: Array
    quaternions: Indices  # where each starts in a pose

    def holding(self, pose: Array, held: Flags) -> "Bounds":
        """Return bounds that leave some degrees of freedom no room to move from `pose`."""
        if not held.any():
            return self
        inside = np.clip(pose, self.lower, self.upper)
        lower, upper = np.where(held, inside, (self.lower, self.upper))
        return Bounds(lower, upper, self.quaternions)


@kernel
def clamp(value: float, lower: float, upper: float) -> float:
    """Return min(max(value, lower), upper)."""
    return lower if value < lower else upper if value > upper else value


@kernel
def _normalise(bounds: Bounds, pose: Array, at: int) -> None:
    """Rescale the parts of a quaternion that are not on a limit, until it has unit length."""
    for _ in range(4):
        free, room = 0.0, 1.0
        for i in range(at, at + 4):
            if bounds.lower[i] < pose[i] < bounds.upper[i]:
                free += pose[i] ** 2
            else:
                room -= pose[i] ** 2
        if free == 0.0 or room <= 0.0 or abs(free - room) < 1e-14:
            return
        gain = math.sqrt(room / free)
        for i in range(at, at + 4):
            if bounds.lower[i] < pose[i] < bounds.upper[i]:
                pose[i] = clamp(gain * pose[i], bounds.lower[i], bounds.upper[i])


@kernel
def advance(bounds: Bounds, pose: Array, step: Array, length: float, moved: Array) -> None:
    """Set `moved` to the valid pose nearest to `pose + length * step`."""
    for i in range(len(pose)):
        moved[i] = clamp(pose[i] + length * step[i], bounds.lower[i], bounds.upper[i])
    for n in range(len(bounds.quaternions)):
        _normalise(bounds, moved, bounds.quaternions[n])


@kernel
def flatten_gradient(bounds: Bounds, pose: Array, normals: Array, gradient: Array) -> None:
    """Set g ← g − (g·u) u for each quaternion u and each normal u of the loops.

    Those parts would only change a quaternion's length, or open a loop. A joint on a limit is left
    out of g·u, so that what remains in its place is the force with which it presses on that.
    """
    for r in range(len(normals)):
        across = 0.0
        for i in range(len(pose)):
            if bounds.lower[i] < pose[i] < bounds.upper[i]:
                across += gradient[i] * normals[r, i]
        for i in range(len(pose)):
            gradient[i] -= across * normals[r, i]
    for n in range(len(bounds.quaternions)):
        at = bounds.quaternions[n]
        outward = 0.0
        for i in range(at, at + 4):
            outward += gradient[i] * pose[i]
        for i in range(at, at + 4):
            gradient[i] -= outward * pose[i]
