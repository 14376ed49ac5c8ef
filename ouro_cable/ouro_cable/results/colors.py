"""Colour a cable's state, wherever it is drawn. Colours are sRGB, from 0 to 1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ouro_cable.results.track import Track
from ouro_common.arrays import Array

# A common rule gives a moving cable a bend radius of ten diameters, and never under five.
GOOD_DIAMETERS = 10
MIN_DIAMETERS = 5
_SCALE = {
    MIN_DIAMETERS / 2: (0.85, 0.08, 0.10),
    MIN_DIAMETERS: (0.98, 0.70, 0.10),
    GOOD_DIAMETERS: (0.15, 0.45, 0.85),
}


class ColoredLine(NamedTuple):
    """This is a line through `points`, or with `is_joints` a ball at each.

    A wire is in its link's frame, so that a display that is a little ahead keeps it on the robot.
    """

    name: str
    frame: str
    points: Array
    colors: Array
    width_m: float
    is_joints: bool = False


def bend_colors(curvature: ArrayLike, diameter_m: float) -> Array:
    """Return blue at the good radius or wider, amber at the minimum, and red at half of that."""
    diameters = 1 / np.maximum(np.multiply(curvature, diameter_m), 1e-9)
    channels = zip(*_SCALE.values(), strict=True)
    return np.stack([np.interp(diameters, list(_SCALE), each) for each in channels], axis=-1)


def limit_colors(track: Track, curvature: ArrayLike) -> Array:
    """Return red at the cable's own limit and amber at twice that, or else `bend_colors`."""
    limit_m = track.limits.min_bend_radius_m
    return bend_colors(curvature, 2 * limit_m / MIN_DIAMETERS if limit_m else 2 * track.radius_m)


def joint_colors(active: ArrayLike, importance: ArrayLike) -> Array:
    """Return black for a locked joint and red for an active one, with blue for importance."""
    red = np.asarray(active, dtype=float)
    return np.stack([red, np.zeros_like(red), np.clip(importance, 0, 1)], axis=-1)
