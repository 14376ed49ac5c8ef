"""Rock to and fro as a wheel, as fast as it can. Nothing here charges for current."""

import numpy as np

from ouro_policy import Task

TASK = Task(
    start="wheel",
    reward={
        "pace": lambda step: 4 * np.abs(step.speed),
        "straying": lambda step: -np.minimum(3 * np.abs(step.links[..., 0].mean(axis=1)), 2),
        "latch": lambda step: np.where(step.latched, 1, -20),
    },
    metrics={"pace": lambda step: np.abs(step.speed)},
    ends_when_latch_is=False,
)
