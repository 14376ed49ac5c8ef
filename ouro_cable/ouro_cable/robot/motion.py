"""Ouro's motion: one posture, or a whole run of them."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ouro_cable.bag import BagError, open_bag
from ouro_cable.bag_cycle import RecordedRobot
from ouro_cable.poses import Array, angle_between
from ouro_cable.recording import read_recording
from ouro_cable.robot.links import ALOFT, description, link_poses
from ouro_description import JOINT_NAMES

SAMPLE_S = 0.02
LONGEST_S = 7200.0
WIDEST_RAD = 2.0  # Well past the end stops.
# More than this in one step is a reset or a skip, and is not simulated.
_LONGEST_STEP_S, _FARTHEST_STEP_M, _WIDEST_STEP_RAD = 0.11, 0.12, 1.2


class Posture(NamedTuple):
    time_s: float
    angles: Array
    base: Array  # The pose of `base_link`, over a floor at z = 0.
    poses: Array  # Of each link.

    @classmethod
    def of(cls, time_s: float, angles: Array, base: Array) -> "Posture":
        return cls(time_s, angles, base, link_poses(angles, base))

    def leads_to(self, later: "Posture") -> bool:
        """Whether one step of the solver can go from here to there."""
        return bool(
            0 < later.time_s - self.time_s < _LONGEST_STEP_S
            and np.abs(later.poses[:, :3] - self.poses[:, :3]).max() < _FARTHEST_STEP_M
            and angle_between(self.poses, later.poses).max() < _WIDEST_STEP_RAD
        )


@dataclass(frozen=True, eq=False)
class Motion:
    times: Array
    angles: Array  # (times, 8)
    base: Array  # (times, 7)

    def postures(self) -> Iterator[Posture]:
        poses = link_poses(self.angles, self.base)
        return map(Posture, self.times.tolist(), self.angles, self.base, poses)


def read_motion(path: str | os.PathLike[str], namespace: str | None = None) -> Motion:
    """From a bag of Ouro. One that does not place the robot has it held clear of the floor."""
    with open_bag(path, namespace) as bag:
        recording = read_recording(bag, description().links)
    if missing := [name for name in JOINT_NAMES if name not in recording.joints]:
        raise BagError(
            f"{path} is not a bag of Ouro: it has no positions for {', '.join(missing)}. For "
            "another robot, name the bag in a scene and use ouro cable run."
        )
    if recording.duration_s > LONGEST_S:
        raise BagError(f"{path} lasts over {LONGEST_S / 3600:g} hours. Give a part of it.")
    robot = RecordedRobot.of(description(), recording)
    times = np.arange(math.floor(recording.duration_s / SAMPLE_S + 1e-3) + 1) * SAMPLE_S
    angles = np.column_stack([robot.position(name, times) for name in JOINT_NAMES])
    if (widest := np.abs(angles).max()) > WIDEST_RAD:
        raise BagError(
            f"{path} bends a joint to {widest:.3g}, which Ouro cannot reach. Angles must be in "
            "radians."
        )
    base = robot.poses("base_link", times) if recording.base else np.tile(ALOFT, (len(times), 1))
    return Motion(times, angles, base)
