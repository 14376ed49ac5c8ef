"""Steady the barely seen values of frames that come one at a time.

Only the past is known, so each such value is drawn to a running mean of what the markers say of it.
Several means run side by side, each forgetting half as fast as the one before. The one that is used
is the slowest that has predicted about as well as any, and never forgets faster than the value's
deviation allows.
"""

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.solving.problem import Anchor, Problem
from ouro_ik.solving.uncertainty.steadying import CHANCE_MISSES
from ouro_ik.solving.uncertainty.visibility import Examiner, Visibility, spring_stiffness

MEMORY = 0.99  # the share of the evidence on the noise and on the means that a frame leaves
SHARES = 2.0 ** -np.arange(10)[:, None]  # the least that each mean gives to a new frame


class Steadier:
    """The running means of one solver. Its problem's states must be plain poses."""

    def __init__(self, problem: Problem) -> None:
        self._problem, space = problem, problem.space
        self._examiner = Examiner(space.skeleton, problem.weights, space.tasked)
        self._squares = self._spare = self._count = 0.0
        self._means, self._trusts, self._misses = np.zeros((3, len(SHARES), len(space.lower)))

    def steadied(self, before: Array, raw: Array, targets: Array) -> Array:
        """Return the pose `raw`, or a steadier one that is nearer to the pose `before`."""
        problem, space = self._problem, self._problem.space
        points = targets[None, : len(problem.weights)]
        variances, squares, spare = self._examiner.measure(raw[None], points)
        self._squares, self._spare = MEMORY * self._squares + squares, MEMORY * self._spare + spare
        self._count = MEMORY * self._count + 1
        noise = float(np.sqrt(self._squares / self._spare)) if spare else 0.0
        seen = Visibility(variances, noise, self._examiner.short_lever(variances))
        is_known = self._trusts[-1] > 0
        if not (is_held := seen.barely_seen[0] | is_known).any():
            return raw

        # Noise takes a barely seen value to where its lever differs, so it is judged where it was.
        springs = spring_stiffness(space.model, problem.weights, raw, seen)
        near = space.nearest(before, raw)
        anchor = Anchor(near, springs * is_held)
        held = problem.descend(np.where(is_held, near, raw), targets, anchor=anchor).state
        seen = Visibility(self._examiner.measure(held[None], points)[0], noise, seen.short)
        if not (loose := seen.barely_seen[0]).any():
            self._trusts.fill(0.0)
            return raw
        said, trust = held + self._examiner.steps(held[None], points)[0], seen.trust[0]

        # A run starts from the value before it. That counts as one frame, if there was one.
        means = np.where(is_known, self._means + near - before, near)
        self._misses = (MEMORY * self._misses + trust * (said - means) ** 2) * is_known
        past = np.where(is_known, self._trusts, trust if self._count > 1 else seen.default_trust)
        self._trusts = ((1 - SHARES) * past + trust) * loose
        gains = trust / np.maximum(self._trusts, 1e-300)
        gains = np.minimum(gains, np.maximum(np.sqrt(trust), gains[-1]))
        self._means = np.clip(
            means + gains * (said - means), space.bounds.lower, space.bounds.upper
        )
        is_good = self._misses <= self._misses.min(axis=0) * (1 + CHANCE_MISSES / self._count)
        slowest = len(SHARES) - 1 - is_good[::-1].argmax(axis=0)
        centre = space.normalised(np.where(loose, self._means[slowest, range(len(raw))], held))
        state = problem.descend(centre, targets, anchor=Anchor(centre, springs * loose)).state
        pose: Array = space.to_poses(state[None], before)[0]
        self._means += pose - state  # They differ by whole turns, if at all.
        return pose
