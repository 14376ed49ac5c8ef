"""The parts that behaviors are built from."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ouro_core.backend import (
    CONTROL_PERIOD,
    HEAD_ACCEL,
    HEAD_GYRO,
    MID_ACCEL,
    MID_GYRO,
    Array,
    Telemetry,
)
from ouro_core.control import FINISHED, Behavior, Stopped
from ouro_core.latch import BURST_SECONDS, LatchFilter
from ouro_core.stop_rules import CURRENT_LIMIT, CURRENT_WINDOW
from ouro_description.body import GRAVITY
from ouro_policy.behaviors.scripts import Script

ON_ITS_BACK = "the robot lies on its back. Run flip"
_UPSIDE_DOWN = -0.5 * GRAVITY
# A strap that was seen belly down may be upside down for a moment, as it bites or climbs.
_FOUND_ON_BACK_SECONDS = 0.2
_FELL_ON_BACK_SECONDS = 1.0
_LETTING_GO_SECONDS = 0.4  # It takes this long for a rest to show in the current.
_CURRENT_MARGIN = 0.07
_PLANAR_COLUMNS = [
    *(accel.start + axis for accel in (HEAD_ACCEL, MID_ACCEL) for axis in (0, 2)),
    *(gyro.start + 1 for gyro in (HEAD_GYRO, MID_GYRO)),
]
_PLANAR_UNITS = np.array([GRAVITY] * 4 + [4.0] * 2)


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


class WayUp:
    """Tells a strap that lies on its back, by the mid IMU.

    Attributes:
        was_upright: Whether any sample has shown a wheel, or a strap that is not upside down.
        is_on_back: Whether it has been upside down for long enough to be sure.
    """

    def __init__(self) -> None:
        self.was_upright = self.is_upside_down = self.is_on_back = False
        self._upside_down = Stopwatch()
        self._up: float | None = None

    def update(self, sample: Telemetry) -> None:
        up = within(sample.reading[MID_ACCEL][2], GRAVITY)
        self._up = up if self._up is None else self._up + 0.2 * (up - self._up)
        self.is_upside_down = self._up < _UPSIDE_DOWN and not sample.latched
        self.was_upright |= not self.is_upside_down
        seconds = _FELL_ON_BACK_SECONDS if self.was_upright else _FOUND_ON_BACK_SECONDS
        self.is_on_back = self._upside_down.read(sample, self.is_upside_down) >= seconds

    def allows_motion(self, sample: Telemetry) -> bool:
        """Update, and say whether it is known to be the right way up. On its back, stop."""
        self.update(sample)
        if self.is_on_back:
            raise Stopped(ON_ITS_BACK)
        return self.was_upright


class OnItsBelly:
    """Runs a strap's behavior while the latch is open, and it is the right way up."""

    def __init__(self, behavior: Behavior) -> None:
        self._way_up, self._behavior = WayUp(), WhileLatchIs(False, behavior)

    def step(self, sample: Telemetry) -> Array | None:
        return self._behavior.step(sample) if self._way_up.allows_motion(sample) else None


class Strain:
    """Says when to let up, so that pressing on something trips no stop rule."""

    def __init__(self) -> None:
        steps = round((CURRENT_WINDOW - _LETTING_GO_SECONDS) / CONTROL_PERIOD)
        self._currents: deque[float] = deque(maxlen=steps)

    def needs_rest(self, sample: Telemetry) -> bool:
        """Take each control step's sample."""
        self._currents.append(sample.current)
        charge = CONTROL_PERIOD * sum(self._currents) + _LETTING_GO_SECONDS * sample.current
        return charge / CURRENT_WINDOW > CURRENT_LIMIT - _CURRENT_MARGIN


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


def planar_motion(reading: Array) -> Array:
    """Return what the IMUs feel in the body's plane, scaled and clipped for a network."""
    return within(reading[..., _PLANAR_COLUMNS] / _PLANAR_UNITS, 2.0)


def within(value: Any, limit: Any) -> Any:
    return np.minimum(np.maximum(value, -limit), limit)


def between_keyframes(keyframes: Any, share: Any) -> Any:
    """Interpolate between evenly spaced rows, from the first at 0 to the last at 1."""
    last = keyframes.shape[-2] - 1
    place = last * np.clip(share, 0, 1)
    weights = np.maximum(1 - abs(np.subtract.outer(place, np.arange(last + 1))), 0)
    return (weights[..., None] * keyframes).sum(axis=-2)
