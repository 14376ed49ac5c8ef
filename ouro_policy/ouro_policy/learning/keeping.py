"""After fine-tuning, the run's policy is the better of the new one and the one it began from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np

from ouro_common.files import write_file
from ouro_core.control import GAVE_UP
from ouro_core.profile import RobotProfile
from ouro_policy.learning.runs import TrainingRun
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import COMPLETED, Attempt, Bench, run_attempts, unaided
from ouro_policy.tasks import TASKS
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC, REFERENCE, load_world

_STEPS_PER_BUILD = 5_000  # So the comparison takes about a sixth as many steps as the training.
_MIN_BUILDS = 4
_MAX_BUILDS = 100
_FIRST_SEED = 2**36  # This is above the seeds that people score on, and below training's.
_WORST_BUILD_TOLERANCE = 0.1  # The worst build may get worse by this share.
_MERITS = {"m": "distance", "s latched": "latched_seconds", "return": "total_reward"}


@dataclass(frozen=True)
class Standing:
    """A policy on the builds of one comparison.

    Attributes:
        mean: The builds' mean merit. That is the distance; for a task that ends in a hold, the
            seconds latched; and for one with a goal or a reward of the user's, the return.
        worst: The lowest merit. A build that only needed a nudge lowers the mean, but not this.
        failures: How many of the other builds did not complete their run.
    """

    mean: float
    worst: float
    failures: int

    def beats(self, other: "Standing") -> bool:
        """Say whether the mean is better, with no more failures and no much worse build."""
        keeps_worst = self.worst >= other.worst - _WORST_BUILD_TOLERANCE * abs(other.worst)
        return self.mean > other.mean and keeps_worst and self.failures <= other.failures


@dataclass(frozen=True)
class FineTuningResult:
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
    as_published: bool = False,
) -> FineTuningResult:
    """Run both policies on the same fresh builds of the run's robot, and keep the better.

    They run under the safety rules, in `realistic` unless the run names a world. `as_published`
    gives `reference` with no safety rules.
    """
    settings = run.settings
    ranges = RobotProfile(**settings.robot or {}).ranges()
    world = REFERENCE if as_published else load_world(settings.world or REALISTIC)
    builds = int(np.clip(steps // _STEPS_PER_BUILD, _MIN_BUILDS, _MAX_BUILDS))
    seed = _FIRST_SEED + _MAX_BUILDS * (settings.seed + steps)
    bench = Bench(
        builds, seed, Conditions(world, ranges), not as_published, threads, on_progress=on_progress
    )
    write_file(run.fine_tuned, run.policy.read_bytes())
    repertoire = Repertoire(custom=custom, behavior=settings.task)
    task = repertoire.task()
    is_ours = task.name in TASKS and task.reward is TASKS[task.name].reward and not task.goal
    unit = "return" if not is_ours else "s latched" if task.hold_seconds else "m"
    initial = _standing(bench.part(0, 2), repertoire, run.initial, unit)
    fine_tuned = _standing(bench.part(1, 2), repertoire, run.fine_tuned, unit)
    if not (is_better := fine_tuned.beats(initial)):
        write_file(run.policy, run.initial.read_bytes())
    return FineTuningResult(
        "fine_tuned" if is_better else "initial", builds, unit, initial, fine_tuned
    )


def _standing(bench: Bench, repertoire: Repertoire, policy: Path, unit: str) -> Standing:
    repertoire.choose(policy)
    task = repertoire.task()
    attempts = run_attempts(bench, task, unaided(repertoire, task.name))
    judged = [each for each in attempts if not _only_needs_a_nudge(each, bench, repertoire)]
    merit = attrgetter(_MERITS[unit])
    return Standing(
        mean=float(np.mean(list(map(merit, attempts)))),
        worst=float(min(map(merit, judged or attempts))),
        failures=sum(attempt.outcome != COMPLETED for attempt in judged),
    )


def _only_needs_a_nudge(attempt: Attempt, bench: Bench, repertoire: Repertoire) -> bool:
    """Say whether a run that gave up would have completed on a robot, which nudges a stuck wheel.

    That befalls a good policy on about one build in a hundred, so as a veto it would be chance.
    """
    if attempt.outcome != GAVE_UP:
        return False
    alone, task = Bench(1, attempt.sim.seed, bench.conditions, bench.safety), repertoire.task()
    (nudged,) = run_attempts(alone, task, partial(repertoire.create, task.name))
    return nudged.outcome == COMPLETED
