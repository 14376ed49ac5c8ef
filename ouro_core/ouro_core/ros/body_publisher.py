"""Publishing the body on `joint_states`, `odom`, `ground/odom` and `/tf`."""

import math

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from numpy.typing import ArrayLike
from rclpy.node import Node

from ouro_core.body_state import BodyState
from ouro_core.footprint import Footprint, footprint
from ouro_core.ros import topics
from ouro_core.ros.messages import floats, joint_message, set_xyz, xyz
from ouro_core.ros.terrain import GroundPublisher
from ouro_description.design import Design

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # The PyPI wheels lack it, but every install with rviz has it.
    TFMessage = None

# These are standard deviations, along and then about x, y and z. The truth has no error, but a
# filter takes a covariance of zero for a fault. The estimate's are rounded up from its errors in
# simulation, which the manual's figures give. Height drifts too, with each slope and step.
_TRUTH_ERRORS = np.full(6, 1e-3)
_POSE_ERRORS = np.array([0.02, 0.02, 0.02, 0.1, 0.1, 0.1])
_POSE_ERRORS_PER_METRE = np.array([0.05, 0.05, 0.01, 0.0, 0.0, 0.05])
_TWIST_ERRORS = np.array([0.05, 0.05, 0.05, 0.5, 0.5, 0.5])
_DIAGONAL = slice(None, None, 7)


class BodyPublisher:
    """Publishes the simulator's truth, or an estimate, whose doubt grows as the robot travels."""

    def __init__(
        self, node: Node, design: Design, source: bool = True, truth: bool = False
    ) -> None:
        """With `source`, publish the robot's own topics; with `truth`, those under `sim/`."""
        pairs = [(topics.JOINT_STATES, topics.ODOM)] * source
        pairs += [(topics.SIM_JOINT_STATES, topics.SIM_ODOM)] * truth
        self._publishers = [
            (joints.publisher(node), odom.publisher(node)) for joints, odom in pairs
        ]
        self._ground = topics.GROUND_ODOM.publisher(node) if source else None
        self._terrain = GroundPublisher(node) if truth else None
        self._tf = node.create_publisher(TFMessage, "/tf", 100) if TFMessage and source else None
        prefix = topics.frame_prefix(node)
        self._tail = Odometry(child_frame_id=prefix + "base_link")
        self._floor = Odometry(child_frame_id=prefix + "base_footprint", header=self._tail.header)
        self._tail.header.frame_id = prefix + "odom"
        self._footprint, self.design = Footprint(), design
        self._is_truth, self._travelled = truth, 0.0
        self._newest: tuple[BodyState, Time] | None = None

    def publish(self, body: BodyState, stamp: Time) -> None:
        if self._terrain:
            self._terrain.publish(body.ground)
        if self._ground:
            before = self._footprint
            at = self._footprint = footprint(body, before.heading, self.design)
            self._travelled += math.hypot(at.x - before.x, at.y - before.y) * bool(self._newest)
        self._newest = body, stamp
        self._fill_covariances()
        joints = joint_message(body.angles, stamp)
        if body.rates is not None:
            joints.velocity = floats(body.rates)
        self._tail.header.stamp = stamp
        _fill(self._tail, body.position, body.orientation, body.velocity, body.angular_velocity)
        for joints_publisher, odometry_publisher in self._publishers:
            joints_publisher.publish(joints)
            odometry_publisher.publish(self._tail)
        if self._ground:
            turn = 0, 0, math.sin(at.heading / 2), math.cos(at.heading / 2)
            velocity = at.forward_speed, at.leftward_speed, 0
            _fill(
                self._floor, (at.x, at.y, body.floor_height), turn, velocity, (0, 0, at.turn_rate)
            )
            self._ground.publish(self._floor)
        if self._tf:
            self._tf.publish(TFMessage(transforms=[*map(_transform, (self._tail, self._floor))]))

    def repeat(self) -> None:
        """Publish the newest again, since in a paused replay a new rviz would show nothing."""
        if self._newest:
            self.publish(*self._newest)

    def _fill_covariances(self) -> None:
        pose, twist = _POSE_ERRORS + self._travelled * _POSE_ERRORS_PER_METRE, _TWIST_ERRORS
        if self._is_truth:
            pose = twist = _TRUTH_ERRORS
        for odometry in (self._tail, self._floor):
            odometry.pose.covariance[_DIAGONAL] = pose**2
            odometry.twist.covariance[_DIAGONAL] = twist**2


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
