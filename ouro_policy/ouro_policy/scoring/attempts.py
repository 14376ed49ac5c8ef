"""Runs a behavior on many builds at once, each in the control loop that a robot runs."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.control import TIPPED, Behavior, ControlLoop, Stopped
from ouro_core.stop_rules import Stop, StopRules
from ouro_core.supervisor import State, Supervisor
from ouro_description.body import JOINT_COUNT
from ouro_policy.behaviors import BehaviorMaker
from ouro_policy.tasks.task import Task
from ouro_sim.backend import SimBackend
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.robots import Conditions, Robots

_AT_ONCE = 128
TASK_FAILED, DIVERGED = "task failed", "diverged"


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


class _NeverStop(StopRules):
    """The published tables were made with no stop rules."""

    def stop(self, now: float) -> Stop | None:
        return None


class Attempt:
    """One build's run. `currents` and `distances` have a value for each telemetry period."""

    def __init__(self, sim: SimBackend, behavior: Behavior, seconds: float, safety: bool) -> None:
        self.sim, self.behavior = sim, behavior
        self.loop = ControlLoop(Supervisor(sim, StopRules() if safety else _NeverStop()))
        self.loop.start(behavior, seconds)
        self.latched = self.tipped = False
        self.currents: list[float] = []
        self.distances = [sim.distance()]
        self.load_sum = self.peak_angles = np.zeros(JOINT_COUNT)

    @property
    def cause(self) -> str | None:
        """Of its end."""
        return self.loop.ending.cause if self.loop.ending else None

    @property
    def safety_stop(self) -> bool:
        return self.loop.supervisor.state is State.FAULT

    def current(self, last_seconds: float = 0.0) -> float:
        """The mean over that much of its end, or over all of it."""
        return float(np.mean(self.currents[-round(last_seconds / TELEMETRY_PERIOD) :] or np.nan))


def run_attempts(
    bench: Bench,
    task: Task,
    create: BehaviorMaker,
    watch: Callable[[Attempt], None] = lambda attempt: None,
) -> list[Attempt]:
    """`watch` is given each attempt after each of its telemetry periods."""
    attempts: list[Attempt] = []
    periods = round(task.seconds / TELEMETRY_PERIOD)
    for first in range(0, bench.builds, _AT_ONCE):
        count = min(_AT_ONCE, bench.builds - first)
        with closing(Robots(count, bench.threads, bench.battery_shift)) as robots:
            for row in range(count):
                seed = bench.seed + first + row
                sim = SimBackend(seed, task.start, bench.conditions, (robots, row))
                attempts.append(Attempt(sim, create(), task.seconds, bench.safety))
            for period in range(periods):
                going = {row: a for row, a in enumerate(attempts[first:]) if not a.cause}
                if going:
                    _tick(robots, task, going, watch)
                bench.on_progress((first + count * (period + 1) / periods) / bench.builds)
    return attempts


def _tick(
    robots: Robots, task: Task, going: dict[int, Attempt], watch: Callable[[Attempt], None]
) -> None:
    robots.advance(TICKS_PER_SAMPLE, list(going))
    state, currents, loads = robots.state, robots.mean_current(), robots.mean_load()
    tipped = robots.tipped()
    failed = task.failed(state.latched, tipped)
    for row, attempt in going.items():
        if state.diverged[row]:
            attempt.loop.stop(Stopped("the simulation diverged", DIVERGED))
            continue
        attempt.loop.tick()
        if failed[row]:
            attempt.loop.stop(Stopped("the task has failed", TASK_FAILED))
        attempt.currents.append(currents[row])
        attempt.distances.append(attempt.sim.distance())
        attempt.load_sum = attempt.load_sum + loads[row]
        attempt.peak_angles, attempt.latched = state.peak_angle[row], bool(state.latched[row])
        attempt.tipped = bool(tipped[row]) or attempt.cause == TIPPED
        watch(attempt)
