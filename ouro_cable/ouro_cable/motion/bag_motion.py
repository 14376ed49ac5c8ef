"""A robot's motion as a bag recorded it: its joints, its base and its signals, on one clock."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ouro_bag.clock import BagClock, stamp_of
from ouro_bag.messages import BOOL, JOINT_STATE, ODOMETRY, STRING, joint_positions, pose_row
from ouro_bag.reader import Bag
from ouro_bag.series import Series
from ouro_common.errors import FileError

_TRANSFORMS = "tf2_msgs/msg/TFMessage"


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
    bag.require(joint_states, JOINT_STATE)
    if odom is not None or "odom" in bag:
        odom = odom or "odom"
        bag.require(odom, ODOMETRY)
    placing = [odom] if odom else _topics_of_type(bag, _TRANSFORMS, ("tf", "tf_static"))
    switches = _topics_of_type(bag, BOOL)

    # Rows of the recording time, the stamp and the values.
    joints, signals, edges = (defaultdict[Any, list[Any]](list) for _ in range(3))
    clock_rows = []
    for name, time_ns, message in bag.messages(joint_states, *placing, *switches):
        times = time_ns / 1e9, stamp_of(message)
        if name == joint_states:
            clock_rows.append(times)
            for joint, position in joint_positions(message).items():
                joints[joint].append((*times, position))
        elif name == odom:
            pose = pose_row(message.pose.pose.position, message.pose.pose.orientation)
            edges[None, message.child_frame_id].append((*times, *pose))
        elif name in placing:
            for link in message.transforms:
                pose = pose_row(link.transform.translation, link.transform.rotation)
                row = (time_ns / 1e9, stamp_of(link), *pose)
                edges[link.header.frame_id, link.child_frame_id].append(row)
        else:
            signals[name].append((*times, message.data))

    clock = BagClock(clock_rows)

    def timed(rows: list[Any]) -> Series:
        return clock.series(rows).finite().distinct()

    positions = {name: series for name, rows in joints.items() if (series := timed(rows))}
    if not positions:
        raise FileError(bag.path, f"{bag.resolve(joint_states)} holds no joint positions.")
    base_link, chain = _base(edges, links, bag.namespace)
    return Recording(
        max(float(series.times[-1]) for series in positions.values()),
        positions,
        {name: timed(rows) for name, rows in signals.items()},
        base_link,
        list(filter(None, map(timed, chain))),
    )


def read_description(bag: Bag) -> str | None:
    """The last URDF on the robot's `robot_description`, or else on the global one."""
    for name in ("robot_description", "/robot_description"):
        if name in bag:
            bag.require(name, STRING)
            return {topic: message.data for topic, _, message in bag.messages(name)}.get(name)
    return None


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
