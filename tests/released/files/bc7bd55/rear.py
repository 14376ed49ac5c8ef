import numpy as np

from ouro_policy import Step, Task


def reward(step: Step) -> np.ndarray:
    miss = np.abs(step.head[:, 2] - step.goal[:, 0])
    tail_down = step.touching[:, :3].any(axis=1)
    return 1.0 - 20.0 * miss + 0.2 * tail_down - 0.2 * step.current - 0.1 * step.jerk


TASK = Task(
    start="flat",
    goal={"height": (0.03, 0.13)},  # metres
    reward=reward,
    ending=lambda step: step.latched,
)
