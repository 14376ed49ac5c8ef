"""The body onto `joint_states`, `odom`, `ground/odom` and `/tf`, from whichever node knows it."""

import math

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from numpy.typing import ArrayLike
from rclpy.node import Node

from ouro_core.body_state import BodyState
from ouro_core.footprint import Footprint, footprint
from ouro_core.ros import topics
from ouro_core.ros.messages import floats, joint_message, set_xyz, xyz
from ouro_description.design import Design

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # the PyPI wheels lack it; every install with rviz has it
    TFMessage = None


class BodyPublisher:
    def __init__(
        self, node: Node, design: Design, source: bool = True, truth: bool = False
    ) -> None:
        """`source` publishes the robot's own topics, and `truth` those under `sim/`."""
        pairs = [(topics.JOINT_STATES, topics.ODOM)] * source
        pairs += [(topics.SIM_JOINT_STATES, topics.SIM_ODOM)] * truth
        self._publishers = [
            (joints.publisher(node), odom.publisher(node)) for joints, odom in pairs
        ]
        self._ground = topics.GROUND_ODOM.publisher(node) if source else None
        self._tf = node.create_publisher(TFMessage, "/tf", 100) if TFMessage and source else None
        prefix = topics.frame_prefix(node)
        self._tail = Odometry(child_frame_id=prefix + "base_link")
        self._floor = Odometry(child_frame_id=prefix + "base_footprint", header=self._tail.header)
        self._tail.header.frame_id = prefix + "odom"
        self._footprint, self._design = Footprint(), design
        self._newest: tuple[BodyState, Time] | None = None

    def publish(self, body: BodyState, stamp: Time) -> None:
        self._newest = body, stamp
        joints = joint_message(body.angles, stamp)
        if body.rates is not None:
            joints.velocity = floats(body.rates)
        self._tail.header.stamp = stamp
        _fill(self._tail, body.position, body.orientation, body.velocity, body.angular_velocity)
        for joints_publisher, odometry_publisher in self._publishers:
            joints_publisher.publish(joints)
            odometry_publisher.publish(self._tail)
        if self._ground:
            at = self._footprint = footprint(body, self._footprint.heading, self._design)
            turn = 0, 0, math.sin(at.heading / 2), math.cos(at.heading / 2)
            velocity = at.forward_speed, at.leftward_speed, 0
            _fill(self._floor, (at.x, at.y, 0), turn, velocity, (0, 0, at.turn_rate))
            self._ground.publish(self._floor)
        if self._tf:
            self._tf.publish(TFMessage(transforms=[*map(_transform, (self._tail, self._floor))]))

    def repeat(self) -> None:
        """For a paused replay: rviz shows only what it has heard since it last started or reset."""
        if self._newest:
            self.publish(*self._newest)


def _fill(
    odometry: Odometry, position: ArrayLike, turn: ArrayLike, linear: ArrayLike, angular: ArrayLike
) -> None:
    pose, twist, orientation = (
        odometry.pose.pose,
        odometry.twist.twist,
        odometry.pose.pose.orientation,
    )
    set_xyz(pose.position, position)
    orientation.x, orientation.y, orientation.z, orientation.w = floats(turn)
    set_xyz(twist.linear, linear)
    set_xyz(twist.angular, angular)


def _transform(odometry: Odometry) -> TransformStamped:
    link = TransformStamped(header=odometry.header, child_frame_id=odometry.child_frame_id)
    set_xyz(link.transform.translation, xyz(odometry.pose.pose.position))
    link.transform.rotation = odometry.pose.pose.orientation
    return link
