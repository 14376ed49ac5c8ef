"""Take positions that are sent again until renewed as the slower samples that they are.

A driver often publishes faster than it reads its robot. Followed to the letter, its staircase
would jerk a cable at each renewal. A value that outlasts the usual wait is a true stop, and stays.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter, rank_filter

from ouro_common.arrays import Array, Flags

MAX_PERIOD_S = 0.26  # Slower renewals could be a table of moves and dwells.
_MAX_STAIR_S = 1.05  # They count up to this period if each is sent `_STAIR_REPEATS` times.
_STAIR_REPEATS = 4
_DENSE_S = 0.025  # Among samples this close, even a rare repeat is no stop.
_COMMON_RATIO = 1.1
_STOP_RATIO = 1.5  # A value that lasts this many usual waits is a stop.
_OUTLIER_RATIO = 4.0
_GAP = 5.0  # A sample after so many usual intervals ends a pause in the messages.


class Renewals(NamedTuple):
    """This is how often a position is renewed. A ratio of 1 is at every sample."""

    ratio: float = 1.0  # It is the mean number of samples to a renewal.
    period_s: float = 0.0


def find_renewals(times: Array, steps: Array, min_count: int = 4) -> Renewals | None:
    """Measure the renewals from the size of each step between samples, if enough of them move."""
    moved = np.flatnonzero(steps)
    if len(moved) < min_count:
        return None
    interval_s = float(np.median(np.diff(times)))
    if len(moved) == len(steps):
        return None if interval_s > MAX_PERIOD_S else Renewals()
    # Each wait counts by the motion around it, so neither a flicker at rest nor a jump decides.
    waits, weights = np.diff(moved), median_filter(steps[moved], 5, mode="mirror")[1:]
    order = np.argsort(waits)
    usual = waits[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]
    is_usual = np.abs(waits - usual) <= max((_STOP_RATIO - 1) * usual, 1)
    ratio = float(np.average(waits[is_usual], weights=weights[is_usual]))
    if ratio * interval_s > (_MAX_STAIR_S if usual >= _STAIR_REPEATS else MAX_PERIOD_S):
        return None
    is_held = ratio > (1 + 1e-9 if interval_s < _DENSE_S else _COMMON_RATIO)
    return Renewals(ratio, ratio * interval_s) if is_held else Renewals()


def is_ordinary(steps: Array) -> Flags:
    """Flag the steps that are no outliers among the renewals around them."""
    flags, moved = np.ones(len(steps), bool), np.flatnonzero(steps)
    # It takes the third largest, since a stray sample makes two large steps.
    flags[moved] = steps[moved] <= _OUTLIER_RATIO * rank_filter(steps[moved], -3, 7, mode="mirror")
    return flags


def renewed(times: Array, values: Array, renewals: Renewals) -> tuple[Array, Array]:
    """Return the samples that were new, and those that a stop would have had at that rate."""
    ratio, period_s = renewals
    is_new = np.diff(values, prepend=np.inf) != 0
    starts, run = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    lengths = np.diff(starts, append=len(values))
    is_stop = lengths > max(_STOP_RATIO * ratio, round(ratio) + 1)
    lengths[-1] = np.ceil(lengths[-1] / ratio) * ratio + 0.5  # The end cuts the last wait short.
    counts = np.where(is_stop, np.round(lengths / ratio), 1)
    slots = (np.arange(len(values)) - starts[run]) * counts[run] // lengths[run]
    ends_pause = np.diff(times, prepend=times[0]) > max(_GAP / ratio, _STOP_RATIO) * period_s
    is_kept = is_new | ends_pause | (np.diff(slots, prepend=0) > 0)
    at = times[is_kept]
    if len(at) > 1 and not is_stop[0]:  # The first value may have been old when the samples began.
        at[0] = min(at[0], at[1] - period_s)
    return at, values[is_kept]


def evened(times: Array, renewals: Renewals, window: int) -> Array:
    """Even out the times of renewals, each of which was seen up to a sample late."""
    from scipy.signal import savgol_filter  # Few motions need it, and it is slow to import.

    reach_s = 0.6 * renewals.period_s / renewals.ratio
    shifts = savgol_filter(times - times[0], min(window, (len(times) - 1) | 1), 1) - (
        times - times[0]
    )
    even = times + shifts.clip(-reach_s, reach_s)
    return even if (np.diff(even) > 0.1 * reach_s).all() else times
