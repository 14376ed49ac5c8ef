"""Recording times that go on rising, though the computer's clock stepped back.

`ros2 bag record` writes such times as they come. Our own writer never lets them fall, so in its
bags they stand still until the clock has caught up. Either way, only the order of writing is sure.
"""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Row = tuple[str, int, bytes]  # The topic, the recording time in nanoseconds and the message.

_DISORDER_NS = 200_000_000  # A recorder's own messages are never out of order by more.
_STANDSTILL_MESSAGES = 20
_RUN_ON_MESSAGES = 5
_USUAL_SPACING_NS = 1_000_000


def is_unsteady(times_ns: ArrayLike) -> bool:
    """Tell whether one topic's times, in the order of writing, step back or stand still."""
    times = np.asarray(times_ns, dtype=np.int64)
    stands_still = (times[_STANDSTILL_MESSAGES:] == times[:-_STANDSTILL_MESSAGES]).any()
    # After a step, time runs on. A few last messages, or many falls, are only out of order.
    falls = np.count_nonzero(np.diff(times[:-_RUN_ON_MESSAGES]) < -_DISORDER_NS)
    return bool(stands_still or 0 < falls * _RUN_ON_MESSAGES < len(times))


@dataclass
class _Epoch:
    """The time between two steps of the clock."""

    newest_ns: int
    shift_ns: int


def steadied(rows: Iterable[Row]) -> Iterator[Row]:
    """Take all of a bag's messages as they were written, and yield them by a steady time."""
    return in_order(_without_standstills(_without_steps(rows)), 2 * _DISORDER_NS)


def in_order(rows: Iterable[Row], max_lateness_ns: int) -> Iterator[Row]:
    """Sort messages by time as they come. Each waits until no earlier one can follow it."""
    waiting: list[tuple[int, int, Row]] = []
    for place, row in enumerate(rows):
        heapq.heappush(waiting, (row[1], place, row))
        while waiting[0][0] < row[1] - max_lateness_ns:
            yield heapq.heappop(waiting)[2]
    yield from (row for *_, row in sorted(waiting))


def _without_steps(rows: Iterable[Row]) -> Iterator[Row]:
    epoch = before = None
    for topic, time_ns, data in rows:
        epoch = epoch or _Epoch(time_ns, 0)
        if abs(time_ns - epoch.newest_ns) > _DISORDER_NS:
            # Around a step, messages from either side of it are written in turns.
            if before and abs(time_ns - before.newest_ns) <= _DISORDER_NS:
                epoch, before = before, epoch
            elif time_ns < epoch.newest_ns:
                epoch, before = _Epoch(time_ns, epoch.shift_ns + epoch.newest_ns - time_ns), epoch
        epoch.newest_ns = max(epoch.newest_ns, time_ns)
        yield topic, time_ns + epoch.shift_ns, data


def _without_standstills(rows: Iterable[Row]) -> Iterator[Row]:
    """Space the messages of a standstill as they were on average before it."""
    first_ns = last_ns = None
    shift_ns = repeats = 0
    for place, (topic, time_ns, data) in enumerate(rows):
        first_ns = time_ns if first_ns is None else first_ns
        repeats, last_ns = repeats + 1 if time_ns == last_ns else 0, time_ns
        if repeats >= _STANDSTILL_MESSAGES:
            shift_ns += (time_ns + shift_ns - first_ns) // place or _USUAL_SPACING_NS
        yield topic, time_ns + shift_ns, data
