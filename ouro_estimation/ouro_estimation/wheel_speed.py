"""A wheel's forward speed, without the rocking that the twin adds to it.

The two IMUs are on opposite sides of the wheel, so together they feel the true changes of speed.
"""

import numpy as np

from ouro_common.arrays import Array

_LAGS = np.array([0.045, 0.12, 0.33])  # s
# For the twin's speed, then each IMU's forward acceleration: a weight for each lag.
# `python benchmarks/wheel_speed.py --fit` finds them by least squares.
WEIGHTS = np.array([[2.2694, -2.6507, 0.6797], [0.0303, -0.0928, 0.0639], [0.0237, -0.1015, 0.078]])


class WheelSpeed:
    """A filter that weighs each signal against its recent means, so a steady one adds nothing."""

    def __init__(self) -> None:
        self._means: Array | None = None
        self.changes = np.zeros(WEIGHTS.shape)

    def update(self, twin_speed: float, accelerations: Array, step: float) -> None:
        signals = np.array([twin_speed, *accelerations])[:, None]
        means = signals if self._means is None else self._means
        self._means = means - np.expm1(-step / _LAGS) * (signals - means)
        self.changes = signals - self._means

    @property
    def correction(self) -> float:
        """The amount to add to the twin's speed, in m/s."""
        return float((WEIGHTS * self.changes).sum())
