"""The user's own fixed shapes, from an MJCF file. MuJoCo reads it, so its defaults all count."""

from itertools import product
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.models.mjcf_size import MjcfCensus
from ouro_common.wording import shown
from ouro_core.ground import Solid

MAX_SOLIDS = 200
MAX_CORNERS = 256  # MuJoCo makes a mesh's convex hull this simple.
START_HALF_LENGTH = 0.25
# A strap or a wheel starts within these least and greatest x, y and z.
_START = np.array([[-START_HALF_LENGTH, START_HALF_LENGTH], [-0.05, 0.05], [0.001, 0.17]])
_DEFAULT_FRICTION = 1.0  # MuJoCo gives this to a geom that names none.
_MAX_METRES = 1000.0


def read_solids(path: Path) -> list[Solid]:
    """Return the shapes that collide. A mesh counts as its convex hull, as always in MuJoCo."""
    MjcfCensus().count(path)
    try:
        spec = mujoco.MjSpec.from_file(str(path))
        for mesh in spec.meshes:
            mesh.maxhullvert = MAX_CORNERS
        model = spec.compile()
    except ValueError as error:
        raise FileError(path, f"MuJoCo cannot read it: {' '.join(str(error).split())}") from None
    if model.njnt:
        name = shown(model.body(model.jnt_bodyid[0]).name) or "without a name"
        raise FileError(path, f"the body {name} has a joint, but terrain is fixed. Remove it.")
    geoms = np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist()
    if len(geoms) > MAX_SOLIDS:
        raise FileError(path, f"has {len(geoms)} shapes that collide. Give {MAX_SOLIDS} at most.")
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    solids = [_solid(model, data, geom, path) for geom in geoms if not _is_floor(model, data, geom)]
    if not solids:
        raise FileError(path, "has no shape that collides, besides a floor. Add a <geom>.")
    return solids


def _is_floor(model: Any, data: Any, geom: int) -> bool:
    is_level = np.allclose([data.geom_xpos[geom, 2], data.geom_xmat[geom, 8]], [0, 1])
    return bool(model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_PLANE and is_level)


def _solid(model: Any, data: Any, geom: int, path: Path) -> Solid:
    shape = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
    name = f"the {shape} {shown(model.geom(geom).name) or f'that is geom {geom + 1}'}"
    if shape not in ("box", "sphere", "ellipsoid", "capsule", "cylinder", "mesh"):
        advice = "Make it of boxes, spheres, ellipsoids, capsules, cylinders or convex meshes."
        raise FileError(path, f"{name} cannot be terrain. {advice}")
    size, position = model.geom_size[geom], data.geom_xpos[geom]
    friction = float(model.geom_friction[geom, 0])
    if not np.all(np.abs([*size, *position]) <= _MAX_METRES):
        raise FileError(path, f"{name} reaches past {_MAX_METRES:g} m. Give its sizes in metres.")
    corners = _mesh_corners(model, geom) if shape == "mesh" else _corners(shape, size)
    solid = Solid(
        shape,
        tuple(size.tolist()),
        tuple(position.tolist()),
        tuple(rotations.from_matrices(data.geom_xmat[geom].reshape(3, 3)).tolist()),
        tuple(map(tuple, corners.tolist())),
        None if friction == _DEFAULT_FRICTION else friction,
    )
    if _meets_start(solid):
        advice = f"Move it {START_HALF_LENGTH} m or more along x from the origin, or aside."
        raise FileError(path, f"{name} is where the robot starts. {advice}")
    return solid


def _mesh_corners(model: Any, geom: int) -> Array:
    """Return the vertices of a mesh's hull, which MuJoCo lists in its graph."""
    mesh = model.geom_dataid[geom]
    graph = model.mesh_graph[model.mesh_graphadr[mesh] :]
    vertices = graph[2 + graph[0] : 2 + 2 * graph[0]]
    return np.array(model.mesh_vert[model.mesh_vertadr[mesh] + vertices], float)


def _corners(shape: str, size: Array) -> Array:
    if shape == "box":
        return np.array(list(product((-1, 1), repeat=3))) * size
    around = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    if shape == "cylinder":
        rims = [(np.cos(turn), np.sin(turn), end) for turn in around for end in (-1, 1)]
        return np.array(rims) * size[[0, 0, 1]]
    turn, rise = (each.ravel() for each in np.meshgrid(around, np.linspace(-1.57, 1.57, 10)))
    ball = np.column_stack([np.cos(rise) * np.cos(turn), np.cos(rise) * np.sin(turn), np.sin(rise)])
    if shape == "ellipsoid":
        return ball * size
    return ball * size[0] + np.outer(np.sign(rise), (0, 0, size[1] if shape == "capsule" else 0))


def _meets_start(solid: Solid) -> bool:
    """Say whether any point is both within the solid and within the robot's starting room."""
    from scipy.optimize import linprog  # Few worlds have solids, and it is slow to import.

    faces = solid.hull.equations
    return bool(linprog(np.zeros(3), faces[:, :3], -faces[:, 3], bounds=_START).success)
