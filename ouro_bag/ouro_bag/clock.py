"""The robot's time in a bag, which is not the recorder's: a simulation runs at any speed."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ouro_bag.series import Series
from ouro_common.arrays import Array

_DISORDER_S = 1.0  # A stamp that goes back by less is only a message out of order.


def stamp_of(message: Any) -> float:
    """Return a message's stamp in seconds, or NaN if it has no header."""
    header = getattr(message, "header", None)
    return header.stamp.sec + header.stamp.nanosec / 1e9 if header else math.nan


class BagClock:
    """Counts the seconds since the first message of one topic, by that topic's stamps.

    The recorder's clock stands in where they restart, leap or are blank, and beyond their ends.

    Args:
        rows: For each message of the topic, its recording time and its stamp, in seconds.
        leap_s: A stamp that gains more than this on the recorder is from another clock.
        disorder_s: A stamp that goes back by this much is from another clock too.
        pulse: The recording times of a topic that is never silent for `leap_s`. Where both topics
            are, the computer's clock stepped forward, and the gap is left out.
    """

    def __init__(
        self,
        rows: ArrayLike,
        leap_s: float = 60.0,
        disorder_s: float = _DISORDER_S,
        pulse: ArrayLike = (),
    ) -> None:
        # The copy is contiguous, without which each np.interp would copy the whole column.
        self._recorded, stamps = np.reshape(rows, (-1, 2)).T.copy()
        steps, waits = np.diff(stamps), np.diff(self._recorded)
        restarts = steps <= -disorder_s
        # Among stamps that also go back, even a short leap is more likely a glitch than a pause.
        self._leap_s = _DISORDER_S if restarts.any() else leap_s
        blanks = (steps == 0) & ((stamps[1:] == 0) | ~steps.any())
        breaks = restarts | blanks | (steps > waits + self._leap_s)
        if (beats := np.asarray(pulse, dtype=float)).size and waits.size:
            starts, ends = self._recorded[:-1] + leap_s / 4, self._recorded[1:] - leap_s / 4
            is_silent = np.searchsorted(beats, starts) == np.searchsorted(beats, ends)
            leapt = is_silent & (np.minimum(steps, waits) > leap_s)
            breaks, waits = breaks | leapt, np.where(leapt, np.median(waits), waits)
        self._offsets = stamps[0] + np.append(0.0, np.cumsum(breaks * (steps - waits)))
        self._times = np.maximum.accumulate(stamps - self._offsets)

    def when(self, recorded: ArrayLike, stamps: ArrayLike = math.nan) -> Array:
        """Return the times of one topic's messages, by their stamps if those are of this clock."""
        within = np.clip(recorded, self._recorded[0], self._recorded[-1])
        times = np.interp(within, self._recorded, self._times) + np.subtract(recorded, within)
        stamped = np.subtract(stamps, np.interp(within, self._recorded, self._offsets))
        errors = np.abs(stamped - times)
        mostly_agree = 2 * np.sum(errors < _DISORDER_S) > errors.size
        tolerance = self._leap_s if mostly_agree else _DISORDER_S
        mostly_blank = np.mean(np.equal(stamps, 0)) > 0.5
        return np.where(~mostly_blank & (errors < tolerance), stamped, times)

    def series(self, rows: ArrayLike) -> Series:
        """Make a series from one topic's rows of recording time, stamp and values."""
        table = np.asarray(rows, dtype=float)
        times, values = self.when(table[:, 0], table[:, 1]), table[:, 2:]
        order = np.argsort(times, kind="stable")
        return Series(times[order], values[order, 0] if values.shape[1] == 1 else values[order])

    def stamp_at(self, time: float) -> float:
        """Return the stamp that the topic had at one of this clock's times."""
        return time + float(np.interp(time, self._times, self._offsets))
