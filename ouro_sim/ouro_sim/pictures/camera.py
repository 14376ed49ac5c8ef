"""A picture of the robot on its ground, from a camera that follows it."""

from typing import Any

import numpy as np
import trimesh
from PIL import Image
from trimesh.intersections import slice_faces_plane

from ouro_common.rotations import matrix
from ouro_core.backend import Array
from ouro_core.body_state import BodyState
from ouro_core.ground import Ground
from ouro_description import body
from ouro_description.design import PUBLISHED, Design
from ouro_description.kinematics import body_centre, link_poses
from ouro_sim.pictures.raster import draw_triangles

SIZE = (560, 280)
_OVERSAMPLING = 2
_EYE = np.array([0.2, -0.74, 0.26])  # It is this far from the point that it looks at.
_TARGET_HEIGHT = 0.06
_FOCAL_LENGTH = 1.35  # image widths
_LIGHT = np.array([0.3, -0.45, 0.84])
_FLOOR = (243, 241, 235)
_LINE = (214, 212, 205)
_SHADOW = (200, 198, 192)
# Terrain is drawn from these least x and y to these greatest, from the point that is looked at.
# It is cut away on the camera's side, so that no wall hides the robot.
_NEAR = np.array([-0.7, -0.12])
_FAR = np.array([1.3, 0.45])
_DECAL = 0.0003  # Lines and shadows float this many metres above the ground.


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
        self._target, self._eye = np.array([0.0, 0.0, _TARGET_HEIGHT]), _EYE

    def picture(self, state: BodyState) -> Image.Image:
        turn = matrix(state.orientation)
        origins, rotations = link_poses(state.angles)
        local = self._triangles @ rotations[self._links].transpose(0, 2, 1)
        triangles = (local + origins[self._links, None]) @ turn.T + state.position
        centre = state.position + turn @ body_centre(state.angles, self._design)
        ground, centre[2] = state.ground, state.floor_height + _TARGET_HEIGHT
        # On terrain it stands behind the robot, and so sees the face of what is ahead.
        self._eye = _EYE if ground.is_bare else _EYE * (-1, 1, 1)
        self._target += self._following * (centre - self._target)

        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        facing = normals @ _LIGHT / np.linalg.norm(normals, axis=1)
        colours = 255 * self._colours * (0.72 + 0.3 * facing[:, None])
        width, height = (_OVERSAMPLING * side for side in SIZE)
        image = np.tile(np.array(_FLOOR, np.uint8), (height, width, 1))
        layers = [
            *self._terrain(ground),
            (self._floor_lines(ground), _LINE),
            (_shadow(triangles[facing > 0], state), _SHADOW),
            (triangles, colours),
        ]
        corners = np.concatenate([layer for layer, _ in layers])
        tints = np.concatenate([np.broadcast_to(tint, (len(layer), 3)) for layer, tint in layers])
        seen = self._project(corners, width, height)
        draw_triangles(image, seen, np.clip(tints, 0, 255).astype(np.uint8))
        return Image.fromarray(image).reduce(_OVERSAMPLING)

    def _terrain(self, ground: Ground) -> list[tuple[Array, Any]]:
        """Return the triangles of the terrain that is in view, with their colours."""
        (start, near), (end, far) = self._target[:2] + _NEAR, self._target[:2] + _FAR
        triangles, colours = ground.profile_triangles(near, far, (start, end))
        layers = [(triangles, 255 * colours)]
        solids, tints = ground.solid_triangles()
        # What is behind the camera cannot be projected, so each face is cut to the view.
        for tint in np.unique(tints, axis=0):
            vertices = solids[(tints == tint).all(axis=1)].reshape(-1, 3)
            faces = np.arange(len(vertices)).reshape(-1, 3)
            for normal, at in (((0, 1, 0), (0, near, 0)), ((1, 0, 0), (start, 0, 0))):
                vertices, faces, _ = slice_faces_plane(vertices, faces, np.array(normal), at)
            layers.append((vertices[faces], 255 * tint))
        return layers

    def _floor_lines(self, ground: Ground) -> Array:
        """Return the triangles of lines across the way of travel, 10 cm apart."""
        strip = np.array([(-1, -0.3, 0), (1, -0.3, 0), (1, 0.45, 0), (-1, 0.45, 0)]) * (0.001, 1, 1)
        halves = strip[[[0, 1, 2], [0, 2, 3]]]
        places = round(self._target[0], 1) + np.sign(self._eye[0]) * np.arange(-0.9, 0.55, 0.1)
        lines = np.concatenate([halves + np.array([x, 0, 0]) for x in places])
        raised = np.maximum(lines, (-np.inf, _NEAR[1], 0))
        raised[..., 2] = ground.height(raised[..., :1, 0])
        lines[..., 2] = ground.lowest
        return np.concatenate([lines, raised]) + np.array([0, self._target[1], _DECAL])

    def _project(self, points: Array, width: int, height: int) -> Array:
        ahead = -self._eye / np.linalg.norm(self._eye)
        right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
        axes = np.array([right, np.cross(ahead, right), ahead])
        seen = (points - self._target - self._eye) @ axes.T
        nearness = 1 / seen[..., 2:]
        pixels = (width / 2, height / 2) + _FOCAL_LENGTH * width * seen[..., :2] * nearness
        return np.concatenate([pixels, nearness], axis=-1)


def _shadow(triangles: Array, state: BodyState) -> Array:
    """Project triangles along the light, and lay them on the ground."""
    above = np.maximum(triangles[..., 2:] - state.floor_height, 0.0)
    shadow = triangles - above * _LIGHT / _LIGHT[2]
    profile = state.ground.height(shadow[..., 0])
    # On a solid, the shadow lies at the height of the floor that is under the robot.
    is_on_solid = state.floor_height > profile.max() + _DECAL
    shadow[..., 2] = 2 * _DECAL + (state.floor_height if is_on_solid else profile)
    return shadow[np.ptp(shadow[..., 2], axis=1) <= np.ptp(shadow[..., 0], axis=1)]


def _triangles(part: body.Part) -> Array:
    if part.shape == "box":
        unit = trimesh.creation.box(extents=(2, 2, 2)).triangles
    elif part.shape == "cylinder":
        along_z = trimesh.creation.cylinder(radius=1, height=2, sections=14).triangles
        unit = along_z[..., [1, 2, 0]]
    else:
        unit = trimesh.creation.icosphere(subdivisions=1).triangles
    return unit * part.half_size + part.centre
