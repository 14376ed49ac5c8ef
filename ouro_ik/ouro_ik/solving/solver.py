"""Solve one frame at a time: for live markers, or a target that someone drags."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Array, Flags
from ouro_common.errors import OuroError
from ouro_ik.model.branches import LiveBranches
from ouro_ik.model.markers import MAX_COORDINATE
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.problem import Anchor, Problem
from ouro_ik.solving.search import Search
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.uncertainty.live import Steadier

Points = Mapping[str, ArrayLike] | ArrayLike


class Solver:
    """A solver that keeps a pose, and moves it to each new set of targets.

    Args:
        skeleton: The body to move.
        settings: What to minimise, and how.
    """

    _pose: Array
    _state: Array

    def __init__(self, skeleton: Skeleton, settings: Settings | None = None) -> None:
        self._skeleton = skeleton
        self._settings = settings or Settings()
        self._problem = Problem(skeleton, self._settings)
        space = self._problem.space
        self._branches = LiveBranches(skeleton, np.array([space.lower, space.upper]), space.tasked)
        self.pose = skeleton.initial_pose

    @property
    def pose(self) -> Array:
        """The present pose, in radians and metres. It can be set."""
        return self._pose.copy()

    @pose.setter
    def pose(self, pose: ArrayLike) -> None:
        self._home = self._skeleton.checked_pose(pose)
        self._steadier: Steadier | None = None
        self._take(self._home)

    def find(self, targets: Points) -> Array:
        """Return the best pose, however far from the present one. Use it for the first frame.

        Args:
            targets: Metres in the skeleton's axes: by handle, or (handles, 3) with NaN for none.
        """
        points, before = self._points(targets), self._pose
        best = Search(self._problem).from_scratch(self._state, points)
        self._state, self._resumes = self._problem.space.nearest(best.state, self._state), False
        pose = self._problem.space.to_poses(self._state[None], self._pose)
        if ((near := self._problem.space.on_nearest_branch(pose, self._pose)) != pose).any():
            self._take(near[0])
        self._steadier = None
        self._steady(before, self._descend(points), points)
        return self.pose

    def follow(self, targets: Points, *, limbs_only: bool = False) -> Array:
        """Return the best pose near the present one.

        As in a whole trial, barely seen values are steadied, and an Euler joint that passes gimbal
        lock takes the angles nearest to the pose that was last set. Only the past can be used, so a
        steadied value lags, and a value that no marker shows stays where it is.

        Args:
            targets: Metres in the skeleton's axes, as for `find`.
            limbs_only: Move just the joints between each target's handle and the fork above it.
        """
        points = self._points(targets)
        if limbs_only:
            return self._pulled(points, self._limbs_carrying(points))
        before = self._pose
        pose = self._pulled(points, None) if self._settings.smooth else self._descend(points)
        self._steady(before, pose, points)
        if ((pose := self._branches.chosen(before, self._pose, self._home)) != self._pose).any():
            self._take(pose)
        return self.pose

    def _steady(self, before: Array, raw: Array, points: Array) -> None:
        settings = self._settings
        # With any of these terms, the user has said how to settle what the markers leave open.
        if settings.smooth or settings.rest or settings.objective:
            return
        if self._steadier is None:
            plain = replace(settings, euler=True, method="lm")
            self._steadier = Steadier(Problem(self._skeleton, plain))
        if (pose := self._steadier.steadied(before, raw, points)) is not raw:
            self._take(pose)

    def _take(self, pose: Array) -> None:
        self._pose = pose
        self._state, self._resumes = self._problem.space.to_state(pose), False

    def _pulled(self, points: Array, moving: Flags | None) -> Array:
        smooth = self._settings.smooth
        anchor = Anchor(self._state, smooth) if smooth > 0 else None
        best = self._problem.descend(self._state, points, anchor=anchor, moving=moving)
        self._resumes = False
        return self._move_to(best.state)

    def _descend(self, points: Array) -> Array:
        states, _ = self._problem.follow(self._state, points[None], self._resumes)
        self._resumes = True
        return self._move_to(states[0])

    def _move_to(self, state: Array) -> Array:
        self._state = self._problem.space.nearest(state, self._state)
        self._pose = self._problem.space.to_poses(self._state[None], self._pose)[0]
        return self.pose

    def _points(self, targets: Points) -> Array:
        points = np.full((len(self._skeleton.handles), 3), np.nan)
        if isinstance(targets, Mapping):
            for name, point in targets.items():
                points[self._skeleton.handle_index(name)] = _shaped(point, (3,))
        else:
            points[:] = _shaped(targets, points.shape)
        points[~(np.abs(points) < MAX_COORDINATE).all(axis=1)] = np.nan
        return self._problem.targets(points)

    def _limbs_carrying(self, points: Array) -> Flags:
        model = self._problem.space.model
        children = np.bincount([node.parent + 1 for node in model.nodes])[1:]
        nodes = set()
        for handle in np.flatnonzero(~np.isnan(points[: len(model.handles), 0])):
            node = model.handles[handle].node
            nodes.add(node)
            while (node := model.nodes[node].parent) >= 0 and children[node] == 1:
                nodes.add(node)
        return np.isin(model.chain.dof_node, list(nodes))


def _shaped(value: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = np.asarray(value, dtype=float)
    if array.shape != shape:
        raise OuroError(f"The targets must have shape {shape}, not {array.shape}.")
    return array
