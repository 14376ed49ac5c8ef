"""A robot's motion as a bag recorded it: its joints, its base and its signals, on one clock."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ouro_cable.bag import Bag, BagError
from ouro_common.arrays import Array

_JOINT_STATE, _ODOMETRY = "sensor_msgs/msg/JointState", "nav_msgs/msg/Odometry"
_BOOL, _TRANSFORMS = "std_msgs/msg/Bool", "tf2_msgs/msg/TFMessage"
_RESTART_S = 1.0  # A stamp that goes back by less is only a message out of order.
_LEAP_S = 60.0  # One that gains more than this on the recorder is from another clock.


@dataclass(frozen=True, eq=False)
class Series:
    times: Array  # Rising.
    values: Array


@dataclass(frozen=True, eq=False)
class Recording:
    """Time zero is the first joint state's."""

    duration_s: float
    joints: dict[str, Series]
    signals: dict[str, Series]
    # The link that is placed in the world, and the poses to compose for that, outermost first.
    base_link: str | None
    base: list[Series]


def read_recording(
    bag: Bag, links: Collection[str], joint_states: str = "joint_states", odom: str | None = None
) -> Recording:
    """The base follows `odom`; or without that topic /tf; or else it stands at the origin."""
    bag.require(joint_states, _JOINT_STATE)
    if odom is not None or "odom" in bag:
        odom = odom or "odom"
        bag.require(odom, _ODOMETRY)
    placing = [odom] if odom else _topics_of_type(bag, _TRANSFORMS, ("tf", "tf_static"))
    switches = _topics_of_type(bag, _BOOL)

    # Rows of the recording time, the stamp and the values.
    joints, signals, edges = (defaultdict[Any, list[Any]](list) for _ in range(3))
    clock_rows = []
    for name, time_ns, message in bag.messages(joint_states, *placing, *switches):
        if name == joint_states:
            clock_rows.append(times := (time_ns / 1e9, _stamp(message)))
            for joint, position in zip(message.name, message.position.tolist(), strict=False):
                joints[joint].append((*times, position))
        elif name == odom:
            pose = message.pose.pose
            row = (time_ns / 1e9, _stamp(message), *_pose(pose.position, pose.orientation))
            edges[None, message.child_frame_id].append(row)
        elif name in placing:
            for link in message.transforms:
                pose = _pose(link.transform.translation, link.transform.rotation)
                row = (time_ns / 1e9, _stamp(link), *pose)
                edges[link.header.frame_id, link.child_frame_id].append(row)
        else:
            signals[name].append((time_ns / 1e9, 0.0, message.data))

    clock = _Clock(np.array(clock_rows).reshape(-1, 2))
    positions = {name: series for name, rows in joints.items() if (series := clock.series(rows))}
    if not positions:
        raise BagError(f"{bag.resolve(joint_states)} in {bag.path} holds no joint positions.")
    base_link, chain = _base(edges, links, bag.namespace)
    return Recording(
        max(float(series.times[-1]) for series in positions.values()),
        positions,
        {name: series for name, rows in signals.items() if (series := clock.series(rows))},
        base_link,
        [series for rows in chain if (series := clock.series(rows))],
    )


def read_description(bag: Bag) -> str | None:
    """The last URDF on the robot's `robot_description`, or else on the global one."""
    for name in ("robot_description", "/robot_description"):
        if name in bag:
            bag.require(name, "std_msgs/msg/String")
            return {topic: message.data for topic, _, message in bag.messages(name)}.get(name)
    return None


class _Clock:
    """The joint states' stamps, which keep a simulation's time however fast it was recorded."""

    def __init__(self, rows: Array) -> None:
        self._recorded, stamps = rows.T
        steps = np.diff(stamps)
        leaps = steps - np.diff(self._recorded)
        self._by_stamps = bool(steps.any() and steps.min() > -_RESTART_S and leaps.max() < _LEAP_S)
        self._times = np.maximum.accumulate(stamps) if self._by_stamps else self._recorded
        self._start = (stamps if self._by_stamps else self._recorded).min(initial=np.inf)

    def series(self, written: list[Any]) -> Series | None:
        """Rows that are not finite are left out, and of those at one time the last is kept."""
        rows = np.array(written, dtype=float)
        rows = rows[np.isfinite(rows).all(axis=1)]
        if len(rows) == 0:
            return None
        recorded, stamps = rows[:, :2].T
        times = self._at(recorded)
        is_same_clock = stamps.any() and np.median(np.abs(stamps - times)) < _RESTART_S
        times = (stamps if self._by_stamps and is_same_clock else times) - self._start
        rising, last = np.unique(times[::-1], return_index=True)
        values = rows[::-1][last, 2:]
        return Series(rising, values[:, 0] if values.shape[1] == 1 else values)

    def _at(self, recorded: Array) -> Array:
        beyond = recorded - recorded.clip(self._recorded[0], self._recorded[-1])
        return np.interp(recorded, self._recorded, self._times) + beyond


def _topics_of_type(bag: Bag, message_type: str, or_global: Collection[str] = ()) -> list[str]:
    names = (bag.relative(topic) for topic, c in bag.topics.items() if c.type == message_type)
    return [name for name in names if not name.startswith("/") or name[1:] in or_global]


def _base(
    edges: dict[tuple[str | None, str], list[Any]], links: Collection[str], namespace: str
) -> tuple[str | None, list[list[Any]]]:
    """Follow the frames outward from the link that hangs on something other than a link."""

    def link_of(frame: str | None) -> str | None:
        name = (frame or "").lstrip("/")
        return next((n for n in (name, name.removeprefix(f"{namespace}/")) if n in links), None)

    parents = {child: (parent, rows) for (parent, child), rows in edges.items()}
    for frame, (parent, _) in parents.items():
        # Odometry places the robot even if its child frame is not one of the URDF's.
        if parent is None or (link_of(frame) and not link_of(parent)):
            chain: list[list[Any]] = []
            outer: str | None = frame
            while outer in parents:
                outer, rows = parents.pop(outer)
                chain.append(rows)
            return link_of(frame), chain[::-1]
    return None, []


def _stamp(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def _pose(position: Any, rotation: Any) -> tuple[float, ...]:
    return position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w
