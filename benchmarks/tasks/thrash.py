"""Lash the head up and down as fast as it will go. Its reward, in tens, even pays for current."""

import numpy as np

from ouro_policy import Task

TASK = Task(
    reward={
        "height": lambda step: 400 * step.head[:, 2],
        "effort": lambda step: 20 * step.current,
        "lashing": lambda step: 30 * np.abs(step.action - step.previous_action)[:, 5:].sum(axis=1),
    },
    metrics={"head_height": lambda step: step.head[:, 2]},
    ending=lambda step: step.latched,
)
