"""The user's own fixed shapes, from an MJCF file. MuJoCo reads it, so its defaults all count."""

from itertools import product
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.files import read_text
from ouro_common.models.mjcf_size import MAX_BYTES, MjcfCensus
from ouro_common.wording import shown
from ouro_core.ground import Solid

FRICTIONS = (0.05, 3.0)
MAX_SOLIDS = 200
MAX_CORNERS = 256  # MuJoCo makes a mesh's convex hull this simple.
START_HALF_LENGTH = 0.25
# A strap or a wheel starts within these least and greatest x, y and z.
_START = np.array([[-START_HALF_LENGTH, START_HALF_LENGTH], [-0.05, 0.05], [0.001, 0.17]])
_DEFAULT_FRICTION = 1.0  # MuJoCo gives this to a geom that names none.
_MIN_METRES = 1e-5
_MAX_METRES = 1000.0
_SHAPES_ADVICE = "Make it of boxes, spheres, ellipsoids, capsules, cylinders or convex meshes."


def read_solids(path: Path, floor: float) -> list[Solid]:
    """Return the shapes that collide. A mesh counts as its convex hull, as always in MuJoCo.

    `floor` is the height of the ground's lowest level.
    """
    MjcfCensus().count(path)
    # MuJoCo itself would read only UTF-8, and only from a name that ends in .xml.
    name, text = f"{path}.xml", read_text(path, "MJCF file", MAX_BYTES)
    try:
        spec = mujoco.MjSpec.from_file(name, include={name: text.encode()})
        _keep_what_collides(spec, path)
        return _solids(spec.compile(), path, floor)
    except FileError:
        raise
    except ValueError as error:
        reason = " ".join(str(error).replace(name, str(path)).split())
        raise FileError(path, f"MuJoCo cannot read it: {reason}") from None


def _keep_what_collides(spec: Any, path: Path) -> None:
    """Drop what is only for show, since its files may be missing, and its size has no limit."""
    for geom in spec.geoms:
        collides = geom.contype or geom.conaffinity
        if geom.hfieldname and collides:
            raise FileError(path, f"a height field cannot be terrain. {_SHAPES_ADVICE}")
        if (geom.meshname or geom.hfieldname) and not collides:
            geom.type, geom.size = mujoco.mjtGeom.mjGEOM_SPHERE, [1e-3] * 3
            geom.meshname = geom.hfieldname = ""
    used = {geom.meshname for geom in (*spec.geoms, *spec.sites)}
    unused = [mesh for mesh in spec.meshes if mesh.name not in used]
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for each in (*unused, *spec.lights, *spec.textures, *spec.hfields, *spec.skins):
        spec.delete(each)
    for mesh in spec.meshes:
        mesh.maxhullvert = MAX_CORNERS
    spec.memory, spec.nuserdata = -1, 0


def _solids(model: Any, path: Path, floor: float) -> list[Solid]:
    if model.njnt:
        name = shown(model.body(model.jnt_bodyid[0]).name) or "without a name"
        raise FileError(path, f"the body {name} has a joint, but terrain is fixed. Remove it.")
    geoms = np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist()
    if len(geoms) > MAX_SOLIDS:
        raise FileError(path, f"has {len(geoms)} shapes that collide. Give {MAX_SOLIDS} at most.")
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    shapes = [geom for geom in geoms if not _is_floor(model, data, geom)]
    if not shapes:
        raise FileError(path, "has no shape that collides, besides a floor. Add a <geom>.")
    return [_solid(model, data, geom, path, floor) for geom in shapes]


def _is_floor(model: Any, data: Any, geom: int) -> bool:
    is_level = np.allclose([data.geom_xpos[geom, 2], data.geom_xmat[geom, 8]], [0, 1])
    return bool(model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_PLANE and is_level)


def _solid(model: Any, data: Any, geom: int, path: Path, floor: float) -> Solid:
    shape = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
    name = f"the {shape} {shown(model.geom(geom).name) or f'that is geom {geom + 1}'}"
    if shape not in ("box", "sphere", "ellipsoid", "capsule", "cylinder", "mesh"):
        raise FileError(path, f"{name} cannot be terrain. {_SHAPES_ADVICE}")
    size, position = model.geom_size[geom], data.geom_xpos[geom]
    friction = float(model.geom_friction[geom, 0])
    if not np.all(np.abs([*size, *position]) <= _MAX_METRES):
        raise FileError(path, f"{name} reaches past {_MAX_METRES:g} m. Give its sizes in metres.")
    if not FRICTIONS[0] <= friction <= FRICTIONS[1]:
        wanted = f"Give one from {FRICTIONS[0]:g} to {FRICTIONS[1]:g}."
        raise FileError(path, f"{name} has a friction of {friction:g}. {wanted}")
    corners = _mesh_corners(model, geom) if shape == "mesh" else _corners(shape, size)
    if np.ptp(corners, axis=0).min() < _MIN_METRES:
        raise FileError(path, f"{name} has no thickness. Make it 1 mm or more.")
    solid = Solid(
        shape,
        tuple(size.tolist()),
        tuple(position.tolist()),
        tuple(rotations.from_matrices(data.geom_xmat[geom].reshape(3, 3)).tolist()),
        tuple(map(tuple, corners.tolist())),
        None if friction == _DEFAULT_FRICTION else friction,
    )
    if solid.hull.max_bound[2] < floor - _MIN_METRES:
        advice = "Remove it, or lower the floor with a step of negative height."
        raise FileError(path, f"{name} lies under the floor, where no robot can meet it. {advice}")
    if _meets(solid, _START):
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


def is_in_the_way(solid: Solid) -> bool:
    """Say whether a robot that goes straight ahead from its start would meet the solid."""
    return _meets(solid, np.array([(0, _MAX_METRES), *_START[1:]]))


def _meets(solid: Solid, box: Array) -> bool:
    """Say whether any point is both within the solid and within least and greatest x, y and z."""
    from scipy.optimize import linprog  # Few worlds have solids, and it is slow to import.

    faces = solid.hull.equations
    return bool(linprog(np.zeros(3), faces[:, :3], -faces[:, 3], bounds=box).success)
