"""Ouro's motion: at one time, or over a whole run."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ouro_bag.reader import Bag
from ouro_bag.series import Series
from ouro_cable.motion.bag_motion import read_last_text, read_recording
from ouro_cable.motion.cycle import SampledPoses
from ouro_cable.motion.joint_table import read_joint_table
from ouro_cable.motion.robot_path import RobotPath
from ouro_cable.robot.links import ALOFT, description, link_poses, seen_from
from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.rotations import about_axis, from_rotation_vector, multiply, rotate
from ouro_core.robot_info import RobotInfo
from ouro_description import JOINT_NAMES
from ouro_description.body import GRAVITY, JOINT_AXIS
from ouro_description.design import PUBLISHED, Design

SAMPLE_S = 0.02
LONGEST_S = 7200.0
WIDEST_RAD = 2.0  # Well past the end stops.
_BATCH = 1000
_IK_BASE = ("forward", "left", "up", "heading", "pitch")  # As Ouro's free skeleton names them.


class Stance(NamedTuple):
    """The robot at one time, in the frame of one of its links."""

    time_s: float
    angles: Array
    poses: Array  # Of the links and the floor.
    gravity: Array


class Posture(NamedTuple):
    """The robot at one time, over a floor at z = 0."""

    time_s: float
    angles: Array
    poses: Array  # Of the links.

    def stances(self) -> list[Stance]:
        """One for each link."""
        seen = seen_from(self.poses, self.poses)
        return [
            Stance(self.time_s, self.angles, *each)
            for each in zip(seen, _gravity(seen), strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Motion:
    times: Array
    angles: Array  # (times, joints)
    base: Array  # (times, 7): the pose of `base_link`, over a floor at z = 0.

    def stances(self, link: int) -> Iterator[Stance]:
        for first in range(0, len(self.times), _BATCH):
            some = slice(first, first + _BATCH)
            poses = link_poses(self.angles[some], self.base[some])
            seen = seen_from(poses[:, link], poses)
            yield from map(
                Stance, self.times[some].tolist(), self.angles[some], seen, _gravity(seen)
            )


def _gravity(seen: Array) -> Array:
    return rotate(seen[..., -1, 3:], np.array([0.0, 0.0, -GRAVITY]))


def read_motion(bag: Bag) -> Motion:
    """From a bag of Ouro. One that does not place the robot has it held clear of the floor."""
    recording = read_recording(bag, description().links)
    times, angles = _resampled(recording.joints, bag.path, "bag")
    joints = {name: series.at for name, series in recording.joints.items()}
    base = [SampledPoses(series.times, series.values, smooth=False) for series in recording.base]
    robot = RobotPath(description(), joints, recording.base_link, base)
    return Motion(times, angles, robot.poses("base_link", times) if base else _aloft(times))


def read_design(bag: Bag) -> Design:
    """Return the body of the robot that a bag recorded, or the published one if it does not say."""
    text = read_last_text(bag, "robot_info")
    return RobotInfo.from_json(text).design if text else PUBLISHED


def read_motion_table(path: Path) -> Motion:
    """From a CSV file of j1 to j8 over time, such as the poses that `ouro ik solve` writes."""
    columns = read_joint_table(path, (*JOINT_NAMES, *_IK_BASE))
    times, angles = _resampled(columns, path, "joint trajectory")
    if not all(name in columns for name in _IK_BASE):
        return Motion(times, angles, _aloft(times))
    position = np.column_stack([columns[name].at(times) for name in _IK_BASE[:3]])
    heading, pitch = (
        np.interp(times, columns[name].times, np.unwrap(columns[name].values))
        for name in _IK_BASE[3:]
    )
    turn = multiply(about_axis(2, heading), from_rotation_vector(np.outer(pitch, JOINT_AXIS)))
    return Motion(times, angles, np.c_[position, turn])


def _aloft(times: Array) -> Array:
    return np.tile(ALOFT, (len(times), 1))


def _resampled(joints: Mapping[str, Series], path: Path, kind: str) -> tuple[Array, Array]:
    """Even times, and the angles at them."""
    if missing := [name for name in JOINT_NAMES if name not in joints]:
        raise FileError(
            path,
            f"is not a {kind} of Ouro: it has no positions for {', '.join(missing)}. For "
            "another robot, name it in a scene and use ouro cable run.",
        )
    duration_s = max(float(series.times[-1]) for series in joints.values())
    if duration_s > LONGEST_S:
        raise FileError(path, f"lasts over {LONGEST_S / 3600:g} hours. Give a part of it.")
    times = np.arange(math.floor(duration_s / SAMPLE_S + 1e-3) + 1, dtype=float) * SAMPLE_S
    angles = np.column_stack([joints[name].at(times) for name in JOINT_NAMES])
    if (widest := np.abs(angles).max()) > WIDEST_RAD:
        reason = (
            f"bends a joint to {widest:.3g}, which Ouro cannot reach. Angles must be in radians."
        )
        raise FileError(path, reason)
    return times, angles
