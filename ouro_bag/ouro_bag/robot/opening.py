"""Opening a bag of one Ouro, and finding the robot and its clock in it."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ouro_bag.clock import BagClock
from ouro_bag.messages import JOINT_STATE, ODOMETRY, STRING
from ouro_bag.reader import Bag, open_bag
from ouro_bag.robot import settings
from ouro_common.errors import FileError, OuroError
from ouro_common.messages import warn
from ouro_core.profile import profile_for
from ouro_core.robot_info import RobotInfo

MAX_MESSAGES = 10_000_000  # That is about three hours of a run.
IMU = "sensor_msgs/msg/Imu"
BATTERY = "sensor_msgs/msg/BatteryState"
ROBOT_INFO = "robot_info"
# A robot is found, and its clock is read, by the first of these topics that the bag has.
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
    """Open a bag at a namespace: by default that of the launch that made it, or the only one."""
    with open_bag(path, namespace, (settings.TOPIC, *_STAMPED)) as bag:
        topic = _clock_topic(bag)
        bag.require(topic, _STAMPED[topic])
        if (count := sum(each.messages for each in bag.topics.values())) > MAX_MESSAGES:
            raise FileError(
                path,
                f"holds {count:,} messages, and the limit is {MAX_MESSAGES:,}. Cut it with "
                "`ros2 bag convert`, or give one file of a split bag.",
            )
        yield bag


def recorded_robot(bag: Bag, profile: str | Path | None = None) -> RobotInfo:
    """Return what the robot said of itself, with a profile's file in place of its own if given.

    A bag that does not name exactly one robot gives one with no id, which nothing is stored for.
    """
    if ROBOT_INFO in bag:
        bag.require(ROBOT_INFO, STRING)
    texts = [message.data for *_, message in bag.messages(ROBOT_INFO)]
    try:
        told = [RobotInfo.from_json(text) for text in texts]
    except OuroError as error:
        raise FileError(bag.path, str(error)) from error
    if not told:
        if not profile and (file := settings.read(bag).get("robot")):
            warn(
                f"The run used the profile {file}, whose values this older bag does not hold. "
                "The published robot is assumed, unless you give that profile."
            )
        return RobotInfo.simulated(profile_for(profile))
    robot = told[-1]
    if len({(each.kind, each.robot_id) for each in told}) > 1:
        warn("Several robots spoke in this namespace. The last one's profile is used.")
        robot = replace(robot, robot_id=None)
    return replace(robot, profile=profile_for(profile)) if profile else robot


def robot_clock(bag: Bag) -> BagClock:
    """Find the robot's clock, from the stamp with which each message of one topic starts.

    The recorder's clock stands in where stamps go back by 0.1 s or leap ahead by 1 s. A gap of over
    1 s in which even `/diagnostics` is silent is a step of the computer's clock, and is left out.
    """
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
