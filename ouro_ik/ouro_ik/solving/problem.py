"""What is minimised in each frame, and the descent to the nearest minimum."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Array, Flags
from ouro_common.wording import listing
from ouro_ik.errors import IKError
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.kernels import cost, gradient_descent, levenberg_marquardt
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import Goal
from ouro_ik.solving.pose_space import PoseSpace

FINE = 1e-6  # a step that gains less than this share of the cost is the last
COARSE = 1e-3

_METHODS = {"lm": levenberg_marquardt.minimise, "gradient": gradient_descent.minimise}
_HEAVIEST = 1e12
_NUDGE = 1e-6
_MOST_RELINEARISATIONS = 50


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What to minimise, and how.

    The cost of a frame is Σ weight · distance² over the visible markers, in m², plus the terms
    `rest`, `smooth` and `objective`.

    Attributes:
        method: "lm" (Levenberg–Marquardt) or "gradient".
        limits: Whether the joint limits hold.
        weights: By handle, or by a pattern such as "L*". The other handles weigh 1.
        rest: The cost of a radian² from the initial pose, in m². A free root is left alone.
        smooth: The cost of a radian² or metre² from the neighbouring frame, in m².
        objective: A function of the pose. The squares of what it returns join the cost.
        euler: Solve ball joints in their written angles, not as quaternions.
    """

    method: Literal["lm", "gradient"] = "lm"
    limits: bool = True
    weights: Mapping[str, float] | None = None
    rest: float = 0.0
    smooth: float = 0.0
    objective: Callable[[Array], ArrayLike] | None = None
    euler: bool = False

    def __post_init__(self) -> None:
        if self.method not in _METHODS:
            raise IKError(f"No method is named {self.method!r}. Choose from {listing(_METHODS)}.")
        weights = [("rest", self.rest), ("smooth", self.smooth), *(self.weights or {}).items()]
        for name, weight in weights:
            if not 0 <= weight <= _HEAVIEST:
                raise IKError(f"The weight of {name} is {weight}; give 0 to {_HEAVIEST:g}.")

    def handle_weights(self, skeleton: Skeleton) -> Array:
        """Each handle's weight.

        Args:
            skeleton: The body whose handles `weights` names.
        """
        names = skeleton.handle_names
        weights = np.ones(len(names))
        for pattern, weight in (self.weights or {}).items():
            matches = [name == pattern for name in names]
            if not any(matches):
                matches = [fnmatchcase(name.lower(), pattern.lower()) for name in names]
            if not any(matches):
                raise IKError(f"No handle matches {pattern!r}. Choose from {listing(names)}.")
            weights[matches] = weight
        if not weights.any():
            raise IKError("No handle has any weight, so there is nothing to follow.")
        return weights


class Minimum(NamedTuple):
    state: Array
    cost: float


class Anchor(NamedTuple):
    """A pull toward `state`, of `weight` per squared radian."""

    state: Array
    weight: float


class Problem:
    """One skeleton under one `Settings`. Not for use by two threads at once."""

    def __init__(self, skeleton: Skeleton, settings: Settings) -> None:
        self.space = space = PoseSpace(skeleton, settings.limits, settings.euler)
        self.weights = settings.handle_weights(skeleton)
        self._minimise = _METHODS[settings.method]
        self._objective = settings.objective
        self._tree = space.model.chain.tree
        self._work = cost.new_workspace(self._tree)
        self._initial_pose = skeleton.initial_pose
        self._rest_state = space.to_state(self._initial_pose)
        self._metric = space.radians_per_unit() ** 2
        self._rest = settings.rest * self._metric * ~space.model.chain.floating
        self._has_rest = settings.rest > 0
        self._no_rows = np.zeros((0, len(self._rest_state))), np.zeros(0)

    def descend(
        self,
        start: Array,
        targets: Array,
        tolerance: float = FINE,
        anchor: Anchor | None = None,
        moving: Flags | None = None,
    ) -> Minimum:
        """The minimum downhill from `start`, moving all degrees of freedom or only some."""
        state, stiffness, centre = start.copy(), self._rest, self._rest_state
        if self._has_rest:
            centre = self.space.nearest(centre, state)
        if anchor is not None:
            pull = anchor.weight * self._metric
            centre = (stiffness * centre + pull * anchor.state) / (stiffness + pull)
            stiffness = stiffness + pull
        goal = Goal(targets, self.weights, stiffness, centre, *self._no_rows)
        bounds = self.space.bounds
        if moving is not None:
            held = np.clip(state, bounds.lower, bounds.upper)
            lower, upper = np.where(moving, (bounds.lower, bounds.upper), held)
            bounds = bounds._replace(lower=lower, upper=upper)
        if self._objective is not None:
            return self._descend_with_objective(goal, bounds, state, tolerance)
        least = self._minimise(self._tree, goal, bounds, self._work, state, tolerance)
        return Minimum(state, least)

    def _descend_with_objective(
        self, goal: Goal, bounds: Bounds, state: Array, tolerance: float
    ) -> Minimum:
        """Python cannot be called from the kernels, so they get a linear model of the objective.

        A spring to where the model was made stiffens for as long as the true cost fails to fall.
        """
        state = np.clip(state, bounds.lower, bounds.upper)
        best = Minimum(state, self._true_cost(goal, state))
        rows, offsets = self._linearise(state)
        spring = 0.0
        for _ in range(_MOST_RELINEARISATIONS):
            stiffness = goal.stiffness + spring
            share = spring / np.maximum(stiffness, 1e-300)
            centre = goal.centre + share * (best.state - goal.centre)
            model = goal._replace(stiffness=stiffness, centre=centre, rows=rows, offsets=offsets)
            state = best.state.copy()
            self._minimise(self._tree, model, bounds, self._work, state, tolerance)
            gain = best.cost - self._true_cost(goal, state)
            if gain > 0:
                best = Minimum(state, best.cost - gain)
            if abs(gain) <= tolerance * best.cost + 1e-20:
                break
            if gain > 0:
                rows, offsets = self._linearise(state)
            spring = spring / 4 if gain > 0 else max(8 * spring, 1e-3 * best.cost)
        return best

    def _true_cost(self, goal: Goal, state: Array) -> float:
        extra = self._residuals(self.space.to_poses(state[None], self._initial_pose)[0])
        return cost.evaluate(self._tree, goal, state, self._work) + math.fsum(extra**2)

    def _linearise(self, state: Array) -> tuple[Array, Array]:
        """Forward differences; backward ones where the pose is at its upper limit."""
        nudges = np.where(state + _NUDGE > self.space.bounds.upper, -_NUDGE, _NUDGE)
        states = self.space.normalised(np.vstack([state, state + np.diag(nudges)]))
        poses = self.space.to_poses(states, self._initial_pose)
        here, *near = (self._residuals(pose) for pose in poses)
        if any(len(residuals) != len(here) for residuals in near):
            raise IKError("The objective must return the same count of numbers for every pose.")
        rows = np.ascontiguousarray((np.reshape(near, (len(state), len(here))) - here).T / nudges)
        return rows, rows @ state - here

    def _residuals(self, pose: Array) -> Array:
        residuals = np.ravel(np.array(self._objective(pose) if self._objective else (), float))
        if not np.isfinite(residuals).all():
            raise IKError("The objective returned NaN or infinity; it must return finite numbers.")
        return residuals
