"""A robot for scripts: calls that return when it has done as asked, under the supervisor."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ouro_common.errors import OuroError
from ouro_common.messages import notify
from ouro_core.backend import Array, Backend, Command, Pace, Telemetry
from ouro_core.body_state import BodyState, Estimator
from ouro_core.control import Behavior, ControlLoop, Stopped
from ouro_core.footprint import Footprint, footprint
from ouro_core.requests import COMMAND_TIMEOUT, GAP, INTERRUPTED
from ouro_core.stop_rules import Reserves, StopRules
from ouro_core.supervisor import Supervisor
from ouro_description.design import Design
from ouro_policy.behaviors.inputs import TakesPoint, TakesSpeed, awaits_input
from ouro_policy.behaviors.registry import DRIVE
from ouro_policy.repertoire import Repertoire

_BRAKING_SECONDS = 1.2
_MAX_WORK_SHARE = 0.9  # Cooling slows as it goes, so the whole budget never comes back.
_COOLING_PATIENCE_SECONDS = 60.0
_MIN_COSINE = 0.5  # With its heading further round, the robot's line hardly crosses a given x.


class Robot:
    """A connected robot. A method raises OuroError, with the reason, if the robot has to stop.

    Between calls, whatever was running goes on: a bite holds, and a drive brakes and stands. A
    simulated robot's time passes only during calls. A safety stop, or a pause of the script for
    over 0.2 s, ends what was running, and that call or the next raises. Only a later call moves
    the robot: it arms the servos again, if the cause has gone. Get a robot from `connect`.

    Args:
        backend: The simulator, or the serial link.
        rules: When to stop.
        repertoire: The behaviors.
        estimator: Tracks its shape and place.
        pace: Holds a simulator to the clock; None for a robot that keeps its own time.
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
        self._loop = ControlLoop(self._supervisor)
        self._name = ""
        self._behavior: Behavior | None = None
        self._body: BodyState | None = None
        self._ticked_at = math.inf
        self._unreported: BaseException | None = None
        self._ticking, self._between_calls = threading.Lock(), threading.Event()
        self._closed = False
        self._keeper = None if pace else threading.Thread(target=self._keep_going, daemon=True)
        if not pace:  # A simulation stays at its start, so that a seed runs as it does in a score.
            self._hear()
        self._began = backend.now()
        if self._keeper:
            self._keeper.start()

    @property
    def time(self) -> float:
        """Return the seconds since it was connected, on the robot's clock."""
        return self._supervisor.backend.now() - self._began

    @property
    def position(self) -> float:
        """Return the metres toward the head from where it was connected, as estimated."""
        return self._place.x

    @property
    def telemetry(self) -> Telemetry:
        """Return the newest sample of every sensor."""
        self._hear()
        if (sample := self._supervisor.rules.newest) is None:
            raise OuroError("the robot has not been heard. Check its power and the dongle.")
        return sample

    @property
    def design(self) -> Design:
        """Return the robot's masses and servos."""
        return self._supervisor.rules.design

    @property
    def angles(self) -> Array | None:
        """Return the angles that the servos were last sent, or None while they are limp."""
        return self._supervisor.angles

    @property
    def body(self) -> BodyState:
        """Return the estimated shape and place. Any thread may read it."""
        self._hear()
        if self._body is None:
            raise OuroError("the robot has not been heard. Check its power and the dongle.")
        return self._body

    @property
    def reserves(self) -> Reserves:
        """Return its `seconds_left`, `rest_seconds`, `heat_share` and `battery_share`."""
        self._hear()
        return self._supervisor.rules.reserves

    def figures(self) -> dict[str, Any]:
        """Return the last run's `duration`, `current_mean`, `latched`, `state` and reserves."""
        return self._loop.figures()

    def start(self, behavior: str) -> None:
        """Begin a behavior, and return at once.

        Args:
            behavior: Its name.
        """
        with self._call():
            self._start(behavior)

    def run(self, behavior: str, seconds: float | None = None) -> None:
        """Run a behavior until it has done its work, or for a time.

        Args:
            behavior: Its name, such as "bite", which returns once latched and goes on holding.
            seconds: How long at most. One that has no end, such as "roll", otherwise runs until
                it is stopped. When the time is up, the servos go limp.
        """
        limit = math.inf if seconds is None else _checked_seconds(seconds)
        with self._call():
            self._start(behavior, limit)
            self._tick_until(lambda: self._loop.ending or self._loop.outcome)

    def perform(
        self,
        behavior: str,
        seconds: float = math.inf,
        *,
        velocity: float | None = None,
        watch: Callable[[list[Telemetry]], object] | None = None,
    ) -> Stopped:
        """Run a behavior to its very end, and return how it ended, where `run` would raise.

        Args:
            behavior: Its name. A bite goes on holding until the time is up.
            seconds: How long at most.
            velocity: The speed toward the head, in m/s, for a behavior that takes one.
            watch: Is given each new batch of samples, and ends the behavior by returning true.
        """
        with self._call():
            made = self._repertoire.create(behavior)
            if velocity is not None and not isinstance(made, TakesSpeed):
                raise OuroError(f"{behavior} takes no velocity. Run drive, or leave that out.")
            self._start(behavior, seconds, made)
            while not self._loop.ending:
                if velocity is not None and isinstance(made, TakesSpeed):
                    made.ask(velocity)
                samples = self._advance()
                if velocity and not self._loop.ending and (refusal := self._refusal()):
                    self._loop.stop(refusal)
                if watch and watch(samples) and not self._loop.ending:
                    self._loop.stop(Stopped("interrupted", INTERRUPTED))
            return self._loop.ending

    def drive(self, speed: float, seconds: float) -> None:
        """Hold a speed, and then begin to brake, unless the next call drives on. Raise if blocked.

        Args:
            speed: Toward the head, in m/s. Too high a speed is clipped.
            seconds: For how long.
        """
        _checked_seconds(seconds)
        if not math.isfinite(speed):
            raise OuroError(f"the speed is {speed}. Give a number, in m/s.")
        with self._call():
            driving: TakesSpeed = self._taking(TakesSpeed)

            def ask() -> None:
                driving.ask(speed)
                if speed and (refusal := self._refusal()):
                    raise OuroError(f"{self._name} stopped: {refusal}.")

            try:
                self._tick_until(ask, seconds)
            finally:
                driving.ask(0.0)

    def go_to(self, position: float) -> None:
        """Drive to a point, over or past what is in the way if it can, and stand there.

        Args:
            position: In metres, as `position` counts them.
        """
        if not math.isfinite(position):
            raise OuroError(f"the position is {position}. Give a number, in metres.")
        with self._call():
            driving: TakesPoint = self._taking(TakesPoint)
            at = self._place
            slope = math.tan(at.heading) if abs(math.cos(at.heading)) > _MIN_COSINE else 0.0
            driving.go_to(position, at.y + slope * (position - at.x))
            try:
                stage = ""
                while not self._loop.outcome:
                    self._tick()
                    if stage != (stage := getattr(driving, "stage", "")) and stage:
                        notify(f"At {self.position:z.2f} m: {stage}.")
                if refusal := self._refusal():
                    raise OuroError(f"{self._name} stopped: {refusal}.")
            finally:
                if isinstance(driving, TakesSpeed):
                    driving.ask(0.0)

    def aim(self, **goal: float) -> None:
        """Set what a task of your own asks for, at once if it is running.

        Args:
            goal: Numbers by name. One that is left out is the middle of its range.
        """
        with self._call():
            self._repertoire.aim(goal)

    def stop(self) -> None:
        """Brake, and return once the robot stands."""
        self.drive(0.0, _BRAKING_SECONDS)

    def wait(self, seconds: float) -> None:
        """Let time pass.

        Args:
            seconds: On the robot's clock.
        """
        with self._call():
            self._tick_until(lambda: False, _checked_seconds(seconds))

    def wait_until_cool(self, seconds_left: float | None = None) -> None:
        """Lie limp until the servos can work for a while. If they can already, do nothing.

        Args:
            seconds_left: The hard work to be ready for, up to nine tenths of the heat budget. By
                default it is half the budget, which takes 7 minutes from when that is spent.
        """
        rules = self._supervisor.rules
        wanted = rules.heat_budget / 2 if seconds_left is None else _checked_seconds(seconds_left)
        if wanted > (most := _MAX_WORK_SHARE * rules.heat_budget):
            raise OuroError(f"the servos never cool enough for {wanted:g} s. Ask for {most:g} s.")
        with self._call():
            if not (expected := rules.cooling_seconds(wanted)):
                return
            self._let_go()
            notify(f"Cooling for about {math.ceil(expected / 60)} min.")
            patience = 2 * expected + _COOLING_PATIENCE_SECONDS
            self._tick_until(lambda: not rules.cooling_seconds(wanted), patience)
            if rules.cooling_seconds(wanted):
                raise OuroError(
                    f"the servos have not cooled in {patience:.0f} s. Check that the robot is "
                    "heard, and that its current reads near zero while it is limp."
                )

    def go_limp(self) -> None:
        """End whatever is running, and let go of the servos at once."""
        with self._call():
            self._let_go()

    def _refusal(self) -> Stopped | None:
        """Return why the running behavior will not do as it was asked, if it will not."""
        outcome = self._loop.outcome
        return outcome if outcome and not outcome.succeeded else None

    def _let_go(self) -> None:
        self._loop.stop(Stopped("stopped on request", INTERRUPTED))
        self._supervisor.disable()

    def _start(self, name: str, seconds: float = math.inf, made: Behavior | None = None) -> None:
        behavior = made or self._repertoire.create(name)
        self._loop.start(behavior, seconds)
        self._name, self._behavior = name, behavior

    def _taking(self, kind: type) -> Any:
        """Return the running behavior if it takes that kind of input, or else a new drive."""
        if self._loop.ending or not isinstance(self._behavior, kind):
            self._start(DRIVE)
        return self._behavior

    @contextmanager
    def _call(self) -> Iterator[None]:
        """Take over from the thread that ticks between calls, and pass on what it met."""
        if self._closed:
            raise OuroError("the robot's `with` block has ended. Connect again.")
        self._between_calls.clear()
        try:
            with self._ticking:
                if self._supervisor.backend.now() - self._ticked_at > COMMAND_TIMEOUT:
                    self._tick_between_calls()  # The script has woken before that thread.
                failure, self._unreported = self._unreported, None
                if failure:
                    raise failure
                try:
                    yield
                except KeyboardInterrupt:  # The script may catch it, and must not roll on.
                    self._let_go()
                    raise
        finally:
            self._between_calls.set()

    def _hear(self) -> None:
        """Wait for the first sample, if there has been none."""
        if self._body is None and not self._ticking.locked():
            with self._call():
                self._tick_until(lambda: self._body is not None, 1.0)

    def _tick_until(self, is_done: Callable[[], object], seconds: float = math.inf) -> None:
        ends_at = self._supervisor.backend.now() + seconds - 1e-9
        while not is_done() and self._supervisor.backend.now() < ends_at:
            self._tick()

    def _advance(self) -> list[Telemetry]:
        samples = self._loop.tick()
        self._ticked_at = self._supervisor.backend.now()
        for sample in samples:
            self._estimator.update(sample)
            self._body = self._estimator.state()
            self._place = footprint(self._body, self._place.heading, self.design)
            if isinstance(self._behavior, TakesPoint):
                self._behavior.locate(self._place)
        if self._pace:
            self._pace.wait()
        return samples

    def _tick(self) -> None:
        before = self._loop.ending
        self._advance()
        if (ending := self._loop.ending) and ending is not before and not ending.succeeded:
            self._supervisor.disable(str(ending))
            raise OuroError(f"{self._name} stopped: {ending}.")

    def _tick_between_calls(self) -> None:
        was_idle = awaits_input(self._behavior) and self.angles is None
        try:
            self._tick()
        except Exception as failure:
            # A pause takes nothing from a robot that lies limp, waiting for its next speed.
            if not (was_idle and (ending := self._loop.ending) and ending.cause == GAP):
                self._unreported = failure
            self._let_go()

    def _keep_going(self) -> None:
        while self._between_calls.wait() and not self._closed:
            with self._ticking:
                self._tick_between_calls()

    def _on_applied(self, command: Command) -> None:
        self._estimator.command(command.answers or 0.0, command.angles)

    def close(self) -> None:
        """Go limp for good, as the end of its `with` block does."""
        self._closed = True
        self._supervisor.disable("the script has ended")
        self._between_calls.set()
        if self._keeper:
            self._keeper.join()


def _checked_seconds(seconds: float) -> float:
    if not 0 <= seconds < math.inf:
        raise OuroError(f"seconds is {seconds}. Give a number from 0 up.")
    return seconds
