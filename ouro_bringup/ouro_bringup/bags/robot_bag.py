"""Opening a bag of one Ouro, and telling the robot's time in it."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ouro_bringup.bags import settings
from ouro_cable.bag import Bag, BagError, open_bag
from ouro_core.backend import Array
from ouro_core.errors import OuroError

MAX_MESSAGES = 10_000_000  # about three hours of a run
# Topics with a stamp, by which a robot is found and its clock is read: the best first.
_STAMPED = {
    "imu_mid/data_raw": "sensor_msgs/msg/Imu",
    "imu_head/data_raw": "sensor_msgs/msg/Imu",
    "joint_states": "sensor_msgs/msg/JointState",
    "odom": "nav_msgs/msg/Odometry",
    "servo/command": "sensor_msgs/msg/JointState",
    "battery": "sensor_msgs/msg/BatteryState",
}
_JUMP_SECONDS = 1.0


@contextmanager
def open_robot_bag(path: Path, namespace: str | None = None) -> Iterator[Bag]:
    """Without a `namespace`, the robot whose launch made the bag, or else the only one."""
    try:
        with open_bag(path, namespace, (settings.TOPIC, *_STAMPED)) as bag:
            if not any(name in bag for name in _STAMPED):
                bag.require(next(iter(_STAMPED)))
            if (count := sum(each.messages for each in bag.topics.values())) > MAX_MESSAGES:
                raise OuroError(
                    f"{path} holds {count:,} messages, and the limit is {MAX_MESSAGES:,}. Cut it "
                    "with `ros2 bag convert`, or give one file of a split bag."
                )
            yield bag
    except BagError as error:
        raise OuroError(str(error)) from error


class RunClock:
    """Robot seconds since the first sample, however fast the run was recorded.

    It goes by the robot's stamps, and by the recorder's clock where they jump or have ended.
    """

    def __init__(self, bag: Bag) -> None:
        topic = next(name for name in _STAMPED if name in bag)
        bag.require(topic, _STAMPED[topic])
        rows = [(time_ns / 1e9, _stamp(data)) for _, time_ns, data in bag.raw(topic)]
        logged, stamps = np.array(rows).T
        self._logged = np.maximum.accumulate(logged)
        steps, waits = np.diff(stamps), np.diff(self._logged)
        jumps = (steps <= 0) | (steps > waits + _JUMP_SECONDS)
        self._times = np.append(0.0, np.cumsum(np.where(jumps, waits, steps)))
        self._offsets = stamps - self._times

    def when(self, logged_ns: ArrayLike, stamps: ArrayLike | None = None) -> Array:
        """For messages recorded at those times. Their own stamps count if on the robot's clock."""
        logged = np.divide(logged_ns, 1e9)
        times = np.interp(logged, self._logged, self._times)
        times += np.maximum(logged - self._logged[-1], 0.0)
        if stamps is None:
            return times
        stamped = np.subtract(stamps, np.interp(logged, self._logged, self._offsets))
        return np.where(np.abs(stamped - times) < _JUMP_SECONDS, np.maximum(stamped, 0.0), times)

    def stamp_at(self, time: float) -> float:
        return time + float(np.interp(time, self._times, self._offsets))


def _stamp(data: bytes) -> float:
    """Of a message that starts with a header, without decoding the rest."""
    if len(data) < 12:
        raise OuroError("a message in the bag is cut short. Try `mcap recover`.")
    whole, nanoseconds = struct.unpack_from("<iI" if data[1] else ">iI", data, 4)
    return whole + nanoseconds * 1e-9
