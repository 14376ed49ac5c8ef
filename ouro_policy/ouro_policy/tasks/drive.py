"""Rolling at a commanded speed. A designed gait does it unless a policy is named."""

import numpy as np

from ouro_core.backend import Array
from ouro_policy.behaviors import scripts
from ouro_policy.behaviors.drive import WHEEL_TOP_SPEED
from ouro_policy.tasks import roll
from ouro_policy.tasks.recipe import FastSettings, Recipe
from ouro_policy.tasks.task import Task
from ouro_policy.tasks.terms import Terms, constant

reward = Terms(
    alive=constant(2.0),
    speed_error=lambda step: -5.0 * np.abs(step.speed - step.goal[:, 0]),
    current=lambda step: -0.25 * step.current,
    jerk=lambda step: -0.02 * step.jerk,
    strain=lambda step: -1.0 * step.strain**2,
    overbend=lambda step: -2.0 * step.overbend,
    failure=lambda step: -40.0 * (step.tipped | ~step.latched),
)


def throttled_oval(observations: Array) -> Array:
    """Lean the roll's teacher as far as the speed is short of the goal."""
    goal = WHEEL_TOP_SPEED * observations[:, -1]
    shortfall = goal - roll.sensed_speed(observations)
    return roll.leaning_oval(observations, np.clip(1.3 * goal + 2.5 * shortfall, -1.0, 1.0))


_QUICK = Recipe(
    steps=400_000,
    reward=reward,
    fast=FastSettings(2**20),
    teacher=throttled_oval,
    episode_seconds=6.0,
    learning_rate=(3e-4, 2e-5),
    log_std=-2.2,
    log_std_ceiling=((0.0, -2.2), (0.7, -3.0)),
)

TASK = Task(
    name="drive",
    start="wheel",
    seconds=12.0,
    centre=roll.TASK.centre,
    scale=roll.TASK.scale,
    ends_when_latch_is=False,
    reward=reward,
    recipes={
        "quick": _QUICK,
        "thorough": _QUICK.hardened(steps=1_500_000, fast=FastSettings(2**22)),
    },
    script=scripts.wheel,
    goal={"speed": (-WHEEL_TOP_SPEED, WHEEL_TOP_SPEED)},
)
