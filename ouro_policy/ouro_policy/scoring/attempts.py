"""Runs a behavior on many builds at once, each in the control loop that a robot runs."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, TELEMETRY_PERIOD, Array
from ouro_core.control import GAVE_UP, TIPPED, Behavior, ControlLoop, Stopped
from ouro_core.stop_rules import Stop, StopRules
from ouro_core.supervisor import State, Supervisor
from ouro_description.body import JOINT_COUNT
from ouro_policy.behaviors.inputs import TakesGoal
from ouro_policy.behaviors.parts import BehaviorMaker
from ouro_policy.environments.episodes import staged
from ouro_policy.environments.goals import Goals
from ouro_policy.environments.measuring import Stance, StepMeter
from ouro_policy.environments.tally import Tally
from ouro_policy.repertoire import Repertoire
from ouro_policy.tasks.task import Task, has_failed, metrics_of
from ouro_policy.tasks.terms import total
from ouro_sim.backend import SimBackend
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.robots import Conditions, Robots
from ouro_sim.world import REALISTIC

_MAX_BATCH = 128
_PERIODS_PER_STEP = round(CONTROL_PERIOD / TELEMETRY_PERIOD)

# How a run can end, beside `TIPPED` and `GAVE_UP`.
COMPLETED = "completed"
NOT_LATCHED = "not latched"
TASK_FAILED = "task failed"
SAFETY_STOP = "safety stop"
DIVERGED = "diverged"

Goal = dict[str, float]


@dataclass(frozen=True)
class Bench:
    """The builds to try, which have the seeds `seed`, `seed` + 1 and so on, and how to try them."""

    builds: int
    seed: int = 0
    conditions: Conditions = field(default_factory=lambda: Conditions(REALISTIC))
    safety: bool = True
    threads: int | None = None
    goal: Mapping[str, float] = field(default_factory=dict)  # These numbers are not drawn.
    on_progress: Callable[[float], None] = lambda share: None
    engine: str = "mujoco"  # Only a search may use the fast one: MuJoCo gives every score.

    def part(self, index: int, count: int) -> "Bench":
        """Return the same bench, with its progress counted as one of several parts."""
        return replace(self, on_progress=lambda share: self.on_progress((index + share) / count))


class _NeverStop(StopRules):
    """The published tables were made with no stop rules."""

    def stop(self, now: float) -> Stop | None:
        return None


class Attempt:
    """One build's run.

    Attributes:
        currents: The true current in each telemetry period, whether or not its packet was lost.
        distances: The true distance at the start, and after each period.
        crouched_distance: The part of that distance that our crouch drove, in the policy's place.
        terms: Each of the reward's terms, summed over the run.
        metrics: Each of the task's own metrics, averaged over the run.
    """

    def __init__(self, sim: SimBackend, behavior: Behavior, task: Task, safety: bool) -> None:
        self.sim, self.behavior, self._task = sim, behavior, task
        rules = (StopRules if safety else _NeverStop)(design=sim.design)
        self.loop = ControlLoop(Supervisor(sim, rules))
        self.loop.start(behavior, task.seconds)
        self.latched = self.tipped = False
        self.total_reward = self.crouched_distance = self.latched_seconds = 0.0
        self.goal: Goal = {}
        self.terms: dict[str, float] = {}
        self.metrics: dict[str, float] = {}
        self.currents: list[float] = []
        self.distances = [sim.distance()]
        self.load_sum = self.peak_angles = np.zeros(JOINT_COUNT)

    @property
    def cause(self) -> str | None:
        """The cause of the run's end, or None while it goes on."""
        return self.loop.ending.cause if self.loop.ending else None

    @property
    def safety_stop(self) -> bool:
        return self.loop.supervisor.state is State.FAULT

    @property
    def distance(self) -> float:
        """The metres that count toward a score."""
        return self.distances[-1] - self.crouched_distance

    @property
    def outcome(self) -> str:
        """How the run ended, in a word or two."""
        if self.safety_stop:
            return SAFETY_STOP
        if self.tipped and self._task.ends_when_tipped:
            return TIPPED
        if self.cause in (DIVERGED, TASK_FAILED, GAVE_UP):
            return self.cause
        return NOT_LATCHED if self._task.hold_seconds and not self.latched else COMPLETED

    def current(self, last_seconds: float = 0.0) -> float:
        """Return the mean current over the run's last seconds, or over all of it."""
        return float(np.mean(self.currents[-round(last_seconds / TELEMETRY_PERIOD) :] or np.nan))

    def loads(self) -> Array:
        """Return each servo's mean torque, as a share of its stall torque."""
        return self.load_sum / max(len(self.currents), 1)

    def record(self, **metrics: float | None) -> dict[str, Any]:
        """Return the run's entry in a score's `runs`, with any further `metrics`."""
        own = {
            "seconds": round(TELEMETRY_PERIOD * len(self.currents), 2),
            "latched": float(self.latched),
            "load_mean": float(self.loads().mean()),
            "load_worst": float(self.loads().max()),
            "crouched_distance": self.crouched_distance,
        }
        own |= self.metrics
        if self._task.hold_seconds:
            own["hold_current"] = self.current(self._task.hold_seconds)
        return {
            "seed": self.sim.seed,
            "distance": self.distance,
            "current": _known(self.current()),
            "return": self.total_reward,
            "terms": self.terms,
            "outcome": self.outcome,
            "reason": str(self.loop.ending),
            "metrics": {name: _known(value) for name, value in (own | metrics).items()},
        }


def _known(value: float | None) -> float | None:
    """Turn NaN, which JSON cannot hold, into None."""
    return value if value is not None and np.isfinite(value) else None


def unaided(repertoire: Repertoire, name: str) -> BehaviorMaker:
    """Return a behavior's maker with no nudges, which would carry a policy that cannot start."""
    return partial(repertoire.create, name, nudges=False)


def run_attempts(
    bench: Bench,
    task: Task,
    create: BehaviorMaker,
    watch: Callable[[Attempt], None] = lambda attempt: None,
    plan: Callable[[Attempt], Goal] | None = None,
) -> list[Attempt]:
    """Run a behavior from `create` on each of the bench's builds, through an episode of the task.

    `watch` is given each attempt after each of its telemetry periods. `plan` gives an attempt's
    goal at each control step, in place of the task's random draws.
    """
    attempts: list[Attempt] = []
    periods, conditions = round(task.seconds / TELEMETRY_PERIOD), staged(task, bench.conditions)
    for first in range(0, bench.builds, _MAX_BATCH):
        count = min(_MAX_BATCH, bench.builds - first)
        design = conditions.ranges.design
        with closing(Robots(count, bench.threads, design, bench.engine)) as robots:
            for row in range(count):
                seed = bench.seed + first + row
                sim = SimBackend(seed, task.start, conditions, (robots, row))
                attempts.append(Attempt(sim, create(), task, bench.safety))
            judge = _Judge(task, robots, attempts[first:], bench.goal, plan)
            for period in range(1, periods + 1):
                going = {row: a for row, a in enumerate(attempts[first:]) if not a.cause}
                if going:
                    _tick(robots, judge, going, period % _PERIODS_PER_STEP == 0, watch)
                bench.on_progress((first + count * period / periods) / bench.builds)
            judge.hand_out(attempts[first:])
    return attempts


class _Judge:
    """Gives a batch of attempts their goals, and the task's rewards and endings."""

    def __init__(
        self,
        task: Task,
        robots: Robots,
        attempts: list[Attempt],
        goal: Mapping[str, float],
        plan: Callable[[Attempt], Goal] | None,
    ) -> None:
        self._task, self._robots, self._plan = task, robots, plan
        self._meter, self._goals = StepMeter(robots.count, robots.design), Goals(task, robots.count)
        self._meter.restart(Stance.simulated(robots.state), builds=robots.builds)
        self._terms, self._metrics = Tally(robots.count), Tally(robots.count)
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
        terms = self._task.terms.each(step)
        rewards, failed = total(terms), has_failed(self._task, step)
        self._terms.add(terms, list(going))
        self._metrics.add(metrics_of(self._task, step), list(going))
        self._charge[:] = 0.0
        for row, attempt in going.items():
            attempt.total_reward += float(rewards[row])
            if failed[row] and attempt.cause != DIVERGED:
                attempt.loop.stop(Stopped("the task has failed", TASK_FAILED))
        self._goals.advance(self._meter.steps)
        self._ask(going)

    def hand_out(self, attempts: list[Attempt]) -> None:
        for row, attempt in enumerate(attempts):
            attempt.terms = {name: float(value) for name, value in self._terms.sums(row).items()}
            attempt.metrics = {name: float(mean) for name, mean in self._metrics.means(row).items()}

    def _ask(self, going: dict[int, Attempt]) -> None:
        for row, attempt in going.items() if self._task.goal else ():
            attempt.goal = self._plan(attempt) if self._plan else self._goals.of(row)
            self._goals.values[row] = list(attempt.goal.values())
            cast(TakesGoal, attempt.behavior).pursue(attempt.goal)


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
        if getattr(attempt.behavior, "is_crouching", False):
            attempt.crouched_distance += attempt.distances[-1] - attempt.distances[-2]
        attempt.load_sum = attempt.load_sum + loads[row]
        attempt.peak_angles, attempt.latched = state.peak_angle[row], bool(state.latched[row])
        attempt.latched_seconds += TELEMETRY_PERIOD * attempt.latched
        attempt.tipped = bool(tipped[row]) or attempt.cause == TIPPED
    judge.note_period(going)
    if ends_step:
        judge.end_step(going)
    for attempt in going.values():
        if attempt.cause != DIVERGED:
            watch(attempt)
