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
    """A trip to a point in `odom`, in metres.

    Attributes:
        ahead: The metres left toward the head, or NaN until the robot has been located.
    """

    def __init__(self, x: float, y: float) -> None:
        self._x, self._y = x, y
        self.ahead = self._aside = math.nan
        self._approaches = 0
        self.resume()

    def resume(self) -> None:
        """Begin an approach, and forget how near it has been."""
        self._nearest, self._nearer_at = math.inf, math.inf
        self._stopped_at: float | None = None

    def locate(self, place: Footprint | None, age: float) -> None:
        """Note where the robot was so many seconds ago. Raise `Stopped` if it cannot arrive."""
        if age > _MAX_BLIND_SECONDS:
            raise Stopped("it does not know where it is. Check that ground/odom is published")
        if place is None:
            return
        cos, sin = math.cos(place.heading), math.sin(place.heading)
        ahead = (self._x - place.x) * cos + (self._y - place.y) * sin
        aside = abs((self._y - place.y) * cos - (self._x - place.x) * sin)
        if math.isnan(self.ahead) and aside > max(MAX_OFFSET, _HEADING_DOUBT * abs(ahead)):
            raise Stopped(
                f"the robot cannot turn, so it would stop {aside:.2f} m from the goal. Give a "
                "point on its line, or turn it by hand"
            )
        self.ahead, self._aside = ahead, aside

    def is_stuck(self, time: float) -> bool:
        return time - self._nearer_at > _PROGRESS_SECONDS

    def speed(self, time: float) -> float:
        """Return the speed to drive at now. Raise `Stopped` on arrival."""
        distance = abs(self.ahead)
        if self._stopped_at is None and distance < _BRAKE_METRES:
            self._stopped_at, self._nearer_at = time, math.inf
        if self._stopped_at is not None:
            if time - self._stopped_at < _SETTLE_SECONDS:
                return 0.0
            self._approaches += 1
            self.judge(
                _FIRST_TOLERANCE_METRES if self._approaches == 1 else _LATER_TOLERANCE_METRES
            )
            if self._approaches == _MAX_APPROACHES:
                raise Stopped("it cannot come to rest at its goal", guess="Check the floor's slope")
            self.resume()
        if distance < self._nearest - _MIN_PROGRESS_METRES:
            self._nearest, self._nearer_at = distance, time
        speed = min(max(_APPROACH_RATE * distance, _CREEP_SPEED), _CRUISE_SPEED)
        return math.copysign(speed, self.ahead)

    def judge(self, tolerance: float = _LATER_TOLERANCE_METRES) -> None:
        """Raise `Stopped` if the robot is level with its goal."""
        aside = self._aside
        if abs(self.ahead) < tolerance and aside > MAX_OFFSET:
            raise Stopped(f"it stands {aside:.2f} m beside its goal, and cannot turn")
        if abs(self.ahead) < tolerance:
            beside = f", {aside:.2f} m beside its goal" if aside > _LATER_TOLERANCE_METRES else ""
            raise Stopped(f"it has arrived{beside}", FINISHED)
