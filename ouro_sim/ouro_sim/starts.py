"""Where a robot is set down: its start, on its ground."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_core.body_state import STARTS, Start, start_of
from ouro_description import body
from ouro_description.design import PUBLISHED, Design
from ouro_description.kinematics import body_centre, knuckles, link_poses
from ouro_sim.build import Build
from ouro_sim.model import resting_positions

__all__ = ["STARTS", "Placement", "Start", "placement"]

_GAP = 0.0005  # It is let go this far above the ground.


@dataclass(frozen=True)
class Placement:
    """A robot as it is let go.

    Attributes:
        angles: Of its joints.
        commanded: The angles that its servos hold.
        latched: Whether the magnets hold.
        position: Of the tail link.
        pitch: The tail link's turn about y.
        roll: The whole body's turn about x, after that.
    """

    angles: Array
    commanded: Array
    latched: bool
    position: Array
    pitch: float
    roll: float

    @property
    def orientation(self) -> Array:
        return _orientation(self.pitch, self.roll)


def placement(start: str | Start, build: Build, design: Design = PUBLISHED) -> Placement:
    """Set a build just above its ground, with its centre of mass at x = 0.

    A named start differs a little from build to build. A strap is turned to the ground's slope.
    """
    pose, ground = start_of(start), build.ground
    angles = commanded = np.array(pose.angles)
    pitch = pose.pitch
    if isinstance(start, str) and pose.latched:
        pitch = build.wheel_turn
    elif isinstance(start, str):
        angles = build.flat_pose
    if ground.is_bare and start in ("flat", "wheel"):
        position = resting_positions(angles, pitch)[:3]
        return Placement(angles, commanded, pose.latched, position, pitch, 0.0)

    if not pose.latched:
        behind, ahead = ground.height([-body.LENGTH / 2, body.LENGTH / 2])
        pitch -= math.atan2(ahead - behind, body.LENGTH)
    turn = rotations.matrix(_orientation(pitch, pose.roll))
    centre = turn @ body_centre(angles, design)
    x, _, z = (_surface(angles, design) @ turn.T).T
    lift = (ground.height(x - centre[0]) - z).max() + _GAP
    position = np.array([-centre[0], 0.0, lift])
    return Placement(angles, commanded, pose.latched, position, pitch, pose.roll)


def _orientation(pitch: float, roll: float) -> Array:
    about_x, about_y = (rotations.about_axis(k, np.array(x)) for k, x in enumerate((roll, pitch)))
    return rotations.multiply(about_x, about_y)


def _surface(angles: Array, design: Design) -> Array:
    """Return points that enclose the body: a tread at every 6 mm, and the corners of its boxes."""
    ends = knuckles(angles)
    spine = np.linspace(ends[:-1], ends[1:], 9).reshape(-1, 1, 3)
    around = np.linspace(0, 2 * math.pi, 16, endpoint=False)
    tread = next(part for part in design.links[0].parts if part.name == "tread")
    rim = np.array([(np.cos(a), y, np.sin(a)) for a in around for y in (-1, 1)]) * tread.half_size
    points = [(spine + rim).reshape(-1, 3)]
    signs = np.array(list(product((-1, 1), repeat=3)))
    for link, origin, turn in zip(design.links, *link_poses(angles), strict=True):
        boxes = (part for part in link.parts if part.shape == "box")
        points += [origin + (part.centre + signs * part.half_size) @ turn.T for part in boxes]
    return np.concatenate(points)
