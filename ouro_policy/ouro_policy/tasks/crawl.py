"""Crawling forward as an open strap."""

import math

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_policy.behaviors import scripts
from ouro_policy.tasks.recipe import Recipe, previous_actions
from ouro_policy.tasks.step import TIPPING_COST
from ouro_policy.tasks.task import Task
from ouro_policy.tasks.terms import Terms, constant

_SCALE = 0.80
# One stride, from a CMA-ES search for distance at about 1.9 A. A joint's column has its mean, and
# the cosine and sine of two harmonics, in radians. Beyond the actions' range it is clipped.
_STRIDE_HZ = 0.66
_HARMONICS = np.array(
    [
        [0.38, 0.55, -0.23, -0.31, -0.06, -0.3, 0.43, 0.97],
        [1.15, 1.06, 0.57, -0.44, -0.97, -0.68, -0.01, -0.59],
        [0.69, 1.34, 1.69, 1.32, 0.32, -0.78, 0.03, -0.3],
        [-0.44, -0.2, 0.16, 0.21, 0.21, 0.02, -0.01, 0.07],
        [-0.05, -0.13, -0.64, -0.38, 0.55, 0.52, -0.03, 0.19],
    ]
)
_PHASES = np.linspace(0, math.tau, 360, endpoint=False)
_EASING = 0.12  # One step goes this share of the way onto the stride.

published_reward = Terms(
    speed=lambda step: 6.0 * np.clip(step.speed, -0.3, 0.3),
    current=lambda step: -0.03 * step.current,
    jerk=lambda step: -0.02 * step.jerk,
    latching=lambda step: -2.0 * step.latched,
    tipping=lambda step: -TIPPING_COST * step.tipped,
)
# Current is priced at what the teacher's last ampere buys, so that PPO keeps to its pace.
training_reward = Terms(
    alive=constant(3.0),
    speed=lambda step: 8.0 * np.clip(step.speed, -0.6, 0.6),
    current=lambda step: -1.6 * step.current,
    drift=lambda step: -1.0 * np.abs(step.side_speed),
    jerk=lambda step: -0.02 * step.jerk,
    lean=lambda step: -2.0 * step.lean**2,
    failure=lambda step: -20.0 * (step.latched | step.tipped),
)


def _stride(phases: Array) -> Array:
    waves = [wave(harmonic * phases) for harmonic in (1, 2) for wave in (np.cos, np.sin)]
    return np.clip(np.column_stack([np.ones_like(phases), *waves]) @ _HARMONICS / _SCALE, -1, 1)


def travelling_hump(observations: Array) -> Array:
    """Run one slow hump, deepest at the tail. From nothing, PPO learns only to lie still.

    Its clock is the moment of the stride that the previous action most resembles.
    """
    previous, stride = previous_actions(observations), _stride(_PHASES)
    # The weaker the previous action, the more it is taken for the start.
    weakness = np.maximum(1 - np.linalg.norm(previous, axis=1, keepdims=True), 0)
    likeness = (previous + weakness * stride[0]) @ (stride.T / np.linalg.norm(stride, axis=1))
    now = likeness.argmax(axis=1)
    ahead = _stride(_PHASES[now] + math.tau * _STRIDE_HZ * CONTROL_PERIOD)
    return ahead + (1 - _EASING) * (previous - stride[now])


_QUICK = Recipe(
    steps=40_000,
    reward=training_reward,
    teacher=travelling_hump,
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
    scale=_SCALE,
    ends_when_latch_is=True,
    reward=published_reward,
    recipes={
        "quick": _QUICK,
        "thorough": _QUICK.hardened(steps=60_000, envs=64, batch_size=512, hardship_share=0.0),
        "published": Recipe.published(2_000_000, published_reward),
    },
    script=scripts.wave,
    published={"distance_mean": "no policy; the wave, 0.19 m in 6 s"},
)
