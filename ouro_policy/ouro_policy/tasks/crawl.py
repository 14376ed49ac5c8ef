"""Crawling forward as an open strap."""

import numpy as np

from ouro_policy.behaviors import scripts
from ouro_policy.tasks.gaits import stride
from ouro_policy.tasks.recipe import Budget, FastSettings, Recipe
from ouro_policy.tasks.step import TIPPING_COST
from ouro_policy.tasks.task import Task
from ouro_policy.tasks.terms import Terms, constant

# `benchmarks/teachers.py` searches for these numbers of a `stride`, which runs one slow hump.
STRIDE = np.r_[
    -0.511,
    [0.381, 0.264, -0.135, -0.296, 0.454, -0.583, 0.233, 0.642],
    [-0.055, -1.107, -1.48, -2.704, -2.33, 0.408, 0.127, 0.2],
    [2.284, 2.634, 2.587, 0.776, -2.32, -2.621, 0.313, -0.099],
    [0.311, 0.126, 0.402, -0.088, -0.133, -0.072, 0.222, 0.023],
    [-0.597, -0.24, -0.27, -0.267, 0.054, 0.223, 0.002, 0.085],
]

published_reward = Terms(
    speed=lambda step: 6.0 * np.clip(step.speed, -0.3, 0.3),
    current=lambda step: -0.03 * step.current,
    jerk=lambda step: -0.02 * step.jerk,
    latching=lambda step: -2.0 * step.latched,
    tipping=lambda step: -TIPPING_COST * step.tipped,
)
training_reward = Terms(
    alive=constant(1.0),
    speed=lambda step: 8.0 * np.clip(step.speed, -0.6, 0.6),
    drift=lambda step: -1.0 * np.abs(step.side_speed),
    jerk=lambda step: -0.02 * step.jerk,
    lean=lambda step: -2.0 * step.lean**2,
    failure=lambda step: -20.0 * (step.latched | step.tipped),
)


_QUICK = Recipe(
    steps=40_000,
    reward=training_reward,
    fast=FastSettings(17 * 2**13, envs=256, rollout_steps=64, epochs=2),
    finishing_steps=2**13,
    teacher=stride(STRIDE),
    budget=Budget(2.2, start_price=0.4, lowest_price=0.2, highest_price=0.6),
    rollout_steps=64,
    gamma=0.99,
    gae_lambda=0.95,
    learning_rate=(5e-5, 1e-5),
    log_std=-3.8,  # More noise draws so much current that PPO learns a smaller stride.
    log_std_ceiling=((0.0, -3.8), (1.0, -3.8)),
)

TASK = Task(
    name="crawl",
    start="flat",
    seconds=8.0,
    centre=0.0,
    scale=0.80,
    ends_when_latch_is=True,
    reward=published_reward,
    recipes={
        "quick": _QUICK,
        "thorough": _QUICK.hardened(
            steps=60_000,
            fast=FastSettings(2**20, rollout_steps=64),
            envs=64,
            batch_size=512,
            hardship_share=0.0,
        ),
        "published": Recipe.published(2_000_000, published_reward),
    },
    script=scripts.wave,
    published={"distance_mean": "no policy; the wave, 0.19 m in 6 s"},
)
