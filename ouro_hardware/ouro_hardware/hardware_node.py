"""The hardware node: the real robot on the robot's topics."""

import math
import sys
import threading

from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState

from ouro_common.errors import OuroError
from ouro_core.backend import Telemetry
from ouro_core.control import control_due
from ouro_core.profile import design_for
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.body_publisher import BodyPublisher
from ouro_core.ros.messages import seconds, stamp
from ouro_core.ros.nodes import run_node
from ouro_core.ros.robot_node import RobotNode
from ouro_core.stop_rules import STALE_SECONDS, UNPLUG, StopRules
from ouro_description.design import Design
from ouro_hardware import wire
from ouro_hardware.backend import PATIENCE_SECONDS, SerialBackend
from ouro_hardware.calibration import find_calibration, uncalibrated
from ouro_hardware.heat_record import RememberingRules
from ouro_hardware.ports import only_dongle
from ouro_hardware.rough_body import RoughBody

_LOOK_AROUND_SECONDS = 0.1
_DISCOVERY_SECONDS = 1.0  # for DDS to find the nodes that were here first
_CLOCK_STEP = 0.05  # seconds; less than this is no step of the wall clock, but our own delay


class HardwareNode(RobotNode):
    def __init__(self) -> None:
        super().__init__("hardware")
        if self.get_parameter("use_sim_time").value:
            raise OuroError("a real robot runs on the real clock. Leave use_sim_time unset.")
        self._arm_at_start = self.parameter("arm", False)
        self._inhibit = self.parameter("inhibit", "")  # a reason never to arm
        self._unarmed_because: str | None = None
        self._is_emulated = self.parameter("emulated", False)  # a new, cold robot at each start
        robot_id = self.parameter("robot_id", wire.ROBOT_ID)
        calibration = find_calibration(robot_id, self.parameter("calibration", ""))
        self._link = SerialBackend(
            self.parameter("port", "") or only_dongle(),
            self.parameter("baud", wire.BAUD),
            robot_id,
            calibration,
            report=self.get_logger().info,
            await_port=self.parameter("await_port", False),
        )
        if calibration is None:
            self.get_logger().warning(uncalibrated(robot_id))
        self._ros_offset = self._measure_ros_offset()
        self._looked_at = self._drawn_at = -math.inf
        self._heard_at = self._link.now()
        self._silence_told = False
        self._rough_body = RoughBody()
        design = design_for(self.parameter("robot", ""))
        self._body = None if self.parameter("estimate", False) else BodyPublisher(self, design)
        self.attach(self._link, design)

    def stop_rules(self, heat_budget: float, design: Design) -> StopRules:
        if self._is_emulated:
            return StopRules(heat_budget, design)
        return RememberingRules(self._link.robot_id, heat_budget, self.get_logger().warning, design)

    def close(self) -> None:
        super().close()
        if not self._is_emulated:
            self.get_logger().info(UNPLUG)

    def ros_time(self, backend_time: float) -> Time:
        return stamp(backend_time + self._ros_offset)

    def enable(self) -> None:
        if obstacle := self._inhibit or self._rival():
            raise OuroError(f"cannot arm: {obstacle}.")
        super().enable()
        self._unarmed_because = None

    def failure(self) -> str | None:
        return self._unarmed_because or super().failure()

    def disable(self) -> None:
        self._arm_at_start = False
        super().disable()

    def obey(self, message: JointState) -> None:
        age = self._link.now() + self._ros_offset - seconds(message.header.stamp)
        if abs(age) > STALE_SECONDS:
            raise OuroError(
                f"its stamp is {abs(age):.2f} s {'old' if age > 0 else 'ahead'}. Give it the stamp "
                "of the IMU pair that it answers, or the present time."
            )
        super().obey(message)

    def work(self, stopping: threading.Event) -> None:
        if self._inhibit:
            self.supervisor.disable(self._inhibit)
            self.get_logger().error(f"The servos stay limp: {self._inhibit}.")
            self._unarmed_because = self._inhibit
        self._wait_until_ready(stopping)
        if self._arm_at_start and not (self._inhibit or stopping.is_set()):
            try:
                self.enable()
            except OuroError as error:
                self._unarmed_because = str(error).rstrip(".")
                self.get_logger().error(
                    f"The servos stay limp; {error} Then call {topics.ENABLE_SERVICE} with true."
                )
        super().work(stopping)

    def tick(self) -> list[Telemetry]:
        samples = super().tick()
        now = self._link.now()
        if samples:
            self._heard_at, self._silence_told = now, False
            self._draw(samples)
        elif now - self._heard_at > PATIENCE_SECONDS and not self._silence_told:
            self._silence_told = True
            self.get_logger().warning(f"Waiting for the robot: {self._link.explain_silence()}.")
        if now - self._looked_at >= _LOOK_AROUND_SECONDS:
            self._looked_at = now
            self._follow_ros_clock()
            if rival := self._rival():
                self.supervisor.trip(rival)
        return samples

    def reports(self) -> list[diagnostics.Report]:
        servos, link, *others = super().reports()
        stats = self._link.stats
        link.values |= {
            "port": self._link.port.name,
            "round_trip_s": stats.round_trip,
            "loss": stats.loss,
            "damaged_frames": self._link.parser.damaged,
        }
        if link.level == diagnostics.ERROR:
            link.text = self._link.explain_silence()
        elif complaint := stats.complaint():
            link.level, link.text = diagnostics.WARN, complaint
        return [servos, link, *others]

    def _wait_until_ready(self, stopping: threading.Event) -> None:
        """Publishes nothing, since a behavior begins at its first sample, but keeps reading."""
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
        """A controller cannot tell a simulator's or a bag's telemetry from ours."""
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

    def _draw(self, samples: list[Telemetry]) -> None:
        newest = samples[-1]
        if self._body and control_due(newest.time, self._drawn_at):
            self._drawn_at = newest.time
            self._rough_body.observe(newest)
            body = self._rough_body.state(self.supervisor.likeliest_pose)
            self._body.publish(body, self.ros_time(newest.time))

    def _measure_ros_offset(self) -> float:
        # The larger of two, since being interrupted between the readings can only lessen it.
        return max(self.get_clock().now().nanoseconds * 1e-9 - self._link.now() for _ in range(2))

    def _follow_ros_clock(self) -> None:
        """The wall clock can step, as a Raspberry Pi's does when it first reaches a network."""
        if abs((offset := self._measure_ros_offset()) - self._ros_offset) > _CLOCK_STEP:
            self._ros_offset = offset


def main() -> int:
    return run_node(HardwareNode)


if __name__ == "__main__":
    sys.exit(main())
