"""Scores the act, by how many builds get through each of its stages."""

from collections import Counter
from dataclasses import replace
from typing import Any, cast

from ouro_core.control import FINISHED
from ouro_policy.behaviors.act import BITE, OPEN, ROLL, Act
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import Attempt, Bench, run_attempts, unaided
from ouro_policy.scoring.intervals import mean_of
from ouro_policy.scoring.moments import Moments
from ouro_policy.tasks import bite

_EPISODE = replace(bite.TASK, seconds=60.0)
PUBLISHED = {"bitten": "20/20", "rolled": "20/20", "roll_mean": "2.22 m", "completed": "17/20"}


def score_act(bench: Bench, repertoire: Repertoire) -> tuple[dict[str, Any], Moments]:
    """Return the act's score, and the first build's run."""
    distances: dict[int, dict[str, float]] = {}  # Each seed has one for the end of each stage.
    moments = Moments(bench.seed)

    def watch(attempt: Attempt) -> None:
        stage = cast(Act, attempt.behavior).stage
        distances.setdefault(attempt.sim.seed, {})[stage] = attempt.distance
        moments.note(attempt, stage)

    attempts = run_attempts(bench, _EPISODE, unaided(repertoire, "act"), watch)
    rolls = [ends[ROLL] - ends[BITE] for ends in distances.values() if ROLL in ends]
    failed = [attempt for attempt in attempts if attempt.cause != FINISHED or attempt.latched]
    reasons = Counter(
        f"{cast(Act, attempt.behavior).stage}: {'tipped' if attempt.tipped else attempt.cause}"
        for attempt in failed
    )
    score = {
        "builds": len(attempts),
        "bitten": len(rolls),
        "rolled": sum(OPEN in ends for ends in distances.values()),
        "completed": len(attempts) - len(failed),
        "roll_mean": mean_of(rolls),
        "safety_stops": sum(attempt.safety_stop for attempt in attempts),
        "failures": dict(reasons),
    }
    return score, moments
