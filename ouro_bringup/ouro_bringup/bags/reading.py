"""From a bag to a `Run`. Any topic may be missing."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ouro_bag.robot.run import Run, Series, StatusLine
from ouro_bringup.bags import settings
from ouro_bringup.bags.robot_bag import RunClock, open_robot_bag
from ouro_cable.bag import Bag
from ouro_description.body import JOINT_NAMES
from ouro_description.kinematics import body_centre

_WILDEST = 1e6  # no sensor or joint reads more


def _xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def _imu(message: Any) -> Sequence[float]:
    return *_xyz(message.linear_acceleration), *_xyz(message.angular_velocity)


def _angles(message: Any) -> Sequence[float]:
    named = dict(zip(message.name, message.position.tolist(), strict=False))
    return [named.get(name, np.nan) for name in JOINT_NAMES]


def _pose(message: Any) -> Sequence[float]:
    pose = message.pose.pose
    return *_xyz(pose.position), *_xyz(pose.orientation), pose.orientation.w


_JOINTS, _ODOMETRY = ("sensor_msgs/msg/JointState", _angles), ("nav_msgs/msg/Odometry", _pose)
# Topic: (its type, its numbers).
_NUMERIC: dict[str, tuple[str, Callable[[Any], Sequence[float]]]] = {
    "imu_head/data_raw": ("sensor_msgs/msg/Imu", _imu),
    "imu_mid/data_raw": ("sensor_msgs/msg/Imu", _imu),
    "current": ("std_msgs/msg/Float32", lambda message: [message.data]),
    "latch": ("std_msgs/msg/Bool", lambda message: [message.data]),
    "battery": ("sensor_msgs/msg/BatteryState", lambda message: [message.voltage]),
    "servo/command": _JOINTS,
    "replay/servo/command": _JOINTS,
    "joint_states": _JOINTS,
    "odom": _ODOMETRY,
    "sim/joint_states": _JOINTS,
    "sim/odom": _ODOMETRY,
}
_WORDED = {
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
    "behavior": "std_msgs/msg/String",
    settings.TOPIC: "std_msgs/msg/String",
}
_EXPECTED = [name for name in (*_NUMERIC, *_WORDED) if not name.startswith(("sim/", "replay/"))]


def read_run(path: Path, namespace: str | None = None) -> Run:
    with open_robot_bag(path, namespace) as bag:
        for name, message_type in ({n: t for n, (t, _) in _NUMERIC.items()} | _WORDED).items():
            if name in bag:
                bag.require(name, message_type)
        clock = RunClock(bag)
        series, senders = _read_numbers(bag, clock)
        statuses, behaviors, run_settings = _read_words(bag, clock)
        commands = "servo/command" if series["servo/command"] else "replay/servo/command"
        present = {*filter(bag.__contains__, _EXPECTED), *["servo/command"] * (commands in bag)}
        return Run(
            duration=max((float(each.times[-1]) for each in series.values() if each), default=0.0),
            namespace=bag.namespace,
            settings=run_settings,
            imu_head=series["imu_head/data_raw"],
            imu_mid=series["imu_mid/data_raw"],
            current=series["current"],
            latch=series["latch"],
            battery=series["battery"],
            commands=series[commands],
            controllers=senders.get(commands, ()),
            path=_path(series["odom"], series["joint_states"]),
            true_path=_path(series["sim/odom"], series["sim/joint_states"]),
            behaviors=tuple(behaviors),
            statuses=tuple(sorted(statuses, key=lambda status: status.time)),
            missing=tuple(name for name in _EXPECTED if name not in present),
            warnings=tuple(bag.warnings),
        )


def _read_numbers(
    bag: Bag, clock: RunClock
) -> tuple[dict[str, Series], dict[str, tuple[str, ...]]]:
    """Each topic's sound rows, in order of time, and the `frame_id` of each row."""
    tables: dict[str, array[float]] = defaultdict(lambda: array("d"))
    frames: dict[str, list[str]] = defaultdict(list)
    for name, logged_ns, message in bag.messages(*_NUMERIC):
        header = getattr(message, "header", None)
        tables[name].extend((logged_ns, _stamp(header), *_NUMERIC[name][1](message)))
        frames[name].append(header.frame_id if header else "")
    series: dict[str, Series] = defaultdict(Series)
    senders = {}
    for name, table in tables.items():
        rows = np.reshape(table, (len(frames[name]), -1))
        times, values = clock.when(rows[:, 0], rows[:, 1]), rows[:, 2:]
        kept = np.argsort(times, kind="stable")
        kept = kept[(np.abs(values[kept]) < _WILDEST).all(axis=1)]
        series[name] = Series(
            times[kept], values[kept, 0] if values.shape[1] == 1 else values[kept]
        )
        senders[name] = tuple(frames[name][index] for index in kept)
    return series, senders


def _read_words(
    bag: Bag, clock: RunClock
) -> tuple[list[StatusLine], list[tuple[float, str]], dict[str, Any]]:
    statuses, behaviors, run_settings = [], [], {}
    ours = f"{bag.namespace}/ouro: ".lstrip("/")
    for name, logged_ns, message in bag.messages(*_WORDED):
        time = float(clock.when(logged_ns, _stamp(getattr(message, "header", None))))
        if name == "behavior":
            behaviors.append((time, message.data))
        elif name == settings.TOPIC:
            run_settings = settings.decode(message.data, bag.path)
        else:
            for status in message.status:
                if status.name.startswith(ours):
                    values = {pair.key: pair.value for pair in status.values}
                    subject = status.name.removeprefix(ours)
                    statuses.append(StatusLine(time, subject, status.level, status.message, values))
    return statuses, behaviors, run_settings


def _stamp(header: Any) -> float:
    return header.stamp.sec + header.stamp.nanosec * 1e-9 if header else np.nan


def _path(poses: Series, joints: Series) -> Series:
    """Of the centre of mass; or, where the shape is not known, of the tail."""
    if not poses:
        return poses
    places, turns = poses.values[:, :3], poses.values[:, 3:]
    if joints and turns.any(axis=1).all():
        places = places + Rotation.from_quat(turns).apply(body_centre(joints.at(poses.times)))
    return Series(poses.times, places[:, :2])
