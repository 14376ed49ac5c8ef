"""Measure how close a cable comes to the others, which it would otherwise pass through."""

import math
from collections.abc import Iterable

import numpy as np

from ouro_cable.checking.approaches import closest_approaches
from ouro_cable.results.answer import CLEARANCE, Extreme
from ouro_cable.results.track import Track
from ouro_common.arrays import Flags

_NEAR = 4.0  # Cables are reported once their centres are within so many times their two radii.
_BY_HOLDER = 2.0  # A holder may keep cables together for so many times their two radii.
_ROUNDING = 1e-3  # Cables that are drawn exactly side by side do not overlap.


def clearances(track: Track, others: Iterable[Track]) -> list[Extreme]:
    """Return each span's closest approach to each other cable that comes near it."""
    found, spans = [], track.spans
    for other in others:
        if other.name == track.name or track.may_touch is None or other.may_touch is None:
            continue
        if other.name in track.may_touch or track.name in other.may_touch:
            continue
        apart_m = track.radius_m + other.radius_m
        span_of = np.full(len(track.arc_lengths), -1)
        for index, span in enumerate(spans):
            span_of[span.first : span.last] = index
        times = np.union1d(track.times, other.times)
        places = [np.interp(times, t.times, np.arange(len(t.times))) for t in (track, other)]
        rows = np.full((len(spans), 3), math.inf)
        closest_approaches(
            (track.points[0].copy(), span_of, _by_holders(track, _BY_HOLDER * apart_m)),
            (other.points[0].copy(), _by_holders(other, _BY_HOLDER * apart_m)),
            (np.ascontiguousarray(track.points), np.ascontiguousarray(other.points)),
            np.column_stack([times, *places]),
            apart_m,
            _NEAR * apart_m,
            rows,
        )
        for span, (distance_m, time_s, segment) in zip(spans, rows.tolist(), strict=True):
            if distance_m < _NEAR * apart_m:
                node = int(segment)
                place = (
                    float(track.arc_lengths[node]),
                    tuple(track.points_at(time_s)[node].tolist()),
                )
                limit = (1 - _ROUNDING) * apart_m
                found.append(
                    Extreme(
                        span.name, CLEARANCE, distance_m, time_s, node, *place, limit, other.name
                    )
                )
    return found


def _by_holders(track: Track, reach_m: float) -> Flags:
    """Flag the segments that come within this length of cable of a pin or an anchor."""
    arcs, flags = track.arc_lengths, np.zeros(len(track.arc_lengths) - 1, bool)
    for holder in (holder for holder in track.holders if holder.kind != "gripper"):
        first, last = arcs[holder.nodes[0]], arcs[holder.nodes[-1]]
        flags |= (arcs[1:] > first - reach_m) & (arcs[:-1] < last + reach_m)
    return flags
