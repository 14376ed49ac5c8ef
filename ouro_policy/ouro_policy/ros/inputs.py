"""`cmd_vel`, `goal_pose` and `ground/odom`, handed to any behavior that takes them."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node

from ouro_common.errors import OuroError
from ouro_core.control import Behavior, Stopped
from ouro_core.footprint import Footprint
from ouro_core.requests import QUIET_SECONDS
from ouro_core.ros import topics
from ouro_core.ros.cmd_vel import SpeedListener
from ouro_core.ros.commander import Commander
from ouro_core.ros.messages import xyz
from ouro_policy.behaviors.inputs import TakesPoint, TakesSpeed
from ouro_policy.ros.status import StatusPublisher

_REPEAT_SECONDS = 5.0
_NOT_TAKEN = "the behavior is not drive. Set that first."


class LiveInputs:
    """After a stop, the first fresh input begins a new request."""

    def __init__(self, node: Node, commander: Commander, status: StatusPublisher) -> None:
        self._node, self._commander, self._status = node, commander, status
        self._behavior: Behavior | None = None
        self._place: Footprint | None = None
        self._follows_goal = False
        self._goal: tuple[str, float, float] | None = None
        self._goal_heard_at = -math.inf
        self._refusal, self._refused_at = "", -math.inf
        SpeedListener(node, self._on_twist)
        topics.GOAL_POSE.subscribe(node, self._on_goal)
        topics.GROUND_ODOM.subscribe(node, self._on_odometry, reliable=False)

    def hand_to(self, behavior: Behavior | None) -> None:
        self._behavior, self._follows_goal = behavior, False

    def _on_twist(self, twist: Twist) -> None:
        behavior, speed = self._behavior, twist.linear.x
        numbers = (*xyz(twist.linear), *xyz(twist.angular))
        if not any(numbers):  # An idle joystick sends this, and so does a teleop that is leaving.
            self._commander.release(topics.CMD_VEL)
            if not isinstance(behavior, TakesSpeed):
                return
        with self._refusing(topics.CMD_VEL):
            if not isinstance(behavior, TakesSpeed):
                raise OuroError(_NOT_TAKEN)
            if not all(map(math.isfinite, numbers)):
                raise OuroError("it holds NaN or infinity.")
            if any(numbers[1:]):
                text = "This robot cannot turn or move sideways: only linear.x of cmd_vel counts."
                self._node.get_logger().warning(text, once=True)
            has_ended = self._follows_goal and getattr(behavior, "outcome", None)
            if not speed and (has_ended or not self._commander.is_running):
                return  # It stands already, and its status should stand too.
            is_new = any(numbers) and self._commander.follow(topics.CMD_VEL)
            behavior.ask(speed)
            if is_new or self._follows_goal:
                self._follows_goal = False
                self._status.renew("following cmd_vel")

    def _on_goal(self, goal: PoseStamped) -> None:
        frame = goal.header.frame_id.lstrip("/").removeprefix(topics.frame_prefix(self._node))
        behavior, (x, y, _) = self._behavior, xyz(goal.pose.position)
        as_given = frame, x, y
        with self._refusing(topics.GOAL_POSE):
            if not isinstance(behavior, TakesPoint):
                raise OuroError(_NOT_TAKEN)
            if not math.isfinite(x + y):
                raise OuroError("it holds NaN or infinity.")
            if frame == "base_footprint" and (at := self._place):
                cos, sin = math.cos(at.heading), math.sin(at.heading)
                x, y = at.x + cos * x - sin * y, at.y + sin * x + cos * y
            elif frame not in ("", "odom"):
                raise OuroError(f"its frame is {frame!r}. Give it in odom or base_footprint.")
            self._commander.follow(topics.GOAL_POSE, as_given)
            if self._is_repeat(as_given, getattr(behavior, "outcome", None)):
                return
            behavior.go_to(x, y)
            self._follows_goal = True
            self._status.renew(f"going toward x = {x:.2f} m, y = {y:.2f} m")

    def _is_repeat(self, goal: tuple[str, float, float], outcome: Stopped | None) -> bool:
        """Tell a stream of one point, which must neither restart a climb nor renew a failure.

        A point in `base_footprint` moves with the robot, so on open floor each is a new one.
        """
        now, before, heard_at = time.monotonic(), self._goal, self._goal_heard_at
        self._goal, self._goal_heard_at = goal, now
        if not (self._follows_goal and goal == before and now - heard_at < QUIET_SECONDS):
            return False
        if outcome:
            return not outcome.succeeded
        return goal[0] != "base_footprint" or bool(getattr(self._behavior, "stage", ""))

    def _on_odometry(self, odometry: Odometry) -> None:
        position, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
        self._place = Footprint(position.x, position.y, 2 * math.atan2(turn.z, turn.w))
        if isinstance(self._behavior, TakesPoint):
            self._behavior.locate(self._place)

    @contextmanager
    def _refusing(self, topic: topics.Topic) -> Iterator[None]:
        try:
            yield
        except OuroError as error:
            text, now = f"Refused {topic.name}: {error}", time.monotonic()
            if text != self._refusal or now - self._refused_at > _REPEAT_SECONDS:
                self._refusal, self._refused_at = text, now
                self._node.get_logger().warning(text)
