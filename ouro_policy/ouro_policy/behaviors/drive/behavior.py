"""The behavior `drive`: which speed to hold, with which gait, and when to rest."""

import math

from ouro_common.errors import OuroError
from ouro_core.backend import Array, Telemetry
from ouro_core.control import Stopped
from ouro_core.footprint import Footprint
from ouro_core.latch import BURST_SECONDS, LatchFilter, resting_angles
from ouro_policy.behaviors.drive.goal import GoalRequest
from ouro_policy.behaviors.drive.strap import CRAWL_TOP_SPEED, TravellingHump
from ouro_policy.behaviors.drive.wheel import (
    WHEEL_TOP_SPEED,
    Odometer,
    latch_height,
    wheel_angles,
    within,
)
from ouro_policy.behaviors.parts import Gait, GaitMaker, Stopwatch

SPEED_TIMEOUT = 0.5
# It stands for this long before it rests. A wheel that slumps onto its latch strains it,
# so one that has stopped that way waits longer for its next command.
_STAND_SECONDS = 2.5
_STAND_ON_LATCH_SECONDS = 20.0
_SAFE_LATCH_HEIGHT = -0.1
_LOWER_SECONDS = 1.0
_LOWERED_DEPTH = 0.6


class Drive:
    """Follows `ask` or `go_to`, whichever came last. Standing, it lowers itself and goes limp.

    Attributes:
        outcome: How the last `go_to` ended, until the next request.
    """

    def __init__(self, create_wheel_gait: GaitMaker) -> None:
        self.outcome: Stopped | None = None
        self._goal: GoalRequest | None = None
        self._create_wheel_gait = create_wheel_gait
        self._latch, self._standing = LatchFilter(BURST_SECONDS), Stopwatch()
        self._asked = 0.0
        self._place: Footprint | None = None
        self._angles = resting_angles(False)
        self._time = self._asked_at = self._located_at = -math.inf
        self._gait: Gait | None = None
        self._odometer: Odometer | None = None  # Only a wheel that is not limp has one.
        self._lowering: tuple[float, float] | None = None  # It holds the start's time and turn.

    def ask(self, speed: float) -> None:
        """Hold a speed for the next half second, in m/s toward the head. It is clipped."""
        if not math.isfinite(speed):
            raise OuroError(f"the speed is {speed}. Give a number, in m/s.")
        self._asked, self._asked_at = speed, self._time
        self._goal = self.outcome = None

    def pursue(self, goal: dict[str, float]) -> None:
        self.ask(goal["speed"])

    def go_to(self, x: float, y: float) -> None:
        """Head for a point in `odom`, in metres. Call `locate` all the way."""
        if not math.isfinite(x + y):
            raise OuroError(f"the goal is at ({x}, {y}). Give numbers, in metres.")
        self.ask(0.0)
        self._goal = GoalRequest(x, y, self._time)

    def locate(self, place: Footprint) -> None:
        if math.isfinite(place.x + place.y + place.heading):
            self._place, self._located_at = place, self._time

    def step(self, sample: Telemetry) -> Array | None:
        if self._time == -math.inf:  # What came before the first sample counts from here.
            self._time = self._asked_at = self._located_at = sample.time
        step, self._time = sample.time - self._time, sample.time
        was_wheel, is_wheel = self._latch.closed, self._latch.update(sample.time, sample.latched)
        top_speed = WHEEL_TOP_SPEED if is_wheel else CRAWL_TOP_SPEED
        speed = within(self._wanted_speed(), top_speed)
        if self._gait and was_wheel and not is_wheel:
            raise Stopped("the wheel has burst open. Run bite, or close it by hand")
        if step == 0 or (is_wheel != was_wheel) or (speed and not self._gait):
            self._gait = self._create_wheel_gait() if is_wheel else TravellingHump()
            self._odometer = Odometer() if is_wheel else None
            self._standing = Stopwatch()
        if self._odometer:
            self._odometer.update(sample, self._angles)
        if not self._gait:
            return None
        self._gait.goal = {"speed": speed}
        self._angles = self._gait.step(sample)
        if self._is_at_rest(self._standing.read(sample, not speed)):
            self._gait = self._odometer = self._lowering = None
        return self._angles

    def _wanted_speed(self) -> float:
        if self._goal:
            try:
                return self._goal.speed(self._time, self._place, self._time - self._located_at)
            except Stopped as outcome:
                self._goal, self.outcome = None, outcome
        return self._asked if self._time - self._asked_at < SPEED_TIMEOUT else 0.0

    def _is_at_rest(self, stood: float) -> bool:
        """Flatten a standing wheel first: left round, it would topple several centimetres."""
        if stood < _STAND_SECONDS or not self._odometer:
            self._lowering = None
            return stood >= _STAND_SECONDS
        turn = self._odometer.turn
        if not self._lowering:
            if latch_height(turn) < _SAFE_LATCH_HEIGHT and stood < _STAND_ON_LATCH_SECONDS:
                return False
            self._lowering = stood, turn
        began, turn = self._lowering
        share = min((stood - began) / _LOWER_SECONDS, 1.0)
        self._angles = (1 - share) * self._angles + share * wheel_angles(turn, _LOWERED_DEPTH)
        return share == 1
