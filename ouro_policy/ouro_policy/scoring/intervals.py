"""95 % intervals for what is measured on a sample of builds."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

Interval = tuple[float, float]
_NORMAL_QUANTILE = 1.959964


class Mean(float):
    """A mean that carries its 95 % interval, which is None for a single value."""

    interval: Interval | None = None


def mean_of(values: Iterable[float | None]) -> Mean | None:
    """Average one value for each build, with Student's interval. Unknown ones are left out."""
    from scipy.special import stdtrit

    known = np.array([value for value in values if value is not None and math.isfinite(value)])
    if not known.size:
        return None
    mean = Mean(known.mean())
    if known.size > 1:
        half = float(stdtrit(known.size - 1, 0.975) * known.std(ddof=1) / math.sqrt(known.size))
        mean.interval = mean - half, mean + half
    return mean


def share_of(successes: int, trials: int) -> Mean:
    """Return the share that succeeded, with Wilson's interval."""
    from scipy.stats import binomtest  # It is too slow to import for `--help`.

    share, ends = (
        Mean(successes / trials),
        binomtest(successes, trials).proportion_ci(0.95, "wilson"),
    )
    share.interval = float(ends.low), float(ends.high)
    return share


def change_of_share(first: Sequence[bool], later: Sequence[bool]) -> Mean:
    """Return how much more often `later` succeeds on the same builds.

    The interval is Bonett and Price's (2012), which adds one to both counts of disagreement.
    Student's would have no width where all of a few builds agree.
    """
    changes = np.subtract(later, first, dtype=float)
    count = len(changes) + 2
    gained, lost = (float(np.sum(changes == way) + 1) / count for way in (1, -1))
    half = _NORMAL_QUANTILE * math.sqrt((gained + lost - (gained - lost) ** 2) / count)
    change = Mean(changes.mean())
    change.interval = max(gained - lost - half, -1.0), min(gained - lost + half, 1.0)
    return change


def with_intervals(figures: Any) -> Any:
    """Copy a score for JSON, giving each mapping that holds means the key `intervals`."""
    if isinstance(figures, list):
        return list(map(with_intervals, figures))
    if not isinstance(figures, Mapping):
        return figures
    copy = {key: with_intervals(value) for key, value in figures.items()}
    intervals = {key: value.interval for key, value in figures.items() if isinstance(value, Mean)}
    return copy | {"intervals": intervals} if intervals else copy
