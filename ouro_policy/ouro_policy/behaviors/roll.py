"""The behavior `roll`: a policy, with help when it is stuck or knocked, and an end if it fails."""

import math

import numpy as np

from ouro_core.backend import HEAD_GYRO, MID_GYRO, Array, Telemetry
from ouro_core.control import Stopped
from ouro_core.latch import resting_angles
from ouro_description.body import WHEEL_ANGLE
from ouro_policy.behaviors.drive.wheel import ROLLING_RADIUS, Odometer, wheel_angles
from ouro_policy.behaviors.parts import Gait, GaitMaker, LatchGuard, Stopwatch

# A knock turns the wheel this fast off its axle, in rad/s, plus a share of its own turning, which
# an IMU that sits a few degrees askew reads there too.
_KNOCK_RATE = 0.9
_ASKEW_SHARE = 0.15
_CROUCH_SECONDS = 6.0  # This counts from the last knock.
_SWAY_SECONDS = 0.25  # Sinking while it still sways would only tip it faster.
_SINK_SECONDS = 0.3
_CROUCH_DEPTH = 0.62
_CROUCH_LEAN = 0.3

_STILL_SPEED = 0.1
_STUCK_SECONDS = 0.6
_NUDGE_SECONDS = 0.45
_NUDGE_LEAN = 0.55
_MAX_NUDGES = 2
_MIN_LEAN = 0.2

_MIN_PROGRESS_METRES = 0.3
_PROGRESS_SECONDS = 4.0
_USEFUL_GAIN = 0.7
_UNPOWERED_AMPERES = 0.3


class Roll:
    """Rolls by a gait. No servo can answer a knock in time, so after one it rolls on low.

    Attributes:
        is_crouching: Whether that low, designed shape gave the last angles, and not the gait.
    """

    def __init__(self, create: GaitMaker, nudges: bool = True) -> None:
        self.is_crouching = False
        self._create, self._max_nudges = create, _MAX_NUDGES if nudges else 0
        self._gait = create()  # It shows the gain in force.
        self._guard, self._odometer = LatchGuard(True), Odometer()
        self._progress = _ProgressCheck()
        self._rolling: _NudgedGait | None = None
        self._angles = resting_angles(True)
        self._first_knock = self._last_knock = -math.inf

    def step(self, sample: Telemetry) -> Array:
        self._guard.check(sample)
        self._odometer.update(sample, self._angles)
        if _is_knocked(sample.reading):
            if sample.time - self._last_knock >= _CROUCH_SECONDS:
                self._first_knock = sample.time
            self._last_knock, self._rolling = sample.time, None
        self.is_crouching = sample.time - self._last_knock < _CROUCH_SECONDS
        if self.is_crouching:
            sunk = np.clip((sample.time - self._first_knock - _SWAY_SECONDS) / _SINK_SECONDS, 0, 1)
            low = wheel_angles(self._odometer.turn, _CROUCH_DEPTH, _CROUCH_LEAN)
            self._angles = WHEEL_ANGLE + sunk * min(self._gait.gain, 1.0) * (low - WHEEL_ANGLE)
        else:
            self._rolling = self._rolling or _NudgedGait(self._create, self._max_nudges)
            self._angles = self._rolling.step(sample, self._odometer)
        # Crouching counts too, because an IMU that is turned sideways reads as endless knocks.
        self._progress.check(sample, self._odometer.turn, self._gait.gain)
        return self._angles


class _NudgedGait:
    """On a rare build, a policy comes to rest on its first lean. A short nudge moves it on."""

    def __init__(self, create: GaitMaker, nudges: int) -> None:
        self._create, self._nudges_left = create, nudges
        self._gait: Gait = create()
        self._still = Stopwatch()
        self._nudging: Stopwatch | None = None
        self._angles = resting_angles(True)

    def step(self, sample: Telemetry, odometer: Odometer) -> Array:
        is_still = abs(odometer.speed) < _STILL_SPEED and not self._nudging
        is_stuck = self._still.read(sample, is_still) >= _STUCK_SECONDS
        is_leaning = np.abs(self._angles - WHEEL_ANGLE).max() > _MIN_LEAN
        if is_stuck and is_leaning and self._nudges_left:
            self._nudging, self._nudges_left = Stopwatch(), self._nudges_left - 1
        if self._nudging and self._nudging.read(sample) >= _NUDGE_SECONDS:
            self._gait, self._nudging = self._create(), None
        if self._nudging:
            self._angles = wheel_angles(odometer.turn, 0.0, min(self._gait.gain, 1.0) * _NUDGE_LEAN)
        else:
            self._angles = self._gait.step(sample)
        return self._angles


class _ProgressCheck:
    """Ends a roll that gets nowhere, with the likely reason."""

    def __init__(self) -> None:
        self._trying = Stopwatch()
        self._turn_at_start = self._tried = self._charge = 0.0

    def check(self, sample: Telemetry, turn: float, gain: float) -> None:
        before, self._tried = self._tried, self._trying.read(sample)
        if not self._tried:
            self._turn_at_start, self._charge = turn, 0.0
            return
        self._charge += sample.current * (self._tried - before)
        metres = ROLLING_RADIUS * abs(turn - self._turn_at_start)
        if metres >= _MIN_PROGRESS_METRES:
            self._trying = Stopwatch()
        elif self._tried >= _PROGRESS_SECONDS:
            rolled = f"it rolled {metres:.2f} m in {self._tried:.0f} s"
            raise Stopped(f"the wheel does not get going: {rolled}", guess=self._advice(gain))

    def _advice(self, gain: float) -> str:
        if self._charge / self._tried < _UNPOWERED_AMPERES:
            return "The servos draw almost no current. Check their power"
        if gain < _USEFUL_GAIN:
            return (
                f"A gain of {gain:g} leans it too little. Raise that to {_USEFUL_GAIN} or "
                "more, or go slowly with the behavior drive"
            )
        return "Check for something in its way, a slope, a weak servo or a wrong calibration"


def _is_knocked(reading: Array) -> bool:
    gyros = reading[HEAD_GYRO].tolist(), reading[MID_GYRO].tolist()
    return sum(math.hypot(x, z) - _ASKEW_SHARE * abs(y) for x, y, z in gyros) / 2 > _KNOCK_RATE
