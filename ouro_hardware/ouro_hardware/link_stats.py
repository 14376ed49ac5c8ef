"""How well the link has done over the last few seconds."""

import math
import statistics
from collections import deque

from ouro_hardware.wire import SEQUENCES, TelemetryPacket

SLOW_ROUND_TRIP = 0.05  # A sound link takes 10 to 30 ms.
HIGH_LOSS = 0.1
_WINDOW_SECONDS = 5.0
_UNANSWERED_SECONDS = 1.0


class LinkStats:
    """The link over the five seconds up to its newest packet. Any thread may read it."""

    def __init__(self) -> None:
        self._unanswered: dict[int, float] = {}  # Each sequence number has its time of sending.
        self._round_trips: deque[tuple[float, float]] = deque()
        self._lost_before: deque[tuple[float, int]] = deque()
        self._previous: TelemetryPacket | None = None
        self._answered_at = -math.inf

    @property
    def round_trip(self) -> float:
        """The median time from a command to the telemetry that acknowledges it; NaN if none has."""
        times = [seconds for _, seconds in self._round_trips.copy()]
        return statistics.median(times) if times else math.nan

    @property
    def loss(self) -> float:
        """The share of telemetry that did not arrive intact."""
        gaps = [count for _, count in self._lost_before.copy()]
        lost = sum(gaps)
        return lost / (lost + len(gaps)) if lost else 0.0

    def sent(self, sequence: int, time: float) -> None:
        self._unanswered[sequence] = time

    def heard(self, packet: TelemetryPacket, time: float, restarted: bool) -> None:
        previous, self._previous = self._previous, packet
        for window in (self._round_trips, self._lost_before):
            while window and window[0][0] <= time - _WINDOW_SECONDS:
                window.popleft()
        if previous is None or restarted:
            return
        if packet.sequence != previous.sequence:
            self._lost_before.append((time, (packet.sequence - previous.sequence - 1) % SEQUENCES))
        if packet.acknowledged != previous.acknowledged:
            sent_at = self._unanswered.pop(packet.acknowledged, None)
            if sent_at is not None:
                self._round_trips.append((time, time - sent_at))
                self._answered_at = time
        elif time - self._answered_at > _UNANSWERED_SECONDS:
            self._round_trips.clear()

    def complaint(self) -> str | None:
        if self.round_trip > SLOW_ROUND_TRIP:
            return (
                f"the round trip takes {self.round_trip * 1000:.0f} ms, and should be under "
                f"{SLOW_ROUND_TRIP * 1000:.0f}. Plug the dongle straight into the computer, and "
                "close busy programs"
            )
        if self.loss > HIGH_LOSS:
            return (
                f"{self.loss:.0%} of the telemetry is lost. Bring the dongle nearer to the robot, "
                "away from metal and Wi-Fi routers"
            )
        return None
