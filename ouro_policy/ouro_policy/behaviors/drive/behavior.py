"""The behavior `drive`: follows the newest request, be it a speed or a point."""

import math
from collections.abc import Callable

from ouro_common.errors import OuroError
from ouro_core.backend import Array, Telemetry
from ouro_core.control import BLOCKED, Behavior, Stopped
from ouro_core.footprint import Footprint
from ouro_policy.behaviors.drive.cruise import BURST, BURST_AT_OBSTACLE, IN_THE_WAY, Cruise
from ouro_policy.behaviors.drive.goal import GoalRequest
from ouro_policy.behaviors.drive.journey import Journey
from ouro_policy.behaviors.parts import ON_ITS_BACK, GaitMaker

SPEED_TIMEOUT = 0.5


class Drive:
    """Follows `ask` or `go_to`, whichever came last. Only `go_to` may change the robot's shape.

    Args:
        create_wheel_gait: Makes the gait that it rolls by.
        create: Makes the behaviors that get a goal past an obstacle, by name.

    Attributes:
        outcome: How the last `go_to` ended, or why a speed is refused, until the next request.
    """

    def __init__(self, create_wheel_gait: GaitMaker, create: Callable[[str], Behavior]) -> None:
        self.outcome: Stopped | None = None
        self._cruise, self._create = Cruise(create_wheel_gait), create
        self._journey: Journey | None = None
        self._asked = self._refused = 0.0
        self._place: Footprint | None = None
        self._time = self._asked_at = self._located_at = -math.inf

    @property
    def stage(self) -> str:
        """What a goal is doing about an obstacle, if anything."""
        return self._journey.stage if self._journey else ""

    def ask(self, speed: float) -> None:
        """Hold a speed for the next half second, in m/s toward the head. It is clipped.

        Once it is blocked, it goes no further that way until a zero, a reversal or a pause.
        """
        if not math.isfinite(speed):
            raise OuroError(f"the speed is {speed}. Give a number, in m/s.")
        if speed * self._refused <= 0 or self._time - self._asked_at >= SPEED_TIMEOUT:
            self._refused, self.outcome = 0.0, None
        self._asked, self._asked_at = speed, self._time
        self._journey = None

    def pursue(self, goal: dict[str, float]) -> None:
        self.ask(goal["speed"])

    def go_to(self, x: float, y: float) -> None:
        """Head for a point in `odom`, in metres. Call `locate` all the way."""
        if not math.isfinite(x + y):
            raise OuroError(f"the goal is at ({x}, {y}). Give numbers, in metres.")
        self.ask(0.0)
        self._journey = Journey(GoalRequest(x, y), self._cruise, self._create)

    def locate(self, place: Footprint) -> None:
        if math.isfinite(place.x + place.y + place.heading):
            self._place, self._located_at = place, self._time

    def step(self, sample: Telemetry) -> Array | None:
        if self._time == -math.inf:  # What came before the first sample counts from here.
            self._asked_at = self._located_at = sample.time
        self._time = sample.time
        if self._journey:
            try:
                return self._journey.step(sample, self._place, self._time - self._located_at)
            except Stopped as outcome:
                if outcome.cause in (BURST, BURST_AT_OBSTACLE):
                    raise
                self._journey, self.outcome = None, outcome
        is_asked = self._time - self._asked_at < SPEED_TIMEOUT and not self._refused
        speed = self._asked if is_asked else 0.0
        is_located = self._time - self._located_at < SPEED_TIMEOUT
        angles = self._cruise.step(sample, speed, self._place if is_located else None)
        if speed and self._cruise.is_blocked:
            self._cruise.let_up()
            self._refused, self.outcome = speed, Stopped(IN_THE_WAY, BLOCKED)
        elif speed and self._cruise.way_up.is_on_back:
            self._refused, self.outcome = speed, Stopped(ON_ITS_BACK)
        return angles
