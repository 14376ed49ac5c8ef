"""All that the viewer can ask of the other nodes. Requests block, so make none from a callback."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped
from numpy.typing import ArrayLike
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.client import Client
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.task import Future
from std_srvs.srv import SetBool, Trigger

from ouro_core.backend import CONTROL_PERIOD, Array, Telemetry
from ouro_core.control import control_due
from ouro_core.errors import OuroError
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_message, set_xyz
from ouro_core.ros.telemetry import TelemetryListener

_PATIENCE_SECONDS = 5.0
_GLIDE_SPEED = 3.0  # rad/s: a click far along a slider is no reason to lash out


class RemoteControl:
    """While `pose` is not None, and once `listen` has been called, the servos are sent there."""

    def __init__(self, node: Node, replay: bool) -> None:
        self.pose: Array | None = None
        self._node = node
        name = "player" if replay else "policy"
        self._setters = {name: node.create_client(SetParameters, f"{name}/set_parameters")}
        if replay:  # it gets no means of moving a robot
            return
        self._enable = node.create_client(SetBool, topics.ENABLE_SERVICE)
        self._reset = node.create_client(Trigger, topics.SIM_RESET_SERVICE)
        self._getter = node.create_client(GetParameters, "policy/get_parameters")
        self._commands = topics.COMMAND.publisher(node)
        self._targets = topics.IK_TARGET.publisher(node)
        self._asked_gain: Future | None = None
        self._listener: TelemetryListener | None = None
        self._sent: Array | None = None
        self._sent_at = -math.inf

    def stop(self) -> None:
        """Also ends the behavior, so that arming again starts nothing by surprise."""
        try:
            _require_success(_call(self._enable, SetBool.Request(data=False)))
        finally:
            self.let_go()

    def let_go(self) -> None:
        self.pose = None
        with suppress(OuroError):
            self.set_parameter("policy", "behavior", "none")

    def arm(self) -> None:
        _require_success(_call(self._enable, SetBool.Request(data=True)))

    def can_reset(self) -> bool:
        return self._reset.service_is_ready()

    def reset(self) -> None:
        _require_success(_call(self._reset, Trigger.Request()))

    def set_parameter(self, node: str, name: str, value: object) -> None:
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        (result,) = _call(self._setters[node], request).results
        if not result.successful:
            raise OuroError(result.reason)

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

    def aim_at(self, point: ArrayLike) -> None:
        target = PointStamped()
        target.header.frame_id = topics.frame_prefix(self._node) + "odom"
        set_xyz(target.point, point)
        self._targets.publish(target)

    def listen(self) -> None:
        """Put off until it is needed, since it decodes every sensor message."""
        self._listener = self._listener or TelemetryListener(self._node, self._on_telemetry)

    def _on_telemetry(self, sample: Telemetry, stamp: Time) -> None:
        if (pose := self.pose) is None:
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
