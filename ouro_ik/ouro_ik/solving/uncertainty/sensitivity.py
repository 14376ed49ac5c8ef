"""A linear model of how a pose would move if its markers did."""

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.kernels.batches import Batch
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import Goal, new_scratch
from ouro_ik.solving.kernels.variance import Linearised, linearise


class Sensitivity:
    """The model for one skeleton and its weights. Two threads must not use it at once.

    Each method takes some frames' poses, their markers, and their springs: (frames, 2, dofs) with
    the stiffnesses and then the centres.
    """

    def __init__(self, skeleton: Skeleton, weights: Array) -> None:
        chain, dofs = skeleton.chain, len(skeleton.dof_names)
        self._tree, self._work = chain.tree, new_scratch(chain.tree, dofs)
        no_tasks, no_rows = np.zeros(0, np.int64), (np.zeros((0, dofs)), np.zeros(0))
        points, pulls = np.empty((len(weights), 3)), np.zeros((2, dofs))
        self._goal = Goal(points, weights, no_tasks, pulls[0], pulls[1], *no_rows)
        self._bounds = Bounds(np.zeros(dofs), np.zeros(dofs), chain.quaternions[:, 0].copy())

    def steps(self, poses: Array, points: Array, springs: Array) -> Array:
        """Return the step from each pose to the best one, as if there were no limits."""
        return self._run(poses, points, springs, (1, 0, 0, 0))[0].steps

    def variances(self, poses: Array, points: Array, springs: Array) -> tuple[Array, Array]:
        """Return the variances per m² of noise, if the weights are 1, and each frame's cost."""
        found, costs = self._run(poses, points, springs, (0, 1, 0, 0))
        return found.variances, costs

    def whole(self, poses: Array, points: Array, springs: Array) -> Linearised:
        return self._run(poses, points, springs, (1, 1, 1, 1))[0]

    def _run(
        self, poses: Array, points: Array, springs: Array, wanted: tuple[int, int, int, int]
    ) -> tuple[Linearised, Array]:
        frames, dofs = poses.shape
        shapes = (dofs,), (dofs,), (dofs, dofs), (points.shape[1], 3, dofs)
        sizes = ((frames * n, *shape) for n, shape in zip(wanted, shapes, strict=True))
        found = Linearised(*map(np.zeros, sizes))
        points, poses, springs = map(np.ascontiguousarray, (points, poses, springs))
        batch = Batch(points, poses, np.empty(frames), 0.0)
        linearise(self._tree, self._goal, self._bounds, self._work, batch, springs, found)
        return found, batch.costs
