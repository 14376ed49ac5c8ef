"""Escape local minima: place the body as a whole, then restart each limb from random angles.

The body first moves as one rigid piece, which settles its heading. Each limb is then cut out of the
skeleton and restarted, until a long run of tries finds nothing better. No search guarantees the
best pose.
"""

from functools import cache

import numpy as np

from ouro_common.arrays import Array, Flags, Indices
from ouro_ik.model.kinematics import SLIDE
from ouro_ik.solving.limbs import Limb
from ouro_ik.solving.problem import COARSE, Anchor, Minimum, Problem

MIN_GAIN = 1e-3  # share of the cost that another minimum must save
EXACT = 1e-14  # This cost per unit weight, a tenth of a micrometre, counts as none.
MIN_TRIES = 16
FAR_SHARE = 0.125  # Unless more of a limb's markers are far off, it is not the wrong way round.
TRIES_IF_FAR = 2  # for each joint between a far marker and the root
MAX_TRIES_IF_FAR = 32
MAX_RANGE_EXCESS = 0.2  # rad further outside a coordinate's declared range that a restart may end


class Search:
    """A random search that is seeded, so the same input always gives the same poses."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._random = np.random.default_rng(0)
        self._exact = EXACT * float(problem.weights.sum())
        self._turn = 0

        model = problem.space.model
        self._floating = model.chain.floating
        below = problem.space.below
        dof_node = model.chain.dof_node
        carriers = np.array([handle.node for handle in model.handles], dtype=np.int64)
        turning = np.unique(dof_node[model.chain.dof_kind != SLIDE])
        self._limbs = below[np.ix_(turning, dof_node)]  # A limb is a node and all beyond it.
        self._cut_out = cache(lambda limb: Limb(problem, int(turning[limb])))
        self._limb_carries = below[np.ix_(turning, carriers)]
        self._limb_carries[self._limbs @ self._floating] = False  # The whole body is no limb.
        self._carries = below[dof_node][:, carriers]

    def from_scratch(self, start: Array, targets: Array) -> Minimum:
        if self._floating.any():
            start = self._problem.descend(start, targets, COARSE, moving=self._floating).state
        return self.thoroughly(self._problem.descend(start, targets), targets)

    def thoroughly(self, best: Minimum, targets: Array) -> Minimum:
        """Go round the limbs until a long run of tries finds nothing better."""
        patience = max(MIN_TRIES, len(self._limbs))
        while (better := self.briefly(best, targets, patience)) is not best:
            best = better
        return best

    def briefly(self, best: Minimum, targets: Array, tries: int) -> Minimum:
        """Return the first better minimum that so many tries of one limb each find, or `best`."""
        if len(self._limbs) == 0:
            return best
        turns = range(self._turn + 1, self._turn + 1 + tries)
        self._turn += tries
        return self._first_better(best, targets, np.mod(turns, len(self._limbs)))

    def near(self, best: Minimum, targets: Array, handles: Flags) -> Minimum:
        """Restart the limbs that carry these handles, until that finds nothing better."""
        far, carried = self._limb_carries[:, handles].sum(axis=1), self._limb_carries.sum(axis=1)
        limbs = np.tile(np.flatnonzero(far > FAR_SHARE * carried), TRIES_IF_FAR)
        while (better := self._first_better(best, targets, limbs[:MAX_TRIES_IF_FAR])) is not best:
            best = better
        return best

    def _first_better(self, best: Minimum, targets: Array, limbs: Indices) -> Minimum:
        if best.cost <= self._exact:
            return best
        seen = self._problem.visible(targets)
        # A task that outweighs all the markers at a metre leaves its coordinate no other minimum.
        is_open = self._problem.task_stiffness(seen) < self._problem.weights @ seen
        observed = (self._carries @ seen) & is_open
        limbs = limbs[(self._limbs @ observed)[limbs]]
        frames = self._problem.space.model.chain.joint_tracks(best.state[None])[0]
        for limb in limbs:
            state = self._cut_out(limb).restarted(best, targets, frames, observed, self._random)
            if state is not None and (other := self._if_better(best, targets, state)) is not best:
                return other
        return best

    def _if_better(self, best: Minimum, targets: Array, state: Array) -> Minimum:
        descend, space = self._problem.descend, self._problem.space
        bar = best.cost * (1 - MIN_GAIN) - self._exact / 2
        other = descend(state, targets, COARSE)
        if not other.cost < bar:
            return best
        # Joints that no marker determines go back to their angles from before the restart.
        home = Anchor(space.nearest(best.state, other.state), MIN_GAIN * best.cost)
        other = descend(descend(other.state, targets, anchor=home).state, targets)
        range_excess = space.range_excess(space.nearest(other.state, best.state))
        is_plausible = range_excess <= space.range_excess(best.state) + MAX_RANGE_EXCESS
        return other if other.cost < bar and is_plausible else best
