"""`behavior/status`: what is running, and how it ended."""

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from ouro_core.control import FINISHED, INTERRUPTED, Stopped
from ouro_core.ros import topics
from ouro_core.ros.diagnostics import ERROR, OK, WARN

NONE = "none"
RUNNING, SUCCEEDED, FAILED, CANCELLED = "running", "succeeded", "failed", "cancelled"
_LEVELS = {RUNNING: OK, SUCCEEDED: OK, CANCELLED: WARN, FAILED: ERROR}


class StatusPublisher:
    """Each request is a run. The status of the last one stands until there is another."""

    def __init__(self, node: Node) -> None:
        self._node, self._publisher = node, topics.BEHAVIOR_STATUS.publisher(node)
        self._name, self._run, self._state = NONE, 0, ""
        self._outcome: Stopped | None = None

    def begin(self, name: str, reason: str = "") -> None:
        """Cancels the run in progress, if any. `none` is no run."""
        if self._state == RUNNING:
            self._publish(CANCELLED, "ended on request" if name == NONE else "another request came")
        if name != NONE:
            self._name, self._run, self._outcome = name, self._run + 1, None
            self._publish(RUNNING, reason)
        elif not self._state:
            self._publish(SUCCEEDED, "nothing has been asked for yet")

    def resume(self, reason: str = "") -> None:
        """The same behavior goes on. If its run had ended, that is a new run."""
        if self._state == RUNNING:
            self._publish(RUNNING, reason)
        else:
            self.begin(self._name, reason)

    def renew(self, reason: str) -> None:
        """A new request to the same behavior."""
        self.begin(self._name, reason)

    def follow(self, outcome: Stopped | None) -> None:
        """Of a behavior that goes on after it has done its work, and that may lose it again."""
        if outcome is not self._outcome:
            self._outcome = outcome
            self.end(outcome) if outcome else self.resume()

    def end(self, ending: Stopped) -> None:
        state = {FINISHED: SUCCEEDED, INTERRUPTED: CANCELLED}.get(ending.cause, FAILED)
        if state == SUCCEEDED:
            self._node.get_logger().info(f"{self._name} is done: {ending}.")
        else:
            self._node.get_logger().warning(f"{self._name} stopped: {ending}.")
        self._publish(state, str(ending))

    def _publish(self, state: str, reason: str) -> None:
        self._state = state
        values = [KeyValue(key="state", value=state), KeyValue(key="run", value=str(self._run))]
        status = DiagnosticStatus(name=self._name, message=reason or "under way", values=values)
        status.level, status.hardware_id = _LEVELS[state], topics.frame_prefix(self._node) + "ouro"
        self._publisher.publish(status)
