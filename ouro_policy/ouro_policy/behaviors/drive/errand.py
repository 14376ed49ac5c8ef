"""Going to the point of the robot's own line that is nearest to a target."""

import math

from ouro_core.control import FINISHED, Stopped
from ouro_core.footprint import Footprint

_CRUISE, _CREEP = 0.3, 0.06  # m/s
_SPEED_PER_METRE = 1.0  # 1/s, as it comes near
_STOP_WITHIN, _ARRIVED_WITHIN, _NEAR_ENOUGH = 0.015, 0.05, 0.08  # m
_MOST_APPROACHES = 5
_SETTLE_SECONDS, _BLIND_SECONDS = 1.0, 1.0
_PROGRESS, _PATIENCE_SECONDS = 0.02, 3.0


class Errand:
    """To a point in `odom`, in metres."""

    def __init__(self, x: float, y: float, time: float) -> None:
        self._x, self._y = x, y
        self._nearest, self._nearer_at = math.inf, time
        self._stopped_at: float | None = None
        self._approaches = 0

    def speed(self, time: float, place: Footprint | None, place_age: float) -> float:
        """The speed to drive at now. Raises `Stopped` on arrival, or if it cannot get there."""
        if place_age > _BLIND_SECONDS:
            raise Stopped("it does not know where it is. Check that ground/odom is published")
        if place is None:
            return 0.0
        cos, sin = math.cos(place.heading), math.sin(place.heading)
        ahead = (self._x - place.x) * cos + (self._y - place.y) * sin
        if self._stopped_at is None and abs(ahead) < _STOP_WITHIN:
            self._stopped_at = time
        if self._stopped_at is not None:
            if time - self._stopped_at < _SETTLE_SECONDS:
                return 0.0
            self._approaches += 1
            if abs(ahead) < (_ARRIVED_WITHIN if self._approaches == 1 else _NEAR_ENOUGH):
                raise Stopped("it has arrived", FINISHED)
            if self._approaches == _MOST_APPROACHES:
                raise Stopped("it cannot come to rest at its goal. Check the floor's slope")
            self._stopped_at, self._nearest = None, math.inf
        if abs(ahead) < self._nearest - _PROGRESS:
            self._nearest, self._nearer_at = abs(ahead), time
        elif time - self._nearer_at > _PATIENCE_SECONDS:
            raise Stopped(
                f"it gets no nearer than {self._nearest:.2f} m to its goal. Free the robot, and "
                "check that the estimator is running"
            )
        return math.copysign(min(max(_SPEED_PER_METRE * abs(ahead), _CREEP), _CRUISE), ahead)
