"""The topic contract: each topic's name, type and quality of service, stated once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, Imu, JointState
from std_msgs.msg import Bool, Float32, String
from visualization_msgs.msg import MarkerArray


def type_name(message_class: Any) -> str:
    """Spell a type as a bag or the ROS graph does: "std_msgs/msg/Bool"."""
    return f"{message_class.__module__.partition('.')[0]}/msg/{message_class.__name__}"


# A stream's publisher keeps this many, so that a recorder which falls behind loses nothing.
_STREAM_HISTORY = 500


@dataclass(frozen=True)
class Topic:
    name: str
    type: Any
    depth: int = 10
    latched: bool = False
    is_input: bool = False  # Users' nodes publish it, perhaps as best-effort.

    def qos(self, reliable: bool = True) -> QoSProfile:
        """Return a subscriber's QoS. One that is best-effort hears both kinds of publisher."""
        reliable = reliable and not self.is_input
        return QoSProfile(
            depth=self.depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL
            if self.latched
            else DurabilityPolicy.VOLATILE,
        )

    def publisher(self, node: Node) -> Publisher:
        qos = self.qos()
        qos.reliability = ReliabilityPolicy.RELIABLE
        if self.depth > 1:
            qos.depth = _STREAM_HISTORY
        return node.create_publisher(self.type, self.name, qos)

    def subscribe(
        self, node: Node, callback: Callable[[Any], None], reliable: bool = True
    ) -> Subscription:
        return node.create_subscription(self.type, self.name, callback, self.qos(reliable))

    def subscribe_raw(self, node: Node, callback: Callable[[bytes], None]) -> Subscription:
        """Subscribe as best-effort and undecoded, for a listener that may never look."""
        return node.create_subscription(self.type, self.name, callback, self.qos(False), raw=True)


IMU_HEAD = Topic("imu_head/data_raw", Imu)
IMU_MID = Topic("imu_mid/data_raw", Imu)
CURRENT = Topic("current", Float32)
LATCH = Topic("latch", Bool)
BATTERY = Topic("battery", BatteryState)
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray)
COMMAND = Topic("servo/command", JointState, depth=1, is_input=True)
APPLIED = Topic("servo/applied", JointState)
ENDED = Topic("servo/ended", DiagnosticStatus)
ENABLE_SERVICE = "servo/enable"
SENSORS = (CURRENT, LATCH, IMU_HEAD, IMU_MID)

JOINT_STATES = Topic("joint_states", JointState)
ODOM = Topic("odom", Odometry)
GROUND_ODOM = Topic("ground/odom", Odometry)
ROBOT_DESCRIPTION = Topic("robot_description", String, depth=1, latched=True)
ROBOT_INFO = Topic("robot_info", String, depth=1, latched=True)
BEHAVIOR = Topic("behavior", String, depth=1, latched=True)
BEHAVIOR_STATUS = Topic("behavior/status", DiagnosticStatus, depth=1, latched=True)
CMD_VEL = Topic("cmd_vel", Twist, depth=1, is_input=True)
CMD_VEL_STAMPED = Topic(CMD_VEL.name, TwistStamped, depth=1, is_input=True)
# A goal is sent only once, and a best-effort subscriber often misses a new publisher's first.
GOAL_POSE = Topic("goal_pose", PoseStamped)
IK_TARGET = Topic("ik/target", PointStamped, is_input=True)
CABLES = Topic("cables", MarkerArray, depth=1)

CLOCK = Topic("clock", Clock)
SIM_JOINT_STATES = Topic("sim/joint_states", JointState)
SIM_ODOM = Topic("sim/odom", Odometry)
SIM_GROUND = Topic("sim/ground", String, depth=1, latched=True)
TERRAIN = Topic("terrain", MarkerArray, depth=1, latched=True)
SIM_RESET_SERVICE = "sim/reset"


def frame_prefix(node: Node) -> str:
    """Return what comes before every frame name: "left/" in the namespace /left."""
    namespace = node.get_namespace().strip("/")
    return f"{namespace}/" if namespace else ""
