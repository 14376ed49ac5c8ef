"""From which side a stretch of cable can be seen."""

import numpy as np
from scipy.spatial import ConvexHull

from ouro_cable import Tracks
from ouro_common.arrays import Array
from ouro_common.poses import to_world

USUAL_SIDE = np.array([0.35, -0.8, 0.45]) / np.linalg.norm([0.35, -0.8, 0.45])
_AZIMUTHS = np.radians(np.arange(0, 360, 20))
_ELEVATIONS = np.radians([25, 55])
_MAX_POINTS = 60
_MAX_BODIES = 100
# Beside the share of the cable that is seen, these count for little.
_WEIGHT_OF_FACING_BENDS = 0.15
_WEIGHT_OF_HABIT = 0.05


def best_side(tracks: Tracks, points: Array, time_s: float, habit: Array = USUAL_SIDE) -> Array:
    """Return the unit vector from `points` toward a camera that sees the most of them.

    Each body counts as its convex hull. A side from which the cable's bends lie open is preferred,
    and then one near `habit`.
    """
    points = points[:: len(points) // _MAX_POINTS + 1]
    around, up = (each.ravel() for each in np.meshgrid(_AZIMUTHS, _ELEVATIONS))
    sides = np.c_[np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)]
    sides = np.vstack([habit, sides])
    hidden = np.zeros((len(sides), len(points)), bool)
    for body in tracks.bodies[:_MAX_BODIES]:
        corners = to_world(tracks.body_poses(body, time_s), body.shape.mesh()[0])
        planes = ConvexHull(corners, qhull_options="QJ").equations
        heights = points @ planes[:, :3].T + planes[:, 3]
        for row, side in enumerate(sides):
            # A ray meets the hull if it has crossed every plane inward before any outward.
            slopes = planes[:, :3] @ side
            with np.errstate(divide="ignore", invalid="ignore"):
                crossings = -heights / slopes
            entry = crossings[:, slopes < 0].max(axis=1, initial=0.0)
            hidden[row] |= (entry > 0) & (entry < crossings[:, slopes >= 0].min(axis=1))
    offsets = points - points.mean(axis=0)
    depth = np.square(offsets @ sides.T).sum(axis=0) / max(np.square(offsets).sum(), 1e-30)
    merits = _WEIGHT_OF_HABIT * sides @ habit - _WEIGHT_OF_FACING_BENDS * depth
    return sides[np.argmax(merits - hidden.mean(axis=1))]
