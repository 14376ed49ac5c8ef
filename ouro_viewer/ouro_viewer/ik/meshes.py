"""A model's own shapes, as meshes."""

import numpy as np
import trimesh

from ouro_common import rotations
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_common.models.meshes import read_mesh
from ouro_ik.model.skeleton import Visual

_SOLIDS = {
    "box": trimesh.creation.box,
    "sphere": lambda: trimesh.creation.icosphere(subdivisions=2, radius=0.5),
    "cylinder": lambda: trimesh.creation.cylinder(radius=0.5, height=1.0),
}


def mesh_of(visual: Visual) -> trimesh.Trimesh | None:
    """Return the shape in its node's frame, or None, with a warning, if it cannot be read."""
    try:
        mesh = _SOLIDS[visual.shape]() if isinstance(visual.shape, str) else read_mesh(visual.shape)
    except OuroError as error:
        warn(f"A mesh is not drawn: {error}")
        return None
    placing = np.eye(4)
    placing[:3, :3] = rotations.matrix(np.array(visual.pose[3:])) * visual.scale
    placing[:3, 3] = visual.pose[:3]
    mesh.apply_transform(placing)
    return mesh
