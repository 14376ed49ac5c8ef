"""Many minimisations in one call: a return to Python takes about as long as one of them."""

from collections.abc import Callable
from typing import NamedTuple

from ouro_common.arrays import Array
from ouro_ik.model.kinematics import Tree, copy, entry
from ouro_ik.solving.kernels import gradient_descent, levenberg_marquardt
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import Goal, Scratch


class Batch(NamedTuple):
    """A set of poses to minimise. With targets for each, each frame starts from the one before.

    With one set of targets, each pose is a start of its own.
    """

    targets: Array
    poses: Array  # moved to the minima
    costs: Array  # filled in
    tolerance: float
    resumes: bool = False  # the first pose is the minimum that the last batch ended on


def _over_batches(minimise: Callable[..., float]) -> Callable[..., None]:
    @entry
    def minimise_all(tree: Tree, goal: Goal, bounds: Bounds, work: Scratch, batch: Batch) -> None:
        """Move each pose of the batch to a minimum, and record its cost."""
        for i in range(len(batch.poses)):
            pose, follows = batch.poses[i], 0 < i < len(batch.targets)
            if i < len(batch.targets):
                copy(batch.targets[i], goal.targets)
            if follows:
                copy(batch.poses[i - 1], pose)
            warm = follows or batch.resumes
            batch.costs[i] = minimise(tree, goal, bounds, work, pose, batch.tolerance, warm)

    return minimise_all


MINIMISERS = {
    "lm": _over_batches(levenberg_marquardt.minimise),
    "gradient": _over_batches(gradient_descent.minimise),
}
