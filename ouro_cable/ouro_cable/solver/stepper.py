"""Drive the compiled solver, by steps in time or by relaxation to rest.

Relaxation takes the same step with viscosity in place of inertia, and lowers the viscosity until
nothing moves.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ouro_cable.solver.kernels.records import Environment, Log, Records, Rod
from ouro_cable.solver.kernels.step import advance
from ouro_common import poses, rotations
from ouro_common.arrays import Array, Flags

_MAX_HALVINGS = 8
HALVING_TIMES = 2**_MAX_HALVINGS + 1
_ONE_SECOND = np.arange(2.0)
_NO_FRAME = np.zeros(1, bool)
_NO_STRAINS = np.zeros((1, 0))
_MAX_ROUNDS = 600
# A current's drag lags a round behind the cable's direction, and can keep a free end flapping.
_UNDAMPED_ROUNDS = 80
_TURN_DAMPING = 10.0
_STRIDE = 0.04  # Nothing should move by more than this share of the cable's length in a round.
_STRIDE_RAD = 0.3
_REST_STRIDES = (
    1e-3  # When the rounds run out, a move under this share of a stride passes for rest.
)
# Contacts at an edge can take turns for ever, so a cable that circles over a window is at rest.
_WINDOW_ROUNDS = 50
_CIRCLING_SHARE = 0.2  # It stays within this share of its path from where it began.
_CIRCLING_RADII = 0.25
_AT_REST_M = 1e-5  # A cable of under a metre must move less, in proportion.
# At a viscosity of 1, a typical force moves the cable by its own length in a round.
HIGH_VISCOSITY = 1 / _STRIDE
LOW_VISCOSITY = 1e-2
_MIN_VISCOSITY = 1e-4


class StuckError(Exception):
    """Newton's method found no answer, even for the shortest step."""


class Stepper:
    """It moves a rod. `poses` has a row for each frame, and the first is the world's."""

    def __init__(
        self, rod: Rod, environment: Environment, log: Log, frame_poses: Array, length_m: float
    ) -> None:
        self.rod, self.environment, self.poses = rod, environment, frame_poses
        self.log, self.setup = log, rod.setup[0]
        self.resolves_impacts = False  # If set, watched steps are shortened where tension jumps.
        self.stride_m = _STRIDE * length_m
        self.at_rest_m = max(_AT_REST_M * min(length_m, 1.0), 1e-8 * length_m)
        self._unit_viscosity = self.setup["force_scale"] / (rod.points["mass"].sum() * length_m)

    def configure(self, *, inertial: bool, frictional: bool = True, viscosity: float = 0.0) -> None:
        self.setup["inertial"], self.setup["frictional"] = inertial, frictional
        self.setup["viscosity"] = viscosity

    def steps(
        self,
        times: Array,
        path: Array,
        keep: Flags | None = None,
        poses_at: Callable[[Array], Array] | None = None,
    ) -> Array:
        """Step along `path`, which starts at the present poses. Return each span's strains.

        With `keep`, which flags the steps that end in a frame, every step goes into the log.
        A step that is too long is halved, along `poses_at` or else a straight line.
        """
        path = np.ascontiguousarray(path)  # Another layout would compile the solver again.
        done, count = 0, len(times) - 1
        self.setup["watched"] = keep is not None
        keep = np.zeros(count, bool) if keep is None else keep
        strains = np.zeros((count, len(self.log.rubs)))
        while done < count:
            self.setup["strict"] = self.setup["watched"] and self.resolves_impacts
            rest = path[done:], times[done:], keep[done:], strains[done:]
            done += advance(self.rod, self.environment, self.log, *rest)
            if done < count:
                shares = np.linspace(0, 1, HALVING_TIMES)
                fine = times[done] + shares * (times[done + 1] - times[done])
                fine[-1] = times[done + 1]
                line = poses.blend(path[done], path[done + 1], shares[:, None])
                strains[done] = self._halve(fine, poses_at(fine) if poses_at else line, keep[done])
                done += 1
        self.poses = path[-1]
        return strains

    def _halve(self, times: Array, path: Array, keep: bool) -> Array:
        """Go from the first time to the last in two steps, each halved in turn if need be."""
        middle, strains = len(times) // 2, np.zeros((2, len(self.log.rubs)))
        if len(times) == 2:
            raise StuckError
        for half, (first, last) in enumerate(((0, middle), (middle, 2 * middle))):
            ends, flags = [first, last], np.array([keep and half == 1])
            self.setup["strict"] = self.setup["watched"] and self.resolves_impacts and middle > 1
            step = np.ascontiguousarray(path[ends]), times[ends], flags, strains[half:]
            if not advance(self.rod, self.environment, self.log, *step):
                strains[half] = self._halve(
                    times[first : last + 1], path[first : last + 1], flags[0]
                )
        return strains.max(axis=0, initial=0.0)

    def single_step(self, rod: Rod, target: Array) -> bool:
        """Take an unwatched step of one second with any rod, and say whether it succeeded."""
        path = np.array([self.poses, target])
        return bool(
            advance(rod, self.environment, self.log, path, _ONE_SECOND, _NO_FRAME, _NO_STRAINS)
        )

    def relax_once(self, target: Array, viscosity: float) -> Array | None:
        """Minimise the energy against viscosity. Return the points' moves, or None on failure."""
        self.setup["inertial"] = self.setup["watched"] = self.setup["strict"] = False
        self.setup["viscosity"] = viscosity * self._unit_viscosity
        if not self.single_step(self.rod, target):
            return None
        self.poses = target
        return self.rod.points["x"] - self.rod.points["start"]

    def drag_to(self, target: Array, viscosity: float = 1.0, halvings: int = 0) -> None:
        """Bring the frames to `target` without inertia, in shorter moves where needed."""
        if self.relax_once(target, viscosity) is not None:
            return
        if halvings == _MAX_HALVINGS:
            raise StuckError
        for waypoint in (poses.blend(self.poses, target, 0.5), target):
            self.drag_to(waypoint, 4 * viscosity, halvings + 1)

    def relax(self, *, gently: bool = False) -> bool:
        """Run downhill until nothing moves, and say whether that happened.

        `gently` is for a rod far from rest, which must not jump to another of its resting shapes.
        """
        viscosity, min_viscosity = (HIGH_VISCOSITY if gently else LOW_VISCOSITY), _MIN_VISCOSITY
        last_move = np.zeros_like(self.rod.points["x"])
        self.setup["turn_damping"] = 0.0
        window: list[Array] = []
        for count in range(_MAX_ROUNDS):
            if count == _UNDAMPED_ROUNDS and len(self.environment.current):
                self.setup["turn_damping"], min_viscosity = _TURN_DAMPING, _MIN_VISCOSITY
            move = self.relax_once(self.poses, viscosity)
            if move is None:
                viscosity *= 8
                if viscosity > 1e12:
                    raise StuckError
                continue
            size = np.abs(move).max()
            if size < self.at_rest_m and viscosity <= max(LOW_VISCOSITY, min_viscosity):
                return True
            # Contact planes lag a round behind, which can set a loose cable rocking.
            if np.vdot(move, last_move) < -0.5 * np.vdot(last_move, last_move):
                min_viscosity = 4 * viscosity
            window.append(move)
            if len(window) == _WINDOW_ROUNDS:
                path = np.abs(window).max(axis=(1, 2)).sum()
                farthest = np.abs(np.cumsum(window, axis=0)).max()
                if farthest < min(_CIRCLING_SHARE * path, _CIRCLING_RADII * self.setup["radius"]):
                    return True
                if (
                    farthest > (1 - _CIRCLING_SHARE) * path
                ):  # It slides steadily, and may go faster.
                    min_viscosity = _MIN_VISCOSITY
                window.clear()
            viscosity = max(viscosity * min(max(size / self.stride_m, 0.1), 4.0), min_viscosity)
            last_move = move
        return bool(np.abs(last_move).max() < _REST_STRIDES * self.stride_m)

    def strides(self, start: Array, end: Array) -> Array:
        """Return how many strides the holders and colliders move between two sets of poses."""
        holds, colliders = self.rod.holds, self.environment.colliders
        frames = np.concatenate([holds["frame"], colliders["frame"], [0]])
        places = np.concatenate([holds["local"], colliders["local"][:, :3], np.zeros((1, 3))])
        start, end = start[..., frames, :], end[..., frames, :]
        travel = np.linalg.norm(
            poses.to_world(end, places) - poses.to_world(start, places), axis=-1
        )
        turning = poses.angle_between(start, end)
        return np.maximum(travel / self.stride_m, turning / _STRIDE_RAD).max(axis=-1)

    def waypoints(self, target: Array) -> Array:
        """Return poses on the straight way to `target`, at most a stride apart."""
        count = min(max(math.ceil(self.strides(self.poses, target)), 1), _MAX_ROUNDS)
        return poses.blend(self.poses, target, np.arange(1, count + 1)[:, None] / count)

    def carry(self, motion: Array) -> None:
        """Move the whole rod rigidly, and leave it at rest."""
        points, carriers = self.rod.points, self.rod.carriers
        points["x"] = poses.to_world(motion, points["x"])
        carriers["origin"] = poses.to_world(motion, carriers["origin"])
        carriers["tangent"] = rotations.rotate(motion[3:], carriers["tangent"])
        carriers["rotation"] = rotations.multiply(motion[3:], carriers["rotation"])
        self.setup["remembered"] = 0

    def save(self) -> list[Any]:
        return [self.poses, *(np.array(part.view(np.uint8)) for part in self._changing())]

    def restore(self, saved: list[Any]) -> None:
        self.poses = saved[0]
        for part, raw in zip(self._changing(), saved[1:], strict=True):
            part.view(np.uint8)[:] = raw

    def _changing(self) -> tuple[Records, ...]:
        return self.rod.setup, self.rod.points, self.rod.joints, self.rod.carriers, self.rod.memory
