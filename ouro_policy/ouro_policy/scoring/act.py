"""The act's score: how many builds get through each of its stages."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ouro_core.body_state import BodyState
from ouro_policy.behaviors import Act
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.trials import FINISHED, Bench, Trial, run_trials
from ouro_policy.tasks import TASKS
from ouro_sim.robots import Robots

_EPISODE = replace(TASKS["bite"], seconds=30.0)


@dataclass(frozen=True)
class Moment:
    stage: str
    body: BodyState
    current: float


def score_act(bench: Bench, repertoire: Repertoire) -> tuple[dict[str, Any], list[Moment]]:
    """Also returns the first build's run, a moment for each control step."""
    distances: dict[int, dict[str, float]] = {}  # by seed, at the end of each stage reached
    moments: list[Moment] = []

    def watch(robots: Robots, trials: list[Trial]) -> None:
        for trial in trials:
            distances.setdefault(trial.seed, {})[cast(Act, trial.behavior).stage] = trial.distance
        first = trials[0]
        if first.seed == bench.seed and len(first.currents) > len(moments):
            stage = cast(Act, first.behavior).stage
            moments.append(Moment(stage, robots.body_state(0), first.currents[-1]))

    trials = run_trials(bench, _EPISODE, lambda: repertoire.create("act"), watch)
    rolls = [ends["roll"] - ends["bite"] for ends in distances.values() if "roll" in ends]
    failed = [trial for trial in trials if trial.ending != FINISHED or trial.latched]
    reasons = Counter(
        f"{cast(Act, trial.behavior).stage}: {'tipped' if trial.tipped else trial.ending}"
        for trial in failed
    )
    score = {
        "builds": len(trials),
        "bitten": len(rolls),
        "rolled": sum("open" in ends for ends in distances.values()),
        "completed": len(trials) - len(failed),
        "roll_mean": float(np.mean(rolls)) if rolls else None,
        "safety_stops": sum(trial.safety_stop for trial in trials),
        "failures": dict(reasons),
    }
    return score, moments
