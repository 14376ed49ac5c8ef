"""Escape local minima: place the body as a whole, then restart each limb from random angles."""

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_ik.model.kinematics import SLIDE
from ouro_ik.solving.problem import COARSE, Anchor, Minimum, Problem

WORTHWHILE = 1e-3  # share of the cost that another minimum must save
EXACT = 1e-14  # cost per unit weight that counts as none: a tenth of a micrometre
FEWEST_TRIES = 32


class Search:
    """Seeded, so the same input always gives the same poses."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._random = np.random.default_rng(0)
        self._exact = EXACT * float(problem.weights.sum())
        self._turn = 0

        model = problem.space.model
        self._floating = model.chain.floating
        below = np.eye(len(model.nodes), dtype=bool)
        for index in range(len(model.nodes) - 1, 0, -1):
            below[model.nodes[index].parent] |= below[index]
        dof_node = model.chain.dof_node
        turning = np.unique(dof_node[model.chain.dof_kind != SLIDE])
        self._limbs = below[np.ix_(turning, dof_node)]  # each node's joints, and all beyond it
        self._carries = below[dof_node][:, [handle.node for handle in model.handles]]

    def from_scratch(self, start: Array, targets: Array) -> Minimum:
        if self._floating.any():
            start = self._problem.descend(start, targets, COARSE, moving=self._floating).state
        return self.thoroughly(self._problem.descend(start, targets), targets)

    def thoroughly(self, best: Minimum, targets: Array) -> Minimum:
        """Go round the limbs until a long run of tries finds nothing better."""
        patience = max(FEWEST_TRIES, 2 * len(self._limbs))
        while (better := self.briefly(best, targets, patience)) is not best:
            best = better
        return best

    def briefly(self, best: Minimum, targets: Array, tries: int) -> Minimum:
        """The first better minimum within so many tries, or else `best` itself."""
        if best.cost <= self._exact or len(self._limbs) == 0:
            return best
        observed = self._carries @ ((self._problem.weights > 0) & ~np.isnan(targets[:, 0]))
        for _ in range(tries):
            self._turn += 1
            limb = self._limbs[self._turn % len(self._limbs)] & observed
            if limb.any() and (other := self._try(best, targets, limb)) is not best:
                return other
        return best

    def _try(self, best: Minimum, targets: Array, limb: Flags) -> Minimum:
        descend, space = self._problem.descend, self._problem.space
        bar = best.cost * (1 - WORTHWHILE) - self._exact / 2
        other = descend(
            space.scattered(best.state, limb, self._random), targets, COARSE, moving=limb
        )
        if abs(other.cost - best.cost) > 2 * COARSE * best.cost:  # a new minimum: free every joint
            other = descend(other.state, targets, COARSE)
        if not other.cost < bar:
            return best
        # Joints that no marker determines go back to their angles from before the restart.
        home = Anchor(space.nearest(best.state, other.state), WORTHWHILE * best.cost)
        other = descend(descend(other.state, targets, anchor=home).state, targets)
        return other if other.cost < bar else best
