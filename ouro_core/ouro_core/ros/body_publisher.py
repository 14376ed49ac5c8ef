"""The body's pose onto `joint_states`, `odom` and `/tf`, from whichever node is their source."""

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node

from ouro_core.body_state import BodyState
from ouro_core.ros import topics
from ouro_core.ros.messages import floats, joint_message, set_xyz

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # the PyPI wheels lack it; every install with rviz has it
    TFMessage = None


class BodyPublisher:
    def __init__(self, node: Node, source: bool = True, truth: bool = False) -> None:
        """`source` publishes the robot's own topics, and `truth` those under `sim/`."""
        pairs = [(topics.JOINT_STATES, topics.ODOM)] * source
        pairs += [(topics.SIM_JOINT_STATES, topics.SIM_ODOM)] * truth
        self._publishers = [
            (joints.publisher(node), odom.publisher(node)) for joints, odom in pairs
        ]
        self._tf = node.create_publisher(TFMessage, "/tf", 100) if TFMessage and source else None
        prefix = topics.frame_prefix(node)
        self._odometry = Odometry(child_frame_id=prefix + "base_link")
        self._odometry.header.frame_id = prefix + "odom"

    def publish(self, body: BodyState, stamp: Time) -> None:
        joints = joint_message(body.angles, stamp)
        if body.rates is not None:
            joints.velocity = floats(body.rates)
        odometry = self._odometry
        odometry.header.stamp = stamp
        pose, twist = odometry.pose.pose, odometry.twist.twist
        set_xyz(pose.position, body.position)
        set_xyz(pose.orientation, body.orientation[:3])
        pose.orientation.w = float(body.orientation[3])
        set_xyz(twist.linear, body.velocity)
        set_xyz(twist.angular, body.angular_velocity)
        for joints_publisher, odometry_publisher in self._publishers:
            joints_publisher.publish(joints)
            odometry_publisher.publish(odometry)
        if self._tf:
            link = TransformStamped(header=odometry.header, child_frame_id=odometry.child_frame_id)
            set_xyz(link.transform.translation, body.position)
            link.transform.rotation = pose.orientation
            self._tf.publish(TFMessage(transforms=[link]))
