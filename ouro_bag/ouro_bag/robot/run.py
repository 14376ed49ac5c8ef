"""A recorded run, as plain arrays. All times are robot seconds from the start of the bag."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ouro_bag.series import Series
from ouro_common.arrays import Array
from ouro_core.arbiter import COMMAND_TIMEOUT
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_description.body import JOINT_COUNT
from ouro_description.design import PUBLISHED, Design


class StatusLine(NamedTuple):
    """One status of `/diagnostics` or `behavior/status`."""

    time: float
    subject: str
    level: int
    text: str
    values: dict[str, str]


@dataclass
class RecordedRun:
    """A series is empty where the bag lacks its topic."""

    duration: float = 0.0
    namespace: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    design: Design = PUBLISHED  # no bag says; its reader may know
    imu_head: Series = field(default_factory=Series)  # ax ay az gx gy gz
    imu_mid: Series = field(default_factory=Series)
    current: Series = field(default_factory=Series)
    latch: Series = field(default_factory=Series)
    battery: Series = field(default_factory=Series)
    applied: Series = field(default_factory=Series)  # the angles sent; NaN on going limp
    lateness: float = 0.0  # the mean time from a sample to the sending of its answer
    path: Series = field(default_factory=Series)  # x and y of the body, from `odom`
    true_path: Series = field(default_factory=Series)  # the same, from `sim/odom`
    behaviors: list[tuple[float, str]] = field(default_factory=list)
    statuses: list[StatusLine] = field(default_factory=list)
    behavior_statuses: list[StatusLine] = field(default_factory=list)  # the subject is its name
    missing: list[str] = field(default_factory=list)  # topics
    warnings: list[str] = field(default_factory=list)  # why messages may be missing

    def statuses_of(self, subject: str) -> list[StatusLine]:
        return [status for status in self.statuses if status.subject == subject]

    def applied_at(self, times: Array) -> Array:
        """The angles that the servos were holding at each time, and NaN while limp."""
        # A command bears the stamp of a sample, give or take the robot's clock.
        nearly = times + TELEMETRY_PERIOD / 2
        angles = np.full((len(times), JOINT_COUNT), np.nan)
        if (is_held := self.applied.age(nearly) <= COMMAND_TIMEOUT).any():
            angles[is_held] = self.applied.values[self.applied.newest(nearly[is_held])]
        return angles
