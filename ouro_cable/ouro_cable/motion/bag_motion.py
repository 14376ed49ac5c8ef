"""Read a robot's joints, its base and its signals from a bag, on one clock."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ouro_bag.clock import BagClock, stamp_of
from ouro_bag.messages import BOOL, JOINT_STATE, ODOMETRY, STRING, joint_positions, pose_row
from ouro_bag.reader import Bag
from ouro_bag.series import Series
from ouro_common.errors import FileError
from ouro_common.messages import warn
from ouro_common.poses import invert

_TRANSFORMS = "tf2_msgs/msg/TFMessage"


@dataclass(frozen=True, eq=False)
class BagMotion:
    """This is a robot's motion in a bag. Time zero is the first joint state's."""

    duration_s: float
    joints: dict[str, Series]
    signals: dict[str, Series]
    # This link is placed in the world by composing the poses of `base`, outermost first.
    base_link: str | None
    base: list[Series]


def read_recording(
    bag: Bag, links: Collection[str], joint_states: str = "joint_states", odom: str | None = None
) -> BagMotion:
    """Read the motion. The base follows `odom`, or else /tf, or else stands at the origin."""
    bag.require(joint_states, JOINT_STATE)
    link_of = partial(_link_of, links, bag.namespace)
    placing = _topics_of_type(bag, _TRANSFORMS, ("tf", "tf_static"))
    odometry = None
    if odom is not None or "odom" in bag:
        odom = odom or "odom"
        bag.require(odom, ODOMETRY)
        odometry = next((message for *_, message in bag.messages(odom)), None)
        is_of_a_link = odometry is None or link_of(odometry.child_frame_id)
        placing = [odom] if is_of_a_link else [odom, *placing]
    switches = _topics_of_type(bag, BOOL)

    # Each row holds the recording time, the stamp and the values.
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
            edges[None, message.child_frame_id.lstrip("/")].append((*times, *pose))
        elif name in placing:
            for link in message.transforms:
                pose = pose_row(link.transform.translation, link.transform.rotation)
                row = (time_ns / 1e9, stamp_of(link), *pose)
                edges[link.header.frame_id.lstrip("/"), link.child_frame_id.lstrip("/")].append(row)
        else:
            signals[name].append((*times, message.data))

    clock = BagClock(clock_rows)

    def timed(rows: list[Any]) -> Series:
        return clock.series(rows).finite().distinct()

    positions = {name: series for name, rows in joints.items() if (series := timed(rows))}
    if not positions:
        raise FileError(bag.path, f"{bag.resolve(joint_states)} holds no joint positions.")
    if odometry:
        base_link, chain = _from_odometry(edges, odometry, link_of)
    else:
        base_link, chain = _from_transforms(edges, link_of)
    return BagMotion(
        max(float(series.times[-1]) for series in positions.values()),
        positions,
        {name: timed(rows) for name, rows in signals.items()},
        base_link,
        [
            _as_poses(series, is_reversed, bag)
            for rows, is_reversed in chain
            if (series := timed(rows))
        ],
    )


def read_description(bag: Bag) -> str | None:
    """Return the last URDF on the robot's `robot_description`, or else on the global one."""
    for name in ("robot_description", "/robot_description"):
        if name in bag:
            bag.require(name, STRING)
            return {topic: message.data for topic, _, message in bag.messages(name)}.get(name)
    return None


def bag_files(path: Path) -> list[Path]:
    """List the files that reading a bag may open, given its folder or one of its files."""
    folder = path.parent if path.name == "metadata.yaml" else path
    return [path, *folder.glob("*")]


def _topics_of_type(bag: Bag, message_type: str, or_global: Collection[str] = ()) -> list[str]:
    names = (bag.relative(topic) for topic, c in bag.topics.items() if c.type == message_type)
    return [name for name in names if not name.startswith("/") or name[1:] in or_global]


Edges = dict[tuple[str | None, str], list[Any]]  # The keys are parent (None for odom) and child.
# A chain has each edge's rows and whether it is reversed, outermost first.
Chain = list[tuple[list[Any], bool]]


def _link_of(links: Collection[str], namespace: str, frame: str | None) -> str | None:
    name = (frame or "").lstrip("/")
    return next((n for n in (name, name.removeprefix(f"{namespace}/")) if n in links), None)


def _from_odometry(
    edges: Edges, odometry: Any, link_of: Callable[[str], str | None]
) -> tuple[str | None, Chain]:
    """Go from the odometry's child frame, along transforms either way, to the nearest link."""
    start = odometry.child_frame_id.lstrip("/")
    chains: dict[str, Chain] = {start: [(edges[None, start], False)]}
    frames = [start]
    for frame in frames:
        if link_of(frame):
            return link_of(frame), chains[frame]
        for (parent, child), rows in edges.items():
            other = child if parent == frame else parent if child == frame else None
            if other and other not in chains and other != odometry.header.frame_id.lstrip("/"):
                chains[other] = [*chains[frame], (rows, other == parent)]
                frames.append(other)
    warn(
        f"The odometry is of the frame {start!r}, which is no link and which no transform joins to "
        "one. It is taken to be of the URDF's root."
    )
    return None, chains[start]


def _from_transforms(
    edges: Edges, link_of: Callable[[str | None], str | None]
) -> tuple[str | None, Chain]:
    """Follow the frames outward from the link that hangs on something other than a link."""
    parents = {child: (parent, rows) for (parent, child), rows in edges.items()}
    for frame, (parent, _) in parents.items():
        if link_of(frame) and not link_of(parent):
            chain: Chain = []
            outer: str | None = frame
            while outer in parents:
                outer, rows = parents.pop(outer)
                chain.append((rows, False))
            return link_of(frame), chain[::-1]
    return None, []


def _as_poses(series: Series, is_reversed: bool, bag: Bag) -> Series:
    sizes = np.linalg.norm(series.values[:, 3:], axis=1, keepdims=True)
    if sizes.min() < 1e-6:
        reason = f"places the robot with a zero quaternion at {series.times[sizes.argmin()]:.3f} s."
        raise FileError(bag.path, f"{reason} Mend the node that publishes it.")
    poses = np.c_[series.values[:, :3], series.values[:, 3:] / sizes]
    return Series(series.times, invert(poses) if is_reversed else poses)
