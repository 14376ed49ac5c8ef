"""The scripted behaviors, and the parts that every behavior is built from."""

import math
from collections import deque
from collections.abc import Callable
from typing import Protocol

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, Array, Telemetry
from ouro_core.control import FINISHED, Behavior, Stopped
from ouro_core.latch import BURST_SECONDS, LatchFilter
from ouro_description.body import JOINT_COUNT
from ouro_policy import scripts
from ouro_policy.scripts import Script


class Gait(Protocol):
    """A bare way of moving, learned or designed, which a behavior starts, guards and stops."""

    goal: dict[str, float]  # in SI units; a number that is left out is the middle of its range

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


class Effort:
    """Says when to let up, early enough for the current rule never to stop the servos."""

    # That rule allows 6.2 ampere-seconds in 2 s. What is left over pays for letting up.
    _MOST_CHARGE, _WINDOW_STEPS = 4.5, round(1.7 / CONTROL_PERIOD)
    # A robot that is at work in the first sample is taken to have been working this hard.
    _AT_WORK_AMPERES, _WORKING_AMPERES = 0.9, 2.4

    def __init__(self) -> None:
        self._currents: deque[float] = deque(maxlen=self._WINDOW_STEPS)

    def note(self, sample: Telemetry) -> None:
        """Takes each control step's sample."""
        if not self._currents and sample.current > self._AT_WORK_AMPERES:
            self._currents.extend([self._WORKING_AMPERES] * self._WINDOW_STEPS)
        self._currents.append(sample.current)

    @property
    def is_spent(self) -> bool:
        return sum(self._currents) * CONTROL_PERIOD > self._MOST_CHARGE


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
        self._latch = LatchFilter(BURST_SECONDS)

    def step(self, sample: Telemetry) -> Array | None:
        if self._latch.update(sample.time, sample.latched) != self._closed:
            if self._closed:
                raise Stopped("the latch is open, so the robot is not a wheel. Run bite first")
            raise Stopped("the latch is closed, so the robot is a wheel. Run open first")
        return self._behavior.step(sample)


class Pursuit:
    """A gait and no more, until the latch is in the state that ends its task, if there is one."""

    def __init__(self, gait: Gait, ends_when_latch_is: bool | None) -> None:
        self._gait = gait
        self._guarded: Behavior = (
            gait if ends_when_latch_is is None else WhileLatchIs(not ends_when_latch_is, gait)
        )

    def pursue(self, goal: dict[str, float]) -> None:
        self._gait.goal = goal

    def step(self, sample: Telemetry) -> Array | None:
        return self._guarded.step(sample)


class Open:
    """A startle that lets go as soon as the latch does, and that tries again if it holds."""

    ATTEMPTS = 6
    # Seconds. A pull nearly stalls every servo, so only a rest keeps the mean current down.
    _GATHER, _PULL, _SPREAD = 1.2, 0.5, 0.8
    _JAMMED_AMPERES = 4.0  # Head and tail can hook over each other as they part.

    def __init__(self) -> None:
        self._attempt = 0
        self._trying, self._spreading = Stopwatch(), Stopwatch()
        self._latch, self._effort = LatchFilter(), Effort()
        self._opened = self._jammed = False

    def step(self, sample: Telemetry) -> Array:
        self._effort.note(sample)
        closed = self._latch.update(sample.time, sample.latched)
        self._jammed &= self._trying.read(sample) < self._GATHER
        if not (closed or self._jammed):
            self._opened, spread = True, self._spreading.read(sample)
            if spread >= self._SPREAD:
                raise Stopped("the wheel is open", FINISHED)
            is_straining = self._effort.is_spent and sample.current > self._JAMMED_AMPERES
            self._jammed = is_straining and spread >= self._SPREAD / 4
            if not self._jammed:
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
