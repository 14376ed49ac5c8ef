"""A recorded run, as plain arrays. All times are robot seconds from the start of the bag."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ouro_core.backend import Array


@dataclass(frozen=True)
class Series:
    """One row of values for each time. Empty where the bag lacks the topic."""

    times: Array = field(default_factory=lambda: np.zeros(0))
    values: Array = field(default_factory=lambda: np.zeros(0))

    def __len__(self) -> int:
        return len(self.times)

    def at(self, times: Array) -> Array:
        """Interpolated, and level beyond the ends."""
        if self.values.ndim == 1:
            return np.interp(times, self.times, self.values)
        return np.column_stack([np.interp(times, self.times, each) for each in self.values.T])


@dataclass(frozen=True)
class StatusLine:
    """One status of `/diagnostics`."""

    time: float
    subject: str
    level: int
    text: str
    values: dict[str, str]


@dataclass(frozen=True)
class Run:
    duration: float
    namespace: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    imu_head: Series = field(default_factory=Series)  # ax ay az gx gy gz
    imu_mid: Series = field(default_factory=Series)
    current: Series = field(default_factory=Series)
    latch: Series = field(default_factory=Series)
    battery: Series = field(default_factory=Series)
    commands: Series = field(default_factory=Series)
    controllers: tuple[str, ...] = ()  # the sender of each command
    path: Series = field(default_factory=Series)  # x and y of the body, from `odom`
    true_path: Series = field(default_factory=Series)  # the same, from `sim/odom`
    behaviors: tuple[tuple[float, str], ...] = ()
    statuses: tuple[StatusLine, ...] = ()
    missing: tuple[str, ...] = ()  # topics
    warnings: tuple[str, ...] = ()  # why messages may be missing

    def statuses_of(self, subject: str) -> list[StatusLine]:
        return [status for status in self.statuses if status.subject == subject]
