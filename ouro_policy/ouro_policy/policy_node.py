"""The policy node: runs the chosen behavior on whichever robot is publishing."""

import sys

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from std_msgs.msg import String

from ouro_common.errors import OuroError, unknown
from ouro_core.backend import Telemetry
from ouro_core.control import INTERRUPTED, Pilot, SteadyTime, Stopped
from ouro_core.profile import design_for
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.messages import joint_message
from ouro_core.ros.nodes import OuroNode, coerce, run_node
from ouro_core.ros.telemetry import TelemetryListener
from ouro_core.supervisor import State
from ouro_policy.behaviors.drive import Drive
from ouro_policy.repertoire import IDLE_BEHAVIORS, Repertoire, checked_gain
from ouro_policy.ros.drive_inputs import DriveInputs
from ouro_policy.ros.status import NONE, StatusPublisher


class PolicyNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("policy")
        gain = self.parameter("gain", 1.0, changeable=True)
        policy = self.parameter("policy", "", changeable=True)
        behavior = self.parameter("behavior", NONE, changeable=True)
        self._repertoire = Repertoire(policy, gain, self.parameter("custom", ""), behavior)
        self._repertoire.aim(self.parameter("goal", "", changeable=True))
        self._design = design_for(self.parameter("robot", ""))
        if warning := self._repertoire.mismatch(self._design):
            self.get_logger().warning(warning)
        behavior = self._repertoire.behavior
        self._commands = topics.COMMAND.publisher(self)
        self._announcements = topics.BEHAVIOR.publisher(self)
        self._status = StatusPublisher(self)
        self._drive_inputs = DriveInputs(self, self._status)
        self._steady = SteadyTime()
        self._is_armed: bool | None = None  # until the robot says
        self._waiting = ""  # why a behavior cannot begin
        self._begin(behavior, self._pilot_for(behavior))
        self.add_on_set_parameters_callback(self._on_parameters)
        topics.DIAGNOSTICS.subscribe(self, self._on_diagnostics)
        TelemetryListener(self, self._on_telemetry)

    def _pilot_for(self, behavior: str) -> Pilot | None:
        valid = [*self._repertoire.names(), *IDLE_BEHAVIORS]
        if behavior not in (*valid, *self._repertoire.tasks):
            raise unknown("behavior", behavior, valid)
        if behavior in IDLE_BEHAVIORS:
            return None
        return Pilot(self._repertoire.create(behavior), self._design)

    def _begin(self, behavior: str, pilot: Pilot | None) -> None:
        self._behavior, self._pilot = behavior, pilot
        drive = pilot and pilot.behavior
        self._drive_inputs.drive = drive if isinstance(drive, Drive) else None
        self._announcements.publish(String(data=behavior))
        self.get_logger().info(f"Behavior: {behavior}.")
        self._status.begin(behavior, self._waiting)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {parameter.name: parameter.value for parameter in parameters}
        repertoire, behavior = self._repertoire, values.get("behavior", self._behavior)
        before, goal = repertoire.chosen, dict(repertoire.goal)
        try:
            gain = checked_gain(coerce("gain", values.get("gain", repertoire.gain), float))
            if "policy" in values:
                repertoire.choose(coerce("policy", values["policy"], str), behavior)
            if "goal" in values:
                repertoire.aim(coerce("goal", values["goal"], str))
            changed = [each.task for each in {before} ^ {repertoire.chosen} if each]
            if "behavior" in values or behavior in changed:
                self._begin(behavior, self._pilot_for(behavior))
        except OuroError as error:
            repertoire.chosen = before
            repertoire.aim(goal)
            return SetParametersResult(successful=False, reason=str(error))
        repertoire.gain = gain
        return SetParametersResult(successful=True)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        """A behavior waits while the servos are stopped, and goes on once they are armed."""
        if not (servos := diagnostics.servos_status(self, message)):
            return
        state, reason = servos
        was_armed, self._is_armed = self._is_armed, state in (State.ARMED, State.ACTIVE)
        self._waiting = "" if self._is_armed else f"waiting for the servos to be armed: {reason}"
        if not self._pilot or was_armed == self._is_armed:
            return
        if was_armed:
            cause = INTERRUPTED if state == State.DISABLED else state
            self._status.end(Stopped(f"the servos were stopped: {reason}", cause))
        elif was_armed is False and self._drive_inputs.drive:  # with no stale speed or goal
            drive = Drive(self._repertoire.gait_maker(self._behavior))
            self._pilot, self._drive_inputs.drive = Pilot(drive, self._design), drive
        if not was_armed:
            self._status.resume(self._waiting)

    def _on_telemetry(self, sample: Telemetry, stamp: Time) -> None:
        if not self._pilot or self._is_armed is False:
            return
        try:
            angles = self._pilot.step(self._steady(sample))
        except Stopped as ending:
            self._status.end(ending)
            self.set_parameters([Parameter("behavior", value=NONE)])
            return
        if angles is not None:
            self._commands.publish(joint_message(angles, stamp, self.get_name()))
        self._status.follow(self._pilot.outcome)


def main() -> int:
    return run_node(PolicyNode)


if __name__ == "__main__":
    sys.exit(main())
