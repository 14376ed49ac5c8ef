"""The robot on its ground, in a viser scene that follows it."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import viser
from numpy.typing import ArrayLike

from ouro_common.arrays import Array
from ouro_common.rotations import from_matrices, matrix
from ouro_core.ground import BARE, Ground
from ouro_description import body
from ouro_description.design import PUBLISHED, Design
from ouro_description.kinematics import body_centre, knuckles, link_poses
from ouro_viewer import serving
from ouro_viewer.scripts import add_scripts

_TILE = 0.5  # between the floor's heavy lines
_ALONG_Y = (math.sqrt(0.5), math.sqrt(0.5), 0.0, 0.0)
_FOLLOWING = 0.35  # share of the way to the robot that the view moves at each update
_JUMP = 0.1  # A longer step between two updates is followed at once.
_LEASH = 0.1  # how far the robot may stray from a view that is being held still
_TRAIL_SPACING = 0.04
_TRAIL_GAP = 0.3  # A longer step starts a new trail.
_TRAIL_POINTS = 250
_TRAIL_HEIGHT = 0.0008
_TRAIL_COLOUR = (242, 140, 51)
_LATCH_COLOUR = (60, 230, 110)
_TERRAIN_SIDES = (-0.18, 0.5)  # It is drawn between these y from the robot, and so hides little.
_VIEW_HALF_WIDTH = 0.58
_VIEW_HALF_HEIGHT = 0.55

# Draw in the `odom` frame by adding children to this node.
ODOM = "/odom"


@dataclass(frozen=True)
class Strand:
    """Line segments, or with `beads` single points, in `odom`, `base_link` or a link's frame."""

    frame: str
    points: Array  # segments × 2 × 3, or beads × 3
    colours: Array  # the same shape, from 0 to 1
    width: float
    beads: bool = False


class RobotScene:
    """The world slides under a still camera, so that the user's own orbiting is never undone."""

    def __init__(self, server: viser.ViserServer, design: Design = PUBLISHED) -> None:
        self._server = server
        scene = server.scene
        server.initial_camera.position = (0.2, -0.6, 0.28)
        server.initial_camera.look_at = (0.0, 0.0, 0.05)
        serving.keep_in_view(server, _VIEW_HALF_WIDTH, _VIEW_HALF_HEIGHT)
        add_scripts(server.gui, "robot/camera.js")
        # Plain lights cost a browser without a GPU far less than viser's lit environment does.
        scene.configure_environment_map(None)
        scene.add_light_ambient("/daylight", intensity=1.5)
        self.focus, self.centre = np.zeros((2, 3))
        self.knuckles = np.zeros((1, 3))  # from the tail's tip to the head's, in `odom`
        self.ground, self.floor_height = BARE, 0.0
        self._terrain: list[viser.SceneNodeHandle] = []
        self.hold_still = False  # while something in the scene is to be dragged
        self._odom = scene.add_frame(ODOM, show_axes=False)
        self._profile = scene.add_frame(f"{ODOM}/profile", show_axes=False)
        self._floor = scene.add_grid(
            f"{ODOM}/floor",
            width=8,
            height=8,
            cell_size=0.1,
            cell_color=(214, 212, 204),
            section_size=_TILE,
            section_color=(168, 166, 158),
            fade_distance=3.5,
            shadow_opacity=0.25,
            plane_color=(243, 241, 235),
            plane_opacity=1.0,
        )
        self._base = scene.add_frame(f"{ODOM}/base", show_axes=False, visible=False)
        self._links = [
            scene.add_frame(f"{ODOM}/base/{x.name}", show_axes=False) for x in body.LINKS
        ]
        self._parts: list[viser.SceneNodeHandle] = []
        self.show_design(design)
        self._latch = scene.add_cylinder(
            f"{self._links[0].name}/latch",
            0.6 * body.TREAD_RADIUS,
            3 * body.LATCH_HALF_WIDTH,
            _LATCH_COLOUR,
            wxyz=_ALONG_Y,
            visible=False,
        )
        self._parents = {"odom": ODOM, "base_link": self._base.name}
        self._parents |= {x.name: f.name for x, f in zip(body.LINKS, self._links, strict=True)}
        self._drawn: dict[str, viser.LineSegmentsHandle | viser.PointCloudHandle] = {}
        self._cables: set[str] = set()
        self._trail: deque[Array] = deque(maxlen=_TRAIL_POINTS)

    def show_design(self, design: Design) -> None:
        """Draw the parts where this robot has them, and follow its own centre of mass."""
        self._design = design
        for handle in self._parts:
            handle.remove()
        self._parts = [
            _add_part(self._server.scene, f"{frame.name}/{part.name}", part)
            for frame, link in zip(self._links, design.links, strict=True)
            for part in link.parts
        ]

    def show_ground(self, ground: Ground) -> None:
        """Draw the terrain. The profile is the same at every y, so a strip follows the robot."""
        if ground is self.ground:
            return
        self.ground = ground
        for handle in self._terrain:
            handle.remove()
        parts = {
            f"{self._profile.name}/strip": ground.profile_triangles(*_TERRAIN_SIDES),
            f"{ODOM}/solids": ground.solid_triangles(),
        }
        scene = self._server.scene
        self._terrain = [_add_triangles(scene, name, *x) for name, x in parts.items() if len(x[0])]

    def show(
        self, angles: ArrayLike, position: ArrayLike, orientation: ArrayLike, floor_height: float
    ) -> None:
        """Show the body, given the pose of `base_link`. The quaternion is x, y, z, w."""
        self.floor_height = floor_height
        origins, rotations = link_poses(angles)
        turns = from_matrices(rotations)
        points = np.vstack([body_centre(angles, self._design), knuckles(angles)])
        points = points @ matrix(np.asarray(orientation)).T + np.asarray(position)
        before, self.centre, self.knuckles = self.centre, points[0], points[1:]
        has_jumped = not self._base.visible or bool(np.linalg.norm(self.centre - before) > _JUMP)
        self._follow(has_jumped)
        with self._server.atomic():
            self._odom.position = -self.focus
            x, y, _ = np.round(self.focus / _TILE) * _TILE
            # Where the terrain is not known, the floor is drawn at the height of the robot's.
            self._floor.position = x, y, floor_height if self.ground.is_bare else self.ground.lowest
            self._profile.position = 0.0, self.focus[1], 0.0
            self._base.position, self._base.wxyz = np.asarray(position), np.roll(orientation, 1)
            self._base.visible = True
            for frame, origin, turn in zip(self._links, origins, turns, strict=True):
                frame.position, frame.wxyz = origin, np.roll(turn, 1)
            self._extend_trail()

    def show_latch(self, closed: bool) -> None:
        self._latch.visible = closed

    def show_cables(self, strands: Mapping[str, Strand]) -> None:
        """Replace all the cables that are shown. Leave out any in an unknown frame."""
        named = {
            f"{self._parents[strand.frame]}/cable {key}": strand
            for key, strand in strands.items()
            if strand.frame in self._parents
        }
        for name in self._cables - named.keys():
            self._drawn.pop(name).remove()
        self._cables = set(named)
        for name, strand in named.items():
            self._draw(name, strand)

    def _follow(self, has_jumped: bool) -> None:
        way = np.append(self.centre[:2], self.floor_height) - self.focus
        gap = float(np.linalg.norm(way))
        if has_jumped:  # This is a reset, a seek, or the first sight of it.
            self.focus += way
        elif gap > (_LEASH if self.hold_still else 1e-4):
            self.focus += _FOLLOWING * way

    def _extend_trail(self) -> None:
        here = np.append(self.centre[:2], self.floor_height + _TRAIL_HEIGHT)
        step = np.linalg.norm(here - self._trail[-1]) if self._trail else math.inf
        if step < _TRAIL_SPACING:
            return
        if step > _TRAIL_GAP:
            self._trail.clear()
            self._trail.append(here)
        self._trail.append(here)
        line = np.array(self._trail)
        segments = np.stack([line[:-1], line[1:]], axis=1)
        colours = np.broadcast_to(np.divide(_TRAIL_COLOUR, 255), segments.shape)
        self._draw(f"{ODOM}/trail", Strand("odom", segments, colours, 0.003))

    def _draw(self, name: str, strand: Strand) -> None:
        points = strand.points.astype(np.float32)
        colours = (255 * strand.colours.clip(0, 1)).astype(np.uint8)
        scene, handle = self._server.scene, self._drawn.get(name)
        if handle is not None:
            handle.points, handle.colors = points, colours
        elif strand.beads:
            self._drawn[name] = scene.add_point_cloud(
                name,
                points,
                colours,
                point_size=strand.width,
                point_shape="circle",
                precision="float32",
            )
        else:
            self._drawn[name] = scene.add_line_segments(
                name, points, colours, thickness=strand.width
            )


def _add_triangles(
    scene: viser.SceneApi, name: str, triangles: Array, colours: Array
) -> viser.SceneNodeHandle:
    """Add a mesh for each colour, under one frame."""
    frame = scene.add_frame(name, show_axes=False)
    for index, colour in enumerate(np.unique(colours, axis=0)):
        vertices = triangles[(colours == colour).all(axis=1)].reshape(-1, 3)
        faces = np.arange(len(vertices)).reshape(-1, 3)
        scene.add_mesh_simple(f"{name}/{index}", vertices, faces, color=colour, flat_shading=True)
    return frame


def _add_part(scene: viser.SceneApi, name: str, part: body.Part) -> viser.SceneNodeHandle:
    colour, (x, y, z) = body.COLOURS[part.colour], part.half_size
    if part.shape == "box":
        return scene.add_box(name, colour, (2 * x, 2 * y, 2 * z), position=part.centre)
    if part.shape == "cylinder":
        return scene.add_cylinder(name, x, 2 * y, colour, position=part.centre, wxyz=_ALONG_Y)
    return scene.add_icosphere(name, x, colour, subdivisions=2, position=part.centre)
