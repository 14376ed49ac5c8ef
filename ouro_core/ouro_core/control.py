"""The control loop: telemetry from a backend, angles from a behavior, and the supervisor between.

In a ROS graph its two halves are two nodes: the robot node ticks a loop that has no behavior, and
the policy node holds the `Pilot`.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from ouro_core.backend import (
    CONTROL_PERIOD,
    CURRENT,
    MID_ACCEL,
    TELEMETRY_PERIOD,
    Array,
    Telemetry,
)
from ouro_core.latch import LatchFilter
from ouro_core.stop_rules import STALE_SECONDS, current_scale
from ouro_core.supervisor import State, Supervisor
from ouro_description.body import GRAVITY, TIPPED_LEAN
from ouro_description.design import PUBLISHED, Design

FINISHED, TIME_UP, INTERRUPTED = "finished", "time up", "interrupted"
GAVE_UP, TIPPED = "gave up", "tipped"
_LEAN_SMOOTHING = 0.1  # for each control step: about 0.2 s, so that a knock is not a fall


class Stopped(Exception):  # noqa: N818 - like StopIteration, it may well be a success
    """A behavior's end.

    Args:
        reason: Why, in plain words.
        cause: One of the five above, or the name of the stop rule that ended it.
    """

    def __init__(self, reason: str, cause: str = GAVE_UP) -> None:
        super().__init__(reason)
        self.cause = cause
        self.succeeded = cause in (FINISHED, TIME_UP, INTERRUPTED)


class Behavior(Protocol):
    """One that goes on after it has done its work, as a bite holds, then has an `outcome`."""

    def step(self, sample: Telemetry) -> Array | None:
        """The servo angles in radians, or None to let them go limp. Raises `Stopped` at the end."""


class SteadyTime:
    """Puts samples whose stamps may jump, as the wall clock's do, on the robot's own clock."""

    def __init__(self) -> None:
        self._stamp, self._time = -math.inf, 0.0

    def __call__(self, sample: Telemetry) -> Telemetry:
        step, self._stamp = sample.time - self._stamp, sample.time
        # After a longer silence the servos were limp, so it does not count either.
        self._time += step if 0 <= step <= STALE_SECONDS else CONTROL_PERIOD
        return replace(sample, time=self._time)


def control_due(time: float, last_step: float) -> bool:
    """Control acts on every second sample. By time, so that a lost one costs only 10 ms."""
    return not 0 <= time - last_step < CONTROL_PERIOD - TELEMETRY_PERIOD / 2


class Pilot:
    """Steps a behavior at the control rate, for as long as the robot is upright."""

    def __init__(self, behavior: Behavior, design: Design = PUBLISHED) -> None:
        self.behavior = behavior
        self._current_scale = current_scale(design)
        self._stepped_at = -math.inf
        self._lean, self._was_upright = 0.0, False

    @property
    def outcome(self) -> Stopped | None:
        return getattr(self.behavior, "outcome", None)

    def step(self, sample: Telemetry) -> Array | None:
        """Angles for every second sample, else None. Raises `Stopped` at the behavior's end."""
        if not control_due(sample.time, self._stepped_at):
            return None
        self._stepped_at = sample.time
        if not np.isfinite(sample.reading).all():
            raise Stopped("a sensor reading is not a number. Check the node that publishes it")
        lean = min(max(sample.reading[MID_ACCEL][1] / GRAVITY, -1.2), 1.2)
        self._lean += _LEAN_SMOOTHING * (lean - self._lean)
        if abs(self._lean) > TIPPED_LEAN:
            raise Stopped("the robot has tipped over. Stand it up", TIPPED)
        self._was_upright |= abs(lean) <= TIPPED_LEAN
        if not self._was_upright:  # It lies on its side, or is being knocked: wait and see.
            return None
        if self._current_scale != 1:
            sample = replace(sample, reading=sample.reading.copy())
            sample.reading[CURRENT] *= self._current_scale
        return self.behavior.step(sample)


class ControlLoop:
    """Runs one behavior at a time. After its end, silence lets the servos go limp.

    Args:
        supervisor: Holds the backend and the stop rules.
        warn: Is given each new warning of the stop rules, as a sentence.
    """

    def __init__(
        self, supervisor: Supervisor, warn: Callable[[str], object] = lambda _: None
    ) -> None:
        self.supervisor = supervisor
        self.ending: Stopped | None = None  # of the last behavior
        self.command: Array | None = None  # what the behavior asked for in the last tick
        self._warn = warn
        self._warning: str | None = None
        self._latch = LatchFilter()
        self._pilot: Pilot | None = None
        self._current_sum, self._samples = 0.0, 0
        self._began, self._seconds = supervisor.backend.now(), math.inf

    @property
    def outcome(self) -> Stopped | None:
        """Of a behavior that has done its work, and goes on."""
        return self._pilot.outcome if self._pilot else None

    def start(self, behavior: Behavior, seconds: float = math.inf) -> None:
        """Arms, if need be, and begins the behavior. Raises OuroError if a stop condition holds."""
        if self.supervisor.state is not State.ACTIVE:
            self.supervisor.enable_when_heard()
        self._pilot, self.ending = Pilot(behavior, self.supervisor.rules.design), None
        self._current_sum, self._samples = 0.0, 0
        self._began, self._seconds = self.supervisor.backend.now(), seconds

    def stop(self, ending: Stopped) -> None:
        self._pilot, self.ending = None, ending

    def tick(self) -> list[Telemetry]:
        """One telemetry period. Returns its samples."""
        samples, self.command = self.supervisor.poll(), None
        for sample in samples:
            self._current_sum += sample.current
            self._latch.update(sample.time, sample.latched)
        self._samples += len(samples)
        if (warning := self.supervisor.rules.warning()) and warning != self._warning:
            self._warn(f"Take care: {warning}.")
        self._warning = warning
        if self._pilot:
            try:
                self._answer(self._pilot, samples)
            except Stopped as ending:
                self.stop(ending)
        return samples

    def run(
        self,
        behavior: Behavior,
        seconds: float = math.inf,
        watch: Callable[[list[Telemetry]], object] = lambda _: None,
    ) -> Stopped:
        """Ticks a behavior to its end. `watch` gets each tick's samples, and may call `stop`."""
        self.start(behavior, seconds)
        while not self.ending:
            watch(self.tick())
        return self.ending

    def figures(self) -> dict[str, Any]:
        """Since the last start."""
        return {
            "duration": round(self.supervisor.backend.now() - self._began, 2),
            "current_mean": self._current_sum / self._samples if self._samples else None,
            "latched": self._latch.closed,
            "state": self.supervisor.state.value,
        }

    def _answer(self, pilot: Pilot, samples: list[Telemetry]) -> None:
        supervisor, now = self.supervisor, self.supervisor.backend.now()
        if supervisor.state is State.FAULT:
            stop = supervisor.rules.stop(now)
            raise Stopped(supervisor.reason, stop.rule if stop else State.FAULT.value)
        if now - self._began >= self._seconds - 1e-9:
            raise Stopped("the time is up", TIME_UP)
        if samples and (angles := pilot.step(samples[-1])) is not None:
            self.command = angles
            supervisor.command("policy", angles, samples[-1].time)


def describe_run(figures: dict[str, Any]) -> str:
    parts = []
    if "distance" in figures:
        parts.append(f"distance {figures['distance']:.2f} m")
    if figures["current_mean"] is not None:
        parts.append(f"mean current {figures['current_mean']:.2f} A")
    parts.append("latched" if figures["latched"] else "not latched")
    return f"After {figures['duration']:g} s: {', '.join(parts)}."
