"""The control loop: telemetry from a backend, angles from a behavior, and the supervisor between.

In a ROS graph its two halves are two nodes: the robot node ticks a loop that has no behavior, and
the policy node holds the `Pilot`.
"""

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, Protocol

import numpy as np

from ouro_common.messages import warn
from ouro_core.backend import (
    CONTROL_PERIOD,
    CURRENT,
    MID_ACCEL,
    TELEMETRY_PERIOD,
    Array,
    Telemetry,
)
from ouro_core.latch import LatchFilter
from ouro_core.requests import BUSY_ADVICE, INTERRUPTED, SHUTDOWN
from ouro_core.stop_rules import STALE_SECONDS, current_scale
from ouro_core.supervisor import State, Supervisor
from ouro_description.body import GRAVITY, TIPPED_LEAN
from ouro_description.design import PUBLISHED, Design

FINISHED = "finished"
TIME_UP = "time up"
GAVE_UP = "gave up"
BLOCKED = "blocked"
TIPPED = "tipped"

# Each control step moves a mean by this share. That spans 0.2 s, so that a knock is not a fall.
_SMOOTHING = 0.1
_LEAN_SETTLING_STEPS = 25
_MAX_LEAN = 1.2
_HARMFUL_DELAY = 0.05  # This many seconds from a sample to its command double the usual latency.


class Stopped(Exception):  # noqa: N818 - like StopIteration, it may well be a success
    """A behavior's end.

    Args:
        reason: Why, in plain words.
        cause: A constant of this module or of `requests`, or the name of a stop rule.
        guess: Advice about the robot, which holds only if its commands came on time.
    """

    def __init__(self, reason: str, cause: str = GAVE_UP, guess: str = "") -> None:
        super().__init__(f"{reason}. {guess}" if guess else reason)
        self.reason, self.cause, self.guess = reason, cause, guess
        self.succeeded = cause in (FINISHED, TIME_UP, INTERRUPTED, SHUTDOWN)


class Behavior(Protocol):
    """Turns telemetry into servo angles.

    One that goes on after it has done its work, as a bite holds, then has an `outcome`. One that
    can work on its side has `survives_tipping`.
    """

    def step(self, sample: Telemetry) -> Array | None:
        """Return the servo angles in radians, or None to rest. Raise `Stopped` at the end."""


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
    """Pick every second sample. It goes by time, so that a lost one costs only 10 ms."""
    return not 0 <= time - last_step < CONTROL_PERIOD - TELEMETRY_PERIOD / 2


class Pilot:
    """Steps a behavior at the control rate, for as long as the robot is upright."""

    def __init__(self, behavior: Behavior, design: Design = PUBLISHED) -> None:
        self.behavior = behavior
        self._current_scale = current_scale(design)
        self._stepped_at = -math.inf
        self._lean = self._delay = 0.0
        self._was_upright, self._steps = False, 0
        self._guessed: Stopped | None = None
        self._corrected: Stopped | None = None

    @property
    def outcome(self) -> Stopped | None:
        outcome = getattr(self.behavior, "outcome", None)
        if outcome is not self._guessed:
            self._guessed, self._corrected = outcome, outcome and self._with_true_advice(outcome)
        return self._corrected

    def is_due(self, sample: Telemetry) -> bool:
        return control_due(sample.time, self._stepped_at)

    def step(self, sample: Telemetry, age: float = 0.0) -> Array | None:
        """Return angles for a sample that is due, or else None. Raise `Stopped` at the end.

        Args:
            sample: The newest telemetry.
            age: The seconds for which the computer has kept the sample waiting.
        """
        if not self.is_due(sample):
            return None
        self._stepped_at = sample.time
        self._delay += _SMOOTHING * (age - self._delay)
        if not np.isfinite(sample.reading).all():
            raise Stopped("a sensor reading is not a number. Check the node that publishes it")
        lean = min(max(sample.reading[MID_ACCEL][1] / GRAVITY, -_MAX_LEAN), _MAX_LEAN)
        self._lean += _SMOOTHING * (lean - self._lean)
        survives_tipping = getattr(self.behavior, "survives_tipping", False)
        if abs(self._lean) > TIPPED_LEAN and not survives_tipping:
            raise Stopped("the robot has tipped over, and lies on its side. Stand it up", TIPPED)
        self._steps += 1
        # A robot on its side may rock, so a single sample has to show it well upright.
        self._was_upright |= abs(lean) <= TIPPED_LEAN / 2 or self._steps > _LEAN_SETTLING_STEPS
        if not (self._was_upright or survives_tipping):
            return None  # It lies on its side, or is being knocked: wait and see.
        if self._current_scale != 1:
            sample = replace(sample, reading=sample.reading.copy())
            sample.reading[CURRENT] *= self._current_scale
        try:
            return self.behavior.step(sample)
        except Stopped as ending:
            raise self._with_true_advice(ending) from None

    def _with_true_advice(self, ending: Stopped) -> Stopped:
        if not ending.guess or self._delay < _HARMFUL_DELAY:
            return ending
        lateness = f"Its commands came {self._delay:.2f} s late. {BUSY_ADVICE}"
        return Stopped(f"{ending.reason}. {lateness}", ending.cause)


class ControlLoop:
    """Runs one behavior at a time, each as a request. After its end, the servos go limp.

    Args:
        supervisor: Holds the backend and the stop rules.

    Attributes:
        ending: How the last behavior ended.
        command: What the behavior asked for in the last tick.
    """

    def __init__(self, supervisor: Supervisor) -> None:
        self.supervisor = supervisor
        self.ending: Stopped | None = None
        self.command: Array | None = None
        self._warnings: tuple[str | None, ...] = ()
        self._latch = LatchFilter()
        self._pilot: Pilot | None = None
        self._request = ""
        self._current_sum, self._samples = 0.0, 0
        self._began, self._seconds = supervisor.backend.now(), math.inf

    @property
    def outcome(self) -> Stopped | None:
        """Return the result of a behavior that has done its work, and goes on."""
        return self._pilot.outcome if self._pilot else None

    def start(self, behavior: Behavior, seconds: float = math.inf) -> None:
        """Arm, if need be, and begin the behavior. Raise OuroError if a stop condition holds."""
        if self.supervisor.state is not State.ACTIVE:
            self.supervisor.enable_when_heard()
        self._pilot, self.ending = Pilot(behavior, self.supervisor.rules.design), None
        self._request = self.supervisor.begin("policy")
        self._current_sum, self._samples = 0.0, 0
        self._began, self._seconds = self.supervisor.backend.now(), seconds

    def stop(self, ending: Stopped) -> None:
        self._pilot, self.ending = None, ending

    def send(self, angles: Array | None, answers: float) -> None:
        """Command the servos under the running behavior's request."""
        self.supervisor.command(self._request, angles, answers)

    def tick(self) -> list[Telemetry]:
        """Run for one telemetry period, and return its samples."""
        samples, self.command = self.supervisor.poll(), None
        for sample in samples:
            self._current_sum += sample.current
            self._latch.update(sample.time, sample.latched)
        self._samples += len(samples)
        warnings = self.supervisor.rules.warning(), self.supervisor.rules.battery_warning()
        for warning in warnings:
            if warning and warning not in self._warnings:
                warn(f"Take care: {warning}.")
        self._warnings = warnings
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
        """Tick a behavior to its end. `watch` gets each tick's samples, and may call `stop`."""
        self.start(behavior, seconds)
        while not self.ending:
            watch(self.tick())
        return self.ending

    def figures(self) -> dict[str, Any]:
        """Sum up the time since the last start."""
        return {
            "duration": round(self.supervisor.backend.now() - self._began, 2),
            "current_mean": self._current_sum / self._samples if self._samples else None,
            "latched": self._latch.closed,
            "state": self.supervisor.state.value,
            **asdict(self.supervisor.rules.reserves),
        }

    def _answer(self, pilot: Pilot, samples: list[Telemetry]) -> None:
        supervisor, now = self.supervisor, self.supervisor.backend.now()
        if stop := supervisor.ending(self._request):
            is_fault = supervisor.state is State.FAULT
            raise Stopped(supervisor.reason if is_fault else stop.reason, stop.rule)
        if now - self._began >= self._seconds - 1e-9:
            raise Stopped("the time is up", TIME_UP)
        if samples and pilot.is_due(newest := samples[-1]):
            self.command = pilot.step(newest, now - newest.time)
            self.send(self.command, newest.time)


def describe_run(figures: dict[str, Any]) -> str:
    parts = []
    if "distance" in figures:
        about = "about " if figures.get("distance_is_estimated") else ""
        parts.append(f"distance {about}{figures['distance']:z.2f} m")
    if figures["current_mean"] is not None:
        parts.append(f"mean current {figures['current_mean']:.2f} A")
    parts.append("latched" if figures["latched"] else "not latched")
    return f"After {figures['duration']:g} s: {', '.join(parts)}."
