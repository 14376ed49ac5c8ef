"""The policy node: runs the chosen behavior on whichever robot is publishing."""

import sys

from builtin_interfaces.msg import Time
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from std_msgs.msg import String

from ouro_common.errors import OuroError, unknown
from ouro_core.backend import Telemetry
from ouro_core.control import Pilot, Stopped
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_message
from ouro_core.ros.nodes import OuroNode, coerce, run_node
from ouro_core.ros.telemetry import TelemetryListener
from ouro_policy.repertoire import Repertoire, checked_gain
from ouro_policy.tasks import TASKS

# With these the node stays silent: another node, which watches `behavior`, may take over.
IDLE_BEHAVIORS = ("none", "ik", "manual")


class PolicyNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("policy")
        gain = self.parameter("gain", 1.0, changeable=True)
        self._repertoire = Repertoire(
            self.parameter("policy", ""), gain, self.parameter("custom", "")
        )
        behavior = self._checked(self.parameter("behavior", "none", changeable=True))
        self._repertoire.require_use_of_policy(behavior)
        self._commands = topics.COMMAND.publisher(self)
        self._announcements = topics.BEHAVIOR.publisher(self)
        self._begin(behavior)
        self.add_on_set_parameters_callback(self._on_parameters)
        TelemetryListener(self, self._on_telemetry)

    def _checked(self, behavior: str) -> str:
        valid = [*self._repertoire.names(), *IDLE_BEHAVIORS]
        if behavior not in (*valid, *TASKS):
            raise unknown("behavior", behavior, valid)
        return behavior

    def _begin(self, behavior: str) -> None:
        idle = behavior in IDLE_BEHAVIORS
        self._pilot = None if idle else Pilot(self._repertoire.create(behavior))
        self._behavior = behavior
        self._announcements.publish(String(data=behavior))
        self.get_logger().info(f"Behavior: {behavior}.")

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters}
        try:
            gain = checked_gain(coerce("gain", values.get("gain", self._repertoire.gain), float))
            if "behavior" in values:
                self._begin(self._checked(values["behavior"]))
        except OuroError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._repertoire.gain = gain
        return SetParametersResult(successful=True)

    def _on_telemetry(self, sample: Telemetry, stamp: Time) -> None:
        try:
            angles = self._pilot.step(sample) if self._pilot else None
        except Stopped as end:
            if end.succeeded:
                self.get_logger().info(f"{self._behavior} is done: {end}.")
            else:
                self.get_logger().warning(f"{self._behavior} stopped: {end}.")
            self.set_parameters([Parameter("behavior", value="none")])
            return
        if angles is not None:
            self._commands.publish(joint_message(angles, stamp, self.get_name()))


def main() -> int:
    return run_node(PolicyNode)


if __name__ == "__main__":
    sys.exit(main())
