"""One frame's cost, F(q) + P(q), and its derivatives (all of them halved).

    F(q) = Σ weight · |handle(q) − target|²
    P(q) = Σ stiffness · (q − centre)² + |rows · q − offsets|²
           + (the visible points' weight) · Σ weight · (tasked degree of freedom − target)²

The Jacobian is never formed. Handles enter only through their moments, summed from the leaves to
the root, so a pair of degrees of freedom costs the same however many handles it carries.
"""

import math
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array, Indices
from ouro_ik.model.kinematics import (
    Block,
    PlacedTree,
    Row,
    Tree,
    add_four,
    clear,
    entry,
    find_generators,
    four,
    kernel,
    new_placed_tree,
    place,
    twelve,
)
from ouro_ik.model.loops import close_loops, find_normals
from ouro_ik.solving.kernels.bounds import Bounds, advance, flatten_gradient

OPEN_LOOP_WEIGHT = 1e4  # of a gap that cannot be closed, against all the markers


class Goal(NamedTuple):
    targets: Array  # a point for each handle, then [value, 0, 0] for each task; NaN for none
    weights: Array  # one for each of those
    tasked: Indices  # the degree of freedom of each task
    stiffness: Array
    centre: Array
    rows: Array
    offsets: Array


class Scratch(NamedTuple):
    placed: PlacedTree
    spread: Array  # Σ weight · [p, 1][p, 1]ᵀ over the handles that each joint carries
    pull: Array  # Σ weight · error · [p, 1]ᵀ over the same
    gradient: Array
    hessian: Array  # its lower triangle
    factors: Array
    vectors: Array  # three of a pose's size, for the minimisers
    places: Indices  # of the numbers in the factors that are not zero


def new_scratch(tree: Tree, dofs: int) -> Scratch:
    joints, square = len(tree.kind), (dofs, dofs)
    shapes = ((joints, 4, 4), (joints, 3, 4), (dofs,), square, square, (3, dofs))
    spread, pull, gradient, hessian, factors, vectors = map(np.zeros, shapes)
    placed, places = new_placed_tree(tree, dofs), np.zeros(square, np.uint64)
    return Scratch(placed, spread, pull, gradient, hessian, factors, vectors, places)  # type: ignore[arg-type]


@kernel
def _row_residual(rows: Array, offsets: Array, r: int, pose: Array) -> float:
    """Return rows[r] · q − offsets[r]."""
    residual = -offsets[r]
    for i in range(len(pose)):
        residual += rows[r, i] * pose[i]
    return float(residual)


@entry
def evaluate(tree: Tree, goal: Goal, pose: Array, work: Scratch) -> float:
    """Return the cost at `pose`, and leave the skeleton placed there for `find_gradient`."""
    place(tree, pose, work.placed)
    return cost_as_placed(tree, goal, pose, work.placed.points)


@kernel
def total_weight(tree: Tree, goal: Goal) -> float:
    """Return Σ weight over the handles, to which damping and stiff springs are in proportion."""
    total = 1e-12
    for h in range(len(tree.handle_joint)):
        total += goal.weights[h]
    return total


@kernel
def settle(tree: Tree, goal: Goal, bounds: Bounds, pose: Array, work: Scratch) -> float:
    """Move `pose` to where its loops are closed, and then `evaluate` it."""
    if not len(tree.loops):
        return evaluate(tree, goal, pose, work)
    gaps = close_loops(tree, bounds.lower, bounds.upper, pose, work.placed)
    advance(bounds, pose, pose, 0.0, pose)
    penalty = OPEN_LOOP_WEIGHT * total_weight(tree, goal) * gaps
    return cost_as_placed(tree, goal, pose, work.placed.points) + penalty


@kernel
def cost_as_placed(tree: Tree, goal: Goal, pose: Array, points: Array) -> float:
    """Return F(q) + P(q), with the handles at `points`."""
    cost = visible = 0.0
    for h in range(len(points)):
        if not math.isnan(goal.targets[h, 0]):
            visible += goal.weights[h] * tree.handle_offset[h, 3]
            for row in range(3):
                cost += goal.weights[h] * (points[h, row] - goal.targets[h, row]) ** 2
    for n, i in enumerate(goal.tasked, len(points)):
        cost += visible * goal.weights[n] * (pose[i] - goal.targets[n, 0]) ** 2
    for i in range(len(pose)):
        cost += goal.stiffness[i] * (pose[i] - goal.centre[i]) ** 2
    for r in range(len(goal.offsets)):
        cost += _row_residual(goal.rows, goal.offsets, r, pose) ** 2
    return cost


@kernel
def _gather_moments(tree: Tree, goal: Goal, work: Scratch) -> None:
    """Sum the moments of the visible handles that each joint carries, from the leaves up.

    With p̃ = [p, 1], spread = Σ weight · p̃ p̃ᵀ and pull = Σ weight · (p − target) p̃ᵀ.
    """
    spread, pull, points = work.spread, work.pull, work.placed.points
    clear(spread)
    clear(pull)
    for h in range(len(points)):
        if math.isnan(goal.targets[h, 0]):
            continue
        j, weight = tree.handle_joint[h], goal.weights[h]
        point = (points[h, 0], points[h, 1], points[h, 2], tree.handle_offset[h, 3])
        for row in range(4):
            add_four(spread, 16 * j + 4 * row, weight * point[row], point)
        for row in range(3):
            add_four(pull, 12 * j + 4 * row, weight * (point[row] - goal.targets[h, row]), point)
    for j in range(len(tree.kind) - 1, 0, -1):
        above = tree.parent[j]
        for row in range(4):
            add_four(spread, 16 * above + 4 * row, 1.0, four(spread, 16 * j + 4 * row))
        for row in range(3):
            add_four(pull, 12 * above + 4 * row, 1.0, four(pull, 12 * j + 4 * row))


@kernel
def _dot(a: Row, b: Row) -> float:
    """Return a · b."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@kernel
def _inner(a: Block, b: Block) -> float:
    """Return ⟨a, b⟩, the sum of the products of their numbers."""
    return _dot(a[0], b[0]) + _dot(a[1], b[1]) + _dot(a[2], b[2])


@entry
def find_gradient(tree: Tree, goal: Goal, pose: Array, work: Scratch) -> None:
    """Find the gradient at the pose that was last evaluated."""
    find_generators(tree, work.placed)
    gradient_as_placed(tree, goal, pose, work)


@kernel
def find_slope(tree: Tree, goal: Goal, bounds: Bounds, pose: Array, work: Scratch) -> None:
    """Find the gradient among valid poses, at the one that was last evaluated."""
    find_gradient(tree, goal, pose, work)
    if len(tree.loops):
        find_normals(tree, bounds.lower, bounds.upper, pose, work.placed, True)
    flatten_gradient(bounds, pose, work.placed.normals, work.gradient)


@kernel
def gradient_as_placed(tree: Tree, goal: Goal, pose: Array, work: Scratch) -> None:
    """Find the gradient with the generators that were last found.

    Column c of joint j adds slope[c] · ⟨G[c], pull[j]⟩ to the degree of freedom that it follows.
    """
    placed = work.placed
    _gather_moments(tree, goal, work)
    for i in range(len(pose)):
        work.gradient[i] = goal.stiffness[i] * (pose[i] - goal.centre[i])
    for j in range(1, len(tree.kind)):
        for c in range(tree.column[j], tree.column[j] + tree.width[j]):
            force = _inner(twelve(placed.generators, c), twelve(work.pull, j))
            work.gradient[tree.column_dof[c]] += placed.slopes[c] * force
    visible = work.spread[0, 3, 3]
    for n, i in enumerate(goal.tasked, len(placed.points)):
        work.gradient[i] += visible * goal.weights[n] * (pose[i] - goal.targets[n, 0])
    for r in range(len(goal.offsets)):
        residual = _row_residual(goal.rows, goal.offsets, r, pose)
        for i in range(len(pose)):
            work.gradient[i] += goal.rows[r, i] * residual


@kernel
def _moment_row(own: Row, spread: Array, j: int, pull: Row, whole: Block, curvature: float) -> Row:
    """Return a row of G · spread + curvature · pull · Gᵀ, given that row of G and of the pull."""
    return (
        _dot(own, four(spread, 16 * j)) + curvature * _dot(pull, whole[0]),
        _dot(own, four(spread, 16 * j + 4)) + curvature * _dot(pull, whole[1]),
        _dot(own, four(spread, 16 * j + 8)) + curvature * _dot(pull, whole[2]),
        _dot(own, four(spread, 16 * j + 12)),
    )


@entry
def find_hessian(tree: Tree, goal: Goal, work: Scratch, curvature: float) -> None:
    """Find JᵀJ if `curvature` is 0, or the whole Hessian if it is 1, after `find_gradient`.

    For column k on the way from column c to the root, JᵀJ[c, k] = ⟨G[k], G[c] · spread⟩, and the
    curvature is ⟨linear part of G[k], pull · G[c]ᵀ⟩. Within a ball joint the latter holds at the
    optimum. The chain rule carries both to the degrees of freedom that the columns follow.
    """
    placed, hessian = work.placed, work.hessian
    clear(hessian)
    for j in range(1, len(tree.kind)):
        for c in range(tree.column[j], tree.column[j] + tree.width[j]):
            own, pull = twelve(placed.generators, c), twelve(work.pull, j)
            product = (
                _moment_row(own[0], work.spread, j, pull[0], own, curvature),
                _moment_row(own[1], work.spread, j, pull[1], own, curvature),
                _moment_row(own[2], work.spread, j, pull[2], own, curvature),
            )
            i, k = tree.column_dof[c], c
            while k >= 0:
                above = np.uint64(k)
                other, gain = tree.column_dof[above], placed.slopes[c] * placed.slopes[above]
                if other == i and k != c:  # [c, k] and [k, c] both land on the diagonal
                    gain *= 2.0
                row, col = np.uint64(max(i, other)), np.uint64(min(i, other))
                hessian[row, col] += gain * _inner(twelve(placed.generators, k), product)
                k = tree.column_parent[above]
            hessian[i, i] += curvature * placed.bends[c] * _inner(own, pull)
    for i in range(len(hessian)):
        hessian[i, i] += goal.stiffness[i]
    for n, i in enumerate(goal.tasked, len(placed.points)):
        hessian[i, i] += work.spread[0, 3, 3] * goal.weights[n]
    for r in range(len(goal.offsets)):
        for i in range(len(hessian)):
            for k in range(i + 1):
                hessian[i, k] += goal.rows[r, i] * goal.rows[r, k]
