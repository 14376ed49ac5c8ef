"""What a rolling wheel does when it is knocked from the side."""

import math
from collections.abc import Callable

import numpy as np

from ouro_core.backend import HEAD_GYRO, MID_GYRO, Array, Telemetry
from ouro_core.control import Behavior
from ouro_core.latch import resting_angles
from ouro_description.body import WHEEL_ANGLE
from ouro_policy.behaviors.drive.wheel import Odometer, wheel_angles

# A knock turns the wheel this fast off its axle, in rad/s; more by a share of its own turning,
# which an IMU that sits a few degrees askew reads there too.
_KNOCK, _ASKEW = 0.9, 0.15
_LOW_SECONDS = 6.0  # after the last knock
# Sinking while it still sways would only tip it faster.
_SWAY_SECONDS, _SINK_SECONDS = 0.25, 0.3
_DEPTH, _LEAN = 0.62, 0.3


class Crouching:
    """No servo can answer a knock in time. After one it rolls on low, so that the next fails.

    `create` makes the rolling that it does otherwise, which may read the odometer that is kept
    here. `gain` shrinks the crouch.
    """

    def __init__(self, create: Callable[[Odometer], Behavior], gain: float) -> None:
        self._create, self._gain = create, min(gain, 1.0)
        self._rolling: Behavior | None = None
        self.odometer = Odometer()
        self._angles = resting_angles(True)
        self._first_knock = self._last_knock = -math.inf

    def step(self, sample: Telemetry) -> Array | None:
        self.odometer.update(sample, self._angles)
        if _is_knocked(sample.reading):
            self._first_knock = self._first_knock if self._is_low(sample) else sample.time
            self._last_knock, self._rolling = sample.time, None
        if self._is_low(sample):
            sunk = np.clip((sample.time - self._first_knock - _SWAY_SECONDS) / _SINK_SECONDS, 0, 1)
            low = wheel_angles(self.odometer.turn, _DEPTH, _LEAN)
            self._angles = WHEEL_ANGLE + sunk * self._gain * (low - WHEEL_ANGLE)
            return self._angles
        self._rolling = self._rolling or self._create(self.odometer)
        angles = self._rolling.step(sample)
        self._angles = self._angles if angles is None else angles
        return angles

    def _is_low(self, sample: Telemetry) -> bool:
        return sample.time - self._last_knock < _LOW_SECONDS


def _is_knocked(reading: Array) -> bool:
    gyros = reading[HEAD_GYRO].tolist(), reading[MID_GYRO].tolist()
    return sum(math.hypot(x, z) - _ASKEW * abs(y) for x, y, z in gyros) / 2 > _KNOCK
