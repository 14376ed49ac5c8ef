"""The sim node: one simulated robot on the robot's topics, with its truth and its clock."""

import math
import sys
import threading
import time
from typing import Any

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from ouro_common.messages import notify
from ouro_core.backend import CONTROL_PERIOD, TELEMETRY_PERIOD, Pace, Telemetry
from ouro_core.control import control_due
from ouro_core.profile import profile_for
from ouro_core.requests import COMMAND_TIMEOUT
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import topics
from ouro_core.ros.body_publisher import BodyPublisher
from ouro_core.ros.messages import seconds, stamp
from ouro_core.ros.nodes import await_delivery, run_node
from ouro_core.ros.robot_node import RobotNode
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions

_LOCK_STEP_TIMEOUT = 2.0


class SimNode(RobotNode):
    def __init__(self) -> None:
        super().__init__("sim")
        self._speed = self.parameter("speed")
        self._pace = Pace(self._speed)
        profile = self.parameter("robot")
        conditions = Conditions.load(self.parameter("world"), profile)
        self._sim = SimBackend(self.parameter("seed"), self.parameter("start"), conditions)
        design, is_estimated = conditions.ranges.design, self.parameter("estimate")
        self.attach(self._sim, design)
        self.describe(RobotInfo.simulated(profile_for(profile)))
        self._body = BodyPublisher(self, design, source=not is_estimated, truth=True)
        self._clock_publisher = topics.CLOCK.publisher(self)
        self._stepping = threading.Lock()
        self._commanded = threading.Event()
        self._answered: float | None = -math.inf  # It is None while nobody commands.
        self._commanded_at_wall = -math.inf
        self.create_service(Trigger, topics.SIM_RESET_SERVICE, self._on_reset)
        self.supervisor.rules.observe(self._sim.newest_sample())
        self.enable()

    def work(self, stopping: threading.Event) -> None:
        self.roll_call.wait(stopping)
        self._began = time.monotonic()
        self._publish_truth()
        self.publish(self._sim.newest_sample())
        self._newest = self._sim.now()
        super().work(stopping)
        if not stopping.is_set():
            self.supervisor.shut_down()  # A recording ends here.
            await_delivery(self)

    def tick(self) -> list[Telemetry]:
        if self._speed:
            self._pace.wait()
            self._await_late_command()
        else:
            self._await_command()
        with self._stepping:
            self._commanded.clear()
            samples = super().tick()
            self._publish_truth()
        if samples:
            self._newest = samples[-1].time
        return samples

    def obey(self, message: JointState) -> None:
        now = self._sim.now()
        if not 0 <= now - seconds(message.header.stamp) + 1e-6 < 5 * CONTROL_PERIOD:
            message.header.stamp = stamp(now)  # It is not on our clock, so it answers nothing.
        try:
            super().obey(message)
        finally:
            self._answered = seconds(message.header.stamp)
            self._commanded_at_wall = time.monotonic()
            self._commanded.set()

    def close(self) -> None:
        super().close()
        notify(str(self.supervisor.rules.reserves))

    def figures(self) -> dict[str, Any]:
        wall_seconds = time.monotonic() - self._began
        return {**super().figures(), "distance": self._sim.distance(), "wall_seconds": wall_seconds}

    def _await_late_command(self) -> None:
        """Give a controller its whole timeout on the wall clock, however fast the simulation is."""
        if self._answered is not None and self._sim.now() - self._answered > COMMAND_TIMEOUT / 2:
            left = self._commanded_at_wall + COMMAND_TIMEOUT - time.monotonic()
            self._commanded.wait(max(left, 0.0))

    def _await_command(self) -> None:
        if self._answered is None or not control_due(self._newest, self._answered):
            return
        if not self._commanded.wait(_LOCK_STEP_TIMEOUT):
            self.get_logger().info("No command came in lock-step; running on without one.")
            self._answered = None

    def _publish_truth(self) -> None:
        now = self._sim.now()
        self._clock_publisher.publish(Clock(clock=stamp(now)))
        if round(now / TELEMETRY_PERIOD) % 2 == 0:
            self._body.publish(self._sim.truth(), stamp(now))

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        with self._stepping:
            self._sim.reset(self._sim.seed + 1)
            self.supervisor.start_afresh(self._sim.newest_sample())
        response.success, response.message = True, f"a new build, with seed {self._sim.seed}"
        return response


def main() -> int:
    return run_node(SimNode)


if __name__ == "__main__":
    sys.exit(main())
