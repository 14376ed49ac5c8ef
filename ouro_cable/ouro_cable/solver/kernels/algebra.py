"""Vectors, matrices and quaternions live in registers here, so kernels read like equations."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

from numba import types
from numba.extending import overload

from ouro_cable.solver.kernels.jit import INLINE_OPTIONS, inline


class Vec(NamedTuple):
    x: float
    y: float
    z: float

    def __add__(self, other: Vec) -> Vec:  # type: ignore[override]
        return Vec(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vec) -> Vec:
        return Vec(self.x - other.x, self.y - other.y, self.z - other.z)

    def __rmul__(self, factor: float) -> Vec:  # type: ignore[override]
        return Vec(factor * self.x, factor * self.y, factor * self.z)

    def __neg__(self) -> Vec:
        return Vec(-self.x, -self.y, -self.z)


class Mat(NamedTuple):
    """This is a 3 × 3 matrix, stored by rows."""

    x: Vec
    y: Vec
    z: Vec

    def __add__(self, other: Mat) -> Mat:  # type: ignore[override]
        return Mat(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Mat) -> Mat:
        return Mat(self.x - other.x, self.y - other.y, self.z - other.z)

    def __rmul__(self, factor: float) -> Mat:  # type: ignore[override]
        return Mat(factor * self.x, factor * self.y, factor * self.z)

    def __neg__(self) -> Mat:
        return Mat(-self.x, -self.y, -self.z)


class Quat(NamedTuple):
    v: Vec
    w: float


class Pose(NamedTuple):
    position: Vec
    rotation: Quat


ZERO = Vec(0.0, 0.0, 0.0)
AXIS = Vec(1.0, 0.0, 0.0)  # A cable runs along the x axis of its material frame.


# Numba ignores a named tuple's methods, and is taught the operators here.


def _kind(value_type: Any) -> Any:
    """Return `Vec` or `Mat` if the numba type is one of them, or else None."""
    kind = getattr(value_type, "instance_class", None)
    return kind if kind in (Vec, Mat) else None


@overload(operator.add, jit_options=INLINE_OPTIONS, strict=False)
def _add(left: Any, right: Any) -> Any:
    kind = _kind(left)
    return kind and (lambda a, b: kind(a.x + b.x, a.y + b.y, a.z + b.z))


@overload(operator.sub, jit_options=INLINE_OPTIONS, strict=False)
def _subtract(left: Any, right: Any) -> Any:
    kind = _kind(left)
    return kind and (lambda a, b: kind(a.x - b.x, a.y - b.y, a.z - b.z))


@overload(operator.mul, jit_options=INLINE_OPTIONS, strict=False)
def _scale(left: Any, right: Any) -> Any:
    kind = _kind(right) if isinstance(left, types.Float) else None
    return kind and (lambda s, a: kind(s * a.x, s * a.y, s * a.z))


@overload(operator.neg, jit_options=INLINE_OPTIONS, strict=False)
def _negate(value: Any) -> Any:
    kind = _kind(value)
    return kind and (lambda a: kind(-a.x, -a.y, -a.z))


@inline
def vec(field: Any) -> Vec:
    return Vec(field[0], field[1], field[2])


@inline
def put(field: Any, value: Vec) -> None:
    field[0], field[1], field[2] = value.x, value.y, value.z


@inline
def quat(field: Any) -> Quat:
    return Quat(Vec(field[0], field[1], field[2]), field[3])


@inline
def put_quat(field: Any, q: Quat) -> None:
    field[0], field[1], field[2], field[3] = q.v.x, q.v.y, q.v.z, q.w


@inline
def mat(f: Any) -> Mat:
    return Mat(Vec(f[0], f[1], f[2]), Vec(f[3], f[4], f[5]), Vec(f[6], f[7], f[8]))


@inline
def put_mat(field: Any, m: Mat) -> None:
    field[0], field[1], field[2] = m.x.x, m.x.y, m.x.z
    field[3], field[4], field[5] = m.y.x, m.y.y, m.y.z
    field[6], field[7], field[8] = m.z.x, m.z.y, m.z.z


@inline
def pose(f: Any) -> Pose:
    return Pose(Vec(f[0], f[1], f[2]), Quat(Vec(f[3], f[4], f[5]), f[6]))


@inline
def dot(a: Vec, b: Vec) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z


@inline
def cross(a: Vec, b: Vec) -> Vec:
    return Vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@inline
def norm(a: Vec) -> float:
    return math.sqrt(a.x * a.x + a.y * a.y + a.z * a.z)


@inline
def unit(a: Vec) -> Vec:
    """Return a / |a|, or zero for the zero vector."""
    return (1.0 / (norm(a) + 1e-300)) * a


@inline
def across(a: Vec, direction: Vec) -> Vec:
    """Return a − (a · d) d, the part of a at right angles to the unit direction d."""
    return a - dot(a, direction) * direction


@inline
def clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


@inline
def diagonal(s: float) -> Mat:
    return Mat(Vec(s, 0.0, 0.0), Vec(0.0, s, 0.0), Vec(0.0, 0.0, s))


@inline
def outer(a: Vec, b: Vec) -> Mat:
    return Mat(a.x * b, a.y * b, a.z * b)


@inline
def axial(direction: Vec, along: float, sideways: float) -> Mat:
    """Return sideways I + (along − sideways) d dᵀ, for the unit direction d."""
    return diagonal(sideways) + outer((along - sideways) * direction, direction)


@inline
def skew(a: Vec) -> Mat:
    """Return the matrix [a]× that takes b to a × b."""
    return Mat(Vec(0.0, -a.z, a.y), Vec(a.z, 0.0, -a.x), Vec(-a.y, a.x, 0.0))


@inline
def transpose(m: Mat) -> Mat:
    return Mat(Vec(m.x.x, m.y.x, m.z.x), Vec(m.x.y, m.y.y, m.z.y), Vec(m.x.z, m.y.z, m.z.z))


@inline
def symmetric(m: Mat) -> Mat:
    return 0.5 * (m + transpose(m))


@inline
def apply(m: Mat, a: Vec) -> Vec:
    return Vec(dot(m.x, a), dot(m.y, a), dot(m.z, a))


@inline
def times_transpose(a: Mat, b: Mat) -> Mat:
    """Return a bᵀ."""
    return Mat(apply(b, a.x), apply(b, a.y), apply(b, a.z))


@inline
def times_skew(m: Mat, a: Vec) -> Mat:
    """Return m [a]×."""
    return Mat(cross(m.x, a), cross(m.y, a), cross(m.z, a))


@inline
def inverse(m: Mat) -> Mat:
    """Invert a symmetric matrix."""
    cofactors = Mat(cross(m.y, m.z), cross(m.z, m.x), cross(m.x, m.y))
    return (1.0 / dot(m.x, cofactors.x)) * cofactors


@inline
def compose(a: Quat, b: Quat) -> Quat:
    return Quat(a.w * b.v + b.w * a.v + cross(a.v, b.v), a.w * b.w - dot(a.v, b.v))


@inline
def conjugate(q: Quat) -> Quat:
    return Quat(-q.v, q.w)


@inline
def normalised(q: Quat) -> Quat:
    scale = 1.0 / math.sqrt(dot(q.v, q.v) + q.w * q.w)
    return Quat(scale * q.v, scale * q.w)


@inline
def rotate(q: Quat, a: Vec) -> Vec:
    twice = 2.0 * cross(q.v, a)
    return a + q.w * twice + cross(q.v, twice)


@inline
def turn(rotation: Vec) -> Quat:
    """Return (φ / 2, 1), the unnormalised quaternion of a small rotation vector φ."""
    return Quat(0.5 * rotation, 1.0)


@inline
def swung(q: Quat, direction: Vec) -> Quat:
    """Turn q the shortest way until its x axis is along `direction`, and leave it unnormalised."""
    axis = (q.w * q.w - dot(q.v, q.v)) * AXIS + 2.0 * (q.v.x * q.v + q.w * cross(q.v, AXIS))
    swing = Quat(cross(axis, direction), dot(q.v, q.v) + q.w * q.w + dot(axis, direction))
    return compose(swing, q)


@inline
def to_world(frame: Pose, local: Vec) -> Vec:
    return frame.position + rotate(frame.rotation, local)


@inline
def to_local(frame: Pose, world: Vec) -> Vec:
    return rotate(conjugate(frame.rotation), world - frame.position)
