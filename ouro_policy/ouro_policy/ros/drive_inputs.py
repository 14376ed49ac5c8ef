"""`cmd_vel`, `goal_pose` and `ground/odom`, handed to the behavior `drive` while it runs."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry

from ouro_common.errors import OuroError
from ouro_core.footprint import Footprint
from ouro_core.ros import topics
from ouro_core.ros.messages import xyz
from ouro_core.ros.nodes import OuroNode
from ouro_policy.behaviors.drive import Drive
from ouro_policy.ros.status import StatusPublisher


class DriveInputs:
    def __init__(self, node: OuroNode, status: StatusPublisher) -> None:
        self.drive: Drive | None = None
        self._node, self._status = node, status
        self._place: Footprint | None = None
        if node.parameter("enable_stamped_cmd_vel", False):
            topics.CMD_VEL_STAMPED.subscribe(node, lambda message: self._on_twist(message.twist))
        else:
            topics.CMD_VEL.subscribe(node, self._on_twist)
        topics.GOAL_POSE.subscribe(node, self._on_goal)
        topics.GROUND_ODOM.subscribe(node, self._on_odometry)

    def _on_twist(self, twist: Twist) -> None:
        numbers = (*xyz(twist.linear), *xyz(twist.angular))
        if not (self.drive or any(numbers)):  # an idle joystick, or a teleop that is leaving
            return
        with self._refusing(topics.CMD_VEL.name):
            drive = self._running()
            if not all(map(math.isfinite, numbers)):
                raise OuroError("it holds NaN or infinity.")
            was_sent = drive.errand or (drive.outcome and twist.linear.x)
            if drive.errand or twist.linear.x or not drive.outcome:
                drive.ask(twist.linear.x)
            if was_sent:
                self._status.renew("following cmd_vel")
            if any(numbers[1:]):
                text = "This robot cannot turn or move sideways: only linear.x of cmd_vel counts."
                self._node.get_logger().warning(text, once=True)

    def _on_goal(self, goal: PoseStamped) -> None:
        frame = goal.header.frame_id.lstrip("/").removeprefix(topics.frame_prefix(self._node))
        x, y, _ = xyz(goal.pose.position)
        with self._refusing(topics.GOAL_POSE.name):
            drive = self._running()
            if frame == "base_footprint" and (at := self._place):
                cos, sin = math.cos(at.heading), math.sin(at.heading)
                x, y = at.x + cos * x - sin * y, at.y + sin * x + cos * y
            elif frame not in ("", "odom"):
                raise OuroError(f"its frame is {frame!r}. Give it in odom or base_footprint.")
            drive.go_to(x, y)
            self._status.renew(f"going toward x = {x:.2f} m, y = {y:.2f} m")

    def _on_odometry(self, odometry: Odometry) -> None:
        position, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
        self._place = Footprint(position.x, position.y, 2 * math.atan2(turn.z, turn.w))
        if self.drive:
            self.drive.locate(self._place)

    def _running(self) -> Drive:
        if self.drive is None:
            raise OuroError("the behavior is not drive. Set that first.")
        return self.drive

    @contextmanager
    def _refusing(self, topic: str) -> Iterator[None]:
        try:
            yield
        except OuroError as error:
            self._node.get_logger().warning(f"Refused {topic}: {error}", throttle_duration_sec=2.0)
