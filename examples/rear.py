"""A task of your own: rear the head to a commanded height, as a cobra does.

    ouro train examples/rear.py
    ouro run examples/rear.py --policy runs/rear-1 --goal height=0.12 --duration 4

Every field has one row for each simulated robot, so plain NumPy arithmetic serves them all.
"""

import numpy as np

from ouro_policy import Step, Task


def miss(step: Step) -> np.ndarray:
    return np.abs(step.head[:, 2] - step.goal[:, 0])


TASK = Task(
    start="flat",
    goal={"height": (0.03, 0.13)},  # metres
    reward={
        "height": lambda step: 1.0 - 20.0 * miss(step),
        "tail_down": lambda step: 0.2 * step.touching[:, :3].any(axis=1),
        "current": lambda step: -0.2 * step.current,
        "jerk": lambda step: -0.1 * step.jerk,
    },
    metrics={"miss": miss},
    ending=lambda step: step.latched,
)
