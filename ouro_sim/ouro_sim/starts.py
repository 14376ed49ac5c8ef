"""Where robots are set down: their start, on their ground."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_core.body_state import STARTS, Start, start_of
from ouro_description import body
from ouro_description.design import PUBLISHED, Design
from ouro_description.kinematics import link_pitches
from ouro_sim.build import Build, each_of

__all__ = ["STARTS", "Placement", "Start", "placement", "resting"]

_GAP = 0.0005  # It is let go this far above the ground.
_HALF_WIDTH = body.LINKS[0].parts[1].half_size[1]
_RIM = body.TREAD_RADIUS * np.exp(-1j * np.linspace(0, math.pi, 9))  # This is a tread's underside.


@dataclass(frozen=True)
class Placement:
    """Robots as they are let go, with a row for each.

    Attributes:
        angles: Of its joints.
        commanded: The angles that its servos hold.
        latched: Whether the magnets hold.
        position: Of the tail link.
        pitch: The tail link's turn about y.
        roll: The whole body's turn about x, after that. All have the same.
    """

    angles: Array
    commanded: Array
    latched: NDArray[np.bool_]
    position: Array
    pitch: Array
    roll: float = 0.0

    @property
    def orientation(self) -> Array:
        about_x = rotations.about_axis(0, np.full(len(self.pitch), self.roll))
        return rotations.multiply(about_x, rotations.about_axis(1, self.pitch))


def placement(start: str | Start, builds: Sequence[Build], design: Design = PUBLISHED) -> Placement:
    """Place builds at a start. A named one differs a little from build to build.

    A strap is turned to the ground's slope.
    """
    pose, count = start_of(start), len(builds)
    angles = commanded = np.tile(pose.angles, (count, 1))
    pitch = np.full(count, pose.pitch)
    if isinstance(start, str) and pose.latched:
        pitch = each_of(builds, "wheel_turn")
    elif isinstance(start, str):
        angles = each_of(builds, "flat_pose")
    for row, build in enumerate(builds):
        if not (pose.latched or build.ground.is_bare):
            behind, ahead = build.ground.height([-body.LENGTH / 2, body.LENGTH / 2])
            pitch[row] -= math.atan2(ahead - behind, body.LENGTH)
    position = resting(builds, angles, pitch, pose.roll, design)
    return Placement(angles, commanded, np.full(count, pose.latched), position, pitch, pose.roll)


def resting(
    builds: Sequence[Build], angles: Array, pitch: Array, roll: float, design: Design
) -> Array:
    """Return each tail's position that puts the body just above its ground, centred on x = 0."""
    headings = np.exp(1j * (link_pitches(angles) - pitch[:, None]))
    origins = body.PITCH * (headings.cumsum(axis=1) - headings)
    centres = origins + headings * (design.link_centres @ (1, 0, 1j))
    origins -= np.average(centres.real, axis=1, weights=design.link_masses)[:, None]
    links, points, is_round = _outline(design)
    places = origins[:, links] + headings[:, links] * points
    x, z = places.real, places.imag * math.cos(roll) - _HALF_WIDTH * abs(math.sin(roll))
    rim = _RIM.real + 1j * _RIM.imag * abs(math.cos(roll))
    lift = -(z + is_round * rim.imag.min()).min(axis=1)
    for row, build in enumerate(builds):
        if not build.ground.is_bare:
            under = (x[row] + 1j * z[row])[:, None] + is_round[:, None] * rim
            lift[row] = (build.ground.height(under.real) - under.imag).max()
    return np.column_stack([origins[:, 0].real, np.zeros(len(lift)), lift + _GAP])


@cache
def _outline(design: Design) -> tuple[NDArray[Any], ...]:
    """Return the link and place of points that enclose the body, and whether each is round.

    They are a tread at every 6 mm, and the corners of its boxes.
    """
    rows = []
    for index, link in enumerate(design.links):
        rows += [(index, complex(x), True) for x in np.linspace(0, body.PITCH, 9)]
        for part in (part for part in link.parts if part.shape == "box"):
            (x, _, z), (dx, _, dz) = part.centre, part.half_size
            rows += [(index, complex(x + a, z + b), False) for a in (-dx, dx) for b in (-dz, dz)]
    return tuple(map(np.array, zip(*rows, strict=True)))
