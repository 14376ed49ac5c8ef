"""Clean a whole trial: mend it, fill its gaps, and filter it."""

from dataclasses import replace

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_common.wording import counted
from ouro_ik.model.markers import Markers
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.matching import Matching, match
from ouro_ik.solving.settings import Settings
from ouro_ik.trials import filtering
from ouro_ik.trials.mending import mend, mended_tracks
from ouro_ik.trials.tracks import MarkerTracks, repair_notes

MAX_FILL = 10.0  # s


def clean(
    markers: Markers,
    skeleton: Skeleton | None = None,
    settings: Settings | None = None,
    matching: Matching | None = None,
    *,
    lowpass: float | None = None,
    fill: float | None = None,
) -> Markers:
    """Return a trial with swaps and jumps mended, then gaps filled, then the noise filtered out.

    `solve` mends by itself. The result's `repairs` and `notes` say what was done.

    Args:
        markers: The trial.
        skeleton: The body that it is for. Without it, only a marker that jumps is found wrong,
            and not one that has the wrong label throughout.
        settings: Markers of no weight are not mended.
        matching: How markers are paired with handles, and whether to `mend`.
        lowpass: The cut-off, in Hz, of a fourth-order zero-lag Butterworth filter.
        fill: The longest gap to fill, in seconds.
    """
    if lowpass is not None:
        filtering.check_cutoff(markers, lowpass)
    if fill is not None and not 0 <= fill <= MAX_FILL:
        raise OuroError(f"Gaps of 0 to {MAX_FILL:g} s can be filled, not of {fill:g} s.")
    matching = matching or Matching()
    if matching.mend:
        markers = _mended(markers, skeleton, settings or Settings(), matching)
    if not (fill or lowpass):
        return markers
    points, notes = markers.positions, []
    if fill:
        points = filtering.filled(points, markers.times, fill)
        count = markers.missing - int(np.isnan(points[..., 0]).sum())
        notes += [f"Filled {counted(count, 'sample')}, in gaps of up to {fill:g} s."] * (count > 0)
    if lowpass:
        points = filtering.low_passed(points, markers.times, markers.rate, lowpass)
        notes.append(
            f"The markers were low-pass filtered at {lowpass:g} Hz (-3 dB), with a "
            f"{filtering.FILTER}."
        )
    for note in notes:
        warn(note)
    measured = markers.positions if markers.measured is None else markers.measured
    return replace(markers, positions=points, measured=measured, notes=(*markers.notes, *notes))


def clean_part(
    trial: Markers,
    part: Markers,
    skeleton: Skeleton,
    settings: Settings,
    matching: Matching,
    lowpass: float | None,
    fill: float | None,
) -> Markers:
    """Clean a `part` that was cut from a trial, so that the filter also sees the frames around."""
    if lowpass is None and fill is None:
        return part
    margin = (fill or 0.0) + (filtering.PADDING_PERIODS / lowpass if lowpass else 0.0)
    first, last = np.searchsorted(trial.times, part.times[[0, -1]] + [-abs(margin), abs(margin)])
    around = replace(trial[first : last + 1], notes=part.notes)
    around = clean(around, skeleton, settings, matching, lowpass=lowpass, fill=fill)
    frames = np.searchsorted(around.times, part.times)
    return replace(
        part,
        positions=around.positions[frames],
        measured=None if around.measured is None else around.measured[frames],
        notes=around.notes,
        repairs=around.repairs,
    )


def _mended(
    markers: Markers, skeleton: Skeleton | None, settings: Settings, matching: Matching
) -> Markers:
    if skeleton:
        targets, names = match(skeleton, markers, matching), skeleton.handle_names
        tracks, columns = mended_tracks(skeleton, targets, markers.times, settings), targets.columns
    else:
        names = tuple(label or f"#{n}" for n, label in enumerate(markers.labels, start=1))
        columns = {column: column for column in range(len(names))}
        mend(
            tracks := MarkerTracks(
                markers.positions, markers.times, np.ones(len(names), dtype=bool)
            )
        )
    if not (repairs := tracks.repairs(names)):
        return markers

    def repaired(points: Array) -> Array:
        result, picked = points.copy(), np.full(tracks.points.shape, np.nan)
        picked[:, list(columns)] = points[:, list(columns.values())]
        result[:, list(columns.values())] = tracks.applied_to(picked)[:, list(columns)]
        return result

    for note in (notes := repair_notes(repairs)):
        warn(note)
    return replace(
        markers,
        positions=repaired(markers.positions),
        measured=None if markers.measured is None else repaired(markers.measured),
        notes=(*markers.notes, *notes),
        repairs=(*markers.repairs, *repairs),
    )
