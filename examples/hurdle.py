"""Roll over a sill, which training raises to 25 mm as the policy learns to cross it."""

import numpy as np

from ouro_policy import Task

TASK = Task(
    start="wheel",
    scale=0.6,
    seconds=5,
    terrain=[{"kind": "sill", "at_m": [0.5, 0.8], "height_m": 0.025, "length_m": 0.08}],
    curriculum=lambda step: step.position[:, 0] > 1.1,
    reward={
        "speed": lambda step: 2 * np.clip(step.speed, -0.4, 0.6),
        "bursting": lambda step: -20 * ~step.latched,
    },
    metrics={"height": lambda step: step.height},
    ends_when_latch_is=False,
)
