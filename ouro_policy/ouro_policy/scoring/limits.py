"""How near each behavior takes each joint to its end stop."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ouro_description.body import END_STOP
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import Bench, run_attempts
from ouro_policy.tasks import TASKS

NEAR_STOP = END_STOP - math.radians(2)

# The episode in which each behavior is tried.
_EPISODES = {
    **TASKS,
    "scripted_bite": TASKS["bite"],
    "wave": replace(TASKS["crawl"], seconds=6.0),
    "cobra": replace(TASKS["crawl"], seconds=4.0),
    "open": replace(TASKS["roll"], seconds=12.0, ends_when_latch_is=None),
}


def limit_rows(bench: Bench, repertoire: Repertoire) -> Iterator[dict[str, Any]]:
    """The largest true angle, servo plus backlash, on any of the builds."""
    for row, (name, task) in enumerate(_EPISODES.items()):
        attempts = run_attempts(
            bench.part(row, len(_EPISODES)), task, partial(repertoire.create, name)
        )
        largest = np.max([attempt.peak_angles for attempt in attempts], axis=0)
        yield {
            "behavior": name,
            "builds": bench.builds,
            "largest_angles": largest.tolist(),
            "near_stop": bool(largest.max() >= NEAR_STOP),
        }
