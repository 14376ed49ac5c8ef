"""Present Ouro's links as the frames and bodies of a cable scene."""

from functools import cache
from pathlib import Path

import numpy as np

from ouro_cable.scene.shapes import Body
from ouro_cable.scene.urdf_bodies import Meshes, collision_bodies
from ouro_common.arrays import Array
from ouro_common.models.urdf import Urdf
from ouro_common.poses import IDENTITY, compose, invert
from ouro_description import body, kinematics, urdf
from ouro_description.design import PUBLISHED, Design

LINKS = body.LINK_NAMES
FLAT = np.zeros(body.JOINT_COUNT)
FLOOR = "floor"  # This frame lies on the floor, beneath the link that it is seen from.
_SUNK_M = 0.003  # No tread presses this far into the floor.
# This pose of the base keeps every link clear of the floor.
ALOFT = np.array([0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0])


@cache
def description(design: Design = PUBLISHED) -> Urdf:
    return Urdf(urdf(design), "Ouro's URDF")


@cache
def bodies(design: Design) -> list[Body]:
    return collision_bodies(description(design), Meshes(Path()))[0]


def link_poses(angles: Array, base: Array = ALOFT) -> Array:
    """Return world poses (..., links, 7), from angles (..., joints) and base poses (..., 7)."""
    halves = kinematics.link_pitches(angles)[..., None] / 2
    parts = kinematics.link_poses(angles)[0], np.sin(halves) * body.JOINT_AXIS, np.cos(halves)
    return compose(base[..., None, :], np.concatenate(parts, axis=-1))


def seen_from(link: Array, poses: Array) -> Array:
    """Return the poses of the links and then the floor, in the frame of the pose `link`."""
    frames = np.empty((*link.shape[:-1], len(LINKS) + 1, 7))
    frames[..., :-1, :], frames[..., -1, :] = poses, IDENTITY
    frames[..., -1, :2] = link[..., :2]
    # A robot that has gone down a step has a lower floor. A higher one is left out.
    lowest = poses[..., 2].min(axis=-1) - body.TREAD_RADIUS
    frames[..., -1, 2] = np.where(lowest < -_SUNK_M, lowest, 0.0)
    return compose(invert(link)[..., None, :], frames)


def aloft_from(link: int, angles: Array) -> Array:
    """Return what `seen_from` does, for a robot that is held clear of the floor."""
    poses = link_poses(angles)
    return seen_from(poses[..., link, :], poses)
