"""Find the values that the markers do not fix.

A coordinate's *lever* is how far the visible markers move per radian of it, once the other
coordinates have made up for all that they can. Its standard deviation is the markers' noise over
its lever. With next to no lever it is *unseen*. It is *barely seen* if its deviation is large, or
if that matters at all and its lever is far shorter than those of the other coordinates.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_ik.model.kinematics import SLIDE
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.kernels.variance import DAMPING
from ouro_ik.solving.sensitivity import LinearModel

MAX_DEVIATION = np.radians(5.0)
MAX_SHORT_DEVIATION = np.radians(0.5)  # of a coordinate with a short lever
SHORT_LEVER_SHARE = 0.02  # of the longest lever of a joint
# A larger residual comes from the model's shape. Counting it as noise would move sound angles.
MAX_NOISE = 0.002  # m
MIN_LEVER = 1e-4  # m
MIN_SPRING = 1e-9  # m² per rad², which is all that acts on markers without noise
# Other frames are examined only at the edge of a gap, at a jerk, or beside a short lever.
STRIDE = 12
SAFE_RATIO = 1.2  # times the shortest lever that is enough
DEFAULT_DEVIATION = np.radians(45.0)  # of a coordinate that is never well seen, about its default


@dataclass(frozen=True)
class Visibility:
    """How well the markers show each value. The arrays are (frames, dofs)."""

    variances: Array  # 1 / lever²; zero where a frame was not examined
    noise: float  # m along each axis, from the residuals
    short: float  # m, under which a lever is short beside the others

    @cached_property
    def unseen(self) -> Flags:
        return self.variances > MIN_LEVER**-2

    @cached_property
    def barely_seen(self) -> Flags:
        return (self.variances > self.enough**-2) & ~self.unseen

    @cached_property
    def loose(self) -> Flags:
        """The values to steady. Nothing can be learnt of a coordinate that is always unseen."""
        return np.asarray((self.unseen | self.barely_seen) & ~self.unseen.all(axis=0))

    @property
    def enough(self) -> float:
        """The shortest lever of a well-seen coordinate, in metres."""
        short = min(self.short, self.noise / MAX_SHORT_DEVIATION, MAX_NOISE / MAX_DEVIATION)
        return float(max(self._critical, short))

    @property
    def trust(self) -> Array:
        """What each value counts for when it is smoothed: 1 at `MAX_DEVIATION`, and 0 if unseen."""
        floored = np.maximum(self.variances, self.enough**-2)
        return np.asarray((floored * self._critical**2) ** -2 * ~self.unseen)

    @property
    def default_trust(self) -> float:
        return float((self.noise / self._critical / DEFAULT_DEVIATION) ** 4)

    @property
    def _critical(self) -> float:
        return float(max(min(self.noise, MAX_NOISE) / MAX_DEVIATION, MIN_LEVER))


class Examiner:
    """A measure of levers. A coordinate with a task counts as fixed by that."""

    def __init__(self, skeleton: Skeleton, weights: Array, tasked: Collection[str]) -> None:
        self._mobility, self._is_followed = skeleton.mobility, weights > 0
        self._sensitivity = LinearModel(skeleton, np.sign(weights))
        self._stiffness = np.array([float(name in tasked) for name in skeleton.dof_names])
        self._is_joint = (skeleton.chain.dof_kind != SLIDE) & (self._stiffness == 0)

    def measure(self, poses: Array, points: Array) -> tuple[Array, float, float]:
        """Return the variances, the sum of squared residuals, and how many of those are spare."""
        springs = as_springs(self._stiffness, poses)
        found, squares = self._sensitivity.linearised(poses, points, springs, {"variances"})
        fitted = self._mobility - DAMPING * found.variances.sum(axis=1)
        samples = 3 * (~np.isnan(points[..., 0]) & self._is_followed).sum(axis=1)
        return found.variances, squares.sum(), np.maximum(samples - fitted.round(), 0).sum()

    def steps(self, poses: Array, points: Array) -> Array:
        return self._sensitivity.steps(poses, points, as_springs(self._stiffness, poses))

    def short_lever(self, variances: Array) -> float:
        return float(SHORT_LEVER_SHARE * variances[:, self._is_joint].min(initial=np.inf) ** -0.5)


def examine(
    skeleton: Skeleton, poses: Array, points: Array, weights: Array, tasked: Collection[str]
) -> Visibility:
    """Measure the levers and the noise."""
    examiner, seen = Examiner(skeleton, weights, tasked), ~np.isnan(points[..., 0]) & (weights > 0)
    sampled = at_changes(seen)
    sampled[::STRIDE] = True
    sampled[1:-1] |= (np.abs(np.diff(poses, 2, axis=0)) > 2 * MAX_DEVIATION).any(axis=1)
    found, squares, spare = examiner.measure(poses[sampled], points[sampled])
    is_hidden = (found > MIN_LEVER**-2).all(axis=0)
    variances = np.tile(is_hidden / DAMPING, (len(poses), 1))
    variances[sampled] = found
    noise = float(np.sqrt(squares / spare)) if spare else 0.0
    visibility = Visibility(variances, noise, examiner.short_lever(found))

    # A lever that goes on shrinking as fast may be too short before the next sample.
    for stride in (STRIDE // 3, 1):
        levers = variances[sampled][:, ~is_hidden] ** -0.5
        levers = np.vstack([levers[0], levers, levers[-1]])
        least = 2 * levers[1:-1] - np.maximum.reduce([levers[:-2], levers[1:-1], levers[2:]])
        is_short = (least < SAFE_RATIO * visibility.enough).any(axis=1)
        if not is_short.any():
            break
        before = np.cumsum(sampled) - 1
        more = ~sampled & (is_short[before] | np.append(is_short[1:], False)[before])
        more &= np.arange(len(more)) % stride == 0
        variances[more] = examiner.measure(poses[more], points[more])[0]
        sampled |= more
    return visibility


def as_springs(stiffness: Array, centres: Array) -> Array:
    springs = np.empty((len(centres), 2, centres.shape[1]))
    springs[:, 0], springs[:, 1] = stiffness, centres
    return springs


def at_changes(flags: Flags) -> Flags:
    """Return the first and last frame, and those on either side of a change in their flags."""
    edges = np.ones(len(flags) + 1, dtype=bool)
    edges[1:-1] = (flags[1:] != flags[:-1]).any(axis=1)
    return edges[1:] | edges[:-1]


def spring_stiffness(model: Skeleton, weights: Array, state: Array, seen: Visibility) -> Array:
    """Return the springs, each in proportion to the weights of the markers that it moves."""
    shares = np.square(model.jacobian(state)).sum(axis=1).T * (weights > 0) + 1e-12
    return np.asarray(max(seen.enough**2, MIN_SPRING) * (shares @ weights) / shares.sum(axis=1))
