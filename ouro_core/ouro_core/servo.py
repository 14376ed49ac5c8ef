"""A servo's delay and slew, and the pace of the control loop."""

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


def control_due(time: float, last_step: float) -> bool:
    """Control acts on every second sample. By time, so that a lost one costs only 10 ms."""
    return not 0 <= time - last_step < CONTROL_PERIOD - TELEMETRY_PERIOD / 2
