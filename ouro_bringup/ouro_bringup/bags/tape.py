"""The messages of a bag, undecoded, in order of robot time, to be played from any point."""

from collections.abc import Iterator, Mapping

import numpy as np

from ouro_bringup.bags.robot_bag import RunClock
from ouro_cable.bag import Bag


class Tape:
    def __init__(self, bag: Bag, types: Mapping[str, str]) -> None:
        """Takes those of the topics in `types` that the bag has."""
        self.names = [name for name in types if name in bag]
        for name in self.names:
            bag.require(name, types[name])
        self.clock = RunClock(bag)
        numbers = {name: number for number, name in enumerate(self.names)}
        self._data: list[bytes] = []
        topics, logged_ns = [], []
        for name, time_ns, data in bag.raw(*self.names):
            topics.append(numbers[name])
            logged_ns.append(time_ns)
            self._data.append(data)
        self._topics = np.array(topics, dtype=np.uint8)
        self._times = np.maximum.accumulate(self.clock.when(logged_ns))
        self.duration = float(self._times.max(initial=0.0))

    def between(self, after: float, until: float) -> Iterator[tuple[str, bytes]]:
        for index in range(*np.searchsorted(self._times, (after, until), side="right")):
            yield self.names[self._topics[index]], self._data[index]

    def newest(self, until: float) -> Iterator[tuple[str, bytes]]:
        """The last message of each topic, in their recorded order."""
        played = self._topics[: np.searchsorted(self._times, until, side="right")]
        each = (np.flatnonzero(played == number) for number in range(len(self.names)))
        for index in sorted(indices[-1] for indices in each if len(indices)):
            yield self.names[self._topics[index]], self._data[index]
