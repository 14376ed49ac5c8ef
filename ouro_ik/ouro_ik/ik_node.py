"""The IK node: while the behavior is `ik`, it takes the head's tip to `ik/target`."""

import math
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from ouro_common.errors import OuroError
from ouro_common.messages import notify, warn
from ouro_core.backend import Telemetry
from ouro_core.body_state import BodyState
from ouro_core.control import SteadyTime, Stopped, control_due
from ouro_core.latch import LatchFilter, resting_angles
from ouro_core.profile import BuildRanges
from ouro_core.requests import SHUTDOWN
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.commander import Commander
from ouro_core.ros.following import follow_robot
from ouro_core.ros.messages import joint_angles, xyz
from ouro_core.ros.nodes import OuroNode, explain_silence, run_node
from ouro_core.ros.telemetry import TelemetryListener
from ouro_ik.target_handle import TargetHandle

if TYPE_CHECKING:
    from ouro_ik.robot.controller import Controller
    from ouro_ik.robot.playback import Playback

BEHAVIOR = "ik"
_MAX_SHAPE_AGE = 1.0  # s on the robot's clock
_REPORT_PERIOD = 0.5
_HOW_TO_GO_ON = "To move again, send a target, or set the behavior to ik."


class IKNode(OuroNode):
    """A node that loads no solver and hears no sensor until it is first needed.

    Setting the behavior to `ik` is a request, and so is a target. Whatever ends the request ends
    the target and the playback with it.
    """

    def __init__(self) -> None:
        super().__init__("ik")
        self._playback: Playback | None = None
        self._controller: Controller | None = None
        self._refusal: OuroError | None = None
        self._ranges = BuildRanges()
        self._is_awake = self._is_chosen = self._is_built = self._has_heard_robot = False
        self._latch = LatchFilter()
        self._joints: JointState | None = None
        self._odometry: Odometry | None = None
        self._shape_is_new = False
        self._stepped_at = self._reported_at = self._shape_heard_at = -math.inf
        self._complaint: str | None = None
        self._commander = Commander(self, self._on_end)
        self._diagnostics = topics.DIAGNOSTICS.publisher(self)
        self._handle = TargetHandle(self)
        follow_robot(self, self._adopt, self.parameter("robot"))
        if markers := self.parameter("markers"):
            self._wake()
            self._playback = _load_playback(Path(markers))
        self._on_behavior(String(data=self.parameter("behavior")))
        topics.BEHAVIOR.subscribe(self, self._on_behavior)
        topics.IK_TARGET.subscribe(self, self._on_target)
        self._is_built = True

    def work(self, stopping: threading.Event) -> None:
        """End the node with a refusal, for which rclpy would print a stack from a callback."""
        while not stopping.wait(0.1):
            if self._refusal:
                raise self._refusal

    def _wake(self) -> None:
        if self._is_awake:
            return
        from ouro_ik.solving.problem import load_kernels

        self._is_awake = True
        load_kernels("lm")
        if self._has_heard_robot:  # Telemetry that piled up meanwhile would be answered late.
            self._ready_controller()
        # A reliable stream that lost a message holds back all newer ones, for up to 3 s.
        topics.JOINT_STATES.subscribe(self, self._on_joints, reliable=False)
        topics.ODOM.subscribe(self, self._on_odometry, reliable=False)
        steady = SteadyTime()
        TelemetryListener(self, lambda sample, stamp: self._on_telemetry(steady(sample), stamp))

    def _ready_controller(self) -> "Controller | None":
        """Return the controller for this robot, or None if it cannot hold the marker file."""
        from ouro_ik.robot.controller import Controller

        if not (self._controller or self._refusal):
            try:
                self._controller = Controller(self._playback, self._ranges)
            except OuroError as error:
                self._refusal = error
        return self._controller

    def _adopt(self, info: RobotInfo) -> None:
        if info.ranges != self._ranges:
            if self._stepped_at > -math.inf and self._commander.is_running:
                self._give_up("the robot's profile has changed.")
            self._ranges, self._controller = info.ranges, None
        self._has_heard_robot = self._is_built
        if self._has_heard_robot and self._is_awake:
            self._ready_controller()

    def _on_behavior(self, message: String) -> None:
        self._is_chosen = message.data == BEHAVIOR
        if not self._is_chosen:
            self._commander.end()
            self._handle.hide()
            return
        try:
            self._commander.begin()
        except OuroError as error:
            warn(f"Refused the behavior ik: {error}")
        else:
            self._wake()
            if self._controller:
                self._controller.restart()

    def _on_target(self, message: PointStamped) -> None:
        frame = message.header.frame_id.lstrip("/").removeprefix(topics.frame_prefix(self))
        point = np.array(xyz(message.point))
        try:
            if not (
                self._is_chosen and self._is_awake and (controller := self._ready_controller())
            ):
                raise OuroError("the behavior is not ik. Set that first.")
            if frame not in ("", "odom", "base_link"):
                raise OuroError(f"its frame is {frame!r}. Give it in odom or base_link.")
            controller.check_target(point)
            if self._commander.follow(topics.IK_TARGET, tuple(point)):
                controller.restart()
        except OuroError as error:
            self.get_logger().warning(f"Refused a target: {error}", throttle_duration_sec=2.0)
            return
        controller.aim(point, on_base=frame == "base_link")
        if frame != "base_link":
            self._handle.show_at(point)

    def _on_end(self, ending: Stopped) -> None:
        if ending.cause != SHUTDOWN:
            notify(f"The ik request has ended: {ending}. {_HOW_TO_GO_ON}")

    def _give_up(self, reason: str) -> None:
        self._commander.end()
        warn(f"The ik request has ended: {reason} {_HOW_TO_GO_ON}")

    def _on_joints(self, message: JointState) -> None:
        self._joints, self._shape_is_new = message, True

    def _on_odometry(self, message: Odometry) -> None:
        self._odometry = message

    def _on_telemetry(self, sample: Telemetry, stamp: Time) -> None:
        time, latched = sample.time, self._latch.update(sample.time, sample.latched)
        if self._shape_is_new or self._shape_heard_at == -math.inf:
            self._shape_heard_at, self._shape_is_new = time, False
        # The robot's profile is sent before its telemetry, but may be overtaken on the way.
        awaits_profile = not self._has_heard_robot and self.count_publishers(topics.ROBOT_INFO.name)
        if awaits_profile or not (self._is_chosen and control_due(time, self._stepped_at)):
            return
        if not (controller := self._ready_controller()):
            return
        self._stepped_at = time
        try:
            state = self._body_state(time)
            if state and not (self._handle.is_shown and self._commander.is_running):
                self._handle.show_by_head(state)
            if self._commander.is_running:
                angles = controller.step(time, state, latched) if state else resting_angles(latched)
                self._commander.send(angles, stamp)
        except OuroError as error:
            if self._commander.is_running:
                self._give_up(str(error))
        self._report(controller, time, stamp)

    def _body_state(self, time: float) -> BodyState | None:
        """Return the newest shape and place, or None until the first has come."""
        if time - self._shape_heard_at > _MAX_SHAPE_AGE:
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
        shortfall = controller.shortfall if self._commander.is_running else None
        complaint = shortfall.cause if shortfall else None
        if complaint == self._complaint and 0 <= time - self._reported_at < _REPORT_PERIOD:
            return
        level, text = diagnostics.OK, "within reach" if self._commander.is_running else "no request"
        if shortfall:
            level, text = diagnostics.WARN, str(shortfall)
            if complaint != self._complaint:
                sentence = f"{text[0].upper()}{text[1:]}."
                self.get_logger().warning(sentence, throttle_duration_sec=1.0)
        self._complaint, self._reported_at = complaint, time
        values: dict[str, object] = {"shortfall_m": shortfall.distance if shortfall else 0.0}
        report = diagnostics.StatusReport("ik", level, text, values)
        message = DiagnosticArray(status=[report.message(self)])
        message.header.stamp = stamp
        self._diagnostics.publish(message)


def _load_playback(path: Path) -> "Playback":
    from ouro_ik.robot.playback import Playback

    playback = Playback(path)
    notify(f"To play: {playback.summary}.")
    return playback


def main() -> int:
    return run_node(IKNode)


if __name__ == "__main__":
    sys.exit(main())
