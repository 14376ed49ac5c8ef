"""A recorded run, as plain arrays. All times are robot seconds from the start of the bag."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ouro_bag.series import Series
from ouro_common.arrays import Array
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.options import WORLD_NAMES
from ouro_core.profile import RobotProfile
from ouro_core.requests import COMMAND_TIMEOUT
from ouro_core.robot_info import RobotInfo
from ouro_description.body import JOINT_COUNT

# These are the levels of a `DiagnosticStatus`.
WARN = 1
ERROR = 2


class StatusLine(NamedTuple):
    """One status of `/diagnostics` or `behavior/status`."""

    time: float
    subject: str
    level: int
    text: str
    values: dict[str, str]

    @property
    def is_unplugged(self) -> bool:
        """Whether it says that the dongle's port has gone. Older bags say so only in words."""
        return self.values.get("plugged_in") == "false" or (
            self.subject == "link" and "has dropped out" in self.text
        )

    def number(self, key: str) -> float:
        """Return one of its values, or NaN if that is absent or no number."""
        try:
            return float(self.values.get(key, ""))
        except ValueError:
            return math.nan


@dataclass
class RecordedRun:
    """What a bag holds of one robot. A series is empty where the bag lacks its topic.

    Attributes:
        topics: The full names of all topics in the bag.
        missing: The topics that a run should have, and this one lacks.
        settings: The arguments of the launch, and the gain and calibration that were in force.
        robot: What the robot said of itself, or a simulated one with no id if the bag lacks that.
        imu_head: Rows of the acceleration and the angular velocity, as in `imu_mid`.
        applied: The angles that the servos were sent, with a row of NaN on going limp.
        lateness: The mean time from a sample to the sending of its answer.
        path: The x and y of the centre of mass, from `odom`.
        true_path: The same, from `sim/odom`.
        behavior_statuses: Those of `behavior/status`, whose subject is the behavior's name.
    """

    duration: float = 0.0
    namespace: str = ""
    topics: Collection[str] = ()
    missing: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    robot: RobotInfo = field(default_factory=lambda: RobotInfo.simulated(RobotProfile()))
    imu_head: Series = field(default_factory=Series)
    imu_mid: Series = field(default_factory=Series)
    current: Series = field(default_factory=Series)
    latch: Series = field(default_factory=Series)
    battery: Series = field(default_factory=Series)
    applied: Series = field(default_factory=Series)
    lateness: float = 0.0
    path: Series = field(default_factory=Series)
    true_path: Series = field(default_factory=Series)
    behaviors: list[tuple[float, str]] = field(default_factory=list)
    statuses: list[StatusLine] = field(default_factory=list)
    behavior_statuses: list[StatusLine] = field(default_factory=list)

    @property
    def names_its_robot(self) -> bool:
        """Whether `robot` is the bag's own word, which bags of release 0.1.0 lack."""
        return f"/{self.namespace}/robot_info".replace("//", "/") in self.topics

    @property
    def has_profile(self) -> bool:
        return self.robot.profile != RobotProfile()

    @property
    def world(self) -> str:
        """The shipped world that it was simulated in, or else the one nearest to a real robot's."""
        name = self.settings.get("world_is_now", self.settings.get("world"))
        return name if name in WORLD_NAMES else "realistic"

    def statuses_of(self, subject: str) -> list[StatusLine]:
        return [status for status in self.statuses if status.subject == subject]

    def applied_at(self, times: Array) -> Array:
        """Return the angles that the servos were holding at each time, and NaN while limp."""
        # A command bears the stamp of a sample, give or take the robot's clock.
        nearly = times + TELEMETRY_PERIOD / 2
        angles = np.full((len(times), JOINT_COUNT), np.nan)
        if (is_held := self.applied.age(nearly) <= COMMAND_TIMEOUT).any():
            angles[is_held] = self.applied.values[self.applied.newest(nearly[is_held])]
        return angles
