"""How firmly the markers fix each degree of freedom: H⁻¹, for H = JᵀWJ + springs + λI."""

from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array, Indices
from ouro_ik.model.kinematics import Tree, add_jacobian, clear, copy, entry, kernel
from ouro_ik.solving.kernels.batches import Batch, take_goal
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import (
    Goal,
    Scratch,
    evaluate,
    find_hessian,
    find_slope,
    gradient_as_placed,
)
from ouro_ik.solving.kernels.levenberg_marquardt import assemble, factor, solve_factored

DAMPING = 1e-10  # m² per rad², so a variance is at most its inverse


class Linearised(NamedTuple):
    """What is found for each frame. An array without frames is not wanted, and costs no time."""

    steps: Array  # the Gauss–Newton step −H⁻¹g, as if there were no limits
    variances: Array  # the diagonal of H⁻¹
    inverses: Array  # all of it; if there is room for only one frame's, the last
    spreads: Array  # the diagonal of H⁻¹BH⁻¹, where B is the covariance of g
    jacobians: Array  # zeros, to which J is added


@kernel
def _invert(factors: Array, places: Indices, inverse: Array) -> None:
    """Invert Lᵀ D L row by row, from L · inverse = D⁻¹ L⁻ᵀ, and skip the zeros of a tree's L."""
    clear(inverse)
    for k in range(np.uint64(len(factors))):
        for a in range(places[k, k]):
            i = places[k, a]
            ratio = factors[k, i]
            for j in range(k):
                inverse[k, j] -= ratio * inverse[i, j]
        rest = 1.0 / factors[k, k]
        for i in range(k):
            inverse[i, k] = inverse[k, i]
            rest -= factors[k, i] * inverse[k, i]
        inverse[k, k] = rest


@kernel
def _add_sandwich(inverse: Array, middle: Array, diagonal: Array) -> None:
    """Add the diagonal of inverse · middle · inverse, given the lower triangle of the middle."""
    for a in range(len(middle)):
        for b in range(a + 1):
            if middle[a, b] != 0.0:
                gain = middle[a, b] * (1.0 if a == b else 2.0)
                for k in range(np.uint64(len(diagonal))):
                    diagonal[k] += gain * inverse[a, k] * inverse[b, k]


@entry
def linearise(
    tree: Tree,
    goal: Goal,
    bounds: Bounds,
    work: Scratch,
    batch: Batch,
    noise: Array,
    found: Linearised,
) -> None:
    """Fill in each frame's cost and `found`.

    For B, `noise` has each frame's weight² · variance: those of the markers, then of the springs.
    """
    step, handles = work.vectors[0], len(goal.weights)
    for i in range(len(batch.poses)):
        pose = batch.poses[i]
        take_goal(batch, i, goal)
        batch.costs[i] = evaluate(tree, goal, pose, work)
        find_slope(tree, goal, bounds, pose, work)
        find_hessian(tree, goal, work, 0.0)
        damping = DAMPING
        assemble(bounds, pose, work, damping, step)
        # Far from the origin, the sums round off by more than the damping.
        while not factor(work.factors, work.places) and damping < 1.0:
            damping *= 10.0
            assemble(bounds, pose, work, damping, step)
        if len(found.steps):
            solve_factored(work.factors, work.places, step)
            copy(step, found.steps[i])
        if len(found.variances):
            inverse = found.inverses[min(i, len(found.inverses) - 1)]
            _invert(work.factors, work.places, inverse)
            for k in range(len(pose)):
                found.variances[i, k] = inverse[k, k]
            if len(found.spreads):  # B is built as H is, with these weights.
                weights, springs = noise[i, :handles], noise[i, handles:]
                rows, offsets = goal.rows, goal.offsets
                noisy = Goal(goal.targets, weights, goal.tasked, springs, pose, rows, offsets)
                gradient_as_placed(tree, noisy, pose, work)
                find_hessian(tree, noisy, work, 0.0)
                _add_sandwich(inverse, work.hessian, found.spreads[i])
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
