"""Describe Ouro's motion, at one time or over a whole run."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ouro_bag.reader import Bag
from ouro_bag.series import Series
from ouro_cable.motion.bag_motion import read_recording
from ouro_cable.motion.cycle import SampledPoses
from ouro_cable.motion.joint_table import read_table
from ouro_cable.motion.renewals import find_renewals
from ouro_cable.motion.robot_path import RobotPath
from ouro_cable.motion.sampling import without_repeats
from ouro_cable.robot.links import ALOFT, description, link_poses, seen_from
from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.rotations import about_axis, from_rotation_vector, multiply, rotate
from ouro_description import JOINT_NAMES
from ouro_description.body import GRAVITY, JOINT_AXIS

SAMPLE_S = 0.02
MAX_DURATION_S = 7200.0
MAX_ANGLE_RAD = 2.0  # This is well past the end stops.
_BATCH = 1000
_IK_BASE = ("forward", "left", "up", "heading", "pitch")  # Ouro's free skeleton names them so.


class RelativePosture(NamedTuple):
    """This is the robot at one time, in the frame of one of its links."""

    time_s: float
    angles: Array
    poses: Array  # The links' come first, and then the floor's.
    gravity: Array


class Posture(NamedTuple):
    """This is the robot at one time, over a floor at z = 0."""

    time_s: float
    angles: Array
    poses: Array  # Each link has one.

    def relative_postures(self) -> list[RelativePosture]:
        """Return the posture as seen from each link."""
        seen = seen_from(self.poses, self.poses)
        return [
            RelativePosture(self.time_s, self.angles, *each)
            for each in zip(seen, _gravity(seen), strict=True)
        ]


@dataclass(frozen=True, eq=False)
class RobotMotion:
    times: Array
    angles: Array  # (times, joints)
    base: Array  # (times, 7) poses of `base_link` stand over a floor at z = 0.

    def relative_postures(self, link: int) -> Iterator[RelativePosture]:
        for first in range(0, len(self.times), _BATCH):
            some = slice(first, first + _BATCH)
            poses = link_poses(self.angles[some], self.base[some])
            seen = seen_from(poses[:, link], poses)
            yield from map(
                RelativePosture, self.times[some].tolist(), self.angles[some], seen, _gravity(seen)
            )


def _gravity(seen: Array) -> Array:
    return rotate(seen[..., -1, 3:], np.array([0.0, 0.0, -GRAVITY]))


def read_motion(bag: Bag) -> RobotMotion:
    """Read a bag of Ouro. If the bag does not place the robot, it is held clear of the floor."""
    recording = read_recording(bag, description().links)
    times, angles = _resampled(recording.joints, bag.path, "bag")
    joints = {name: _renewed(series).at for name, series in recording.joints.items()}
    base = [SampledPoses(series.times, series.values, smooth=False) for series in recording.base]
    robot = RobotPath(description(), joints, recording.base_link, base)
    return RobotMotion(times, angles, robot.poses("base_link", times) if base else _aloft(times))


def read_motion_table(path: Path) -> RobotMotion:
    """Read a CSV file of j1 to j8 over time, such as the poses that `ouro ik solve` writes."""
    kinds = dict.fromkeys((*JOINT_NAMES, *_IK_BASE), "angle") | dict.fromkeys(
        _IK_BASE[:3], "length"
    )
    columns = read_table(path, kinds, {}).joints
    times, angles = _resampled(columns, path, "joint trajectory")
    if not all(name in columns for name in _IK_BASE):
        return RobotMotion(times, angles, _aloft(times))
    position = np.column_stack([_renewed(columns[name]).at(times) for name in _IK_BASE[:3]])
    heading, pitch = (
        _renewed(Series(columns[name].times, np.unwrap(columns[name].values))).at(times)
        for name in _IK_BASE[3:]
    )
    turn = multiply(about_axis(2, heading), from_rotation_vector(np.outer(pitch, JOINT_AXIS)))
    return RobotMotion(times, angles, np.c_[position, turn])


def _renewed(series: Series) -> Series:
    """Take positions that are sent again until renewed as the slower samples that they are."""
    renewals = find_renewals(series.times, np.abs(np.diff(series.values)))
    return Series(*without_repeats(series.times, series.values, renewals))


def _aloft(times: Array) -> Array:
    return np.tile(ALOFT, (len(times), 1))


def _resampled(joints: Mapping[str, Series], path: Path, kind: str) -> tuple[Array, Array]:
    """Return even times, and the angles at them."""
    if missing := [name for name in JOINT_NAMES if name not in joints]:
        raise FileError(
            path,
            f"is not a {kind} of Ouro: it has no positions for {', '.join(missing)}. For "
            "another robot, name it in a scene and use ouro cable run.",
        )
    duration_s = max(float(series.times[-1]) for series in joints.values())
    if duration_s > MAX_DURATION_S:
        raise FileError(path, f"lasts over {MAX_DURATION_S / 3600:g} hours. Give a part of it.")
    times = np.arange(math.floor(duration_s / SAMPLE_S + 1e-3) + 1, dtype=float) * SAMPLE_S
    angles = np.column_stack([_renewed(joints[name]).at(times) for name in JOINT_NAMES])
    if (widest := np.abs(angles).max()) > MAX_ANGLE_RAD:
        reason = (
            f"bends a joint to {widest:.3g}, which Ouro cannot reach. Angles must be in radians."
        )
        raise FileError(path, reason)
    return times, angles
