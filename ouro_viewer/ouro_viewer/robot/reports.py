"""What a robot's nodes have said of it, up to some moment."""

import math
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus

from ouro_core.ros import diagnostics, topics
from ouro_core.ros.topics import Topic
from ouro_core.supervisor import State

REPORTED = (topics.DIAGNOSTICS, topics.BEHAVIOR, topics.BEHAVIOR_STATUS)
STOPPED = (State.DISABLED, State.FAULT)
_STATUS_SECONDS = 3.0  # for which each holds
_STATES = {state.value: state for state in State}


class Reports:
    """Times are in seconds, on any one clock.

    Args:
        prefix: What the names of this robot's statuses on `/diagnostics` start with.
    """

    def __init__(self, prefix: str) -> None:
        self.behavior: str | None = None
        self.run: DiagnosticStatus | None = None  # from `behavior/status`
        self._prefix = prefix
        self._statuses: dict[str, tuple[float, DiagnosticStatus]] = {}
        self._run_at = self._armed_at = -math.inf

    @property
    def run_predates_arming(self) -> bool:
        return self._run_at < self._armed_at

    def hear(self, topic: Topic, time: float, message: Any) -> None:
        if topic is topics.BEHAVIOR:
            self.behavior = message.data
        elif topic is topics.BEHAVIOR_STATUS:
            self.run, self._run_at = message, time
        else:
            for status in message.status:
                if status.name.startswith(self._prefix):
                    self._hear_status(status.name.removeprefix(self._prefix), time, status)

    def statuses(self, now: float, sensed_at: float) -> dict[str, DiagnosticStatus]:
        """Return the current ones by subject. The servos' holds while any sensor is heard."""
        return {
            subject: status
            for subject, (heard_at, status) in self._statuses.copy().items()
            if max(heard_at, sensed_at if subject == "servos" else heard_at)
            >= now - _STATUS_SECONDS
        }

    def _hear_status(self, subject: str, time: float, status: DiagnosticStatus) -> None:
        _, before = self._statuses.get(subject, (time, None))
        if subject == "servos" and state_of(before) in STOPPED:
            self._armed_at = time  # If they are still stopped, it is set again later.
        self._statuses[subject] = time, status


def values_of(status: DiagnosticStatus | None) -> dict[str, str]:
    return diagnostics.values_of(status) if status else {}


def state_of(servos: DiagnosticStatus | None) -> State | None:
    return _STATES.get(values_of(servos).get("state", ""))
