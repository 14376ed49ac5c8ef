"""The states of a robot, and the only way that commands reach a backend."""

import enum
import threading
from collections.abc import Callable

import numpy as np

from ouro_core.backend import LIMP, Array, Backend, Command, Status, Telemetry
from ouro_core.errors import OuroError
from ouro_core.stop_rules import STALE_SECONDS, Stop, StopRules
from ouro_description.body import JOINT_COUNT, JOINT_RANGE, WHEEL_ANGLE

COMMAND_TIMEOUT = 0.2
EASE_SECONDS = 0.3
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
    ) -> None:
        self.backend = backend
        self.rules = rules or StopRules()
        self.state = State.DISABLED
        self.reason = "not enabled yet"
        self.controller = ""
        self.angles: Array | None = None  # as last sent
        self._on_change = on_change
        self._lock = threading.RLock()
        self._commanded_at = self._active_since = 0.0
        self._start_pose = np.zeros(JOINT_COUNT)
        self._stopped_by: str | None = None

    @property
    def likeliest_pose(self) -> Array:
        """Where the joints are, as far as is known without a sensor on any."""
        if (angles := self.angles) is not None:
            return angles
        latched = self.rules.newest is not None and self.rules.newest.latched
        return np.full(JOINT_COUNT, WHEEL_ANGLE if latched else 0.0)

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
            self.rules = StopRules(self.rules.heat_budget)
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
            if self.state is State.ARMED:
                self._start_pose = self.likeliest_pose
                self.controller, self._active_since = controller, now
                self._enter(State.ACTIVE, f"obeying {controller or 'an unnamed controller'}")
            if self.state is not State.ACTIVE or controller != self.controller:
                return False
            # The firmware jumps to its first command, so that one is where the body likely is.
            eased = min((now - self._active_since) / EASE_SECONDS, 1.0)
            self.angles = eased * np.clip(angles, *JOINT_RANGE) + (1 - eased) * self._start_pose
            self._commanded_at = now
            self.backend.send(Command(self.angles, answers))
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

    def _check(self, now: float) -> None:
        self._apply_rules(now)
        if self.state is State.ACTIVE and now - self._commanded_at > COMMAND_TIMEOUT:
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
            commanded_for = min(sample.time, self._commanded_at) - self._active_since
            is_commanded = sample.time - self._commanded_at <= COMMAND_TIMEOUT
            if is_commanded and commanded_for > _ACKNOWLEDGE_SECONDS:
                return _UNHEARD
        return None

    def _enter(self, state: State, reason: str, rule: str | None = None) -> None:
        self.state, self.reason, self._stopped_by = state, reason, rule
        if state is not State.ACTIVE:
            self.controller, self.angles = "", None
            self.backend.send(LIMP)
        self._on_change()
