"""The estimator node: `joint_states` and `odom` from the commands and the sensors."""

import math
import sys

from builtin_interfaces.msg import Time

from ouro_core.backend import Telemetry
from ouro_core.control import control_due
from ouro_core.profile import BuildRanges
from ouro_core.robot_info import RobotInfo
from ouro_core.ros.applied import AppliedListener
from ouro_core.ros.body_publisher import BodyPublisher
from ouro_core.ros.following import follow_robot
from ouro_core.ros.nodes import OuroNode, run_node, steady_clock
from ouro_core.ros.telemetry import TelemetryListener
from ouro_estimation.estimator import ShapeEstimator

_REPEAT_SECONDS = 0.1


class EstimatorNode(OuroNode):
    """A shell around `ShapeEstimator`, whose model follows the robot's own profile."""

    def __init__(self) -> None:
        super().__init__("estimator")
        self._ranges = BuildRanges()
        self._estimator, self._body = ShapeEstimator(), BodyPublisher(self, self._ranges.design)
        follow_robot(self, self._adopt, self.parameter("robot"))
        self._now = self._published_at = -math.inf
        self._applied = AppliedListener(self, self._estimator.command)
        TelemetryListener(self, self._on_telemetry)
        self._looked_at = -math.inf
        if self.parameter("replay"):
            self.create_timer(_REPEAT_SECONDS, self._repeat_while_paused, clock=steady_clock())

    def _adopt(self, info: RobotInfo) -> None:
        if info.ranges != self._ranges:
            self._ranges, self._body.design = info.ranges, info.design
            self._estimator.adopt(info.ranges)

    def _repeat_while_paused(self) -> None:
        if self._looked_at == self._now:
            self._body.repeat()
        self._looked_at = self._now

    def _on_telemetry(self, sample: Telemetry, stamp: Time) -> None:
        self._now, self._applied.sample = sample.time, sample
        self._estimator.update(sample)
        if control_due(sample.time, self._published_at):
            self._published_at = sample.time
            self._body.publish(self._estimator.state(), stamp)


def main() -> int:
    return run_node(EstimatorNode)


if __name__ == "__main__":
    sys.exit(main())
