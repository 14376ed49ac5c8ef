"""Follow targets from frame to frame, and leave the local minima on the way.

Each frame starts from the one before, and takes its first step with that frame's factors. The
search runs again where the cost doubles or halves, makes a single try every `FRAMES_PER_TRY`, and
restarts a limb whose markers stay far off. A better posture is carried through the frames on both
sides for as long as it is no worse there.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.advice import check_constraints
from ouro_ik.solving.problem import COARSE, FINE, Anchor, Minimum, Problem
from ouro_ik.solving.search import EXACT, Search
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.uncertainty.deviations import Evidence, find_deviations
from ouro_ik.solving.uncertainty.steadying import steadied
from ouro_ik.solving.uncertainty.visibility import Visibility, examine

Progress = Callable[[int, int], None]

BLOCK = 256  # This many frames are followed in one go, and then searched for better minima.
WINDOW = 32  # frames over which a marker's distance is averaged
STRIDE = 4  # between the frames that stand for them
OUTLIER_RATIO = 2.0  # times the median marker's distance
# A limb that was restarted in vain is tried again at this many times that distance.
RETRY_RATIO = 1.5
FRAMES_PER_TRY = 128  # Where nothing looks wrong, other minima get a single try this often.
JUMP_RATIO = 2.0  # A cost this many times over or under the recent one calls for a new search.
NOISE_COST = 1e-6  # This cost per unit weight, a millimetre, calls for no search.
MAX_FRAMES_BACK = 2000  # This keeps the time linear in the trial's length.
MAX_SMOOTHING_SWEEPS = 100


class Tracked(NamedTuple):
    poses: Array
    visibility: Visibility
    deviations: Array


def find_poses(
    skeleton: Skeleton,
    points: Array,
    times: Array,
    settings: Settings,
    start_pose: Array,
    progress: Progress | None,
    measured: Array | None = None,
) -> Tracked:
    """Return the poses, and how well they are known. `measured` are the points before clean-up."""
    problem = Problem(skeleton, settings)
    goals = problem.targets(points, times)
    start_state = problem.space.to_state(start_pose)
    if skeleton.constraints:  # Searching for a pose that cannot exist would take very long.
        first = problem.descend(start_state, goals[0], COARSE).state
        check_constraints(skeleton, problem.space.to_poses(first[None], start_pose))
    rivals = None
    if not settings.limits and np.isfinite([skeleton.lower, skeleton.upper]).any():
        # Limits keep limbs out of many local minima, and no frame should end worse without them.
        limited = Problem(skeleton, replace(settings, limits=True))
        states, costs = track(limited, goals, limited.space.to_state(start_pose), progress)
        rivals = problem.space.to_state(limited.space.to_poses(states, start_pose)), costs
    states, _ = track(problem, goals, start_state, progress, rivals)
    if settings.smooth > 0:
        states = _smoothed(problem, goals, states, settings.smooth, progress)
    space = problem.space
    raw = space.on_nearest_branch(space.to_poses(states, start_pose), start_pose)
    seen = examine(skeleton, raw, points, problem.weights, space.tasked)
    # With any of these terms, the user has said how to settle what the markers leave open.
    poses, is_pulled = raw, bool(settings.rest or settings.smooth or settings.objective)
    removed = np.zeros(raw.shape)
    if seen.loose.any() and not is_pulled:
        plain = Problem(skeleton, replace(settings, euler=True, method="lm"))
        poses, seen, removed = steadied(plain, goals, times, raw, start_pose, seen)
        if np.abs(poses - raw).max() > np.pi / 2:
            poses = space.on_nearest_branch(poses, start_pose)
    if measured is not None and (is_filled := np.isnan(measured) > np.isnan(points)).any():
        points = np.where(is_filled, np.nan, points)
        seen = examine(skeleton, poses, points, problem.weights, space.tasked)
    evidence = Evidence(points, measured, problem.task_springs(goals), removed, is_pulled)
    return Tracked(poses, seen, find_deviations(problem, poses, seen, evidence))


def track(
    problem: Problem,
    targets: Array,
    start: Array,
    progress: Progress | None = None,
    rivals: tuple[Array, Array] | None = None,
) -> tuple[Array, Array]:
    """Return each frame's state and cost.

    No frame ends worse than its state and cost in `rivals`.
    """
    seen = np.flatnonzero(problem.visible(targets).any(axis=1))
    if len(seen) == 0:
        raise OuroError("No marker with any weight is visible in any frame.")
    tracker = _Tracker(problem, targets if len(seen) == len(targets) else targets[seen], start)
    for first in range(0, len(seen), BLOCK):
        block = range(first, min(first + BLOCK, len(seen)))
        tracker.follow(block)
        for i in block if rivals else ():
            tracker.challenge(i, *(rival[seen[i]] for rival in rivals or ()))
        tracker.search_after_jumps(block)
        tracker.search_far_limbs(block)
        if progress:
            progress(int(seen[block[-1]]) + 1, len(targets))
    latest = np.maximum(np.searchsorted(seen, np.arange(len(targets)), side="right") - 1, 0)
    return problem.space.continuous(tracker.states[latest], start), tracker.costs[latest]


class _Tracker:
    """A tracker that starts each frame from the last, and spreads a better minimum both ways."""

    def __init__(self, problem: Problem, targets: Array, start: Array) -> None:
        self._problem, self._targets, self._search = problem, targets, Search(problem)
        self.states, self.costs = np.empty((len(targets), len(start))), np.empty(len(targets))
        self.states[0], self._recent_cost = self._search.from_scratch(start, targets[0])
        self._followed = 0
        self._exact, self._quiet = (
            share * float(problem.weights.sum()) for share in (EXACT, NOISE_COST)
        )
        self._accepted = np.zeros(len(problem.weights))  # No restart could shorten these, in m².

    def follow(self, block: range) -> None:
        start, frames = self.states[max(block.start - 1, 0)], slice(block.start, block.stop)
        self.states[frames], self.costs[frames] = self._problem.follow(start, self._targets[frames])
        self._followed = block.stop

    def challenge(self, i: int, state: Array, cost: float) -> None:
        if self._is_worse(self.costs[i], cost):
            self._offer(i, self._problem.descend(state, self._targets[i]))

    def search_after_jumps(self, block: range) -> None:
        """Search where the cost jumps, and make a single try now and then."""
        for i in block:
            recent, quiet = self._recent_cost, self._quiet
            if not recent / JUMP_RATIO - quiet < self.costs.item(i) < recent * JUMP_RATIO + quiet:
                self._offer(i, self._search.thoroughly(self._at(i), self._targets[i]))
                recent = self.costs.item(i)
            elif (i + 1) % FRAMES_PER_TRY == 0:
                self._offer(i, self._search.briefly(self._at(i), self._targets[i], 1))
            self._recent_cost = recent + 0.1 * (self.costs.item(i) - recent)

    def search_far_limbs(self, block: range) -> None:
        """Restart each limb whose markers stay much further off than the others."""
        frames = slice(block.start, block.stop, STRIDE)
        states = self.states[frames].copy()
        whole = self._problem.squared_distances(states, self._targets[frames])
        for first in block[::WINDOW]:
            window = slice(first, min(first + WINDOW, block.stop), STRIDE)
            part = slice(at := (first - block.start) // STRIDE, at + WINDOW // STRIDE)
            squares = whole[part]
            if (self.states[window] != states[part]).any():  # An earlier restart has reached here.
                squares = self._problem.squared_distances(
                    self.states[window], self._targets[window]
                )
            means = squares.sum(axis=0) / np.maximum(np.count_nonzero(squares, axis=0), 1)
            ranked = sorted(means[means > 0].tolist()) or [0.0]
            typical = ranked[(len(ranked) - 1) // 2]
            far = means > np.maximum(
                max(OUTLIER_RATIO**2 * typical, NOISE_COST), RETRY_RATIO**2 * self._accepted
            )
            if far.any():
                i = first + STRIDE * int(np.argmax(squares @ far))
                if not self._offer(i, self._search.near(self._at(i), self._targets[i], far)):
                    self._accepted[far] = means[far]

    def _at(self, i: int) -> Minimum:
        return Minimum(self.states[i], float(self.costs[i]))

    def _is_worse(self, cost: float, than: float) -> bool:
        return bool(cost > than * (1 + FINE) + self._exact)

    def _offer(self, i: int, found: Minimum) -> bool:
        """Take a better minimum for frame i, and its posture for the frames around."""
        if not found.cost < self.costs[i]:
            return False
        self.states[i], self.costs[i] = found
        self._spread(range(i - 1, max(i - MAX_FRAMES_BACK, 0) - 1, -1))
        self._spread(range(i + 1, self._followed))
        return True

    def _spread(self, frames: range) -> None:
        """Give each frame its neighbour's posture while that is no worse, to avoid a jump."""
        for i in frames:
            old = self._at(i)
            new = self._problem.descend(self.states[i - frames.step], self._targets[i])
            apart = np.abs(self._problem.space.nearest(new.state, old.state) - old.state).max()
            if apart < 1e-3 or self._is_worse(new.cost, old.cost):
                return
            self.states[i], self.costs[i] = new


def _smoothed(
    problem: Problem, targets: Array, states: Array, weight: float, progress: Progress | None
) -> Array:
    """Pull each frame toward both its neighbours, sweeping to and fro, so that nothing lags."""
    order = list(range(len(states)))
    for _ in range(MAX_SMOOTHING_SWEEPS if len(states) > 1 else 0):
        before = states.copy()
        for done, i in enumerate(order, start=1):
            neighbours = [states[n] for n in (i - 1, i + 1) if 0 <= n < len(states)]
            anchor = Anchor((neighbours[0] + neighbours[-1]) / 2, weight * len(neighbours))
            states[i] = problem.descend(states[i], targets[i], anchor=anchor).state
            if progress:
                progress(done, len(order))
        if np.abs(states - before).max(initial=0.0) < 1e-3:
            break
        order.reverse()
    return states
