"""After fine-tuning, the run's policy is the better of the new one and the one it began from."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ouro_common.files import write_file
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.profile import RobotProfile
from ouro_policy.learning.runs import TrainingRun
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import TASK_FAILED, Attempt, Bench, run_attempts
from ouro_policy.tasks import TASKS
from ouro_sim.robots import Conditions
from ouro_sim.world import load_world

# The comparison takes about a sixth as many steps as the training did.
_STEPS_PER_BUILD, _FEWEST_BUILDS, _MOST_BUILDS = 5_000, 4, 100
_FIRST_SEED = 2**36  # above the seeds that people score on, and below training's
_WORST_MAY_FALL = 0.1  # as a share


@dataclass(frozen=True)
class Standing:
    """A policy on the builds of one comparison.

    Attributes:
        mean: Of the merits: metres travelled; for a task that ends in a hold, seconds latched; and
            for one with a goal or a reward of the user's, its return.
        worst: The least of them.
        failures: Builds that tipped, failed their task, or were stopped by a safety rule.
    """

    mean: float
    worst: float
    failures: int

    def beats(self, other: "Standing") -> bool:
        """A better mean is not worth a robot that fails, or that hardly moves."""
        keeps_worst = self.worst >= other.worst - _WORST_MAY_FALL * abs(other.worst)
        return self.mean > other.mean and keeps_worst and self.failures <= other.failures


@dataclass(frozen=True)
class Choice:
    kept: str  # "fine_tuned" or "initial"
    builds: int
    unit: str
    initial: Standing
    fine_tuned: Standing


def keep_the_better(
    run: TrainingRun,
    steps: int,
    custom: Path | None = None,
    threads: int | None = None,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Choice:
    """Both run on the same fresh builds of the run's robot, under the safety rules."""
    settings = run.settings
    ranges = RobotProfile(**settings.robot or {}).ranges()
    conditions = Conditions(load_world(settings.world or "realistic"), ranges)
    builds = int(np.clip(steps // _STEPS_PER_BUILD, _FEWEST_BUILDS, _MOST_BUILDS))
    seed = _FIRST_SEED + _MOST_BUILDS * (settings.seed + steps)
    bench = Bench(builds, seed, conditions, safety=True, threads=threads, on_progress=on_progress)
    write_file(run.fine_tuned, run.policy.read_bytes())
    repertoire = Repertoire(custom=custom, behavior=settings.task)
    task = repertoire.task()
    is_ours = task.name in TASKS and task.reward is TASKS[task.name].reward and not task.goal
    unit = "return" if not is_ours else "s latched" if task.hold_seconds else "m"
    initial = _standing(bench.part(0, 2), repertoire, run.initial, unit)
    fine_tuned = _standing(bench.part(1, 2), repertoire, run.fine_tuned, unit)
    if not (is_better := fine_tuned.beats(initial)):
        write_file(run.policy, run.initial.read_bytes())
    return Choice("fine_tuned" if is_better else "initial", builds, unit, initial, fine_tuned)


def _standing(bench: Bench, repertoire: Repertoire, policy: Path, unit: str) -> Standing:
    task, latched_seconds = repertoire.task(), defaultdict[Attempt, float](float)

    def watch(attempt: Attempt) -> None:
        latched_seconds[attempt] += TELEMETRY_PERIOD * attempt.latched

    def merit(attempt: Attempt) -> float:
        if unit == "return":
            return attempt.total_reward
        return latched_seconds[attempt] if task.hold_seconds else attempt.distances[-1]

    def has_failed(attempt: Attempt) -> bool:
        never_closed = task.hold_seconds > 0 and not attempt.latched
        return attempt.safety_stop or attempt.tipped or attempt.cause == TASK_FAILED or never_closed

    repertoire.choose(policy)
    attempts = run_attempts(bench, task, partial(repertoire.create, task.name), watch)
    merits = list(map(merit, attempts))
    return Standing(float(np.mean(merits)), float(min(merits)), sum(map(has_failed, attempts)))
