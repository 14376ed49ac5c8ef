"""Getting to a goal through a room, with no map.

A wheel that is blocked tries each way past once: a run-up, and then opening, climbing and biting.
The plan is a generator that yields the angles of each control step, so it reads in that order.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

from ouro_core.backend import Array, Telemetry
from ouro_core.control import BLOCKED, Behavior, Stopped
from ouro_core.footprint import Footprint
from ouro_core.latch import resting_angles
from ouro_description.body import LENGTH
from ouro_policy.behaviors.climb import NOTHING_THERE, Climb
from ouro_policy.behaviors.drive.cruise import BURST, BURST_AT_OBSTACLE, Cruise
from ouro_policy.behaviors.drive.goal import GoalRequest
from ouro_policy.behaviors.drive.wheel import LATCH_ON_TOP, ROLLING_RADIUS, WHEEL_TOP_SPEED
from ouro_policy.behaviors.flip import Flip
from ouro_policy.behaviors.parts import OnItsBelly, Stopwatch

BACKING_OFF = "blocked, so it backs off"
RUNNING_UP = "taking a run-up"
OPENING = "blocked, so it opens to climb"
CLIMBING = "climbing"
BITING = "biting, to roll on"
FLIPPING = "flipping onto its belly"

_BACKING_SPEED = 0.3
_RUN_UP_METRES = 0.25  # Braking adds to this.
_MAX_ROLL_SECONDS = 4.0
_HELD_METRES = 0.15
_OVERSHOOT_METRES = 0.3  # A climb may pass its goal by this much, to get all of the strap up.
_PAST_METRES = 0.15  # A block this much nearer to the goal than the last is a new obstacle.
_OPENING_ROOM_METRES = 0.16
_HAND_OVER_TURN = 1.8  # `open` itself rolls the last radians to where the latch is on top.
_REST_SECONDS = 0.8

Steps = Iterator[Array | None]


class Journey:
    """Drives to a goal, and changes shape where it must.

    Attributes:
        stage: What it is doing about an obstacle or a fall, if anything.
    """

    def __init__(
        self, goal: GoalRequest, cruise: Cruise, create: Callable[[str], Behavior]
    ) -> None:
        self.stage = ""
        self._goal, self._cruise, self._create = goal, cruise, create
        self._steps = self._plan()

    def step(self, sample: Telemetry, place: Footprint | None, place_age: float) -> Array | None:
        """Return the angles to send. Raise `Stopped` on arrival, or if it cannot arrive."""
        self._sample = sample
        self._goal.locate(place, place_age)
        return next(self._steps)

    def _plan(self) -> Steps:
        way_up = self._cruise.way_up
        while math.isnan(self._goal.ahead) or not (way_up.was_upright or way_up.is_on_back):
            yield self._cruise.step(self._sample, 0.0)
        yield from self._right_itself()
        was_wheel = self._cruise.is_wheel
        yield from self._approach()
        while True:
            way, blocked_at = math.copysign(1, self._goal.ahead), abs(self._goal.ahead)
            if self._cruise.is_wheel:
                yield from self._run_up(way)
            if self._cruise.is_wheel and not self._cruise.is_blocked:
                yield from self._approach()
            if way * self._goal.ahead > blocked_at - _PAST_METRES:
                yield from self._climb(way, blocked_at, was_wheel)
                yield from self._approach()
            if abs(self._goal.ahead) > blocked_at - _PAST_METRES:
                self._cruise.let_up()
                raise Stopped(_gave_up(blocked_at, "trying to get past took it no nearer"), BLOCKED)

    def _approach(self) -> Steps:
        """Drive on until it is blocked. On arrival, raise `Stopped`."""
        goal, cruise, self.stage = self._goal, self._cruise, ""
        goal.resume()
        try:
            while not (cruise.is_blocked or goal.is_stuck(self._sample.time)):
                yield cruise.step(self._sample, goal.speed(self._sample.time))
        except Stopped as ending:
            # A wheel that bursts on open floor may have been pulled open, and so must stop.
            if ending.cause != BURST_AT_OBSTACLE:
                raise
            cruise.let_up()
            return
        if cruise.is_wheel and not cruise.is_blocked:
            raise Stopped(
                f"it gets no nearer than {abs(goal.ahead):.2f} m to its goal",
                guess="Free the robot, and check that the estimator is running",
            )
        if cruise.way_up.is_on_back:
            raise Stopped("it has been turned onto its back. Run flip, or give the goal again")
        cruise.let_up()
        goal.judge()

    def _run_up(self, way: float) -> Steps:
        """Back off, and hit the obstacle at top speed. The knock may burst the wheel."""
        blocked_turn = self._cruise.turn
        self.stage = BACKING_OFF
        yield from self._roll(-way * _BACKING_SPEED, blocked_turn - way * _turns(_RUN_UP_METRES))
        if way * (blocked_turn - self._cruise.turn) < _turns(_HELD_METRES):
            # Someone may be holding it, and it must not open in their hands.
            self._cruise.let_up()
            raise Stopped("blocked both ways. Free the robot", BLOCKED)
        self.stage = RUNNING_UP
        try:
            yield from self._roll(way * WHEEL_TOP_SPEED, blocked_turn + way * _turns(_PAST_METRES))
        except Stopped as ending:
            if ending.cause not in (BURST, BURST_AT_OBSTACLE):
                raise

    def _roll(self, speed: float, to_turn: float) -> Steps:
        """Roll until the wheel has turned so far, or is blocked."""
        cruise, clock = self._cruise, Stopwatch()
        cruise.let_up()
        while speed * (to_turn - cruise.turn) > 0 and not cruise.is_blocked:
            if clock.read(self._sample) > _MAX_ROLL_SECONDS:
                return
            yield cruise.step(self._sample, speed)

    def _climb(self, way: float, blocked_at: float, bites: bool) -> Steps:
        for angles in (None, resting_angles(False)):
            if not self._cruise.is_wheel:  # A wheel that has burst may close again as it slumps.
                yield from self._rest(angles)
        if self._cruise.is_wheel:
            yield self._cruise.step(self._sample, 0.0)
            # A wheel opens with its latch on top, so it backs off to the first such place.
            self.stage = OPENING
            nearest = self._cruise.turn - way * _turns(_OPENING_ROOM_METRES)
            top = nearest - way * (way * (nearest - LATCH_ON_TOP) % math.tau)
            yield from self._roll(-way * _BACKING_SPEED, top + way * _HAND_OVER_TURN)
            yield from self._perform(OPENING, self._create("open"))
        yield from self._right_itself()
        away = max(way * self._goal.ahead - blocked_at, 0.0) + LENGTH / 2
        try:
            for angles in self._perform(CLIMBING, OnItsBelly(Climb(int(way), away))):
                yield angles
                if way * self._goal.ahead < -_OVERSHOOT_METRES:
                    return  # It may be on a slope, where a wheel would roll away.
        except Stopped as ending:
            has_changed = bites and not self._cruise.is_wheel
            shape = " It is a strap now: run bite to roll again" if has_changed else ""
            reason = ending.reason.removeprefix("blocked: ")
            raise Stopped(f"{_gave_up(blocked_at, reason)}.{shape}".rstrip("."), BLOCKED) from None
        if bites:
            yield from self._rest(resting_angles(False))
            yield from self._perform(BITING, self._create("bite"))

    def _right_itself(self) -> Steps:
        if self._cruise.way_up.is_upside_down:
            yield from self._perform(FLIPPING, Flip(partial(self._create, "open")))

    def _rest(self, angles: Array | None) -> Steps:
        clock = Stopwatch()
        while clock.read(self._sample) < _REST_SECONDS:
            self._cruise.stand_by(self._sample)
            yield angles

    def _perform(self, stage: str, behavior: Behavior) -> Steps:
        """Run another behavior until it has done its work. Raise `Stopped` if it fails."""
        self.stage = stage
        try:
            while not getattr(behavior, "outcome", None):
                self._cruise.stand_by(self._sample)
                yield behavior.step(self._sample)
        except Stopped as ending:
            # A climb that meets nothing has crossed whatever stopped the wheel.
            if not (ending.succeeded or ending.cause == NOTHING_THERE):
                raise


def _turns(metres: float) -> float:
    return metres / ROLLING_RADIUS


def _gave_up(metres_left: float, reason: str) -> str:
    return f"blocked {metres_left:.2f} m from its goal: {reason}"
