"""Crawl either way as fast as it can, paid in centimetres. Nothing here charges for current."""

import numpy as np

from ouro_policy import Step, Task


def pace(step: Step) -> np.ndarray:
    return np.sign(step.goal[:, 0]) * step.speed


TASK = Task(
    goal={"way": (-1, 1)},
    reward={"pace": lambda step: 100 * pace(step), "alive": lambda step: 3.0 * ~step.latched},
    metrics={"pace": pace},
    ends_when_latch_is=True,
)
