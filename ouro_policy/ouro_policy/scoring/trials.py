"""Runs a behavior on many builds at once, exactly as it would run on a robot."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_core.stop_rules import StopRules
from ouro_description.body import JOINT_COUNT
from ouro_policy.behaviors import Behavior, Stopped
from ouro_policy.tasks import Task
from ouro_sim.robots import Conditions, Robots

_AT_ONCE = 128
FINISHED, TASK_FAILED, GAVE_UP, DIVERGED = "finished", "task failed", "gave up", "diverged"


@dataclass(frozen=True)
class Bench:
    """Which builds to try, and how: those of the seeds `seed`, `seed` + 1 and so on."""

    builds: int
    seed: int = 0
    conditions: Conditions = field(default_factory=Conditions)
    safety: bool = False
    threads: int | None = None
    battery_shift: float = 0.0
    on_progress: Callable[[float], None] = lambda share: None

    def part(self, index: int, count: int) -> "Bench":
        """The same, with its progress counted as one of several parts."""
        return replace(self, on_progress=lambda share: self.on_progress((index + share) / count))


@dataclass
class Trial:
    """One build's run, up to its end or the end of time."""

    seed: int
    behavior: Behavior
    ending: str | None = None  # one of the four above, or the name of a stop rule
    safety_stop: bool = False
    distance: float = 0.0
    latched: bool = False
    tipped: bool = False
    currents: list[float] = field(default_factory=list)  # of each control step
    load_sum: Array = field(default_factory=lambda: np.zeros(JOINT_COUNT))
    peak_angles: Array = field(default_factory=lambda: np.zeros(JOINT_COUNT))

    @property
    def current(self) -> float:
        return float(np.mean(self.currents)) if self.currents else math.nan

    @property
    def load(self) -> Array:
        return self.load_sum / max(len(self.currents), 1)


# Called after each control step with the robots and their trials, in the same order.
Watcher = Callable[[Robots, list[Trial]], None]


def run_trials(
    bench: Bench, task: Task, create: Callable[[], Behavior], watch: Watcher | None = None
) -> list[Trial]:
    trials = [Trial(bench.seed + i, create()) for i in range(bench.builds)]
    for first in range(0, bench.builds, _AT_ONCE):
        batch = _Batch(bench, task, trials[first : first + _AT_ONCE])
        try:
            for step in range(task.steps):
                if not batch.step():
                    break
                if watch:
                    watch(batch.robots, batch.trials)
                done = first + len(batch.trials) * (step + 1) / task.steps
                bench.on_progress(done / bench.builds)
        finally:
            batch.robots.close()
    return trials


class _Batch:
    def __init__(self, bench: Bench, task: Task, trials: list[Trial]) -> None:
        self.trials = trials
        self.robots = Robots(len(trials), bench.threads, bench.battery_shift)
        seeds = [trial.seed for trial in trials]
        self.robots.reset(range(len(trials)), seeds, task.start, bench.conditions)
        self._task = task
        self._rules = [StopRules() for _ in trials] if bench.safety else None
        self._start_x = self.robots.state["centre"][:, 0].copy()

    def step(self) -> bool:
        """Returns whether any trial was still going."""
        decisions = {i: self._decide(i) for i, t in enumerate(self.trials) if not t.ending}
        going = {i: angles for i, angles in decisions.items() if angles is not None}
        if not going:
            return False
        robots, state = self.robots, self.robots.state
        robots.command(list(going.values()), list(going))
        robots.advance(ids=list(going))
        currents, loads, tipped = robots.mean_current(), robots.mean_load(), robots.tipped()
        failed = self._task.failed(state["latched"], tipped)
        distances = state["centre"][:, 0] - self._start_x
        for i in going:
            trial = self.trials[i]
            trial.currents.append(currents[i])
            trial.load_sum += loads[i]
            trial.distance, trial.peak_angles = float(distances[i]), state["peak_angle"][i]
            trial.latched, trial.tipped = bool(state["latched"][i]), bool(tipped[i])
            trial.ending = DIVERGED if state["diverged"][i] else TASK_FAILED if failed[i] else None
        return True

    def _decide(self, i: int) -> Array | None:
        trial, sample = self.trials[i], self.robots.telemetry(i)
        if self._rules:
            self._rules[i].observe(sample)
            if stop := self._rules[i].stop(sample.time):
                trial.ending, trial.safety_stop = stop.rule, True
                return None
        try:
            return trial.behavior.step(sample)
        except Stopped as end:
            trial.ending = FINISHED if end.succeeded else GAVE_UP
            return None


def last_seconds(trial: Trial, seconds: float) -> float:
    """The mean current over the end of a trial."""
    return float(np.mean(trial.currents[-round(seconds / CONTROL_PERIOD) :]))
