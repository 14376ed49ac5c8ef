"""Forward kinematics and its derivative.

A frame is a 3×4 matrix [linear | origin]. Each degree of freedom has a 3×4 *generator* G: any
point p that it carries moves at G·[p, 1] per unit of that degree of freedom. For a rigid skeleton
that is the joint's twist; unlike a twist, it also holds below a `scale`.
"""

import math
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array, Indices
from ouro_common.jit import compiler

WORLD, SLIDE, HINGE, QUATERNION, EXPMAP = range(5)

# Sums may be reordered, so that they vectorise. NaN keeps its meaning: it marks a missing marker.
kernel = compiler(nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


class Tree(NamedTuple):
    """Joints, parents first. Joint 0 is the world."""

    kind: Indices
    parent: Indices
    column: Indices  # where the joint's numbers start in a pose
    width: Indices  # how many it has
    axis: Indices  # of a slide or a hinge
    origin: Array  # (joints, 3, 4): the joint's frame in its parent's, before it moves
    dof_parent: Indices  # the next degree of freedom toward the root, or -1
    handle_joint: Indices
    handle_offset: Array  # (handles, 3), in that joint's frame


@kernel
def _turn_by_quaternion(frames: Array, j: int, x: float, y: float, z: float, w: float) -> None:
    gain = 2.0 / (x * x + y * y + z * z + w * w)
    for row in range(3):
        a, b, c = frames[j, row, 0], frames[j, row, 1], frames[j, row, 2]
        p, q, r = b * z - c * y, c * x - a * z, a * y - b * x
        frames[j, row, 0] = a + gain * (w * p + q * z - r * y)
        frames[j, row, 1] = b + gain * (w * q + r * x - p * z)
        frames[j, row, 2] = c + gain * (w * r + p * y - q * x)


@kernel
def place_joints(tree: Tree, pose: Array, frames: Array) -> None:
    """Fill `frames` with every joint's frame in the world."""
    origin = tree.origin
    for row in range(3):
        for col in range(4):
            frames[0, row, col] = origin[0, row, col]
    for j in range(1, len(tree.kind)):
        above, at, axis, kind = tree.parent[j], tree.column[j], tree.axis[j], tree.kind[j]
        for row in range(3):
            a, b, c = frames[above, row, 0], frames[above, row, 1], frames[above, row, 2]
            for col in range(4):
                frames[j, row, col] = (
                    a * origin[j, 0, col] + b * origin[j, 1, col] + c * origin[j, 2, col]
                )
            frames[j, row, 3] += frames[above, row, 3]
        if kind == SLIDE:
            for row in range(3):
                frames[j, row, 3] += pose[at] * frames[j, row, axis]
        elif kind == HINGE:
            cos, sin = math.cos(pose[at]), math.sin(pose[at])
            u, v = (axis + 1) % 3, (axis + 2) % 3
            for row in range(3):
                a, b = frames[j, row, u], frames[j, row, v]
                frames[j, row, u], frames[j, row, v] = cos * a + sin * b, cos * b - sin * a
        elif kind == QUATERNION:
            _turn_by_quaternion(frames, j, pose[at], pose[at + 1], pose[at + 2], pose[at + 3])
        else:
            x, y, z = pose[at], pose[at + 1], pose[at + 2]
            angle = math.sqrt(x * x + y * y + z * z) + 1e-300
            gain = math.sin(angle / 2) / angle
            _turn_by_quaternion(frames, j, gain * x, gain * y, gain * z, math.cos(angle / 2))


@kernel
def place_handles(tree: Tree, frames: Array, points: Array) -> None:
    offset = tree.handle_offset
    for h in range(len(points)):
        j = tree.handle_joint[h]
        for row in range(3):
            points[h, row] = frames[j, row, 3]
            for col in range(3):
                points[h, row] += frames[j, row, col] * offset[h, col]


@kernel
def _spin(kind: int, pose: Array, at: int, part: int) -> tuple[float, float, float]:
    """A ball joint's angular velocity, in its own frame, per unit of one of its numbers."""
    x, y, z = pose[at], pose[at + 1], pose[at + 2]
    ex, ey, ez = 1.0 * (part == 0), 1.0 * (part == 1), 1.0 * (part == 2)
    cx, cy, cz = y * ez - z * ey, z * ex - x * ez, x * ey - y * ex
    square = x * x + y * y + z * z
    if kind == QUATERNION:  # twice the vector part of conj(q)·dq / |q|²
        w, ew = pose[at + 3], 1.0 * (part == 3)
        gain = 2.0 / (square + w * w)
        return (
            gain * (w * ex - ew * x - cx),
            gain * (w * ey - ew * y - cy),
            gain * (w * ez - ew * z - cz),
        )
    first, second = 1 / 2 - square / 24, 1 / 6 - square / 120  # the right Jacobian of SO(3)
    if square > 1e-6:
        angle = math.sqrt(square)
        first = (1 - math.cos(angle)) / square
        second = (angle - math.sin(angle)) / (square * angle)
    return (
        ex - first * cx + second * (y * cz - z * cy),
        ey - first * cy + second * (z * cx - x * cz),
        ez - first * cz + second * (x * cy - y * cx),
    )


@kernel
def _turning_generator(
    frames: Array, j: int, x: float, y: float, z: float, generators: Array, dof: int
) -> None:
    """G·[p, 1] = A [ω]× A⁻¹ (p − o) for the frame [A | o], which is A Aᵀ [Aω]× (p − o) / det A."""
    a0, a1, a2 = frames[j, 0, 0], frames[j, 0, 1], frames[j, 0, 2]
    b0, b1, b2 = frames[j, 1, 0], frames[j, 1, 1], frames[j, 1, 2]
    c0, c1, c2 = frames[j, 2, 0], frames[j, 2, 1], frames[j, 2, 2]
    gain = 1.0 / (a0 * (b1 * c2 - b2 * c1) + a1 * (b2 * c0 - b0 * c2) + a2 * (b0 * c1 - b1 * c0))
    wx = gain * (a0 * x + a1 * y + a2 * z)
    wy = gain * (b0 * x + b1 * y + b2 * z)
    wz = gain * (c0 * x + c1 * y + c2 * z)
    for row in range(3):
        r0, r1, r2 = frames[j, row, 0], frames[j, row, 1], frames[j, row, 2]
        sx = r0 * a0 + r1 * a1 + r2 * a2
        sy = r0 * b0 + r1 * b1 + r2 * b2
        sz = r0 * c0 + r1 * c1 + r2 * c2
        gx, gy, gz = sy * wz - sz * wy, sz * wx - sx * wz, sx * wy - sy * wx
        generators[dof, row, 0], generators[dof, row, 1], generators[dof, row, 2] = gx, gy, gz
        generators[dof, row, 3] = -(
            gx * frames[j, 0, 3] + gy * frames[j, 1, 3] + gz * frames[j, 2, 3]
        )


@kernel
def find_generators(tree: Tree, pose: Array, frames: Array, generators: Array) -> None:
    for j in range(1, len(tree.kind)):
        at, axis, kind = tree.column[j], tree.axis[j], tree.kind[j]
        if kind == SLIDE:
            for row in range(3):
                generators[at, row, 0] = generators[at, row, 1] = generators[at, row, 2] = 0.0
                generators[at, row, 3] = frames[j, row, axis]
            continue
        for part in range(tree.width[j]):
            if kind == HINGE:
                x, y, z = 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)
            else:
                x, y, z = _spin(kind, pose, at, part)
            _turning_generator(frames, j, x, y, z, generators, at + part)


@kernel
def joint_tracks(tree: Tree, poses: Array) -> Array:
    frames = np.empty((len(poses), len(tree.kind), 3, 4))
    for i in range(len(poses)):
        place_joints(tree, poses[i], frames[i])
    return frames


@kernel
def handle_tracks(tree: Tree, poses: Array) -> Array:
    frames = np.empty((len(tree.kind), 3, 4))
    points = np.empty((len(poses), len(tree.handle_joint), 3))
    for i in range(len(poses)):
        place_joints(tree, poses[i], frames)
        place_handles(tree, frames, points[i])
    return points


@kernel
def handle_jacobian(tree: Tree, pose: Array) -> Array:
    frames = np.empty((len(tree.kind), 3, 4))
    points = np.empty((len(tree.handle_joint), 3))
    generators = np.empty((len(pose), 3, 4))
    place_joints(tree, pose, frames)
    place_handles(tree, frames, points)
    find_generators(tree, pose, frames, generators)
    jacobian = np.zeros((len(points), 3, len(pose)))
    for h in range(len(points)):
        j = tree.handle_joint[h]
        dof = tree.column[j] + tree.width[j] - 1
        while dof >= 0:
            for row in range(3):
                jacobian[h, row, dof] = generators[dof, row, 3]
                for col in range(3):
                    jacobian[h, row, dof] += generators[dof, row, col] * points[h, col]
            dof = tree.dof_parent[dof]
    return jacobian
