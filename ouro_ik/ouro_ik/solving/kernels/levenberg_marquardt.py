"""Levenberg–Marquardt within limits.

Each step solves (H + λI)·step = −g, where g is the gradient and H is JᵀJ or the whole Hessian. λ
falls fivefold after a step that lowers the cost, and rises eightfold after one that does not.

Markers never fit a model exactly, and what is left over slows Gauss–Newton steps to a crawl. So,
once a step gains little, the curvature term joins the model wherever the sum stays positive.

Loops are closed again after every step, so only poses that meet the constraints are compared. Stiff
springs keep the steps along those poses.
"""

import math

import numpy as np

from ouro_common.arrays import Array, Indices
from ouro_ik.model.kinematics import SLIDE, Tree, copy, kernel
from ouro_ik.solving.kernels.bounds import Bounds, advance, clamp, flatten_gradient
from ouro_ik.solving.kernels.cost import (
    Goal,
    Scratch,
    cost_as_placed,
    find_hessian,
    find_slope,
    gradient_as_placed,
    settle,
    total_weight,
)

MAX_ITERATIONS = 200
MAX_TURN = 1.0  # rad per step: a linear model says nothing about more
MAX_PREDICTED_TURN = 0.3  # rad
SLOW_GAIN = 0.8  # of the cost, per step
# After a smaller gain, the old factors can tell whether the next step is the last.
SMALL_GAIN = 0.05
FAST_GAIN = 0.02  # of the step before; while the gains fall this fast, the old factors serve
# A fit that is worse than this cost per unit weight, 10 cm, is not finished any less finely.
MAX_REFERENCE_COST = 1e-2
NEGLIGIBLE = 1e-22  # cost per unit weight: 10 pm
# These four are relative to the sum of the weights.
MIN_DAMPING = 1e-7
INITIAL_DAMPING = 1e-5
MAX_DAMPING = 1e9
MIN_PIVOT = 5e-6  # a pivot that is more than damping
LOOP_STIFFNESS = 100.0  # times the visible markers' weight


@kernel
def factor(matrix: Array, places: Indices) -> bool:
    """Factor a lower triangle in place as Lᵀ D L; false if it is not positive definite.

    Eliminating from the leaves to the root keeps every zero of a tree's matrix. Row k of `places`
    gets the columns of L's other numbers in that row, and in its own place k, how many there are.
    Indices without a sign need no test for wrapping around, so they are faster.
    """
    for k in range(len(matrix) - 1, -1, -1):
        row, count = np.uint64(k), 0
        if not matrix[row, row] > 0.0:
            return False
        for i in range(row):
            places[row, np.uint64(count)] = i
            count += matrix[row, i] != 0.0
        places[row, row], gain = count, 1.0 / matrix[row, row]
        for a in range(count - 1, -1, -1):
            i = places[row, np.uint64(a)]
            ratio = matrix[row, i] * gain
            for b in range(np.uint64(a + 1)):
                matrix[i, places[row, b]] -= ratio * matrix[row, places[row, b]]
            matrix[row, i] = ratio
    return True


@kernel
def solve_factored(factors: Array, places: Indices, vector: Array) -> None:
    """Solve Lᵀ D L · x = vector in place, with the results of `factor`."""
    for k in range(len(vector) - 1, -1, -1):
        row = np.uint64(k)
        value = vector[row]
        for a in range(places[row, row]):
            vector[places[row, a]] -= value * factors[row, places[row, a]]
        vector[row] = value / factors[row, row]
    for k in range(len(vector)):
        row = np.uint64(k)
        rest = vector[row]
        for a in range(places[row, k]):
            rest -= factors[row, places[row, a]] * vector[places[row, a]]
        vector[row] = rest


@kernel
def assemble(bounds: Bounds, pose: Array, work: Scratch, damping: float, step: Array) -> None:
    """Set up (H + λI + Σ k · u uᵀ)·step = −g, with a stiff k for each quaternion and normal u."""
    matrix = work.factors
    copy(work.hessian, matrix)
    for i in range(len(pose)):
        matrix[i, i] += damping
        step[i] = -work.gradient[i]
    normals, stiffness = work.placed.normals, LOOP_STIFFNESS * (work.spread[0, 3, 3] + damping)
    for r in range(len(normals)):
        for i in range(len(pose)):
            if normals[r, i] != 0.0:
                for k in range(np.uint64(i + 1)):
                    matrix[i, k] += stiffness * normals[r, i] * normals[r, k]
    for n in range(len(bounds.quaternions)):
        at = bounds.quaternions[n]
        stiffness = 0.0
        for i in range(at, at + 4):
            stiffness += 100.0 * (abs(work.hessian[i, i]) + damping)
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
def _is_blocked(bounds: Bounds, pose: Array, gradient: Array, i: int) -> bool:
    """Tell whether joint i is on a limit, with its way downhill leading past that."""
    return bool(pose[i] <= bounds.lower[i] if gradient[i] > 0 else pose[i] >= bounds.upper[i])


@kernel
def _bounded_step(bounds: Bounds, pose: Array, work: Scratch, damping: float, step: Array) -> bool:
    """Solve (H + λI)·step = −g, with every joint that would leave its range held on the limit."""
    held = work.vectors[2]  # It has each held joint's step, and NaN for a free one.
    for i in range(len(pose)):
        held[i] = 0.0 if _is_blocked(bounds, pose, work.gradient, i) else np.nan
    for _ in range(8):
        assemble(bounds, pose, work, damping, step)
        for i in range(len(pose)):
            if not math.isnan(held[i]):
                _hold(work.factors, step, i, held[i])
        if not factor(work.factors, work.places):
            return False
        solve_factored(work.factors, work.places, step)
        inside = True
        for i in range(len(pose)):
            allowed = clamp(step[i], bounds.lower[i] - pose[i], bounds.upper[i] - pose[i])
            if allowed != step[i]:
                held[i], inside = allowed, False
        if inside:
            break
    return True


@kernel
def _repeat_step(bounds: Bounds, pose: Array, work: Scratch, step: Array) -> float:
    """Solve for a step with the last factors, and return the gain −g·step that they predict.

    It is infinite if other joints are now held, since the factors then no longer apply.
    """
    held = work.vectors[2]
    for i in range(len(pose)):
        if _is_blocked(bounds, pose, work.gradient, i) == math.isnan(held[i]):
            return np.inf
        step[i] = -work.gradient[i] if math.isnan(held[i]) else 0.0
    solve_factored(work.factors, work.places, step)
    gain = 0.0
    for i in range(len(pose)):
        gain -= work.gradient[i] * step[i]
    return gain


@kernel
def _longest_turn(tree: Tree, slopes: Array, step: Array) -> float:
    """Return the largest |slope · step| of any turning column, in radians."""
    longest = 0.0
    for j in range(1, len(tree.kind)):
        if tree.kind[j] != SLIDE:
            for c in range(tree.column[j], tree.column[j] + tree.width[j]):
                longest = max(longest, abs(slopes[c] * step[tree.column_dof[c]]))
    return longest


@kernel
def _is_determined(work: Scratch) -> bool:
    """Tell whether the markers, and not the damping, settled every joint that carries any."""
    for i in range(len(work.gradient)):
        if work.hessian[i, i] != 0.0 and not work.factors[i, i] > MIN_PIVOT * work.spread[0, 3, 3]:
            return False
    return True


@kernel
def _predict(tree: Tree, goal: Goal, bounds: Bounds, work: Scratch, pose: Array) -> float:
    """Step by the factors of the frame before, and return the cost; or NaN if that is no gain."""
    step, trial = work.vectors[0], work.vectors[1]
    before = cost_as_placed(tree, goal, pose, work.placed.points)
    gradient_as_placed(tree, goal, pose, work)
    flatten_gradient(bounds, pose, work.placed.normals, work.gradient)
    if _repeat_step(bounds, pose, work, step) == np.inf:
        return np.nan
    advance(bounds, pose, step, 1.0, trial)
    cost = settle(tree, goal, bounds, trial, work)
    if not cost < before or _longest_turn(tree, work.placed.slopes, step) > MAX_PREDICTED_TURN:
        return np.nan
    copy(trial, pose)
    return cost


@kernel
def minimise(
    tree: Tree, goal: Goal, bounds: Bounds, work: Scratch, pose: Array, tolerance: float, warm: bool
) -> float:
    """Move `pose` until a step gains less than `tolerance` of the cost, and return the cost.

    `warm` says that `work` is as the frame before left it, and `pose` that frame's minimum.
    """
    step, trial = work.vectors[0], work.vectors[1]
    damping, curvature, gain, moved = MIN_DAMPING, 1.0, np.inf, True
    cost = _predict(tree, goal, bounds, work, pose) if warm and _is_determined(work) else np.nan
    if math.isnan(cost):
        step.fill(0.0)
        advance(bounds, pose, step, 0.0, pose)
        cost, damping, curvature = settle(tree, goal, bounds, pose, work), INITIAL_DAMPING, 0.0
    scale = total_weight(tree, goal)
    for _ in range(MAX_ITERATIONS):
        if cost <= NEGLIGIBLE * scale or damping > MAX_DAMPING:
            break
        is_last = repeats = False
        enough = tolerance * min(cost, MAX_REFERENCE_COST * scale)
        if moved:
            find_slope(tree, goal, bounds, pose, work)
            if gain < SMALL_GAIN * cost:  # The last steps need no new Hessian.
                hope = _repeat_step(bounds, pose, work, step)
                is_last, repeats = hope <= enough, hope <= max(enough, FAST_GAIN * gain)
            if not repeats:
                find_hessian(tree, goal, work, curvature)
        moved = False
        solved = repeats or _bounded_step(bounds, pose, work, damping * scale, step)
        if not solved and curvature:
            curvature = 0.0
            find_hessian(tree, goal, work, curvature)
            continue
        if not solved or _longest_turn(tree, work.placed.slopes, step) > MAX_TURN:
            damping *= 4.0
            continue
        advance(bounds, pose, step, 1.0, trial)
        gain = cost - settle(tree, goal, bounds, trial, work)
        if gain > 0.0:
            copy(trial, pose)
            curvature = 1.0 if gain < SLOW_GAIN * cost else 0.0
            cost, moved = cost - gain, True
        if is_last or abs(gain) <= enough:
            break
        damping = clamp(damping * (0.2 if moved else 8.0), MIN_DAMPING, np.inf)
    return cost
