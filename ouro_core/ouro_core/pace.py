"""Holding a simulation to the wall clock."""

import math
import time

from ouro_core.backend import TELEMETRY_PERIOD

_MAX_CATCH_UP_SECONDS = 0.1  # After a longer stall, it carries on from where it is.


class Pace:
    """Runs a loop at a multiple of real time. At a speed of 0, it never waits."""

    def __init__(self, speed: float = 1.0) -> None:
        self._period = TELEMETRY_PERIOD / speed if speed else 0.0
        self._due = math.inf

    def wait(self) -> float:
        """Sleep out one telemetry period, and return the seconds that a stall has lost for good."""
        now = time.monotonic()
        due = now if self._due == math.inf else self._due
        lost = max(now - _MAX_CATCH_UP_SECONDS - due, 0.0)
        self._due = due + lost + self._period
        time.sleep(max(self._due - now, 0.0))
        return lost
