"""How far a training run has come, and the table that shows it."""

import math
from dataclasses import dataclass, field
from typing import TextIO

_ROW_SECONDS = 3.0
_HEADINGS = (
    "     steps  done   time  engine  distance  current  latched  length    reward  overloaded"
)


@dataclass(frozen=True)
class Progress:
    """Means over the latest episodes, which include exploration noise; NaN before the first.

    Attributes:
        reward: The mean for one step.
        terms: The same, for each of its terms.
        overloaded: The share of episodes that the safety limit on current would have stopped.
        difficulty: The share of its height that the terrain has, if the task has a curriculum.
    """

    steps: int
    total_steps: int
    seconds: float
    engine: str
    divergences: int
    difficulty: float | None = None
    distance: float = math.nan
    current: float = math.nan
    latched: float = math.nan
    length: float = math.nan
    reward: float = math.nan
    overloaded: float = math.nan
    terms: dict[str, float] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)


class ProgressTable:
    def __init__(self, stream: TextIO) -> None:
        self.last: Progress | None = None
        self._stream = stream
        self._shown_at = -math.inf
        self._has_headings = False

    def say(self, line: str) -> None:
        print(line, file=self._stream, flush=True)

    def add(self, progress: Progress) -> None:
        self.last = progress
        done = min(progress.steps / progress.total_steps, 1.0)
        is_due = progress.seconds - self._shown_at >= _ROW_SECONDS and progress.terms
        if not is_due and done < 1:
            return
        self._shown_at = progress.seconds
        own = {"difficulty": progress.difficulty} if progress.difficulty is not None else {}
        own |= progress.metrics
        if not self._has_headings:
            self.say(_HEADINGS + "".join(f"  {name:>8}" for name in own))
            self._has_headings = True
        minutes, seconds = divmod(round(progress.seconds), 60)
        figures = (
            f"{progress.distance:8.2f} m{progress.current:7.2f} A{progress.latched:9.0%}"
            f"{progress.length:8.0f}{progress.reward:10.3g}{progress.overloaded:12.0%}"
            + "".join(f"  {value:{max(len(name), 8)}.3g}" for name, value in own.items())
            if progress.terms
            else "  (no episode has ended yet)"
        )
        self.say(
            f"{progress.steps:10,}{done:6.0%}{minutes:4}:{seconds:02}{progress.engine:>8}{figures}"
        )

    def show_terms(self) -> None:
        if self.last and len(terms := self.last.terms) > 1:
            self.say("Reward for one step: " + ", ".join(f"{k} {v:+.3g}" for k, v in terms.items()))
