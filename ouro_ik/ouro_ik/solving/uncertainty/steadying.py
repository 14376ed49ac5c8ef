"""Keep the values that the markers do not fix from following the noise.

They are smoothed over time, each counting less the worse it is seen, which draws a straight line
through a gap. Their frames are then solved again with a spring to the smoothed values. The spring
is too weak to move any combination of angles that the markers do fix.

Noise takes a barely seen value so far that its lever changes, and it may reach a limit or a mirror
image. So the next rounds smooth what the markers say to first order about the steadied poses.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_ik.solving.kernels.variance import smooth
from ouro_ik.solving.problem import Problem
from ouro_ik.solving.uncertainty.visibility import (
    MAX_DEVIATION,
    MIN_LEVER,
    Examiner,
    Visibility,
    as_springs,
    spring_stiffness,
)

SMOOTHING_TIME = 0.015  # s at `MAX_DEVIATION`; it grows with the deviation's square
# A coordinate that moves little is smoothed this many times as hard, unless that predicts it worse.
SMOOTHING_FACTORS = 4.0 ** np.arange(13)
CHANCE_MISSES = 6.0  # The best prediction may win by so many frames' misses, by chance alone.
MAX_ROUNDS = 4
FAINT_SHARE = 0.3  # of the lever that is enough, under which a value may have a mirror image
MAX_MIRROR_RISE = 9.0  # of the cost, in variances of the noise


class Steadied(NamedTuple):
    poses: Array
    seen: Visibility
    removed: Array  # from each value by the smoothing


def steadied(
    problem: Problem, goals: Array, times: Array, raw: Array, default: Array, seen: Visibility
) -> Steadied:
    """Steady the unfixed values. The problem's states must be plain poses."""
    space, frames = problem.space, np.flatnonzero(seen.loose.any(axis=1))
    examiner = Examiner(space.skeleton, problem.weights, space.tasked)
    goals, links = goals[frames], (SMOOTHING_TIME / np.diff(times)) ** 2
    states, points = space.continuous(raw, default), goals[:, : len(problem.weights)]
    springs = spring_stiffness(space.model, problem.weights, states[0], seen)
    is_faint = np.median(seen.variances, axis=0) > (FAINT_SHARE * seen.enough) ** -2
    is_faint &= seen.loose.all(axis=0)

    def measured(states: Array) -> Array:
        """Return the variances. A coordinate that only a faint one makes loose needs no spring."""
        variances = examiner.measure(states, points)[0]
        if not is_faint.any():
            return variances
        held = {*space.tasked, *np.compress(is_faint, space.skeleton.dof_names)}
        others = Examiner(space.skeleton, problem.weights, held).measure(states, points)[0]
        return np.where(is_faint | (variances > MIN_LEVER**-2), variances, others)

    if is_faint.any():
        rise = MAX_MIRROR_RISE * seen.noise**2 * problem.weights.max()
        states = _nearest_default(problem, goals, states, np.where(is_faint, default, states), rise)
        seen = replace(seen, variances=measured(states))
    first, said = states.copy(), states.copy()
    for count in range(1, MAX_ROUNDS + 1):
        centres, before, trust = states.copy(), states.copy(), seen.trust
        for i in np.flatnonzero(seen.loose.any(axis=0)):
            loose = seen.loose[:, i]
            prior, track = seen.default_trust * loose.all(), said[:, i] - default[i]
            centres[:, i] = default[i] + _smoothed(track, trust[:, i], loose, prior, links)
        pulls = as_springs(springs * seen.loose[frames], space.normalised(centres[frames]))
        starts = space.normalised(np.where(seen.loose, centres, states)[frames])
        # From the smoothed values and from the present ones, a frame may reach different minima.
        (bridged, cost), (kept, rival) = (
            problem.sprung(each, goals, pulls) for each in (starts, states[frames])
        )
        states[frames] = np.where((cost <= rival)[:, None], bridged, kept)
        has_moved = (seen.barely_seen & (np.abs(states - before) > MAX_DEVIATION)).any()
        if count == MAX_ROUNDS or not has_moved:
            break
        variances = seen.variances.copy()
        variances[frames] = measured(states[frames])
        moved = seen.loose & (np.abs(states - first) > MAX_DEVIATION)  # These keep their marks.
        seen = replace(seen, variances=np.maximum(variances, moved * 2 / seen.enough**2))
        said[frames] = states[frames] + examiner.steps(states[frames], points) * seen.loose[frames]
    return Steadied(space.to_poses(states, default), seen, said - states)


def _nearest_default(
    problem: Problem, goals: Array, states: Array, starts: Array, rise: float
) -> Array:
    """Solve each frame from `starts`, and take the result unless it costs `rise` more."""
    (found, cost), (_, rival) = (
        problem.sprung(each, goals, as_springs(np.zeros(1), each)) for each in (starts, states)
    )
    return np.where((cost < rival + rise)[:, None], found, states)


def _smoothed(track: Array, trust: Array, loose: Flags, prior: float, links: Array) -> Array:
    """Smooth the loose values, as hard as still predicts each of them from the other frames."""
    weights = np.where(loose, trust, 1e20)
    pulls, weights = weights * track, weights + prior
    judges, tries = trust * loose, []
    for factor in SMOOTHING_FACTORS if judges.any() else SMOOTHING_FACTORS[:1]:
        smooth(weights, pulls, factor * links, others := np.zeros((2, len(track))))
        misses = judges @ (track - others[1] / np.maximum(others[0], 1e-300)) ** 2
        tries.append((misses, (pulls + others[1]) / (weights + others[0])))
    chance = CHANCE_MISSES / max(int(np.count_nonzero(judges)), 1)
    bar = min(misses for misses, _ in tries) * (1 + chance)
    return next(smoothed for misses, smoothed in tries[::-1] if misses <= bar)
