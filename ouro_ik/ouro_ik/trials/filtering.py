"""Fill short gaps in marker tracks, and low-pass them."""

import numpy as np

from ouro_common.arrays import Array, Indices
from ouro_common.errors import OuroError
from ouro_ik.model.branches import true_runs
from ouro_ik.model.markers import Markers
from ouro_ik.trials.jumps import neighbours

FILTER = "fourth-order zero-lag Butterworth filter"
MAX_DONOR_WOBBLE = 0.005  # m; markers whose distances vary less are on one segment
MIN_DONOR_WIDTH = 0.01  # m; donors that are nearer to one line fix no rotation
MIN_SUPPORT = 3  # frames on each side of a gap, to which a cubic is fitted
# Two passes of a second-order filter pass half the power at this share of each one's cut-off.
# See Winter, Biomechanics and Motor Control of Human Movement.
TWO_PASSES = (np.sqrt(2) - 1) ** 0.25
PADDING_PERIODS = 3  # of the cut-off, for which each end of a track is mirrored


def filled(points: Array, times: Array, seconds: float) -> Array:
    """Return the points with each gap of up to `seconds` filled, unless the trial ends in it.

    A marker is carried by three or more others on its segment, or else follows a cubic.
    """
    result, visible = points.copy(), ~np.isnan(points[..., 0])
    for marker in np.flatnonzero(visible.any(axis=0) & ~visible.all(axis=0)).tolist():
        near, _, wobble = neighbours(points, marker, np.flatnonzero(visible.any(axis=0)))
        mates = near[wobble < MAX_DONOR_WOBBLE]
        for gap in true_runs(~visible[:, marker]):
            is_inner = gap.start > 0 and gap.stop < len(times)
            if not is_inner or times[gap.stop] - times[gap.start] > seconds + 1e-6:
                continue
            span = slice(gap.start - 1, gap.stop + 1)
            track = _carried(points[span], marker, mates[visible[span, mates].all(axis=0)])
            if track is None:
                track = _cubic(points[:, marker], times, gap)
            # What is left at the two edges is shared out, so that the track joins up.
            share = (times[span, None] - times[span.start]) / np.ptp(times[span])
            first, last = points[[span.start, gap.stop], marker] - track[[0, -1]]
            result[gap, marker] = (track + (1 - share) * first + share * last)[1:-1]
    return result


def _carried(points: Array, marker: int, donors: Indices) -> Array | None:
    """Move a marker's first position rigidly with the donors, by Kabsch's method."""
    if len(donors) < 3:
        return None
    middles = points[:, donors].mean(axis=1)
    shapes = points[:, donors] - middles[:, None]
    if np.linalg.svd(shapes[0], compute_uv=False)[1] < MIN_DONOR_WIDTH:
        return None
    left, _, right = np.linalg.svd(shapes[0].T @ shapes)
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    return np.asarray((points[0, marker] - middles[0]) @ (left @ right) + middles)


def _cubic(track: Array, times: Array, gap: slice) -> Array:
    support = max(MIN_SUPPORT, (gap.stop - gap.start) // 4)
    frames = np.arange(max(gap.start - support, 0), min(gap.stop + support, len(track)))
    frames, middle = frames[~np.isnan(track[frames, 0])], times[gap].mean()
    curve = np.polyfit(times[frames] - middle, track[frames], min(3, len(frames) - 1))
    return np.asarray(np.vander(times[gap.start - 1 : gap.stop + 1] - middle, len(curve)) @ curve)


def check_cutoff(markers: Markers, cutoff: float) -> None:
    if not markers.rate / 1e4 <= cutoff < markers.rate / 2:
        raise OuroError(
            f"A low-pass at {cutoff:g} Hz does not suit a trial at {markers.rate:g} Hz. Give from "
            f"{markers.rate / 1e4:g} Hz to under half of that rate; 6 Hz is usual for walking."
        )
    if np.ptp(markers.times * markers.rate - np.arange(len(markers))) > 0.9:
        raise OuroError(
            "The frames are not evenly spaced, so they cannot be filtered. Export the trial again "
            "with all of its frames, or solve it without a low-pass."
        )


def low_passed(points: Array, times: Array, rate: float, cutoff: float) -> Array:
    """Apply a second-order Butterworth filter forward and backward, with -3 dB at `cutoff` in all.

    The filter runs through gaps of up to one period, and starts afresh after longer ones.
    """
    from scipy.signal import butter, sosfiltfilt

    each_pass = np.arctan(np.tan(np.pi * cutoff / rate) / TWO_PASSES) * rate / np.pi
    sections = butter(2, each_pass, fs=rate, output="sos")
    result = filled(points, times, 1 / cutoff)
    for track in result.swapaxes(0, 1):
        for run in true_runs(~np.isnan(track[:, 0])):
            padding = min(round(PADDING_PERIODS * rate / cutoff), run.stop - run.start - 1)
            # The filter starts at rest, so the steady motion is taken out first.
            line = np.linspace(track[run.start], track[run.stop - 1], run.stop - run.start)
            track[run] = line + sosfiltfilt(sections, track[run] - line, axis=0, padlen=padding)
    return np.where(np.isnan(points), np.nan, result)
