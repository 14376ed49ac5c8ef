"""Many minimisations in one call: a return to Python takes about as long as one of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.kinematics import Tree, copy, entry, kernel
from ouro_ik.solving.kernels import gradient_descent, levenberg_marquardt
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import Goal, Scratch


class Batch(NamedTuple):
    """A set of poses to minimise. With targets for each, each frame starts from the one before.

    With one set of targets, or with springs for each, each pose is a start of its own.
    """

    targets: Array
    poses: Array  # moved to the minima
    costs: Array  # filled in
    tolerance: float
    resumes: bool = False  # the first pose is the minimum that the last batch ended on
    springs: Array = np.zeros((0, 2, 0))  # for each pose, the stiffnesses and then the centres


@kernel
def take_goal(batch: Batch, i: int, goal: Goal) -> None:
    """Give the goal the targets and springs of pose i, if that has its own."""
    if i < len(batch.targets):
        copy(batch.targets[i], goal.targets)
    if i < len(batch.springs):
        copy(batch.springs[i, 0], goal.stiffness)
        copy(batch.springs[i, 1], goal.centre)


def _over_batches(minimise: Callable[..., float]) -> Callable[..., None]:
    @entry
    def minimise_all(tree: Tree, goal: Goal, bounds: Bounds, work: Scratch, batch: Batch) -> None:
        """Move each pose of the batch to a minimum, and record its cost."""
        for i in range(len(batch.poses)):
            pose, follows = batch.poses[i], 0 < i < len(batch.targets) and not len(batch.springs)
            take_goal(batch, i, goal)
            if follows:
                copy(batch.poses[i - 1], pose)
            warm = follows or batch.resumes
            batch.costs[i] = minimise(tree, goal, bounds, work, pose, batch.tolerance, warm)

    return minimise_all


MINIMISERS = {
    "lm": _over_batches(levenberg_marquardt.minimise),
    "gradient": _over_batches(gradient_descent.minimise),
}
