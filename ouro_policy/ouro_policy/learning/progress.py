"""How far a training run has come, and the table that shows it."""

import math
from dataclasses import dataclass
from typing import TextIO

_ROW_SECONDS = 3.0


@dataclass(frozen=True)
class Progress:
    """Means over the latest episodes, which include exploration noise; NaN before the first."""

    steps: int
    total_steps: int
    seconds: float
    distance: float
    current: float
    latched: float
    length: float
    reward: float  # This is the mean for one step.
    divergences: int


class ProgressTable:
    def __init__(self, stream: TextIO) -> None:
        self.last: Progress | None = None
        self._stream = stream
        self._shown_at = -math.inf

    def say(self, line: str) -> None:
        print(line, file=self._stream, flush=True)

    def add(self, progress: Progress) -> None:
        if self.last is None:
            self.say("     steps  done   time  distance  current  latched  length  reward")
        self.last = progress
        done = min(progress.steps / progress.total_steps, 1.0)
        if progress.seconds - self._shown_at < _ROW_SECONDS and done < 1:
            return
        self._shown_at = progress.seconds
        minutes, seconds = divmod(round(progress.seconds), 60)
        figures = (
            "  (no episode has ended yet)"
            if math.isnan(progress.length)
            else f"{progress.distance:8.2f} m{progress.current:7.2f} A"
            f"{progress.latched:9.0%}{progress.length:8.0f}{progress.reward:8.2f}"
        )
        self.say(f"{progress.steps:10,}{done:6.0%}{minutes:4}:{seconds:02}{figures}")
