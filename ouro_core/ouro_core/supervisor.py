"""The states of a robot, and the only way that commands reach a backend."""

import enum
import math
import threading
from collections.abc import Callable

import numpy as np

from ouro_common.errors import OuroError
from ouro_core.arbiter import Arbiter
from ouro_core.backend import CONTROL_PERIOD, LIMP, Array, Backend, Command, Status, Telemetry
from ouro_core.requests import (
    COMMAND_TIMEOUT,
    INTERRUPTED,
    PAUSED_ADVICE,
    SHUTDOWN,
    Requests,
    controller_of,
)
from ouro_core.stop_rules import STALE_SECONDS, Stop, StopRules
from ouro_description.body import JOINT_COUNT

_BACKLOG_SECONDS = 0.045
_CATCH_UP_SECONDS = 1.0
_ACKNOWLEDGE_SECONDS = 0.5  # The firmware's timeout bit takes this long to clear.
_UNHEARD = Stop("unheard", "the robot does not hear its commands. Bring the dongle nearer")
_UNREAD = Stop("stale", f"the telemetry lay unread for over {STALE_SECONDS} s. {PAUSED_ADVICE}")
# A limp robot shows none of these, so only driving it can tell whether they have passed.
_RULES_OF_DRIVING = ("low_servo_rail", "unheard", "current")
SHUTTING_DOWN = "shutting down"
_WAITING = "waiting for a command"


class State(enum.StrEnum):
    DISABLED = "disabled"
    ARMED = "armed"
    ACTIVE = "active"
    FAULT = "fault"


class Supervisor:
    """Drives the servos only while it is active, for a live request. Any thread may call it.

    It starts disabled.

    Args:
        backend: The robot.
        rules: When to stop.
        on_change: Is called after each change of the state or its reason.
        on_applied: Is given each command as it is sent, and `LIMP` once after the last.
        on_end: Is given each request that ends, as `Requests` describes.

    Attributes:
        rule: The stop rule that caused the last fault, until the servos are armed again.
    """

    def __init__(
        self,
        backend: Backend,
        rules: StopRules | None = None,
        on_change: Callable[[], None] = lambda: None,
        on_applied: Callable[[Command], None] = lambda _: None,
        on_end: Callable[[str, Stop], None] = lambda *_: None,
    ) -> None:
        self.backend = backend
        self.rules = rules or StopRules()
        self.state = State.DISABLED
        self.reason = "not enabled yet"
        self.rule: str | None = None
        self._arbiter, self._requests = Arbiter(), Requests(on_end)
        self._on_change, self._on_applied = on_change, on_applied
        self._lock = threading.RLock()
        self._polled_at = math.inf

    @property
    def is_armed(self) -> bool:
        return self.state in (State.ARMED, State.ACTIVE)

    @property
    def controller(self) -> str:
        return self._arbiter.controller

    @property
    def angles(self) -> Array | None:
        """Return the angles as last sent, after clipping and easing, or None while limp."""
        return self._arbiter.angles

    @property
    def fault_has_passed(self) -> bool:
        """Say whether a stop rule caused a fault, and the telemetry shows that it is over."""
        with self._lock:
            is_visible = self.rule is not None and self.rule not in _RULES_OF_DRIVING
            return is_visible and not self.rules.obstacle(self.backend.now())

    def enable(self) -> None:
        """Arm the servos, which moves nothing. Raise OuroError while a stop condition holds."""
        with self._lock:
            if self.is_armed:
                return
            self.rules.acknowledge_restart()
            if stop := self.rules.stop(self.backend.now()):
                raise OuroError(f"cannot arm: {stop.reason}.")
            self._enter(State.ARMED, _WAITING)

    def enable_when_heard(self) -> None:
        """Read up to the present, or try to for a while, and arm. Call it where `poll` is."""
        deadline = self.backend.now() + _CATCH_UP_SECONDS
        while not self.poll() and self.backend.now() < deadline:
            pass
        self.enable()

    def disable(self, reason: str = "") -> None:
        """Go limp, and end every request. Without a reason, that of a fault stays on show."""
        with self._lock:
            if not reason and (self.rule or self.state is State.FAULT):
                self._stop(State.DISABLED, self.reason, INTERRUPTED, self.rule)
            else:
                self._stop(State.DISABLED, reason or "stopped on request", INTERRUPTED)

    def shut_down(self) -> None:
        """Disable the servos at the normal end of a program."""
        with self._lock:
            self._stop(State.DISABLED, SHUTTING_DOWN, SHUTDOWN)

    def start_afresh(self, sample: Telemetry) -> None:
        """Take on another robot behind the same backend. An emergency stop stays in force."""
        with self._lock:
            self.rules = StopRules(self.rules.heat_budget, self.rules.design)
            self.rules.observe(sample)
            self._requests.end_all(Stop(INTERRUPTED, "the robot was reset"))
            if self.state is State.DISABLED:
                self.backend.send(LIMP)
            else:
                self._enter(State.ARMED, _WAITING)

    def trip(self, reason: str) -> None:
        """Enter a fault for a reason that no stop rule knows."""
        with self._lock:
            if self.is_armed:
                self._stop(State.FAULT, reason, State.FAULT.value)

    def begin(self, controller: str) -> str:
        """Begin a request for a controller in this process, and return the name to command by."""
        with self._lock:
            request = self._requests.begin(controller)
            self._admit(request)
            return request

    def ending(self, request: str) -> Stop | None:
        """Return why a request has ended, or None if it has not."""
        with self._lock:
            return self._requests.ending(request)

    def forget(self, controller: str) -> None:
        """Free a controller's names, because its program has been started again."""
        with self._lock:
            self._check(self.backend.now())
            self._requests.forget(controller)

    def command(
        self,
        request: str,
        angles: Array | None,
        answers: float | None = None,
        lateness: float = 0.0,
    ) -> bool:
        """Offer one command of a request, and return whether the servos were sent it.

        Args:
            request: The request's name. One that has not been heard before begins a request.
            angles: One for each servo; or None to rest, which keeps the request live.
            answers: The time of the sample that the command was computed from.
            lateness: The command's age in seconds, if it is too old to obey.

        Raises:
            OuroError: No state would allow the command.
        """
        if angles is not None and (
            np.shape(angles) != (JOINT_COUNT,) or not np.isfinite(angles).all()
        ):
            raise OuroError(f"a command needs {JOINT_COUNT} finite angles.")
        with self._lock:
            now, controller = self.backend.now(), controller_of(request)
            self._check(now)
            is_live = self._requests.hear(now, request, lateness) and self._admit(request)
            if not is_live or lateness or angles is None:
                return False
            if (sent := self._arbiter.command(now, controller, angles, self._is_latched())) is None:
                return False
            self.backend.send(Command(sent, answers))
            if self.state is State.ARMED:
                self._enter(State.ACTIVE, f"obeying {controller or 'an unnamed controller'}")
            self._on_applied(Command(sent, answers))
            return True

    def poll(self) -> list[Telemetry]:
        """Take the backend's telemetry and apply the rules. Call it without pause.

        The rules see every sample. Of a backlog, only the newest few are returned to act on.
        """
        samples = self.backend.receive()
        with self._lock:
            for sample in samples:
                self.rules.observe(sample)
                self._apply_rules(sample.time)
            self._check(now := self.backend.now())
            self._polled_at = now
        return [
            sample
            for sample in samples
            if sample.time > max(samples[-1].time - _BACKLOG_SECONDS, now - STALE_SECONDS)
        ]

    def close(self) -> None:
        try:
            self.shut_down()
        finally:
            self.backend.close()

    def _is_latched(self) -> bool:
        return self.rules.newest is not None and self.rules.newest.latched

    def _admit(self, request: str) -> bool:
        """End a request that comes while the servos are stopped, or arming would start it."""
        if not self.is_armed:
            cause = INTERRUPTED if self.state is State.DISABLED else self.rule or self.state.value
            reason = f"the servos were not armed: {self.reason}. Arm them, and then ask again"
            self._requests.end(request, Stop(cause, reason))
        return self.is_armed

    def _check(self, now: float) -> None:
        # Commands answer telemetry, so its silence shows as a gap just before it is a fault.
        self._apply_rules(now + 2 * CONTROL_PERIOD if self._requests.gaps(now) else now)
        if self.state is State.ACTIVE and self._arbiter.is_silent(now):
            self._enter(State.ARMED, f"{self.controller or 'the controller'} fell silent")
        for request, cause in self._requests.gaps(now):
            self._requests.end(request, cause)

    def _apply_rules(self, now: float) -> None:
        if self.state is State.DISABLED or not (stop := self.rules.stop(now) or self._unheard()):
            return
        if stop.rule == "stale" and now - self._polled_at > STALE_SECONDS:
            stop = _UNREAD
        # A reboot first shows as silence, and names itself only when telemetry is back.
        if self.state is not State.FAULT or (self.rule, stop.rule) == ("stale", "restart"):
            self._stop(State.FAULT, stop.reason, stop.rule, stop.rule)

    def _unheard(self) -> Stop | None:
        """Detect firmware that has gone limp by itself, and would jump to its next command."""
        sample = self.rules.newest
        if self.state is State.ACTIVE and sample and sample.status & Status.COMMAND_TIMEOUT:
            commanded_for = (
                min(sample.time, self._arbiter.commanded_at) - self._arbiter.obeyed_since
            )
            is_commanded = sample.time - self._arbiter.commanded_at <= COMMAND_TIMEOUT
            if is_commanded and commanded_for > _ACKNOWLEDGE_SECONDS:
                return _UNHEARD
        return None

    def _stop(self, state: State, reason: str, cause: str, rule: str | None = None) -> None:
        self._enter(state, reason, rule)
        self._requests.end_all(Stop(cause, f"the servos were stopped: {reason}"))

    def _enter(self, state: State, reason: str, rule: str | None = None) -> None:
        was_active = self.state is State.ACTIVE
        is_change = (state, reason) != (self.state, self.reason)
        self.state, self.reason, self.rule = state, reason, rule
        if state is not State.ACTIVE:
            self._arbiter.release()
            self.backend.send(LIMP)
            if was_active:
                self._on_applied(LIMP)
        if is_change:
            self._on_change()
