"""A model's own shapes, as meshes."""

import logging
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import trimesh

from ouro_common import rotations
from ouro_ik.model.skeleton import Visual

MOST_BYTES = 100_000_000
_SOLIDS = {
    "box": trimesh.creation.box,
    "sphere": lambda: trimesh.creation.icosphere(subdivisions=2, radius=0.5),
    "cylinder": lambda: trimesh.creation.cylinder(radius=0.5, height=1.0),
}


def mesh_of(visual: Visual) -> trimesh.Trimesh | None:
    """In its node's frame. None, with a warning, if its file cannot be read."""
    try:
        mesh = _SOLIDS[visual.shape]() if isinstance(visual.shape, str) else _load(visual.shape)
    except Exception as error:  # each of trimesh's readers fails in a way of its own
        logging.getLogger(__name__).warning(f"{visual.shape} is not drawn: {error}")
        return None
    placing = np.eye(4)
    placing[:3, :3] = rotations.matrix(np.array(visual.pose[3:])) * visual.scale
    placing[:3, 3] = visual.pose[:3]
    mesh.apply_transform(placing)
    return mesh


def _load(path: Path) -> trimesh.Trimesh:
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"it is over {MOST_BYTES // 10**6} MB")
    mesh = _read_vtp(path) if path.suffix.lower() == ".vtp" else _in_metres(path)
    if len(mesh.faces) == 0:
        raise ValueError("it holds no triangles")
    return mesh


def _in_metres(path: Path) -> trimesh.Trimesh:
    scene = trimesh.load_scene(path, skip_materials=True, resolver={})
    units = next((each.units for each in scene.geometry.values() if each.units), "meters")
    mesh = scene.to_mesh()
    mesh.apply_scale(trimesh.units.unit_conversion(units, "meters"))
    return mesh


def _read_vtp(path: Path) -> trimesh.Trimesh:
    """OpenSim's bones: VTK polygons, written as text."""
    root = ElementTree.parse(path).getroot()
    places = ("Points/*", "Polys/*[@Name='connectivity']", "Polys/*[@Name='offsets']")
    points, corners, ends = (
        np.array(root.findtext(f".//{at}", "").split(), float) for at in places
    )
    polygons = np.split(corners.astype(int), ends.astype(int)[:-1])
    fans = [(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)]
    return trimesh.Trimesh(points.reshape(-1, 3), fans)
