"""How firmly the markers fix each degree of freedom: H⁻¹, for H = JᵀWJ + springs + λI."""

from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.kinematics import Tree, add_jacobian, copy, entry, kernel
from ouro_ik.solving.kernels.batches import Batch
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import Goal, Scratch, evaluate, find_gradient, find_hessian
from ouro_ik.solving.kernels.levenberg_marquardt import assemble, factor, solve_factored

DAMPING = 1e-10  # m² per rad², so a variance is at most its inverse


class Linearised(NamedTuple):
    """What is found for each frame. An array without frames is not wanted, and costs no time."""

    steps: Array  # the Gauss–Newton step −H⁻¹g, as if there were no limits
    variances: Array  # the diagonal of H⁻¹
    inverses: Array  # all of it
    jacobians: Array  # zeros, to which J is added


@kernel
def _invert(factors: Array, inverse: Array) -> None:
    """Invert Lᵀ D L row by row, from L · inverse = D⁻¹ L⁻ᵀ, and skip the zeros of a tree's L."""
    inverse.fill(0.0)
    for k in range(len(factors)):
        for i in range(k):
            if factors[k, i] != 0.0:
                ratio = factors[k, i] / factors[k, k]
                for j in range(np.uint64(k)):
                    inverse[k, j] -= ratio * inverse[i, j]
        rest = 1.0
        for i in range(k):
            inverse[i, k] = inverse[k, i]
            rest -= factors[k, i] * inverse[k, i]
        inverse[k, k] = rest / factors[k, k]


@entry
def linearise(
    tree: Tree,
    goal: Goal,
    bounds: Bounds,
    work: Scratch,
    batch: Batch,
    springs: Array,
    found: Linearised,
) -> None:
    """Fill in each frame's cost and `found`. `springs` has each one's stiffnesses and centres."""
    step = work.vectors[0]
    for i in range(len(batch.poses)):
        pose = batch.poses[i]
        copy(batch.targets[i], goal.targets)
        copy(springs[i, 0], goal.stiffness)
        copy(springs[i, 1], goal.centre)
        batch.costs[i] = evaluate(tree, goal, pose, work)
        find_gradient(tree, goal, pose, work)
        find_hessian(tree, goal, work, 0.0)
        damping = DAMPING
        assemble(bounds, pose, work, damping, step)
        while not factor(work.factors) and damping < 1.0:  # Far from the origin, sums round off.
            damping *= 10.0
            assemble(bounds, pose, work, damping, step)
        if len(found.steps):
            solve_factored(work.factors, step)
            copy(step, found.steps[i])
        if len(found.variances):
            inverse = found.inverses[i] if len(found.inverses) else work.hessian
            _invert(work.factors, inverse)
            for k in range(len(pose)):
                found.variances[i, k] = inverse[k, k]
        if len(found.jacobians):
            add_jacobian(tree, pose, work.placed, found.jacobians[i])


@entry
def smooth(weights: Array, pulls: Array, links: Array, priors: Array) -> None:
    """Find what all the other frames say of each x, in Σ weight · x² − 2 pull · x + link · Δx².

    `priors` starts as zeros, and gets that as a weight and a pull for each frame. Through a link l,
    a neighbour's weight w and pull count by the share l / (l + w).
    """
    count = len(weights)
    for backward in range(2):
        weight = pull = 0.0
        for n in range(count - 1):
            t, onward = (count - 1 - n, count - 2 - n) if backward else (n, n + 1)
            weight, pull, link = weight + weights[t], pull + pulls[t], links[min(t, onward)]
            share = link / (link + weight)
            weight, pull = share * weight, share * pull
            priors[0, onward] += weight
            priors[1, onward] += pull
