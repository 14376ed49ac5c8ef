"""Cut a cable into segments, with a node exactly where each holder begins and ends."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from ouro_cable.lines import length_of, points_along
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.holders import Location
from ouro_common.arrays import Array, Flags
from ouro_common.errors import SettingError

# Places that are closer than these shares of the spacing share one node.
_SAME_POINT = 0.25
_SAME_SPAN_END = 1e-3
_STRAIGHT = 1e-3  # A span that bulges by less than this share of its length has no side yet.
_SAG = np.array([0.03, 0.05, -1.0])  # It then takes this one, which is in no plane of symmetry.


@dataclass(frozen=True, eq=False)
class Layout:
    arc_lengths: Array
    laid: Array
    lengths: Array  # The segments have these at rest.
    holder_nodes: tuple[range, ...]
    connector_nodes: tuple[int, ...]
    held: Flags  # It flags the segments inside an anchor.
    # So much cable bends, and twists, at each inner node. Held cable adds none, which puts a clamp
    # exactly at the end of its span, and makes the rod second-order accurate.
    bend_lengths: Array
    twist_lengths: Array

    def curvature(self, points: Array) -> Array:
        """Return the curvature at each node, in 1/m, for any number of frames."""
        edges = np.diff(points, axis=-2)
        tangents = edges / np.linalg.norm(edges, axis=-1, keepdims=True)
        half_chords = np.linalg.norm(np.diff(tangents, axis=-2), axis=-1) / 2
        curvature = np.zeros(points.shape[:-1])
        curvature[..., 1:-1] = 2 * np.arcsin(np.minimum(half_chords, 1.0)) / self.bend_lengths
        return curvature

    def node_tensions(self, tensions: Array) -> Array:
        """Interpolate tensions from segments to nodes, and extrapolate them to each holder."""
        nodes = np.zeros((*tensions.shape[:-1], len(self.arc_lengths)), tensions.dtype)
        ends = {0, len(self.lengths), *self.connector_nodes}
        ends.update(node for span in self.holder_nodes for node in (span[0], span[-1]))
        for first, last in itertools.pairwise(sorted(ends)):
            if self.held[first]:
                continue
            run, lengths = tensions[..., first:last], self.lengths[first:last]
            padded = np.concatenate([run[..., :1], run, run[..., -1:]], axis=-1)
            if len(lengths) > 1:
                padded[..., 0] = 2 * run[..., 0] - run[..., 1]
                padded[..., -1] = 2 * run[..., -1] - run[..., -2]
            at_nodes = (padded[..., :-1] + padded[..., 1:]) / 2
            # Tension jumps at a holder; its node shows the greater side.
            keep = np.abs(nodes[..., first]) > np.abs(at_nodes[..., 0])
            at_nodes[..., 0] = np.where(keep, nodes[..., first], at_nodes[..., 0])
            nodes[..., first : last + 1] = at_nodes
        return nodes


def lay_out(cable: Cable) -> Layout:
    marks = [0.0, cable.length_m]

    def mark(arc_length: float, tolerance: float) -> float:
        nearest = min(marks, key=lambda other: abs(other - arc_length))
        if abs(nearest - arc_length) <= max(tolerance, _SAME_SPAN_END * cable.spacing_m):
            return nearest
        marks.append(arc_length)
        return arc_length

    def mark_point(at: Location) -> float:
        return mark(at.arc_length_m, min(at.tolerance_m, _SAME_POINT * cable.spacing_m))

    spans = {}
    for holder in sorted(cable.holders, key=lambda holder: holder.length_m == 0):
        if holder.length_m == 0:
            spans[holder] = (mark_point(holder.location),) * 2
        else:
            length = max(holder.length_m, 3 * _SAME_SPAN_END * cable.spacing_m)
            start = min(holder.location.arc_length_m, cable.length_m - length)
            spans[holder] = mark(start, 0.0), mark(start + length, 0.0)
    connector_marks = [mark_point(connector.location) for connector in cable.connectors]

    pieces = [
        np.linspace(start, end, _segments(end - start, cable.spacing_m) + 1)[1:]
        for start, end in itertools.pairwise(sorted(marks))
    ]
    arc_lengths = np.concatenate([[0.0], *pieces])

    def node(arc_length: float) -> int:
        return int(np.searchsorted(arc_lengths, arc_length))

    holder_nodes = tuple(range(node(spans[h][0]), node(spans[h][1]) + 1) for h in cable.holders)
    _check_overlaps(cable, holder_nodes)
    connectors, laid = tuple(map(node, connector_marks)), points_along(cable.points, arc_lengths)
    if cable.cuts_m or cable.shifts:
        _fit(cable, holder_nodes, arc_lengths, laid)
    return _measure(cable, arc_lengths, laid, holder_nodes, connectors)


def _fit(cable: Cable, holder_nodes: tuple[range, ...], arc_lengths: Array, laid: Array) -> None:
    """Change the line as drawn, in place, into one with the cable's cuts and shifted holders.

    It keeps its nodes and the side that it bulges to, so that a small change has a small effect.
    """
    drawn = laid.copy()
    for index, shift in cable.shifts.items():
        laid[holder_nodes[index]] += shift
    for before, index in itertools.pairwise(cable.fixed_holders):
        first, last = holder_nodes[before][-1], holder_nodes[index][0]
        span, cut_m = slice(first, last + 1), cable.cuts_m.get(index, 0.0)
        along = (arc_lengths[span] - arc_lengths[first]) / np.ptp(arc_lengths[span])
        shifts = (laid - drawn)[[first, last]]
        if last - first > 1 and (cut_m or shifts.any()):
            line = drawn[span] + shifts[0] + np.outer(along**2 * (3 - 2 * along), np.diff(shifts.T))
            laid[span] = _bent_to(line, along, length_of(drawn[span]) + cut_m)
        arc_lengths[span] += along * cut_m
        arc_lengths[last + 1 :] += cut_m


def _bent_to(line: Array, along: Array, length_m: float) -> Array:
    """Deepen or flatten a line's bulge until it has this length, or as near as it can come."""
    chord = line[-1] - line[0]
    bulge = line - line[0] - np.outer(along, chord)
    if np.abs(bulge).max() < _STRAIGHT * length_m:
        bulge = bulge + _STRAIGHT * np.cross(chord, np.cross(_SAG, chord)) / length_m
    bulge *= np.sin(np.pi * along)[:, None] ** 2

    def excess(gain: float) -> float:
        return length_of(line + gain * bulge) - length_m

    gain = 0.0 if excess(0.0) < 0 else min(np.linspace(-1, 0, 11), key=excess)
    if excess(gain) < 0:
        gain = brentq(excess, gain, 2 * length_m / np.abs(bulge).max())
    line = line + gain * bulge
    return points_along(line, along * length_of(line))


def _segments(length_m: float, spacing_m: float) -> int:
    return max(math.ceil(length_m / spacing_m - 0.01), 1)


def _check_overlaps(cable: Cable, holder_nodes: tuple[range, ...]) -> None:
    """Refuse holders that share a node, except for grippers, which can hand it over."""
    for (a, first), (b, second) in itertools.combinations(
        zip(cable.holders, holder_nodes, strict=True), 2
    ):
        if max(first[0], second[0]) <= min(first[-1], second[-1]) and not (a.signal and b.signal):
            raise SettingError(b.key, f"holds the same piece of cable as {a.key}; move one of them")


def _measure(
    cable: Cable,
    arc_lengths: Array,
    laid: Array,
    holder_nodes: tuple[range, ...],
    connectors: tuple[int, ...],
) -> Layout:
    lengths, chords = np.diff(arc_lengths), np.linalg.norm(np.diff(laid, axis=0), axis=1)
    if np.any(chords < 0.05 * lengths):
        where = arc_lengths[np.argmin(chords / lengths)]
        reason = f"the line doubles back on itself {where:g} m along; lay a wider turn"
        raise SettingError(f"{cable.key}.points".lstrip("."), reason)

    held, roll_held = np.zeros((2, len(lengths)), dtype=bool)
    for holder, nodes in zip(cable.holders, holder_nodes, strict=True):
        held[nodes[0] : nodes[-1]] = True
        roll_held[nodes[0] : nodes[-1]] = holder.roll
    lengths[held] = chords[held]

    def flexing(rigid: Flags) -> Array:
        free = np.where(rigid, 0.0, lengths)
        return (
            np.where(rigid[:-1] & rigid[1:], lengths[:-1] + lengths[1:], free[:-1] + free[1:]) / 2
        )

    return Layout(
        arc_lengths,
        laid,
        lengths,
        holder_nodes,
        connectors,
        held,
        flexing(held),
        flexing(roll_held),
    )
