"""The IK node: while the behavior is `ik`, it takes the head's tip to `ik/target`."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from ouro_common import rotations
from ouro_common.errors import OuroError
from ouro_core.backend import Telemetry
from ouro_core.body_state import BodyState
from ouro_core.control import SteadyTime, control_due
from ouro_core.latch import LatchFilter, resting_angles
from ouro_core.profile import ranges_for
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.messages import joint_angles, joint_message, xyz
from ouro_core.ros.nodes import OuroNode, explain_silence, run_node
from ouro_core.ros.telemetry import TelemetryListener
from ouro_description.kinematics import knuckles
from ouro_ik.errors import IKError
from ouro_ik.target_handle import TargetHandle

if TYPE_CHECKING:
    from ouro_ik.robot.controller import Controller

BEHAVIOR = "ik"
_STALE_SHAPE = 1.0  # robot seconds
_REPORT_PERIOD = 0.5


class IKNode(OuroNode):
    """Until it is first needed it loads no solver and hears no sensor, so that it costs nothing."""

    def __init__(self) -> None:
        super().__init__("ik")
        self._markers = self.parameter("markers", "")
        self._ranges = ranges_for(self.parameter("robot", ""))
        self._controller: Controller | None = None
        self._active = False
        self._latch = LatchFilter()
        self._joints: JointState | None = None
        self._odometry: Odometry | None = None
        self._shape_is_new = False
        self._stepped_at = self._reported_at = self._shape_heard_at = -math.inf
        self._complaint: str | None = None
        self._commands = topics.COMMAND.publisher(self)
        self._diagnostics = topics.DIAGNOSTICS.publisher(self)
        self._handle = TargetHandle(self)
        if self._markers:
            self._load()  # a bad file is refused at the launch, whatever the behavior
        self._on_behavior(String(data=self.parameter("behavior", BEHAVIOR)))
        topics.BEHAVIOR.subscribe(self, self._on_behavior)
        topics.IK_TARGET.subscribe(self, self._on_target)

    def _load(self) -> "Controller":
        from ouro_ik.robot.controller import Controller

        self.get_logger().info("Loading the solver; the first time, it is compiled.")
        self._controller = Controller(Path(self._markers) if self._markers else None, self._ranges)
        if playback := self._controller.marker_file:
            self.get_logger().info(" ".join([f"To play: {playback.summary}.", *playback.notes]))
        topics.JOINT_STATES.subscribe(self, self._on_joints)
        topics.ODOM.subscribe(self, self._on_odometry)
        steady = SteadyTime()
        TelemetryListener(self, lambda sample, stamp: self._on_telemetry(steady(sample), stamp))
        return self._controller

    def _on_behavior(self, message: String) -> None:
        was_active, self._active = self._active, message.data == BEHAVIOR
        if self._active and not was_active:
            (self._controller or self._load()).restart()
        elif was_active and not self._active:
            self._handle.hide()

    def _on_target(self, message: PointStamped) -> None:
        frame = message.header.frame_id.lstrip("/").removeprefix(topics.frame_prefix(self))
        try:
            if not (self._active and self._controller):
                raise IKError("the behavior is not ik. Set that first.")
            if frame not in ("", "odom", "base_link"):
                raise IKError(f"its frame is {frame!r}. Give it in odom or base_link.")
            self._controller.aim(np.array(xyz(message.point)), on_base=frame == "base_link")
            if frame != "base_link":
                self._handle.show_at(xyz(message.point))
        except IKError as error:
            self.get_logger().warning(f"Refused a target: {error}", throttle_duration_sec=2.0)

    def _on_joints(self, message: JointState) -> None:
        self._joints, self._shape_is_new = message, True

    def _on_odometry(self, message: Odometry) -> None:
        self._odometry = message

    def _on_telemetry(self, sample: Telemetry, stamp: Time) -> None:
        latched = self._latch.update(sample.time, sample.latched)
        if self._shape_is_new or self._shape_heard_at == -math.inf:
            self._shape_heard_at, self._shape_is_new = sample.time, False
        if not (self._active and self._controller and control_due(sample.time, self._stepped_at)):
            return
        try:
            state = self._body_state(sample.time)
        except OuroError as error:  # silence lets the servos go limp
            self.get_logger().warning(str(error), throttle_duration_sec=5.0)
            return
        self._stepped_at = sample.time
        if state and not self._handle.is_shown:
            tip = rotations.matrix(state.orientation) @ knuckles(state.angles)[-1]
            self._handle.show_at(state.position + tip)
        angles = (
            self._controller.step(sample.time, state, latched) if state else resting_angles(latched)
        )
        self._commands.publish(joint_message(angles, stamp, self.get_name()))
        self._report(self._controller, sample.time, stamp)

    def _body_state(self, time: float) -> BodyState | None:
        """None until the first one has come."""
        if time - self._shape_heard_at > _STALE_SHAPE:
            raise OuroError(explain_silence(self, topics.JOINT_STATES))
        if self._joints is None or self._odometry is None:
            return None
        pose = self._odometry.pose.pose
        orientation = np.array([*xyz(pose.orientation), pose.orientation.w])
        state = BodyState(joint_angles(self._joints), np.array(xyz(pose.position)), orientation)
        if not np.isfinite([*state.angles, *state.position, *orientation]).all():
            raise OuroError("joint_states or odom holds NaN. Check the node that publishes them.")
        return state

    def _report(self, controller: "Controller", time: float, stamp: Time) -> None:
        shortfall = controller.shortfall
        complaint = shortfall.cause if shortfall else None
        if complaint == self._complaint and 0 <= time - self._reported_at < _REPORT_PERIOD:
            return
        report = diagnostics.Report("ik", diagnostics.OK, "within reach", {"shortfall_m": 0.0})
        if shortfall:
            text = str(shortfall)
            values: dict[str, object] = {"shortfall_m": shortfall.distance}
            report = diagnostics.Report("ik", diagnostics.WARN, text, values)
            if complaint != self._complaint:
                sentence = f"{text[0].upper()}{text[1:]}."
                self.get_logger().warning(sentence, throttle_duration_sec=1.0)
        self._complaint, self._reported_at = complaint, time
        message = DiagnosticArray(status=[report.message(self)])
        message.header.stamp = stamp
        self._diagnostics.publish(message)


def main() -> int:
    return run_node(IKNode)


if __name__ == "__main__":
    sys.exit(main())
