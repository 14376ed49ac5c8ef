"""Your own reward and observation for `roll`. Either function may be left out.

    ouro train roll --custom examples/my_task.py

Every field has one row for each simulated robot, so plain NumPy arithmetic serves them all.
"""

import numpy as np

from ouro_policy import Sensed, Step


def reward(step: Step) -> np.ndarray:
    """Roll backward."""
    return 4.0 * np.clip(-step.speed, -0.4, 0.4) - 0.3 * step.current - 40.0 * ~step.latched


def frame(sensed: Sensed) -> np.ndarray:
    """Do without the head IMU."""
    return np.column_stack([sensed.mid_accel / 9.81, sensed.mid_gyro / 5, sensed.previous_action])
