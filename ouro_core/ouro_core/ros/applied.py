"""Hearing what the servos are told."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import JointState

from ouro_common.errors import OuroError
from ouro_core.arbiter import COMMAND_TIMEOUT, Arbiter
from ouro_core.backend import Array, Telemetry
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.messages import joint_angles, seconds
from ouro_core.supervisor import State


class AppliedListener:
    """Calls back with a time and the angles on `servo/applied`, or None as the servos go limp.

    An older bag has no such topic, so there the angles are worked out from the commands.
    """

    def __init__(self, node: Node, callback: Callable[[float, Array | None], None]) -> None:
        self.sample: Telemetry | None = None  # the owner keeps this the newest
        self._callback = callback
        self._node = node
        self._arbiter, self._is_stopped = Arbiter(), False
        self._applied = topics.APPLIED.subscribe(node, self._on_applied)
        topics.COMMAND.subscribe(node, self._on_command)
        topics.DIAGNOSTICS.subscribe(node, self._on_diagnostics)

    def _on_applied(self, message: JointState) -> None:
        if self.sample:
            with suppress(OuroError):
                angles = joint_angles(message) if message.name else None
                self._callback(_time(message, self.sample), angles)

    def _on_command(self, message: JointState) -> None:
        if self._applied.get_publisher_count() or self._is_stopped or not self.sample:
            return
        with suppress(OuroError):  # the robot node refused it too
            time, angles = _time(message, self.sample), joint_angles(message)
            asked = time, message.header.frame_id, angles, self.sample.latched
            if np.isfinite(angles).all() and self._arbiter.command(*asked) is not None:
                self._callback(time, self._arbiter.angles)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        servos = diagnostics.servos_status(self._node, message)
        if servos and not self._applied.get_publisher_count():
            self._is_stopped = servos[0] in (State.DISABLED, State.FAULT)
            if self._is_stopped and self.sample:
                self._arbiter.release()
                self._callback(self.sample.time, None)


def _time(message: JointState, newest: Telemetry) -> float:
    """Our own controllers stamp a command with the sample that it answers; others may not."""
    stamped = seconds(message.header.stamp)
    return stamped if abs(stamped - newest.time) < COMMAND_TIMEOUT else newest.time
