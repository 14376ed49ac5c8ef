"""Holding a simulation to the wall clock."""

import math
import time

from ouro_core.backend import TELEMETRY_PERIOD

_MOST_CATCHING_UP = 0.1  # seconds; after a longer stall, carry on from where it is


class Pace:
    def __init__(self, speed: float = 1.0) -> None:
        """A speed of 0 never waits."""
        self._period = TELEMETRY_PERIOD / speed if speed else 0.0
        self._due = math.inf

    def wait(self) -> float:
        """Sleeps out one telemetry period. Returns the seconds that a stall has lost for good."""
        now = time.monotonic()
        due = now if self._due == math.inf else self._due
        lost = max(now - _MOST_CATCHING_UP - due, 0.0)
        self._due = due + lost + self._period
        time.sleep(max(self._due - now, 0.0))
        return lost
