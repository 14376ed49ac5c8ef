"""Scores a task's behavior, or any other, over many builds."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ouro_common.errors import OuroError
from ouro_core.control import GAVE_UP
from ouro_policy.behaviors.parts import BehaviorMaker, Scripted
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import (
    DIVERGED,
    TASK_FAILED,
    Attempt,
    Bench,
    run_attempts,
    unaided,
)
from ouro_policy.scoring.drive import score_drive
from ouro_policy.scoring.intervals import mean_of
from ouro_policy.scoring.moments import Moments
from ouro_policy.tasks import TASKS, drive
from ouro_policy.tasks.task import Task
from ouro_policy.tasks.terms import constant

SCRIPTED = "scripted"
_DEFAULT_SECONDS = 8.0  # A behavior that has no task is tried for this long.


def maker_of(repertoire: Repertoire, policy: str | None) -> BehaviorMaker:
    """Return what runs the repertoire's task by a policy, or by its script if that is "scripted".

    None, or the task's own name, gives what ships for the task.
    """
    task = repertoire.task()
    if policy == SCRIPTED:
        if task.goal or not task.script:
            raise OuroError(f"no script can do {task.name}. Name another policy.")
        return partial(Scripted, task.script)
    repertoire.choose(None if policy == task.name and task.name in TASKS else policy, task.name)
    repertoire.require_use_of_policy(task.name)
    return unaided(repertoire, task.name)


def evaluate(bench: Bench, task: Task, create: BehaviorMaker) -> dict[str, Any]:
    if task.name == drive.TASK.name and not bench.goal:
        return score_drive(bench, create)
    attempts = run_attempts(bench, task, create)
    runs = [attempt.record() for attempt in attempts]
    score = {"task": task.name, **summarise(attempts)}
    score["return_mean"] = mean_of(attempt.total_reward for attempt in attempts)
    score["return_min"] = min(attempt.total_reward for attempt in attempts)
    if task.hold_seconds:
        holding = [attempt.current(task.hold_seconds) for attempt in attempts if attempt.latched]
        score["hold_current_mean"] = mean_of(holding)
        score["hold_current_max"] = max(holding, default=None)
    metrics = {name: mean_of(run["metrics"].get(name) for run in runs) for name in task.metrics}
    names = {name: None for run in runs for name in run["terms"]}
    terms = {name: mean_of(run["terms"].get(name) for run in runs) for name in names}
    return score | {"metrics": metrics, "terms": terms, "runs": runs}


def episode_of(repertoire: Repertoire, behavior: str, seconds: float | None = None) -> Task:
    """Return the behavior's task, or else one that only starts it in the right shape."""
    task = repertoire.tasks.get(behavior) or Task(
        name=behavior,
        reward=constant(0.0),
        start=repertoire.start_of(behavior),
        seconds=_DEFAULT_SECONDS,
    )
    return replace(task, seconds=seconds or task.seconds)


def demonstrate(bench: Bench, task: Task, create: BehaviorMaker) -> tuple[dict[str, Any], Moments]:
    """Return the score of any behavior, and the first build's run."""
    moments = Moments(bench.seed)
    attempts = run_attempts(bench, task, create, partial(moments.note, name=task.name))
    return {"behavior": task.name, **summarise(attempts)}, moments


def summarise(attempts: list[Attempt]) -> dict[str, Any]:
    distances = [attempt.distance for attempt in attempts]
    loads = np.array([attempt.loads() for attempt in attempts])
    return {
        "builds": len(attempts),
        "distance_mean": mean_of(distances),
        "distance_p5": float(np.percentile(distances, 5)),
        "distance_min": min(distances),
        "crouched_distance_mean": mean_of(each.crouched_distance for each in attempts),
        "current_mean": mean_of(attempt.current() for attempt in attempts),
        "load_mean": mean_of(loads.mean(axis=1)),
        "load_worst": mean_of(loads.max(axis=1)),
        "latched": sum(attempt.latched for attempt in attempts),
        "tipped": sum(attempt.tipped for attempt in attempts),
        "failed": sum(attempt.cause == TASK_FAILED for attempt in attempts),
        "gave_up": sum(attempt.outcome == GAVE_UP for attempt in attempts),
        "safety_stops": sum(attempt.safety_stop for attempt in attempts),
        "diverged": sum(attempt.cause == DIVERGED for attempt in attempts),
    }
