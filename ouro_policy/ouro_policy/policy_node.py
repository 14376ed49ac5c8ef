"""The policy node: runs the chosen behavior on whichever robot is publishing."""

import sys
import time

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from std_msgs.msg import String

from ouro_common.errors import OuroError
from ouro_core.backend import Telemetry
from ouro_core.control import Pilot, SteadyTime, Stopped
from ouro_core.requests import INTERRUPTED, SHUTDOWN
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.commander import Commander
from ouro_core.ros.following import follow_robot
from ouro_core.ros.nodes import OuroNode, run_node
from ouro_core.ros.telemetry import WALL_CLOCK_SECONDS, TelemetryListener
from ouro_core.supervisor import SHUTTING_DOWN, State
from ouro_policy.behaviors.inputs import awaits_input
from ouro_policy.behaviors.registry import NONE
from ouro_policy.repertoire import Repertoire
from ouro_policy.ros.inputs import LiveInputs
from ouro_policy.ros.status import StatusPublisher

_LIVE_PARAMETERS = ("behavior", "policy", "goal", "gain")
_MAX_AGE = 1.0  # A sample that seems older shows a step of the wall clock.


class PolicyNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("policy")
        gain, policy, behavior = map(self.parameter, ("gain", "policy", "behavior"))
        self._follows_gain = gain is None
        self._repertoire = Repertoire(policy, gain or 0.0, self.parameter("custom"), behavior)
        self._repertoire.aim(self.parameter("goal"))
        self._announcements = topics.BEHAVIOR.publisher(self)
        self._status = StatusPublisher(self)
        self._commander = Commander(self, self._on_end)
        self._inputs = LiveInputs(self, self._commander, self._status)
        self._steady = SteadyTime()
        self._behavior, self._has_stepped = NONE, False
        self._pilot: Pilot | None = None
        self._is_following_robot = False
        self._other_node_drove = False
        follow_robot(self, self._adopt, self.parameter("robot"))
        self._is_following_robot = True
        self._begin(self._repertoire.behavior)
        self.add_on_set_parameters_callback(self._on_parameters)
        topics.DIAGNOSTICS.subscribe(self, self._on_diagnostics)
        TelemetryListener(self, self._on_telemetry)

    def _adopt(self, robot: RobotInfo) -> None:
        self._design = robot.design
        if self._follows_gain:
            self._repertoire.gain = robot.gain
            self.set_parameters([Parameter("gain", value=robot.gain)])
            self._follows_gain = True  # Setting the parameter has cleared it.
        if self._is_following_robot:
            self._repertoire.warn_of_other_body(robot.design)
        if self._pilot and not self._has_stepped:
            self._pilot = Pilot(self._pilot.behavior, robot.design)

    def _prepare(self, behavior: str) -> None:
        """Make the behavior afresh, with no memory of an earlier request."""
        made = self._repertoire.create(behavior) if self._repertoire.entry(behavior).make else None
        self._behavior, self._has_stepped = behavior, False
        self._pilot = Pilot(made, self._design) if made else None
        self._inputs.hand_to(made)

    def _begin(self, behavior: str) -> None:
        if behavior != NONE:
            self._commander.require_awake()
        self._prepare(behavior)
        self._commander.begin() if self._pilot else self._commander.end()
        self._other_node_drove = False
        self._announcements.publish(String(data=behavior))
        self.get_logger().info(f"Behavior: {behavior}.")
        self._status.begin(behavior)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        repertoire = self._repertoire
        before, goal = repertoire.chosen, dict(repertoire.goal)
        try:
            values = {
                each.name: self.checked(each.name, each.value)
                for each in parameters
                if each.name in _LIVE_PARAMETERS
            }
            behavior = values.get("behavior", self._behavior)
            if "policy" in values:
                repertoire.choose(values["policy"], behavior)
            if "goal" in values:
                repertoire.aim(values["goal"])
            is_changed = any(
                each and each.task == behavior for each in {before} ^ {repertoire.chosen}
            )
            if "behavior" in values or (is_changed and self._commander.is_running):
                self._begin(behavior)
            elif is_changed:  # A stop has ended its request, and a policy is no new one.
                self._prepare(behavior)
        except OuroError as error:
            repertoire.chosen = before
            repertoire.aim(goal)
            return SetParametersResult(successful=False, reason=str(error))
        repertoire.gain = values.get("gain", repertoire.gain)
        self._follows_gain &= "gain" not in values
        return SetParametersResult(successful=True)

    def _on_end(self, ending: Stopped) -> None:
        """Take the robot's word that the request has ended."""
        if self._pilot and awaits_input(self._pilot.behavior):
            self._status.end(ending)
            self._prepare(self._behavior)
        else:
            self._finish(ending)

    def _finish(self, ending: Stopped) -> None:
        self._status.end(ending)
        if ending.cause != SHUTDOWN:
            self.set_parameters([Parameter("behavior", value=NONE)])

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        """Keep the status of a behavior that another node carries out."""
        node = self._repertoire.entry(self._behavior).node
        if not node or not (servos := diagnostics.servos_status(self, message)):
            return
        values, drove = diagnostics.values_of(servos), self._other_node_drove
        self._other_node_drove = values.get("controller") == node
        is_stopped = values.get("state") in (State.DISABLED, State.FAULT)
        if self._other_node_drove and not self._status.is_running:
            self._status.renew()
        elif self._status.is_running and (is_stopped or (drove and not self._other_node_drove)):
            cause = SHUTDOWN if servos.message == SHUTTING_DOWN else INTERRUPTED
            cause = State.FAULT.value if values.get("state") == State.FAULT else cause
            self._status.end(Stopped(f"the servos went limp: {servos.message}", cause))

    def _on_telemetry(self, sample: Telemetry, stamp: Time) -> None:
        if not (self._pilot and self._commander.is_running):
            return
        age = time.time() - sample.time if sample.time > WALL_CLOCK_SECONDS else 0.0
        if not self._pilot.is_due(sample := self._steady(sample)):
            return
        self._has_stepped = True
        try:
            angles = self._pilot.step(sample, age if 0 < age < _MAX_AGE else 0.0)
        except Stopped as ending:
            self._finish(ending)
        else:
            self._commander.send(angles, stamp)
            self._status.follow(self._pilot.outcome, getattr(self._pilot.behavior, "stage", ""))


def main() -> int:
    return run_node(PolicyNode)


if __name__ == "__main__":
    sys.exit(main())
