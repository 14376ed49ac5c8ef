"""The ground under one robot, in `odom`: a profile along x, and any solids that stand on it."""

import json
import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_description.body import Vector

if TYPE_CHECKING:
    from scipy.spatial import ConvexHull

REACH = 10_000.0  # The profile ends this many metres from the start, either way.
FLOOR = "floor"
FORMAT_VERSION = 1
_DRAWN_MARGIN = 100.0  # A raised floor is drawn this many metres past the last piece.
_COLOURS = {
    FLOOR: (0.90, 0.88, 0.83),
    "sill": (0.76, 0.60, 0.42),
    "rug": (0.55, 0.62, 0.78),
    "ramp": (0.86, 0.78, 0.62),
    "step": (0.76, 0.60, 0.42),
    "wall": (0.80, 0.81, 0.83),
}
_SOLID_COLOUR = (0.70, 0.72, 0.76)
_SIDE_SHADE = 0.8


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

    @property
    def triangles(self) -> Array:
        """Its surface as (n, 3, 3), wound outward."""
        faces = self.hull.points[self.hull.simplices]
        normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])
        is_inward = np.sum(normals * self.hull.equations[:, :3], axis=1) < 0
        return np.where(is_inward[:, None, None], faces[:, ::-1], faces)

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
        return not (self.solids or self.points[:, 1].any() or np.isfinite(self.friction).any())

    @cached_property
    def lowest(self) -> float:
        return float(self.points[:, 1].min())

    def height(self, x: ArrayLike) -> Any:
        """Return the profile's height at x, which may be an array. Solids do not count."""
        return np.interp(np.asarray(x, float), self.points[:, 0], self.points[:, 1])

    def under(self, point: ArrayLike) -> float:
        """Return the height of what is right under a point, be it the profile or a solid."""
        x, y, z = np.asarray(point).tolist()
        tops = (solid.top(x, y) for solid in self.solids)
        return max([float(self.height(x)), *(top for top in tops if top <= z)])

    def profile_triangles(
        self, near: float, far: float, between: tuple[float, float] | None = None
    ) -> tuple[Array, Array]:
        """Return triangles (n, 3, 3) and their colours, for a strip of what rises above `lowest`.

        Args:
            near: The least y of the strip.
            far: Its greatest y.
            between: Its least and greatest x; by default, it reaches well past every piece.
        """
        inner = np.append(self.points[1:-1, 0], 0.0)
        start, end = between or (inner.min() - _DRAWN_MARGIN, inner.max() + _DRAWN_MARGIN)
        quads, colours, low = [], [], self.lowest
        for first, second, kind in zip(self.points[:-1], self.points[1:], self.kinds, strict=True):
            (x0, z0), (x1, z1) = first, second
            if x1 < start or x0 > end or (kind == FLOOR and z0 == low):
                continue
            if x0 < x1:
                places = max(x0, start), min(x1, end)
                (x0, x1), (z0, z1) = places, np.interp(places, (x0, x1), (z0, z1))
            quads += [
                [(x0, near, z0), (x1, near, z1), (x1, far, z1), (x0, far, z0)],
                [(x0, near, low), (x1, near, low), (x1, near, z1), (x0, near, z0)],
                [(x0, far, z0), (x1, far, z1), (x1, far, low), (x0, far, low)],
            ]
            top, side = _COLOURS[kind], np.multiply(_COLOURS[kind], _SIDE_SHADE)
            colours += [top if x0 < x1 else (side + top) / 2, side, side]
        triangles = np.reshape(quads, (-1, 4, 3))[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3)
        return triangles, np.array(colours).reshape(-1, 3).repeat(2, axis=0)

    def solid_triangles(self) -> tuple[Array, Array]:
        """Return the solids' triangles, and colours that are shaded by the way each one faces."""
        faces = np.concatenate([np.zeros((0, 3, 3)), *(each.triangles for each in self.solids)])
        normals = np.concatenate([np.zeros((0, 4)), *(each.hull.equations for each in self.solids)])
        # Each colour is drawn by itself, and a round solid would otherwise have hundreds.
        shades = np.round(17 + normals[:, :3] @ (1.0, -0.6, 2.8)) / 20
        return faces, np.outer(shades, _SOLID_COLOUR)

    def to_json(self) -> str:
        return json.dumps(
            {
                "version": FORMAT_VERSION,
                "points": self.points.tolist(),
                "friction": [None if math.isnan(each) else each for each in self.friction.tolist()],
                "kinds": self.kinds,
                "solids": [asdict(solid) for solid in self.solids],
            }
        )

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read what `to_json` wrote. Raise OuroError for anything else."""
        try:
            content = json.loads(text)
            if content["version"] != FORMAT_VERSION:
                raise ValueError(f"it has version {content['version']!r}, for a later Ouro")
            points, friction = (np.array(content[key], float) for key in ("points", "friction"))
            kinds = tuple(kind if kind in _COLOURS else FLOOR for kind in content["kinds"])
            if points.shape != (len(kinds) + 1, 2) or friction.shape != (len(kinds),):
                raise ValueError("its lists differ in length")
            if not (np.all(np.abs(points) <= REACH) and np.all(np.diff(points[:, 0]) >= 0)):
                raise ValueError("its points do not run along x")
            solids = tuple(Solid(**_frozen(solid)) for solid in content["solids"])
            ground = cls(points, friction, kinds, solids)
            ground.solid_triangles()  # A solid that has no hull shows here, and not in a drawing.
        except (ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
            raise OuroError(f"sim/ground is not as a simulator writes it: {error}.") from error
        return ground


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(each) for key, each in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


BARE = Ground(np.array([[-REACH, 0.0], [REACH, 0.0]]), np.array([math.nan]), (FLOOR,))
