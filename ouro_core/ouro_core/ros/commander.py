"""A node's side of the rule in `ouro_core.requests`: it names requests, and hears them end."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from numpy.typing import ArrayLike
from rclpy.node import Node

from ouro_common.errors import OuroError
from ouro_core.control import Stopped
from ouro_core.requests import EVERY_REQUEST, GAP, QUIET_SECONDS, InputGate, request_name
from ouro_core.ros import topics
from ouro_core.ros.diagnostics import values_of
from ouro_core.ros.messages import joint_message

_WATCH_PERIOD = 0.2
_MIN_FREEZE_SECONDS = 1.0
_MAX_FROZEN_CPU_SHARE = 0.1  # A process that used more was only holding Python's lock.
_BACKLOG_SECONDS = 0.5
_RESEND_SECONDS = 3.5  # Fast DDS sends again what was lost within 3 s.
# DDS drops a peer that is silent for 20 s, and sends its latched messages again once it is back.
_LONG_FREEZE_SECONDS = 15.0
_REDISCOVERY_SECONDS = 5.0


class Commander:
    """Publishes one node's `servo/command`, for as long as its request lasts.

    Args:
        node: Gives its name to the requests.
        on_end: Is told when the robot ends the request that is running.
    """

    def __init__(self, node: Node, on_end: Callable[[Stopped], object]) -> None:
        self._controller = node.get_name()
        self._on_end = on_end
        self._request: str | None = None
        self._count = 0
        self._gates = defaultdict[topics.Topic, InputGate](InputGate)
        self._clock = _WakingClock()
        self._commands = topics.COMMAND.publisher(node)
        topics.ENDED.subscribe(node, self._on_ended)

    @property
    def is_running(self) -> bool:
        return self._request is not None

    def require_awake(self) -> None:
        """Raise OuroError while the node works through what it was sent when it was frozen."""
        if self._clock.has_backlog():
            raise OuroError("this node was frozen, so the request may be old. Send it again.")

    def begin(self) -> None:
        """Begin a request that the user made by name, which every input may then steer."""
        self.require_awake()
        for gate in self._gates.values():
            gate.release()
        self._number_request()

    def follow(self, topic: topics.Topic, value: object = None) -> bool:
        """Admit a message of an input, and return whether it began a request.

        Raises:
            OuroError: The message belongs to a stream that went on across a stop.
        """
        gate = self._gates[topic]
        is_new = gate.admits(self._clock.now(), value)
        if self._clock.has_backlog():
            gate.hold()
            self.require_awake()
        if not is_new:
            raise OuroError(
                "it went on across a stop, so it is no new request. Pause it for "
                f"{QUIET_SECONDS} s, or set the behavior again."
            )
        if self.is_running:
            return False
        self._number_request()
        return True

    def release(self, topic: topics.Topic) -> None:
        """Note that an input has let go, as with a zero speed, so that its next message is new."""
        if not self._clock.has_backlog():
            self._gates[topic].release()

    def send(self, angles: ArrayLike | None, stamp: Time) -> None:
        """Command the servos, or rest with None. Call it at every control step of a request."""
        if request := self._request:
            self._commands.publish(joint_message(angles, stamp, request))

    def end(self) -> None:
        self._request = None

    def _number_request(self) -> None:
        self._count += 1
        self._request = request_name(self._controller, self._count)

    def _on_ended(self, status: DiagnosticStatus) -> None:
        if status.name not in (EVERY_REQUEST, self._request):
            return
        if status.name == EVERY_REQUEST:
            self._clock.await_resends()
        for gate in self._gates.values():
            gate.hold()
        if self._request:
            self._request = None
            self._on_end(Stopped(status.message, values_of(status).get("cause", GAP)))


class _WakingClock:
    """Counts the seconds for which this process has been running, and not frozen."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._looked_at, self._cpu_seconds = time.monotonic(), time.process_time()
        self._frozen_seconds = 0.0
        self._woke_at = self._backlog_until = -math.inf
        threading.Thread(target=self._watch, name="waking clock", daemon=True).start()

    def now(self) -> float:
        with self._lock:
            wall, cpu = time.monotonic(), time.process_time()
            gap = wall - self._looked_at
            if gap > _MIN_FREEZE_SECONDS and cpu - self._cpu_seconds < _MAX_FROZEN_CPU_SHARE * gap:
                self._frozen_seconds += gap
                wait = _REDISCOVERY_SECONDS if gap > _LONG_FREEZE_SECONDS else _BACKLOG_SECONDS
                self._woke_at = wall - self._frozen_seconds
                self._backlog_until = self._woke_at + wait
            self._looked_at, self._cpu_seconds = wall, cpu
            return wall - self._frozen_seconds

    def has_backlog(self) -> bool:
        return self.now() < self._backlog_until

    def await_resends(self) -> None:
        """Lengthen a recent freeze's backlog, which may hold a request from before a stop."""
        self.now()
        self._backlog_until = max(self._backlog_until, self._woke_at + _RESEND_SECONDS)

    def _watch(self) -> None:
        while True:
            time.sleep(_WATCH_PERIOD)
            self.now()
