"""Each robot's reward terms and metrics, through its episode."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ouro_common.arrays import Array


class Tally:
    """Sums named numbers, with one of each for every robot."""

    def __init__(self, count: int) -> None:
        self.steps = np.zeros(count, int)
        self._sums: dict[str, Array] = {}

    def restart(self, ids: Any) -> None:
        for values in (self.steps, *self._sums.values()):
            values[ids] = 0

    def add(self, numbers: Mapping[str, Array], ids: Any = slice(None)) -> None:
        """Count one step for the robots `ids`. `numbers` has a row for every robot of the batch."""
        self.steps[ids] += 1
        for name, values in numbers.items():
            if name not in self._sums:
                self._sums[name] = np.zeros(len(self.steps))
            self._sums[name][ids] += values[ids]

    def sums(self, ids: Any) -> dict[str, Any]:
        return {name: values[ids].copy() for name, values in self._sums.items()}

    def means(self, ids: Any) -> dict[str, Any]:
        steps = np.maximum(self.steps[ids], 1)
        return {name: values[ids] / steps for name, values in self._sums.items()}
