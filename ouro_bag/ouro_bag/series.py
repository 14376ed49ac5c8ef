"""Values over time."""

import math
from dataclasses import dataclass, field

import numpy as np

from ouro_common.arrays import Array, Flags, Indices


@dataclass(frozen=True, eq=False)
class Series:
    """One value, or one row of values, for each time. Times never fall. An empty one is false."""

    times: Array = field(default_factory=lambda: np.zeros(0))
    values: Array = field(default_factory=lambda: np.zeros(0))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Flags | Indices) -> "Series":
        return Series(self.times[rows], self.values[rows])

    def at(self, times: Array) -> Array:
        """Interpolate the values, and hold them level beyond the ends."""
        if self.values.ndim == 1:
            return np.interp(times, self.times, self.values)
        return np.column_stack([np.interp(times, self.times, each) for each in self.values.T])

    def newest(self, times: Array) -> Indices:
        """Return the last row at or before each time, or -1."""
        return np.searchsorted(self.times, times, side="right") - 1

    def age(self, times: Array) -> Array:
        """Return the age of the newest row at each time, which is infinite before the first."""
        return times - np.append(self.times, -math.inf)[self.newest(times)]

    def finite(self, limit: float = math.inf) -> "Series":
        """Leave out the rows that hold a NaN, or a value as large as `limit`."""
        is_sound = np.abs(self.values) < limit
        return self[np.flatnonzero(is_sound if is_sound.ndim == 1 else is_sound.all(axis=1))]

    def repeats(self) -> Flags:
        """Tell which rows hold just what the row before did."""
        is_same = np.diff(self.values, axis=0, prepend=math.inf) == 0
        return np.asarray(is_same if is_same.ndim == 1 else is_same.all(axis=1))

    def bin_starts(self, count: int) -> Indices:
        """Cut its time into `count` equal bins, and return the first row of each that has one."""
        edges = np.linspace(self.times[0], self.times[-1], count, endpoint=False)
        return np.unique(np.searchsorted(self.times, edges))

    def distinct(self) -> "Series":
        """Keep only the last of the rows at one time."""
        return self[np.diff(self.times, append=math.inf) > 0]


def stretches(flags: Flags) -> Indices:
    """Return a row for each unbroken run of true flags: its start, and the index after its end."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
