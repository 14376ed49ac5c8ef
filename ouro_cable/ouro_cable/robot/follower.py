"""A span of wire that follows the robot through anything: resets, skips and being crushed."""

import numpy as np

from ouro_cable.errors import SolveError
from ouro_cable.robot.fitting import FittedSpan
from ouro_cable.robot.harness import Span
from ouro_cable.robot.links import FLAT
from ouro_cable.robot.motion import Posture

# A crushed wire is fitted afresh once its joints have opened by this much, or after this long.
_RELIEF_RAD, _RETRY_S = 0.03, 1.0


class Follower:
    def __init__(self, span: Span, name: str) -> None:
        self.wire = FittedSpan(span, name)
        self._as_fitted = self.wire.run.stepper.save()
        self._at: Posture | None = None  # None: as fitted.
        self._crushed_at: Posture | None = None

    @property
    def is_crushed(self) -> bool:
        """The parts leave the wire no room, so it has no shape."""
        return self._crushed_at is not None

    def follow(self, posture: Posture, *, smoothly: bool) -> None:
        """If not `smoothly`, skip to the posture and come to rest there."""
        if self._crushed_at and not self._may_fit(self._crushed_at, posture):
            return
        try:
            if self._at and smoothly:
                times = np.array([self._at.time_s, posture.time_s])
                self.wire.steps(times, np.array([self._at.poses, posture.poses]))
            else:
                self.wire.jump(self._at.angles if self._at else FLAT, posture.angles, posture.base)
            self._at, self._crushed_at = posture, None
        except SolveError:
            self.wire.run.stepper.restore(self._as_fitted)
            self._at, self._crushed_at = None, posture

    def _may_fit(self, then: Posture, now: Posture) -> bool:
        opened = (np.abs(then.angles) - np.abs(now.angles))[self.wire.span.joints].sum()
        return opened > _RELIEF_RAD or abs(now.time_s - then.time_s) > _RETRY_S
