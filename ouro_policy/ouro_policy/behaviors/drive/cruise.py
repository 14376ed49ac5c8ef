"""Holding a speed in the shape that the robot has: with which gait, and when to rest."""

import math

from ouro_core.backend import Array, Telemetry
from ouro_core.control import BLOCKED, Stopped
from ouro_core.footprint import Footprint
from ouro_core.latch import BURST_SECONDS, LatchFilter, resting_angles
from ouro_description.body import WHEEL_ANGLE
from ouro_policy.behaviors.drive.headway import Headway, StrapHeadway
from ouro_policy.behaviors.drive.strap import CRAWL_TOP_SPEED, TravellingHump
from ouro_policy.behaviors.drive.wheel import WHEEL_TOP_SPEED, Odometer, latch_height, wheel_angles
from ouro_policy.behaviors.parts import Gait, GaitMaker, Stopwatch, Strain, WayUp, within

IN_THE_WAY = "blocked by something in its way. Back away, or give a goal beyond it"
BURST = "burst"
BURST_AT_OBSTACLE = "burst at an obstacle"
_AFTER_HEAVE_SECONDS = 0.8
_EASING_SECONDS = 0.3
_EASED_SHARE = 0.4
# It stands for this long before it rests. A wheel that slumps onto its latch strains it,
# so one that has stopped that way waits longer for its next command.
_STAND_SECONDS = 2.5
_STAND_ON_LATCH_SECONDS = 20.0
_SAFE_LATCH_HEIGHT = -0.1
_LOWER_SECONDS = 1.0
_LOWERED_DEPTH = 0.6
_RISE_SECONDS = 0.5  # A slumped wheel that snapped round could tear its latch open.


class Cruise:
    """Rolls or crawls at a speed. Standing, it lowers itself and goes limp.

    Attributes:
        way_up: Whether a strap is the right way up. It stays limp until it is.
    """

    def __init__(self, create_wheel_gait: GaitMaker) -> None:
        self.way_up = WayUp()
        self._odometer: Odometer | None = None  # Only a wheel that is not limp has one.
        self._create_wheel_gait = create_wheel_gait
        self._latch, self._standing = LatchFilter(BURST_SECONDS), Stopwatch()
        self._headway, self._crawling = Headway(), StrapHeadway()
        self._strain, self._is_straining = Strain(), False
        self._angles = resting_angles(False)
        self._time: float | None = None
        self._heaved_at = self._strained_at = self._woke_at = -math.inf
        self._gait: Gait | None = None
        self._lowering: tuple[float, float] | None = None  # It holds the start's time and turn.

    @property
    def is_wheel(self) -> bool:
        return self._latch.closed

    @property
    def turn(self) -> float:
        """The radians that a wheel has turned, as `Odometer` counts them."""
        return float(self._odometer.turn) if self._odometer else math.nan

    @property
    def is_blocked(self) -> bool:
        """Whether a wheel has heaved at something in vain, or a strap strains or gets nowhere."""
        if self._odometer:
            return bool(self._headway.is_blocked or (self._is_straining and self._headway.stalled))
        return self._is_straining or self._crawling.is_blocked

    def let_up(self) -> None:
        """Stop pressing on an obstacle: a wheel forgets its lean, and a strap goes limp."""
        self._gait = self._create_wheel_gait() if self._odometer else None
        self._headway, self._crawling, self._is_straining = Headway(), StrapHeadway(), False

    def stand_by(self, sample: Telemetry) -> None:
        """Keep track of the robot while another behavior moves it."""
        self._latch.update(sample.time, sample.latched)
        self.way_up.update(sample)
        self._strain.needs_rest(sample)
        self._time = self._odometer = None
        self.let_up()

    def step(self, sample: Telemetry, speed: float, place: Footprint | None = None) -> Array | None:
        """Return the angles for a speed. A slow strap needs a fresh `place` to notice a block."""
        is_first = self._time is None
        step, self._time = 0.0 if self._time is None else sample.time - self._time, sample.time
        was_wheel, is_wheel = self._latch.closed, self._latch.update(sample.time, sample.latched)
        speed = float(within(speed, WHEEL_TOP_SPEED if is_wheel else CRAWL_TOP_SPEED))
        if self._gait and was_wheel and not is_wheel:
            self._odometer, reason = None, "the wheel has burst open. Run bite, or close it by hand"
            if sample.time - self._heaved_at < _AFTER_HEAVE_SECONDS:
                raise Stopped(f"blocked: {reason}", BURST_AT_OBSTACLE)
            raise Stopped(reason, BURST)
        self.way_up.update(sample)
        if self._strain.needs_rest(sample):
            self._strained_at = sample.time
        is_easing = sample.time - self._strained_at < _EASING_SECONDS
        self._is_straining = is_easing and bool(speed)
        if self.way_up.is_on_back or not self.way_up.was_upright:
            self._gait = None
            return None
        if is_first or (is_wheel != was_wheel) or (speed and not self._gait):
            self._woke_at = sample.time if was_wheel and not is_first else -math.inf
            self._gait = self._create_wheel_gait() if is_wheel else TravellingHump()
            self._odometer = Odometer() if is_wheel else None
            self._standing, self._headway = Stopwatch(), Headway()
        if self._odometer:
            self._headway.update(step, speed, self._odometer.update(sample, self._angles))
            self._heaved_at = sample.time if self._headway.stalled else self._heaved_at
        else:
            self._crawling.update(step, speed, place)
        if not self._gait:
            return None
        self._gait.goal = {"speed": speed}
        self._angles = self._gait.step(sample)
        if isinstance(self._gait, TravellingHump):
            self._crawling.feel(self._gait, sample.reading)
        if self._odometer and (slump := 1 - (sample.time - self._woke_at) / _RISE_SECONDS) > 0:
            self._angles = (
                self._angles + wheel_angles(self.turn, slump * _LOWERED_DEPTH) - WHEEL_ANGLE
            )
        if is_easing and is_wheel:  # A rounder wheel draws less, and trips no stop rule.
            self._angles = WHEEL_ANGLE + _EASED_SHARE * (self._angles - WHEEL_ANGLE)
        if self._is_at_rest(self._standing.read(sample, not speed)):
            self._gait = self._odometer = self._lowering = None
        return self._angles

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


class Steady:
    """Rolls at one speed until it is blocked."""

    def __init__(self, create_wheel_gait: GaitMaker, speed: float) -> None:
        self._cruise, self._speed = Cruise(create_wheel_gait), speed

    def step(self, sample: Telemetry) -> Array | None:
        if self._cruise.is_blocked:
            raise Stopped(IN_THE_WAY, BLOCKED)
        return self._cruise.step(sample, self._speed)
