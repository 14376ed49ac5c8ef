"""Fit a span of wire to the robot, and measure its bends, pull and pinches."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.optimize import brentq

from ouro_cable.lines import arc_lengths
from ouro_cable.motion.cycle import Cycle
from ouro_cable.robot.harness import Span
from ouro_cable.robot.links import FLAT, FLOOR, LINKS, aloft_from, bodies
from ouro_cable.scene.cable import read_cable
from ouro_cable.scene.shapes import Body, Shape
from ouro_cable.scene.surroundings import Surroundings
from ouro_cable.solver.cable_solver import CableSolver
from ouro_cable.solver.kernels.records import Records
from ouro_common.arrays import Array
from ouro_common.errors import SettingError
from ouro_common.poses import IDENTITY, to_world
from ouro_description.body import GRAVITY, JOINT_AXIS, PITCH

SPACING_M = 0.002
# A wire is taut once its tension straightens any bend within this length, the root of EI / T.
TAUT_LENGTH_M = 0.004
_HELD_M = 0.001  # Each tie holds this much wire, which fixes its direction.
_BOW = 0.04  # A bow of this share of its length makes a wire buckle away from the link.
_CLOSING_M = 0.001  # The links close up by this much at a time.
_NUDGE = 0.3 * GRAVITY  # This sideways gravity keeps a loop that would fall over from balancing.
_OPPOSED = -0.5  # Two contacts pinch when the cosine between their normals is below this.
_WALL_M = 0.01  # This is half the thickness of the walls beside a ribbon.
_WALL_GAP_DIAMETERS = 0.05
_FRAMES = (*LINKS, FLOOR)
_SLAB = Body("the floor", Shape("Cuboid", np.full(3, 0.5)), FLOOR, np.r_[0, 0, -0.5, IDENTITY[3:]])


class Pinch(NamedTuple):
    node: int
    between: tuple[str, str]


class FittedSpan:
    """This is a span on the flat robot. It is solved in its rear link's frame.

    It is fitted as a builder would: laid nearly straight between links that are held apart, which
    then close up. The loop that forms is therefore clear of every part, whatever the route.
    """

    def __init__(self, span: Span, name: str, *, friction: float = 0.5) -> None:
        points, gap_m = _laid_line(span, name)
        apart = _held_apart(span, gap_m)
        cycle = Cycle([0.0], dict(zip(_FRAMES, apart, strict=True)), smooth=False)
        solids = {body.name: body for body in (*bodies(span.design), _SLAB)}
        nudge = np.array([0.0, -math.copysign(_NUDGE, span.rear.point[1]), 0.0])
        around = Surroundings(cycle, solids, nudge)
        settings = {
            "points": points,
            "spacing_m": SPACING_M,
            **span.gauge.material(),
            "friction": friction,
            "collision_links": _FRAMES,
            "anchors": [
                {"link": LINKS[end.link], "location": at, "length_m": _HELD_M, "roll": True}
                for at, end in (("Start", span.rear), ("End", span.front))
            ],
            "extra_colliders": _walls(span) if span.is_ribbon else [],
        }
        self.span = span
        cable = read_cable(settings, name, around).model_copy(update={"name": name})
        self.solver = CableSolver(cable, around)
        self._parts = len(solids)
        self.solver.stepper.environment.colliders["friction"][self._parts :] = 0.0
        self.solver.start()
        # The solver's first frame is its world, which here is the rear link.
        self._rows = [_FRAMES.index(frame or LINKS[span.rear.link]) for frame in self.solver.frames]
        flat = _flat_from(span.rear.link)
        for share in np.linspace(1, 0, math.ceil(abs(gap_m) / _CLOSING_M) + 1)[1:-1]:
            self._drag_to(flat + share * (apart - flat))
        self.rest_at(flat.copy())
        hinges = (self.points[:, 0] / PITCH).round().astype(int) + span.rear.link - 1
        # Each node belongs to the nearest joint.
        self.node_joints = hinges.clip(span.joints[0], span.joints[-1])

    @property
    def points(self) -> Array:
        return self.solver.rod.points["x"]

    def steps(self, path: Array, step_s: float, gravity: Array) -> None:
        """Take a step to each set of poses in turn."""
        stepper = self.solver.stepper
        stepper.configure(inertial=True)
        stepper.setup["gravity"] = gravity
        path = np.concatenate([stepper.poses[None], path.take(self._rows, axis=1)])
        with self.solver.solving():
            stepper.steps(np.arange(len(path), dtype=float) * step_s, path)

    def rest_at(self, poses: Array) -> None:
        """Come to rest at poses that are near the present ones."""
        self._drag_to(poses)
        with self.solver.solving():
            self.solver.stepper.relax()

    def is_taut(self) -> bool:
        tension = self.solver.rod.carriers["tension"][1:-1].max()
        return bool(tension * TAUT_LENGTH_M**2 > self.span.gauge.rigidity_nm2)

    def pinch(self) -> Pinch | None:
        """Return a place that two parts press on from opposite sides, if there is one."""
        contacts = self._contacts()
        if len(contacts) < 2:
            return None
        normals, nodes = contacts["normal"], contacts["point"]
        pairs = np.argwhere((normals @ normals.T < _OPPOSED) & (nodes == nodes[:, None]))
        if len(pairs) == 0:
            return None
        first, second = (
            self.solver.cable.colliders[i].name for i in contacts["collider"][pairs[0]]
        )
        return Pinch(int(nodes[pairs[0, 0]]), (first, second))

    def torques(self) -> Array:
        """Return the torque that each crossed joint needs to hold the wire, without friction."""
        stepper, holds, contacts = self.solver.stepper, self.solver.rod.holds, self._contacts()
        rows = np.array(self._rows)
        links = rows[
            np.r_[holds["frame"], stepper.environment.colliders["frame"][contacts["collider"]]]
        ]
        held = [node for nodes in self.solver.layout.holder_nodes for node in nodes]
        places = np.vstack([self.points[held], contacts["x"]])
        forces = np.vstack([holds["force"], -contacts["load"][:, None] * contacts["normal"]])
        couples = np.vstack([holds["torque"], np.zeros_like(contacts["x"])])
        torques = []
        for joint in self.span.joints:
            hinge = stepper.poses[self._rows.index(joint + 1), :3]
            moments = np.cross(places - hinge, forces) + couples
            torques.append(-moments[links > joint].sum(axis=0) @ JOINT_AXIS)
        return np.array(torques)

    def _contacts(self) -> Records:
        contacts = self.solver.rod.contacts[: self.solver.stepper.setup["contacts"]]
        return contacts[np.flatnonzero(contacts["load"] * (contacts["collider"] < self._parts))]

    def _drag_to(self, poses: Array) -> None:
        self.solver.stepper.configure(inertial=False)
        with self.solver.solving():
            self.solver.stepper.drag_to(poses[self._rows])


def _walls(span: Span) -> list[dict[str, Any]]:
    """Return a smooth wall for each side of a ribbon, which keeps the round rod in its plane."""
    offset = _WALL_M + (0.5 + _WALL_GAP_DIAMETERS) * span.gauge.diameter_m
    return [
        {"shape": {"Cuboid": [1, _WALL_M, 1]}, "pose": [0, span.rear.point[1] + side * offset, 0]}
        for side in (-1, 1)
    ]


def _held_apart(span: Span, gap_m: float) -> Array:
    poses = _flat_from(span.rear.link).copy()
    poses[:-1, 0] += np.interp(range(len(LINKS)), [span.rear.link, span.front.link], [0, gap_m])
    return poses


@cache
def _flat_from(link: int) -> Array:
    return aloft_from(link, FLAT)


def _laid_line(span: Span, name: str) -> tuple[Array, float]:
    """Return a gentle curve of the wire's length, and how far the links must part for it."""
    flat = _flat_from(span.rear.link)
    ends = np.array(
        [to_world(flat[end.link], np.array(end.point)) for end in (span.rear, span.front)]
    )
    outward = np.array([span.rear.outward, span.front.outward])
    length_m = float(np.linalg.norm(ends[1] - ends[0])) + span.slack_m
    shares = np.linspace(0, 1, 200)
    line = CubicHermiteSpline([0, 1], ends, outward * [[length_m], [-length_m]])(shares)
    line[:, 2] += _BOW * length_m * np.sin(np.pi * shares) ** 2
    parting = np.outer(shares**2 * (3 - 2 * shares), [1, 0, 0])  # The far end has this weight.

    def excess(gap_m: float) -> float:
        return float(arc_lengths(line + gap_m * parting)[-1]) - length_m

    nearest = -abs(ends[1, 0] - ends[0, 0]) / 2
    if length_m < 4 * SPACING_M or excess(nearest) > 0:
        reason = "is too short to turn from one tie's heading into the other's; give it more slack"
        raise SettingError(name, reason)
    gap_m = brentq(excess, nearest, 2 * length_m + abs(nearest) * 2, xtol=1e-7)
    points = line + gap_m * parting
    held = points[[0, -1]] - _HELD_M * outward
    return np.vstack([held[0], points, held[1]]), gap_m
