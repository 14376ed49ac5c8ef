"""The scripted behaviors, and the parts that every behavior is built from."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from ouro_core.backend import Array, Telemetry
from ouro_core.control import FINISHED, Behavior, Stopped
from ouro_core.latch import LatchFilter
from ouro_description.body import JOINT_COUNT
from ouro_policy import scripts
from ouro_policy.scripts import Script


class Gait(Protocol):
    """A bare way of moving, learned or designed, which a behavior starts, guards and stops."""

    goal: dict[str, float]  # in SI units; numbers that are left out are 0

    @property
    def gain(self) -> float: ...

    def step(self, sample: Telemetry) -> Array: ...


BehaviorMaker = Callable[[], Behavior]
GaitMaker = Callable[[], Gait]


class Stopwatch:
    """Seconds since it was first read, or for which a condition has held."""

    def __init__(self) -> None:
        self._since = math.inf

    def read(self, sample: Telemetry, running: bool = True) -> float:
        self._since = min(self._since, sample.time) if running else math.inf
        # Rounded, so that a limit of whole control steps is met on the step.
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


class WhileLatchIs:
    """Stops a behavior that needs the wheel closed, or open."""

    def __init__(self, closed: bool, behavior: Behavior) -> None:
        self._closed = closed
        self._behavior = behavior
        self._latch = LatchFilter()

    def step(self, sample: Telemetry) -> Array | None:
        if self._latch.update(sample.time, sample.latched) != self._closed:
            if self._closed:
                raise Stopped("the latch is open, so the robot is not a wheel. Run bite first")
            raise Stopped("the latch is closed, so the robot is a wheel. Run open first")
        return self._behavior.step(sample)


class Open:
    """A startle that lets go as soon as the latch does, and that tries again if it holds."""

    ATTEMPTS = 6
    # Seconds. A pull nearly stalls every servo, so only a rest keeps the mean current down.
    _GATHER, _PULL, _SPREAD = 1.2, 0.5, 0.8

    def __init__(self) -> None:
        self._attempt = 0
        self._trying, self._spreading = Stopwatch(), Stopwatch()
        self._latch = LatchFilter()
        self._opened = False

    def step(self, sample: Telemetry) -> Array:
        if not self._latch.update(sample.time, sample.latched):
            self._opened = True
            if self._spreading.read(sample) >= self._SPREAD:
                raise Stopped("the wheel is open", FINISHED)
            return np.zeros(JOINT_COUNT)
        time = self._trying.read(sample)
        if self._opened or time >= self._GATHER + self._PULL:
            self._opened, time = False, 0.0
            self._trying, self._spreading = Stopwatch(), Stopwatch()
            self._attempt += 1
        if self._attempt >= self.ATTEMPTS:
            raise Stopped(
                f"the latch held through {self.ATTEMPTS} tries. Open it by hand, and check that "
                "the magnets let go at under 2 N"
            )
        return scripts.wheel(time) if time < self._GATHER else scripts.startle(0.0)
