"""Trace a span's bends and harms over postures, replayed in time or swept by angle."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ouro_cable.errors import SolveError
from ouro_cable.lines import bracket
from ouro_cable.robot.fitting import FittedSpan
from ouro_cable.robot.links import FLAT, aloft_from
from ouro_common.arrays import Array, Flags
from ouro_description.body import JOINT_AXIS


@dataclass(frozen=True, eq=False)
class Trace:
    """A trace has a row for each posture. Where the wire is crushed, its numbers are NaN."""

    curvature: Array  # (rows, nodes), 1/m
    bending: Array  # This is the signed part of that about the joints' axis.
    taut: Flags  # (rows,)
    pinches: NDArray[np.object_]  # (rows,), each a Pinch or None

    @property
    def crushed(self) -> Flags:
        return np.isnan(self.curvature[:, 1])

    @property
    def harmed(self) -> Flags:
        return self.crushed | self.taut | self.pinches.astype(bool)

    def between_rows(self, places: Array) -> "Trace":
        """Return the trace at fractional rows, with shapes blended and the nearest row's harms."""
        before, after, share = bracket(np.arange(len(self.taut), dtype=float), places)
        curvature, bending = (
            rows[before]
            + share[:, None] * (rows[np.where(share > 0, after, before)] - rows[before])
            for rows in (self.curvature, self.bending)
        )
        nearest = places.round().astype(int)
        return Trace(curvature, bending, self.taut[nearest], self.pinches[nearest])


class Tracer:
    """It takes a trace of a wire. Rows that it is not told of count as crushed."""

    def __init__(self, wire: FittedSpan, rows: int) -> None:
        self._wire = wire
        self._points = np.full((rows, *wire.points.shape), np.nan)
        self._taut = np.zeros(rows, dtype=bool)
        self._pinches = np.full(rows, None)

    def note(self, row: int) -> None:
        wire = self._wire
        self._points[row] = wire.points
        self._taut[row], self._pinches[row] = wire.is_taut(), wire.pinch()

    def trace(self) -> Trace:
        curvature = self._wire.solver.layout.curvature(self._points)
        edges = np.diff(self._points, axis=1)
        normals = np.cross(edges[:, :-1], edges[:, 1:])
        about_axis = normals @ JOINT_AXIS / (np.linalg.norm(normals, axis=2) + 1e-30)
        bending = curvature * np.pad(about_axis, [(0, 0), (1, 1)])
        return Trace(curvature, bending, self._taut, self._pinches)


def bend_through(wire: FittedSpan, angles: Array) -> Iterator[int]:
    """Rest the wire at each angle of all its joints, from flat outward, and yield its index.

    Each way ends early if the wire is crushed.
    """
    flat, outward = wire.solver.stepper.save(), np.argsort(np.abs(angles))
    postures = np.tile(FLAT, (len(angles), 1))
    postures[:, wire.span.joints] = angles[:, None]
    poses = aloft_from(wire.span.rear.link, postures)
    for way in (outward[angles[outward] >= 0], outward[angles[outward] < 0]):
        try:
            for index in way:
                wire.rest_at(poses[index])
                yield index
        except SolveError:
            pass
        wire.solver.stepper.restore(flat)


def angles_between(low: float, high: float, step: float) -> Array:
    """Return angles from `low` through zero to `high`, at most `step` apart."""
    down, up = (
        np.linspace(0, end, math.ceil(abs(end) / step) + 1) for end in (min(low, 0), max(high, 0))
    )
    return np.r_[down[:0:-1], up]
