"""Crawling at a commanded speed. A strap cannot sense its speed, so the pace is open-loop."""

import math
from dataclasses import dataclass

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, Array, Telemetry
from ouro_description.body import JOINT_COUNT

CRAWL_TOP_SPEED = 0.08  # m/s
_SWELL_SECONDS = 0.5
_ALONG = np.linspace(-1, 1, JOINT_COUNT)


@dataclass(frozen=True)
class Hump:
    """A wave that runs along the body. Its depth is a parabola from the tail to the head.

    Attributes:
        stride: Metres for each cycle.
        lag: Radians of phase from one joint to the next.
        depths: The parabola's coefficients in radians, lowest first.
        curl: Radians that are added to every joint.
    """

    stride: float
    lag: float
    depths: tuple[float, float, float]
    curl: float

    def angles(self, phase: float) -> Array:
        depths = np.polyval(self.depths[::-1], _ALONG)
        return depths * np.cos(phase - self.lag * np.arange(JOINT_COUNT)) + self.curl


# These come from a cross-entropy search on simulated builds, for speed at about 2 A.
_FORWARD = Hump(0.153, 0.79, (0.86, -0.39, -0.08), -0.03)
_BACKWARD = Hump(0.178, -0.84, (0.92, 0.3, 0.0), -0.12)


class TravellingHump:
    """A gait that runs a hump at the pace of the speed in its goal, and flattens to turn back."""

    gain = 1.0

    def __init__(self) -> None:
        self.goal = {"speed": 0.0}
        self.phase = self._swell = 0.0  # The swell is 1 going forward, and -1 going back.
        self._time = math.inf

    @property
    def full_speed_way(self) -> int:
        """1 or -1 while a full hump runs at the top speed, by its direction, and otherwise 0."""
        return int(np.sign(self._swell)) * (self._swell * self.goal["speed"] >= CRAWL_TOP_SPEED)

    def step(self, sample: Telemetry) -> Array:
        speed, limit = self.goal["speed"], CONTROL_PERIOD / _SWELL_SECONDS
        step, self._time = max(sample.time - self._time, 0.0), sample.time
        self._swell += min(max(np.sign(speed) - self._swell, -limit), limit)
        hump = _FORWARD if self._swell > 0 else _BACKWARD
        self.phase += math.tau * abs(speed) * step / hump.stride
        return abs(self._swell) * hump.angles(self.phase)
