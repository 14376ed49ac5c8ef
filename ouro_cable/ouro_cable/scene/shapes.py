"""Convex shapes, and the bodies that place them in a scene."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator, ValidationInfo
from scipy.spatial import ConvexHull, QhullError

from ouro_cable.settings import Placement, Points, is_flat, pick, shorthand
from ouro_common.arrays import Array, Indices
from ouro_common.errors import SettingError
from ouro_common.poses import IDENTITY
from ouro_common.rotations import from_rpy
from ouro_common.schema import Name, Positive, Settings, Vector, array, number, parse

KINDS = ("Ball", "Cuboid", "Cylinder", "Capsule", "ConvexHull", "Mesh")
MESH_FORMATS = (".stl", ".obj", ".ply", ".off")
MOST_HULL_CORNERS = 2000
MOST_MESH_BYTES = 20_000_000
_CONVEX_ENOUGH = 0.98  # A mesh's volume over its hull's.
GREY = (0.35, 0.37, 0.4)
_Size = Annotated[float, number(1e-6)]
_Numbers = Annotated[Array, array((-1,), "a mapping with position and quaternion")]


@dataclass(frozen=True, eq=False)
class Shape:
    """A convex shape about its own origin. Cylinders and capsules lie along z.

    `size` is a cuboid's half extents, or (radius, radius, half height); a ball's half height is 0.
    """

    kind: str
    size: Array
    corners: Array = field(default_factory=lambda: np.zeros((0, 3)))  # Of a hull.

    def mesh(self) -> tuple[Array, Indices]:
        """Vertices, and triangles that wind outward. Round shapes get 24 sides."""
        vertices = self._surface_points()
        hull = ConvexHull(vertices)
        triangles = hull.simplices.astype(np.int64)
        a, b, c = vertices[triangles].transpose(1, 0, 2)
        inward = np.sum(np.cross(b - a, c - a) * hull.equations[:, :3], axis=1) < 0
        triangles[inward] = triangles[inward, ::-1]
        return vertices, triangles

    def settings(self) -> dict[str, Any]:
        """The shape as a scene writes it."""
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
    """A shape at `pose` within a frame of the cycle, or within the world if `frame` is None."""

    name: str
    shape: Shape
    frame: str | None
    pose: Array
    color: tuple[float, float, float] = GREY


class _Round(Settings):
    radius: _Size
    half_height: _Size


class _MeshFile(Settings):
    file: Name
    scale: Any = 1.0
    hull: bool = False


def _read_pose(value: Any) -> Array:
    """A position, seven numbers, or a mapping with a position and a quaternion or `rpy_deg`."""
    if isinstance(value, list | tuple | np.ndarray):
        numbers = parse(_Numbers, value)
        value = {"position": numbers[:3], "quaternion": numbers[3:] if numbers[3:].size else None}
    written = Placement.parse(value)
    rotation = IDENTITY[3:] if written.quaternion is None else written.quaternion
    if written.rpy_deg is not None:
        if written.quaternion is not None:
            raise ValueError("give either quaternion or rpy_deg")
        rotation = from_rpy(np.radians(written.rpy_deg))
    return np.r_[IDENTITY[:3] if written.position is None else written.position, rotation]


def read_shape(value: Any, folder: Path | None = None) -> Shape:
    """Mesh files are sought in `folder`, and refused without one."""
    if isinstance(value, Shape):
        return value
    if len(parse(dict, value)) != 1:
        raise SettingError("", f"must have exactly one key, out of {', '.join(KINDS)}")
    ((written, size),) = value.items()
    kind = pick("shape (contact needs a convex solid)", str(written), KINDS)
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
    if len(corners) > MOST_HULL_CORNERS:
        reason = f"has {len(corners)} corners, and the limit is {MOST_HULL_CORNERS}; simplify it"
        raise SettingError(key, reason)
    return Shape("ConvexHull", np.abs(corners).max(axis=0), corners)


def _read_mesh(written: _MeshFile, key: str, folder: Path) -> Shape:
    import trimesh

    path = folder / written.file
    pick("mesh format", path.suffix, MESH_FORMATS, key)
    if not path.is_file():
        raise SettingError(key, f"there is no file {path}")
    if path.stat().st_size > MOST_MESH_BYTES:
        raise SettingError(key, f"{path} is over {MOST_MESH_BYTES // 10**6} MB; simplify it")
    try:
        mesh = trimesh.load_mesh(path, skip_materials=True)
        mesh.merge_vertices(merge_tex=True, merge_norm=True)
    except Exception as error:  # Each format's reader raises its own kinds.
        raise SettingError(key, f"cannot read {path} as a mesh: {error}") from None
    scale = parse(Vector if is_flat(written.scale) else Positive, written.scale, f"{key}.scale")
    shape = _hull(np.asarray(mesh.vertices) * scale, key)
    filled = abs(mesh.volume) / ConvexHull(mesh.vertices).volume
    if filled < _CONVEX_ENOUGH and not written.hull:
        raise SettingError(
            key,
            f"{path.name} is not a closed convex solid: it fills {filled:.0%} of its hull. "
            "Split it into convex bodies, or take its hull: hull: true, or for a URDF's meshes "
            "cycle.convex_hulls: true",
        )
    return shape
