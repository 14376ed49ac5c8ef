"""Smoothing along an axis, with the ends mirrored, as `scipy.ndimage` does it.

Importing that would add a seventh to the time of a report.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ouro_common.arrays import Array


def weighted_mean(values: Array, weights: Array, before: int, axis: int = 0) -> Array:
    """Average each row with its neighbours. The first weight is for the row `before` rows back."""
    padded = _mirrored(values, len(weights), before, axis)
    windows = sliding_window_view(padded, len(weights), axis=0)
    return np.einsum("...i,i", windows, weights / weights.sum()).swapaxes(0, axis)


def gaussian_mean(values: Array, deviation: float, axis: int = 0) -> Array:
    reach = round(4 * deviation)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    return weighted_mean(values, weights, reach, axis)


def moving_mean(values: Array, rows: int, axis: int = 0) -> Array:
    sums = _mirrored(values, rows + 1, rows // 2 + 1, axis).cumsum(axis=0)
    return ((sums[rows:] - sums[:-rows]) / rows).swapaxes(0, axis)


def _mirrored(values: Array, window: int, before: int, axis: int) -> Array:
    """Put the axis first, and extend it so that each row has a whole window."""
    count = values.shape[axis]
    rows = np.arange(-before, count + window - 1 - before) % (2 * count)
    return values.swapaxes(0, axis)[np.minimum(rows, 2 * count - 1 - rows)]
