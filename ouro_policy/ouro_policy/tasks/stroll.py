"""The original's slow and cool wheel. A designed gait does it unless a policy is named."""

from dataclasses import replace
from functools import partial

from ouro_policy.behaviors.registry import STROLL_SPEED
from ouro_policy.tasks import roll
from ouro_policy.tasks.recipe import FastSettings, Recipe
from ouro_policy.tasks.terms import Terms, constant

published_reward = roll.published_terms(top_speed=STROLL_SPEED, current_price=0.80)

# At this price on current, a wheel that has not been taught to roll stands still.
_QUICK = replace(
    roll.TASK.recipes["thorough"],
    steps=300_000,
    fast=FastSettings(2**19, rollout_steps=32),
    reward=Terms(published_reward, alive=constant(1.0)),
    teacher=partial(roll.leaning_oval, throttle=0.6),
    budget=None,
    finishing_steps=2**14,
    untaught=None,
)

TASK = replace(
    roll.TASK,
    name="stroll",
    reward=published_reward,
    recipes={
        "quick": _QUICK,
        "thorough": replace(_QUICK, steps=900_000, fast=FastSettings(2**21, rollout_steps=32)),
        "published": Recipe.published(2_000_000, published_reward),
    },
    published={},
)
