"""All that the viewer can ask of the other nodes. Requests block, so make none from a callback."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped, TwistStamped
from numpy.typing import ArrayLike
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.client import Client
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.serialization import deserialize_message
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_core.backend import CONTROL_PERIOD, Telemetry
from ouro_core.control import control_due
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_message, set_xyz
from ouro_core.ros.nodes import OuroNode
from ouro_core.ros.telemetry import TelemetryListener
from ouro_core.supervisor import State
from ouro_policy.ros.status import NONE
from ouro_viewer.robot.reports import STOPPED

MANUAL, IK, DRIVE = "manual", "ik", "drive"
_PATIENCE_SECONDS = 5.0
# Seconds without a command, before the servos are armed. On a busy computer, a node may be silent
# for far longer than its period.
_QUIET_SECONDS = 2.0
_GLIDE_SPEED = 3.0  # rad/s: a click far along a slider is no reason to lash out


class Parameters:
    """Another node's."""

    def __init__(self, node: Node, other: str) -> None:
        self._setter = node.create_client(SetParameters, f"{other}/set_parameters")

    def set(self, name: str, value: object) -> None:
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        (result,) = _call(self._setter, request).results
        if not result.successful:
            raise OuroError(result.reason)


class RemoteControl:
    """While `pose` is not None and the behavior is `manual`, the servos are sent there."""

    def __init__(self, node: OuroNode, state: Callable[[], State | None]) -> None:
        self.pose: Array | None = None
        self.behavior: str | None = None
        self.policy = Parameters(node, "policy")
        self._node, self._state = node, state
        self._enable = node.create_client(SetBool, topics.ENABLE_SERVICE)
        self._reset = node.create_client(Trigger, topics.SIM_RESET_SERVICE)
        self._getter = node.create_client(GetParameters, "policy/get_parameters")
        self._commands = topics.COMMAND.publisher(node)
        self._targets = topics.IK_TARGET.publisher(node)
        self._is_stamped = node.parameter("enable_stamped_cmd_vel", False)
        velocity = topics.CMD_VEL_STAMPED if self._is_stamped else topics.CMD_VEL
        self._velocities = velocity.publisher(node)
        self._asked_gain: Future | None = None
        self._listener: TelemetryListener | None = None
        self._sent: Array | None = None
        self._sent_at = self._overheard_at = -math.inf
        self._overheard = b""  # the last command, whoever sent it
        self._switching, self._stops = threading.Lock(), 0
        topics.COMMAND.subscribe_raw(node, self._on_command)
        topics.BEHAVIOR.subscribe(node, self._on_behavior)

    def is_stopped(self) -> bool:
        return self._state() in STOPPED

    def stop(self) -> None:
        """Also ends the behavior, so that arming again starts nothing by surprise."""
        self._stops += 1
        try:
            with self._switching:
                _require_success(_call(self._enable, SetBool.Request(data=False)))
        finally:
            self.let_go()

    def let_go(self) -> None:
        self.pose = None
        with suppress(OuroError):
            self.policy.set("behavior", NONE)

    def arm(self) -> None:
        """Starts no motion: it ends the behavior first, and waits until nobody commands."""
        stops = self._stops
        if not self.is_stopped():  # a second click
            return
        self.let_go()
        self._await_quiet()
        with self._switching:
            if stops != self._stops:  # STOP was pressed meanwhile
                return
            _require_success(_call(self._enable, SetBool.Request(data=True)))
        # Until the robot's status says so, or the user's next request would be refused.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.is_stopped() and stops == self._stops and time.monotonic() < deadline:
            time.sleep(CONTROL_PERIOD)

    def run(self, behavior: str) -> None:
        if behavior != NONE and self.is_stopped():
            raise OuroError("the servos are stopped. Arm them first.")
        self.policy.set("behavior", behavior)

    def keep_running(self, behavior: str) -> None:
        """As `run`, but one that is under way does not start afresh."""
        if behavior != self.behavior or self.is_stopped():
            self.run(behavior)

    def can_reset(self) -> bool:
        return self._reset.service_is_ready()

    def reset(self) -> None:
        _require_success(_call(self._reset, Trigger.Request()))

    def gain(self) -> float | None:
        """Never blocks: it returns the answer to the call before, if that has come."""
        asked = self._asked_gain
        if asked is not None:
            self._getter.remove_pending_request(asked)
        if self._getter.service_is_ready():
            self._asked_gain = self._getter.call_async(GetParameters.Request(names=["gain"]))
        answer = asked.result() if asked is not None and asked.done() else None
        gain = parameter_value_to_python(answer.values[0]) if answer and answer.values else None
        return float(gain) if isinstance(gain, int | float) else None

    def drive(self, speed: float) -> None:
        message = TwistStamped()
        message.header.stamp = self._node.get_clock().now().to_msg()
        message.header.frame_id = topics.frame_prefix(self._node) + "base_footprint"
        message.twist.linear.x = float(speed)
        self._velocities.publish(message if self._is_stamped else message.twist)

    def aim_at(self, point: ArrayLike) -> None:
        target = PointStamped()
        target.header.frame_id = topics.frame_prefix(self._node) + "odom"
        set_xyz(target.point, point)
        self._targets.publish(target)

    def _await_quiet(self) -> None:
        all_have_heard = time.monotonic() + _QUIET_SECONDS  # that the behavior has ended
        while time.monotonic() - self._overheard_at < _QUIET_SECONDS:
            if self._overheard_at > all_have_heard:
                sender = deserialize_message(self._overheard, topics.COMMAND.type).header.frame_id
                raise OuroError(
                    f"the robot would move at once: {sender or 'a node'} is sending servo "
                    f"commands. Stop it first, or call {topics.ENABLE_SERVICE} with true."
                )
            time.sleep(CONTROL_PERIOD)

    def _on_behavior(self, message: String) -> None:
        self.behavior = message.data
        if self.behavior == MANUAL:  # put off until now, since it decodes every sensor message
            self._listener = self._listener or TelemetryListener(self._node, self._on_telemetry)

    def _on_command(self, data: bytes) -> None:
        self._overheard, self._overheard_at = data, time.monotonic()

    def _on_telemetry(self, sample: Telemetry, stamp: Time) -> None:
        if (pose := self.pose) is None or self.behavior != MANUAL:
            self._sent = None
        elif control_due(sample.time, self._sent_at):
            reach = _GLIDE_SPEED * CONTROL_PERIOD
            before = pose if self._sent is None else self._sent
            self._sent, self._sent_at = np.clip(pose, before - reach, before + reach), sample.time
            self._commands.publish(joint_message(self._sent, stamp, self._node.get_name()))


def _call(client: Client, request: Any) -> Any:
    is_there = client.wait_for_service(_PATIENCE_SECONDS / 2)
    response = client.call(request, _PATIENCE_SECONDS) if is_there else None
    if response is None:
        raise OuroError(f"{client.service_name} does not answer. Check that its node is running.")
    return response


def _require_success(response: Any) -> None:
    if not response.success:
        raise OuroError(response.message)
