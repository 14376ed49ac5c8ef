"""Crawling forward as an open strap."""

import math

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_description.body import JOINT_COUNT
from ouro_policy import scripts
from ouro_policy.behaviors import WhileLatchIs
from ouro_policy.tasks.recipe import Budget, Recipe, previous_phasor
from ouro_policy.tasks.step import TIPPING_COST, Step
from ouro_policy.tasks.task import Task

_SCALE = 0.80
# From a cross-entropy search for distance at about 1.9 A.
_WAVE_HZ = 0.71
_WAVE_DEPTHS = np.array([1.12, 1.06, 0.98, 0.88, 0.77, 0.63, 0.47, 0.3]) / _SCALE
_WAVE = _WAVE_DEPTHS * np.exp(-0.87j * np.arange(JOINT_COUNT))


def published_reward(step: Step) -> Array:
    return (
        6.0 * np.clip(step.speed, -0.3, 0.3)
        - 0.03 * step.current
        - 0.02 * step.jerk
        - 2.0 * step.latched
        - TIPPING_COST * step.tipped
    )


def training_reward(step: Step) -> Array:
    # At any flat price for current, either leaping or lying still pays better than crawling.
    straining = np.maximum(step.current - 2.4, 0)
    return (
        8.0 * np.clip(step.speed, -0.4, 0.4)
        - 1.5 * straining
        - 1.0 * np.abs(step.side_speed)
        - 0.02 * step.jerk
        - 2.0 * step.lean**2
        - 20.0 * (step.latched | step.tipped)
    )


def travelling_hump(observations: Array) -> Array:
    """One slow hump, deepest at the tail. From nothing, PPO learns only to lie still."""
    unclipped = _WAVE_DEPTHS < 1
    previous = previous_phasor(observations, _WAVE * unclipped)
    size = 0.7 * np.abs(previous) + 0.3
    phase = np.angle(previous) + 2 * math.pi * _WAVE_HZ * CONTROL_PERIOD
    return np.outer(size * np.exp(1j * phase), _WAVE).real


_QUICK = Recipe(
    steps=250_000,
    reward=training_reward,
    teacher=travelling_hump,
    gamma=0.99,
    gae_lambda=0.95,
    learning_rate=(2e-4, 1e-5),
    log_std=-3.1,
    log_std_ceiling=((0.0, -3.1), (0.6, -3.4)),
    budget=Budget(2.18, start_price=0.0, lowest_price=0.0, highest_price=0.4),
)

TASK = Task(
    name="crawl",
    start="flat",
    seconds=8.0,
    centre=0.0,
    scale=_SCALE,
    ends_when_latch_is=True,
    reward=published_reward,
    recipes={
        "quick": _QUICK,
        "thorough": _QUICK.hardened(steps=350_000, hardship_share=0.0),
        "published": Recipe.published(2_000_000, published_reward),
    },
    script=scripts.wave,
    behavior=lambda create: WhileLatchIs(False, create()),
    published={"distance_mean": "no policy; the wave, 0.19 m in 6 s"},
)
