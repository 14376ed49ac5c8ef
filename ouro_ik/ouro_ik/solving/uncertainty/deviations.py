"""Each value's standard deviation.

A pose is a weighted fit, so it moves by K = H⁻¹JᵀW per metre that its markers do. Their noise is
estimated from their residuals, by marker and by frame, and gives the variances Σ K² · noise².

A task, and the spring that steadies a value, each count as one more measurement. A task's error is
its residual. That of a bridge is how wrong such a bridge would be where the coordinate is seen.

A filter, a limit or an extra term of the cost moves a pose away from the one that fits the measured
markers best. The part of that step which is not noise is added.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.rotations import TURN
from ouro_ik.model.branches import true_runs, usual_ranges
from ouro_ik.model.kinematics import HINGE
from ouro_ik.solving.problem import Problem
from ouro_ik.solving.sensitivity import LinearModel
from ouro_ik.solving.uncertainty.visibility import (
    MAX_NOISE,
    STRIDE,
    Visibility,
    as_springs,
    at_changes,
    spring_stiffness,
)

MAX_VARIANCE_RATIO = 3.0  # between two frames, for those in between to be interpolated
# These count spare residuals, which are those that a fit cannot absorb.
POOLED_SPARE = 20.0  # by which a marker's noise is drawn to that of all the markers
FRAME_SPARE = 150.0  # from which a frame's noise is estimated
MIN_SPARE = 0.1  # in a frame, for the residuals to tell the noise at all
MIN_SPARE_SHARE = 0.15  # A marker with fewer in each frame says little of its own noise.
OUTLIER_DEVIATIONS = 3.0
TRIAL_BRIDGES = 48
MIN_TRIAL_BRIDGES = 6
# A filter's bias is looked for over these many frames, and must pass so many standard errors.
BIAS_WINDOWS = ((11, 2.0), (201, 0.5))


class Evidence(NamedTuple):
    points: Array  # the targets, without those that were filled in
    measured: Array | None  # the same before a filter, if there was one
    tasks: Mapping[str, Array]  # each one's stiffness and centre in each frame
    removed: Array  # from each value, by steadying
    is_pulled: bool  # whether the cost had terms besides the markers and tasks


def find_deviations(problem: Problem, poses: Array, seen: Visibility, evidence: Evidence) -> Array:
    """Return the standard deviation of each value of each pose."""
    if not poses.size:
        return poses.copy()
    space, points = problem.space, evidence.points
    visible, is_unfixed = problem.visible(points), seen.unseen | seen.barely_seen
    anywhere = _ignorance(problem, poses) if is_unfixed.any() else np.zeros(poses.shape)
    springs, errors = _springs(problem, poses, seen, evidence, anywhere)
    weights = problem.weights / _typical_weight(problem)
    model = LinearModel(space.skeleton, weights)
    spare = _spare_residuals(model, weights, poses, points, springs)
    squares = space.skeleton.chain.squared_misses(poses, points)
    squares[~visible] = 0.0
    by_marker, by_frame = _noise(squares, visible, spare)
    if spare.sum() < MIN_SPARE:
        by_marker, by_frame = np.full(len(weights), _jitter(points) ** 2), np.ones(len(poses))
    is_biased = evidence.is_pulled or evidence.measured is not None
    spreads, excess = np.zeros((2, *poses.shape))  # The first is for a `by_frame` of 1.

    def measure(at: Flags) -> None:
        noise = np.empty((at.sum(), len(weights) + poses.shape[1]))
        noise[:, : len(weights)] = weights**2 * by_marker
        noise[:, len(weights) :] = springs[at, 0] ** 2 * errors[at] / by_frame[at, None]
        wanted = {"steps", "variances", "spreads"}
        found, _ = model.linearised(poses[at], points[at], springs[at], wanted, noise)
        spreads[at] = np.maximum(found.spreads, 0.0)
        excess[at] = found.steps**2 - 2 * spreads[at] * by_frame[at, None]

    sampled = at_changes(visible) | seen.loose.any(axis=1)
    sampled[::STRIDE] = True
    measure(sampled)
    ends = spreads[sampled][:-1], spreads[sampled][1:]
    is_steep = (np.maximum(*ends) > MAX_VARIANCE_RATIO * np.minimum(*ends) + 1e-14).any(axis=1)
    more = ~sampled & np.append(is_steep, False)[np.cumsum(sampled) - 1]
    more[1::3] = more[2::3] = False
    if more.any():
        measure(more)
    variances = _interpolated(spreads, sampled | more)
    variances *= by_frame[:, None]
    is_limited = ((poses <= space.lower) | (poses >= space.upper)) & ~seen.unseen
    is_held = is_limited.any(axis=1, keepdims=True)
    if is_held.any() and not is_biased:
        variances += _interpolated(np.maximum(excess, 0.0), sampled | more) * is_held
    if is_biased:
        measured = points if evidence.measured is None else evidence.measured
        variances += _squared_bias(model.steps(poses, measured, springs), variances)
    variances[:, seen.unseen.all(axis=0)] = np.inf
    return np.asarray(np.sqrt(np.minimum(variances, anywhere, out=variances, where=is_unfixed)))


def _typical_weight(problem: Problem) -> float:
    return float(problem.weights.sum() / np.count_nonzero(problem.weights))


def _spare_residuals(
    model: LinearModel, weights: Array, poses: Array, points: Array, springs: Array
) -> Array:
    """Return the mean squared residual that each marker keeps of noise with a variance of 1.

    For marker h it is 3 − 2 tr(JₕKₕ) + tr(Jₕ KKᵀ Jₕᵀ). A few frames stand for them all.
    """
    visible = ~np.isnan(points[..., 0]) & (weights > 0)
    frames, count = np.flatnonzero(visible.any(axis=1)), 3 + min(len(poses) // 300, 40)
    frames = frames[(2 * np.arange(count) + 1) * len(frames) // (2 * count)]
    spare = np.zeros(len(weights))
    for at in np.split(frames, range(3, count, 3)):  # A large model's matrices are large.
        wanted = {"variances", "inverses", "jacobians"}
        found, _ = model.linearised(poses[at], points[at], springs[at], wanted)
        jacobians = found.jacobians.reshape(len(at), -1, poses.shape[1])
        gains = jacobians @ found.inverses * np.repeat(weights * visible[at], 3, axis=1)[..., None]
        moved = jacobians @ (gains.transpose(0, 2, 1) @ gains) - 2 * gains
        traces = (jacobians * moved).reshape(len(at), len(weights), -1).sum(axis=2)
        spare += ((3 + traces) * visible[at]).sum(axis=0)
    counts = visible[frames].sum(axis=0)
    spare = np.where(counts, spare / np.maximum(counts, 1), spare.sum() / max(counts.sum(), 1))
    return np.maximum(spare, 1e-9)


def _noise(squares: Array, visible: Flags, spare: Array) -> tuple[Array, Array]:
    """Return each marker's variance along an axis, and each frame's factor on those."""
    count, totals = len(visible), spare * visible.sum(axis=0)
    pooled = squares.sum() / max(totals.sum(), 1e-9) + 1e-30
    prior = POOLED_SPARE + np.maximum(MIN_SPARE_SHARE - spare, 0.0) * count
    by_marker = (squares.sum(axis=0) + prior * pooled) / (totals + prior)
    width = int(FRAME_SPARE / max(spare.sum(), MIN_SPARE)) | 1
    found, expected = squares @ (1 / by_marker), visible @ spare
    nearby = (_window_mean(found, width) + 1 / width) / (_window_mean(expected, width) + 1 / width)
    # A frame that fits far worse than chance allows, by χ², is judged by itself.
    alone = found / (expected + OUTLIER_DEVIATIONS * (1 + np.sqrt(2 * expected)))
    return by_marker, np.maximum(nearby, alone)


def _jitter(points: Array) -> float:
    """Estimate the noise from the markers' third differences, where a fit leaves no residual."""
    jerks = np.abs(np.diff(points, 3, axis=0))
    jerks = jerks[~np.isnan(jerks)]
    # They have 20 times its variance, and the median of a normal |x| is 0.6745 deviations.
    return float(np.median(jerks) / 0.6745 / np.sqrt(20)) if len(jerks) else MAX_NOISE


def _ignorance(problem: Problem, poses: Array) -> Array:
    """Return each value's mean squared error if the truth could be anywhere in its range."""
    skeleton = problem.space.skeleton
    lower, upper = np.clip(usual_ranges(skeleton), skeleton.lower, skeleton.upper)
    is_endless = ~(upper - lower < TURN)
    lower, upper = np.where(is_endless, 0.0, lower), np.where(is_endless, TURN, upper)
    return np.asarray((upper - lower) ** 2 / 12 + ((lower + upper) / 2 - poses) ** 2 * ~is_endless)


def _springs(
    problem: Problem, poses: Array, seen: Visibility, evidence: Evidence, anywhere: Array
) -> tuple[Array, Array]:
    """Return the springs that held each frame, and the mean squared errors of their centres."""
    skeleton, errors = problem.space.skeleton, anywhere.copy()
    springs = as_springs(np.zeros(1), poses)
    is_sprung = seen.unseen if evidence.is_pulled else seen.unseen | seen.barely_seen
    if is_sprung.any():
        springs[:, 0] = is_sprung * spring_stiffness(skeleton, problem.weights, poses[0], seen)
    for i in np.flatnonzero(seen.loose.any(axis=0) & (not evidence.is_pulled)).tolist():
        track, removed = poses[:, i], evidence.removed[:, i]
        if skeleton.chain.dof_kind[i] == HINGE:
            track = np.unwrap(track)
        noise = seen.variances[:, i] * seen.noise**2
        found = _steadying_errors(track, removed, noise, seen.loose[:, i], seen.unseen[:, i])
        errors[:, i] = np.minimum(errors[:, i], found)
    for name, spring in evidence.tasks.items():
        i = skeleton.dof_names.index(name)
        springs[:, :, i], errors[:, i] = spring, np.mean((poses[:, i] - spring[:, 1]) ** 2)
    springs[:, 0] /= _typical_weight(problem)
    return springs, errors


def _steadying_errors(
    track: Array, removed: Array, noise: Array, loose: Flags, unseen: Flags
) -> Array:
    """Return the mean squared error of one coordinate's smoothed values.

    Noise does not persist from frame to frame, so what does, of all that smoothing `removed`, was
    motion. As much again as the standard error of that estimate may have passed unnoticed.
    """
    errors, is_faint = _bridge_errors(track, noise, loose), loose & ~unseen
    if not is_faint.any():
        return errors
    weights = is_faint / np.maximum(noise, 1e-30)
    pairs = np.minimum(weights[1:], weights[:-1])
    motion = abs(pairs @ (removed[1:] * removed[:-1])) / max(pairs.sum(), 1e-30)
    gaps = _bridge_errors(track, np.zeros(len(track)), unseen)
    for run in true_runs(loose):
        if count := is_faint[run].sum():
            unnoticed = np.sqrt(count) / weights[run].sum()
            errors[run] = np.minimum(errors[run], motion + unnoticed + gaps[run])
    return errors


def _bridge_errors(track: Array, noise: Array, hidden: Flags) -> Array:
    """Return the mean squared error of a straight line through each gap, or a hold at either end.

    The same bridge is laid over the known values, all along the trial and close to the gap.
    """
    count, errors = len(track), np.zeros(len(track))
    known = np.where(hidden, np.nan, track)
    steps = np.diff(known)[~(hidden[1:] | hidden[:-1])]
    speed = np.mean(steps**2) if len(steps) else np.inf
    for gap in true_runs(hidden):
        before, after, length = int(gap.start > 0), int(gap.stop < count), gap.stop - gap.start
        if not before + after:
            return np.full(count, np.inf)
        span, inside = length + before + after, np.arange(length) + before
        shares = inside / (span - 1) if before and after else np.full(length, float(after))
        distances = np.where(shares < 0.5, inside, span - 1 - inside)
        ends = [gap.start - 1] * before + [gap.stop] * after
        squares = np.full(length, -1.0)
        for first, last in ((0, count), (gap.start - 3 * span, gap.stop + 3 * span)):
            starts = np.linspace(max(first, 0), min(last, count) - span, TRIAL_BRIDGES)
            tried = known[np.unique(starts.astype(int))[:, None] + np.arange(span)]
            left, right = tried[:, [0 if before else -1]], tried[:, [-1 if after else 0]]
            misses = (left + shares * (right - left) - tried[:, inside]) ** 2
            tries = np.count_nonzero(~np.isnan(misses), axis=0)
            means = np.nansum(misses, axis=0) / np.maximum(tries, 1)
            squares = np.maximum(squares, np.where(tries >= MIN_TRIAL_BRIDGES, means, -1.0))
        # A change that the known speed cannot explain may have come at any time in the gap.
        change = max(np.ptp(track[ends]) ** 2 - speed * span**2, 0.0) * shares * (1 - shares) / 4
        squares = np.where(squares < 0, speed * distances**2, squares) + change
        errors[gap] = np.maximum(squares - noise[ends].mean(), noise[ends].mean())
    return errors


def _squared_bias(steps: Array, variances: Array) -> Array:
    """Return the square of the part of these steps that persists from frame to frame."""
    if len(steps) < 2:
        return steps**2
    products = steps[1:] * steps[:-1]
    products, bias = np.vstack([products[0], products]), np.zeros(steps.shape)
    for width, margin in BIAS_WINDOWS:
        persisting = _window_mean(products, width)
        noise = np.maximum(_window_mean(steps**2, width) - persisting, 0.0)
        # The noise that a filter lets through is missing from the steps, which lowers the products.
        persisting += np.minimum(variances, noise / 4) - margin * noise / np.sqrt(width)
        bias = np.maximum(bias, persisting)
    return bias


def _window_mean(values: Array, width: int) -> Array:
    """Return the means over `width` frames around each, or the nearest so many at either end."""
    width = min(width, len(values))
    sums = np.cumsum(np.concatenate([0 * values[:1], values]), axis=0)
    means = sums[width:] - sums[:-width]
    return np.asarray(
        means[np.clip(np.arange(len(values)) - width // 2, 0, len(means) - 1)] / width
    )


def _interpolated(values: Array, is_known: Flags) -> Array:
    frames = np.flatnonzero(is_known)
    places = np.interp(np.arange(len(values)), frames, np.arange(len(frames)))
    before = places.astype(int)
    known = values[frames]
    found = np.diff(known, axis=0, append=known[-1:])[before]
    found *= (places - before)[:, None]
    found += known[before]
    return np.asarray(found)
