"""A controller node of your own: it crawls, unless the robot is latched or on its side."""

import contextlib
import math

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Bool

JOINTS = range(1, 9)  # j1 is at the tail.


class Crawler(Node):
    def __init__(self) -> None:
        super().__init__("my_controller")
        self.latched = False
        self.answered_at = -math.inf
        self.commands = self.create_publisher(JointState, "servo/command", 1)
        self.create_subscription(Bool, "latch", self.on_latch, 10)
        self.create_subscription(Imu, "imu_mid/data_raw", self.on_imu, 10)

    def on_latch(self, message: Bool) -> None:
        self.latched = message.data

    def on_imu(self, imu: Imu) -> None:
        now = imu.header.stamp.sec + imu.header.stamp.nanosec * 1e-9
        if 0 <= now - self.answered_at < 0.015:
            return  # The IMUs run at 100 Hz, and the servos at 50.
        self.answered_at = now
        if self.latched or abs(imu.linear_acceleration.y) > 7.0:
            return  # Silence ends the request, and the servos go limp.

        command = JointState()
        command.header.stamp = imu.header.stamp
        command.header.frame_id = self.get_name()
        command.name = [f"j{k}" for k in JOINTS]
        command.position = [0.55 * math.sin(math.tau * (1.2 * now - k / 5)) for k in JOINTS]
        self.commands.publish(command)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt):
        try:
            rclpy.spin(Crawler())
        except Exception:
            if rclpy.ok():  # Ctrl-C shuts ROS down, which fails whatever call is under way.
                raise
