"""Whether the robot is getting anywhere, from how far it should have gone and how far it has."""

import math
from typing import Any

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_core.footprint import Footprint
from ouro_policy.behaviors.drive.strap import TravellingHump
from ouro_policy.behaviors.drive.wall_sense import WallSense
from ouro_policy.behaviors.parts import within

ACCELERATION = 0.8  # m/s²
_PROGRESS_METRES = 0.02
# It has stalled after this long without progress, plus the time that these metres should take.
_STALL_SECONDS = 0.3
_STALL_METRES = 0.05
# A slow wheel often pauses on a flat side, and one that brakes downhill may stand. So it must also
# be so far behind its plan that the gait already leans as hard as it does on a level floor.
_SPENT_METRES = 0.16
_MAX_BEHIND_METRES = 0.2
# A wheel that heaves against a wall turns a little, so only this much more ends a stall.
CLEAR_METRES = 0.1
_BLOCKED_SECONDS = 1.4
# A slow wheel has no run-up, and on a bare floor may need a whole heave to leave a flat side.
_STALL_SPEEDS = (0.1, 0.2)
_MIN_STALLED_SECONDS = (0.9, 0.65)
_NEARLY_OVER_METRES = 0.045  # A heave that has gained this much is given longer.
_GRACE_SECONDS = 0.45
_STRAP_OVERDUE_METRES = 0.14  # This is about one stride.


class Headway:
    """Plans the speed of one wheel, or of an array of them, and notices a stall.

    Attributes:
        speed: The wanted speed, with its changes limited, in m/s.
        acceleration: Of that speed.
        gained: Metres rolled since the last progress, in the direction of that speed.
        stalled: Seconds since the stall was noticed, or 0.
    """

    def __init__(self, speed: Any = 0.0) -> None:
        self.speed = speed
        self.acceleration = self.gained = self.stalled = self._waited = self._steady = 0.0 * speed
        self._behind = 0.0 * speed

    @property
    def is_blocked(self) -> Any:
        grace = _GRACE_SECONDS * (self.gained > _NEARLY_OVER_METRES)
        is_late = self._waited >= _BLOCKED_SECONDS + grace
        patience = np.interp(abs(self.speed), _STALL_SPEEDS, _MIN_STALLED_SECONDS)
        return is_late & (self.stalled >= patience + grace)

    def update(self, step: float, wanted: Any, rolled: Any) -> None:
        """Take the seconds and the metres since the last control step."""
        before = self.speed
        self.acceleration = within((wanted - before) / CONTROL_PERIOD, ACCELERATION)
        self.speed = before + self.acceleration * CONTROL_PERIOD
        gained = self.gained + np.sign(self.speed) * rolled
        needed = _PROGRESS_METRES + (CLEAR_METRES - _PROGRESS_METRES) * (self.stalled > 0)
        is_waiting = (gained < needed) & (self.speed * before > 0) & (self.speed * wanted > 0)
        self.gained, self._waited = is_waiting * gained, is_waiting * (self._waited + step)
        # A wheel lags while it gathers speed, which is no stall.
        is_steady = abs(self.acceleration) < ACCELERATION
        self._steady = is_waiting * (self._steady + step * is_steady)
        is_overdue = (self._steady - _STALL_SECONDS) * abs(self.speed) > _STALL_METRES
        self._behind = within(self._behind + self.speed * step - rolled, _MAX_BEHIND_METRES)
        is_overdue &= self._behind * np.sign(self.speed) > _SPENT_METRES
        self.stalled = (is_waiting & (is_overdue | (self.stalled > 0))) * (self.stalled + step)


class StrapHeadway:
    """Judges a strap by the feel of a wall, and by odometry while that comes."""

    def __init__(self) -> None:
        self._mark: Footprint | None = None
        self._wall: WallSense | None = None
        self._speed = self._overdue = 0.0

    @property
    def is_blocked(self) -> bool:
        return self._overdue > _STRAP_OVERDUE_METRES or bool(self._wall and self._wall.is_at_wall)

    def feel(self, hump: TravellingHump, reading: Array) -> None:
        """Take the reading that the hump has just been given."""
        way = hump.full_speed_way
        self._wall = (self._wall or WallSense(way)) if way else None
        if self._wall:
            self._wall.update(hump.phase, reading)

    def update(self, step: float, speed: float, place: Footprint | None) -> None:
        mark, before, self._speed = self._mark, self._speed, speed
        if not (place and mark and speed * before > 0):
            # Setting out or turning back, its hump takes a while to swell.
            self._mark, self._overdue = place, -_STRAP_OVERDUE_METRES
            return
        cos, sin = math.cos(place.heading), math.sin(place.heading)
        gained = math.copysign(1, speed) * ((place.x - mark.x) * cos + (place.y - mark.y) * sin)
        self._overdue += abs(speed) * step
        if gained > _PROGRESS_METRES:
            self._mark, self._overdue = place, min(self._overdue, 0.0)
