"""The player node: a bag onto one robot's topics, with pause and seek.

Only the topics named here are played, and `servo/command` under another name. So whatever a bag
holds, it moves no robot.
"""

import math
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from ouro_bringup.bags.robot_bag import open_robot_bag
from ouro_bringup.bags.tape import Tape
from ouro_core.body_state import BodyState
from ouro_core.errors import OuroError
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.body_publisher import BodyPublisher
from ouro_core.ros.messages import joint_angles, stamp, xyz
from ouro_core.ros.nodes import OuroNode, coerce, run_node
from ouro_description import JOINT_NAMES, urdf

_COMMANDS = topics.Topic("replay/servo/command", JointState)
_ALWAYS = (
    *topics.SENSORS,
    topics.BATTERY,
    topics.DIAGNOSTICS,
    topics.BEHAVIOR,
    topics.IK_TARGET,
    topics.SIM_JOINT_STATES,
    topics.SIM_ODOM,
)
_BODY = (topics.JOINT_STATES, topics.ODOM)
_TICK_SECONDS, _REPORT_SECONDS = 0.01, 0.1
# After a seek, the estimator needs this much of the run before it, which is played at this speed.
_LEAD_IN_SECONDS, _LEAD_IN_SPEED = 1.0, 2.0
_LONGEST_STEP = 0.05  # robot seconds, so that a stall never floods the listeners' queues
_RANGES = {"speed": (0.01, 5.0), "seek": (0.0, math.inf)}


class PlayerNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("player")
        self._awaited = self.parameter("wait_for", "").split()
        self._exit_at_end = self.parameter("exit_at_end", False)
        self._loop = self.parameter("loop", False)
        self._paused = self.parameter("paused", False, changeable=True)
        self._speed = _checked("speed", self.parameter("speed", 1.0, changeable=True))
        self._seek: float | None = _checked("seek", self.parameter("seek", 0.0, changeable=True))
        duration = self.parameter("duration", 0.0)
        self._seconds_left = duration if duration > 0 else math.inf
        self._position = 0.0

        played = [*_ALWAYS, *[topics.CABLES] * self.parameter("cables", True)]
        self._outlets = {topic.name: topic.publisher(self) for topic in played}
        self._outlets[topics.COMMAND.name] = _COMMANDS.publisher(self)
        self._body = BodyPublisher(self) if self.parameter("body", True) else None
        played += [topics.COMMAND, *(_BODY if self._body else ())]
        self._classes = {topic.name: topic.type for topic in played}
        self._joints: JointState | None = None
        path, namespace = Path(self.parameter("bag", "")), self.parameter("bag_namespace", "")
        with open_robot_bag(path, namespace or None) as bag:
            self._tape = Tape(bag, {topic.name: topics.type_name(topic.type) for topic in played})
            self._bag_prefix = f"{bag.namespace}/".lstrip("/")
        self._opening = self._first_of_each((*_BODY, *topics.SENSORS))
        self._cables: bytes | None = None
        self._prefix = topics.frame_prefix(self)
        self._clock_publisher = topics.CLOCK.publisher(self)
        topics.ROBOT_DESCRIPTION.publisher(self).publish(String(data=urdf()))
        self.add_on_set_parameters_callback(self._on_parameters)

    def work(self, stopping: threading.Event) -> None:
        self.roll_call.wait(self._awaited, stopping)
        self.get_logger().info(f"Playing {self._tape.duration:.1f} s.")
        ticked_at, reported_at = time.monotonic(), -math.inf
        while not stopping.wait(_TICK_SECONDS):
            now = time.monotonic()
            if (seek := self._seek) is not None:
                self._seek = None
                self._jump(seek, stopping)
                reported_at = now = time.monotonic()
            elif not self._paused and not self._advance((now - ticked_at) * self._speed):
                self.get_logger().info(f"Played to {self._position:.1f} s.")
                stopping.wait(_REPORT_SECONDS)  # for the last messages to leave
                return
            ticked_at = now
            if now - reported_at > _REPORT_SECONDS:
                reported_at = now
                if self._paused:
                    self._hold()
                self._report()

    def _first_of_each(self, wanted: Iterable[topics.Topic]) -> dict[str, bytes]:
        """For the start of a bag, when some topics have yet to speak."""
        found = dict.fromkeys((t.name for t in wanted if t.name in self._tape.names), b"")
        for name, data in self._tape.between(-math.inf, math.inf):
            if all(found.values()):
                break
            if found.get(name) == b"":
                found[name] = data
        return {name: data for name, data in found.items() if data}

    def _stamp(self, later: float = 0.0) -> Time:
        return stamp(max(self._tape.clock.stamp_at(self._position), 0.0) + later)

    def _jump(self, position: float, stopping: threading.Event) -> None:
        position = min(position, self._tape.duration)
        self._show(position if self._body else max(position - _LEAD_IN_SECONDS, 0.0))
        while self._position < position and not stopping.wait(_TICK_SECONDS):
            before = self._position
            self._position = min(before + _LEAD_IN_SPEED * _TICK_SECONDS, position)
            self._play(self._tape.between(before, self._position))
        if self._paused:
            # `_hold` then steps the clock back, so rviz forgets transforms that were on their way.
            self._clock_publisher.publish(Clock(clock=self._stamp(later=1e-3)))

    def _show(self, position: float) -> None:
        self._position, self._cables = position, None
        self._clock_publisher.publish(Clock(clock=self._stamp()))
        self._play((self._opening | dict(self._tape.newest(position))).items())

    def _hold(self) -> None:
        """rviz shows only what it has heard since it started, or since time last went back."""
        self._clock_publisher.publish(Clock(clock=self._stamp()))
        if self._body:
            self._body.repeat()
        if self._cables:
            self._play([(topics.CABLES.name, self._cables)])

    def _advance(self, step: float) -> bool:
        """Returns whether there is more to do."""
        if self._position >= self._tape.duration:  # played on from the end
            self._show(0.0)
        step = min(step, _LONGEST_STEP, self._seconds_left)
        self._seconds_left -= step
        before, self._position = self._position, min(self._position + step, self._tape.duration)
        self._clock_publisher.publish(Clock(clock=self._stamp()))
        self._play(self._tape.between(before, self._position))
        if self._position >= self._tape.duration and not self._loop:
            if self._exit_at_end or self._seconds_left < math.inf:
                return False
            self.set_parameters([Parameter("paused", value=True)])
        return self._seconds_left > 0

    def _play(self, messages: Iterable[tuple[str, bytes]]) -> None:
        for name, data in messages:
            if name == topics.CABLES.name:
                self._cables = data
            if name == topics.JOINT_STATES.name:
                self._joints = deserialize_message(data, JointState)
            elif name == topics.ODOM.name:
                self._publish_body(deserialize_message(data, topics.ODOM.type))
            elif self._bag_prefix == self._prefix and name != topics.DIAGNOSTICS.name:
                self._outlets[name].publish(data)
            else:
                message = deserialize_message(data, self._classes[name])
                self._outlets[name].publish(self._made_ours(message))

    def _publish_body(self, odometry: Any) -> None:
        if self._body is None or self._joints is None:
            return
        try:
            angles = joint_angles(self._joints)
        except OuroError as error:
            self.get_logger().warning(f"The bag's joint_states: {error}", once=True)
            return
        pose, twist = odometry.pose.pose, odometry.twist.twist
        orientation = (*xyz(pose.orientation), pose.orientation.w)
        position, linear, angular = np.array(
            [*map(xyz, (pose.position, twist.linear, twist.angular))]
        )
        rates = np.array(self._joints.velocity) if _has_rates(self._joints) else None
        state = BodyState(angles, position, np.array(orientation), rates, linear, angular)
        self._body.publish(state, odometry.header.stamp)

    def _made_ours(self, message: Any) -> Any:
        """With this namespace in place of the bag's, and without other robots' statuses."""
        if isinstance(message, DiagnosticArray):
            theirs = f"{self._bag_prefix}ouro: "
            kept = (s for s in message.status if s.name.startswith(theirs))
            message.status = [s for s in kept if s.name != f"{theirs}replay"]
            for status in message.status:
                status.name = diagnostics.status_name(self, status.name.removeprefix(theirs))
                status.hardware_id = f"{self._prefix}ouro"
        elif not isinstance(message, JointState):  # whose `frame_id` names a controller
            for part in getattr(message, "markers", [message]):
                if (header := getattr(part, "header", None)) and header.frame_id:
                    header.frame_id = self._prefix + header.frame_id.removeprefix(self._bag_prefix)
        return message

    def _report(self) -> None:
        values: dict[str, object] = {
            "position_s": f"{self._position:.2f}",
            "duration_s": f"{self._tape.duration:.2f}",
            "paused": self._paused,
            "speed": self._speed,
        }
        text = "paused" if self._paused else "playing"
        message = DiagnosticArray(
            status=[diagnostics.Report("replay", diagnostics.OK, text, values).message(self)]
        )
        message.header.stamp = self._stamp()
        self._outlets[topics.DIAGNOSTICS.name].publish(message)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters}
        try:
            paused = coerce("paused", values.get("paused", self._paused), bool)
            speed = _checked("speed", values.get("speed", self._speed))
            if "seek" in values:
                self._seek = _checked("seek", values["seek"])
        except OuroError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._paused, self._speed = paused, speed
        return SetParametersResult(successful=True)


def _has_rates(joints: JointState) -> bool:
    return tuple(joints.name) == JOINT_NAMES and len(joints.velocity) == len(JOINT_NAMES)


def _checked(name: str, value: object) -> float:
    number, (low, high) = coerce(name, value, float), _RANGES[name]
    if not low <= number <= high:
        most = "up" if high == math.inf else f"to {high:g}"
        raise OuroError(f"{name} is {number}. Give a number from {low:g} {most}.")
    return number


def main() -> int:
    return run_node(PlayerNode)


if __name__ == "__main__":
    sys.exit(main())
