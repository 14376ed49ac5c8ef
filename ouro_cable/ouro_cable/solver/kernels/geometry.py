"""Find the signed distance from a shape to a point, and the outward normal there."""

import math

from ouro_cable.solver.kernels.algebra import ZERO, Vec, clamp, cross, dot, norm, vec
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import (
    BOX,
    CAPSULE,
    CYLINDER,
    FIELD,
    PLANE,
    Environment,
    Record,
    Records,
)

_UP = Vec(0.0, 0.0, 1.0)
_LEVEL = 1e-6  # A slope below this counts as none.
_MIN_TURN_RAD = 0.01  # A surface is taken to turn by at least so many radians under one segment.


@inline
def _away(offset: Vec) -> tuple[float, Vec]:
    distance = norm(offset)
    return distance, (1.0 / distance) * offset if distance > 0.0 else Vec(1.0, 0.0, 0.0)


@inline
def box_distance(p: Vec, half: Vec) -> tuple[float, Vec]:
    """Return d = |max(q, 0)| + min(max(qₓ, q_y, q_z), 0) and its normal, for q = |p| − half."""
    x, y, z = abs(p.x) - half.x, abs(p.y) - half.y, abs(p.z) - half.z
    if x > 0.0 or y > 0.0 or z > 0.0:
        distance, n = _away(Vec(max(x, 0.0), max(y, 0.0), max(z, 0.0)))
    elif z >= x and z >= y:
        distance, n = z, _UP
    elif x >= y:
        distance, n = x, Vec(1.0, 0.0, 0.0)
    else:
        distance, n = y, Vec(0.0, 1.0, 0.0)
    return distance, Vec(math.copysign(n.x, p.x), math.copysign(n.y, p.y), math.copysign(n.z, p.z))


@inline
def _cylinder(p: Vec, size: Vec) -> tuple[float, Vec]:
    radius, outward = _away(Vec(p.x, p.y, 0.0))
    side, cap, end = radius - size.x, abs(p.z) - size.z, math.copysign(1.0, p.z) * _UP
    if side > 0.0 and cap > 0.0:
        return _away(side * outward + cap * end)
    return (side, outward) if side > cap else (cap, end)


@inline
def _capsule(p: Vec, size: Vec) -> tuple[float, Vec]:
    distance, normal = _away(Vec(p.x, p.y, p.z - clamp(p.z, -size.z, size.z)))
    return distance - size.x, normal


@inline
def _off_edge(p: Vec, a: Vec, b: Vec, normal: Vec) -> tuple[bool, Vec]:
    """Return whether a point is beyond one edge of a face, and its offset from that edge."""
    edge, arm = b - a, p - a
    beyond = dot(cross(edge, arm), normal) < 0.0
    return beyond, arm - clamp(dot(arm, edge) / dot(edge, edge), 0.0, 1.0) * edge


@kernel
def _hull(p: Vec, faces: Records, first: int, end: int) -> tuple[float, Vec]:
    deepest, deepest_normal = -math.inf, _UP
    nearest, nearest_offset = math.inf, _UP
    for index in range(first, end):
        face = faces[index]
        normal = vec(face.normal)
        height = dot(p - vec(face.a), normal)
        if height > deepest:
            deepest, deepest_normal = height, normal
        if height <= 0.0:
            continue
        corners = vec(face.a), vec(face.b), vec(face.c)
        above_face = True
        for k in range(3):
            beyond, offset = _off_edge(p, corners[k], corners[(k + 1) % 3], normal)
            above_face &= not beyond
            if dot(offset, offset) < nearest:
                nearest, nearest_offset = dot(offset, offset), offset
        if above_face:
            return height, normal
    return (deepest, deepest_normal) if deepest <= 0.0 else _away(nearest_offset)


@inline
def _cell_of(place: float, count: int) -> tuple[int, float]:
    """Return the nearest cell along one axis, and the share of the way through it."""
    inside = clamp(place, 0.0, count - 1.000001) if place == place else 0.0
    return int(inside), inside - int(inside)


@kernel
def _field(p: Vec, collider: Record, samples: Records) -> tuple[float, Vec]:
    """Blend the eight samples around p by their trilinear weights w.

        d = Σ wᵢ (dᵢ + ½ nᵢ · (p − pᵢ))

    Taking half of each sample's slope makes this third-order accurate.
    """
    counts, place = collider.counts, (1.0 / collider.cell) * (p - vec(collider.corner))
    (i, u), (j, v), (k, w) = (
        _cell_of(place.x, counts[0]),
        _cell_of(place.y, counts[1]),
        _cell_of(place.z, counts[2]),
    )
    distance, normal = 0.0, ZERO
    for corner in range(8):
        a, b, c = corner >> 2, (corner >> 1) & 1, corner & 1
        sample = samples[collider.first + ((i + a) * counts[1] + j + b) * counts[2] + k + c]
        slope = Vec(1.0 * sample.normal[0], 1.0 * sample.normal[1], 1.0 * sample.normal[2])
        weight = (u if a else 1.0 - u) * (v if b else 1.0 - v) * (w if c else 1.0 - w)
        offset = collider.cell * Vec(u - a, v - b, w - c)
        distance += weight * (sample.distance + 0.5 * dot(slope, offset))
        normal = normal + weight * slope
    normal = _away(normal)[1]
    beyond = collider.cell * (place - Vec(i + u, j + v, k + w))
    if dot(beyond, beyond) > 1e-12 * collider.cell**2:
        return _away(beyond + distance * normal)
    return distance, normal


@kernel
def signed_distance(collider: Record, environment: Environment, p: Vec) -> tuple[float, Vec]:
    """Return the distance and the normal, for a point in the collider's own axes."""
    if collider.kind == PLANE:
        return p.z, _UP
    if collider.kind == BOX:
        return box_distance(p, vec(collider.size))
    if collider.kind == CYLINDER:
        return _cylinder(p, vec(collider.size))
    if collider.kind == CAPSULE:
        return _capsule(p, vec(collider.size))
    if collider.kind == FIELD:
        return _field(p, collider, environment.samples)
    return _hull(p, environment.faces, collider.first, collider.end_face)


@kernel
def closest_along(
    collider: Record, environment: Environment, a: Vec, b: Vec
) -> tuple[float, float]:
    """Return the share of the way from a to b that is nearest, and the surface's radius there.

    The radius is zero if the closest point is an end. The distance to a convex shape is convex
    along a line, so its slope can be bisected; for any other shape, that finds a local minimum.
    """
    edge, length = b - a, norm(b - a)
    first = dot(signed_distance(collider, environment, a)[1], edge) / length
    if first > -_LEVEL:
        return 0.0, 0.0
    last = dot(signed_distance(collider, environment, b)[1], edge) / length
    if last < _LEVEL:
        return 1.0, 0.0
    low, high = 0.0, 1.0
    for _ in range(14):
        middle = 0.5 * (low + high)
        if dot(signed_distance(collider, environment, a + middle * edge)[1], edge) < 0.0:
            low = middle
        else:
            high = middle
    return 0.5 * (low + high), length / max(last - first, _MIN_TURN_RAD)
