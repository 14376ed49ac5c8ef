"""The cable node draws Ouro's harness and tether, or a scene on any robot, from `joint_states`."""

import os
import sys
import threading
import time
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState

from ouro_cable.results.colors import ColoredLine
from ouro_cable.robot.harness import load_harness
from ouro_cable.robot.links import ALOFT, link_poses
from ouro_cable.robot.live import LiveCables
from ouro_cable.robot.postures import MAX_ANGLE_RAD, Posture
from ouro_cable.ros.markers import MarkerCache
from ouro_cable.ros.scene_feed import SceneFeed
from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_core.ground import BARE, Ground
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import topics
from ouro_core.ros.following import follow_robot
from ouro_core.ros.messages import joint_angles, seconds, xyz
from ouro_core.ros.nodes import OuroNode, explain_silence, run_node
from ouro_core.ros.terrain import follow_ground
from ouro_description import JOINT_NAMES
from ouro_description.design import PUBLISHED

_PERIOD_S = 1 / 30
_NICENESS = 10
_COMPLAIN_EVERY_S = 20.0
_MAX_DISTANCE_M = 1e6
_SCENE_DEPTH = 200  # A scene is driven by every sample, and an arm may send 1,000 a second.


class CableNode(OuroNode):
    """It listens best-effort, skips what it has no time for, and yields the CPU to all others."""

    def __init__(self) -> None:
        super().__init__("cables")
        self._wires, self._tether = self.parameter("cables"), self.parameter("tether")
        scene, self._harness = self.parameter("scene"), self.parameter("harness")
        self._feed = SceneFeed(self, Path(scene)) if scene else None
        self._design = self._fitted_design = PUBLISHED
        self._ground = BARE
        if not scene:
            self._cables = self._fit()
            follow_robot(self, self._adopt)
            follow_ground(self, self._adopt_ground)
        self._markers = MarkerCache(
            self.parameter("frame_prefix", "" if scene else topics.frame_prefix(self))
        )
        self._publisher = topics.CABLES.publisher(self)
        self._joints: JointState | None = None
        self._odometry: deque[Odometry] = deque(maxlen=4)
        self._arrived = threading.Event()
        # These come last, because a simulation starts as soon as they exist.
        joint_states = (
            replace(topics.JOINT_STATES, depth=_SCENE_DEPTH) if scene else topics.JOINT_STATES
        )
        joint_states.subscribe(self, self._on_joints, reliable=False)
        topics.ODOM.subscribe(self, self._on_odometry, reliable=False)

    def work(self, stopping: threading.Event) -> None:
        if hasattr(os, "nice"):
            os.nice(_NICENESS)
        due = heard = time.monotonic()
        while not stopping.wait(max(due - time.monotonic(), 0.0)):
            if self._feed:
                self._feed.prepare()
            if self._arrived.wait(0.1) and self._joints:
                self._arrived.clear()
                heard = time.monotonic()
                due = max(due + _PERIOD_S, heard)
                self._replay(self._joints)
            elif not self._joints and time.monotonic() - heard > _COMPLAIN_EVERY_S:
                heard = time.monotonic()
                self.get_logger().info(explain_silence(self, topics.JOINT_STATES))

    def _adopt(self, robot: RobotInfo) -> None:
        self._design = robot.design

    def _adopt_ground(self, ground: Ground) -> None:
        self._ground = ground

    def _fit(self) -> LiveCables:
        self._fitted_design = self._design
        harness = load_harness(self._harness, self._fitted_design)
        return LiveCables(harness, wires=self._wires, tether=self._tether)

    def _on_joints(self, message: JointState) -> None:
        if self._feed:
            self._feed.hear(message)
        self._joints = message
        self._arrived.set()

    def _on_odometry(self, message: Odometry) -> None:
        self._odometry.append(message)

    def _replay(self, joints: JointState) -> None:
        log, time_s = self.get_logger(), seconds(joints.header.stamp)
        try:
            drawings = self._feed.drawings() if self._feed else self._follow_ouro(joints, time_s)
        except OuroError as error:
            log.warning(f"Ignoring the robot's state: {error}", throttle_duration_sec=10)
            return
        self._publisher.publish(self._markers.message(drawings, joints.header.stamp))

    def _follow_ouro(self, joints: JointState, time_s: float) -> list[ColoredLine]:
        if self._design != self._fitted_design:
            try:
                self._cables = self._fit()
            except OuroError as error:
                warn(f"The wires do not fit this robot's body, and are drawn as before: {error}")
        if tether := self._cables.tether:
            tether.stand_on(self._ground)
        if tether and tether.has_run_out:
            message = f"The tether ran out at {time_s:.1f} s; its supply now follows."
            self.get_logger().info(message, once=True)
        angles = _angles(joints)
        poses = link_poses(angles, self._base(time_s))
        return self._cables.follow(Posture(time_s or time.monotonic(), angles, poses))

    def _base(self, time_s: float) -> Array:
        """Return the pose that is nearest in time. With no `odom`, the robot is in the air."""
        if not self._odometry:
            return ALOFT
        nearest = min(
            reversed(self._odometry.copy()), key=lambda m: abs(seconds(m.header.stamp) - time_s)
        )
        return _pose(nearest)


def _angles(message: JointState) -> Array:
    if message.name and not set(message.name) & set(JOINT_NAMES):
        raise OuroError("its joints are not Ouro's. For another robot, set the parameter scene.")
    angles = joint_angles(message)
    if not (np.abs(angles) <= MAX_ANGLE_RAD).all():
        raise OuroError("an angle in joint_states is out of the robot's reach. Send radians.")
    return angles


def _pose(message: Odometry) -> Array:
    pose = message.pose.pose
    values = np.array([*xyz(pose.position), *xyz(pose.orientation), pose.orientation.w])
    if not (np.abs(values) < _MAX_DISTANCE_M).all() or not values[3:].round(3).any():
        raise OuroError("odom holds no valid pose. Check the node that publishes it.")
    values[3:] /= np.linalg.norm(values[3:])
    return values


def main() -> int:
    return run_node(CableNode, keeps_nothing=True)


if __name__ == "__main__":
    sys.exit(main())
