"""Runs a behavior on many builds at once, each in the control loop that a robot runs."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, TELEMETRY_PERIOD
from ouro_core.control import TIPPED, Behavior, ControlLoop, Stopped
from ouro_core.stop_rules import Stop, StopRules
from ouro_core.supervisor import State, Supervisor
from ouro_description.body import JOINT_COUNT
from ouro_policy.behaviors.parts import BehaviorMaker, Pursuit
from ouro_policy.environments.goals import Goals
from ouro_policy.environments.measuring import Stance, StepMeter
from ouro_policy.tasks.task import Task, has_failed
from ouro_sim.backend import SimBackend
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.robots import Conditions, Robots

_AT_ONCE = 128
_PERIODS_PER_STEP = round(CONTROL_PERIOD / TELEMETRY_PERIOD)
TASK_FAILED, DIVERGED = "task failed", "diverged"


@dataclass(frozen=True)
class Bench:
    """Which builds to try, and how: those of the seeds `seed`, `seed` + 1 and so on."""

    builds: int
    seed: int = 0
    conditions: Conditions = field(default_factory=Conditions)
    safety: bool = False
    threads: int | None = None
    goal: Mapping[str, float] = field(default_factory=dict)  # the numbers that are not drawn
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
        rules = (StopRules if safety else _NeverStop)(design=sim.design)
        self.loop = ControlLoop(Supervisor(sim, rules))
        self.loop.start(behavior, seconds)
        self.latched = self.tipped = False
        self.total_reward = 0.0
        self.goal: dict[str, float] = {}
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
        with closing(Robots(count, bench.threads, bench.conditions.ranges.design)) as robots:
            for row in range(count):
                seed = bench.seed + first + row
                sim = SimBackend(seed, task.start, bench.conditions, (robots, row))
                attempts.append(Attempt(sim, create(), task.seconds, bench.safety))
            judge = _Judge(task, robots, attempts[first:], bench.goal)
            for period in range(1, periods + 1):
                going = {row: a for row, a in enumerate(attempts[first:]) if not a.cause}
                if going:
                    _tick(robots, judge, going, period % _PERIODS_PER_STEP == 0, watch)
                bench.on_progress((first + count * period / periods) / bench.builds)
    return attempts


class _Judge:
    """Gives a batch of attempts their goals, and the task's rewards and endings."""

    def __init__(
        self, task: Task, robots: Robots, attempts: list[Attempt], goal: Mapping[str, float]
    ) -> None:
        self._task, self._robots = task, robots
        self._meter, self._goals = StepMeter(robots.count, robots.design), Goals(task, robots.count)
        self._meter.restart(Stance.simulated(robots.state))
        self._goals.fixed = goal
        self._goals.restart(range(robots.count), [attempt.sim.seed for attempt in attempts])
        self._action, self._charge = np.zeros((robots.count, JOINT_COUNT)), np.zeros(robots.count)
        self._ask(dict(enumerate(attempts)))

    def note_period(self, going: dict[int, Attempt]) -> None:
        self._charge += self._robots.mean_current()
        for row, attempt in going.items():
            if (angles := attempt.loop.command) is not None:
                self._action[row] = (angles - self._task.centre) / self._task.scale

    def end_step(self, going: dict[int, Attempt]) -> None:
        stance, amperes = Stance.simulated(self._robots.state), self._charge / _PERIODS_PER_STEP
        step = self._meter.measure(stance, self._action.clip(-1, 1), amperes, self._goals.values)
        rewards, failed = self._task.reward(step), has_failed(self._task, step)
        self._charge[:] = 0.0
        for row, attempt in going.items():
            attempt.total_reward += float(rewards[row])
            if failed[row] and attempt.cause != DIVERGED:
                attempt.loop.stop(Stopped("the task has failed", TASK_FAILED))
        self._goals.advance(self._meter.steps)
        self._ask(going)

    def _ask(self, going: dict[int, Attempt]) -> None:
        for row, attempt in going.items() if self._task.goal else ():
            attempt.goal = self._goals.of(row)
            cast(Pursuit, attempt.behavior).pursue(attempt.goal)


def _tick(
    robots: Robots,
    judge: _Judge,
    going: dict[int, Attempt],
    ends_step: bool,
    watch: Callable[[Attempt], None],
) -> None:
    robots.advance(TICKS_PER_SAMPLE, list(going))
    state, currents, loads = robots.state, robots.mean_current(), robots.mean_load()
    tipped = robots.tipped()
    for row, attempt in going.items():
        if state.diverged[row]:
            attempt.loop.stop(Stopped("the simulation diverged", DIVERGED))
            continue
        attempt.loop.tick()
        attempt.currents.append(currents[row])
        attempt.distances.append(attempt.sim.distance())
        attempt.load_sum = attempt.load_sum + loads[row]
        attempt.peak_angles, attempt.latched = state.peak_angle[row], bool(state.latched[row])
        attempt.tipped = bool(tipped[row]) or attempt.cause == TIPPED
    judge.note_period(going)
    if ends_step:
        judge.end_step(going)
    for attempt in going.values():
        if attempt.cause != DIVERGED:
            watch(attempt)
