"""The whole act: crawl, bite, roll, open, on sensors alone."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from ouro_core.backend import Array, Telemetry
from ouro_core.control import Behavior, Stopped
from ouro_policy.behaviors import scripts
from ouro_policy.behaviors.bite import PatientBite
from ouro_policy.behaviors.parts import Scripted, Stopwatch

CRAWL = "crawl"
REST = "rest"
BITE = "bite"
ROLL = "roll"
OPEN = "open"
STAGES = (CRAWL, REST, BITE, ROLL, OPEN)
_SECONDS = {CRAWL: 4.0, REST: 0.6, BITE: 12.0, ROLL: 6.0, OPEN: math.inf}
_MIN_HOLD_SECONDS = 0.6
_MAX_HOLD_SECONDS = 1.2
# A crawl's hump can be slow to slide flat, so the rest goes on while it draws more than this.
_LYING_AMPERES = 1.0
_MAX_REST_SECONDS = 2.0


class Act:
    def __init__(self, create: Callable[[str], Behavior]) -> None:
        self._behaviors = {name: create(name) for name in STAGES if name != REST}
        self._behaviors[REST] = Scripted(scripts.flat)
        self._clock, self._holding = Stopwatch(), Stopwatch()
        self.stage = CRAWL

    @property
    def is_crouching(self) -> bool:
        return getattr(self._behaviors[self.stage], "is_crouching", False)

    def step(self, sample: Telemetry) -> Array | None:
        if self._stage_is_over(sample):
            self.stage = STAGES[STAGES.index(self.stage) + 1]
            self._clock = Stopwatch()
            self._clock.read(sample)
        if self.stage in (CRAWL, REST):
            cast(PatientBite, self._behaviors[BITE]).effort.note(sample)
        return self._behaviors[self.stage].step(sample)

    def _stage_is_over(self, sample: Telemetry) -> bool:
        time = self._clock.read(sample)
        if self.stage == REST and sample.current > _LYING_AMPERES:
            return time >= _MAX_REST_SECONDS
        if self.stage != BITE:
            return time >= _SECONDS[self.stage]
        if time >= _SECONDS[BITE] and not sample.latched:
            raise Stopped(
                f"the bite did not close in {_SECONDS[BITE]:g} s",
                guess="Check the gain, the calibration and the servos' strength",
            )
        # A bite that took longer is held for longer, to bring the mean current down.
        held = self._holding.read(sample, sample.latched)
        return held >= np.clip(time - held, _MIN_HOLD_SECONDS, _MAX_HOLD_SECONDS)
