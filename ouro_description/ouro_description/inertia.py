"""A link's mass properties, summed from its parts."""

import numpy as np

from ouro_common.arrays import Array
from ouro_description.body import Link, Part


def centre_of_mass(link: Link) -> Array:
    centres = [part.centre for part in link.parts]
    return np.average(centres, axis=0, weights=[part.mass for part in link.parts])


def inertia_tensor(link: Link) -> Array:
    """Return the inertia about the link's centre of mass, in the link's axes."""
    centre = centre_of_mass(link)
    tensor = np.zeros((3, 3))
    for part in link.parts:
        arm = np.array(part.centre) - centre
        tensor += np.diag(_principal_moments(part))
        tensor += part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return tensor


# This is the mean of x², y² and z² over each solid, as a share of its half size squared.
_SPREAD = {"box": (1 / 3,) * 3, "cylinder": (1 / 4, 1 / 3, 1 / 4), "sphere": (1 / 5,) * 3}


def _principal_moments(part: Part) -> Array:
    spread = np.square(part.half_size) * _SPREAD[part.shape]
    return part.mass * (spread.sum() - spread)
