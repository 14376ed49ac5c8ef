"""Ouro's motion: at one time, or over a whole run."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ouro_bag.reader import Bag
from ouro_cable.motion.bag_motion import read_recording
from ouro_cable.motion.robot_cycle import RecordedRobot
from ouro_cable.robot.links import ALOFT, description, link_poses, seen_from
from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.rotations import rotate
from ouro_description import JOINT_NAMES
from ouro_description.body import GRAVITY

SAMPLE_S = 0.02
LONGEST_S = 7200.0
WIDEST_RAD = 2.0  # Well past the end stops.
_BATCH = 1000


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
    if missing := [name for name in JOINT_NAMES if name not in recording.joints]:
        raise FileError(
            bag.path,
            f"is not a bag of Ouro: it has no positions for {', '.join(missing)}. For "
            "another robot, name the bag in a scene and use ouro cable run.",
        )
    if recording.duration_s > LONGEST_S:
        raise FileError(bag.path, f"lasts over {LONGEST_S / 3600:g} hours. Give a part of it.")
    robot = RecordedRobot.of(description(), recording)
    times = (
        np.arange(math.floor(recording.duration_s / SAMPLE_S + 1e-3) + 1, dtype=float) * SAMPLE_S
    )
    angles = np.column_stack([robot.position(name, times) for name in JOINT_NAMES])
    if (widest := np.abs(angles).max()) > WIDEST_RAD:
        raise FileError(
            bag.path,
            f"bends a joint to {widest:.3g}, which Ouro cannot reach. Angles must be in radians.",
        )
    base = robot.poses("base_link", times) if recording.base else np.tile(ALOFT, (len(times), 1))
    return Motion(times, angles, base)
