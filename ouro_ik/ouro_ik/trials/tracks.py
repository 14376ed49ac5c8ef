"""Marker tracks while they are mended, and the record of what was done to them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ouro_common.arrays import Array, Flags, Indices
from ouro_common.wording import listing, shown
from ouro_ik.model.branches import true_runs
from ouro_ik.model.markers import Repair

# The distances in this package suit a person or a limb. They shrink for anything smaller.
LIMB_SPREAD = 0.15  # m, the markers' RMS distance from their middle
MIN_SIZE = 0.1
MAX_LISTED = 6
LEFT_OUT = -1


class MarkerTracks:
    """The points of a trial, (frames, markers, 3). Only the `used` markers are judged."""

    def __init__(self, points: Array, times: Array, used: Flags) -> None:
        self.given = self.points = points
        self.times, self.used = times, used
        self.visible = ~np.isnan(points[..., 0]) & used
        self.changes = 0
        fullest = int(np.argmax(self.visible.sum(axis=1)))
        seen = points[fullest, self.visible[fullest]]
        spread = np.sqrt(seen.var(axis=0).sum()) if len(seen) > 3 else LIMB_SPREAD
        self.size = float(np.clip(spread / LIMB_SPREAD, MIN_SIZE, 1.0))
        self._sources: Indices | None = None  # the given column of each sample

    def relabel(self, frames: slice, markers: Sequence[int], sources: Sequence[int]) -> None:
        """Give each of `markers` the samples that the one in `sources` has now."""
        for table in (self._changing(), self.points, self.visible):
            table[frames, list(markers)] = table[frames, list(sources)]

    def leave_out(self, frames: slice, marker: int) -> None:
        self._changing()[frames, marker][self.visible[frames, marker]] = LEFT_OUT
        self.points[frames, marker], self.visible[frames, marker] = np.nan, False

    def applied_to(self, points: Array) -> Array:
        """Return other points of the same samples, with the same repairs."""
        if self._sources is None:
            return points
        moved = np.take_along_axis(points, self._sources[..., None], axis=1)
        return np.where(self._sources[..., None] == LEFT_OUT, np.nan, moved)

    def repairs(self, names: Sequence[str]) -> tuple[Repair, ...]:
        if self._sources is None:
            return ()
        found = []
        for marker, sources in enumerate(self._sources.T):
            # A gap does not end a swap.
            frames = np.flatnonzero(self.visible[:, marker] | (sources == LEFT_OUT))
            for source in set(sources[frames].tolist()) - {marker}:
                label = None if source == LEFT_OUT else names[source]
                for run in true_runs(sources[frames] == source):
                    start, end = self.times[frames[run][[0, -1]]].tolist()
                    found.append(Repair(names[marker], start, end, label))
        return tuple(sorted(found, key=lambda repair: (repair.start, repair.marker)))

    def _changing(self) -> Indices:
        if self._sources is None:
            self.points = self.given.copy()
            self._sources = np.tile(np.arange(self.given.shape[1]), (len(self.given), 1))
        self.changes += 1
        return self._sources


def repair_notes(repairs: Sequence[Repair]) -> list[str]:
    """Return one note of all the swaps, and one of all the jumps."""
    swaps, jumps = defaultdict(list), defaultdict(list)
    for marker, start, end, label in repairs:
        span = f"{start:.6g}" if start == end else f"{start:.6g}–{end:.6g}"
        if label is None:
            jumps[shown(marker)].append(span)
        else:
            swaps[" and ".join(map(shown, sorted((marker, label))))].append(span)
    notes = []
    for spans, verdict in (
        (swaps, "Swapped labels, which were put right"),
        (jumps, "Markers that jumped or strayed, and were left out there"),
    ):
        parts = [f"{name} at {listing(dict.fromkeys(each), 3)} s" for name, each in spans.items()]
        if parts:
            more = [f"and {len(parts) - MAX_LISTED} more"] * (len(parts) > MAX_LISTED)
            notes.append(f"{verdict}: {'; '.join(parts[:MAX_LISTED] + more)}.")
    return notes
