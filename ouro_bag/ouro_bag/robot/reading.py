"""From a bag to a `RecordedRun`. Any topic may be missing."""

import math
import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ouro_bag.clock import BagClock, stamp_of
from ouro_bag.messages import BOOL, JOINT_STATE, ODOMETRY, STRING, joint_positions, pose_row, xyz
from ouro_bag.reader import Bag
from ouro_bag.robot import settings
from ouro_bag.robot.opening import BATTERY, IMU, recorded_robot, robot_clock
from ouro_bag.robot.run import RecordedRun, StatusLine
from ouro_bag.series import Series
from ouro_common.arrays import Array
from ouro_common.rotations import rotate
from ouro_core.applied import InferredApplied
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.requests import controller_of
from ouro_core.stop_rules import STALE_SECONDS
from ouro_description.body import JOINT_NAMES
from ouro_description.design import Design
from ouro_description.kinematics import body_centre

_MAX_READING = 1e6  # No sensor or joint reads more.
_APPLIED = "servo/applied"
_BEHAVIOR_STATUS = "behavior/status"
_UNSTAMPED = ("current", "latch")
_IMU_ROW_SIZE = 8  # It has the recording time, the stamp and six readings.
_COMMANDS = ("servo/command", "replay/servo/command")


def _imu(message: Any) -> Sequence[float]:
    return *xyz(message.linear_acceleration), *xyz(message.angular_velocity)


def _angles(message: Any) -> Sequence[float]:
    positions = joint_positions(message)
    return [positions.get(name, np.nan) for name in JOINT_NAMES]


def _command(message: Any) -> Sequence[float]:
    """Return the angles, and then a number under 1 that stands for the controller's name."""
    controller = controller_of(message.header.frame_id)
    return *_angles(message), zlib.crc32(controller.encode()) / 2**32


def _pose(message: Any) -> Sequence[float]:
    return pose_row(message.pose.pose.position, message.pose.pose.orientation)


# Each topic has its type and, if it is read as a series, the function that gives its numbers.
_TOPICS: dict[str, tuple[str, Callable[[Any], Sequence[float]] | None]] = {
    "imu_head/data_raw": (IMU, _imu),
    "imu_mid/data_raw": (IMU, _imu),
    "current": ("std_msgs/msg/Float32", lambda message: [message.data]),
    "latch": (BOOL, lambda message: [message.data]),
    "battery": (BATTERY, lambda message: [message.voltage]),
    **dict.fromkeys(_COMMANDS, (JOINT_STATE, _command)),
    **dict.fromkeys((_APPLIED, "joint_states", "sim/joint_states"), (JOINT_STATE, _angles)),
    **dict.fromkeys(("odom", "sim/odom"), (ODOMETRY, _pose)),
    "/diagnostics": ("diagnostic_msgs/msg/DiagnosticArray", None),
    _BEHAVIOR_STATUS: ("diagnostic_msgs/msg/DiagnosticStatus", None),
    "behavior": (STRING, None),
}


def read_run(bag: Bag, profile: str | Path | None = None) -> RecordedRun:
    """Read a bag that `open_robot_bag` opened. A profile's file replaces the recorded profile."""
    for name in filter(bag.__contains__, _TOPICS):
        bag.require(name, _TOPICS[name][0])
    clock = robot_clock(bag)
    run = RecordedRun(namespace=bag.namespace, topics={*bag.topics}, missing=_missing(bag))
    run.robot, run.settings = recorded_robot(bag, profile), settings.read(bag)
    if run.names_its_robot:
        in_force = {"gain": run.robot.gain, "calibration_values": run.robot.calibration}
        run.settings |= {k: v for k, v in in_force.items() if run.settings.get(k) in (None, "")}
    tables: dict[str, array[float]] = defaultdict(lambda: array("d"))
    widths = {}
    for name, time_ns, message in bag.messages(*_TOPICS):
        times = time_ns / 1e9, stamp_of(message)
        if numbers := _TOPICS[name][1]:
            tables[name].extend(row := (*times, *numbers(message)))
            widths[name] = len(row)
        elif name == "behavior":
            run.behaviors.append((max(float(clock.when(*times)), 0.0), message.data))
        elif name == _BEHAVIOR_STATUS:
            run.behavior_statuses.append(_line(message, max(float(clock.when(*times)), 0.0)))
        else:
            run.statuses += _statuses(message, max(float(clock.when(*times)), 0.0), bag.namespace)
    run.statuses.sort(key=lambda status: status.time)

    series: dict[str, Series] = defaultdict(Series)
    for name, table in tables.items():
        rows = np.reshape(table, (-1, widths[name]))
        if name == _APPLIED and _has_radio(run):
            run.lateness = _date_by_sending(rows, clock)
        elif name in _UNSTAMPED and len(rows) == len(stamps := _sample_stamps(tables)):
            rows[:, 1] = stamps
        read = clock.series(rows)
        read = Series(np.maximum(read.times, 0.0), read.values)
        series[name] = read if name == _APPLIED else read.finite(_MAX_READING)
    # An emulator goes on telling the truth until it is ended, which is after the run.
    ends = (each.times[-1] for name, each in series.items() if each and not name.startswith("sim/"))
    run.duration = float(max(ends, default=0.0))
    run.imu_head, run.imu_mid = series["imu_head/data_raw"], series["imu_mid/data_raw"]
    run.current, run.latch, run.battery = series["current"], series["latch"], series["battery"]
    commands = series[_COMMANDS[0]] or series[_COMMANDS[1]]
    run.applied = series[_APPLIED] or _inferred_applied(commands, run)
    run.path = _path(series["odom"], series["joint_states"], run.robot.design)
    run.true_path = _path(series["sim/odom"], series["sim/joint_states"], run.robot.design)
    return run


def _inferred_applied(commands: Series, run: RecordedRun) -> Series:
    """Work out `servo/applied` for a bag that lacks it, from the commands and the statuses."""
    if not commands:
        return Series()
    inference, statuses, times, rows = InferredApplied(), run.statuses_of("servos")[::-1], [], []
    latched = run.latch.at(commands.times) > 0.5 if run.latch else np.zeros(len(commands), bool)

    def hear_statuses(until: float) -> None:
        while statuses and statuses[-1].time <= until:
            if inference.state((status := statuses.pop()).values.get("state")):
                times.append(status.time + TELEMETRY_PERIOD / 2)  # A stop follows its sample.
                rows.append(np.full(len(JOINT_NAMES), np.nan))

    for time, asked, is_wheel in zip(commands.times, commands.values, latched, strict=True):
        hear_statuses(time)
        if (sent := inference.command(time, str(asked[-1]), asked[:-1], is_wheel)) is not None:
            times.append(time)
            rows.append(sent)
    hear_statuses(math.inf)
    return Series(np.maximum.accumulate(times), np.array(rows))


def _sample_stamps(tables: dict[str, "array[float]"]) -> Array:
    """Return the stamp of each sample. Its current and latch are sent with it, and have none."""
    return np.reshape(tables.get("imu_mid/data_raw", ()), (-1, _IMU_ROW_SIZE))[:, 1]


def _has_radio(run: RecordedRun) -> bool:
    """Tell a robot behind a dongle from a simulator, which makes up for a command's lateness."""
    return any("round_trip_s" in status.values for status in run.statuses_of("link"))


def _date_by_sending(rows: Array, clock: BagClock) -> float:
    """Move each stamp, which is a sample's, to when its answer went out. Return the mean move."""
    recorded, stamps = rows[:, :2].T
    lateness = np.clip(clock.when(recorded) - clock.when(recorded, stamps), 0.0, STALE_SECONDS)
    stamps += lateness
    return float(lateness.mean())


def _missing(bag: Bag) -> list[str]:
    """List the absent topics. Any that tells the servos' angles stands in for `servo/command`."""
    expected = [n for n in _TOPICS if not n.startswith(("sim/", "replay/", "behavior/", _APPLIED))]
    if any(name in bag for name in (_APPLIED, *_COMMANDS)):
        expected.remove(_COMMANDS[0])
    return [name for name in (*expected, settings.TOPIC) if name not in bag]


def _statuses(message: Any, time: float, namespace: str) -> list[StatusLine]:
    """Return only this robot's statuses, since `/diagnostics` is shared."""
    ours = f"{namespace}/ouro: ".lstrip("/")
    return [_line(each, time, ours) for each in message.status if each.name.startswith(ours)]


def _line(status: Any, time: float, prefix: str = "") -> StatusLine:
    values = {pair.key: pair.value for pair in status.values}
    return StatusLine(time, status.name.removeprefix(prefix), status.level, status.message, values)


def _path(poses: Series, joints: Series, design: Design) -> Series:
    """Return the path of the centre of mass, or of the tail where the shape is not known."""
    if not poses:
        return poses
    places, turns = poses.values[:, :3], poses.values[:, 3:]
    if joints and turns.any(axis=1).all():
        turns = turns / np.linalg.norm(turns, axis=1, keepdims=True)
        places = places + rotate(turns, body_centre(joints.at(poses.times), design))
    return Series(poses.times, places[:, :2])
