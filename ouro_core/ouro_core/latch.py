"""Whether the robot is a strap or a wheel, from a latch contact that bounces."""

import math

import numpy as np
from numpy.typing import NDArray

from ouro_core.backend import Array
from ouro_description.body import JOINT_COUNT, WHEEL_ANGLE

BOUNCE_SECONDS = 0.1  # A rolling wheel's knocks often hold the contact open for 0.06 s.
# Over minutes of rolling, a rare run of knocks outlasts that. Wait this long before giving up.
BURST_SECONDS = 0.3


class LatchFilter:
    """Debounces the contact. It never closes falsely, so only an opening has to last."""

    def __init__(self, bounce_seconds: float = BOUNCE_SECONDS) -> None:
        self._bounce_seconds = bounce_seconds
        self.closed = False
        self._opened_at = math.inf

    def update(self, time: float, contact: bool) -> bool:
        """Take the contact's state at a time in seconds, and return whether it is a wheel."""
        self._opened_at = math.inf if contact else min(self._opened_at, time)
        bouncing = time - self._opened_at < self._bounce_seconds - 1e-6
        self.closed = contact or (self.closed and bouncing)
        return self.closed


def debounced(times: Array, contacts: NDArray) -> NDArray[np.bool_]:
    """Take the bounces out of a recording. An opening that lasted counts from its start."""
    latch, closed, last_contact = LatchFilter(), np.array(contacts, bool), 0
    for row, (time, contact) in enumerate(zip(times.tolist(), closed.tolist(), strict=True)):
        if contact and latch.closed and row > last_contact + 1:
            closed[last_contact:row] = True
        last_contact = row if contact else last_contact
        latch.update(time, contact)
    return closed


def resting_angles(latched: bool) -> Array:
    """Return the likeliest pose of a limp robot."""
    return np.full(JOINT_COUNT, WHEEL_ANGLE if latched else 0.0)
