"""All that the viewer can ask of the other nodes. Requests block, so make none from a callback."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseStamped
from numpy.typing import ArrayLike
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.client import Client
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_core.backend import CONTROL_PERIOD, Telemetry
from ouro_core.control import control_due
from ouro_core.requests import EVERY_REQUEST
from ouro_core.ros import topics
from ouro_core.ros.cmd_vel import SpeedPublisher
from ouro_core.ros.commander import Commander
from ouro_core.ros.messages import set_xyz
from ouro_core.ros.telemetry import TelemetryListener
from ouro_core.supervisor import State
from ouro_policy.behaviors.registry import DRIVE, NONE
from ouro_viewer.robot.reports import STOPPED

MANUAL = "manual"
IK = "ik"
_PATIENCE_SECONDS = 5.0
_GLIDE_SPEED = 3.0  # rad/s. A click far along a slider is no reason to lash out.


class RemoteParameters:
    """The parameters of another node."""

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
    """The page's hands on the robot.

    Attributes:
        pose: Where the servos are sent, while `is_posing`.
        on_end: Is called when the robot ends what the page has asked for.
    """

    def __init__(self, node: Node, state: Callable[[], State | None]) -> None:
        self.pose: Array | None = None
        self.behavior: str | None = None
        self.on_end: Callable[[], None] = lambda: None
        self._node = node
        self._state = state
        self._policy = RemoteParameters(node, "policy")
        self._enable = node.create_client(SetBool, topics.ENABLE_SERVICE)
        self._reset = node.create_client(Trigger, topics.SIM_RESET_SERVICE)
        self._getter = node.create_client(GetParameters, "policy/get_parameters")
        self._commander = Commander(node, lambda _: self.on_end())
        self._targets = topics.IK_TARGET.publisher(node)
        self._goals = topics.GOAL_POSE.publisher(node)
        self.speeds = SpeedPublisher(node)
        self._asked_gain: Future | None = None
        self._listener: TelemetryListener | None = None
        self._sent: Array | None = None
        self._sent_at = -math.inf
        self._switching = threading.Lock()
        self._stops = 0
        topics.BEHAVIOR.subscribe(node, self._on_behavior)
        topics.ENDED.subscribe(node, self._on_ended)

    @property
    def is_posing(self) -> bool:
        return self._commander.is_running and self.behavior == MANUAL

    def is_stopped(self) -> bool:
        return self._state() in STOPPED

    def stop(self) -> None:
        self._stops += 1
        with self._switching:
            _require_success(_call(self._enable, SetBool.Request(data=False)))

    def end_pose(self) -> None:
        self._commander.end()

    def arm(self) -> None:
        stops = self._stops
        self._commander.require_awake()
        with self._switching:
            if stops != self._stops:  # STOP was pressed meanwhile.
                return
            _require_success(_call(self._enable, SetBool.Request(data=True)))
        # Until the robot's status says that it is armed, the user's next request would be refused.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.is_stopped() and stops == self._stops and time.monotonic() < deadline:
            time.sleep(CONTROL_PERIOD)

    def run(self, behavior: str) -> None:
        stops = self._stops
        if behavior != NONE:
            self._check_may_move()
        self._policy.set("behavior", behavior)
        if behavior == MANUAL and stops == self._stops:
            self._commander.begin()

    def keep_driving(self) -> None:
        """Run `drive`, unless it is the behavior already."""
        self._check_may_move()
        if self.behavior != DRIVE:
            self.run(DRIVE)

    def can_reset(self) -> bool:
        return self._reset.service_is_ready()

    def reset(self) -> None:
        _require_success(_call(self._reset, Trigger.Request()))

    def gain(self) -> float | None:
        """Ask for the gain, and return the answer to the call before, if that has come."""
        asked = self._asked_gain
        if asked is not None:
            self._getter.remove_pending_request(asked)
        if self._getter.service_is_ready():
            self._asked_gain = self._getter.call_async(GetParameters.Request(names=["gain"]))
        answer = asked.result() if asked is not None and asked.done() else None
        gain = parameter_value_to_python(answer.values[0]) if answer and answer.values else None
        return float(gain) if isinstance(gain, int | float) else None

    def set_gain(self, gain: float) -> None:
        self._commander.require_awake()
        self._policy.set("gain", gain)

    def go_to(self, x: float, y: float) -> None:
        """Drive to a point in `odom`."""
        self.keep_driving()
        goal = PoseStamped()
        goal.header.frame_id = topics.frame_prefix(self._node) + "odom"
        set_xyz(goal.pose.position, (x, y, 0))
        self._goals.publish(goal)

    def aim_at(self, point: ArrayLike) -> None:
        """Send the head's tip to a point in `odom`."""
        self._check_may_move()
        target = PointStamped()
        target.header.frame_id = topics.frame_prefix(self._node) + "odom"
        set_xyz(target.point, point)
        self._targets.publish(target)

    def _check_may_move(self) -> None:
        self._commander.require_awake()
        if self.is_stopped():
            raise OuroError("the servos are stopped. Arm them first.")

    def _on_behavior(self, message: String) -> None:
        self.behavior = message.data
        if self.behavior == MANUAL:  # The listener waits until now, as it decodes every sample.
            self._listener = self._listener or TelemetryListener(self._node, self._on_telemetry)
        else:
            self._commander.end()

    def _on_ended(self, status: DiagnosticStatus) -> None:
        if status.name == EVERY_REQUEST:
            self.on_end()

    def _on_telemetry(self, sample: Telemetry, stamp: Time) -> None:
        if (pose := self.pose) is None or not self.is_posing:
            self._sent = None
        elif control_due(sample.time, self._sent_at):
            reach = _GLIDE_SPEED * CONTROL_PERIOD
            before = pose if self._sent is None else self._sent
            self._sent, self._sent_at = np.clip(pose, before - reach, before + reach), sample.time
            self._commander.send(self._sent, stamp)


def _call(client: Client, request: Any) -> Any:
    is_there = client.wait_for_service(_PATIENCE_SECONDS / 2)
    response = client.call(request, _PATIENCE_SECONDS) if is_there else None
    if response is None:
        raise OuroError(f"{client.service_name} does not answer. Check that its node is running.")
    return response


def _require_success(response: Any) -> None:
    if not response.success:
        raise OuroError(response.message)
