"""Levenberg–Marquardt within limits.

Markers never fit a model exactly, and what is left over slows Gauss–Newton steps to a crawl. So,
once a step gains little, the curvature term joins the model wherever the sum stays positive.
"""

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.kinematics import SLIDE, Tree, kernel
from ouro_ik.solving.kernels.bounds import Bounds, advance, clamp, flatten_gradient
from ouro_ik.solving.kernels.cost import Goal, Workspace, evaluate, find_gradient, find_hessian

MOST_ITERATIONS = 200
LONGEST_TURN = 1.0  # rad per step: a linear model says nothing about more
SLOW_GAIN = 0.8  # of the cost, per step
NEGLIGIBLE = 1e-22  # cost per unit weight: 10 pm
LEAST_DAMPING = 1e-7  # these three are relative to the sum of the weights
FIRST_DAMPING = 1e-5
MOST_DAMPING = 1e9


@kernel
def _solve_in_place(matrix: Array, vector: Array) -> bool:
    """Solve by Lᵀ D L from a lower triangle; false if that is not positive definite.

    Eliminating from the leaves to the root keeps every zero of a tree's matrix, and skips it.
    """
    for k in range(len(vector) - 1, -1, -1):
        pivot = matrix[k, k]
        if not pivot > 0.0:
            return False
        for i in range(k - 1, -1, -1):
            if matrix[k, i] != 0.0:
                ratio = matrix[k, i] / pivot
                for j in range(np.uint64(i + 1)):  # unsigned: no wrap-around test, so it vectorises
                    matrix[i, j] -= ratio * matrix[k, j]
                vector[i] -= ratio * vector[k]
    for k in range(len(vector)):
        rest = vector[k]
        for j in range(np.uint64(k)):
            rest -= matrix[k, j] * vector[j]
        vector[k] = rest / matrix[k, k]
    return True


@kernel
def _assemble(
    bounds: Bounds, pose: Array, work: Workspace, damping: float, curvature: float, step: Array
) -> None:
    matrix = work.factors
    for i in range(len(pose)):
        for k in range(np.uint64(i + 1)):
            matrix[i, k] = work.gauss_newton[i, k] + curvature * work.curvature[i, k]
        matrix[i, i] += damping
        step[i] = -work.gradient[i]
    for n in range(len(bounds.quaternions)):  # a stiff spring holds each one's length
        at = bounds.quaternions[n]
        stiffness = 0.0
        for i in range(at, at + 4):
            stiffness += 100.0 * (work.gauss_newton[i, i] + damping)
        for i in range(at, at + 4):
            for k in range(at, i + 1):
                matrix[i, k] += stiffness * pose[i] * pose[k]


@kernel
def _hold(matrix: Array, vector: Array, i: int, value: float) -> None:
    """Replace equation i by `x[i] = value`."""
    for k in range(len(vector)):
        row, col = (i, k) if k < i else (k, i)
        vector[k] -= matrix[row, col] * value
        matrix[row, col] = 0.0
    matrix[i, i], vector[i] = 1.0, value


@kernel
def _bounded_step(
    bounds: Bounds, pose: Array, work: Workspace, damping: float, curvature: float, step: Array
) -> bool:
    """The damped step, with every joint that would leave its range held on the limit."""
    held = np.empty(len(pose))  # the step of each held joint; NaN for the free ones
    for i in range(len(pose)):
        blocked = pose[i] <= bounds.lower[i] if work.gradient[i] > 0 else pose[i] >= bounds.upper[i]
        held[i] = 0.0 if blocked else np.nan
    for _ in range(8):
        _assemble(bounds, pose, work, damping, curvature, step)
        for i in range(len(pose)):
            if held[i] == held[i]:
                _hold(work.factors, step, i, held[i])
        if not _solve_in_place(work.factors, step):
            return False
        inside = True
        for i in range(len(pose)):
            allowed = clamp(step[i], bounds.lower[i] - pose[i], bounds.upper[i] - pose[i])
            if allowed != step[i]:
                held[i], inside = allowed, False
        if inside:
            break
    return True


@kernel
def _longest_turn(tree: Tree, step: Array) -> float:
    longest = 0.0
    for j in range(1, len(tree.kind)):
        if tree.kind[j] != SLIDE:
            for i in range(tree.column[j], tree.column[j] + tree.width[j]):
                if abs(step[i]) > longest:
                    longest = abs(step[i])
    return longest


@kernel
def minimise(
    tree: Tree, goal: Goal, bounds: Bounds, work: Workspace, pose: Array, tolerance: float
) -> float:
    """Move `pose` until a step gains less than `tolerance` of the cost, and return the cost."""
    step, trial = np.zeros(len(pose)), np.empty(len(pose))
    advance(bounds, pose, step, 0.0, pose)
    cost = evaluate(tree, goal, pose, work)
    scale = 1e-12
    for h in range(len(goal.weights)):
        scale += goal.weights[h]
    damping, curvature, moved = FIRST_DAMPING, 0.0, True
    for _ in range(MOST_ITERATIONS):
        if cost <= NEGLIGIBLE * scale or damping > MOST_DAMPING:
            break
        if moved:
            find_gradient(tree, goal, pose, work)
            flatten_gradient(bounds, pose, work.gradient)
            find_hessian(tree, goal, work)
        moved = False
        solved = _bounded_step(bounds, pose, work, damping * scale, curvature, step)
        if not solved:
            solved = _bounded_step(bounds, pose, work, damping * scale, 0.0, step)
        if not solved or _longest_turn(tree, step) > LONGEST_TURN:
            damping *= 4.0
            continue
        advance(bounds, pose, step, 1.0, trial)
        gain = cost - evaluate(tree, goal, trial, work)
        if gain > 0.0:
            for i in range(len(pose)):
                pose[i] = trial[i]
            curvature = 1.0 if gain < SLOW_GAIN * cost else 0.0
            cost, moved = cost - gain, True
        if abs(gain) <= tolerance * cost:
            break
        damping = clamp(damping * (0.2 if moved else 8.0), LEAST_DAMPING, np.inf)
    return cost
