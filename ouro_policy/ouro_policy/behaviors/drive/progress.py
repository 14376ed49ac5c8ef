"""Ending a roll that gets nowhere, with the likely reason."""

from ouro_core.backend import Array, Telemetry
from ouro_core.control import Stopped
from ouro_policy.behaviors.drive.crouch import Crouching
from ouro_policy.behaviors.drive.wheel import ROLLING_RADIUS
from ouro_policy.behaviors.parts import Stopwatch

_LEAST_METRES, _WITHIN_SECONDS = 0.3, 4.0
_USEFUL_GAIN, _UNPOWERED_AMPERES = 0.7, 0.3


class WhileItRolls:
    """Time spent crouching counts too: an IMU that is turned sideways reads as endless knocks."""

    def __init__(self, rolling: Crouching, gain: float) -> None:
        self._rolling, self._gain = rolling, gain
        self._trying = Stopwatch()
        self._turn_at_start = self._tried = self._charge = 0.0

    def step(self, sample: Telemetry) -> Array | None:
        angles, turn = self._rolling.step(sample), self._rolling.odometer.turn
        before, self._tried = self._tried, self._trying.read(sample)
        if not self._tried:
            self._turn_at_start, self._charge = turn, 0.0
            return angles
        self._charge += sample.current * (self._tried - before)
        metres = ROLLING_RADIUS * abs(turn - self._turn_at_start)
        if metres >= _LEAST_METRES:
            self._trying = Stopwatch()
        elif self._tried >= _WITHIN_SECONDS:
            rolled = f"{metres:.2f} m in {self._tried:.0f} s"
            raise Stopped(f"the wheel does not get going: it rolled {rolled}. {self._advice()}")
        return angles

    def _advice(self) -> str:
        if self._charge / self._tried < _UNPOWERED_AMPERES:
            return "The servos draw almost no current. Check their power"
        if self._gain < _USEFUL_GAIN:
            return (
                f"A gain of {self._gain:g} leans it too little. Raise that to {_USEFUL_GAIN} or "
                "more, or go slowly with the behavior drive"
            )
        return "Check for something in its way, a slope, a weak servo or a wrong calibration"
