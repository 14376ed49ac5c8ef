"""How a cable's state is coloured, wherever it is drawn. Colours are sRGB, from 0 to 1."""

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Array

# A common rule for a cable that moves: a bend radius of ten diameters, and never under five.
GOOD_DIAMETERS, LEAST_DIAMETERS = 10, 5
_SCALE = {
    LEAST_DIAMETERS / 2: (0.85, 0.08, 0.10),
    LEAST_DIAMETERS: (0.98, 0.70, 0.10),
    GOOD_DIAMETERS: (0.15, 0.45, 0.85),
}


def bend_colors(curvature: ArrayLike, diameter_m: float) -> Array:
    """Blue at the good radius or wider, amber at the least, and red at half of that."""
    diameters = 1 / np.maximum(np.multiply(curvature, diameter_m), 1e-9)
    channels = zip(*_SCALE.values(), strict=True)
    return np.stack([np.interp(diameters, list(_SCALE), each) for each in channels], axis=-1)


def joint_colors(active: ArrayLike, importance: ArrayLike) -> Array:
    """Of an adaptive cable: black if inactive, red if active, with blue added by importance."""
    red = np.asarray(active, dtype=float)
    return np.stack([red, np.zeros_like(red), np.clip(importance, 0, 1)], axis=-1)
