"""The standard message types, and the numbers in decoded messages."""

from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

BOOL = "std_msgs/msg/Bool"
STRING = "std_msgs/msg/String"
JOINT_STATE = "sensor_msgs/msg/JointState"
ODOMETRY = "nav_msgs/msg/Odometry"


@cache
def typestore() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def pose_row(position: Any, rotation: Any) -> tuple[float, ...]:
    return *xyz(position), *xyz(rotation), rotation.w


def joint_positions(message: Any) -> dict[str, float]:
    return dict(zip(message.name, message.position.tolist(), strict=False))
