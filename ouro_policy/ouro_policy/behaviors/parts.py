"""The parts that behaviors are built from."""

import math
from collections.abc import Callable
from typing import Protocol

from ouro_core.backend import Array, Telemetry
from ouro_core.control import FINISHED, Behavior, Stopped
from ouro_core.latch import BURST_SECONDS, LatchFilter
from ouro_policy.behaviors.scripts import Script


class Gait(Protocol):
    """A bare way of moving, learned or designed, which a behavior starts, guards and stops."""

    goal: dict[str, float]  # Its units are SI. A number left out is the middle of its range.

    @property
    def gain(self) -> float: ...

    def step(self, sample: Telemetry) -> Array: ...


BehaviorMaker = Callable[[], Behavior]
GaitMaker = Callable[[], Gait]


class Stopwatch:
    """Counts the seconds since it was first read, or for which a condition has held."""

    def __init__(self) -> None:
        self._since = math.inf

    def read(self, sample: Telemetry, running: bool = True) -> float:
        self._since = min(self._since, sample.time) if running else math.inf
        # It is rounded, so that a limit of whole control steps is met on the step.
        return round(max(sample.time - self._since, 0.0), 6)


class Scripted:
    def __init__(self, script: Script, seconds: float = math.inf) -> None:
        self._script = script
        self._seconds = seconds
        self._clock = Stopwatch()

    def step(self, sample: Telemetry) -> Array:
        time = self._clock.read(sample)
        if time >= self._seconds:
            raise Stopped("it has finished", FINISHED)
        return self._script(time)


class LatchGuard:
    """Ends a behavior that needs the wheel closed, or open."""

    def __init__(self, closed: bool) -> None:
        self._closed = closed
        self._latch = LatchFilter(BURST_SECONDS)

    def check(self, sample: Telemetry) -> None:
        if self._latch.update(sample.time, sample.latched) != self._closed:
            if self._closed:
                raise Stopped("the latch is open, so the robot is not a wheel. Run bite first")
            raise Stopped("the latch is closed, so the robot is a wheel. Run open first")


class WhileLatchIs:
    """Runs a behavior behind a `LatchGuard`."""

    def __init__(self, closed: bool, behavior: Behavior) -> None:
        self._guard, self._behavior = LatchGuard(closed), behavior

    def step(self, sample: Telemetry) -> Array | None:
        self._guard.check(sample)
        return self._behavior.step(sample)


class Pursuit:
    """Runs a gait and no more, until the latch is in any state that ends its task."""

    def __init__(self, gait: Gait, ends_when_latch_is: bool | None) -> None:
        self._gait = gait
        self._guarded: Behavior = (
            gait if ends_when_latch_is is None else WhileLatchIs(not ends_when_latch_is, gait)
        )

    def pursue(self, goal: dict[str, float]) -> None:
        self._gait.goal = goal

    def step(self, sample: Telemetry) -> Array | None:
        return self._guarded.step(sample)
