"""The states of a robot, and the only way that commands reach a backend."""

import enum
import threading
from collections.abc import Callable

import numpy as np

from ouro_common.errors import OuroError
from ouro_core.arbiter import COMMAND_TIMEOUT, Arbiter
from ouro_core.backend import LIMP, Array, Backend, Command, Status, Telemetry
from ouro_core.latch import resting_angles
from ouro_core.stop_rules import STALE_SECONDS, Stop, StopRules
from ouro_description.body import JOINT_COUNT

_BACKLOG_SECONDS = 0.045
_CATCH_UP_SECONDS = 1.0
_ACKNOWLEDGE_SECONDS = 0.5  # for the firmware's timeout bit to clear
_UNHEARD = Stop("unheard", "the robot does not hear its commands. Bring the dongle nearer")


class State(enum.StrEnum):
    DISABLED = "disabled"
    ARMED = "armed"
    ACTIVE = "active"
    FAULT = "fault"


class Supervisor:
    """Starts disabled. The servos are driven only while it is active. Safe across threads."""

    def __init__(
        self,
        backend: Backend,
        rules: StopRules | None = None,
        on_change: Callable[[], None] = lambda: None,
        on_applied: Callable[[Command], None] = lambda _: None,
    ) -> None:
        """`on_applied` is given each command as it is sent, and `LIMP` once after the last."""
        self.backend = backend
        self.rules = rules or StopRules()
        self.state = State.DISABLED
        self.reason = "not enabled yet"
        self._arbiter = Arbiter()
        self._on_change, self._on_applied = on_change, on_applied
        self._lock = threading.RLock()
        self._stopped_by: str | None = None

    @property
    def controller(self) -> str:
        return self._arbiter.controller

    @property
    def angles(self) -> Array | None:
        """As last sent, after clipping and easing; None while limp."""
        return self._arbiter.angles

    @property
    def likeliest_pose(self) -> Array:
        """Where the joints are, as far as is known without a sensor on any."""
        return resting_angles(self._is_latched()) if (angles := self.angles) is None else angles

    @property
    def fault_has_passed(self) -> bool:
        """Whether a stop rule caused a fault, and none would now refuse to arm."""
        with self._lock:
            return bool(self._stopped_by) and not self.rules.obstacle(self.backend.now())

    def enable(self) -> None:
        """Arms, and clears a fault. Raises OuroError while a stop condition holds."""
        with self._lock:
            if self.state in (State.ARMED, State.ACTIVE):
                return
            self.rules.acknowledge_restart()
            if stop := self.rules.stop(self.backend.now()):
                raise OuroError(f"cannot arm: {stop.reason}.")
            self._enter(State.ARMED, "waiting for a command")

    def enable_when_heard(self) -> None:
        """For the thread that polls: reads up to the present first, or tries to for a while."""
        deadline = self.backend.now() + _CATCH_UP_SECONDS
        while not self.poll() and self.backend.now() < deadline:
            pass
        self.enable()

    def disable(self, reason: str = "stopped on request") -> None:
        with self._lock:
            self._enter(State.DISABLED, reason)

    def start_afresh(self, sample: Telemetry) -> None:
        """For another robot behind the same backend. An emergency stop stays in force."""
        with self._lock:
            self.rules = StopRules(self.rules.heat_budget, self.rules.design)
            self.rules.observe(sample)
            if self.state is not State.DISABLED:
                self._enter(State.ARMED, "waiting for a command")

    def trip(self, reason: str) -> None:
        with self._lock:
            if self.state in (State.ARMED, State.ACTIVE):
                self._enter(State.FAULT, reason)

    def command(self, controller: str, angles: Array, answers: float | None = None) -> bool:
        """Returns whether it was obeyed. Raises OuroError for one that could never be."""
        if np.shape(angles) != (JOINT_COUNT,) or not np.isfinite(angles).all():
            raise OuroError(f"a command needs {JOINT_COUNT} finite angles.")
        with self._lock:
            now = self.backend.now()
            self._check(now)
            if self.state not in (State.ARMED, State.ACTIVE):
                return False
            if (sent := self._arbiter.command(now, controller, angles, self._is_latched())) is None:
                return False
            self.backend.send(Command(sent, answers))
            if self.state is State.ARMED:
                self._enter(State.ACTIVE, f"obeying {controller or 'an unnamed controller'}")
            self._on_applied(Command(sent, answers))
            return True

    def poll(self) -> list[Telemetry]:
        """Takes the backend's telemetry and applies the rules. Call it without pause.

        The rules see every sample. Of a backlog, only the newest few are returned to act on.
        """
        samples = self.backend.receive()
        with self._lock:
            for sample in samples:
                self.rules.observe(sample)
                self._apply_rules(sample.time)
            self._check(now := self.backend.now())
        return [
            sample
            for sample in samples
            if sample.time > max(samples[-1].time - _BACKLOG_SECONDS, now - STALE_SECONDS)
        ]

    def close(self) -> None:
        try:
            self.disable("shutting down")
        finally:
            self.backend.close()

    def _is_latched(self) -> bool:
        return self.rules.newest is not None and self.rules.newest.latched

    def _check(self, now: float) -> None:
        self._apply_rules(now)
        if self.state is State.ACTIVE and self._arbiter.is_silent(now):
            self._enter(State.ARMED, f"{self.controller or 'the controller'} fell silent")

    def _apply_rules(self, now: float) -> None:
        if self.state is State.DISABLED or not (stop := self.rules.stop(now) or self._unheard()):
            return
        # A reboot first shows as silence, and names itself only when telemetry is back.
        if self.state is not State.FAULT or (self._stopped_by, stop.rule) == ("stale", "restart"):
            self._enter(State.FAULT, stop.reason, stop.rule)

    def _unheard(self) -> Stop | None:
        """The firmware has gone limp by itself, and would jump to the next command to arrive."""
        sample = self.rules.newest
        if self.state is State.ACTIVE and sample and sample.status & Status.COMMAND_TIMEOUT:
            commanded_for = (
                min(sample.time, self._arbiter.commanded_at) - self._arbiter.obeyed_since
            )
            is_commanded = sample.time - self._arbiter.commanded_at <= COMMAND_TIMEOUT
            if is_commanded and commanded_for > _ACKNOWLEDGE_SECONDS:
                return _UNHEARD
        return None

    def _enter(self, state: State, reason: str, rule: str | None = None) -> None:
        was_active = self.state is State.ACTIVE
        self.state, self.reason, self._stopped_by = state, reason, rule
        if state is not State.ACTIVE:
            self._arbiter.release()
            self.backend.send(LIMP)
            if was_active:
                self._on_applied(LIMP)
        self._on_change()
