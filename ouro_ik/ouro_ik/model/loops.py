"""Constraints that close loops of bodies, as equations c(q) = 0.

Each holds a point p of one joint either on a plane of another, c = n · (p − a), or at a distance
from that joint's point a, c = |p − a| − length. With n along p − a in the second case, a column
that carries p adds n · G·[p, 1] to the gradient of c, and one that carries a takes that away.
"""

import math

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.kinematics import PlacedTree, Tree, entry, find_generators, kernel, place

CLOSED = 1e-10  # m
MIN_NORM = 1e-6  # m per rad; an equation with less that is new only repeats those before it
MAX_STEP = 0.5  # rad or m
MAX_STEPS = 40
STEPS_OFF_LIMITS = 10  # Only after these may a joint leave a limit that it is on.


@kernel
def _in_world(frames: Array, j: int, loops: Array, r: int, at: int, w: float) -> tuple:
    """Return frame j · [three numbers of equation r, w]."""
    x, y, z = loops[r, at], loops[r, at + 1], loops[r, at + 2]
    return (
        frames[j, 0, 0] * x + frames[j, 0, 1] * y + frames[j, 0, 2] * z + frames[j, 0, 3] * w,
        frames[j, 1, 0] * x + frames[j, 1, 1] * y + frames[j, 1, 2] * z + frames[j, 1, 3] * w,
        frames[j, 2, 0] * x + frames[j, 2, 1] * y + frames[j, 2, 2] * z + frames[j, 2, 3] * w,
    )


@kernel
def _gap(frames: Array, loops: Array, r: int) -> tuple:
    """Return c, p and n of equation r."""
    a = _in_world(frames, int(loops[r, 0]), loops, r, 2, 1.0)
    p = _in_world(frames, int(loops[r, 1]), loops, r, 5, 1.0)
    n = _in_world(frames, int(loops[r, 0]), loops, r, 8, 0.0)
    x, y, z = p[0] - a[0], p[1] - a[1], p[2] - a[2]
    if n == (0.0, 0.0, 0.0):
        length = math.sqrt(x * x + y * y + z * z)
        n = (x / length, y / length, z / length) if length > 0.0 else (1.0, 0.0, 0.0)
    return n[0] * x + n[1] * y + n[2] * z - loops[r, 11], p, n


@kernel
def is_free(lower: Array, upper: Array, pose: Array, i: int, off_limits: bool) -> bool:
    """Tell whether number i may move to close a loop."""
    return bool(lower[i] < pose[i] < upper[i] if off_limits else lower[i] < upper[i])


@kernel
def find_normals(
    tree: Tree, lower: Array, upper: Array, pose: Array, placed: PlacedTree, off_limits: bool
) -> None:
    """Fill in the rows [∇c, c], combined to be orthonormal in the free numbers (Gram–Schmidt)."""
    normals, generators, dofs = placed.normals, placed.generators, len(pose)
    normals.fill(0.0)
    for r in range(len(normals)):
        normals[r, dofs], p, n = _gap(placed.frames, tree.loops, r)
        first, second = int(tree.loops[r, 0]), int(tree.loops[r, 1])
        a, b = (
            tree.column[first] + tree.width[first] - 1,
            tree.column[second] + tree.width[second] - 1,
        )
        while a != b:  # Columns that carry both change nothing.
            c, speed = max(a, b), 0.0
            for row in range(3):
                speed += n[row] * generators[c, row, 3]
                for col in range(3):
                    speed += n[row] * generators[c, row, col] * p[col]
            normals[r, tree.column_dof[c]] += placed.slopes[c] * (speed if c == b else -speed)
            a, b = (a, tree.column_parent[b]) if c == b else (tree.column_parent[a], b)
        for k in range(r + 1):
            overlap = 0.0
            for i in range(dofs):
                if is_free(lower, upper, pose, i, off_limits):
                    overlap += normals[r, i] * normals[k, i]
            if k < r:
                for i in range(dofs + 1):
                    normals[r, i] -= overlap * normals[k, i]
            elif overlap > MIN_NORM**2:
                gain = 1.0 / math.sqrt(overlap)
                for i in range(dofs + 1):
                    normals[r, i] *= gain


@kernel
def close_loops(tree: Tree, lower: Array, upper: Array, pose: Array, placed: PlacedTree) -> float:
    """Move the pose by Newton's shortest steps until c = 0, place it, and return Σ c²."""
    normals, dofs, off_limits, squares = placed.normals, len(pose), True, 0.0
    for count in range(MAX_STEPS + 1):
        place(tree, pose, placed)
        squares = 0.0
        for r in range(len(normals)):
            squares += _gap(placed.frames, tree.loops, r)[0] ** 2
        if squares <= CLOSED**2:
            return 0.0
        if count == MAX_STEPS:
            break
        find_generators(tree, placed)
        find_normals(tree, lower, upper, pose, placed, off_limits)
        longest = 0.0
        for r in range(len(normals)):
            longest = max(longest, abs(normals[r, dofs]))
        share, travel = min(1.0, MAX_STEP / longest), 0.0
        for i in range(dofs):
            if is_free(lower, upper, pose, i, off_limits):
                step = 0.0
                for r in range(len(normals)):
                    step -= share * normals[r, dofs] * normals[r, i]
                moved = min(max(pose[i] + step, lower[i]), upper[i])
                pose[i], travel = moved, max(travel, abs(moved - pose[i]))
        if travel < 1e-12 and not off_limits:
            break
        off_limits = off_limits and count < STEPS_OFF_LIMITS and travel >= 1e-12
    return squares


@entry
def close(tree: Tree, lower: Array, upper: Array, pose: Array, placed: PlacedTree) -> int:
    """Close the loops, and return how many of their equations are independent."""
    close_loops(tree, lower, upper, pose, placed)
    find_generators(tree, placed)
    find_normals(tree, lower, upper, pose, placed, False)
    rank = 0.0
    for r in range(len(placed.normals)):
        for i in range(len(pose)):
            rank += placed.normals[r, i] ** 2 * (lower[i] < upper[i])
    return int(rank + 0.5)


def gaps(tree: Tree, frames: Array) -> Array:
    """Return c, as (poses, equations), from the joints' frames in those poses."""
    first, second = tree.loops[:, :2].astype(int).T
    near, far = frames[:, first], frames[:, second]
    a, p, n = (
        np.einsum("frij,rj->fri", each[..., :3], tree.loops[:, at : at + 3])
        for each, at in ((near, 2), (far, 5), (near, 8))
    )
    way = p - a + far[..., 3] - near[..., 3]
    along = np.where(n.any(axis=2), np.sum(n * way, axis=2), np.linalg.norm(way, axis=2))
    return np.asarray(along - tree.loops[:, 11])
