"""Where the links are for given joint angles, in the frame of s0 (`base_link`).

All eight axes are parallel, so the body stays in that frame's x-z plane. Every function takes
angles of shape (..., 8).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Array
from ouro_description import body
from ouro_description.design import PUBLISHED, Design


def link_pitches(angles: ArrayLike) -> Array:
    """Return how far each of the nine links is turned from s0, about the joint axis: (..., 9)."""
    turned = np.cumsum(np.asarray(angles, dtype=float), axis=-1)
    return np.concatenate([np.zeros_like(turned[..., :1]), turned], axis=-1)


def link_poses(angles: ArrayLike) -> tuple[Array, Array]:
    """Return each link's origin (..., 9, 3) and rotation matrix (..., 9, 3, 3)."""
    pitches = link_pitches(angles)
    rotations = np.zeros((*pitches.shape, 3, 3))
    rotations[..., 0, 0] = rotations[..., 2, 2] = np.cos(pitches)
    rotations[..., 2, 0] = np.sin(pitches)
    rotations[..., 0, 2] = -np.sin(pitches)
    rotations[..., 1, 1] = 1.0
    spans = body.PITCH * rotations[..., 0]
    return np.cumsum(spans, axis=-2) - spans, rotations


def knuckles(angles: ArrayLike) -> Array:
    """Return the places of the tail's tip, each joint, and the head's tip: (..., 10, 3)."""
    origins, rotations = link_poses(angles)
    tip = origins[..., -1:, :] + rotations[..., -1:, :, :] @ body.HEAD_POINT
    return np.concatenate([origins, tip], axis=-2)


def body_centre(angles: ArrayLike, design: Design = PUBLISHED) -> Array:
    """Return the whole robot's centre of mass: (..., 3)."""
    origins, rotations = link_poses(angles)
    centres = origins + np.einsum("...lij,lj->...li", rotations, design.link_centres)
    return np.average(centres, axis=-2, weights=design.link_masses)


def clearances(links: Sequence[body.Link], origins: Array, rotations: Array) -> Array:
    """Return the height of each link's lowest point (..., 9), in a frame whose z is up."""
    lowest = np.full(origins.shape[:-1], np.inf)
    for index, link in enumerate(links):
        up = rotations[..., index, 2, :]  # This is in the link's axes.
        for part in (part for part in link.parts if part.collides):
            radius, half_length, _ = part.half_size
            reach = (
                np.abs(up) @ part.half_size
                if part.shape == "box"
                else radius * np.hypot(up[..., 0], up[..., 2]) + half_length * np.abs(up[..., 1])
            )
            height = origins[..., index, 2] + up @ part.centre - reach
            lowest[..., index] = np.minimum(lowest[..., index], height)
    return lowest
