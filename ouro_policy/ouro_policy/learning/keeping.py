"""After fine-tuning, the run's policy is the better of the new one and the one it began from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from ouro_common.files import write_file
from ouro_core.control import GAVE_UP
from ouro_policy.learning.runs import TrainingRun
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import COMPLETED, Attempt, Bench, run_attempts, unaided
from ouro_policy.scoring.compare import HIGHER, LOWER, Difference, difference
from ouro_policy.tasks import TASKS
from ouro_sim.world import REFERENCE

_STEPS_PER_BUILD = 12_000  # So the comparison takes about as long as the training.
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

    def is_as_safe_as(self, other: "Standing") -> bool:
        """Say whether it has no more failures, and no much worse build."""
        keeps_worst = self.worst >= other.worst - _WORST_BUILD_TOLERANCE * abs(other.worst)
        return keeps_worst and self.failures <= other.failures


@dataclass(frozen=True)
class FineTuningResult:
    """The two policies, and how the fine-tuned one differs from the initial one, build by build.

    Attributes:
        kept: "fine_tuned" or "initial".
        difference: In merit.
        soundness: In the share of builds that did not fail.
    """

    kept: str
    builds: int
    unit: str
    initial: Standing
    fine_tuned: Standing
    difference: Difference
    soundness: Difference


def is_better(merit: Difference, soundness: Difference) -> bool:
    """Say whether either measure rose by more than noise, while neither fell so."""
    verdicts = merit.verdict, soundness.verdict
    return HIGHER in verdicts and LOWER not in verdicts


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
    conditions = settings.conditions("realistic")
    conditions = replace(conditions, world=REFERENCE) if as_published else conditions
    builds = int(np.clip(steps // _STEPS_PER_BUILD, _MIN_BUILDS, _MAX_BUILDS))
    seed = _FIRST_SEED + _MAX_BUILDS * (settings.seed + steps)
    bench = Bench(builds, seed, conditions, not as_published, threads, on_progress=on_progress)
    write_file(run.fine_tuned, run.policy.read_bytes())
    repertoire = Repertoire(custom=custom, behavior=settings.task)
    task = repertoire.task()
    is_ours = task.name in TASKS and task.reward is TASKS[task.name].reward and not task.goal
    unit = "return" if not is_ours else "s latched" if task.hold_seconds else "m"
    (initial, *before), (fine_tuned, *after) = (
        _standing(bench.part(index, 2), repertoire, policy, unit)
        for index, policy in enumerate((run.initial, run.fine_tuned))
    )
    merit, soundness = (cast(Difference, each) for each in map(difference, before, after))
    if not (keeps := is_better(merit, soundness) and fine_tuned.is_as_safe_as(initial)):
        write_file(run.policy, run.initial.read_bytes())
    kept = "fine_tuned" if keeps else "initial"
    return FineTuningResult(kept, builds, unit, initial, fine_tuned, merit, soundness)


def _standing(
    bench: Bench, repertoire: Repertoire, policy: Path, unit: str
) -> tuple[Standing, list[Any], list[Any]]:
    """Score a policy. Return also each build's merit, and whether it was sound."""
    repertoire.choose(policy)
    task = repertoire.task()
    attempts = run_attempts(bench, task, unaided(repertoire, task.name))
    merits = [float(getattr(each, _MERITS[unit])) for each in attempts]
    excused = [_only_needs_a_nudge(each, bench, repertoire) for each in attempts]
    judged = [merit for merit, skip in zip(merits, excused, strict=True) if not skip]
    sound = [skip or a.outcome == COMPLETED for a, skip in zip(attempts, excused, strict=True)]
    standing = Standing(float(np.mean(merits)), min(judged or merits), sound.count(False))
    return standing, merits, sound


def _only_needs_a_nudge(attempt: Attempt, bench: Bench, repertoire: Repertoire) -> bool:
    """Say whether a run that gave up would have completed on a robot, which nudges a stuck wheel.

    That befalls a good policy on about one build in a hundred, so as a veto it would be chance.
    """
    if attempt.outcome != GAVE_UP:
        return False
    alone, task = Bench(1, attempt.sim.seed, bench.conditions, bench.safety), repertoire.task()
    (nudged,) = run_attempts(alone, task, partial(repertoire.create, task.name))
    return nudged.outcome == COMPLETED
