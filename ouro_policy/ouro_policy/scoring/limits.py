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
from ouro_policy.tasks import bite, crawl, roll

NEAR_STOP = END_STOP - math.radians(2)

# Each behavior has an episode to be tried in, and the largest angle published for it, in degrees.
EPISODES = {
    roll.TASK.name: (roll.TASK, 88),
    bite.TASK.name: (bite.TASK, 81),
    crawl.TASK.name: (crawl.TASK, None),
    "scripted_bite": (bite.TASK, 54),
    "wave": (replace(crawl.TASK, seconds=6.0), 46),
    "cobra": (replace(crawl.TASK, seconds=4.0), 47),
    "open": (replace(roll.TASK, seconds=12.0, ends_when_latch_is=None), 90),
}


def limit_rows(bench: Bench, repertoire: Repertoire) -> Iterator[dict[str, Any]]:
    """Yield each behavior's largest true angles, servo plus backlash, on any of the builds."""
    for row, (name, (task, _)) in enumerate(EPISODES.items()):
        part = bench.part(row, len(EPISODES))
        attempts = run_attempts(part, task, partial(repertoire.create, name))
        largest = np.max([attempt.peak_angles for attempt in attempts], axis=0)
        yield {
            "behavior": name,
            "builds": bench.builds,
            "largest_angles": largest.tolist(),
            "near_stop": bool(largest.max() >= NEAR_STOP),
        }
