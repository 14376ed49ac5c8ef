"""Whether the robot is a strap or a wheel."""

import math

import numpy as np

from ouro_core.backend import Array, Telemetry
from ouro_description import body

BOUNCE_SECONDS = 0.06


class SteadyLatch:
    """The contact bounces, but never closes falsely: only an opening has to last."""

    def __init__(self) -> None:
        self.closed = False
        self._closed_at = -math.inf

    def update(self, sample: Telemetry) -> bool:
        if sample.latched:
            self._closed_at = sample.time
        self.closed = 0 <= sample.time - self._closed_at < BOUNCE_SECONDS
        return self.closed


def resting_angles(latched: bool) -> Array:
    return np.full(body.JOINT_COUNT, body.WHEEL_ANGLE if latched else 0.0)
