"""A robot for scripts: calls that return when it has done as asked, under the supervisor."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ouro_common.errors import OuroError
from ouro_core.backend import Backend, Command, Telemetry
from ouro_core.body_state import Estimator
from ouro_core.control import INTERRUPTED, ControlLoop, Stopped
from ouro_core.footprint import Footprint, footprint
from ouro_core.pace import Pace
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import Supervisor
from ouro_policy.behaviors.drive import Drive
from ouro_policy.repertoire import Repertoire
from ouro_policy.tasks import drive

_log = logging.getLogger(__name__)
_BRAKING_SECONDS = 1.2


class Robot:
    """A connected robot. A method raises OuroError, with the reason, if the robot has to stop.

    Between calls, whatever was running goes on: a bite holds, and a drive brakes and stands. A
    simulated robot's time passes only during calls. After a safety stop, the next call that moves
    the robot arms it again, if the cause has gone. Get one from `connect`.

    Args:
        backend: The simulator, or the serial link.
        rules: When to stop.
        repertoire: The behaviors.
        estimator: Of its shape and place.
        pace: Of a simulator; None for a robot that keeps its own time.
    """

    def __init__(
        self,
        backend: Backend,
        rules: StopRules,
        repertoire: Repertoire,
        estimator: Estimator,
        pace: Pace | None,
    ) -> None:
        self._repertoire, self._pace = repertoire, pace
        self._estimator, self._place = estimator, Footprint()
        self._supervisor = Supervisor(backend, rules, on_applied=self._on_applied)
        self._loop = ControlLoop(self._supervisor, _log.warning)
        self._name = ""
        self._drive: Drive | None = None
        self._unreported: BaseException | None = None
        self._ticking, self._between_calls = threading.Lock(), threading.Event()
        self._closed = False
        self._keeper = None if pace else threading.Thread(target=self._keep_going, daemon=True)
        with self._call():
            self._tick_until(lambda: rules.newest is not None, 1.0)
        self._began = backend.now()
        if self._keeper:
            self._keeper.start()

    @property
    def time(self) -> float:
        """Seconds since it was connected, on the robot's clock."""
        return self._supervisor.backend.now() - self._began

    @property
    def position(self) -> float:
        """Metres toward the head from where it was connected, as the estimator has it."""
        return self._place.x

    @property
    def telemetry(self) -> Telemetry:
        """The newest sample of every sensor."""
        if (sample := self._supervisor.rules.newest) is None:
            raise OuroError("the robot has not been heard. Check its power and the dongle.")
        return sample

    def start(self, behavior: str) -> None:
        """Begins a behavior, and returns at once.

        Args:
            behavior: Its name.
        """
        with self._call():
            self._start(behavior)

    def run(self, behavior: str, seconds: float | None = None) -> None:
        """Runs a behavior until it has done its work, or for a time.

        Args:
            behavior: Its name, such as "bite", which returns once latched and goes on holding.
            seconds: How long at most. One that has no end, such as "roll", otherwise runs until
                it is stopped. When the time is up, the servos go limp.
        """
        limit = math.inf if seconds is None else _checked_seconds(seconds)
        with self._call():
            self._start(behavior, limit)
            self._tick_until(lambda: self._loop.ending or self._loop.outcome)

    def drive(self, speed: float, seconds: float) -> None:
        """Holds a speed, and then begins to brake, unless the next call drives on.

        Args:
            speed: Toward the head, in m/s. Too high a speed is clipped.
            seconds: For how long.
        """
        _checked_seconds(seconds)
        if not math.isfinite(speed):
            raise OuroError(f"the speed is {speed}. Give a number, in m/s.")
        with self._call():
            driving = self._driving()
            try:
                self._tick_until(lambda: driving.ask(speed), seconds)
            finally:
                driving.ask(0.0)

    def go_to(self, position: float) -> None:
        """Drives to a point, and stands there.

        Args:
            position: In metres, as `position` counts them.
        """
        if not math.isfinite(position):
            raise OuroError(f"the position is {position}. Give a number, in metres.")
        with self._call():
            driving = self._driving()
            driving.go_to(position, self._place.y)
            try:
                self._tick_until(lambda: driving.outcome)
                if driving.outcome and not driving.outcome.succeeded:
                    raise OuroError(f"{self._name} stopped: {driving.outcome}.")
            finally:
                driving.ask(0.0)

    def aim(self, **goal: float) -> None:
        """Sets what a task of your own asks for, at once if it is running.

        Args:
            goal: Numbers by name. One that is left out is the middle of its range.
        """
        with self._call():
            self._repertoire.aim(goal)

    def stop(self) -> None:
        """Brakes, and returns once the robot stands."""
        self.drive(0.0, _BRAKING_SECONDS)

    def wait(self, seconds: float) -> None:
        """Lets time pass.

        Args:
            seconds: On the robot's clock.
        """
        with self._call():
            self._tick_until(lambda: False, _checked_seconds(seconds))

    def go_limp(self) -> None:
        """Ends whatever is running, and lets go of the servos at once."""
        with self._call():
            self._let_go()

    def _let_go(self) -> None:
        self._loop.stop(Stopped("stopped on request", INTERRUPTED))
        self._supervisor.disable()

    def _start(self, name: str, seconds: float = math.inf) -> None:
        behavior = self._repertoire.create(name)
        self._loop.start(behavior, seconds)
        self._name, self._drive = name, behavior if isinstance(behavior, Drive) else None

    def _driving(self) -> Drive:
        if self._drive is None or self._loop.ending:
            self._start(drive.TASK.name)
        assert self._drive
        return self._drive

    @contextmanager
    def _call(self) -> Iterator[None]:
        """Takes over from the thread that ticks between calls, and passes on what it met."""
        if self._closed:
            raise OuroError("the robot's `with` block has ended. Connect again.")
        self._between_calls.clear()
        try:
            with self._ticking:
                failure, self._unreported = self._unreported, None
                if failure:
                    raise failure
                try:
                    yield
                except KeyboardInterrupt:  # the script may catch it, and must not roll on
                    self._let_go()
                    raise
        finally:
            self._between_calls.set()

    def _tick_until(self, is_done: Callable[[], object], seconds: float = math.inf) -> None:
        ends_at = self._supervisor.backend.now() + seconds - 1e-9
        while not is_done() and self._supervisor.backend.now() < ends_at:
            self._tick()

    def _tick(self) -> None:
        before = self._loop.ending
        for sample in self._loop.tick():
            self._estimator.update(sample)
            body, design = self._estimator.state(), self._supervisor.rules.design
            self._place = footprint(body, self._place.heading, design)
            if self._drive:
                self._drive.locate(self._place)
        if self._pace:
            self._pace.wait()
        if (ending := self._loop.ending) and ending is not before and not ending.succeeded:
            self._supervisor.disable(str(ending))
            raise OuroError(f"{self._name} stopped: {ending}.")

    def _keep_going(self) -> None:
        while self._between_calls.wait() and not self._closed:
            with self._ticking:
                try:
                    self._tick()
                except Exception as failure:
                    self._unreported = failure
                    self._let_go()

    def _on_applied(self, command: Command) -> None:
        self._estimator.command(command.answers or 0.0, command.angles)

    def close(self) -> None:
        """Goes limp for good, as the end of its `with` block does."""
        self._closed = True
        self._supervisor.disable("the script has ended")
        self._between_calls.set()
        if self._keeper:
            self._keeper.join()


def _checked_seconds(seconds: float) -> float:
    if not 0 <= seconds < math.inf:
        raise OuroError(f"seconds is {seconds}. Give a number from 0 up.")
    return seconds
