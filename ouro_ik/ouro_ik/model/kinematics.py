"""Forward kinematics and its derivative.

A frame is a 3×4 matrix [linear | origin]. A joint has one to four *columns*: the numbers that place
it. Each is a degree of freedom of the pose, or a function of one. Each has a 3×4 *generator* G: any
point p that it carries moves at G·[p, 1] per unit of the column, and any direction v at G·[v, 0].
For a rigid skeleton that is the joint's twist; unlike a twist, it also holds below a `scale`.

A slide or hinge that follows a formula has a column for each degree of freedom in that. They share
its generator, and their slopes are the formula's partial derivatives.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ouro_common.arrays import Array, Indices
from ouro_common.jit import compiler

WORLD = 0
SLIDE = 1
HINGE = 2
QUATERNION = 3
EXPMAP = 4

CONSTANT, INPUT, RESULT, ADD, MULTIPLY, POWER, SINE, ARCTAN, LOG, ERF, CURVE = range(11)

_OPTIONS: dict[str, Any] = {
    "_nrt": False,  # Kernels never allocate, so they need not count references.
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},  # Sums vectorise; NaN still marks a missing marker.
    "no_cfunc_wrapper": True,
}
kernel = compiler(cached=False, no_cpython_wrapper=True, **_OPTIONS)  # Only kernels call it.
entry = compiler(notice="Compiling the IK solver, on first use only.", nogil=True, **_OPTIONS)

Row = tuple[float, float, float, float]
Block = tuple[Row, Row, Row]


class Tree(NamedTuple):
    """The joints as arrays, parents first. Joint 0 is the world."""

    kind: Indices
    parent: Indices
    column: Indices  # the joint's first column
    width: Indices  # how many it has
    axis: Indices  # of a slide or a hinge
    origin: Array  # (joints, 3, 4): the joint's frame in its parent's, before it moves
    column_parent: Indices  # the next column toward the root, or -1
    column_dof: Indices  # the place in a pose that the column follows
    column_curves: Indices  # column c passes it through the curves from [c] up to [c + 1]
    curve_pieces: Indices  # curve n has the pieces from [n] up to [n + 1]
    pieces: Array  # each row: a knot, then coefficients with the highest power first
    # Each step of the formulas has its operation, its column, how many steps back its two operands
    # are, and its constant or curve.
    steps: Array
    loops: Array  # Each equation has its two joints, then the numbers of a `Gap` in their frames.
    handle_joint: Indices
    handle_offset: Array  # (handles, 4), in that joint's frame: [point, 1] or [direction, 0]


class PlacedTree(NamedTuple):
    """The places to which one pose takes the joints and handles."""

    values: Array  # of the columns
    slopes: Array  # their first derivatives, each by its degree of freedom
    bends: Array  # their second derivatives
    frames: Array  # of the joints, in the world
    points: Array  # (handles, 3)
    generators: Array
    steps: Array  # each one's value, its slopes by its two operands, and the result's slope by it
    normals: Array  # (equations, dofs + 1), which `loops.find_normals` fills in


def new_placed_tree(tree: Tree, dofs: int) -> PlacedTree:
    joints, columns, handles = len(tree.kind), len(tree.column_dof), len(tree.handle_joint)
    shapes = [(columns,)] * 3 + [(joints, 3, 4), (handles, 3), (columns, 3, 4)]
    return PlacedTree(*map(np.zeros, [*shapes, (len(tree.steps), 4), (len(tree.loops), dofs + 1)]))


@kernel
def _on_curve(pieces: Array, first: int, end: int, x: float) -> tuple[float, float, float]:
    """Return a curve's value, slope and second derivative at x, by Horner's rule."""
    while end - first > 1:
        middle = (first + end) // 2
        first, end = (middle, end) if x >= pieces[middle, 0] else (first, middle)
    offset = x - pieces[first, 0]
    value = slope = bend = 0.0
    for power in range(1, pieces.shape[1]):
        bend = bend * offset + 2.0 * slope
        slope = slope * offset + value
        value = value * offset + pieces[first, power]
    return value, slope, bend


@kernel
def _find_columns(tree: Tree, pose: Array, placed: PlacedTree) -> None:
    """Pass each degree of freedom through its column's curves.

    By the chain rule, (f∘g)′ = f′·g′ and (f∘g)″ = f″·g′² + f′·g″.
    """
    for c in range(len(tree.column_dof)):
        value, slope, bend = pose[tree.column_dof[c]], 1.0, 0.0
        for n in range(tree.column_curves[c], tree.column_curves[c + 1]):
            first, end = tree.curve_pieces[n], tree.curve_pieces[n + 1]
            value, outer_slope, outer_bend = _on_curve(tree.pieces, first, end, value)
            slope, bend = outer_slope * slope, outer_bend * slope**2 + outer_slope * bend
        placed.values[c], placed.slopes[c], placed.bends[c] = value, slope, bend


@kernel
def _operate(operation: int, a: float, b: float) -> tuple[float, float, float]:
    """Return an operation's value, and its derivatives by a and by b."""
    if operation == ADD:
        return a + b, 1.0, 1.0
    if operation == MULTIPLY:
        return a * b, b, a
    if operation == POWER:
        value, slope = a**b, b * a ** (b - 1.0)
        return value, slope if abs(slope) < 1e300 else 0.0, value * math.log(a) if a > 0.0 else 0.0
    if operation == SINE:
        return math.sin(a), math.cos(a), 0.0
    if operation == ARCTAN:
        return math.atan(a), 1.0 / (1.0 + a * a), 0.0
    if operation == LOG:
        return math.log(a), 1.0 / a, 0.0
    if operation == ERF:
        return math.erf(a), 2.0 / math.sqrt(math.pi) * math.exp(-a * a), 0.0
    return a, 1.0, 0.0


@kernel
def _run_formulas(tree: Tree, placed: PlacedTree) -> None:
    """Take the steps forward for the values, and backward for the slopes (reverse mode)."""
    steps, found = tree.steps, placed.steps
    for n in range(len(steps)):
        operation, column = int(steps[n, 0]), int(steps[n, 1])
        a, b = found[n - int(steps[n, 2]), 0], found[n - int(steps[n, 3]), 0]
        value, by_a, by_b = steps[n, 4], 0.0, 0.0
        if operation == INPUT:
            value = placed.values[column]
        elif operation == CURVE:
            first, end = tree.curve_pieces[int(value)], tree.curve_pieces[int(value) + 1]
            value, by_a, _ = _on_curve(tree.pieces, first, end, a)
        elif operation != CONSTANT:
            value, by_a, by_b = _operate(operation, a, b)
        if operation == RESULT:
            placed.values[column] = value
        found[n, 0], found[n, 1], found[n, 2], found[n, 3] = value, by_a, by_b, operation == RESULT
    for n in range(len(steps) - 1, -1, -1):
        if int(steps[n, 0]) == INPUT:
            placed.slopes[int(steps[n, 1])] = found[n, 3]
        found[n - int(steps[n, 2]), 3] += found[n, 3] * found[n, 1]
        found[n - int(steps[n, 3]), 3] += found[n, 3] * found[n, 2]


@kernel
def _turn_by_quaternion(frames: Array, j: int, x: float, y: float, z: float, w: float) -> None:
    """Multiply frame j from the right by the rotation of q = (v, w), which may have any length.

    Each row r of its linear part becomes r + 2/|q|² · (w · r×v + (r×v)×v).
    """
    gain = 2.0 / (x * x + y * y + z * z + w * w)
    for row in range(3):
        a, b, c = frames[j, row, 0], frames[j, row, 1], frames[j, row, 2]
        p, q, r = b * z - c * y, c * x - a * z, a * y - b * x
        frames[j, row, 0] = a + gain * (w * p + q * z - r * y)
        frames[j, row, 1] = b + gain * (w * q + r * x - p * z)
        frames[j, row, 2] = c + gain * (w * r + p * y - q * x)


@kernel
def _place_joints(tree: Tree, values: Array, frames: Array) -> None:
    """Set each frame to its parent's frame · its origin · the joint's own motion."""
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
                frames[j, row, 3] += values[at] * frames[j, row, axis]
        elif kind == HINGE:
            cos, sin = math.cos(values[at]), math.sin(values[at])
            u, v = (axis + 1) % 3, (axis + 2) % 3
            for row in range(3):
                a, b = frames[j, row, u], frames[j, row, v]
                frames[j, row, u], frames[j, row, v] = cos * a + sin * b, cos * b - sin * a
        elif kind == QUATERNION:
            x, y, z = values[at], values[at + 1], values[at + 2]
            _turn_by_quaternion(frames, j, x, y, z, values[at + 3])
        else:
            x, y, z = values[at], values[at + 1], values[at + 2]
            angle = math.sqrt(x * x + y * y + z * z) + 1e-300
            gain = math.sin(angle / 2) / angle
            _turn_by_quaternion(frames, j, gain * x, gain * y, gain * z, math.cos(angle / 2))


@kernel
def place(tree: Tree, pose: Array, placed: PlacedTree) -> None:
    """Fill in all of `placed` but the generators. A handle is at its joint's frame · its offset."""
    _find_columns(tree, pose, placed)
    if len(tree.steps):
        _run_formulas(tree, placed)
    _place_joints(tree, placed.values, placed.frames)
    for h in range(len(placed.points)):
        j = tree.handle_joint[h]
        for row in range(3):
            coordinate = 0.0
            for col in range(4):
                coordinate += placed.frames[j, row, col] * tree.handle_offset[h, col]
            placed.points[h, row] = coordinate


@kernel
def _spin(kind: int, values: Array, at: int, part: int) -> tuple[float, float, float]:
    """Return a ball joint's angular velocity ω, in its own frame, per unit of one of its numbers.

    For a unit step e in a quaternion q, ω = 2 · vec(conj(q)·e) / |q|². For one in a rotation
    vector v of length θ, ω = e − (1 − cos θ)/θ² · v×e + (θ − sin θ)/θ³ · v×(v×e).
    """
    x, y, z = values[at], values[at + 1], values[at + 2]
    ex, ey, ez = 1.0 * (part == 0), 1.0 * (part == 1), 1.0 * (part == 2)
    cx, cy, cz = y * ez - z * ey, z * ex - x * ez, x * ey - y * ex
    square = x * x + y * y + z * z
    if kind == QUATERNION:
        w, ew = values[at + 3], 1.0 * (part == 3)
        gain = 2.0 / (square + w * w)
        return (
            gain * (w * ex - ew * x - cx),
            gain * (w * ey - ew * y - cy),
            gain * (w * ez - ew * z - cz),
        )
    first, second = 1 / 2 - square / 24, 1 / 6 - square / 120  # These series serve for tiny angles.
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
    """Fill in the generator of a turn at the angular velocity ω = (x, y, z) in joint j's frame.

    For the frame [A | o], G·[p, 1] = A [ω]× A⁻¹ (p − o) = A Aᵀ [Aω]× (p − o) / det A.
    """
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
def find_generators(tree: Tree, placed: PlacedTree) -> None:
    """Fill in each column's G: [0 | its axis] for a slide, and `_turning_generator` for a turn."""
    frames, generators = placed.frames, placed.generators
    for j in range(1, len(tree.kind)):
        at, axis, kind = tree.column[j], tree.axis[j], tree.kind[j]
        for part in range(tree.width[j]):
            if kind == SLIDE:
                for row in range(3):
                    for col in range(3):
                        generators[at + part, row, col] = 0.0
                    generators[at + part, row, 3] = frames[j, row, axis]
                continue
            if kind == HINGE:
                x, y, z = 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)
            else:
                x, y, z = _spin(kind, placed.values, at, part)
            _turning_generator(frames, j, x, y, z, generators, at + part)


@kernel
def four(array: Array, at: int) -> Row:
    """Return four numbers of a flat array. Unlike an array's, a tuple's can stay in registers."""
    flat, i, one = array.flat, np.uint64(at), np.uint64(1)
    return flat[i], flat[i + one], flat[i + one + one], flat[i + one + one + one]


@kernel
def twelve(array: Array, n: int) -> Block:
    """Return matrix n of an array of 3×4 matrices."""
    return four(array, 12 * n), four(array, 12 * n + 4), four(array, 12 * n + 8)


@kernel
def add_four(array: Array, at: int, gain: float, row: Row) -> None:
    """Add gain · row to four numbers of a flat array."""
    for n in range(4):
        array.flat[np.uint64(at + n)] += gain * row[n]


@kernel
def clear(array: Array) -> None:
    """Set an array to zero, several times as fast as its `fill` does."""
    for i in range(np.uint64(array.size)):
        array.flat[i] = 0.0


@kernel
def copy(source: Array, destination: Array) -> None:
    """Copy an array in a loop, since slice assignment would allocate."""
    for i in range(np.uint64(source.size)):
        destination.flat[i] = source.flat[i]


@entry
def place_all(tree: Tree, poses: Array, placed: PlacedTree, frames: Array, points: Array) -> None:
    """Fill in the joints' frames and the handles' points, for as many poses as each has room."""
    for i in range(len(poses)):
        place(tree, poses[i], placed)
        if i < len(frames):
            copy(placed.frames, frames[i])
        if i < len(points):
            copy(placed.points, points[i])


@entry
def add_jacobian(tree: Tree, pose: Array, placed: PlacedTree, jacobian: Array) -> None:
    """Add up J[h, :, dof] = Σ slope · G·[p, 1] over the columns between handle h and the root."""
    place(tree, pose, placed)
    find_generators(tree, placed)
    for h in range(len(jacobian)):
        j = tree.handle_joint[h]
        c = tree.column[j] + tree.width[j] - 1
        while c >= 0:
            for row in range(3):
                speed = placed.generators[c, row, 3] * tree.handle_offset[h, 3]
                for col in range(3):
                    speed += placed.generators[c, row, col] * placed.points[h, col]
                jacobian[h, row, tree.column_dof[c]] += placed.slopes[c] * speed
            c = tree.column_parent[c]
