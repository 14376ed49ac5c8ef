"""The robot on its floor, in a viser scene that follows it."""

import math

import numpy as np
import viser
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ouro_description import body
from ouro_description.kinematics import body_centre, link_poses

_TILE = 0.5  # between the floor's heavy lines
_ALONG_Y = (math.sqrt(0.5), math.sqrt(0.5), 0.0, 0.0)
_FOLLOWING = 0.35  # share of the way to the robot that the view moves at each update

# Draw in the `odom` frame by adding children to this node.
ODOM = "/odom"


class RobotScene:
    """The world slides under a still camera, so that the user's own orbiting is never undone."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        scene = server.scene
        server.initial_camera.position = (0.16, -0.48, 0.24)
        server.initial_camera.look_at = (0.0, 0.0, 0.05)
        self.focus = np.zeros(3)
        self._odom = scene.add_frame(ODOM, show_axes=False)
        self._floor = scene.add_grid(
            f"{ODOM}/floor",
            width=8,
            height=8,
            cell_size=0.1,
            section_size=_TILE,
            fade_distance=3.5,
            plane_color=(240, 239, 234),
            plane_opacity=1.0,
        )
        self._base = scene.add_frame(f"{ODOM}/base", show_axes=False, visible=False)
        self._links = [
            scene.add_frame(f"{ODOM}/base/{x.name}", show_axes=False) for x in body.LINKS
        ]
        for frame, link in zip(self._links, body.LINKS, strict=True):
            for part in link.parts:
                _add_part(scene, f"{frame.name}/{part.name}", part)

    def show(self, angles: ArrayLike, position: ArrayLike, orientation: ArrayLike) -> None:
        """The pose is that of `base_link`; its quaternion is x, y, z, w."""
        origins, rotations = link_poses(angles)
        turns = Rotation.from_matrix(rotations).as_quat()
        centre = np.asarray(position) + Rotation.from_quat(orientation).apply(body_centre(angles))
        self.focus[:2] += _FOLLOWING * (centre - self.focus)[:2]
        with self._server.atomic():
            self._odom.position = -self.focus
            self._floor.position = np.round(self.focus / _TILE) * _TILE
            self._base.position, self._base.wxyz = np.asarray(position), np.roll(orientation, 1)
            self._base.visible = True
            for frame, origin, turn in zip(self._links, origins, turns, strict=True):
                frame.position, frame.wxyz = origin, np.roll(turn, 1)


def _add_part(scene: viser.SceneApi, name: str, part: body.Part) -> None:
    colour, (x, y, z) = body.COLOURS[part.colour], part.half_size
    if part.shape == "box":
        scene.add_box(name, colour, (2 * x, 2 * y, 2 * z), position=part.centre)
    elif part.shape == "cylinder":
        scene.add_cylinder(name, x, 2 * y, colour, position=part.centre, wxyz=_ALONG_Y)
    else:
        scene.add_icosphere(name, x, colour, subdivisions=2, position=part.centre)
