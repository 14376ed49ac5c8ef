"""What each robot of a batch is asked for, through its episode."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ouro_core.backend import CONTROL_PERIOD
from ouro_policy.tasks.task import Task, draw_goal


class Goals:
    """A seed gives the same goals wherever it is run. Numbers in `fixed` are not drawn."""

    def __init__(self, task: Task, count: int) -> None:
        self.values = np.zeros((count, len(task.goal)))
        self.fixed: Mapping[str, float] = {}
        self._task = task
        self._seeds = [0] * count
        self._ends = np.full(count, np.inf)  # in steps

    def restart(self, ids: Sequence[int], seeds: Sequence[int]) -> None:
        for i, seed in zip(ids, seeds, strict=True) if self._task.goal else ():
            self._seeds[i] = seed
            self._draw(i, 0)

    def advance(self, steps: NDArray[np.int64]) -> None:
        for i in np.flatnonzero(steps >= self._ends).tolist():
            self._draw(i, int(steps[i]))

    def of(self, i: int) -> dict[str, float]:
        return dict(zip(self._task.goal, self.values[i].tolist(), strict=True))

    def _draw(self, i: int, step: int) -> None:
        self.values[i], seconds = draw_goal(
            self._task, np.random.default_rng([self._seeds[i], step, 2])
        )
        self.values[i] = list((self.of(i) | dict(self.fixed)).values())
        self._ends[i] = step + seconds / CONTROL_PERIOD
