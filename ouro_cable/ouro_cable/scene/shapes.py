"""Read shapes, and the bodies that place them in a scene."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator, ValidationInfo
from scipy.spatial import ConvexHull, QhullError

from ouro_cable.settings import Points, PoseSettings, is_flat, pick, shorthand
from ouro_common.arrays import Array, Indices
from ouro_common.errors import FileError, SettingError
from ouro_common.poses import IDENTITY
from ouro_common.rotations import from_rpy
from ouro_common.schema import Name, Positive, Schema, Vector, array, number, parse

KINDS = ("Ball", "Cuboid", "Cylinder", "Capsule", "ConvexHull", "Mesh")
MAX_HULL_CORNERS = 2000
MAX_MESH_BYTES = 20_000_000
_CONVEX = 1 - 1e-6  # A mesh is convex if it fills this share of its hull.
_FEW_TRIANGLES = 200  # A convex mesh with no more is quick enough to collide with exactly.
GREY = (0.35, 0.37, 0.4)
_Size = Annotated[float, number(1e-6)]
_Numbers = Annotated[Array, array((-1,), "a mapping with position and quaternion")]


@dataclass(frozen=True, eq=False)
class Shape:
    """A shape lies about its own origin. Cylinders and capsules lie along z.

    `size` is a cuboid's half extents, or (radius, radius, half height); a ball's half height is 0.
    """

    kind: str
    size: Array
    corners: Array = field(default_factory=lambda: np.zeros((0, 3)))
    triangles: Indices = field(default_factory=lambda: np.zeros((0, 3), np.int64))
    file: Path | None = None  # It was read from this mesh file.

    @classmethod
    def of_mesh(cls, vertices: Array, triangles: Indices) -> "Shape":
        if not 0 <= triangles.min() <= triangles.max() < len(vertices):
            raise ValueError("a triangle has a corner that is not among the vertices")
        return cls("Mesh", np.abs(vertices).max(axis=0), vertices, triangles)

    def bounds(self) -> tuple[Array, Array]:
        """Return the lowest and the highest corner of a box that holds it."""
        if len(self.corners):
            return self.corners.min(axis=0), self.corners.max(axis=0)
        half = self.size + np.array([0, 0, self.size[0] * (self.kind in ("Ball", "Capsule"))])
        return -half, half

    def mesh(self) -> tuple[Array, Indices]:
        """Return vertices, and triangles that wind outward. Round shapes get 24 sides."""
        if self.kind == "Mesh":
            return self.corners, self.triangles
        vertices = self._surface_points()
        hull = ConvexHull(vertices)
        triangles = hull.simplices.astype(np.int64)
        a, b, c = vertices[triangles].transpose(1, 0, 2)
        inward = np.sum(np.cross(b - a, c - a) * hull.equations[:, :3], axis=1) < 0
        triangles[inward] = triangles[inward, ::-1]
        return vertices, triangles

    def settings(self) -> dict[str, Any]:
        """Return the shape as a scene writes it, but without a mesh's file."""
        if self.kind == "Mesh":
            return {"Mesh": None}
        radius, _, half_height = self.size.tolist()
        forms = {"Ball": radius, "Cuboid": self.size.tolist(), "ConvexHull": self.corners.tolist()}
        return {self.kind: forms.get(self.kind, {"radius": radius, "half_height": half_height})}

    def _surface_points(self) -> Array:
        if self.kind == "ConvexHull":
            return self.corners
        if self.kind == "Cuboid":
            return (2.0 * np.indices((2, 2, 2)).reshape(3, -1).T - 1) * self.size
        radius, _, half_height = self.size
        latitudes = [0.0] if self.kind == "Cylinder" else np.linspace(0, np.pi / 2, 7)
        up, around = (a.ravel() for a in np.meshgrid(latitudes, np.arange(24) * np.pi / 12))
        top = radius * np.c_[np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]
        top[:, 2] += half_height
        return np.unique(np.concatenate([top, top * [1, 1, -1]]).round(12), axis=0)


@dataclass(frozen=True, eq=False)
class Body:
    """A body is a shape at `pose` in a frame of the cycle, or in the world if `frame` is None."""

    name: str
    shape: Shape
    frame: str | None
    pose: Array
    color: tuple[float, float, float] = GREY


class _Round(Schema):
    radius: _Size
    half_height: _Size


class _MeshFile(Schema):
    file: Name
    scale: Any = 1.0
    hull: bool = False


def _read_pose(value: Any) -> Array:
    """Read a position, seven numbers, or a mapping with a position and a rotation."""
    if isinstance(value, list | tuple | np.ndarray):
        numbers = parse(_Numbers, value)
        value = {"position": numbers[:3], "quaternion": numbers[3:] if numbers[3:].size else None}
    written = PoseSettings.parse(value)
    rotation = IDENTITY[3:] if written.quaternion is None else written.quaternion
    if written.rpy_deg is not None:
        if written.quaternion is not None:
            raise ValueError("give either quaternion or rpy_deg")
        rotation = from_rpy(np.radians(written.rpy_deg))
    return np.r_[IDENTITY[:3] if written.position is None else written.position, rotation]


def read_shape(value: Any, folder: Path | None = None) -> Shape:
    """Read a shape. Mesh files are sought in `folder`, and refused without one."""
    if isinstance(value, Shape):
        return value
    if len(parse(dict, value)) != 1:
        raise SettingError("", f"must have exactly one key, out of {', '.join(KINDS)}")
    ((written, size),) = value.items()
    kind = pick("shape", str(written), KINDS)
    if kind == "Ball":
        return Shape(kind, parse(_Size, size, kind) * np.array([1.0, 1.0, 0.0]))
    if kind == "Cuboid":
        half_extents = parse(Vector, size, kind)
        if half_extents.min() < 1e-6:
            raise SettingError(kind, "each half extent must be at least 1e-06")
        return Shape(kind, half_extents)
    if kind == "ConvexHull":
        return _hull(parse(Points, size, kind), kind)
    if kind == "Mesh":
        if folder is None:
            raise SettingError(kind, "a mesh file cannot be used here; give a ConvexHull")
        return _read_mesh(parse(_WrittenMesh, size, kind), kind, folder)
    solid = _Round.parse(size, kind)
    return Shape(kind, np.array([solid.radius, solid.radius, solid.half_height]))


def _shape_in_context(value: Any, info: ValidationInfo) -> Shape:
    return read_shape(value, info.context)


_WrittenMesh = Annotated[_MeshFile, shorthand("file")]
WrittenShape = Annotated[Shape, PlainValidator(_shape_in_context)]  # The context is the folder.
Pose = Annotated[Array, PlainValidator(_read_pose)]


def _hull(points: Array, key: str) -> Shape:
    try:
        corners = points[ConvexHull(points).vertices]
    except (QhullError, ValueError):
        raise SettingError(key, "has no volume; give four or more points, not in a plane") from None
    if len(corners) > MAX_HULL_CORNERS:
        reason = f"has {len(corners)} corners, and the limit is {MAX_HULL_CORNERS}; simplify it"
        raise SettingError(key, reason)
    return Shape("ConvexHull", np.abs(corners).max(axis=0), corners)


def _read_mesh(written: _MeshFile, key: str, folder: Path) -> Shape:
    path = folder / written.file
    scale = parse(Vector if is_flat(written.scale) else Positive, written.scale, f"{key}.scale")
    modified_ns = path.stat().st_mtime_ns if path.is_file() else 0
    try:
        return _load_mesh(path.resolve(), modified_ns, tuple(scale * np.ones(3)), written.hull)
    except SettingError as error:
        raise SettingError(key, f"{path}: {error.reason}") from None


@lru_cache(maxsize=64)
def _load_mesh(path: Path, modified_ns: int, scale: tuple[float, ...], hull: bool) -> Shape:
    """Return one shape for one file, so that its distance field is worked out only once."""
    from ouro_common.models.meshes import read_mesh  # Importing trimesh takes half a second.

    mesh = read_mesh(path, MAX_MESH_BYTES)
    mesh.apply_scale(scale)
    vertices, triangles = np.array(mesh.vertices), np.array(mesh.faces, np.int64)
    if not np.ptp(vertices, axis=0).any():
        raise FileError(path, "has no size at that scale")
    is_simple = len(triangles) <= _FEW_TRIANGLES and mesh.is_watertight and mesh.volume != 0
    if hull or (is_simple and abs(mesh.volume) > _CONVEX * ConvexHull(vertices).volume):
        return replace(_hull(vertices, ""), file=path)
    outward = triangles[:, ::-1] if mesh.volume < 0 else triangles
    return replace(Shape.of_mesh(vertices, outward), file=path)
