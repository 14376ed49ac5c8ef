"""The messages of a bag, undecoded, in order of robot time, to be played from any point."""

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from ouro_bag.reader import Bag
from ouro_bag.robot.opening import robot_clock


class Tape:
    def __init__(self, bag: Bag, types: Mapping[str, str]) -> None:
        """Load those of the topics in `types` that the bag has."""
        self._names = [name for name in types if name in bag]
        for name in self._names:
            bag.require(name, types[name])
        self.clock = robot_clock(bag)
        self._data: list[bytes] = []
        topics, recorded = [], []
        for name, time_ns, data in bag.raw(*self._names):
            topics.append(self._names.index(name))
            recorded.append(time_ns / 1e9)
            self._data.append(data)
        self._topics = np.array(topics, dtype=np.uint8)
        self._times = np.maximum(self.clock.when(recorded), 0.0)
        self.duration = float(self._times.max(initial=0.0))

    def between(self, after: float, until: float) -> Iterator[tuple[str, bytes]]:
        for index in range(*np.searchsorted(self._times, (after, until), side="right")):
            yield self._names[self._topics[index]], self._data[index]

    def timed(
        self, names: Collection[str], after: float = -math.inf, until: float = math.inf
    ) -> Iterator[tuple[str, float, bytes]]:
        """Yield the messages of some topics only, each with its time."""
        first, last = np.searchsorted(self._times, (after, until), side="right")
        numbers = [number for number, name in enumerate(self._names) if name in names]
        for index in first + np.flatnonzero(np.isin(self._topics[first:last], numbers)):
            yield self._names[self._topics[index]], float(self._times[index]), self._data[index]

    def newest(self, until: float, or_first: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each topic's last message. One in `or_first` that has none yet gives its first."""
        for number, name in enumerate(self._names):
            own = np.flatnonzero(self._topics == number)
            played = own[self._times[own] <= until]
            if len(played) or name in or_first:
                yield name, self._data[played[-1] if len(played) else own[0]]
