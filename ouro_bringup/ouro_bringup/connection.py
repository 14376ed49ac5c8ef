"""Scripting the simulator or a real robot, with no ROS, under the supervisor."""

import logging
import math
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from ouro_bringup.signals import on_ending_signals
from ouro_common.errors import OuroError
from ouro_core.backend import Backend, Command, Telemetry
from ouro_core.control import INTERRUPTED, ControlLoop, Stopped
from ouro_core.footprint import Footprint, footprint
from ouro_core.pace import Pace
from ouro_core.profile import BuildRanges, ranges_for
from ouro_core.stop_rules import HEAT_BUDGET, UNPLUG, StopRules
from ouro_core.supervisor import Supervisor
from ouro_description.design import Design
from ouro_hardware import wire
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import find_calibration, uncalibrated
from ouro_hardware.heat_record import RememberingRules
from ouro_ik.robot.estimator import ShapeEstimator
from ouro_policy.drive import Drive
from ouro_policy.repertoire import Repertoire
from ouro_policy.tasks import drive

_log = logging.getLogger(__name__)
_BRAKING_SECONDS = 1.2


@contextmanager
def connect(
    port: str | Path | None = None,
    *,
    gain: float = 1.0,
    policy: str | Path | None = None,
    custom: str | Path | None = None,
    robot: str | Path | None = None,
    heat_budget: float = HEAT_BUDGET,
    seed: int = 0,
    world: str | Path = "realistic",
    start: str = "flat",
    speed: float = 0.0,
    calibration: str | Path | None = None,
    robot_id: int = wire.ROBOT_ID,
    baud: int = wire.BAUD,
) -> Iterator["Robot"]:
    """Gives a `Robot` to a `with` block. However the block ends, the servos are left limp.

    Args:
        port: The dongle's serial port. Without it, the robot is simulated.
        gain: Scales a policy's actions, from 0 to 1.5.
        policy: A policy file, in place of what is shipped for its task.
        custom: The Python file of that policy's own task or observation.
        robot: A robot profile's file, for the safety limits, estimator and simulator.
        heat_budget: Seconds of hard work from cold, before the servos must rest.
        seed: Picks the simulated build.
        world: The simulator's: "reference", "realistic" or a world file.
        start: The simulated robot's first shape: "flat" or "wheel".
        speed: Of simulated time: 1 is real time, and 0 is as fast as it can.
        calibration: A file, in place of the real robot's stored one.
        robot_id: As flashed into the robot and the dongle.
        baud: The dongle's baud rate.
    """
    repertoire, ranges = Repertoire(policy, gain, custom), ranges_for(robot)
    rules = StopRules(heat_budget, ranges.design)
    if warning := repertoire.mismatch(ranges.design):
        _log.warning(warning)
    if not 0 <= speed < math.inf:
        raise OuroError(f"speed is {speed}. Give 1 for real time, or 0 for as fast as it can.")
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # These would end Python without leaving the block.
            names = [name for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
            fatal = [n for n in names if signal.getsignal(getattr(signal, n)) == signal.SIG_DFL]
            stack.enter_context(on_ending_signals(lambda n: sys.exit(128 + n), tuple(fatal)))
        backend: Backend
        if port is None:
            from ouro_sim.backend import SimBackend
            from ouro_sim.robots import Conditions

            backend = SimBackend(seed, start, Conditions.load(world, robot))
            stack.enter_context(closing(backend))
        else:
            link = port, baud, robot_id, calibration, heat_budget, ranges.design
            backend, rules = stack.enter_context(serial_link(*link))
        scripted = Robot(backend, rules, repertoire, ranges, Pace(speed) if port is None else None)
        stack.callback(scripted._close)
        yield scripted


@contextmanager
def serial_link(
    port: str | Path,
    baud: int,
    robot_id: int,
    calibration: str | Path | None,
    heat_budget: float,
    design: Design,
) -> Iterator[tuple[Backend, StopRules]]:
    """A real robot that has been heard, and rules that know how warm it is."""
    if (found := find_calibration(robot_id, calibration and str(calibration))) is None:
        _log.warning(uncalibrated(robot_id))
    rules = RememberingRules(robot_id, heat_budget, _log.warning, design)
    try:
        with closing(SerialBackend(str(port), baud, robot_id, found, _log.warning)) as backend:
            backend.wait_for_robot()
            yield backend, rules
    finally:
        if rules.newest:  # else no robot was ever heard
            _log.warning(UNPLUG)


class Robot:
    """A connected robot. A method raises OuroError, with the reason, if the robot has to stop.

    Between calls, whatever was running goes on: a bite holds, and a drive brakes and stands. A
    simulated robot's time passes only during calls. After a safety stop, the next call that moves
    the robot arms it again, if the cause has gone. Get one from `connect`.

    Args:
        backend: The simulator, or the serial link.
        rules: When to stop.
        repertoire: The behaviors.
        ranges: What the estimator expects of the servos.
        pace: Of a simulator; None for a robot that keeps its own time.
    """

    def __init__(
        self,
        backend: Backend,
        rules: StopRules,
        repertoire: Repertoire,
        ranges: BuildRanges,
        pace: Pace | None,
    ) -> None:
        self._repertoire, self._pace = repertoire, pace
        self._estimator, self._place = ShapeEstimator(ranges), Footprint()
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
            self._place = footprint(self._estimator.state(), self._place.heading)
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

    def _close(self) -> None:
        self._closed = True
        self._supervisor.disable("the script has ended")
        self._between_calls.set()
        if self._keeper:
            self._keeper.join()


def _checked_seconds(seconds: float) -> float:
    if not 0 <= seconds < math.inf:
        raise OuroError(f"seconds is {seconds}. Give a number from 0 up.")
    return seconds
