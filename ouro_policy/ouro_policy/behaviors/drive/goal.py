"""Going to a point on the robot's own line."""

import math

from ouro_core.control import FINISHED, Stopped
from ouro_core.footprint import Footprint

# The robot cannot turn, so a goal may lie only this far beside its line, in metres. A far goal may
# lie further, by a share of its distance, because the heading is known only to about 3°.
MAX_OFFSET = 0.25
_HEADING_DOUBT = 0.05

_CRUISE_SPEED = 0.3
_CREEP_SPEED = 0.06
_APPROACH_RATE = 1.0  # Near the goal, the speed is this many m/s for each metre left.
_BRAKE_METRES = 0.015
_FIRST_TOLERANCE_METRES = 0.05
_LATER_TOLERANCE_METRES = 0.08
_MAX_APPROACHES = 5
_SETTLE_SECONDS = 1.0
_MAX_BLIND_SECONDS = 1.0
_MIN_PROGRESS_METRES = 0.02
_PROGRESS_SECONDS = 3.0


class GoalRequest:
    """A trip to a point in `odom`, in metres."""

    def __init__(self, x: float, y: float, time: float) -> None:
        self._x, self._y = x, y
        self._nearest, self._nearer_at = math.inf, time
        self._stopped_at: float | None = None
        self._approaches = 0
        self._has_set_out = False

    def speed(self, time: float, place: Footprint | None, place_age: float) -> float:
        """Return the speed to drive at now. Raise `Stopped` on arrival, or if it cannot arrive."""
        if place_age > _MAX_BLIND_SECONDS:
            raise Stopped("it does not know where it is. Check that ground/odom is published")
        if place is None:
            return 0.0
        cos, sin = math.cos(place.heading), math.sin(place.heading)
        ahead = (self._x - place.x) * cos + (self._y - place.y) * sin
        aside = abs((self._y - place.y) * cos - (self._x - place.x) * sin)
        if not self._has_set_out and aside > max(MAX_OFFSET, _HEADING_DOUBT * abs(ahead)):
            raise Stopped(
                f"the robot cannot turn, so it would stop {aside:.2f} m from the goal. Give a "
                "point on its line, or turn it by hand"
            )
        self._has_set_out = True
        if self._stopped_at is None and abs(ahead) < _BRAKE_METRES:
            self._stopped_at = time
        if self._stopped_at is not None:
            if time - self._stopped_at < _SETTLE_SECONDS:
                return 0.0
            self._judge_approach(ahead, aside)
            self._stopped_at, self._nearest = None, math.inf
        if abs(ahead) < self._nearest - _MIN_PROGRESS_METRES:
            self._nearest, self._nearer_at = abs(ahead), time
        elif time - self._nearer_at > _PROGRESS_SECONDS:
            raise Stopped(
                f"it gets no nearer than {self._nearest:.2f} m to its goal",
                guess="Free the robot, and check that the estimator is running",
            )
        speed = min(max(_APPROACH_RATE * abs(ahead), _CREEP_SPEED), _CRUISE_SPEED)
        return math.copysign(speed, ahead)

    def _judge_approach(self, ahead: float, aside: float) -> None:
        self._approaches += 1
        tolerance = _FIRST_TOLERANCE_METRES if self._approaches == 1 else _LATER_TOLERANCE_METRES
        if abs(ahead) < tolerance and aside > MAX_OFFSET:
            raise Stopped(f"it stands {aside:.2f} m beside its goal, and cannot turn")
        if abs(ahead) < tolerance:
            beside = f", {aside:.2f} m beside its goal" if aside > _LATER_TOLERANCE_METRES else ""
            raise Stopped(f"it has arrived{beside}", FINISHED)
        if self._approaches == _MAX_APPROACHES:
            raise Stopped("it cannot come to rest at its goal", guess="Check the floor's slope")
