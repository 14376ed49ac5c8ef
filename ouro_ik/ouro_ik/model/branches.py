"""Choose among the angles that give one posture: whole turns, and the two Euler triples.

Continuity settles the choice, except at a trial's start, at gimbal lock and across a jump. A track
is cut at those places. The pieces then take the angles that together have the least sum of jumps
at the cuts and mean distances from the default pose and the declared ranges.
"""

import math
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.rotations import TURN, wrap
from ouro_ik.model.kinematics import HINGE
from ouro_ik.model.skeleton import Skeleton

# A pass within one of these of gimbal lock is cut once, and ends at twice the distance.
LOCK_ZONES = np.radians([15.0, 4.0])
MAX_STEP = 1.5  # rad in a frame, over which continuity says nothing
RANGE_WEIGHT = 4.0  # of a radian outside the declared range, against one from the default
START_WEIGHT = 0.5  # of a radian between the default and the first frame
TURN_WEIGHT = 0.75  # of a radian of a jump by whole turns
MIN_SWITCH_GAIN = 1.0  # rad nearer to the default, for a live joint to change its angles


class _Angles(NamedTuple):
    """The facts about one hinge, or about the three of an Euler joint."""

    default: Array
    limits: Array  # lower and upper
    usual: Array
    spins: Flags  # Whole turns away from the default are no fault in these.


def nearest_branch(
    skeleton: Skeleton, poses: Array, default: Array, limits: Array, tasked: Collection[str]
) -> Array:
    """Return the same postures in continuous angles that are near `default` and within `limits`."""
    chain, names = skeleton.chain, skeleton.dof_names
    is_free = _free_hinges(skeleton, tasked)
    is_far = is_free & (np.abs(poses - default).max(axis=0) > np.pi / 2)
    if not is_far.any():
        return poses
    groups = dict(_euler_joints(skeleton, is_free, is_far))
    grouped = {i for group in groups for i in group}
    single = (i for i in np.flatnonzero(is_far).tolist() if names[i] in skeleton.coordinates)
    groups |= {(i,): 0.0 for i in single if i not in grouped}
    chosen, usual = poses.copy(), usual_ranges(skeleton)
    for group, lock in groups.items():
        at = list(group)
        angles = _Angles(default[at], limits[:, at], usual[:, at], chain.floating[at])
        chosen[:, at] = _best_track(poses[:, at], lock, angles)
    return chosen


class LiveBranches:
    """The choice of Euler triples for frames that come one at a time.

    It is made anew near gimbal lock and after a jump. Elsewhere, continuity has already made it.
    """

    def __init__(self, skeleton: Skeleton, limits: Array, tasked: Collection[str]) -> None:
        is_free = _free_hinges(skeleton, tasked)
        self._joints = [(list(at), lock) for at, lock in _euler_joints(skeleton, is_free, is_free)]
        self._limits, self._usual = limits, usual_ranges(skeleton)
        self._spins = skeleton.chain.floating

    def chosen(self, before: Array, pose: Array, default: Array) -> Array:
        """Return the same posture as `pose`, which follows `before`."""
        pose, steps = pose.copy(), np.abs(pose - before).tolist()
        for at, lock in self._joints:
            from_lock = min(
                abs(math.remainder(each[at[1]] - lock, np.pi)) for each in (before, pose)
            )
            if from_lock > 2 * LOCK_ZONES[0] and sum(steps[i] for i in at) < MAX_STEP:
                continue
            angles, (lower, upper) = pose[at], self._limits[:, at]
            triples = np.array([angles, _other_triple(angles, lock)])
            nearest = np.where(self._spins[at], before[at], default[at])
            turned = turned_within(nearest + wrap(triples - nearest), lower, upper)
            options = np.vstack([angles, turned])
            excess = np.abs(options - np.clip(options, *self._usual[:, at])) * ~self._spins[at]
            costs = (np.abs(options - nearest) + RANGE_WEIGHT * excess).sum(axis=1)
            costs[0] -= MIN_SWITCH_GAIN
            costs[1:][((turned < lower) | (turned > upper)).any(axis=1)] = np.inf
            pose[at] = options[costs.argmin()]
        return pose


def usual_ranges(skeleton: Skeleton) -> Array:
    """Return the lower and upper ends of the declared ranges, enforced or not."""
    known, endless = skeleton.coordinates, (-np.inf, np.inf)
    ranges = [known[name].usual if name in known else endless for name in skeleton.dof_names]
    return np.reshape(ranges, (-1, 2)).T


def _free_hinges(skeleton: Skeleton, tasked: Collection[str]) -> Flags:
    chain, is_tasked = skeleton.chain, [name in tasked for name in skeleton.dof_names]
    return np.asarray((chain.dof_kind == HINGE) & ~chain.dof_drives & ~np.array(is_tasked, bool))


def _other_triple(angles: Array, lock: float) -> Array:
    return np.asarray(angles * [1, -1, 1] + [np.pi, 2 * lock, np.pi])


def turned_within(angles: Array, lower: Array, upper: Array) -> Array:
    """Move each angle that is past a limit back by the fewest whole turns."""
    under, over = (np.ceil(np.maximum(by, 0) / TURN) for by in (lower - angles, angles - upper))
    return np.asarray(angles + TURN * (under - over))


def true_runs(flags: Flags) -> list[slice]:
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in changes.reshape(-1, 2).tolist()]


def _euler_joints(
    skeleton: Skeleton, is_free: Flags, wanted: Flags
) -> Iterator[tuple[tuple[int, ...], float]]:
    """Yield each three square hinges at one point of a node, and the middle one's angle at lock."""
    chain, tree, taken = skeleton.chain, skeleton.chain.tree, 0
    for j in range(1, len(tree.kind) - 2):
        dofs = tree.column_dof[tree.column[j : j + 3]]
        if j <= taken or not wanted[dofs].any() or not is_free[dofs].all():
            continue
        second, third = tree.origin[j + 1 : j + 3]
        a, b, c = np.eye(3)[tree.axis[j : j + 3]]
        a, c = a @ second[:, :3], third[:, :3] @ c  # All are now in the middle hinge's frame.
        faults = [a @ b, b @ c, *second[:, 3], *third[:, 3], a @ a - 1, c @ c - 1]
        if np.ptp(chain.dof_node[dofs]) == 0 and np.abs(faults).max() < 1e-7:
            taken = j + 2
            yield tuple(dofs.tolist()), float(np.arctan2(np.cross(b, c) @ a, c @ a))


def _best_track(given: Array, lock: float, angles: _Angles) -> Array:
    """Find the cheapest sequence of pieces by dynamic programming."""
    tracks, cuts, is_clear = [given], {0, len(given)}, np.ones(len(given), dtype=bool)
    if given.shape[1] == 3:
        other = _other_triple(given, lock)
        stay, cross = (np.abs(wrap(each[1:] - given[:-1])).sum(axis=1) for each in (given, other))
        crossed = np.append(False, np.cumsum(cross < stay) % 2 == 1)[:, None]
        tracks += [np.where(crossed, other, given), np.where(crossed, given, other)]
        cuts.update((np.flatnonzero(np.minimum(stay, cross) > MAX_STEP) + 1).tolist())
        from_lock = np.abs(wrap(2 * (given[:, 1] - lock))) / 2
        is_clear, doubt = from_lock > LOCK_ZONES[0], np.append(np.inf, np.abs(cross - stay))
        for zone in LOCK_ZONES:
            passes = (run for run in true_runs(from_lock < 2 * zone) if from_lock[run].min() < zone)
            cuts.update(run.start + int(doubt[run].argmin()) for run in passes)
        offsets = np.abs(given - angles.default)
        is_nearer = offsets.sum(axis=1) < np.abs(wrap(other - angles.default)).sum(axis=1)
        is_usual = offsets.max() <= np.pi and (given == np.clip(given, *angles.usual)).all()
        if is_usual and is_nearer.all() and not crossed.any():  # Most tracks need no search.
            return given
    middle = given.shape[1] // 2
    angles.spins[middle] |= np.ptp(np.unwrap(tracks[-1][:, middle])) >= TURN

    paths: list[tuple[float, tuple]] = [
        (0.0, ())
    ]  # Each has its cost, last piece and earlier ones.
    for start, stop in pairwise(sorted(cuts)):
        pieces = [np.unwrap(track[start:stop], axis=0) for track in tracks]
        clear = is_clear[start:stop] | ~is_clear[start:stop].any()
        paths = [
            min((_extended(*path, piece, clear, angles) for path in paths), key=lambda p: p[0])
            for piece in pieces
        ]
    cost, path = min(paths, key=lambda path: path[0])
    pieces = []
    while path:
        piece, path = path
        pieces.append(piece)
    return np.concatenate(pieces[::-1]) if cost < np.inf else given


def _extended(
    cost: float, path: tuple, piece: Array, clear: Flags, angles: _Angles
) -> tuple[float, tuple]:
    """Add a piece to a path, with each angle moved by the whole turns that cost least."""
    before = path[0][-1] if path else angles.default
    turns = np.round((before - piece[0]) / TURN) + np.array([0, -1, 1])[:, None, None]
    options = turned_within(piece + TURN * turns, *angles.limits)
    offsets, jumps = options[:, clear] - angles.default, options[:, 0] - before
    spins = angles.spins | (np.ptp(piece[clear], axis=0) >= TURN)
    excess = np.abs(options - np.clip(options, *angles.usual)).mean(axis=1)
    costs = np.abs(np.where(spins, wrap(offsets), offsets)).mean(axis=1)
    costs += RANGE_WEIGHT * excess * ~spins
    if path:
        costs += np.abs(wrap(jumps)) + TURN_WEIGHT * np.abs(jumps - wrap(jumps))
    else:
        costs += START_WEIGHT * np.abs(jumps)
    lower, upper = angles.limits
    costs[((options < lower - 1e-9) | (options > upper + 1e-9)).any(axis=1)] = np.inf
    # A step that a limit forces counts against these turns, but is no reason for the other triple.
    best = np.argmin(costs + np.abs(np.diff(options, axis=1)).sum(axis=1), axis=0)
    each = np.arange(len(best))
    cost += costs[best, each].sum() + np.abs(np.diff(piece, axis=0)).sum()
    return cost, (np.clip(options[best, :, each].T, lower, upper), path)
