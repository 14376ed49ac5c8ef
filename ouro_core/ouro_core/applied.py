"""What the servos were told, worked out for a recording that has no `servo/applied`."""

import numpy as np

from ouro_core.arbiter import Arbiter
from ouro_core.backend import Array
from ouro_core.requests import controller_of
from ouro_core.supervisor import State


class InferredApplied:
    """Replays the recorded commands and states through the supervisor's arbiter.

    It obeys a controller again after a stop or a gap, as the releases did that lacked the topic.
    """

    def __init__(self) -> None:
        self._arbiter = Arbiter()
        self._is_stopped = False

    def command(self, time: float, frame_id: str, angles: Array, latched: bool) -> Array | None:
        """Return the angles that a command became, or None if it was not obeyed."""
        if self._is_stopped or not np.isfinite(angles).all():
            return None
        return self._arbiter.command(time, controller_of(frame_id), angles, latched)

    def state(self, text: str | None) -> bool:
        """Take the supervisor's state from a status, and return whether the servos are stopped."""
        self._is_stopped = text in (State.DISABLED, State.FAULT)
        if self._is_stopped:
            self._arbiter.release()
        return self._is_stopped
