"""Curling up from flat until the magnets close, and holding the wheel."""

import math

import numpy as np

from ouro_core.backend import Array
from ouro_policy.behaviors import scripts
from ouro_policy.tasks.recipe import FastSettings, Recipe
from ouro_policy.tasks.step import TIPPING_COST, Step
from ouro_policy.tasks.task import Task
from ouro_policy.tasks.terms import Terms

published_reward = Terms(
    closing=lambda step: 20.0 * step.gap_closed,
    snap=lambda step: 10.0 * step.snapped,
    holding=lambda step: 1.0 * step.latched,
    current=lambda step: -0.15 * step.current,
    jerk=lambda step: -0.01 * step.jerk,
    tipping=lambda step: -TIPPING_COST * step.tipped,
)
training_reward = Terms(
    closing=lambda step: 40.0 * step.gap_closed,
    holding=lambda step: 1.0 * step.latched,
    current=lambda step: -0.04 * step.current * ~step.latched,
    jerk=lambda step: -0.02 * step.jerk * ~step.latched,
    overbend=lambda step: -4.0 * step.overbend,
    tipping=lambda step: -20.0 * step.tipped,
)


def end_stop_penalty(step: Step) -> Array:
    """Charge for nearing the stop. It joins midway, as from the start it prevents latching."""
    # Offset and backlash add up to 8°, so asking for more than this risks the stop on some builds.
    overreach = np.maximum(TASK.centre + TASK.scale * step.action - math.radians(72), 0)
    return -4.0 * overreach.sum(axis=1) - 16.0 * step.overbend


_QUICK = Recipe(
    steps=400_000,
    reward=training_reward,
    fast=FastSettings(2**20),
    refinement=end_stop_penalty,
    log_std_ceiling=((0.2, -0.7), (1.0, -2.2)),
    realistic_share=0.6,
    hold_reflex=True,
    tries_current=False,  # Its behavior lets up before the limit, and then bites again.
)

TASK: Task = Task(
    name="bite",
    start="flat",
    seconds=6.0,
    centre=0.45,
    scale=1.10,
    ends_when_latch_is=None,
    reward=published_reward,
    recipes={
        "quick": _QUICK,
        "thorough": _QUICK.hardened(steps=900_000, fast=FastSettings(2**22)),
        "published": Recipe.published(900_000, published_reward),
    },
    script=scripts.bite,
    hold_seconds=2.0,
    published={"latched": "60/60; the script, 36/60"},
)
