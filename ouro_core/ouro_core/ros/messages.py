"""Conversions between our plain types and ROS messages.

Every number goes through `float` or `tolist`: rclpy silently sends any other type as garbage.
"""

from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from numpy.typing import ArrayLike
from sensor_msgs.msg import JointState

from ouro_common.errors import OuroError
from ouro_core.backend import Array
from ouro_description.body import JOINT_NAMES


def stamp(seconds: float) -> Time:
    whole, microseconds = divmod(round(seconds * 1e6), 10**6)
    return Time(sec=whole, nanosec=1000 * microseconds)


def seconds(time: Time) -> float:
    return time.sec + time.nanosec * 1e-9


def floats(values: ArrayLike) -> list[float]:
    return np.asarray(values, dtype=float).tolist()


def set_xyz(vector: Any, values: ArrayLike) -> None:
    vector.x, vector.y, vector.z = floats(values)


def xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def joint_message(angles: ArrayLike | None, time: Time, frame_id: str = "") -> JointState:
    """Pack the angles, or with None no joints at all, which stands for limp servos.

    In a command, `frame_id` names the request, and `time` is that of the answered IMU pair.
    """
    message = JointState()
    if angles is not None:
        message.name, message.position = list(JOINT_NAMES), floats(angles)
    message.header.stamp, message.header.frame_id = time, frame_id
    return message


def joint_angles(message: JointState) -> Array:
    """Return the angles of j1 to j8, whatever their order in the message."""
    named = dict(zip(message.name, message.position, strict=False))
    if len(named) != len(message.name) or len(named) != len(message.position):
        raise OuroError("each joint needs one name and one position.")
    if missing := [name for name in JOINT_NAMES if name not in named]:
        raise OuroError(f"it lacks {', '.join(missing)}. Name all of j1 to j8.")
    return np.array([named[name] for name in JOINT_NAMES])
