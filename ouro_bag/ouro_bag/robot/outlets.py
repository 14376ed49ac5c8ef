"""Publishing a bag's messages as those of the robot in the player's namespace.

Only the topics named here are played, and `servo/command` under another name. So whatever a bag
holds, it moves no robot.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from ouro_bag.messages import pose_row, xyz
from ouro_bag.reader import Bag
from ouro_common.errors import OuroError
from ouro_core.body_state import BodyState
from ouro_core.ground import Ground
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.body_publisher import BodyPublisher
from ouro_core.ros.messages import joint_angles
from ouro_core.ros.terrain import GroundPublisher
from ouro_description import JOINT_NAMES
from ouro_description.design import Design

# The order counts: `odom` takes the last joints, and the last height of the floor.
BODY = (topics.JOINT_STATES, topics.GROUND_ODOM, topics.ODOM)
_COMMANDS = topics.Topic("replay/servo/command", JointState)
_ALWAYS = (
    *topics.SENSORS,
    topics.BATTERY,
    topics.DIAGNOSTICS,
    topics.BEHAVIOR,
    topics.BEHAVIOR_STATUS,
    topics.IK_TARGET,
    topics.SIM_JOINT_STATES,
    topics.SIM_ODOM,
)


class Outlets:
    """The player's publishers. `body` and `cables` say whether the bag is their source."""

    def __init__(self, node: Node, bag: Bag, design: Design, body: bool, cables: bool) -> None:
        # While `servo/applied` has no publisher, the estimator works it out from the commands.
        applied = [topics.APPLIED] * (topics.APPLIED.name in bag)
        played = [*applied, *_ALWAYS, *[topics.CABLES] * cables]
        self.publishers = {topic.name: topic.publisher(node) for topic in played}
        self.publishers[topics.COMMAND.name] = _COMMANDS.publisher(node)
        self.body = BodyPublisher(node, design) if body else None
        read = (*played, topics.COMMAND, topics.SIM_GROUND, *BODY * body)
        self.types = {topic.name: topic.type for topic in read}
        self._terrain, self._floor_height = GroundPublisher(node), 0.0
        self.last_cables: bytes | None = None
        self._node = node
        self._prefix, self._bag_prefix = topics.frame_prefix(node), f"{bag.namespace}/".lstrip("/")
        self._joints: JointState | None = None

    def play(self, messages: Iterable[tuple[str, bytes]]) -> None:
        for name, data in messages:
            if name == topics.CABLES.name:
                self.last_cables = data
            if name == topics.JOINT_STATES.name:
                self._joints = deserialize_message(data, JointState)
            elif name == topics.SIM_GROUND.name:
                self._terrain.publish(Ground.from_json(deserialize_message(data, String).data))
            elif name == topics.GROUND_ODOM.name:
                place = deserialize_message(data, topics.GROUND_ODOM.type)
                self._floor_height = place.pose.pose.position.z
            elif name == topics.ODOM.name:
                self._publish_body(deserialize_message(data, topics.ODOM.type))
            elif self._bag_prefix == self._prefix and name != topics.DIAGNOSTICS.name:
                self.publishers[name].publish(data)
            else:
                message = deserialize_message(data, self.types[name])
                self.publishers[name].publish(self._renamed(message))

    def repeat(self) -> None:
        """Publish the present again, since rviz forgets it when it starts or time goes back."""
        if self.body:
            self.body.repeat()
        if self.last_cables:
            self.play([(topics.CABLES.name, self.last_cables)])

    def _publish_body(self, odometry: Any) -> None:
        if self.body is None or (joints := self._joints) is None:
            return
        try:
            angles = joint_angles(joints)
        except OuroError as error:
            self._node.get_logger().warning(f"The bag's joint_states: {error}", once=True)
            return
        has_rates = tuple(joints.name) == JOINT_NAMES and len(joints.velocity) == len(JOINT_NAMES)
        rates = np.array(joints.velocity) if has_rates else None
        pose = np.array(pose_row(odometry.pose.pose.position, odometry.pose.pose.orientation))
        twist = np.array([xyz(odometry.twist.twist.linear), xyz(odometry.twist.twist.angular)])
        state = BodyState(angles, pose[:3], pose[3:], rates, twist[0], twist[1], self._floor_height)
        self.body.publish(state, odometry.header.stamp)

    def _renamed(self, message: Any) -> Any:
        """Put this namespace in place of the bag's, and drop other robots' statuses."""
        if isinstance(message, DiagnosticArray):
            theirs = f"{self._bag_prefix}ouro: "
            kept = (s for s in message.status if s.name.startswith(theirs))
            message.status = [s for s in kept if s.name != f"{theirs}replay"]
            for status in message.status:
                status.name = diagnostics.status_name(self._node, status.name.removeprefix(theirs))
                status.hardware_id = f"{self._prefix}ouro"
        elif not isinstance(message, JointState):  # Its `frame_id` names a controller.
            for part in getattr(message, "markers", [message]):
                if (header := getattr(part, "header", None)) and header.frame_id:
                    header.frame_id = self._prefix + header.frame_id.removeprefix(self._bag_prefix)
        return message
