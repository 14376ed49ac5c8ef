"""A picture of the robot on its floor, from a camera that follows it."""

import numpy as np
import trimesh
from PIL import Image

from ouro_common.rotations import matrix
from ouro_core.backend import Array
from ouro_core.body_state import BodyState
from ouro_description import body
from ouro_description.design import PUBLISHED, Design
from ouro_description.kinematics import body_centre, link_poses
from ouro_sim.pictures.raster import draw_triangles

SIZE = (560, 280)
_OVERSAMPLING = 2
_EYE = np.array([0.2, -0.74, 0.26])  # It is this far from the point that it looks at.
_FOCAL_LENGTH = 1.35  # image widths
_LIGHT = np.array([0.3, -0.45, 0.84])
_FLOOR = (243, 241, 235)
_LINE = (214, 212, 205)
_SHADOW = (200, 198, 192)


class Camera:
    def __init__(self, design: Design = PUBLISHED, following: float = 1.0) -> None:
        """Make a camera that goes the share `following` of the way to the robot in each picture."""
        self._design, self._following = design, following
        parts = [(i, part) for i, link in enumerate(design.links) for part in link.parts]
        meshes = [_triangles(part) for _, part in parts]
        counts = [len(mesh) for mesh in meshes]
        self._triangles = np.concatenate(meshes)
        self._links = np.repeat([i for i, _ in parts], counts)
        self._colours = np.repeat([body.COLOURS[part.colour] for _, part in parts], counts, axis=0)
        ahead = -_EYE / np.linalg.norm(_EYE)
        right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
        self._axes = np.array([right, np.cross(ahead, right), ahead])
        self._target = np.array([0.0, 0.0, 0.06])

    def picture(self, state: BodyState) -> Image.Image:
        turn = matrix(state.orientation)
        origins, rotations = link_poses(state.angles)
        local = self._triangles @ rotations[self._links].transpose(0, 2, 1)
        triangles = (local + origins[self._links, None]) @ turn.T + state.position
        centre = state.position + turn @ body_centre(state.angles, self._design)
        self._target[:2] += self._following * (centre - self._target)[:2]

        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        facing = normals @ _LIGHT / np.linalg.norm(normals, axis=1)
        shadow = (triangles - triangles[..., 2:] * _LIGHT / _LIGHT[2])[facing > 0]
        colours = 255 * self._colours * (0.72 + 0.3 * facing[:, None])
        width, height = (_OVERSAMPLING * side for side in SIZE)
        image = np.tile(np.array(_FLOOR, np.uint8), (height, width, 1))
        for layer, colour in (
            (self._floor_lines(), _LINE),
            (shadow, _SHADOW),
            (triangles, colours),
        ):
            filled = np.broadcast_to(np.clip(colour, 0, 255), (len(layer), 3)).astype(np.uint8, "C")
            draw_triangles(image, self._project(layer, width, height), filled)
        return Image.fromarray(image).reduce(_OVERSAMPLING)

    def _floor_lines(self) -> Array:
        """Return the triangles of lines across the way of travel, 10 cm apart."""
        strip = np.array([(-1, -0.3, 0), (1, -0.3, 0), (1, 0.45, 0), (-1, 0.45, 0)]) * (0.001, 1, 1)
        halves = strip[[[0, 1, 2], [0, 2, 3]]]
        places = round(self._target[0], 1) + np.arange(-0.9, 0.55, 0.1)
        return np.concatenate([halves + np.array([x, self._target[1], 0]) for x in places])

    def _project(self, points: Array, width: int, height: int) -> Array:
        seen = (points - self._target - _EYE) @ self._axes.T
        nearness = 1 / seen[..., 2:]
        pixels = (width / 2, height / 2) + _FOCAL_LENGTH * width * seen[..., :2] * nearness
        return np.concatenate([pixels, nearness], axis=-1)


def _triangles(part: body.Part) -> Array:
    if part.shape == "box":
        unit = trimesh.creation.box(extents=(2, 2, 2)).triangles
    elif part.shape == "cylinder":
        along_z = trimesh.creation.cylinder(radius=1, height=2, sections=14).triangles
        unit = along_z[..., [1, 2, 0]]
    else:
        unit = trimesh.creation.icosphere(subdivisions=1).triangles
    return unit * part.half_size + part.centre
