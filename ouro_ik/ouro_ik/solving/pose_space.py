"""The numbers that the solver moves, and how they relate to the skeleton's own pose."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array, Flags
from ouro_common.rotations import TURN
from ouro_ik.model.ball_joints import BallJoints
from ouro_ik.model.branches import nearest_branch, turned_within
from ouro_ik.model.kinematics import HINGE
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.kernels.bounds import Bounds


class PoseSpace:
    """The map between a *pose*, which is the user's, and a *state*, which is the solver's.

    In a state, free ball joints are quaternions (unless `euler`), and a hinge whose range is a full
    circle has no ends to stick on. Both are put back within the limits on the way out.
    """

    def __init__(
        self, skeleton: Skeleton, limits: bool, euler: bool, tasked: Collection[str] = ()
    ) -> None:
        """Choose the states. A `tasked` angle is pulled to a value, so its full turns count."""
        names, chain = np.array(skeleton.dof_names, dtype=object), skeleton.chain
        self.skeleton, self.tasked = skeleton, tasked
        exact = {*tasked, *names[chain.dof_drives]}
        ranged = {
            n: skeleton.coordinates[n].usual
            for n in names[~chain.floating]
            if n in skeleton.coordinates
        }
        self._balls = None if euler else BallJoints(skeleton, limits, keep={*exact, *ranged})
        self.model = self._balls.skeleton if self._balls else skeleton
        self.lower, self.upper = _range(skeleton, limits)
        self._circles = _circles(skeleton, self.lower, self.upper, exact)

        lower, upper = _range(self.model, limits)
        self._quaternions = quaternions = self.model.chain.quaternions
        unlimited = ((lower[quaternions] <= -1) & (upper[quaternions] >= 1)).all(axis=1)
        self._free_quaternions = quaternions[unlimited]
        endless = _circles(self.model, lower, upper, exact)
        self._model_circles = np.flatnonzero(endless)
        endless[self._free_quaternions] = True
        lower[endless], upper[endless] = -np.inf, np.inf
        self.bounds = Bounds(lower, upper, quaternions[:, 0].copy())

        usual = [ranged.get(name, (-np.inf, np.inf)) for name in self.model.dof_names]
        self._usual = np.reshape(usual, (-1, 2)).T
        lower, upper = np.clip(self._usual, lower, upper)
        width = np.minimum(TURN, upper - lower)
        least = np.clip(-np.pi, lower, upper - width)
        self.restart_range = np.array([least, least + width])  # It spans one turn at most.

    @classmethod
    def of(
        cls, skeleton: Skeleton, limits: bool, euler: bool, tasked: Collection[str]
    ) -> "PoseSpace":
        """Return the skeleton's space. It is made once, since that takes as long as 40 frames."""
        key, made = (limits, euler, frozenset(tasked)), skeleton._spaces
        if key not in made:
            made[key] = cls(skeleton, *key)
        space: PoseSpace = made[key]
        return space

    @cached_property
    def below(self) -> Flags:
        """For each node of the model, itself and the nodes beyond it."""
        below = np.eye(len(self.model.nodes), dtype=bool)
        for index in range(len(below) - 1, 0, -1):
            below[self.model.nodes[index].parent] |= below[index]
        return below

    def to_state(self, pose: Array) -> Array:
        return self.normalised(self._balls.to_solved(pose) if self._balls else pose.copy())

    def to_poses(self, states: Array, start: Array) -> Array:
        """Return a pose for each state, as near to the one before as the limits allow."""
        poses = self._balls.to_written(states, start) if self._balls else states.copy()
        circles = self._circles
        angles = np.unwrap(np.vstack([start[circles], poses[:, circles]]), axis=0)[1:]
        poses[:, circles] = turned_within(angles, self.lower[circles], self.upper[circles])
        return np.clip(poses, self.lower, self.upper)

    def on_nearest_branch(self, poses: Array, default: Array) -> Array:
        """Return the same postures, with the Euler triples and whole turns nearest `default`."""
        limits = np.array([self.lower, self.upper])
        return nearest_branch(self.skeleton, poses, default, limits, self.tasked)

    def normalised(self, state: Array) -> Array:
        parts = state[..., self._quaternions]
        state[..., self._quaternions] = parts / np.linalg.norm(parts, axis=-1, keepdims=True)
        return state

    def nearest(self, state: Array, reference: Array) -> Array:
        """Return the same posture as `state`, in the numbers nearest to `reference`."""
        near = state.copy()
        circles, free = self._model_circles, self._free_quaternions
        near[circles] = reference[circles] + rotations.wrap(state[circles] - reference[circles])
        near[free[np.sum(state[free] * reference[free], axis=1) < 0]] *= -1
        return near

    def continuous(self, states: Array, start: Array) -> Array:
        """Apply `nearest` along a whole track."""
        track = states.copy()
        circles, free = self._model_circles, self._free_quaternions
        track[:, circles] = np.unwrap(np.vstack([start[circles], states[:, circles]]), axis=0)[1:]
        track[:, free] = rotations.same_side(states[:, free], start[free])
        return track

    def range_excess(self, state: Array) -> float:
        """Return how far a coordinate is outside a range that is declared but not enforced."""
        return float(np.abs(state - np.clip(state, *self._usual)).max(initial=0.0))

    def radians_per_unit(self) -> Array:
        """Return each number's turn per unit. A quaternion moves half as far as its joint turns."""
        scale = np.ones(len(self.bounds.lower))
        scale[self._quaternions] = 2.0
        return scale


def _range(skeleton: Skeleton, limits: bool) -> tuple[Array, Array]:
    if limits:
        return skeleton.lower, skeleton.upper
    return np.full(len(skeleton.dof_names), -np.inf), np.full(len(skeleton.dof_names), np.inf)


def _circles(skeleton: Skeleton, lower: Array, upper: Array, exact: Collection[str]) -> Flags:
    repeats = np.array([name not in exact for name in skeleton.dof_names], dtype=bool)
    return np.asarray((skeleton.chain.dof_kind == HINGE) & (upper - lower >= TURN) & repeats)
