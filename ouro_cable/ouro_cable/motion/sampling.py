"""Find the smooth motion behind samples, so that loads depend on neither rate nor noise.

Straight lines between samples would jerk a cable at each one, and a curve through every sample
would turn a stamp's jitter into force. So samples are fitted by a penalised spline, with the
lowest cut-off frequency that leaves out nothing but noise.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline, CubicSpline, PchipInterpolator, make_interp_spline
from scipy.linalg import solveh_banded
from scipy.ndimage import median_filter

from ouro_cable.motion.renewals import Renewals, evened, find_renewals, is_ordinary, renewed
from ouro_common.arrays import Array, Flags, Indices

WAYPOINT_S = 0.099  # Samples this far apart are waypoints, which a curve must not overshoot.
_MIN_SAMPLES = 8
_EVEN_WINDOWS = (9, 25, 75)  # The times of so many renewals are fitted by a line.
_GAP = 5.0  # Across a gap of so many usual intervals, the motion runs straight.
_CUTOFFS_HZ = (5.0, 8.0, 12.0, 20.0, 35.0, 60.0)
_NOISE_ACCELERATION = (
    0.02  # Noise that gives less acceleration than this, in m/s² or rad/s², is left in.
)
_NOISE_RMS = 1.3  # A fit may miss the samples by these multiples of their noise.
_NOISE_PEAK = 2.0
_JUMP_SPEED_RATIO = 4.0  # A jump is this many times as fast as the motion around it.
_JUMP_ACCELERATION = 200.0  # It also takes this many m/s² or rad/s².
MAX_SPEED = 5.0  # It also passes this many m/s or rad/s, unless a limit says otherwise.


class Jump(NamedTuple):
    time_s: float  # This is the time of the last sample before it.
    reason: str


def smooth_curve(times: Array, values: Array) -> Callable[[Array], Array]:
    """Return a curve that is level beyond the samples, whose times must rise."""
    if len(times) == 1 or not np.ptp(values):
        return lambda asked: np.full(np.shape(asked), values[0])
    times, values = without_repeats(times, values, find_renewals(times, np.abs(np.diff(values))))
    if is_sampled(times):
        interval_s = float(np.median(np.diff(times)))
        curve = _fit(*_fill_gaps(times, values, interval_s), interval_s)
    else:
        curve = PchipInterpolator(times, values)
    return lambda asked: curve(np.clip(asked, times[0], times[-1]))


def without_repeats(times: Array, values: Array, renewals: Renewals | None) -> tuple[Array, Array]:
    """Return the slower samples behind positions that are sent again until renewed."""
    if not renewals or renewals.ratio == 1:
        return times, values
    at, kept = renewed(times, values, renewals)
    if len(at) < 2:
        return times, values
    if len(at) >= _MIN_SAMPLES:
        # A source with a clock of its own is evenly timed, and one that misses a beat is not.
        even = (evened(at, renewals, window) for window in _EVEN_WINDOWS)
        at = min(at, *even, key=lambda each: np.mean(_noise(each, kept)))
    # The motion goes on to both ends of the samples, or it would start or stop with a jolt.
    ends = np.array([at[0] - renewals.period_s, at[-1] + renewals.period_s])
    before, after = make_interp_spline(at, kept, k=1)(ends)
    rows = slice(int(at[0] <= times[0] + 1e-6), -1 if at[-1] >= times[-1] - 1e-6 else None)
    return np.r_[ends[0], at, ends[1]][rows], np.r_[before, kept, after][rows]


def is_sampled(times: Array) -> bool:
    """Say whether times are dense enough to be samples of a smooth motion, and not waypoints."""
    return len(times) >= _MIN_SAMPLES and bool(np.median(np.diff(times)) <= WAYPOINT_S)


def find_jumps(
    times: Array, distances: Array, max_speed: float = MAX_SPEED, renewals: Renewals | None = None
) -> Flags:
    """Flag each move from a sample to the next that no robot could have made."""
    if len(distances) == 0:
        return np.zeros(0, bool)
    intervals = np.maximum(np.diff(times), np.median(np.diff(times)))  # Stamps come in bursts.
    speeds = distances / intervals
    if speeds.max() <= max_speed:
        return np.zeros(len(speeds), bool)
    if renewals := renewals or find_renewals(times, distances):
        speeds = np.where(is_ordinary(distances), speeds / renewals.ratio, speeds)
    around = median_filter(speeds, 7, mode="mirror") if len(speeds) > 2 else 0.0
    return (speeds > np.maximum(max_speed, _JUMP_SPEED_RATIO * around)) & (
        speeds > _JUMP_ACCELERATION * intervals
    )


def _fill_gaps(times: Array, values: Array, interval_s: float) -> tuple[Array, Array]:
    """Fill the gaps of a robot that publishes only while it moves, where a spline would swing."""
    gaps = np.flatnonzero(np.diff(times) > _GAP * interval_s)
    if len(gaps) == 0:
        return times, values
    counts = np.minimum(np.diff(times)[gaps] / interval_s, 200).astype(int)
    added = [
        np.linspace(times[i], times[i + 1], n)[1:-1] for i, n in zip(gaps, counts, strict=True)
    ]
    filled = np.sort(np.concatenate([times, *added]))
    return filled, np.interp(filled, times, values)


def _noise(times: Array, values: Array) -> Array:
    """Return how far each five samples are from a cubic, scaled to the noise of a single one."""
    windows = [slice(k, len(times) - 4 + k) for k in range(5)]
    five = np.array([times[window] for window in windows])
    weights = 1 / np.prod(five[:, None] - five + np.eye(5)[..., None], axis=1)
    misfit = np.sum(weights * [values[window] for window in windows], axis=0)
    return np.abs(misfit) / np.linalg.norm(weights, axis=0)


def _fit(times: Array, values: Array, interval_s: float) -> Callable[[Array], Array]:
    """Fit the spline f that minimises Σ (f(tᵢ) − yᵢ)² + ∫ f‴² dt / (interval (2π cutoff)⁶)."""
    noise = _noise(times, values)
    noise_rms = np.sqrt(np.mean(noise**2))
    if 6 * noise_rms < _NOISE_ACCELERATION * np.quantile(np.diff(times), 0.01) ** 2:
        return CubicSpline(times, values)
    # There is a knot at each sample, or at every few if they are dense.
    inner = np.unique(np.r_[times[: -1 : max(round(0.004 / interval_s), 1)], times[-1]])
    steps = np.diff(inner)
    inner = inner[np.r_[True, steps[:-1] > 0.3 * np.median(steps), True]]
    inner = np.delete(inner, -2) if inner[-1] - inner[-2] < 0.3 * np.median(steps) else inner
    knots = np.r_[[inner[0]] * 3, inner, [inner[-1]] * 3]
    basis = BSpline.design_matrix(times, knots, 3)
    # A row of either matrix has four neighbouring entries, so only those are kept.
    jerk = np.ones((basis.shape[1], 1))
    for degree in (3, 2, 1):
        count = len(jerk) - 1
        widths = knots[4 : 4 + count] - knots[4 - degree : 4 - degree + count]
        edge = np.zeros((count, 1))
        jerk = (np.hstack([edge, jerk[1:]]) - np.hstack([jerk[:-1], edge])) * degree
        jerk /= widths[:, None]
    misfit = _gram(basis.data.reshape(-1, 4), basis.indices[::4], basis.shape[1])
    roughness = _gram(jerk * np.diff(inner)[:, None] ** 0.5, np.arange(len(jerk)), basis.shape[1])
    # The mean is taken out, so that rounding does not grow with it.
    level = values.mean()
    pulls = basis.T @ (values - level)
    for cutoff_hz in (*_CUTOFFS_HZ, 2 / interval_s):
        weight = (2 * np.pi * cutoff_hz) ** -6 / interval_s
        heights = solveh_banded(misfit + weight * roughness, pulls) + level
        errors = np.abs(basis @ heights - values)
        is_noise = np.sqrt(np.mean(errors**2)) <= _NOISE_RMS * noise_rms
        if is_noise and errors.max() <= _NOISE_PEAK * noise.max():
            break
    return BSpline(knots, heights, 3)


def _gram(rows: Array, firsts: Indices, size: int) -> Array:
    """Return the upper bands of Aᵀ A for `solveh_banded`, from A's rows and where each starts."""
    bands = np.zeros((4, size))
    for i, j in itertools.combinations_with_replacement(range(4), 2):
        bands[3 + i - j] += np.bincount(firsts + j, rows[:, i] * rows[:, j], size)
    return bands
