"""Find the values that the markers do not fix, and keep them from following the noise.

A coordinate's *lever* is how far the visible markers move per radian of it, once the other
coordinates have made up for all that they can. Its standard deviation is the markers' noise over
its lever. With next to no lever it is *unseen*, and with too large a deviation *barely seen*.

Such values are smoothed over time, each counting less the worse it is seen, which draws a straight
line through a gap. Their frames are then solved again with a spring to the smoothed values. The
spring is too weak to move any combination of angles that the markers do fix.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array, Flags, Indices
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.kernels.batches import Batch
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import Goal, new_scratch
from ouro_ik.solving.kernels.variance import DAMPING, find_variances
from ouro_ik.solving.problem import Anchor, Problem

MAX_DEVIATION = np.radians(5.0)
# A larger residual comes from the model's shape. Counting it as noise would move sound angles.
MAX_NOISE = 0.002  # m
MIN_LEVER = 1e-4  # m
MIN_SPRING = 1e-9  # m² per rad², which is all that acts on markers without noise
# Other frames are examined only at the edge of a gap, at a jerk, or beside a short lever.
STRIDE = 12
SAFE_RATIO = 1.5  # times the shortest lever that is enough
SMOOTHING_TIME = 0.015  # s at `MAX_DEVIATION`; it grows with the deviation's square
DEFAULT_DEVIATION = np.radians(45.0)  # of a coordinate that is never well seen, about its default


class Visibility(NamedTuple):
    """How well the markers show each value. The arrays are (frames, dofs)."""

    variances: Array  # 1 / lever²; zero where a frame was not examined
    noise: float  # m along each axis, from the residuals

    @property
    def unseen(self) -> Flags:
        return self.variances > MIN_LEVER**-2

    @property
    def barely_seen(self) -> Flags:
        return (self.variances * self.enough**2 > 1) & ~self.unseen

    @property
    def loose(self) -> Flags:
        """The values to steady. Nothing can be learnt of a coordinate that is always unseen."""
        return np.asarray((self.unseen | self.barely_seen) & ~self.unseen.all(axis=0))

    @property
    def enough(self) -> float:
        """The shortest lever of a well-seen coordinate, in metres."""
        return float(max(min(self.noise, MAX_NOISE) / MAX_DEVIATION, MIN_LEVER))


def examine(
    skeleton: Skeleton, poses: Array, points: Array, weights: Array, tasked: Collection[str]
) -> Visibility:
    """Measure the levers and the noise. A coordinate with a task counts as fixed by that."""
    chain, dofs = skeleton.chain, poses.shape[1]
    seen = ~np.isnan(points[..., 0]) & (weights > 0)
    stiffness = np.array([float(name in tasked) for name in skeleton.dof_names])
    no_rows = np.zeros((0, dofs)), np.zeros(0)
    no_tasks, zeros = np.zeros(0, np.int64), np.zeros(dofs)
    goal = Goal(points[0].copy(), np.sign(weights), no_tasks, stiffness, zeros, *no_rows)
    bounds = Bounds(zeros, zeros, chain.quaternions[:, 0].copy())
    work, variances = new_scratch(chain.tree, dofs), np.zeros(poses.shape)

    def measure(frames: Flags) -> Array:
        batch = Batch(points[frames], poses[frames], np.empty(frames.sum()), 0.0)
        find_variances(chain.tree, goal, bounds, work, batch, found := np.empty(batch.poses.shape))
        variances[frames] = found
        return batch.costs

    changes = (seen[1:] != seen[:-1]).any(axis=1)
    sampled = np.append(True, changes) | np.append(changes, True)
    sampled[::STRIDE] = True
    sampled[1:-1] |= (np.abs(np.diff(poses, 2, axis=0)) > 2 * MAX_DEVIATION).any(axis=1)
    squares = measure(sampled).sum()
    fitted = (1 - DAMPING * variances[sampled]).sum(axis=1) - len(chain.quaternions)
    spare = np.maximum(3 * seen[sampled].sum(axis=1) - fitted.round(), 0).sum()
    visibility = Visibility(variances, float(np.sqrt(squares / spare)) if spare else 0.0)

    # A lever that goes on shrinking as fast may be too short before the next sample.
    levers = np.pad(variances[sampled], ((1, 1), (0, 0)), "edge") ** -0.5
    least = 2 * levers[1:-1] - np.maximum.reduce([levers[:-2], levers[1:-1], levers[2:]])
    is_short = (least < SAFE_RATIO * visibility.enough).any(axis=1)
    before = np.cumsum(sampled) - 1
    measure(~sampled & (is_short[before] | np.append(is_short[1:], False)[before]))
    return visibility


def steadied(
    problem: Problem, goals: Array, times: Array, poses: Array, default: Array, seen: Visibility
) -> Array:
    """Return the poses with the unfixed values steadied. The problem must have no ball joints."""
    space, unseen, is_loose = problem.space, seen.unseen, seen.loose
    states = space.continuous(poses, default)
    centres, links = states.copy(), np.pad((SMOOTHING_TIME / np.diff(times)) ** 2, 1)
    for i in np.flatnonzero(is_loose.any(axis=0)):
        loose = is_loose[:, i]
        trust = np.maximum(seen.variances[:, i] * seen.enough**2, 1.0) ** -2 * ~unseen[:, i]
        prior = (seen.noise / seen.enough / DEFAULT_DEVIATION) ** 4 * loose.all()
        pulls = trust * states[:, i] + prior * default[i]
        _smooth(centres[:, i], np.flatnonzero(loose), trust + prior, pulls, links)

    # The spring is in proportion to the weights of the markers that each coordinate moves.
    shares = (
        np.square(space.model.jacobian(states[0])).sum(axis=1).T * (problem.weights > 0) + 1e-12
    )
    springs = max(seen.enough**2, MIN_SPRING) * (shares @ problem.weights) / shares.sum(axis=1)
    centres = space.normalised(centres)
    starts = space.normalised(np.where(unseen, centres, states))
    frames = np.flatnonzero(is_loose.any(axis=1))
    before, bridged = (
        problem.squared_distances(each[frames], goals[frames]) @ problem.weights
        for each in (states, starts)
    )
    for t, rise in zip(frames, bridged - before, strict=True):
        if abs(rise) < 1e-15 and (unseen[t] == is_loose[t]).all():  # The bridge moves no marker.
            states[t] = starts[t]
            continue
        anchor = Anchor(centres[t], springs * is_loose[t])
        tries = (
            (states[t], starts[t]) if rise else (states[t],)
        )  # They may end in different minima.
        minima = (problem.descend(start, goals[t], anchor=anchor) for start in tries)
        states[t] = min(minima, key=lambda minimum: minimum.cost).state
    return space.to_poses(states, default)


def _smooth(track: Array, frames: Indices, weights: Array, pulls: Array, links: Array) -> None:
    """Minimise Σ weight · x² − 2 pull · x + link · (x − the x before)² over these frames, in place.

    This is the Thomas algorithm, since importing SciPy's takes longer than a whole solve.
    """
    values, gains = np.append(track, 0.0), np.zeros(len(track) + 1)
    for t in frames.tolist():
        pivot = weights[t] + links[t] * (1 - gains[t - 1]) + links[t + 1]
        gains[t], values[t] = links[t + 1] / pivot, (pulls[t] + links[t] * values[t - 1]) / pivot
    for t in frames[::-1].tolist():
        values[t] += gains[t] * values[t + 1]
    track[:] = values[:-1]
