"""Fitting a span of wire to the robot, and reading what it suffers there."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.optimize import brentq

from ouro_cable.cable import read_cable
from ouro_cable.cycle import Cycle
from ouro_cable.errors import SceneError
from ouro_cable.poses import IDENTITY, Array, compose, invert, to_world
from ouro_cable.robot.harness import Span
from ouro_cable.robot.links import FLAT, LINKS, bodies, link_poses
from ouro_cable.run import Run
from ouro_cable.surroundings import Surroundings
from ouro_description.body import GRAVITY, PITCH

SPACING_M = 0.002
_HELD_M = 0.001  # Of wire inside each tie, which holds its direction.
_BOW = 0.04  # Of the laid line's length: enough that it buckles away from the link, not into it.
_CLOSING_M = 0.001  # How far the links close up at a time.
_TURNING_RAD = math.radians(5)
_OPPOSED = -0.5  # Two contacts pinch when the cosine between their normals is below this.


class Pinch(NamedTuple):
    node: int
    between: tuple[str, str]


class FittedSpan:
    """A span on the flat robot, held aloft. Every `poses` has a row for each link.

    It is fitted as a builder would: laid nearly straight between links that are held apart, which
    then close up. The loop that forms is therefore clear of every part, whatever the route.
    """

    def __init__(self, span: Span, name: str, *, ideal: bool = False) -> None:
        """An `ideal` wire has no weight, friction or floor, so its shape is that of its joints."""
        points, gap_m = _laid_line(span, name)
        frames = dict(zip(LINKS, _held_apart(span, gap_m), strict=True))
        around = Surroundings(
            Cycle([0.0], frames),
            {body.name: body for body in bodies()},
            np.array([0.0, 0.0, 0.0 if ideal else -GRAVITY]),
            None if ideal else 0.0,
            None,
            Path(),
        )
        ties = {"Start": span.rear, "End": span.front}
        settings = {
            "points": points,
            "spacing_m": SPACING_M,
            "radius_m": span.gauge.diameter_m / 2,
            "density_kg_m": span.gauge.density_kg_m,
            "rigidity_nm2": span.gauge.rigidity_nm2,
            "rest": "straight",
            "friction": 0.0 if ideal else 0.5,
            "collision_links": LINKS,
            "anchors": [
                {"link": LINKS[end.link], "location": at, "length_m": _HELD_M, "roll": True}
                for at, end in ties.items()
            ],
        }
        self.span = span
        self.run = Run(read_cable(settings, name, around), around)
        self.run.start()
        self._rows = [LINKS.index(frame) for frame in self.run.frames if frame]
        for gap in np.linspace(gap_m, 0, math.ceil(abs(gap_m) / _CLOSING_M) + 1)[1:]:
            self._drag_to(_held_apart(span, gap))
        self.rest_at(link_poses(FLAT))
        along = self.points[:, 0] / PITCH
        self.node_joints = (along.round() - 1).clip(span.joints[0], span.joints[-1]).astype(int)

    @property
    def points(self) -> Array:
        return self.run.rod.points["x"]

    def steps(self, times: Array, path: Array) -> None:
        """Simulate through `times`, the first of which is the present, along poses for each."""
        self.run.steps(times, self._own(path))

    def rest_at(self, poses: Array) -> None:
        """Come to rest at poses that are near the present ones."""
        self._drag_to(poses)
        self.run.settle()

    def jump(self, start: Array, end: Array, base: Array) -> None:
        """Bend from one set of angles to another, and take a new pose, with no dynamics."""
        self._carry_to(link_poses(start))
        count = math.ceil(np.abs(end - start).max() / _TURNING_RAD)
        for poses in link_poses(np.linspace(start, end, count + 1)[1:]):
            self._carry_to(poses)
            self._drag_to(poses)
        poses = link_poses(end, base)
        self._carry_to(poses)
        self.rest_at(poses)

    def tension(self) -> float:
        return float(self.run.rod.carriers["tension"][1:-1].max())

    def pinch(self) -> Pinch | None:
        """A place that two parts press on from opposite sides."""
        rod = self.run.rod
        contacts = rod.contacts[: rod.setup["contacts"][0]]
        pressing = np.flatnonzero(contacts["load"])
        if len(pressing) < 2:
            return None
        normals, nodes = contacts["normal"][pressing], contacts["point"][pressing]
        pinching = (normals @ normals.T < _OPPOSED) & (nodes == nodes[:, None])
        if not pinching.any():
            return None
        pair = np.argwhere(pinching)[0]
        names = [body.name for body in self.run.cable.colliders] + ["the floor"]
        first, second = contacts["collider"][pressing[pair]]
        return Pinch(int(nodes[pair[0]]), (names[first], names[second]))

    def _own(self, poses: Array) -> Array:
        own = np.empty((*poses.shape[:-2], len(self._rows) + 1, 7))
        own[..., 0, :], own[..., 1:, :] = IDENTITY, poses[..., self._rows, :]
        return own

    def _drag_to(self, poses: Array) -> None:
        self.run.stepper.configure(inertial=False)
        with self.run.solving():
            self.run.stepper.drag_to(self._own(poses))

    def _carry_to(self, poses: Array) -> None:
        """Move the wire and the robot as one, until the rear tie's link has its new pose."""
        stepper = self.run.stepper
        motion = compose(poses[self._rows[0]], invert(stepper.poses[1]))
        stepper.carry(motion)
        stepper.poses = np.vstack([IDENTITY, compose(motion, stepper.poses[1:])])


def _held_apart(span: Span, gap_m: float) -> Array:
    poses = link_poses(FLAT)
    poses[:, 0] += np.interp(range(len(LINKS)), [span.rear.link, span.front.link], [0, gap_m])
    return poses


def _laid_line(span: Span, name: str) -> tuple[Array, float]:
    """A gentle curve of the wire's length, and how far the links must part for it to fit."""
    flat = link_poses(FLAT)
    ends = np.array([to_world(flat[end.link], np.array(end.point)) for end in (span.rear, span.front)])
    outward = np.array([span.rear.outward, span.front.outward])
    length_m = float(np.linalg.norm(ends[1] - ends[0])) + span.slack_m
    shares = np.linspace(0, 1, 200)

    def curve(gap_m: float) -> Array:
        parted = ends + np.array([[0, 0, 0], [gap_m, 0, 0]])
        points = CubicHermiteSpline([0, 1], parted, outward * [[length_m], [-length_m]])(shares)
        points[:, 2] += _BOW * length_m * np.sin(np.pi * shares) ** 2
        return points

    def excess(gap_m: float) -> float:
        return float(np.linalg.norm(np.diff(curve(gap_m), axis=0), axis=1).sum()) - length_m

    nearest = -abs(ends[1, 0] - ends[0, 0]) / 2
    if length_m < 4 * SPACING_M or excess(nearest) > 0:
        reason = "is too short to turn from one tie's heading into the other's; give it more slack"
        raise SceneError(name, reason)
    gap_m = brentq(excess, nearest, 2 * length_m + abs(nearest) * 2, xtol=1e-7)
    points = curve(gap_m)
    held = points[[0, -1]] - _HELD_M * outward
    return np.vstack([held[0], points, held[1]]), gap_m
