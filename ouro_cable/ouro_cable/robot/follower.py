"""Make a span of wire follow the robot through resets, skips and being crushed."""

import math

import numpy as np

from ouro_cable.errors import SolveError
from ouro_cable.robot.fitting import FittedSpan
from ouro_cable.robot.harness import Span
from ouro_cable.robot.links import FLAT, aloft_from
from ouro_cable.robot.postures import SAMPLE_S, RelativePosture
from ouro_common.arrays import Array

_MAX_STEP_RAD = 0.25  # No joint turns further in one step.
_MAX_STEP_S = 0.1
# A crushed wire is fitted afresh once its joints have opened by this much, or after this long.
_RELIEF_RAD = 0.05
_RETRY_S = 0.5


class WireFollower:
    """It follows the robot in a few steps, however far that has gone or however long it took."""

    def __init__(self, span: Span, name: str) -> None:
        self.wire = FittedSpan(span, name)
        self._as_fitted = self.wire.solver.stepper.save()
        self._at: RelativePosture | None = None  # It is None while the wire is as fitted.
        self._crushed_at: RelativePosture | None = None

    @property
    def is_crushed(self) -> bool:
        """Say whether the parts leave the wire no room, so that it has no shape."""
        return self._crushed_at is not None

    def follow(self, stance: RelativePosture) -> None:
        if self._crushed_at and not self._may_fit(self._crushed_at, stance):
            return
        path = self._path(self._at.angles if self._at else FLAT, stance)
        elapsed_s = stance.time_s - self._at.time_s if self._at else 0.0
        step_s = min(elapsed_s / len(path), _MAX_STEP_S) if elapsed_s > 1e-3 else SAMPLE_S
        try:
            self.wire.steps(path, step_s, stance.gravity)
            if not self._at:
                self.wire.rest_at(stance.poses)
            self._at, self._crushed_at = stance, None
        except SolveError:
            self.wire.solver.stepper.restore(self._as_fitted)
            self._at, self._crushed_at = None, stance

    def _path(self, start: Array, stance: RelativePosture) -> Array:
        count = math.ceil(np.abs(stance.angles - start).max() / _MAX_STEP_RAD)
        if count <= 1:
            return stance.poses[None]
        path = aloft_from(
            self.wire.span.rear.link, np.linspace(start, stance.angles, count + 1)[1:]
        )
        path[-1] = stance.poses
        return path

    def _may_fit(self, then: RelativePosture, now: RelativePosture) -> bool:
        opened = (np.abs(then.angles) - np.abs(now.angles))[self.wire.span.joints].sum()
        return opened > _RELIEF_RAD or abs(now.time_s - then.time_s) > _RETRY_S
