"""Which controller the servos obey, and the angles that its commands become."""

import math

import numpy as np

from ouro_core.backend import Array
from ouro_core.latch import resting_angles
from ouro_core.requests import COMMAND_TIMEOUT
from ouro_description.body import JOINT_RANGE

EASE_SECONDS = 0.3


class Arbiter:
    """The first controller to speak is obeyed alone, until it falls silent."""

    def __init__(self) -> None:
        self.release()

    def release(self) -> None:
        """Note that the servos have gone limp."""
        self.controller = ""
        self.angles: Array | None = None  # These are as last sent.
        self.commanded_at = self.obeyed_since = -math.inf

    def is_silent(self, now: float) -> bool:
        return abs(now - self.commanded_at) > COMMAND_TIMEOUT

    def command(self, now: float, controller: str, angles: Array, latched: bool) -> Array | None:
        """Return the angles to send, clipped and eased, or None while another is obeyed."""
        if self.is_silent(now):
            self.controller, self.obeyed_since = controller, now
            # The firmware jumps to its first command, so that one is where the body likely is.
            self._start_pose = resting_angles(latched)
        if controller != self.controller:
            return None
        eased = min((now - self.obeyed_since) / EASE_SECONDS, 1.0)
        self.angles = eased * np.clip(angles, *JOINT_RANGE) + (1 - eased) * self._start_pose
        self.commanded_at = now
        return self.angles
