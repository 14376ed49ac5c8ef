"""Runs one behavior on a stream of telemetry, with or without ROS."""

import math

import numpy as np

from ouro_core.backend import MID_ACCEL, Array, Telemetry
from ouro_core.servo import control_due
from ouro_description.body import GRAVITY, TIPPED_LEAN
from ouro_policy.behaviors import Behavior, Stopped

_LEAN_SMOOTHING = 0.1  # for each control step: about 0.2 s, so that a knock is not a fall


class Pilot:
    def __init__(self, behavior: Behavior) -> None:
        self.behavior = behavior
        self._stepped_at = -math.inf
        self._lean: float | None = None

    def step(self, sample: Telemetry) -> Array | None:
        """Angles for every second sample, else None. Raises `Stopped` at the behavior's end."""
        if not control_due(sample.time, self._stepped_at):
            return None
        self._stepped_at = sample.time
        if not np.isfinite(sample.reading).all():
            raise Stopped("a sensor reading is not a number. Check the node that publishes it")
        lean = float(np.clip(sample.reading[MID_ACCEL][1] / GRAVITY, -1.2, 1.2))
        self._lean = lean if self._lean is None else self._lean
        self._lean += _LEAN_SMOOTHING * (lean - self._lean)
        if abs(self._lean) > TIPPED_LEAN:
            raise Stopped("the robot has tipped over. Stand it up")
        return self.behavior.step(sample)
