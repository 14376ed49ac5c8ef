"""Solve static cables that lie near each other together, so that they stay two radii apart.

The cables take turns. Each sees the others as planes, pressed with a force that both sides share
and that grows with any overlap, so the one on top weighs the other down. Near another cable, none
moves more than a radius in a turn, so they cannot pass through each other.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from ouro_cable.errors import SolveError
from ouro_cable.lines import points_along
from ouro_cable.scene.cable import Cable
from ouro_cable.solver import proximity
from ouro_cable.solver.cable_solver import CableSolver
from ouro_cable.solver.kernels import records
from ouro_cable.solver.stepper import HIGH_VISCOSITY, LOW_VISCOSITY
from ouro_common import poses
from ouro_common.arrays import Array

NEARBY_M = 0.15
_MAX_SWEEPS = 5000
_OVERLAP = 0.005  # At rest, cables may overlap by this share of their two radii.
_DEEP_OVERLAP = 0.1  # An overlap of this share calls for a stiffer contact.


def group_nearby(cables: Sequence[Cable]) -> list[list[Cable]]:
    """Group the cables whose laid lines come within 15 cm, directly or through others."""
    lines = [points_along(cable.points, np.linspace(0, cable.length_m, 201)) for cable in cables]
    near = np.eye(len(cables), dtype=bool)
    for i, j in itertools.combinations(range(len(cables)), 2):
        reach = NEARBY_M + cables[i].radius_m + cables[j].radius_m
        near[i, j] = len(proximity.approaches(lines[i], lines[j], reach).distances) > 0
    count, labels = connected_components(near, directed=False)
    return [list(itertools.compress(cables, labels == group)) for group in range(count)]


@dataclass
class _Pair:
    """It holds two cables, and the places where they press on each other."""

    solvers: tuple[CableSolver, CableSolver]
    near: proximity.Approaches
    forces: Array
    stiffness: float = 0.0
    penalty_ratio: float = 1.0

    @property
    def apart_m(self) -> float:
        return sum(solver.cable.radius_m for solver in self.solvers)

    @property
    def aims(self) -> Array:
        """Return how far apart to push in this sweep. Cables that overlap part by degrees."""
        return np.minimum(self.near.distances + 2 * _DEEP_OVERLAP * self.apart_m, self.apart_m)

    def places(self, side: int) -> Array:
        line = self.solvers[side].rod.points["x"]
        return proximity.along(line, self.near.segments[side], self.near.shares[side])

    def find(self, viscosity: float) -> None:
        first, second = (solver.rod.points["x"] for solver in self.solvers)
        known = dict(zip(map(tuple, self.near.segments.T), self.forces, strict=True))
        near = proximity.approaches(first, second, 2 * self.apart_m)
        # Holders may put cables closer than two radii, and no force would part them there.
        free = np.maximum(*(_from_holders(self.solvers[i], near, i) for i in (0, 1))) > self.apart_m
        self.near = proximity.Approaches(
            near.segments[:, free], near.shares[:, free], near.normals[free], near.distances[free]
        )
        forces = np.array([known.get(tuple(key), 0.0) for key in self.near.segments.T])
        pressing = max(int(np.count_nonzero(forces)), 1)
        self.forces = forces
        # Sweeps converge fastest when a contact is about as stiff as the cables that it joins.
        self.stiffness = self.penalty_ratio * min(
            solver.stepper.setup["force_scale"]
            / solver.cable.length_m
            * (3 / pressing + 3 * viscosity / len(solver.layout.lengths))
            for solver in self.solvers
        )

    def press(self) -> float:
        """Update the forces, and return the worst error of a gap, as a share of the two radii."""
        gaps = np.sum(self.near.normals * (self.places(0) - self.places(1)), axis=1) - self.aims
        pressed = np.maximum(self.forces - self.stiffness * gaps, 0.0)
        error = np.abs(pressed - self.forces).max(initial=0.0) / self.stiffness / self.apart_m
        deep = gaps.min(initial=0.0) < -_DEEP_OVERLAP * self.apart_m
        self.penalty_ratio = (
            min(self.penalty_ratio * 1.5, 1e6) if deep else max(self.penalty_ratio * 0.95, 1.0)
        )
        self.forces = pressed
        return float(error)

    def contacts(self, side: int) -> records.Records:
        contacts = np.zeros(len(self.forces), records.CONTACT)
        contacts["site"]["joint"] = -1
        contacts["site"]["carrier"] = contacts["point"] = self.near.segments[side]
        contacts["site"]["local"][:, 0] = self.near.shares[side]
        contacts["normal"] = self.near.normals * (1 - 2 * side)
        contacts["offset"] = np.sum(contacts["normal"] * self.places(1 - side), axis=1) + self.aims
        contacts["start_load"], contacts["stiffness"] = self.forces, self.stiffness
        return contacts


def _from_holders(solver: CableSolver, near: proximity.Approaches, side: int) -> Array:
    """Return the length of cable from each approach to the nearest held node."""
    layout, segments = solver.layout, near.segments[side]
    arc_lengths = layout.arc_lengths[segments] + near.shares[side] * layout.lengths[segments]
    held = layout.arc_lengths[solver.rod.points["held"]]
    distances = np.abs(arc_lengths[:, None] - held).min(axis=1, initial=np.inf)
    return np.where(layout.held[segments], 0.0, distances)


class Bundle:
    def __init__(self, solvers: Sequence[CableSolver]) -> None:
        """Settle cables that have just been laid."""
        self._solvers = solvers
        nothing = proximity.Approaches(np.zeros((2, 0), int), *np.zeros((3, 0)))
        self._pairs = [
            _Pair(two, nothing, np.zeros(0)) for two in itertools.combinations(solvers, 2)
        ]
        segments = [len(solver.layout.lengths) for solver in solvers]
        for solver, own in zip(solvers, segments, strict=True):
            room = len(solver.rod.contacts) + sum(segments) + own * len(solvers)
            solver.stepper.rod = solver.rod._replace(contacts=np.zeros(room, records.CONTACT))
            solver.stepper.configure(inertial=False, frictional=False)
        self.rest_at([solver.stepper.poses for solver in solvers], viscosity=HIGH_VISCOSITY)
        for solver in solvers:
            solver.start(settled=True)

    def rest_at(self, targets: list[Array], viscosity: float = 1.0) -> None:
        """Bring each cable's frames to its target, and all the cables to rest."""
        caution, arrived = 1.0, False
        for _ in range(_MAX_SWEEPS):
            rooms = [self._room(solver) for solver in self._solvers]
            share = 1.0 if arrived else min(caution * self._safe_share(targets, rooms), 1.0)
            for pair in self._pairs:
                pair.find(viscosity)
            moves = self._sweep(targets, share, viscosity, rooms)
            if moves is None:
                viscosity, caution = min(4 * viscosity, 1e12), caution / 2
                continue
            arrived, caution = share == 1.0, min(1.5 * caution, 1.0)
            error = max(pair.press() for pair in self._pairs)
            still = all(
                move.max() < solver.stepper.at_rest_m
                for solver, move in zip(self._solvers, moves, strict=True)
            )
            if arrived and still and error < _OVERLAP and viscosity <= LOW_VISCOSITY:
                for solver in self._solvers:
                    solver.observe()
                return
            used = max((move / room).max() for move, room in zip(moves, rooms, strict=True))
            viscosity = max(viscosity * np.clip(1.5 * used, 0.3, 1.5), LOW_VISCOSITY)
        worst = max(
            self._solvers,
            key=lambda solver: np.ptp(solver.rod.points["x"] - solver.rod.points["start"]),
        )
        others = ", ".join(
            repr(solver.cable.name) for solver in self._solvers if solver is not worst
        )
        reason = f"it finds no rest beside {others}; hold it with a pin, or lay them further apart"
        raise SolveError(worst.cable.name, worst.time_s, reason)

    def _room(self, solver: CableSolver) -> Array:
        """Return how far each node may move in one sweep."""
        room = np.full(len(solver.rod.points), solver.stepper.stride_m)
        for other in self._solvers:
            if other is not solver:
                apart = solver.cable.radius_m + other.cable.radius_m
                distances = proximity.node_distances(solver.rod.points["x"], other.rod.points["x"])
                room = np.minimum(room, np.maximum((distances - apart) / 2, 0.4 * apart))
        return room

    def _safe_share(self, targets: list[Array], rooms: list[Array]) -> float:
        """Return the share of the way to the targets that the frames can go in one sweep."""
        shares = []
        for solver, target, room in zip(self._solvers, targets, rooms, strict=True):
            travel = solver.stepper.strides(solver.stepper.poses, target) * solver.stepper.stride_m
            shares.append(0.7 * room.min() / max(travel, 1e-300))
        return min(shares)

    def _sweep(
        self, targets: list[Array], share: float, viscosity: float, rooms: list[Array]
    ) -> list[Array] | None:
        """Give each cable a turn, and return how far its nodes moved. On failure, undo them all."""
        saved = [solver.stepper.save() for solver in self._solvers]
        moves = []
        for solver, target, room in zip(self._solvers, targets, rooms, strict=True):
            imposed = 0
            for pair in self._pairs:
                if solver in pair.solvers:
                    contacts = pair.contacts(pair.solvers.index(solver))
                    solver.stepper.rod.contacts[imposed : imposed + len(contacts)] = contacts
                    imposed += len(contacts)
            solver.stepper.setup["imposed"] = imposed
            move = solver.stepper.relax_once(
                poses.blend(solver.stepper.poses, target, share), viscosity
            )
            if move is None or np.any(np.linalg.norm(move, axis=1) > room):
                for undone, state in zip(self._solvers, saved, strict=True):
                    undone.stepper.restore(state)
                return None
            moves.append(np.linalg.norm(move, axis=1))
        return moves
