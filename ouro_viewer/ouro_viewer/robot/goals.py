"""Setting a goal with a click on the floor."""

import math
from functools import partial

import numpy as np
import viser
from nav_msgs.msg import Odometry
from numpy.typing import ArrayLike, NDArray

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_policy.behaviors.registry import DRIVE
from ouro_viewer.robot.drawing import ODOM, RobotScene
from ouro_viewer.robot.remote_control import IK, MANUAL, RemoteControl
from ouro_viewer.robot.request_queue import RequestQueue

_LANE_HALF_WIDTH = 0.18  # metres
_LANE_HALF_LENGTH = 3.0
_LANE_COLOUR = (41, 158, 143)
_FLAG_COLOUR = (214, 51, 132)
_FLAG_HEIGHT = 0.16
_MIN_COSINE = 0.5  # A robot that heads further from x has its lane drawn level.
_RAY_STEPS = 5000
_RAY_OVERSHOOT = 1e-6
_BODY_REACH = 0.045  # A ray that comes this near a joint has hit the robot, and not the floor.


class FloorGoals:
    """The robot cannot turn, so a lane marks its line, and a click there means a point on it."""

    def __init__(
        self, api: viser.SceneApi, scene: RobotScene, remote: RemoteControl, requests: RequestQueue
    ) -> None:
        self._scene = scene
        self._remote = remote
        self._requests = requests
        self._place: tuple[Array, Array] | None = None  # The robot's centre, and the way ahead.
        self._has_begun = False
        self._lane = api.add_mesh_simple(
            f"{ODOM}/lane",
            *_strip(np.array([[-_LANE_HALF_LENGTH, 0], [_LANE_HALF_LENGTH, 0]])),
            color=_LANE_COLOUR,
            opacity=0.12,
            side="double",
            cast_shadow=False,
            receive_shadow=False,
            visible=False,
        )
        self._flag = api.add_frame(f"{ODOM}/goal", show_axes=False, visible=False)
        pole, cloth = (0, 0, _FLAG_HEIGHT / 2), (0.02, 0, _FLAG_HEIGHT - 0.013)
        api.add_cylinder(f"{ODOM}/goal/pole", 0.0015, _FLAG_HEIGHT, _FLAG_COLOUR, position=pole)
        api.add_box(f"{ODOM}/goal/cloth", _FLAG_COLOUR, (0.04, 0.001, 0.026), position=cloth)
        api.on_click()(self._on_click)  # type: ignore[arg-type]

    def show(self, ground: Odometry | None) -> None:
        """Lay the lane along the newest message of `ground/odom`, if there is one."""
        if self._has_begun and self._remote.behavior != DRIVE:
            self.forget()
        self._has_begun = self._flag.visible and self._remote.behavior == DRIVE
        if ground is not None:
            at, turn = ground.pose.pose.position, ground.pose.pose.orientation
            heading = 2 * math.atan2(turn.z, turn.w)
            if math.isfinite(at.x + at.y + heading):
                ahead = np.array([math.cos(heading), math.sin(heading)])
                self._place = np.array([at.x, at.y]), ahead
                self._lay_lane(at.x, at.y, heading)
        self._lane.visible = self._place is not None and self._remote.behavior not in (IK, MANUAL)

    def _lay_lane(self, x: float, y: float, heading: float) -> None:
        """Lay the lane over the terrain's profile, or level where there is none."""
        ground, height = self._scene.ground, self._scene.floor_height
        if not ground.is_bare and abs(cosine := math.cos(heading)) > _MIN_COSINE:
            corners = (ground.points - (x, 0)) / (cosine, 1)
            ends = np.array([-1, 1]) * math.copysign(_LANE_HALF_LENGTH, cosine)
            first, last = np.column_stack([ends, ground.height(x + ends * cosine)])
            within = corners[np.abs(corners[:, 0]) < _LANE_HALF_LENGTH]
            self._lane.vertices, self._lane.faces = _strip(np.vstack([first, within, last]))
            height = 0.0
        self._lane.position = (x, y, height + 0.0004)
        self._lane.wxyz = (math.cos(heading / 2), 0, 0, math.sin(heading / 2))

    def _heights(self, x: ArrayLike) -> Array:
        ground = self._scene.ground
        return ground.height(x) + (self._scene.floor_height if ground.is_bare else 0.0)

    def forget(self) -> None:
        self._flag.visible = False

    async def _on_click(self, event: viser.SceneClickEvent) -> None:
        origin, way = np.add(event.ray_origin, self._scene.focus), np.array(event.ray_direction)
        misses = np.linalg.norm(np.cross(self._scene.knuckles - origin, way), axis=1)
        # While a pose is being made, a click that misses the target must not drive off.
        if self._lane.visible and way[2] < 0 and misses.min() > _BODY_REACH:
            # The ray is followed in small steps, down to the ground's lowest level.
            bottom = self._heights(self._scene.ground.points[:, 0]).min() - _RAY_OVERSHOOT
            ray = np.linspace(origin, origin + way * (bottom - origin[2]) / way[2], _RAY_STEPS)
            point = ray[np.argmax(ray[:, 2] <= self._heights(ray[:, 0]))]
            self._requests.put(self, partial(self._go_toward, point[:2]))

    def _go_toward(self, point: Array) -> None:
        if self._place is None:
            return
        centre, ahead = self._place
        along = float((point - centre) @ ahead)
        goal = centre + along * ahead
        if abs(along) > _LANE_HALF_LENGTH or math.dist(point, goal) > _LANE_HALF_WIDTH:
            raise OuroError("the robot cannot turn. To set a goal, click its green lane.")
        self._remote.go_to(*goal)
        self._flag.position, self._flag.visible = np.append(goal, self._heights(goal[0])), True


def _strip(profile: Array) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
    """Return the vertices and faces of a lane through points of x and z."""
    vertices = [(x, y, z) for x, z in profile for y in (_LANE_HALF_WIDTH, -_LANE_HALF_WIDTH)]
    quads = 2 * np.arange(len(profile) - 1)[:, None, None] + [[0, 1, 3], [0, 3, 2]]
    return np.array(vertices, np.float32), quads.reshape(-1, 3).astype(np.uint32)
