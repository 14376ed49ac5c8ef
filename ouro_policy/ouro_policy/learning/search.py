"""Finds a teacher's numbers on the task's own reward, by CMA-ES (Hansen and Ostermeier, 2001)."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np
from cmaes import CMA

from ouro_common.arrays import Array
from ouro_policy.environments.episodes import Episodes, unseen_seed
from ouro_policy.observation import published_frame
from ouro_policy.tasks.gaits import GaitFamily, Teacher
from ouro_policy.tasks.task import Task, steps_of
from ouro_sim.robots import Conditions

POPULATION = 64
_BUILDS = 2
_SECONDS = 4.0
_MAX_AMPERES = 2.3  # A weak build peaks a quarter above this mean, and must not be stopped.
_MAX_REACHES = 5.0  # No number strays further from its guess.
_EXCESS_COST = 4.0  # An ampere too many costs this many of the generation's spreads of reward.


def search(
    family: GaitFamily,
    task: Task,
    conditions: Conditions,
    generations: int,
    seed: int = 0,
    threads: int | None = None,
    engine: str = "fast",
    builds: int = _BUILDS,
    amperes: float = _MAX_AMPERES,
    on_generation: Callable[[float], bool | None] = lambda earned: None,
) -> Array:
    """Return the numbers of the family's gait that earns most at a mean current under `amperes`.

    All candidates of a generation meet the same builds, and each generation meets new ones.
    `on_generation` is given the median reward for one step, and may return True to stop.
    """
    # On terrain, a gait has to be followed all the way.
    seconds = task.seconds if task.terrain else min(task.seconds, _SECONDS)
    task = replace(task, frame=published_frame, seconds=seconds)
    random, ids = np.random.default_rng(seed), np.arange(POPULATION * builds)
    origin = np.zeros(len(family.guess))
    optimiser = CMA(origin, 1.0, population_size=POPULATION, seed=int(random.integers(2**32)))

    def numbers_at(points: Array) -> Array:
        return family.guess + family.reach * np.clip(points, -_MAX_REACHES, _MAX_REACHES)

    episodes = Episodes(task, len(ids), threads, conditions.ranges.design, engine)
    with closing(episodes.robots):
        for _ in range(generations):
            points = np.array([optimiser.ask() for _ in range(POPULATION)])
            seeds = [unseen_seed(random) for _ in range(builds)]
            episodes.reset(ids, seeds * POPULATION, conditions)
            results = _try(episodes, family.teacher(numbers_at(points)))
            earned, current = (each.reshape(POPULATION, builds).mean(axis=1) for each in results)
            excess = np.square(np.maximum(np.abs(points) - _MAX_REACHES, 0)).mean(axis=1)
            excess += np.maximum(current - amperes, 0) * task.limits_current
            costs = _EXCESS_COST * earned.std() * excess - earned
            optimiser.tell(list(zip(points, costs, strict=True)))
            if on_generation(float(np.median(earned))):
                break
    return numbers_at(optimiser.mean)


def _try(episodes: Episodes, teacher: Teacher) -> tuple[Array, Array]:
    """Return each robot's mean reward over a whole episode, and its mean current until it ended."""
    count, steps = episodes.robots.count, steps_of(episodes.task)
    going, (earned, charge, lived) = np.ones(count, bool), np.zeros((3, count))
    for _ in range(steps):
        outcome = episodes.step(teacher(episodes.frames.observations()))
        earned += going * outcome.reward
        charge += going * outcome.step.current
        lived += going
        going &= ~(outcome.terminated | outcome.diverged)
    return earned / steps, charge / lived
