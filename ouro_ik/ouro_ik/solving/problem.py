"""What is minimised in each frame, and the descent to the nearest minimum."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.errors import OuroError
from ouro_ik.model.skeleton import Handle, Node, Parameter, Skeleton, nearest_name
from ouro_ik.model.transforms import Coupled, Translate
from ouro_ik.solving.kernels import cost
from ouro_ik.solving.kernels.batches import MINIMISERS, Batch
from ouro_ik.solving.kernels.bounds import Bounds
from ouro_ik.solving.kernels.cost import Goal
from ouro_ik.solving.pose_space import PoseSpace
from ouro_ik.solving.sensitivity import LinearModel
from ouro_ik.solving.settings import CoordinateTask, Method, Settings

FINE = 1e-6  # A step that gains less than this share of the cost is the last.
COARSE = 1e-3
PRESCRIBED_WEIGHT = 2.0**16  # of the task that holds a prescribed coordinate

_DIFFERENCE_STEP = 1e-6
_MAX_RELINEARISATIONS = 50


class Minimum(NamedTuple):
    state: Array
    cost: float


class Anchor(NamedTuple):
    """A pull toward `state`, of `weight` per squared radian."""

    state: Array
    weight: float | Array


class Problem:
    """The cost of one skeleton under one `Settings`. Two threads must not use it at once.

    A frame's *targets* are a point for each handle, and then a row for each coordinate task.
    """

    def __init__(self, skeleton: Skeleton, settings: Settings) -> None:
        self._tasks = _tasks(skeleton, settings)
        self.space = space = PoseSpace.of(skeleton, settings.limits, settings.euler, self._tasks)
        self.weights = settings.handle_weights(skeleton)
        self._minimise_all = MINIMISERS[settings.method]
        self._objective = settings.objective
        self._tree = space.model.chain.tree
        self._work = cost.new_scratch(self._tree, len(space.model.dof_names))
        self._initial_pose = skeleton.initial_pose
        self._rest_state = space.to_state(self._initial_pose)
        self._metric = space.radians_per_unit() ** 2
        self._rest = settings.rest * self._metric * ~space.model.chain.floating
        self._tasked = np.array(list(map(space.model.dof_names.index, self._tasks)), np.int64)
        self._weights = np.append(self.weights, [task.weight for task in self._tasks.values()])
        self._has_rest = settings.rest > 0
        self._no_rows = np.zeros((0, len(self._rest_state))), np.zeros(0)

    def targets(self, points: Array, times: Array | None = None) -> Array:
        """Return the targets of one frame's points, or of a trial's."""
        rows = np.zeros((*points.shape[:-2], len(self._tasks), 3))
        for row, (name, task) in enumerate(self._tasks.items()):
            if callable(task.value) and times is None and task.weight != PRESCRIBED_WEIGHT:
                raise OuroError(f"The task on {name} follows time, so it needs a whole trial.")
            initial = self.space.model.parameters[name.partition("#")[0]].value
            value = (
                task.value(np.zeros(()) if times is None else times)
                if callable(task.value)
                else task.value
            )
            rows[..., row, 0] = initial if value is None else value
            if not np.isfinite(rows[..., row, 0]).all():
                raise OuroError(f"The task on {name} must give a finite value in every frame.")
        return np.concatenate([points, rows], axis=-2) if self._tasks else points

    def visible(self, targets: Array) -> Flags:
        """Return the handles that have both a marker and some weight."""
        return np.asarray(~np.isnan(targets[..., : len(self.weights), 0]) & (self.weights > 0))

    def task_stiffness(self, seen: Flags) -> Array:
        """Return how hard the tasks pull on each number of a state while these handles are seen."""
        weights = self._weights[len(self.weights) :] * (self.weights @ seen)
        return np.bincount(self._tasked, weights, len(self._metric)).astype(float)

    def task_springs(self, targets: Array) -> dict[str, Array]:
        """Return each task's stiffness and centre in each frame, as (frames, 2)."""
        total, rows = self.visible(targets) @ self.weights, len(self.weights)
        return {
            name: np.column_stack([task.weight * total, targets[:, row, 0]])
            for row, (name, task) in enumerate(self._tasks.items(), rows)
        }

    def squared_distances(self, states: Array, targets: Array) -> Array:
        """Return them as (frames, handles), with zero where a handle is not `visible`."""
        squares = self.space.model.chain.squared_misses(states, targets[:, : len(self.weights)])
        return np.where(self.visible(targets), squares, 0.0)

    def follow(self, start: Array, targets: Array, resumes: bool = False) -> tuple[Array, Array]:
        """Return the states and costs of a run of frames, each downhill from the one before.

        `resumes` says that `start` is where the last descent ended, which saves a step.
        """
        states = np.tile(start, (len(targets), 1))
        batch = Batch(targets, states, np.empty(len(targets)), FINE, resumes)
        if self._has_rest or self._objective:
            for i, frame in enumerate(targets):
                batch.poses[i], batch.costs[i] = self.descend(batch.poses[max(i - 1, 0)], frame)
        else:
            goal = self._goal(targets[0], self._rest, self._rest_state)
            self._minimise_all(self._tree, goal, self.space.bounds, self._work, batch)
        return batch.poses, batch.costs

    def sprung(self, starts: Array, targets: Array, springs: Array) -> tuple[Array, Array]:
        """Return each frame's minimum and its cost, with its own stiffnesses and centres."""
        batch = Batch(targets, starts.copy(), np.empty(len(starts)), FINE, springs=springs)
        goal = self._goal(targets[0], self._rest.copy(), self._rest_state.copy())
        self._minimise_all(self._tree, goal, self.space.bounds, self._work, batch)
        return batch.poses, batch.costs

    def descend(
        self,
        start: Array,
        targets: Array,
        tolerance: float = FINE,
        anchor: Anchor | None = None,
        moving: Flags | None = None,
    ) -> Minimum:
        """Return the minimum downhill from `start`, moving all degrees of freedom or only some."""
        stiffness, centre = self._rest, self._rest_state
        if self._has_rest:
            centre = self.space.nearest(centre, start)
        if anchor is not None:
            pull = anchor.weight * self._metric
            stiffness = stiffness + pull
            centre = centre + pull / np.maximum(stiffness, 1e-300) * (anchor.state - centre)
        goal, bounds = self._goal(targets, stiffness, centre), self.space.bounds
        if moving is not None:
            bounds = bounds.holding(start, ~moving)
        minimise = self._minimise if self._objective is None else self._minimise_with_objective
        return minimise(goal, bounds, start, tolerance)

    def _goal(self, targets: Array, stiffness: Array, centre: Array) -> Goal:
        return Goal(targets.copy(), self._weights, self._tasked, stiffness, centre, *self._no_rows)

    def _minimise(self, goal: Goal, bounds: Bounds, start: Array, tolerance: float) -> Minimum:
        batch = Batch(goal.targets[None], start[None].copy(), np.empty(1), tolerance)
        self._minimise_all(self._tree, goal, bounds, self._work, batch)
        return Minimum(batch.poses[0], batch.costs.item())

    def _minimise_with_objective(
        self, goal: Goal, bounds: Bounds, state: Array, tolerance: float
    ) -> Minimum:
        """Minimise with a linear model of the objective, since the kernels cannot call Python.

        A spring to where the model was made stiffens for as long as the true cost fails to fall.
        """
        state = np.clip(state, bounds.lower, bounds.upper)
        best = Minimum(state, self._true_cost(goal, state))
        rows, offsets = self._linearise(state)
        spring = 0.0
        for _ in range(_MAX_RELINEARISATIONS):
            stiffness = goal.stiffness + spring
            share = spring / np.maximum(stiffness, 1e-300)
            centre = goal.centre + share * (best.state - goal.centre)
            model = goal._replace(stiffness=stiffness, centre=centre, rows=rows, offsets=offsets)
            state = self._minimise(model, bounds, best.state, tolerance).state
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
        """Differentiate the objective by forward steps, or backward ones at an upper limit."""
        steps = np.where(
            state + _DIFFERENCE_STEP > self.space.bounds.upper, -_DIFFERENCE_STEP, _DIFFERENCE_STEP
        )
        states = self.space.normalised(np.vstack([state, state + np.diag(steps)]))
        poses = self.space.to_poses(states, self._initial_pose)
        here, *near = (self._residuals(pose) for pose in poses)
        if any(len(residuals) != len(here) for residuals in near):
            raise OuroError("The objective must return the same count of numbers for every pose.")
        rows = np.ascontiguousarray((np.reshape(near, (len(state), len(here))) - here).T / steps)
        return rows, rows @ state - here

    def _residuals(self, pose: Array) -> Array:
        residuals = np.ravel(np.array(self._objective(pose) if self._objective else (), float))
        if not np.isfinite(residuals).all():
            raise OuroError(
                "The objective returned NaN or infinity; it must return finite numbers."
            )
        return residuals


@cache
def load_kernels(method: Method) -> None:
    """Compile them, or read them from disk, so that a timed solve need not."""
    slider = Node("slider", -1, (Translate(("x", 0.0, 0.0)),))
    skeleton = Skeleton({"x": Parameter(0.0, -1.0, 1.0)}, (slider,), (Handle("a", (0, 0, 0), 0),))
    for settings in (Settings(method=method), Settings()):  # Limbs are always restarted by "lm".
        problem, points = Problem(skeleton, settings), skeleton.handle_positions([[0.5]])
        problem.descend(np.zeros(1), points[0])
    LinearModel(skeleton, problem.weights).steps(np.zeros((1, 1)), points, np.zeros((1, 2, 1)))


def _tasks(skeleton: Skeleton, settings: Settings) -> dict[str, CoordinateTask]:
    """Return the tasks that can move anything: not one on a locked coordinate, nor of no weight."""
    tasks = {name: task for name, task in (settings.coordinates or {}).items() if task.weight}
    for name in tasks:
        coordinate = skeleton.coordinates.get(name)
        if coordinate and isinstance(coordinate.amount, Coupled):
            source = coordinate.amount.unwound()[0]
            raise OuroError(
                f"{name} follows {source}, so it can take no task. Put that on {source}."
            )
        if not coordinate and name not in skeleton.dof_names:
            known = [*(skeleton.coordinates or skeleton.dof_names)]
            raise OuroError(f"No coordinate is named {name!r}{nearest_name(name, known)}")
    for name, coordinate in skeleton.coordinates.items():
        if coordinate.prescribed:
            tasks[name] = CoordinateTask(PRESCRIBED_WEIGHT, coordinate.prescribed)
    return {name: task for name, task in tasks.items() if name in skeleton.dof_names}
