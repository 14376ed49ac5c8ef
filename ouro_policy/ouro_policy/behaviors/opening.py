"""The behavior `open`: from a wheel to a strap that lies on its belly."""

import math

from ouro_core.backend import Array, Telemetry
from ouro_core.control import FINISHED, Stopped
from ouro_core.latch import LatchFilter, resting_angles
from ouro_policy.behaviors import scripts
from ouro_policy.behaviors.drive.wheel import LATCH_ON_TOP, LeaningOval, latch_height
from ouro_policy.behaviors.parts import Stopwatch, within

ATTEMPTS = 6
# A pull nearly stalls every servo, so only a rest keeps the mean current down.
_MIN_REST_SECONDS = 1.2
_MAX_REST_SECONDS = 4.0
_PULL_SECONDS = 0.5
_SPREAD_SECONDS = 0.8
_MIN_LATCH_HEIGHT = 0.5
_STILL_SPEED = 0.12
_SPEED_PER_RADIAN = 0.15
_TURNING_SPEED = 0.25


class Open:
    """Rolls the latch to the top, and flexes until it lets go. If it holds, this is repeated.

    A wheel that opens with its latch low lands as an arch, on its two ends, and strains there.
    """

    def __init__(self) -> None:
        self._attempt, self._latch = 0, LatchFilter()
        self._turning: _Turning | None = None
        self._pulling: Stopwatch | None = None
        self._spreading = Stopwatch()

    def step(self, sample: Telemetry) -> Array:
        closed = self._latch.update(sample.time, sample.latched)
        if self._spreading.read(sample, not closed) >= _SPREAD_SECONDS:
            raise Stopped("the wheel is open", FINISHED)
        if self._pulling and closed and self._pulling.read(sample) < _PULL_SECONDS:
            return scripts.startle(0.0)
        if self._pulling:
            self._attempt, self._pulling = self._attempt + 1, None
        if not closed:
            self._turning = None
            return resting_angles(False)
        if self._attempt >= ATTEMPTS:
            raise Stopped(
                f"the latch held through {ATTEMPTS} tries. Open it by hand, and check that the "
                "magnets let go at under 2 N"
            )
        self._turning = self._turning or _Turning()
        angles = self._turning.step(sample)
        if self._turning.is_done:
            self._turning, self._pulling = None, Stopwatch()
        return angles


class _Turning:
    """Brakes a wheel, and stands it with the latch on top, unless it cannot turn."""

    def __init__(self) -> None:
        self.is_done = False
        self._gait, self._clock = LeaningOval(heaves=False), Stopwatch()

    def step(self, sample: Telemetry) -> Array:
        angles, odometer = self._gait.step(sample), self._gait.odometer
        to_top = math.remainder(LATCH_ON_TOP - odometer.turn, math.tau)
        self._gait.goal = {"speed": within(_SPEED_PER_RADIAN * to_top, _TURNING_SPEED)}
        is_ready = (
            latch_height(odometer.turn) > _MIN_LATCH_HEIGHT and abs(odometer.speed) < _STILL_SPEED
        )
        self.is_done = self._clock.read(sample) >= (
            _MIN_REST_SECONDS if is_ready else _MAX_REST_SECONDS
        )
        return angles
