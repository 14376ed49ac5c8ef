"""One frame's cost, F(q) + G(q), and its derivatives (all of them halved).

    F(q) = Σ weight · |handle(q) − target|²
    G(q) = Σ stiffness · (q − centre)² + |rows · q − offsets|²

The Jacobian is never formed. Handles enter only through their moments, summed from the leaves to
the root, so a pair of degrees of freedom costs the same however many handles it carries.
"""

import math
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.kinematics import Tree, find_generators, kernel, place_handles, place_joints


class Goal(NamedTuple):
    targets: Array  # (handles, 3), NaN where missing
    weights: Array
    stiffness: Array
    centre: Array
    rows: Array
    offsets: Array


class Workspace(NamedTuple):
    frames: Array
    points: Array
    generators: Array
    spread: Array  # Σ weight · [p, 1][p, 1]ᵀ over the handles that each joint carries
    pull: Array  # Σ weight · error · [p, 1]ᵀ over the same
    gradient: Array
    gauss_newton: Array  # lower triangle of JᵀJ
    curvature: Array  # lower triangle of what JᵀJ lacks of the Hessian
    factors: Array


def new_workspace(tree: Tree) -> Workspace:
    joints, handles, dofs = len(tree.kind), len(tree.handle_joint), len(tree.dof_parent)
    return Workspace(
        frames=np.zeros((joints, 3, 4)),
        points=np.zeros((handles, 3)),
        generators=np.zeros((dofs, 3, 4)),
        spread=np.zeros((joints, 4, 4)),
        pull=np.zeros((joints, 3, 4)),
        gradient=np.zeros(dofs),
        gauss_newton=np.zeros((dofs, dofs)),
        curvature=np.zeros((dofs, dofs)),
        factors=np.zeros((dofs, dofs)),
    )


@kernel
def _row_residual(rows: Array, offsets: Array, r: int, pose: Array) -> float:
    residual = -offsets[r]
    for i in range(len(pose)):
        residual += rows[r, i] * pose[i]
    return float(residual)


@kernel
def evaluate(tree: Tree, goal: Goal, pose: Array, work: Workspace) -> float:
    """The cost at `pose`. Leaves the skeleton placed there, for `find_gradient`."""
    place_joints(tree, pose, work.frames)
    place_handles(tree, work.frames, work.points)
    cost = 0.0
    for h in range(len(goal.targets)):
        if not math.isnan(goal.targets[h, 0]):
            for row in range(3):
                cost += goal.weights[h] * (work.points[h, row] - goal.targets[h, row]) ** 2
    for i in range(len(pose)):
        cost += goal.stiffness[i] * (pose[i] - goal.centre[i]) ** 2
    for r in range(len(goal.offsets)):
        cost += _row_residual(goal.rows, goal.offsets, r, pose) ** 2
    return cost


@kernel
def _gather_moments(tree: Tree, goal: Goal, work: Workspace) -> None:
    spread, pull, points = work.spread, work.pull, work.points
    spread.fill(0.0)
    pull.fill(0.0)
    for h in range(len(points)):
        if math.isnan(goal.targets[h, 0]):
            continue
        j, weight = tree.handle_joint[h], goal.weights[h]
        point = (points[h, 0], points[h, 1], points[h, 2], 1.0)
        for row in range(4):
            for col in range(4):
                spread[j, row, col] += weight * point[row] * point[col]
        for row in range(3):
            error = weight * (point[row] - goal.targets[h, row])
            for col in range(4):
                pull[j, row, col] += error * point[col]
    for j in range(len(tree.kind) - 1, 0, -1):
        above = tree.parent[j]
        for col in range(4):
            spread[above, 3, col] += spread[j, 3, col]
            for row in range(3):
                spread[above, row, col] += spread[j, row, col]
                pull[above, row, col] += pull[j, row, col]


@kernel
def find_gradient(tree: Tree, goal: Goal, pose: Array, work: Workspace) -> None:
    """The gradient at the pose last evaluated."""
    find_generators(tree, pose, work.frames, work.generators)
    _gather_moments(tree, goal, work)
    for j in range(1, len(tree.kind)):
        for i in range(tree.column[j], tree.column[j] + tree.width[j]):
            slope = goal.stiffness[i] * (pose[i] - goal.centre[i])
            for row in range(3):
                for col in range(4):
                    slope += work.generators[i, row, col] * work.pull[j, row, col]
            work.gradient[i] = slope
    for r in range(len(goal.offsets)):
        residual = _row_residual(goal.rows, goal.offsets, r, pose)
        for i in range(len(pose)):
            work.gradient[i] += goal.rows[r, i] * residual


@kernel
def _dot(first: Array, i: int, second: Array, j: int, count: int) -> float:
    """Flat arrays and unsigned places let the compiler use vector instructions."""
    total = 0.0
    for n in range(count):
        total += first[np.uint64(i + n)] * second[np.uint64(j + n)]
    return total


@kernel
def find_hessian(tree: Tree, goal: Goal, work: Workspace) -> None:
    """Both parts of the Hessian, after `find_gradient`.

    For k on the way from i to the root, JᵀJ[i, k] = ⟨Gₖ, Gᵢ · spread⟩, and the curvature is
    ⟨linear part of Gₖ, pull · Gᵢᵀ⟩. Within a ball joint the latter holds at the optimum.
    """
    generators, spread, pull = work.generators.ravel(), work.spread.ravel(), work.pull.ravel()
    gauss_newton, curvature = work.gauss_newton, work.curvature
    gauss_newton.fill(0.0)
    moved, bent = np.zeros(12), np.zeros(12)
    for j in range(1, len(tree.kind)):
        for i in range(tree.column[j], tree.column[j] + tree.width[j]):
            for row in range(3):
                for col in range(4):
                    moved[4 * row + col] = _dot(
                        generators, 12 * i + 4 * row, spread, 16 * j + 4 * col, 4
                    )
                for col in range(3):
                    bent[4 * row + col] = _dot(
                        pull, 12 * j + 4 * row, generators, 12 * i + 4 * col, 4
                    )
            k = i
            while k >= 0:
                gauss_newton[i, k] = _dot(generators, 12 * k, moved, 0, 12)
                curvature[i, k] = _dot(generators, 12 * k, bent, 0, 12)
                k = tree.dof_parent[k]
            gauss_newton[i, i] += goal.stiffness[i]
    for r in range(len(goal.offsets)):
        for i in range(len(gauss_newton)):
            for k in range(i + 1):
                gauss_newton[i, k] += goal.rows[r, i] * goal.rows[r, k]
