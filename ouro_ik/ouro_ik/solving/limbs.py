"""A limb cut out of its skeleton, which is several times quicker to solve than the whole."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.random import Generator

from ouro_common.arrays import Array, Flags
from ouro_ik.model.kinematics import SLIDE, Tree
from ouro_ik.solving.kernels.batches import MINIMISERS, Batch
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import Goal, new_scratch
from ouro_ik.solving.pose_space import PoseSpace
from ouro_ik.solving.problem import COARSE, Minimum, Problem

DRAWN_ANGLES = 24  # One try draws this many angles, so a small limb gets several starts.
MAX_STARTS = 4
# The rest of the body may still make up for a limb that adds this share of the cost.
MAX_COST_RISE = 0.3


class _Cut:
    """The part of a tree that is a node and all beyond it. It never changes."""

    def __init__(self, space: PoseSpace, node: int) -> None:
        chain, bounds = space.model.chain, space.bounds
        nodes = space.below[node]
        tree, members = chain.tree, np.flatnonzero(nodes)
        # Nodes come depth first, so a limb's joints are one run, and so are their columns.
        first = chain.node_joint[: members[0]].max(initial=0) + 1
        joints = slice(first, max(chain.node_joint[members].max() + 1, first))
        start = tree.width[:first].sum()
        columns = slice(start, start + tree.width[joints].sum())
        self.base = tree.parent[joints][:1].sum()
        self.handles = np.flatnonzero(
            (tree.handle_joint >= first) & (tree.handle_joint < joints.stop)
        )
        self.dofs, column_dof = np.unique(tree.column_dof[columns], return_inverse=True)

        rows = np.arange(first - 1, joints.stop)  # The first stands in for the world.
        steps = tree.steps[(tree.steps[:, 1] >= start) & (tree.steps[:, 1] < columns.stop)]
        steps[:, 1] -= start
        self.tree = Tree(
            kind=tree.kind[rows],
            parent=np.maximum(tree.parent[rows] - rows[0], 0),
            column=tree.column[rows] - start,
            width=tree.width[rows] * (rows >= first),
            axis=tree.axis[rows],
            origin=tree.origin[rows],
            column_parent=np.maximum(tree.column_parent[columns] - start, -1),
            column_dof=column_dof,
            column_curves=tree.column_curves[columns.start : columns.stop + 1],
            curve_pieces=tree.curve_pieces,
            pieces=tree.pieces,
            steps=steps,
            loops=tree.loops[:0],
            handle_joint=tree.handle_joint[self.handles] - rows[0],
            handle_offset=tree.handle_offset[self.handles],
        )
        quaternions = np.flatnonzero((self.dofs[:, None] == bounds.quaternions).any(axis=1))
        self.bounds = Bounds(bounds.lower[self.dofs], bounds.upper[self.dofs], quaternions)
        self.inside = nodes[chain.dof_node[self.dofs]]  # Others drive a joint from outside.
        self.turns = chain.dof_kind[self.dofs] != SLIDE
        self.is_plain = ~chain.dof_drives[self.dofs]
        self.least, most = space.restart_range[:, self.dofs]
        self.widths = most - self.least


_CUTS: WeakKeyDictionary[PoseSpace, dict[int, _Cut]] = WeakKeyDictionary()


class Limb:
    """A node and all beyond it. Only its markers count, not loops or other terms of the cost."""

    def __init__(self, problem: Problem, node: int) -> None:
        cuts = _CUTS.setdefault(problem.space, {})
        self._cut = cut = cuts[node] = cuts.get(node) or _Cut(problem.space, node)
        self._tree = cut.tree._replace(origin=cut.tree.origin.copy())
        count, weights = len(cut.dofs), problem.weights[cut.handles]
        no_pull, no_rows = np.zeros(count), (np.zeros((0, count)), np.zeros(0))
        points, no_tasks = np.empty((len(weights), 3)), np.zeros(0, np.int64)
        self._goal = Goal(points, weights, no_tasks, no_pull, no_pull, *no_rows)
        self._work = new_scratch(self._tree, count)

    def restarted(
        self, best: Minimum, targets: Array, frames: Array, observed: Flags, random: Generator
    ) -> Array | None:
        """Return the best other minimum that a few random starts reach, if it is promising.

        The rest of the body stays where its joints' `frames` have it, and so do the limb's degrees
        of freedom that no marker has `observed`.
        """
        cut = self._cut
        moving, pose = observed[cut.dofs] & cut.inside, best.state[cut.dofs]
        if not (count := int(np.count_nonzero(moving))):
            return None
        # A plain hinge by itself has one minimum on its circle, so only a limit can hide a better.
        is_inside = (cut.bounds.lower < pose) & (pose < cut.bounds.upper)
        if count == 1 and (cut.is_plain & is_inside)[moving].all():
            return None
        shares = random.random((1 + min(-(-DRAWN_ANGLES // count), MAX_STARTS), len(pose)))
        poses = np.where(moving & cut.turns, cut.least + shares * cut.widths, pose)
        poses[0] = pose
        self._tree.origin[0] = frames[cut.base]
        batch = Batch(targets[cut.handles][None], poses, np.empty(len(poses)), COARSE)
        bounds = cut.bounds.holding(pose, ~moving)
        MINIMISERS["lm"](self._tree, self._goal, bounds, self._work, batch)
        rises = enumerate(((batch.costs - batch.costs[0]) / best.cost).tolist())
        others = [(rise, i) for i, rise in rises if abs(rise) > 2 * COARSE and rise < MAX_COST_RISE]
        if not others:
            return None
        state = best.state.copy()
        state[cut.dofs] = poses[min(others)[1]]
        return state
