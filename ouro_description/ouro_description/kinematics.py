"""Where the links are for given joint angles, in the frame of s0 (`base_link`).

All eight axes are parallel, so the body stays in that frame's x-z plane. Every function takes
angles of shape (..., 8).
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouro_description import body
from ouro_description.inertia import centre_of_mass

_MASSES = np.array([link.mass for link in body.LINKS])
_CENTRES = np.array([centre_of_mass(link) for link in body.LINKS])


def link_pitches(angles: ArrayLike) -> NDArray[np.float64]:
    """How far each of the nine links is turned from s0, about the joint axis: (..., 9)."""
    turned = np.cumsum(np.asarray(angles, dtype=float), axis=-1)
    return np.concatenate([np.zeros_like(turned[..., :1]), turned], axis=-1)


def link_poses(angles: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each link's origin (..., 9, 3) and rotation matrix (..., 9, 3, 3)."""
    pitches = link_pitches(angles)
    rotations = np.zeros((*pitches.shape, 3, 3))
    rotations[..., 0, 0] = rotations[..., 2, 2] = np.cos(pitches)
    rotations[..., 2, 0] = np.sin(pitches)
    rotations[..., 0, 2] = -np.sin(pitches)
    rotations[..., 1, 1] = 1.0
    spans = body.PITCH * rotations[..., 0]
    return np.cumsum(spans, axis=-2) - spans, rotations


def head_tip(angles: ArrayLike) -> NDArray[np.float64]:
    """The point of the head that latches to the tail: (..., 3)."""
    origins, rotations = link_poses(angles)
    return origins[..., -1, :] + rotations[..., -1, :, :] @ body.HEAD_POINT


def body_centre(angles: ArrayLike) -> NDArray[np.float64]:
    """The whole robot's centre of mass: (..., 3)."""
    origins, rotations = link_poses(angles)
    centres = origins + np.einsum("...lij,lj->...li", rotations, _CENTRES)
    return np.average(centres, axis=-2, weights=_MASSES)
