"""The estimator node: `joint_states` and `odom` from the commands and the sensors."""

import math
import sys

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState

from ouro_core.backend import Telemetry
from ouro_core.control import control_due
from ouro_core.errors import OuroError
from ouro_core.profile import ranges_for
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.body_publisher import BodyPublisher
from ouro_core.ros.messages import joint_angles, seconds
from ouro_core.ros.nodes import OuroNode, run_node, steady_clock
from ouro_core.ros.telemetry import TelemetryListener
from ouro_core.supervisor import COMMAND_TIMEOUT, State
from ouro_ik.robot.estimator import ShapeEstimator

_REPEAT_SECONDS = 0.1


class EstimatorNode(OuroNode):
    """The robot node's diagnostics tell which commands it obeys. Without them, all count."""

    def __init__(self) -> None:
        super().__init__("estimator")
        self._estimator = ShapeEstimator(ranges_for(self.parameter("robot", "")))
        self._body = BodyPublisher(self)
        self._state, self._controller = State.ARMED.value, ""
        self._now = self._published_at = -math.inf
        topics.DIAGNOSTICS.subscribe(self, self._on_diagnostics)
        topics.COMMAND.subscribe(self, self._on_command)
        TelemetryListener(self, self._on_telemetry)
        self._looked_at = -math.inf
        if self.parameter("replay", False):
            self.create_timer(_REPEAT_SECONDS, self._repeat_while_paused, clock=steady_clock())

    def _repeat_while_paused(self) -> None:
        if self._looked_at == self._now:
            self._body.repeat()
        self._looked_at = self._now

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name == diagnostics.status_name(self, "servos"):
                values = {pair.key: pair.value for pair in status.values}
                self._state, self._controller = (
                    values.get("state", ""),
                    values.get("controller", ""),
                )
                if self._state in (State.DISABLED, State.FAULT):
                    self._estimator.go_limp()

    def _on_command(self, message: JointState) -> None:
        is_obeyed = self._state == State.ARMED or (
            self._state == State.ACTIVE and message.header.frame_id == self._controller
        )
        if not is_obeyed or self._now == -math.inf:
            return
        # Our own controllers stamp a command with the sample that it answers; others may not.
        sent = seconds(message.header.stamp)
        try:
            time = sent if abs(sent - self._now) < COMMAND_TIMEOUT else self._now
            self._estimator.command(time, joint_angles(message))
        except OuroError:
            pass  # the robot node refuses it too, and says why

    def _on_telemetry(self, sample: Telemetry, stamp: Time) -> None:
        self._now = sample.time
        self._estimator.update(sample)
        if control_due(sample.time, self._published_at):
            self._published_at = sample.time
            self._body.publish(self._estimator.state(), stamp)


def main() -> int:
    return run_node(EstimatorNode)


if __name__ == "__main__":
    sys.exit(main())
