"""The robot's millisecond clock, placed on the computer's."""

import math

from ouro_hardware.wire import CLOCK_RANGE_MS

_DRIFT = 2e-4  # The two crystals may differ by this share.
_LEAP_SECONDS = 2.0
_LATE_SECONDS = 0.5
_LATE_FOR_SECONDS = 1.0


class RobotClock:
    """Times are spaced by the robot's clock, and follow the least delayed packet so far.

    So a packet that waited in a buffer keeps its true age, and none is dated in the future.
    """

    def __init__(self) -> None:
        self._clock_ms: int | None = None
        self._time = -math.inf
        self._late_since = math.inf

    def place(self, clocks_ms: list[int], arrival: float) -> list[tuple[float, bool]]:
        """Date packets that arrived together, and say whether each follows a restart."""
        steps = [self._step_to(clock_ms) for clock_ms in clocks_ms]
        limits = [arrival]
        for step in reversed(steps[1:]):
            limits.append(limits[-1] - (step if 0 <= step < _LEAP_SECONDS else 0.0))
        return [
            self._advance(step, limit, arrival)
            for step, limit in zip(steps, reversed(limits), strict=True)
        ]

    def _step_to(self, clock_ms: int) -> float:
        """Return the seconds since the packet before. A clock that wraps still goes forward."""
        previous, self._clock_ms = self._clock_ms, clock_ms
        if previous is None:
            return math.inf
        half = CLOCK_RANGE_MS // 2
        return ((clock_ms - previous + half) % CLOCK_RANGE_MS - half) / 1000

    def _advance(self, step: float, limit: float, arrival: float) -> tuple[float, bool]:
        if step == math.inf:
            self._time = limit
            return limit, False
        expected = self._time + step * (1 + _DRIFT)
        # If the robot restarts during a silence soon after booting, its clock may still read
        # later than before. That restart shows only as packets that stay late.
        is_late = limit - expected > _LATE_SECONDS
        self._late_since = min(self._late_since, arrival) if is_late else math.inf
        lost_time = arrival - self._late_since > _LATE_FOR_SECONDS
        restarted = step < 0 or expected > arrival + _LEAP_SECONDS or lost_time
        earliest = self._time + 1e-4  # Stamps stay distinct and in order.
        self._time = max(limit if restarted else min(expected, limit), earliest)
        if restarted:
            self._late_since = math.inf
        return self._time, restarted
