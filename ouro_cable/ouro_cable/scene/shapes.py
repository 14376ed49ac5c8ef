"""Convex shapes, and the bodies that place them in a scene."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.transform import Rotation

from ouro_cable.errors import SceneError
from ouro_cable.fields import Fields, as_array, as_choice, as_mapping, as_number, as_text
from ouro_cable.poses import IDENTITY, Array, Indices

KINDS = ("Ball", "Cuboid", "Cylinder", "Capsule", "ConvexHull", "Mesh")
MESH_FORMATS = (".stl", ".obj", ".ply", ".off")
MOST_HULL_CORNERS = 2000
MOST_MESH_BYTES = 20_000_000
_CONVEX_ENOUGH = 0.98  # A mesh's volume over its hull's.
GREY = (0.35, 0.37, 0.4)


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


def read_pose(value: Any, key: str) -> Array:
    """A position, seven numbers, or a mapping with a position and a quaternion or `rpy_deg`."""
    if value is None:
        return IDENTITY
    if isinstance(value, list | tuple | np.ndarray):
        numbers = as_array(value, key, (-1,), "a mapping with position and quaternion")
        value = {"position": numbers[:3], "quaternion": numbers[3:] if numbers[3:].size else None}
    fields = Fields(value, key, ("position", "quaternion", "rpy_deg"))
    rotation = fields.quaternion()
    if "rpy_deg" in fields:
        if "quaternion" in fields:
            raise SceneError(key, "give either quaternion or rpy_deg")
        rotation = Rotation.from_euler("xyz", fields.vector("rpy_deg"), degrees=True).as_quat()
    return np.concatenate([fields.vector("position", (0, 0, 0)), rotation])


def read_shape(value: Any, key: str, folder: Path | None = None) -> Shape:
    """Mesh files are sought in `folder`, and refused without one."""
    if isinstance(value, Shape):
        return value
    if len(as_mapping(value, key)) != 1:
        raise SceneError(key, f"must have exactly one key, out of {', '.join(KINDS)}")
    ((written, size),) = value.items()
    kind = as_choice(written, key, KINDS, "shape (contact needs a convex solid)")
    key = f"{key}.{kind}"
    if kind == "Ball":
        radius = as_number(size, key, positive=True, low=1e-6)
        return Shape(kind, np.array([radius, radius, 0.0]))
    if kind == "Cuboid":
        half_extents = as_array(size, key, (3,), "three half extents")
        if half_extents.min() < 1e-6:
            raise SceneError(key, "each half extent must be at least 1e-06")
        return Shape(kind, half_extents)
    if kind == "ConvexHull":
        return _hull(as_array(size, key, (-1, 3), "a list of points"), key)
    if kind == "Mesh":
        if folder is None:
            raise SceneError(key, "a mesh file cannot be used here; give a ConvexHull")
        return _read_mesh(size, key, folder)
    fields = Fields(size, key, ("radius", "half_height"))
    radius = fields.number("radius", positive=True, low=1e-6)
    half_height = fields.number("half_height", positive=True, low=1e-6)
    return Shape(kind, np.array([radius, radius, half_height]))


def _hull(points: Array, key: str) -> Shape:
    try:
        corners = points[ConvexHull(points).vertices]
    except (QhullError, ValueError):
        raise SceneError(key, "has no volume; give four or more points, not in a plane") from None
    if len(corners) > MOST_HULL_CORNERS:
        reason = f"has {len(corners)} corners, and the limit is {MOST_HULL_CORNERS}; simplify it"
        raise SceneError(key, reason)
    return Shape("ConvexHull", np.abs(corners).max(axis=0), corners)


def _read_mesh(value: Any, key: str, folder: Path) -> Shape:
    import trimesh

    settings = {"file": value} if isinstance(value, str) else value
    fields = Fields(settings, key, ("file", "scale", "hull"))
    path = folder / as_text(fields.get("file"), key)
    as_choice(path.suffix, key, MESH_FORMATS, "mesh format")
    if not path.is_file():
        raise SceneError(key, f"there is no file {path}")
    if path.stat().st_size > MOST_MESH_BYTES:
        raise SceneError(key, f"{path} is over {MOST_MESH_BYTES // 10**6} MB; simplify it")
    try:
        mesh = trimesh.load_mesh(path, skip_materials=True)
        mesh.merge_vertices(merge_tex=True, merge_norm=True)
    except Exception as error:  # Each format's reader raises its own kinds.
        raise SceneError(key, f"cannot read {path} as a mesh: {error}") from None
    by_axis = isinstance(fields.get("scale", 1.0), list | tuple | np.ndarray)
    scale = fields.vector("scale") if by_axis else fields.number("scale", 1.0, positive=True)
    shape = _hull(np.asarray(mesh.vertices) * scale, key)
    filled = abs(mesh.volume) / ConvexHull(mesh.vertices).volume
    if filled < _CONVEX_ENOUGH and not fields.flag("hull"):
        raise SceneError(
            key,
            f"{path.name} is not a closed convex solid: it fills {filled:.0%} of its hull. "
            "Split it into convex bodies, or take its hull: hull: true, or for a URDF's meshes "
            "cycle.convex_hulls: true",
        )
    return shape
