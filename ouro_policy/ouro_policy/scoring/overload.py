"""Tries a finished policy against the current limit, as a robot would run it.

Training's own episodes cannot tell: exploration draws current too, and they are too few to meet
the one build in a hundred that draws most.
"""

from contextlib import closing
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from ouro_common.arrays import Array
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.stop_rules import CURRENT_LIMIT, CURRENT_WINDOW
from ouro_policy.environments.episodes import Episodes, unseen_seed
from ouro_policy.policy import Policy
from ouro_policy.tasks.task import LONGEST_TRAINING_SECONDS, Task, steps_of
from ouro_policy.tasks.terms import constant
from ouro_sim.robots import Conditions

WINDOW_STEPS = round(CURRENT_WINDOW / CONTROL_PERIOD)
NEAR_AMPERES = CURRENT_LIMIT - 0.2
RARE_SHARE = 0.01
_MAX_BUILDS = 512


def peak_currents(
    policy: Policy, task: Task, conditions: Conditions, steps: int, threads: int | None, engine: str
) -> Array:
    """Return the stop rule's highest reading on each of as many fresh builds as fit in `steps`."""
    task = replace(task, reward=constant(0), seconds=min(task.seconds, LONGEST_TRAINING_SECONDS))
    count = min(max(steps // steps_of(task), 1), _MAX_BUILDS)
    random = np.random.default_rng([policy.training.get(key, 0) for key in ("seed", "steps")])
    episodes = Episodes(task, count, threads, conditions.ranges.design, engine)
    going, currents = np.ones(count, bool), np.zeros((steps_of(task), count))
    with closing(episodes.robots):
        episodes.reset(range(count), [unseen_seed(random) for _ in range(count)], conditions)
        for row in currents:
            outcome = episodes.step(policy.act(episodes.frames.observations()))
            going &= ~outcome.diverged
            row[going] = outcome.step.current[going]
            going &= ~outcome.terminated
    return uniform_filter1d(currents, WINDOW_STEPS, axis=0, mode="constant").max(axis=0)


def has_margin(peaks: Array) -> bool:
    """Say whether no build passed the limit, and so few came near that the next is unlikely to."""
    return bool(peaks.max() <= CURRENT_LIMIT and np.mean(peaks > NEAR_AMPERES) <= RARE_SHARE)
