"""Hearing what the servos are told."""

from collections.abc import Callable
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import JointState

from ouro_common.errors import OuroError
from ouro_core.applied import InferredApplied
from ouro_core.backend import Array, Telemetry
from ouro_core.requests import COMMAND_TIMEOUT
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.messages import joint_angles, seconds


class AppliedListener:
    """Calls back with a time and the angles on `servo/applied`, or None as the servos go limp.

    An older bag has no such topic, so there the angles are worked out from the commands.
    """

    def __init__(self, node: Node, callback: Callable[[float, Array | None], None]) -> None:
        self.sample: Telemetry | None = None  # The owner keeps this the newest.
        self._callback = callback
        self._node = node
        self._inferred = InferredApplied()
        self._applied = topics.APPLIED.subscribe(node, self._on_applied, reliable=False)
        topics.COMMAND.subscribe(node, self._on_command)
        topics.DIAGNOSTICS.subscribe(node, self._on_diagnostics)

    def _on_applied(self, message: JointState) -> None:
        if self.sample:
            with suppress(OuroError):
                angles = joint_angles(message) if message.name else None
                self._callback(_time(message, self.sample), angles)

    def _on_command(self, message: JointState) -> None:
        if self._applied.get_publisher_count() or not self.sample:
            return
        with suppress(OuroError):  # The robot node did not obey it either.
            time, name = _time(message, self.sample), message.header.frame_id
            sent = self._inferred.command(time, name, joint_angles(message), self.sample.latched)
            if sent is not None:
                self._callback(time, sent)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        servos = diagnostics.servos_status(self._node, message)
        if servos is None or self._applied.get_publisher_count():
            return
        if self._inferred.state(diagnostics.values_of(servos).get("state")) and self.sample:
            self._callback(self.sample.time, None)


def _time(message: JointState, newest: Telemetry) -> float:
    """Return the time of the sample that a command answers, which its stamp may not give."""
    stamped = seconds(message.header.stamp)
    return stamped if abs(stamped - newest.time) < COMMAND_TIMEOUT else newest.time
