"""Curling up from flat until the magnets close, and holding the wheel."""

import math
from collections import deque

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, Array, Telemetry
from ouro_core.control import FINISHED, Stopped
from ouro_core.latch import LatchFilter, resting_angles
from ouro_policy.behaviors import scripts
from ouro_policy.behaviors.parts import GaitMaker, Stopwatch
from ouro_policy.tasks.recipe import Recipe
from ouro_policy.tasks.step import TIPPING_COST, Step
from ouro_policy.tasks.task import Task


def published_reward(step: Step) -> Array:
    return (
        20.0 * step.gap_closed
        + 10.0 * step.snapped
        + 1.0 * step.latched
        - 0.15 * step.current
        - 0.01 * step.jerk
        - TIPPING_COST * step.tipped
    )


def training_reward(step: Step) -> Array:
    return (
        40.0 * step.gap_closed
        + 1.0 * step.latched
        - 0.04 * step.current * ~step.latched
        - 0.02 * step.jerk * ~step.latched
        - 4.0 * step.overbend
        - 20.0 * step.tipped
    )


def end_stop_penalty(step: Step) -> Array:
    """Added only midway through training: from the start, it stops the policy learning to latch."""
    # Offset and backlash add up to 8°, so asking for more than this risks the stop on some builds.
    overreach = np.maximum(TASK.centre + TASK.scale * step.action - math.radians(72), 0)
    return -4.0 * overreach.sum(axis=1) - 16.0 * step.overbend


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


class PatientBite:
    """Lies flat and starts again after a miss, where pressing on would trip the current limit."""

    _CONFIRM, _GIVE_UP = 0.4, 15.0  # seconds
    # Seconds into a rest. It goes limp before it lies flat, since ends that have hooked over each
    # other would strain. Until silence takes effect, the servos hold the last command: a wheel.
    _SILENT_AT, _FLAT_AT, _REST = 0.06, 0.9, 1.6

    def __init__(self, create: GaitMaker) -> None:
        self._create = create
        self._attempt = create()
        self.effort = Effort()  # Before the bite begins, its owner may keep this up to date.
        self._resting: Stopwatch | None = None
        self._holding, self._open = Stopwatch(), Stopwatch()
        self._latch = LatchFilter()
        self.outcome: Stopped | None = None

    def step(self, sample: Telemetry) -> Array | None:
        self.effort.note(sample)
        closed = self._latch.update(sample.time, sample.latched)
        if self._holding.read(sample, closed) < self._CONFIRM:
            self.outcome = None
        elif not self.outcome:
            self.outcome = Stopped("it is latched, and goes on holding", FINISHED)
        if self._open.read(sample, not closed) >= self._GIVE_UP:
            gain, advice = self._attempt.gain, "Check the calibration and the servos' strength"
            if gain < 0.9:
                advice = f"The gain is {gain:g}, and a bite needs about 1"
            raise Stopped(f"the bite did not close in {self._GIVE_UP:g} s. {advice}")
        if self.effort.is_spent and not self._resting:
            self._resting = Stopwatch()
        if self._resting:
            rested = self._resting.read(sample)
            if rested < self._REST:
                if closed or rested < self._SILENT_AT:
                    return resting_angles(True)
                return resting_angles(False) if rested >= self._FLAT_AT else None
            self._attempt, self._resting = self._create(), None
        return self._attempt.step(sample)


_QUICK = Recipe(
    steps=400_000,
    reward=training_reward,
    refinement=end_stop_penalty,
    log_std_ceiling=((0.2, -0.7), (1.0, -2.2)),
    hold_reflex=True,
)

TASK: Task = Task(
    name="bite",
    start="flat",
    seconds=6.0,
    centre=0.45,
    scale=1.10,
    ends_when_latch_is=None,
    reward=published_reward,
    recipes={
        "quick": _QUICK,
        "thorough": _QUICK.hardened(steps=900_000),
        "published": Recipe.published(900_000, published_reward),
    },
    script=scripts.bite,
    behavior=PatientBite,
    hold_seconds=2.0,
    published={"latched": "60/60; the script, 36/60"},
)
