"""Behaviors: whatever turns telemetry into servo angles, learned or scripted."""

import math
from collections.abc import Callable

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, MID_GYRO, Array, Telemetry
from ouro_core.control import FINISHED, Behavior, Stopped
from ouro_core.latch import LatchFilter
from ouro_description.body import JOINT_COUNT, WHEEL_ANGLE
from ouro_policy import scripts
from ouro_policy.observation import FrameFunction, FrameStack, published_frame
from ouro_policy.policy import Policy
from ouro_policy.scripts import Script


class Stopwatch:
    """Seconds since it was first read, or for which a condition has held."""

    def __init__(self) -> None:
        self._since = math.inf

    def read(self, sample: Telemetry, running: bool = True) -> float:
        self._since = min(self._since, sample.time) if running else math.inf
        # Rounded, so that a limit of whole control steps is met on the step.
        return round(max(sample.time - self._since, 0.0), 6)


class Learned:
    """`gain` scales the actions; the policy sees its previous one unscaled."""

    def __init__(
        self, policy: Policy, gain: Callable[[], float], frame: FrameFunction = published_frame
    ) -> None:
        self._policy = policy
        self._gain = gain
        self.frames = FrameStack(1, frame)
        self._action: Array | None = None

    def step(self, sample: Telemetry) -> Array:
        if self._action is None:
            self.frames.restart(sample.reading[None])
        else:
            self.frames.push(sample.reading[None], self._action[None])
        self._action = self._policy.act(self.frames.observations()[0]).astype(float)
        return self._policy.centre + self._gain() * self._policy.scale * self._action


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

    def step(self, sample: Telemetry) -> Array:
        if self._latch.update(sample.time, sample.latched) != self._closed:
            if self._closed:
                raise Stopped("the latch is open, so the robot is not a wheel. Run bite first")
            raise Stopped("the latch is closed, so the robot is a wheel. Run open first")
        return self._behavior.step(sample)


class RockingRoll:
    """The odd build balances on its first lean for ever. Leaning the other way rocks it free."""

    _STILL_RAD_S, _PATIENCE, _ROCK = 1.5, 0.6, 0.5

    def __init__(self, create: Callable[[], Behavior]) -> None:
        self._create = create
        self._rolling = create()
        self._still, self._rocking = Stopwatch(), Stopwatch()
        self._counter_lean: Array | None = None

    def step(self, sample: Telemetry) -> Array:
        if self._counter_lean is not None:
            if self._rocking.read(sample) < self._ROCK:
                return self._counter_lean
            self._rolling, self._counter_lean = self._create(), None
            self._still, self._rocking = Stopwatch(), Stopwatch()
        angles = self._rolling.step(sample)
        is_still = abs(sample.reading[MID_GYRO][1]) < self._STILL_RAD_S
        if self._still.read(sample, is_still) >= self._PATIENCE:
            self._counter_lean = 2 * WHEEL_ANGLE - angles
        return angles


class PatientBite:
    """Lies flat and starts again after a miss, where pressing on would trip the current limit."""

    _FIRST_CHARGE, _LATER_CHARGE = 4.0, 5.0  # ampere-seconds for a try; the first may follow work
    _REST = 1.2

    def __init__(self, create: Callable[[], Behavior]) -> None:
        self._create = create
        self._attempt = create()
        self._charge_left = self._FIRST_CHARGE
        self._resting = Stopwatch()

    def step(self, sample: Telemetry) -> Array:
        if self._charge_left > 0 or sample.latched:
            self._charge_left -= 0.0 if sample.latched else sample.current * CONTROL_PERIOD
            return self._attempt.step(sample)
        if self._resting.read(sample) >= self._REST:
            self._attempt, self._resting = self._create(), Stopwatch()
            self._charge_left = self._LATER_CHARGE
        return np.zeros(JOINT_COUNT)


class Open:
    """A startle that lets go as soon as the latch does, and that tries again if it holds."""

    ATTEMPTS = 6
    # Seconds. A pull nearly stalls every servo, so only a rest keeps the mean current legal.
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


class Act:
    """Crawl, bite, roll, open, on sensors alone."""

    CRAWL, REST, BITE_LIMIT, BITE_HOLD, ROLL = 4.0, 0.6, 5.0, (0.4, 1.2), 6.0
    STAGES = ("crawl", "rest", "bite", "roll", "open")

    def __init__(self, create: Callable[[str], Behavior]) -> None:
        self._behaviors = {name: create(name) for name in self.STAGES if name != "rest"}
        self._behaviors["rest"] = Scripted(scripts.flat)
        self._seconds = {"crawl": self.CRAWL, "rest": self.REST, "roll": self.ROLL}
        self._holding = Stopwatch()
        self._clock = Stopwatch()
        self.stage = self.STAGES[0]

    def step(self, sample: Telemetry) -> Array:
        if self._stage_is_over(sample):
            self.stage = self.STAGES[self.STAGES.index(self.stage) + 1]
            self._clock = Stopwatch()
            self._clock.read(sample)
        return self._behaviors[self.stage].step(sample)

    def _stage_is_over(self, sample: Telemetry) -> bool:
        time = self._clock.read(sample)
        if self.stage != "bite":
            return time >= self._seconds.get(self.stage, math.inf)
        if time >= self.BITE_LIMIT and not sample.latched:
            raise Stopped(
                f"the bite did not close in {self.BITE_LIMIT:g} s. Check the gain, the "
                "calibration and the servos' strength"
            )
        # A bite that took longer earns a longer rest, for the sake of the mean current.
        held = self._holding.read(sample, sample.latched)
        return held >= np.clip(time - held, *self.BITE_HOLD)
