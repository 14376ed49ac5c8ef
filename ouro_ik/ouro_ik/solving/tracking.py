"""Solve a whole trial."""

import time
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Array, Indices
from ouro_ik.errors import IKError
from ouro_ik.model.markers import Markers
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving import advice
from ouro_ik.solving.matching import Matching, match
from ouro_ik.solving.problem import FINE, Anchor, Minimum, Problem, Settings
from ouro_ik.solving.search import EXACT, Search
from ouro_ik.solving.solution import Solution

Progress = Callable[[int, int], None]

MOST_FRAMES_PER_TRY = 64  # tries at other minima thin out to this while they find nothing
ALARM = 2.0  # a cost this many times over or under the recent one calls for a new search
QUIET = 1e-6  # cost per unit weight that raises no alarm: a millimetre
MOST_FRAMES_BACK = 2000  # keeps the time linear in the trial's length
MOST_SMOOTHING_SWEEPS = 100


def solve(
    skeleton: Skeleton,
    markers: Markers,
    settings: Settings | None = None,
    matching: Matching | None = None,
    *,
    start: ArrayLike | None = None,
    progress: Progress | None = None,
) -> Solution:
    """The pose that best fits the markers in every frame.

    Args:
        skeleton: The body to pose.
        markers: The trial.
        settings: What to minimise, and how.
        matching: How markers are paired with handles.
        start: Of equally good poses, the nearest to this is taken. By default, the initial pose.
        progress: Called with the frames done and their total, which smoothing counts again.
    """
    settings, matching = settings or Settings(), matching or Matching()
    targets = match(skeleton, markers, matching)
    start_pose = skeleton.initial_pose if start is None else skeleton.checked_pose(start)
    problem = Problem(skeleton, settings)
    start_state = problem.space.to_state(start_pose)
    problem.descend(start_state, np.full_like(targets.positions[0], np.nan))  # loads the kernels

    began = time.perf_counter()
    states = track(problem, targets.positions, start_state, progress)
    if settings.smooth > 0:
        states = _smoothed(problem, targets.positions, states, settings.smooth, progress)
    poses = problem.space.to_poses(states, start_pose)
    seconds = time.perf_counter() - began
    return Solution(
        skeleton=skeleton,
        poses=poses,
        targets=targets.positions,
        rate=markers.rate,
        first_frame=markers.first_frame,
        marker_times=markers.times,
        up=matching.up,
        solve_seconds=seconds,
        notes=targets.notes + advice.doubts(skeleton, poses, targets.positions),
    )


def track(
    problem: Problem, targets: Array, start: Array, progress: Progress | None = None
) -> Array:
    """Each frame starts from the one before. A better minimum, once found, is carried both ways."""
    seen = np.flatnonzero((~np.isnan(targets[..., 0])) @ (problem.weights > 0))
    if len(seen) == 0:
        raise IKError("No marker with any weight is visible in any frame.")
    search = Search(problem)
    quiet = QUIET * float(problem.weights.sum())
    minima = [search.from_scratch(start, targets[seen[0]])]
    recent = minima[0].cost
    interval = due = 4
    for done, frame in enumerate(seen[1:], start=1):
        best = followed = problem.descend(minima[-1].state, targets[frame])
        if not recent / ALARM - quiet < followed.cost < recent * ALARM + quiet:
            best = search.thoroughly(followed, targets[frame])
            recent = best.cost
        elif done >= due:
            best = search.briefly(followed, targets[frame], tries=1)
            interval = min(interval + 2, MOST_FRAMES_PER_TRY) if best is followed else 4
            due = done + interval
        recent += 0.1 * (best.cost - recent)
        minima.append(best)
        if best is not followed:
            _carry_back(problem, minima, targets, seen)
        if progress:
            progress(int(frame) + 1, len(targets))
    latest = np.maximum(np.searchsorted(seen, np.arange(len(targets)), side="right") - 1, 0)
    return problem.space.continuous(np.array([minimum.state for minimum in minima])[latest], start)


def _carry_back(problem: Problem, minima: list[Minimum], targets: Array, seen: Indices) -> None:
    """Give earlier frames the newest frame's posture while it is no worse, to avoid a jump."""
    exact = EXACT * float(problem.weights.sum())
    for i in range(len(minima) - 1)[::-1][:MOST_FRAMES_BACK]:
        old, new = minima[i], problem.descend(minima[i + 1].state, targets[seen[i]])
        merged = np.abs(problem.space.nearest(new.state, old.state) - old.state).max() < 1e-3
        if merged or new.cost > old.cost * (1 + FINE) + exact:
            return
        minima[i] = new


def _smoothed(
    problem: Problem, targets: Array, states: Array, weight: float, progress: Progress | None
) -> Array:
    """Pull each frame toward both its neighbours, sweeping to and fro, so that nothing lags."""
    order = list(range(len(states)))
    for _ in range(MOST_SMOOTHING_SWEEPS if len(states) > 1 else 0):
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
