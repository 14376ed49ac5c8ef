"""Ouro's links as the frames and bodies of a cable scene."""

from functools import cache
from pathlib import Path

import numpy as np

from ouro_cable.poses import Array, compose
from ouro_cable.shapes import Body
from ouro_cable.urdf import Urdf
from ouro_cable.urdf_bodies import Meshes, collision_bodies
from ouro_description import body, kinematics, urdf

LINKS = tuple(link.name for link in body.LINKS)
FLAT = np.zeros(body.JOINT_COUNT)
# A pose for the base that keeps every link clear of the floor.
ALOFT = np.array([0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0])


@cache
def description() -> Urdf:
    return Urdf(urdf(), "Ouro's URDF")


@cache
def bodies() -> list[Body]:
    return collision_bodies(description(), Meshes(Path()))[0]


def link_poses(angles: Array, base: Array = ALOFT) -> Array:
    """(..., 9, 7) in the world, for angles (..., 8) and poses of `base_link` (..., 7)."""
    halves = kinematics.link_pitches(angles)[..., None] / 2
    parts = kinematics.link_poses(angles)[0], np.sin(halves) * body.JOINT_AXIS, np.cos(halves)
    return compose(base[..., None, :], np.concatenate(parts, axis=-1))
