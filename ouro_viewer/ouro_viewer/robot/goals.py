"""Setting a goal with a click on the floor."""

import math
from functools import partial

import numpy as np
import viser
from nav_msgs.msg import Odometry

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
        corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
        self._lane = api.add_mesh_simple(
            f"{ODOM}/lane",
            corners * [_LANE_HALF_LENGTH, _LANE_HALF_WIDTH, 0],
            np.array([[0, 1, 2], [0, 2, 3]]),
            color=_LANE_COLOUR,
            opacity=0.12,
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
                self._lane.position = (at.x, at.y, 0.0004)
                self._lane.wxyz = (math.cos(heading / 2), 0, 0, math.sin(heading / 2))
        self._lane.visible = self._place is not None and self._remote.behavior not in (IK, MANUAL)

    def forget(self) -> None:
        self._flag.visible = False

    async def _on_click(self, event: viser.SceneClickEvent) -> None:
        origin, way = np.add(event.ray_origin, self._scene.focus), np.array(event.ray_direction)
        misses = np.linalg.norm(np.cross(self._scene.knuckles - origin, way), axis=1)
        # While a pose is being made, a click that misses the target must not drive off.
        if self._lane.visible and way[2] < 0 and misses.min() > _BODY_REACH:
            point = origin - way * origin[2] / way[2]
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
        self._flag.position, self._flag.visible = np.append(goal, 0.0), True
