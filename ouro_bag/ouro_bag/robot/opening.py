"""Opening a bag of one Ouro, and finding the robot's clock in it."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ouro_bag.clock import BagClock
from ouro_bag.messages import JOINT_STATE, ODOMETRY
from ouro_bag.reader import Bag, open_bag
from ouro_bag.robot import settings
from ouro_common.errors import FileError

MOST_MESSAGES = 10_000_000  # about three hours of a run
IMU, BATTERY = "sensor_msgs/msg/Imu", "sensor_msgs/msg/BatteryState"
# Topics with a stamp, by which a robot is found and its clock is read: the best first.
_STAMPED = {
    "imu_mid/data_raw": IMU,
    "imu_head/data_raw": IMU,
    "joint_states": JOINT_STATE,
    "odom": ODOMETRY,
    "servo/command": JOINT_STATE,
    "battery": BATTERY,
}


@contextmanager
def open_robot_bag(path: Path, namespace: str | None = None) -> Iterator[Bag]:
    """Without a `namespace`, the robot whose launch made the bag, or else the only one."""
    with open_bag(path, namespace, (settings.TOPIC, *_STAMPED)) as bag:
        topic = _clock_topic(bag)
        bag.require(topic, _STAMPED[topic])
        if (count := sum(each.messages for each in bag.topics.values())) > MOST_MESSAGES:
            raise FileError(
                path,
                f"holds {count:,} messages, and the limit is {MOST_MESSAGES:,}. Cut it with "
                "`ros2 bag convert`, or give one file of a split bag.",
            )
        yield bag


def robot_clock(bag: Bag) -> BagClock:
    """Reads only the stamp, with which each of these messages starts."""
    rows = []
    for _, time_ns, data in bag.raw(_clock_topic(bag)):
        if len(data) < 12:
            raise FileError(bag.path, "holds a message that is cut short. Try `mcap recover`.")
        seconds, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
        rows.append((time_ns / 1e9, seconds + nanoseconds / 1e9))
    # The robot publishes many times a second, in order; its node reports even while it is unheard.
    reports = [time_ns / 1e9 for _, time_ns, _ in bag.raw("/diagnostics")]
    return BagClock(rows, leap_s=1.0, disorder_s=0.1, pulse=reports)


def _clock_topic(bag: Bag) -> str:
    return next(filter(bag.__contains__, _STAMPED), next(iter(_STAMPED)))
