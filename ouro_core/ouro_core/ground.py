"""The ground under one robot, in `odom`: a profile along x, and any solids that stand on it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_description.body import Vector

if TYPE_CHECKING:
    from scipy.spatial import ConvexHull

REACH = 10_000.0  # The profile ends this many metres from the start, either way.
FLOOR = "floor"


@dataclass(frozen=True)
class Solid:
    """A fixed, convex shape.

    Attributes:
        shape: MuJoCo's name for it: box, sphere, ellipsoid, capsule, cylinder or mesh.
        size: MuJoCo's three sizes of that shape.
        position: Of its own frame.
        orientation: Of its own frame, as x, y, z, w.
        corners: Points on its surface, in its own frame, whose convex hull shows it.
        friction: None is the floor's.
    """

    shape: str
    size: Vector
    position: Vector
    orientation: tuple[float, float, float, float]
    corners: tuple[Vector, ...]
    friction: float | None = None

    @cached_property
    def hull(self) -> "ConvexHull":
        from scipy.spatial import ConvexHull  # Most nodes meet no solid, and start sooner so.

        turned = rotations.rotate(np.array(self.orientation), np.array(self.corners))
        return ConvexHull(turned + self.position)

    def top(self, x: float, y: float) -> float:
        """Return the height of its upper surface at a place, or -inf if it is not there."""
        faces = self.hull.equations
        room = -(faces[:, 0] * x + faces[:, 1] * y + faces[:, 3])
        upward = faces[:, 2] > 1e-9
        z = float((room[upward] / faces[upward, 2]).min())
        return z if np.all(faces[:, 2] * z <= room + 1e-9) else -math.inf


@dataclass(frozen=True, eq=False)
class Ground:
    """What a terrain is for one build. The robot starts at x = 0, where the profile has z = 0.

    Attributes:
        points: The profile's corners as (n, 2), x and z. It is solid below them, and the same at
            every y. x never decreases, so a riser is two points with one x.
        friction: Of each of the n - 1 segments. NaN is the build's own floor.
        kinds: The kind of piece that each segment is part of, or "floor".
        solids: The user's own shapes.
    """

    points: Array
    friction: Array
    kinds: tuple[str, ...]
    solids: tuple[Solid, ...] = ()

    @cached_property
    def is_bare(self) -> bool:
        """Whether it is the endless, level floor and nothing else."""
        return not self.solids and not self.points[:, 1].any() and np.isnan(self.friction).all()

    def height(self, x: ArrayLike) -> Any:
        """Return the profile's height at x, which may be an array. Solids do not count."""
        return np.interp(x, self.points[:, 0], self.points[:, 1])

    def under(self, point: ArrayLike) -> float:
        """Return the height of what is right under a point, be it the profile or a solid."""
        x, y, z = np.asarray(point).tolist()
        tops = (solid.top(x, y) for solid in self.solids)
        return max([float(self.height(x)), *(top for top in tops if top <= z)])


BARE = Ground(np.array([[-REACH, 0.0], [REACH, 0.0]]), np.array([math.nan]), (FLOOR,))
