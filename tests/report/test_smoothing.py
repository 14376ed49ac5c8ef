import numpy as np
import pytest
from scipy import ndimage

from ouro_report.fit.smoothing import gaussian_mean, moving_mean, weighted_mean


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_smoothing_is_scipys_also_for_windows_longer_than_the_data(axis):
    values = np.random.default_rng(0).normal(size=(3, 50, 7))
    for size in (1, 2, 15):
        expected = ndimage.gaussian_filter1d(values, size, axis)
        assert np.allclose(gaussian_mean(values, size, axis), expected)
    for size in (1, 8, 33, 100):
        expected = ndimage.uniform_filter1d(values, size, axis)
        assert np.allclose(moving_mean(values, size, axis), expected)
    weights = np.array([0.1, 0.2, 0.7])
    causal = ndimage.convolve1d(values, weights, axis, origin=-1)
    assert np.allclose(weighted_mean(values, weights[::-1], 2, axis), causal)
