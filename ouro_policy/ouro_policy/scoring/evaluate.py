"""A task's score."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ouro_core.errors import OuroError
from ouro_policy import scripts
from ouro_policy.behaviors import Behavior, Learned, Scripted
from ouro_policy.custom import frame_function_for
from ouro_policy.policy import Policy
from ouro_policy.scoring.trials import DIVERGED, Bench, Trial, last_seconds, run_trials
from ouro_policy.tasks import task_named

SCRIPTS = {"roll": scripts.wheel, "bite": scripts.bite, "crawl": scripts.wave}
HOLD_SECONDS = 2.0


def contender(
    task: str, policy: str | Path | None, custom: str | Path | None = None
) -> Callable[[], Behavior]:
    """`policy` is a shipped name, a file or "scripted"; None is the task's shipped policy."""
    if policy == "scripted":
        return partial(Scripted, SCRIPTS[task])
    loaded = Policy.load(policy or task)
    if loaded.task != task:
        raise OuroError(f"{policy} is a {loaded.task} policy. Give one for {task}.")
    return partial(Learned, loaded, lambda: 1.0, frame_function_for(loaded, custom))


def evaluate(bench: Bench, task: str, create: Callable[[], Behavior]) -> dict[str, Any]:
    trials = run_trials(bench, task_named(task), create)
    score = {"task": task, **summarise(trials)}
    if task == "bite":
        holding = [last_seconds(trial, HOLD_SECONDS) for trial in trials if trial.latched]
        score["hold_current_mean"] = float(np.mean(holding)) if holding else None
        score["hold_current_max"] = max(holding, default=None)
    return score


def summarise(trials: list[Trial]) -> dict[str, Any]:
    distances = [trial.distance for trial in trials]
    loads = np.array([trial.load for trial in trials])
    return {
        "builds": len(trials),
        "distance_mean": float(np.mean(distances)),
        "distance_p5": float(np.percentile(distances, 5)),
        "distance_min": min(distances),
        "current_mean": float(np.nanmean([trial.current for trial in trials])),
        "load_mean": float(loads.mean()),
        "load_worst": float(loads.max(axis=1).mean()),
        "latched": sum(trial.latched for trial in trials),
        "tipped": sum(trial.tipped for trial in trials),
        "safety_stops": sum(trial.safety_stop for trial in trials),
        "diverged": sum(trial.ending == DIVERGED for trial in trials),
    }
