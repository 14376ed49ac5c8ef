"""A linear model of how a pose would move if its markers did."""

from collections.abc import Collection

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.kernels.batches import Batch
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import Goal, new_scratch
from ouro_ik.solving.kernels.variance import Linearised, linearise

_NO_NOISE = np.zeros((0, 0))


class LinearModel:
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
        endless = np.full(dofs, np.inf)
        self._bounds = Bounds(-endless, endless, chain.quaternions[:, 0].copy())

    def steps(self, poses: Array, points: Array, springs: Array) -> Array:
        """Return the step from each pose to the best one, as if there were no limits."""
        return self.linearised(poses, points, springs, {"steps"})[0].steps

    def linearised(
        self,
        poses: Array,
        points: Array,
        springs: Array,
        wanted: Collection[str],
        noise: Array = _NO_NOISE,
    ) -> tuple[Linearised, Array]:
        """Return the `wanted` fields of the linear model, and each frame's cost."""
        frames, dofs = poses.shape
        counts = [frames * (name in wanted) for name in Linearised._fields]
        counts[2] = max(counts[2], 1)
        shapes = (dofs,), (dofs,), (dofs, dofs), (dofs,), (points.shape[1], 3, dofs)
        found = Linearised(*(np.zeros((n, *s)) for n, s in zip(counts, shapes, strict=True)))
        points, poses, springs = map(np.ascontiguousarray, (points, poses, springs))
        batch = Batch(points, poses, np.empty(frames), 0.0, springs=springs)
        linearise(self._tree, self._goal, self._bounds, self._work, batch, noise, found)
        return found, batch.costs
