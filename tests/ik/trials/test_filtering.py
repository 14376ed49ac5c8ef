"""The low-pass filter, and the filling of gaps."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import ouro_ik
from ouro_ik import IKError, Markers, clean

TIMES = np.arange(400) / 100


def wave(hertz):
    return Markers(1 + 0.005 * np.sin(2 * np.pi * hertz * TIMES)[:, None, None] * np.ones(3))


@pytest.mark.parametrize(("hertz", "gain"), [(1, 1.0), (6, 0.5**0.5), (24, 0.0)])
def test_the_filter_passes_half_the_power_at_its_cutoff_with_no_lag(hertz, gain):
    given = wave(hertz)
    filtered = clean(given, lowpass=6)
    middle = slice(100, 300)
    expected = 1 + gain * (given.positions[middle] - 1)
    np.testing.assert_allclose(filtered.positions[middle], expected, atol=0.005 * 0.005)
    assert np.array_equal(filtered.measured, given.positions)
    assert "6 Hz (-3 dB), with a fourth-order zero-lag Butterworth" in filtered.notes[0]


def test_steady_motion_is_kept_to_the_ends_and_gaps_stay_gaps():
    points = 1 + TIMES[:, None, None] * np.array([[3.0, 0.0, -1.0]])
    points[[0, 50, 51, *range(100, 150), *range(151, 190), *range(192, 230)]] = np.nan
    np.testing.assert_allclose(clean(Markers(points), lowpass=6).positions, points, atol=1e-9)
    assert clean(Markers(points[1:2]), lowpass=6).positions.tolist() == points[1:2].tolist()


def test_what_cannot_be_filtered_is_refused():
    for cutoff in (50, 0, -1, np.nan):
        with pytest.raises(IKError, match="does not suit a trial at 100 Hz"):
            clean(wave(1), lowpass=cutoff)
    with pytest.raises(IKError, match="not evenly spaced"):
        clean(Markers(wave(1).positions, times=TIMES + 0.1 * (TIMES > 2)), lowpass=6)


def test_a_gap_is_filled_from_the_markers_segment_or_else_by_a_cubic():
    turns = Rotation.from_rotvec(np.outer(np.sin(9 * TIMES), [0.3, 1.0, 0.2])).as_matrix()
    true = 1 + np.array([[0.2, 0, 0], [0, 0.2, 0], [0, 0, 0.2], [0.1, 0.1, 0.2]]) @ turns
    points = true.copy()
    points[[*range(3), *range(40, 44), *range(100, 140), *range(200, 260)], 0] = np.nan
    filled = clean(Markers(points), fill=0.5)
    assert np.flatnonzero(~filled.visible[:, 0]).tolist() == [*range(3), *range(200, 260)]
    np.testing.assert_allclose(filled.positions[filled.visible], true[filled.visible], atol=1e-9)
    assert filled.notes == ("Filled 44 samples, in gaps of up to 0.5 s.",)
    alone = clean(Markers(points[:, :1]), fill=0.1)
    np.testing.assert_allclose(alone.positions[40:44, 0], true[40:44, 0], atol=3e-4)
    assert alone.missing == 103


def test_a_jump_is_taken_out_before_it_can_be_smeared(body, walk):
    points = walk.positions[:60].copy()
    points[30, 5] += 0.3
    spiked, sound = (
        clean(m, body, lowpass=6) for m in (replace(walk[:60], positions=points), walk[:60])
    )
    assert np.nanmax(np.abs(spiked.positions - sound.positions)) < 1e-3
    assert ouro_ik.solve(body, spiked).repairs == spiked.repairs != ()
