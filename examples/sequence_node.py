"""A node that runs behaviors in turn: bite, drive half a metre, open.

Start a robot first, with `ouro launch sim`. This needs nothing from Ouro's packages.
"""

import sys
from collections.abc import Callable

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from rclpy.qos import DurabilityPolicy, QoSProfile


class Sequencer(Node):
    def __init__(self) -> None:
        super().__init__("sequencer")
        self.run, self.state, self.reason = -1, "", ""
        latest = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(DiagnosticStatus, "behavior/status", self.on_status, latest)
        self.goals = self.create_publisher(PoseStamped, "goal_pose", 1)
        self.policy = AsyncParameterClient(self, "policy")
        self.policy.wait_for_services()
        self.spin_until(lambda: self.state and self.goals.get_subscription_count())

    def on_status(self, status: DiagnosticStatus) -> None:
        values = {pair.key: pair.value for pair in status.values}
        self.run, self.state, self.reason = int(values["run"]), values["state"], status.message

    def start(self, behavior: str) -> None:
        before = self.run
        self.policy.set_parameters([Parameter("behavior", value=behavior)])
        self.spin_until(lambda: self.run > before)  # older statuses are about other requests

    def go_ahead(self, metres: float) -> None:
        before, goal = self.run, PoseStamped()
        goal.header.frame_id, goal.pose.position.x = "base_footprint", metres
        self.goals.publish(goal)
        self.spin_until(lambda: self.run > before)

    def finish(self) -> None:
        self.spin_until(lambda: self.state != "running")
        print(f"{self.state}: {self.reason}", flush=True)
        if self.state != "succeeded":
            sys.exit(1)

    def spin_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            rclpy.spin_once(self, timeout_sec=0.1)


if __name__ == "__main__":
    rclpy.init()
    robot = Sequencer()
    robot.start("bite")
    robot.finish()
    robot.start("drive")
    robot.go_ahead(0.5)
    robot.finish()
    robot.start("open")
    robot.finish()
