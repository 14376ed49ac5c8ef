"""Finding contacts: with the ground, of the body with itself, and at the latch.

Each robot's contacts fill its own slots from the first, so that the solver visits only as many
slots as the busiest lane has.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from ouro_description.body import LINK_COUNT
from ouro_sim.fast import lanes
from ouro_sim.fast.lanes import Mask, Points, Reals, Space, bits, conj, dot, larger, point, where
from ouro_sim.fast.records import MAX_CONTACTS, MAX_SEGMENTS, SHAPE_COUNT

LATCH_FEATURE = 1
# Numba would compile a kernel anew for each plain constant that it is given.
_GROUND, _TAIL, _HEAD = np.array([-1, 0, LINK_COUNT - 1])
_CORNERS = (1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j)
_PER_SHAPE = 5  # A shape has a feature for each corner, and one for its faces.
_PER_SEGMENT = _PER_SHAPE * SHAPE_COUNT
_SELF_FEATURES = 2 + _PER_SEGMENT * MAX_SEGMENTS

Shape = Any  # It is a record of `Outline.shapes`.


@lanes.kernel
def _add(
    space: Space,
    hit: Mask,
    feature: Reals,
    link: int,
    other: int,
    at: Points,
    normal: Points,
    gap: Points,
    friction: Reals,
) -> None:
    """Put a contact into the next free slot of each lane that it hits. Those hold zeros."""
    count = space.count
    hit = hit & (space.live > 0) & (count < MAX_CONTACTS)
    space.count = where(hit, count + 1, count)
    while bits(hit):
        slot = count[trailing_zeros(bits(hit))]  # type: ignore[call-arg]
        here, contact = hit & (count == slot), space.contact[int(slot)]
        hit = hit & ((count < slot) | (count > slot))
        contact.feature += where(here, feature, 0)
        contact.link += where(here, link, 0)
        contact.other += where(here, other, 0)
        contact.at += where(here, at, 0)
        contact.normal += where(here, normal, 0)
        contact.gap += where(here, gap, 0)
        contact.friction += where(here, friction, 0)


@lanes.inline
def _corner(shape: Shape, index: int) -> complex:
    sign = _CORNERS[index]
    return complex(sign.real * shape.half.real, sign.imag * shape.half.imag)


@lanes.kernel
def _poke(
    space: Space,
    allowed: Mask,
    feature: Reals,
    shape: Shape,
    centre: Points,
    other: int,
    tip: Points,
    radius: float,
    friction: Reals,
) -> None:
    """Add the contact of a shape with a disc of another body, which may be a mere point."""
    heading = space.heading[shape.link]
    local = (tip - centre) * conj(heading)
    x, z = abs(local.real) - shape.half.real, abs(local.imag) - shape.half.imag
    if not bits(allowed & (larger(x, z) < radius + shape.radius)):
        return
    outside = point(larger(x, 0), larger(z, 0))
    distance = math.sqrt(dot(outside, outside))
    away = where(distance > 0, outside / distance, where(x > z, 1, 1j))
    away = point(
        where(local.real < 0, -away.real, away.real), where(local.imag < 0, -away.imag, away.imag)
    )
    gap = where(distance > 0, distance, larger(x, z)) - (radius + shape.radius)
    normal = -away * heading
    at = tip + normal * (gap + radius)
    hit = allowed & (gap < 0)
    _add(space, hit, feature, shape.link, other, at, normal, point(gap, 0), friction)


@lanes.inline
def _touch_segment(space: Space, segment: Space, shapes: NDArray[Any]) -> None:
    start, along = segment.start - space.centre, segment.along
    is_edge = segment.start_wedge > 0.01
    for index in range(SHAPE_COUNT):
        shape, centre = shapes[index], space.shape[index]
        local, turn = (centre - start) * conj(along), space.heading[shape.link] * conj(along)
        drop = abs(turn.imag) * shape.half.real + abs(turn.real) * shape.half.imag + shape.radius
        near = (local.imag < drop) & (local.imag > -segment.thickness - shape.reach)
        near = near & (local.real > -shape.reach) & (local.real - shape.reach < segment.length)
        if not bits(near):
            continue
        feature = segment.number * _PER_SEGMENT + (2 + _PER_SHAPE * index)
        for corner in range(1 if shape.radius else 4):
            offset = turn * _corner(shape, corner)
            tip = local + offset
            # Under a corner of the ground, the nearer face takes the point.
            sunk = larger(-tip.imag, 0)
            hit = near & (tip.imag < shape.radius) & (sunk < segment.thickness)
            hit = hit & (tip.real > sunk * segment.start_wedge)
            hit = hit & (tip.real - segment.length < -sunk * segment.end_wedge)
            if bits(hit):
                at = centre + (offset - 1j * shape.radius) * along
                gap, name = point(tip.imag - shape.radius, 0), feature + corner
                _add(
                    space,
                    hit,
                    name,
                    shape.link,
                    _GROUND,
                    at,
                    lanes.turned(along),
                    gap,
                    segment.friction,
                )
        if bits(near & is_edge):
            rub = segment.edge_friction
            _poke(space, near & is_edge, feature + 4, shape, centre, _GROUND, start, 0.0, rub)


@lanes.inline
def _touch_shapes(space: Space, shapes: NDArray[Any], a: int, b: int, feature: int) -> None:
    """Try a tread against the other shape, or else each corner of either box."""
    apart = space.shape[a] - space.shape[b]
    near = dot(apart, apart) < (shapes[a].reach + shapes[b].reach) ** 2
    if not bits(near):
        return
    for probe in range(1 if shapes[a].radius else 8):
        own, other = (a, b) if probe < 4 else (b, a)
        link, radius = shapes[own].link, float(shapes[own].radius)
        tip = space.shape[own] + space.heading[link] * _corner(shapes[own], probe % 4)
        name, friction = space.live * (feature + probe), -space.live
        _poke(space, near, name, shapes[other], space.shape[other], link, tip, radius, friction)


@lanes.kernel
def find_contacts(
    space: Space,
    segment_count: int,
    shapes: NDArray[Any],
    pairs: NDArray[Any],
    shape_pairs: NDArray[Any],
) -> int:
    """Fill the slots, which must be empty, and return how many the busiest lane uses."""
    for index in range(SHAPE_COUNT):
        link = shapes[index].link
        space.shape[index] = space.knuckle[link] + space.heading[link] * shapes[index].centre
    space.count = 0
    head, axis, one = space.knuckle[LINK_COUNT], space.heading[0], space.live
    gap = (head - space.knuckle[0]) * conj(axis)
    _add(space, space.latched > 0, one * LATCH_FEATURE, _HEAD, _TAIL, head, axis, gap, one)
    for index in range(segment_count):
        _touch_segment(space, space.segment[index], shapes)
    first = 0
    for index in range(len(pairs)):
        a, b, end = pairs[index, 0], pairs[index, 1], pairs[index, 3]
        twice = space.knuckle[a] + space.knuckle[a + 1] - space.knuckle[b] - space.knuckle[b + 1]
        if bits(dot(twice, twice) < 4e-12 * pairs[index, 2]):
            for row in range(first, end):
                s, t = shape_pairs[row, 0], shape_pairs[row, 1]
                _touch_shapes(space, shapes, s, t, _SELF_FEATURES + 8 * row)
        first = end
    used = 0
    while bits(space.count > used):
        used += 1
    return used
