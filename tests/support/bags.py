"""Writing small bags, as a recorder would."""

from contextlib import contextmanager

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from ouro_bag.messages import typestore

EPOCH_S = 1_700_000_000


def message(kind, *fields):
    package, name = kind.split("/")
    return typestore().types[f"{package}/msg/{name}"](*fields)


def header(stamp_s, frame=""):
    stamp = message("builtin_interfaces/Time", *divmod(round(stamp_s * 1e9), 10**9))
    return message("std_msgs/Header", stamp, frame)


def joint_state(stamp_s, positions):
    values, none = np.array(list(positions.values()), dtype=float), np.zeros(0)
    return message("sensor_msgs/JointState", header(stamp_s), list(positions), values, none, none)


def odometry(stamp_s, pose, child="base_link"):
    point = message("geometry_msgs/Point", *pose[:3])
    placed = message("geometry_msgs/Pose", point, message("geometry_msgs/Quaternion", *pose[3:]))
    zero = message("geometry_msgs/Vector3", 0, 0, 0)
    still = message("geometry_msgs/Twist", zero, zero)
    return message(
        "nav_msgs/Odometry",
        header(stamp_s, "odom"),
        child,
        message("geometry_msgs/PoseWithCovariance", placed, np.zeros(36)),
        message("geometry_msgs/TwistWithCovariance", still, np.zeros(36)),
    )


def transform(stamp_s, parent, child, pose):
    shift = message("geometry_msgs/Vector3", *pose[:3])
    turn = message("geometry_msgs/Quaternion", *pose[3:])
    placed = message("geometry_msgs/Transform", shift, turn)
    link = message("geometry_msgs/TransformStamped", header(stamp_s, parent), child, placed)
    return message("tf2_msgs/TFMessage", [link])


@contextmanager
def recording(path, storage="mcap", compression=None):
    """Yields `write(topic, seconds since the recording began, message)`."""
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}

    def write(topic, time_s, content):
        kind = content.__msgtype__
        if topic not in connections:
            connections[topic] = writer.add_connection(topic, kind, typestore=typestore())
        time_ns = EPOCH_S * 10**9 + round(time_s * 1e9)
        writer.write(connections[topic], time_ns, typestore().serialize_cdr(content, kind))

    with writer:
        yield write
