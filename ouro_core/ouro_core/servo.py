"""A servo's delay and slew, and the pace of the control loop."""

import math
from collections import deque

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, TELEMETRY_PERIOD, Array


class ServoLag:
    """Where the servos are aiming, given the commands so far. Time never runs backward."""

    def __init__(self, angles: Array, latency: float, slew: float) -> None:
        self.latency = latency
        self.slew = slew
        self._aim = np.array(angles, dtype=float)
        self._goal = self._aim.copy()
        self._time: float | None = None
        self._in_flight: deque[tuple[float, Array]] = deque()

    def command(self, time: float, angles: Array) -> None:
        self._in_flight.append((time + self.latency, np.array(angles, dtype=float)))

    def aim(self, time: float) -> Array:
        while self._in_flight and self._in_flight[0][0] <= time:
            arrival, goal = self._in_flight.popleft()
            self._slew_until(arrival)
            self._goal = goal
        self._slew_until(time)
        return self._aim

    def _slew_until(self, time: float) -> None:
        since = time if self._time is None else self._time
        reach = self.slew * max(time - since, 0.0)
        self._aim = self._aim + np.clip(self._goal - self._aim, -reach, reach)
        self._time = max(time, since)


class Cadence:
    """Picks every second telemetry sample for control.

    It goes by the samples' times, so a lost one delays a single step instead of slowing the loop.
    """

    def __init__(self) -> None:
        self._next = self._last = -math.inf

    def due(self, time: float) -> bool:
        went_back, self._last = time < self._last, time
        if time < self._next - TELEMETRY_PERIOD / 2 and not went_back:
            return False
        on_grid = not went_back and time < self._next + 1.5 * TELEMETRY_PERIOD
        self._next = (self._next if on_grid else time) + CONTROL_PERIOD
        return True
