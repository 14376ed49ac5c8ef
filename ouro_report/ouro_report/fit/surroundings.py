"""Sills, ramps and walls, of which a real robot's bag says nothing.

A robot that climbs or pushes can resemble a faulty one. So each excerpt is also replayed on many
simple grounds, and one of those is believed if it fits clearly better than a level floor.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ouro_common.arrays import Array
from ouro_core.ground import BARE, REACH, Ground
from ouro_core.profile import BuildRanges, Range
from ouro_description.body import MID_LINK, TREAD_RADIUS, WHEEL_ANGLE, WHEEL_RADIUS
from ouro_description.kinematics import body_centre, knuckles
from ouro_report.fit.comparison import Comparison
from ouro_report.fit.excerpts import LEAD_IN, Excerpt
from ouro_report.fit.guess import Guess
from ouro_report.fit.variation import Variation

# All of these are in metres, but for the slopes and the count.
_WALL_HEIGHT = 0.3
_WALL_GAPS = (0.0, 0.03)
_WHEEL_WALL_GAPS = (-0.02, -0.005)
_TOUCHING = 0.035
_MIN_RUN_UP = 0.15
_FREE_STRIDE = 0.02  # A wheel that is not held up rolls this far in each `_STRIDE_ROWS`.
_HEIGHTS = (0.012, 0.03)
_SILL_LENGTH = 0.08
_SLOPES = np.tan(np.radians([-18, -12, -6, 6, 12, 18]))
_PLACES = 9  # An edge is tried at this many places along the robot's way.
_REACH = 0.192
_STRIDE_ROWS = 15
_WALL_WIN_RATIO = 1.12  # A wall is believed if the misfit without it is this much larger.


def on_each_ground(comparison: Comparison, guess: Guess, excerpts: Sequence[Excerpt]) -> Array:
    """Return a row for each excerpt, with its misfit on each of `grounded`. The first is level."""
    trials = ([(guess, [x]) for x in grounded(each, guess)] for each in excerpts)
    return np.array([[fit.misfit for fit in comparison.fit_each(row)] for row in trials])


def grounded(excerpt: Excerpt, guess: Guess) -> list[Excerpt]:
    """Put an excerpt on each ground that is tried. Like grounds have one place in every list."""
    turned = excerpt.in_body_axes(guess.faults)
    return [replace(excerpt, ground=each) for each in (BARE, *_walls(turned), *_rises(turned))]


def find_blocks(
    comparison: Comparison, guess: Guess, ranges: BuildRanges, excerpts: list[Excerpt]
) -> list[Range]:
    """Return the start and end of each excerpt's part in which the robot pushed against something.

    A strap's sensors show a wall only faintly. So the replays are averaged over many builds, and
    one excerpt alone is not believed. Nor is a wheel that has not rolled, which may only be stuck.
    """
    wheels: list[Range] = []
    straps: list[Range] = []
    farthest = 0.0
    for excerpt in excerpts:
        turned = excerpt.in_body_axes(guess.faults)
        if excerpt is excerpts[-1] and not (straps or excerpt.latched.any()):
            break
        strides = np.diff(_rolled(turned)[::-_STRIDE_ROWS])
        if max(strides.min(), -strides.max()) > _FREE_STRIDE:  # It rolled on all the while.
            farthest = max(farthest, abs(strides.sum()))
            continue
        trials = [(guess, [replace(excerpt, ground=each)]) for each in (BARE, *_walls(turned))]
        level, *walled = (v.typical().misfit for v in Variation.of_each(comparison, ranges, trials))
        way = _rolled(turned)[LEAD_IN:] * (-1, 1)[np.argmin(walled) % 2]
        touch, leave = np.flatnonzero(way > way.max() - _TOUCHING)[[0, -1]]
        if level > _WALL_WIN_RATIO * min(walled):
            span = float(excerpt.times[LEAD_IN + touch]), float(excerpt.times[LEAD_IN + leave])
            if not excerpt.latched.any():
                straps.append(span)
            elif max(farthest, np.ptp(way[: touch + 1])) > _MIN_RUN_UP:
                wheels.append(span)
        farthest = max(farthest, np.ptp(way))
    return wheels + straps * (len(straps) > 1)


def _rolled(excerpt: Excerpt) -> Array:
    return WHEEL_RADIUS * (excerpt.pitches - excerpt.pitches[0]) * excerpt.latched.any()


def _ends(excerpt: Excerpt) -> Range:
    """Return the robot's least and greatest x as the excerpt starts, from its centre of mass."""
    angles = np.nan_to_num(excerpt.aims_after(0)[0])
    angles = np.full_like(angles, WHEEL_ANGLE) if excerpt.latched[0] else angles
    turn = excerpt.pitches[0] + angles[:MID_LINK].sum()
    xs = (knuckles(angles) - body_centre(angles)) @ (math.cos(turn), 0, math.sin(turn))
    return xs.min() - TREAD_RADIUS, xs.max() + TREAD_RADIUS


def _walls(excerpt: Excerpt) -> Iterator[Ground]:
    """Yield walls behind and ahead in turn: near a strap's ends, or where a wheel came farthest."""
    (back, front), way = _ends(excerpt), _rolled(excerpt)
    for gap in _WHEEL_WALL_GAPS if excerpt.latched.any() else _WALL_GAPS:
        behind, ahead = back - max(gap - way.min(), 0), front + max(gap + way.max(), 0)
        yield _ground("wall", (behind - 1e-3, _WALL_HEIGHT), (behind - 1e-3, 0))
        yield _ground("wall", (ahead + 1e-3, 0), (ahead + 1e-3, _WALL_HEIGHT))


def _rises(excerpt: Excerpt) -> Iterator[Ground]:
    """Yield even slopes, and then steps, sills and the feet of ramps along the robot's way."""
    way = _rolled(excerpt)
    yield from (_ground("ramp", (-2, -2 * slope), (2, 2 * slope)) for slope in _SLOPES)
    for x in np.linspace(way.min() - _REACH, way.max() + _REACH, _PLACES):
        yield from (_ground("ramp", (x, 0), (x + 2, 2 * slope)) for slope in _SLOPES[1::3])
        for height in _HEIGHTS:
            end = x + _SILL_LENGTH
            yield _ground("step", (x, 0), (x, height))
            yield _ground("step", (x, height), (x, 0))
            yield _ground("sill", (x, 0), (x, height), (end, height), (end, 0))


def _ground(kind: str, *corners: tuple[float, float]) -> Ground:
    points = np.array([(-REACH, corners[0][1]), *corners, (REACH, corners[-1][1])], dtype=float)
    points[:, 1] -= np.interp(0.0, *points.T)
    return Ground(points, np.full(len(points) - 1, math.nan), (kind,) * (len(points) - 1))
