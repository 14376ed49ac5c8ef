"""The hardware node: the real robot on the robot's topics."""

import math
import sys
import threading
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message

from ouro_common.errors import OuroError
from ouro_common.messages import notify, warn
from ouro_core.backend import Telemetry
from ouro_core.control import control_due
from ouro_core.latch import resting_angles
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.messages import joint_message, stamp
from ouro_core.ros.nodes import run_node
from ouro_core.ros.robot_node import RobotNode
from ouro_description.design import PUBLISHED
from ouro_hardware.backend import PATIENCE_SECONDS
from ouro_hardware.opening import open_robot

_LOOK_AROUND_SECONDS = 0.1
_DISCOVERY_SECONDS = 1.0  # DDS needs this long to find the nodes that were here first.
_CLOCK_STEP_SECONDS = 0.05  # Less than this is no step of the wall clock, but our own delay.


class HardwareNode(RobotNode):
    """It starts before its robot is heard, and takes on that robot's rules at its first packet."""

    def __init__(self) -> None:
        super().__init__("hardware")
        if self.get_parameter("use_sim_time").value:
            raise OuroError("a real robot runs on the real clock. Leave use_sim_time unset.")
        self._arm_at_start = self.parameter("arm")
        self._is_known = False
        self._unarmed_because: str | None = None
        self._starts_cold = self.parameter("emulated")
        self._robot = open_robot(
            self.parameter("port"),
            robot_id=self.parameter("robot_id"),
            baud=self.parameter("baud"),
            calibration=self.parameter("calibration"),
            robot=self.parameter("robot"),
            wait=False,
            await_port=self.parameter("await_port"),
        )
        self._link = self._robot.link
        self._link.on_identified = self._adopt_robot
        # With no estimator, the commanded angles are all that is known of the body.
        self._joints = None if self.parameter("estimate") else topics.JOINT_STATES.publisher(self)
        self._ros_offset = self._measure_ros_offset()
        self._looked_at = self._posed_at = -math.inf
        self._heard_at = self._link.now()
        self._silence_told, self._was_plugged_in = False, self._link.plugged_in
        self._place: bytes | None = None
        topics.GROUND_ODOM.subscribe_raw(self, self._on_place)
        self.attach(self._link, PUBLISHED)
        self._robot.heat_budget = self.supervisor.rules.heat_budget

    def close(self) -> None:
        super().close()
        if not self.duration and (distance := self._distance()) is not None:
            notify(f"Ended about {distance:+z.2f} m from the start.")
        self._robot.close()

    def figures(self) -> dict[str, Any]:
        if (distance := self._distance()) is None:
            return super().figures()
        return super().figures() | {"distance": distance, "distance_is_estimated": True}

    def ros_time(self, backend_time: float) -> Time:
        return stamp(backend_time + self._ros_offset)

    def enable(self) -> None:
        if rival := self._rival():
            raise OuroError(f"cannot arm: {rival}.")
        if self._is_known:
            self.describe(self._robot.info)  # A simulator may have spoken since, and gone.
        super().enable()
        self._unarmed_because = None

    def failure(self) -> str | None:
        return self._unarmed_because or super().failure()

    def disable(self) -> None:
        self._arm_at_start = False
        super().disable()

    def work(self, stopping: threading.Event) -> None:
        self._wait_until_ready(stopping)
        if self._arm_at_start and not stopping.is_set():
            try:
                self.enable()
            except OuroError as error:
                self._unarmed_because = str(error).rstrip(".")
                if not (self._is_known and self._robot.rules.refusal):  # That has been said.
                    advice = f"Then call {topics.ENABLE_SERVICE} with true."
                    self.get_logger().error(f"The servos stay limp; {error} {advice}")
        super().work(stopping)

    def publish(self, sample: Telemetry) -> None:
        super().publish(sample)
        if self._joints and control_due(sample.time, self._posed_at):
            self._posed_at, angles = sample.time, self.supervisor.angles
            angles = resting_angles(sample.latched) if angles is None else angles
            self._joints.publish(joint_message(angles, self.ros_time(sample.time)))

    def tick(self) -> list[Telemetry]:
        samples = super().tick()
        now = self._link.now()
        if samples:
            self._heard_at, self._silence_told = now, False
        elif now - self._heard_at > PATIENCE_SECONDS and not self._silence_told:
            self._silence_told = True
            warn(f"Waiting for the robot: {self._link.explain_silence()}.")
        if self._link.plugged_in != self._was_plugged_in:
            self._was_plugged_in = self._link.plugged_in
            self._publish_diagnostics()
        if now - self._looked_at >= _LOOK_AROUND_SECONDS:
            self._looked_at = now
            self._follow_ros_clock()
            if rival := self._rival():
                self.supervisor.trip(rival)
        return samples

    def reports(self) -> list[diagnostics.StatusReport]:
        servos, link, *others = super().reports()
        stats = self._link.stats
        link.values |= {
            "port": self._link.port.name,
            "plugged_in": self._link.plugged_in,
            "round_trip_s": stats.round_trip,
            "loss": stats.loss,
            "damaged_frames": self._link.parser.damaged,
        }
        if link.level == diagnostics.ERROR:
            link.text = self._link.explain_silence()
        elif complaint := stats.complaint():
            link.level, link.text = diagnostics.WARN, complaint
        return [servos, link, *others]

    def _on_place(self, data: bytes) -> None:
        self._place = data

    def _distance(self) -> float | None:
        """Return how far along x the estimator has the robot, if one runs."""
        if self._place is None:
            return None
        return deserialize_message(self._place, topics.GROUND_ODOM.type).pose.pose.position.x

    def _adopt_robot(self) -> None:
        self._robot.load(starts_cold=self._starts_cold)
        self.supervisor.rules = self._robot.rules
        self.describe(self._robot.info)
        self._is_known = True
        if refusal := self._robot.rules.refusal:
            self.supervisor.disable(refusal.reason)
            self.get_logger().error(f"The servos stay limp: {refusal.reason} once this has ended.")

    def _wait_until_ready(self, stopping: threading.Event) -> None:
        """Keep reading, but publish nothing, since a behavior begins at its first sample."""
        others = threading.Thread(target=self.roll_call.wait, args=(stopping,))
        others.start()
        link, heard = self._link, False
        discovered_at = link.now() + _DISCOVERY_SECONDS
        while not stopping.is_set() and not link.plugged_in:
            self.supervisor.poll()
        self._heard_at = link.now()
        while not stopping.is_set():
            heard |= bool(self.supervisor.poll())
            has_waited = heard or link.now() - self._heard_at > PATIENCE_SECONDS
            if has_waited and link.now() > discovered_at and not others.is_alive():
                break
        others.join()

    def _rival(self) -> str | None:
        """Name any other source of telemetry, which a controller could not tell from ours."""
        for topic in topics.SENSORS:
            name = self.telemetry.publishers[topic].topic_name
            if self.count_publishers(name) > 1:
                nodes = [each.node_name for each in self.get_publishers_info_by_topic(name)]
                others = ", ".join(node for node in nodes if node != self.get_name())
                return (
                    f"another node ({others or self.get_name()}) also publishes {name}. Stop that "
                    "simulator or bag, or give it a namespace"
                )
        return None

    def _measure_ros_offset(self) -> float:
        # The larger of two is taken, since an interruption between the readings can only lessen it.
        return max(self.get_clock().now().nanoseconds * 1e-9 - self._link.now() for _ in range(2))

    def _follow_ros_clock(self) -> None:
        """Follow a step of the wall clock, as when a Raspberry Pi first reaches a network."""
        if abs((offset := self._measure_ros_offset()) - self._ros_offset) > _CLOCK_STEP_SECONDS:
            self._ros_offset = offset


def main() -> int:
    return run_node(HardwareNode)


if __name__ == "__main__":
    sys.exit(main())
