"""How firmly the markers fix each degree of freedom: the diagonal of (JᵀJ + λI)⁻¹."""

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.kinematics import Tree, copy, entry, kernel
from ouro_ik.solving.kernels.batches import Batch
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import Goal, Scratch, evaluate, find_gradient, find_hessian
from ouro_ik.solving.kernels.levenberg_marquardt import assemble, factor

DAMPING = 1e-10  # m² per rad², so a variance is at most its inverse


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
def find_variances(
    tree: Tree, goal: Goal, bounds: Bounds, work: Scratch, batch: Batch, variances: Array
) -> None:
    """Fill in each frame's cost, and its variances per m² of noise in the markers."""
    for i in range(len(batch.poses)):
        pose = batch.poses[i]
        copy(batch.targets[i], goal.targets)
        copy(pose, goal.centre)
        batch.costs[i] = evaluate(tree, goal, pose, work)
        find_gradient(tree, goal, pose, work)
        find_hessian(tree, goal, work, 0.0)
        damping = DAMPING
        assemble(bounds, pose, work, damping, work.vectors[0])
        while not factor(work.factors) and damping < 1.0:  # Far from the origin, sums round off.
            damping *= 10.0
            assemble(bounds, pose, work, damping, work.vectors[0])
        _invert(work.factors, work.hessian)
        for k in range(len(pose)):
            variances[i, k] = work.hessian[k, k]
