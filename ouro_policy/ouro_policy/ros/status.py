"""`behavior/status`: what is running, and how it ended."""

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from ouro_core.control import FINISHED, Stopped
from ouro_core.requests import INTERRUPTED, SHUTDOWN
from ouro_core.ros import topics
from ouro_core.ros.diagnostics import ERROR, OK, WARN
from ouro_policy.behaviors.registry import NONE

RUNNING = "running"
SUCCEEDED = "succeeded"
FAILED = "failed"
CANCELLED = "cancelled"
_STATES = {FINISHED: SUCCEEDED, INTERRUPTED: CANCELLED, SHUTDOWN: CANCELLED}
_LEVELS = {RUNNING: OK, SUCCEEDED: OK, CANCELLED: WARN, FAILED: ERROR}


class StatusPublisher:
    """Each request is a run. The status of the last one stands until there is another."""

    def __init__(self, node: Node) -> None:
        self._node, self._publisher = node, topics.BEHAVIOR_STATUS.publisher(node)
        self._name, self._run, self._state = NONE, 0, ""
        self._outcome: Stopped | None = None
        self._purpose = self._stage = ""

    @property
    def is_running(self) -> bool:
        return self._state == RUNNING

    def begin(self, name: str, reason: str = "") -> None:
        """Begin a run, and cancel the one in progress, if any. `none` is no run."""
        if self._state == RUNNING:
            self._publish(CANCELLED, "ended on request" if name == NONE else "another request came")
        if name != NONE:
            self._name, self._run, self._outcome = name, self._run + 1, None
            self._purpose, self._stage = reason, ""
            self._publish(RUNNING, reason)
        elif not self._state:
            self._publish(SUCCEEDED, "nothing has been asked for yet")

    def renew(self, reason: str = "") -> None:
        """Begin a new run of the same behavior."""
        self.begin(self._name, reason)

    def follow(self, outcome: Stopped | None, stage: str = "") -> None:
        """Track a behavior's stage, and an outcome that it goes on after and may lose again."""
        if outcome is not self._outcome:
            self._outcome = outcome
            self.end(outcome) if outcome else self.renew()
        if stage != self._stage and self.is_running:
            self._stage = stage
            self._node.get_logger().info(f"{self._name}: {stage or self._purpose}.")
            self._publish(RUNNING, stage or self._purpose)

    def end(self, ending: Stopped) -> None:
        state = _STATES.get(ending.cause, FAILED)
        if state == SUCCEEDED:
            self._node.get_logger().info(f"{self._name} is done: {ending}.")
        elif ending.cause != SHUTDOWN:
            self._node.get_logger().warning(f"{self._name} stopped: {ending}.")
        self._publish(state, str(ending))

    def _publish(self, state: str, reason: str) -> None:
        self._state = state
        values = [KeyValue(key="state", value=state), KeyValue(key="run", value=str(self._run))]
        status = DiagnosticStatus(name=self._name, message=reason or "under way", values=values)
        status.level, status.hardware_id = _LEVELS[state], topics.frame_prefix(self._node) + "ouro"
        self._publisher.publish(status)
