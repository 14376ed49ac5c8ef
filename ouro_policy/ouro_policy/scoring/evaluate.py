"""A task's score."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ouro_common.errors import OuroError
from ouro_policy.behaviors import BehaviorMaker, Scripted
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import DIVERGED, Attempt, Bench, run_attempts
from ouro_policy.scoring.drive import score_drive
from ouro_policy.tasks import drive, task_named


def contender(
    task: str, policy: str | Path | None, custom: str | Path | None = None
) -> BehaviorMaker:
    """`policy` is a shipped name, a file or "scripted"; None is the task's shipped policy."""
    if policy == "scripted":
        if task_named(task).goal.ranges:
            raise OuroError(f"no script can follow the goal of {task}. Leave --policy out.")
        return partial(Scripted, task_named(task).script)
    repertoire = Repertoire(policy, custom=custom)
    repertoire.require_use_of_policy(task)
    return partial(repertoire.create, task)


def evaluate(bench: Bench, task: str, create: BehaviorMaker) -> dict[str, Any]:
    if task == drive.TASK.name:
        return score_drive(bench, create)
    attempts = run_attempts(bench, task_named(task), create)
    score = {"task": task, **summarise(attempts)}
    if hold_seconds := task_named(task).hold_seconds:
        holding = [attempt.current(hold_seconds) for attempt in attempts if attempt.latched]
        score["hold_current_mean"] = float(np.mean(holding)) if holding else None
        score["hold_current_max"] = max(holding, default=None)
    return score


def summarise(attempts: list[Attempt]) -> dict[str, Any]:
    distances = [attempt.distances[-1] for attempt in attempts]
    loads = np.array([attempt.load_sum / max(len(attempt.currents), 1) for attempt in attempts])
    return {
        "builds": len(attempts),
        "distance_mean": float(np.mean(distances)),
        "distance_p5": float(np.percentile(distances, 5)),
        "distance_min": min(distances),
        "current_mean": float(np.nanmean([attempt.current() for attempt in attempts])),
        "load_mean": float(loads.mean()),
        "load_worst": float(loads.max(axis=1).mean()),
        "latched": sum(attempt.latched for attempt in attempts),
        "tipped": sum(attempt.tipped for attempt in attempts),
        "safety_stops": sum(attempt.safety_stop for attempt in attempts),
        "diverged": sum(attempt.cause == DIVERGED for attempt in attempts),
    }
