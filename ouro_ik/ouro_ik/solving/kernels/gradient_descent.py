"""Gradient descent, q ← q − α ∇F, with an adaptive step α.

After a good step Δq, α is the Barzilai–Borwein estimate |Δq|² / (Δq · Δ∇F) of the inverse curvature
along it. It is halved until the cost falls below the worst of the last few.
"""

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.kinematics import Tree, copy, kernel
from ouro_ik.solving.kernels.bounds import Bounds, advance, clamp
from ouro_ik.solving.kernels.cost import Goal, Scratch, find_slope, settle

MAX_ITERATIONS = 5000
MEMORY = 20  # The progress is judged after this many steps, and the cost may rise in between.
MAX_STEP = 0.5  # rad or m
NEGLIGIBLE = 1e-22


@kernel
def minimise(
    tree: Tree, goal: Goal, bounds: Bounds, work: Scratch, pose: Array, tolerance: float, warm: bool
) -> float:
    """Move `pose` until `MEMORY` steps gain less than `tolerance` of the cost; return the cost.

    Nothing is kept from the frame before, so `warm` makes no difference.
    """
    gradient = work.gradient
    current, trial, previous = work.vectors[0], work.vectors[1], work.vectors[2]
    previous.fill(0.0)
    advance(bounds, pose, previous, 0.0, pose)
    best = ceiling = settle(tree, goal, bounds, pose, work)
    copy(pose, current)
    alpha = 1e-2
    for iteration in range(1, MAX_ITERATIONS):
        find_slope(tree, goal, bounds, current, work)
        travel = bend = steepest = 0.0
        for i in range(len(pose)):
            if iteration > 1:
                travel += (current[i] - trial[i]) ** 2
                bend += (current[i] - trial[i]) * (gradient[i] - previous[i])
            steepest = clamp(abs(gradient[i]), steepest, np.inf)
            previous[i] = gradient[i]
        if steepest == 0.0 or best <= NEGLIGIBLE:
            break
        alpha = clamp(travel / bend if bend > 0.0 else 2.0 * alpha, 0.0, MAX_STEP / steepest)
        while True:
            advance(bounds, current, gradient, -alpha, trial)
            cost = settle(tree, goal, bounds, trial, work)
            if cost < ceiling:
                break
            alpha /= 2.0
            if not alpha * steepest > 1e-14:
                return best
        current, trial = trial, current
        if cost < best:
            best = cost
            copy(current, pose)
        if iteration % MEMORY == 0:
            if ceiling - best <= tolerance * best:
                break
            ceiling = best + 0.5 * (cost - best) if cost > best else best
    return best
