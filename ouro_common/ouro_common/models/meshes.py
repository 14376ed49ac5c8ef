"""Read a mesh file as triangles in metres, for collisions and for drawing."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import trimesh

from ouro_common.errors import FileError, OuroError, import_extra, unknown

FORMATS = (".stl", ".obj", ".ply", ".off", ".dae", ".glb", ".gltf", ".vtp")
MAX_BYTES = 100_000_000


def read_mesh(path: Path, max_bytes: int = MAX_BYTES) -> trimesh.Trimesh:
    """Return all the parts of a file as one mesh, each in its place and without its material.

    A file that names its unit is scaled to metres. No other file is ever opened on its behalf.

    Raises:
        FileError: The file is missing, too large, of an unknown format, damaged or empty.
    """
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise FileError(path, unknown("mesh format", suffix, FORMATS).reason)
    if not path.is_file():
        raise FileError(path, "there is no such mesh file. Check the path.")
    if path.stat().st_size > max_bytes:
        raise FileError(path, f"is over {max_bytes // 10**6} MB. Simplify the mesh.")
    try:
        if suffix == ".dae":
            import_extra("collada")
        mesh = _read_vtp(path) if suffix == ".vtp" else _read_parts(path)
    except OuroError as error:
        raise FileError(path, str(error)) from None
    except Exception as error:  # Each format's reader raises its own kinds of error.
        raise FileError(path, f"cannot be read as a mesh ({error}). Export it again.") from None
    if len(mesh.faces) == 0 or not np.ptp(mesh.vertices, axis=0).any():
        raise FileError(path, "holds no triangles. Export it again.")
    return mesh


def _read_parts(path: Path) -> trimesh.Trimesh:
    scene = trimesh.load_scene(path, skip_materials=True, resolver={})
    vertices, triangles = [np.zeros((0, 3))], [np.zeros((0, 3), np.int64)]
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        if isinstance(part := scene.geometry[name], trimesh.Trimesh):
            # A mirrored part would be inside out, unless its triangles wind the other way.
            faces = part.faces[:, ::-1] if np.linalg.det(matrix) < 0 else part.faces
            triangles.append(faces + sum(map(len, vertices)))
            metres = trimesh.units.unit_conversion(part.units or "m", "m")
            vertices.append(metres * trimesh.transform_points(part.vertices, matrix))
    return trimesh.Trimesh(np.concatenate(vertices), np.concatenate(triangles))


def _read_vtp(path: Path) -> trimesh.Trimesh:
    """Read VTK polygons that are written as text, as OpenSim's bones are."""
    root = ElementTree.parse(path).getroot()
    places = ("Points/*", "Polys/*[@Name='connectivity']", "Polys/*[@Name='offsets']")
    points, corners, ends = (
        np.array(root.findtext(f".//{at}", "").split(), float) for at in places
    )
    polygons = np.split(corners.astype(int), ends.astype(int)[:-1])
    fans = [(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)]
    return trimesh.Trimesh(points.reshape(-1, 3), fans)
