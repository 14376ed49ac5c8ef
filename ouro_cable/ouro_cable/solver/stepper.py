"""Driving the compiled solver: steps in time, and relaxation to rest."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ouro_cable.solver.kernels.records import Environment, Log, Records, Rod
from ouro_cable.solver.kernels.step import advance
from ouro_common import poses, rotations
from ouro_common.arrays import Array, Flags

_MOST_HALVINGS = 8
_ONE_SECOND, _NO_FRAME, _NO_STRAINS = np.arange(2.0), np.zeros(1, bool), np.zeros((1, 0))
_MOST_ROUNDS = 600
# A current's drag lags a round behind the cable's direction, and can keep a free end flapping.
_ROUNDS_BEFORE_RELUCTANCE, _RELUCTANCE = 80, 10.0
_STRIDE = 0.04  # How far anything should move in one round, as a share of the cable's length.
_STRIDE_RAD = 0.3
_TREMBLE = 1e-3  # Of a stride: what passes for rest when the rounds run out.
# Contacts at an edge can take turns for ever. Over a window of rounds, a cable that stays within
# this share of its path from where it began, and this many radii, is circling its resting shape.
_WINDOW, _CIRCLING, _CIRCLE_RADII = 50, 0.2, 0.25
_AT_REST_M = 1e-5  # For a cable of a metre or more.
# A relaxation's viscosity, in units that let a typical force move the cable its own length.
THICK, THIN, _THINNEST = 1 / _STRIDE, 1e-2, 1e-4


class StuckError(Exception):
    """Newton's method found no answer, even for the shortest step."""


class Stepper:
    """A rod in its world. `poses` has a row for each frame; the first frame is the world's."""

    def __init__(
        self, rod: Rod, environment: Environment, log: Log, frame_poses: Array, length_m: float
    ) -> None:
        self.rod, self.environment, self.poses = rod, environment, frame_poses
        self.log, self.setup = log, rod.setup[0]
        self.resolves_impacts = False  # Whether to shorten watched steps where tension jumps.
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
                shares = np.linspace(0, 1, 2**_MOST_HALVINGS + 1)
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
        """One unwatched step of a second, for this rod or a trial one. Say whether it succeeded."""
        path = np.array([self.poses, target])
        return bool(
            advance(rod, self.environment, self.log, path, _ONE_SECOND, _NO_FRAME, _NO_STRAINS)
        )

    def round(self, target: Array, viscosity: float) -> Array | None:
        """Minimise the energy, held back by viscosity. Return how points moved; None on failure."""
        self.setup["inertial"] = self.setup["watched"] = self.setup["strict"] = False
        self.setup["viscosity"] = viscosity * self._unit_viscosity
        if not self.single_step(self.rod, target):
            return None
        self.poses = target
        return self.rod.points["x"] - self.rod.points["start"]

    def drag_to(self, target: Array, viscosity: float = 1.0, halvings: int = 0) -> None:
        """Bring the frames to `target` without inertia, in shorter moves where needed."""
        if self.round(target, viscosity) is not None:
            return
        if halvings == _MOST_HALVINGS:
            raise StuckError
        for waypoint in (poses.blend(self.poses, target, 0.5), target):
            self.drag_to(waypoint, 4 * viscosity, halvings + 1)

    def relax(self, *, gently: bool = False) -> bool:
        """Run downhill until nothing moves, and say whether that happened.

        `gently` is for a rod far from rest, which must not jump to another of its resting shapes.
        """
        viscosity, thinnest = (THICK if gently else THIN), _THINNEST
        last_move = np.zeros_like(self.rod.points["x"])
        self.setup["reluctance"] = 0.0
        window: list[Array] = []
        for count in range(_MOST_ROUNDS):
            if count == _ROUNDS_BEFORE_RELUCTANCE and len(self.environment.current):
                self.setup["reluctance"], thinnest = _RELUCTANCE, _THINNEST
            move = self.round(self.poses, viscosity)
            if move is None:
                viscosity *= 8
                if viscosity > 1e12:
                    raise StuckError
                continue
            size = np.abs(move).max()
            if size < self.at_rest_m and viscosity <= max(THIN, thinnest):
                return True
            # Contact planes lag a round behind, which can set a loose cable rocking.
            if np.vdot(move, last_move) < -0.5 * np.vdot(last_move, last_move):
                thinnest = 4 * viscosity
            window.append(move)
            if len(window) == _WINDOW:
                path = np.abs(window).max(axis=(1, 2)).sum()
                farthest = np.abs(np.cumsum(window, axis=0)).max()
                if farthest < min(_CIRCLING * path, _CIRCLE_RADII * self.setup["radius"]):
                    return True
                if farthest > (1 - _CIRCLING) * path:  # It slides steadily, and may go faster.
                    thinnest = _THINNEST
                window.clear()
            viscosity = max(viscosity * np.clip(size / self.stride_m, 0.1, 4.0), thinnest)
            last_move = move
        return bool(np.abs(last_move).max() < _TREMBLE * self.stride_m)

    def strides(self, start: Array, end: Array) -> Array:
        """How many rounds' worth the holders and colliders move between two sets of poses."""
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
        """Poses on the straight way to `target`, a stride apart at most."""
        count = min(max(math.ceil(self.strides(self.poses, target)), 1), _MOST_ROUNDS)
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
