"""The behavior `bite`: a policy that curls until the magnets close, and rests between tries."""

from collections import deque

from ouro_core.backend import CONTROL_PERIOD, Array, Telemetry
from ouro_core.control import FINISHED, Stopped
from ouro_core.latch import LatchFilter, resting_angles
from ouro_policy.behaviors.parts import GaitMaker, Stopwatch, WayUp

# The current rule allows 6.2 ampere-seconds in 2 s. What is left over pays for letting up.
_MAX_CHARGE = 4.5
_WINDOW_STEPS = round(1.7 / CONTROL_PERIOD)
# A robot that is at work in the first sample is taken to have been working this hard.
_AT_WORK_AMPERES = 0.9
_WORKING_AMPERES = 2.4

_CONFIRM_SECONDS = 0.4
_GIVE_UP_SECONDS = 15.0
_MIN_GAIN = 0.9
# These count from the start of a rest. It goes limp before it lies flat, since ends that have
# hooked over each other would strain. Until the servos go limp, they hold a wheel.
_LIMP_AT_SECONDS = 0.06
_FLAT_AT_SECONDS = 0.9
_REST_SECONDS = 1.6


class Effort:
    """Says when to let up, early enough for the current rule never to stop the servos."""

    def __init__(self) -> None:
        self._currents: deque[float] = deque(maxlen=_WINDOW_STEPS)

    def note(self, sample: Telemetry) -> None:
        """Take each control step's sample."""
        if not self._currents and sample.current > _AT_WORK_AMPERES:
            self._currents.extend([_WORKING_AMPERES] * _WINDOW_STEPS)
        self._currents.append(sample.current)

    @property
    def is_spent(self) -> bool:
        return sum(self._currents) * CONTROL_PERIOD > _MAX_CHARGE


class PatientBite:
    """Lies flat and starts again after a miss, where pressing on would trip the current limit."""

    def __init__(self, create: GaitMaker) -> None:
        self._create = create
        self._attempt = create()
        self.effort = Effort()  # Before the bite begins, its owner may keep this up to date.
        self._resting: Stopwatch | None = None
        self._holding, self._open = Stopwatch(), Stopwatch()
        self._latch, self._way_up = LatchFilter(), WayUp()
        self.outcome: Stopped | None = None

    def step(self, sample: Telemetry) -> Array | None:
        self.effort.note(sample)
        if not self._way_up.allows_motion(sample):
            return None
        closed = self._latch.update(sample.time, sample.latched)
        if self._holding.read(sample, closed) < _CONFIRM_SECONDS:
            self.outcome = None
        elif not self.outcome:
            self.outcome = Stopped("it is latched, and goes on holding", FINISHED)
        if self._open.read(sample, not closed) >= _GIVE_UP_SECONDS:
            gain, advice = self._attempt.gain, "Check the calibration and the servos' strength"
            if gain < _MIN_GAIN:
                advice = f"The gain is {gain:g}, and a bite needs about 1"
            raise Stopped(f"the bite did not close in {_GIVE_UP_SECONDS:g} s", guess=advice)
        if self.effort.is_spent and not self._resting:
            self._resting = Stopwatch()
        if self._resting:
            rested = self._resting.read(sample)
            if rested < _REST_SECONDS:
                if closed or rested < _LIMP_AT_SECONDS:
                    return resting_angles(True)
                return resting_angles(False) if rested >= _FLAT_AT_SECONDS else None
            self._attempt, self._resting = self._create(), None
        return self._attempt.step(sample)
