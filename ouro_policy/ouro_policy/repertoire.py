"""The behaviors by name, with the policies and the gain that the user chose."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ouro_core.control import Behavior
from ouro_core.errors import OuroError, choose
from ouro_policy import scripts
from ouro_policy.behaviors import (
    Act,
    Learned,
    Open,
    PatientBite,
    RockingRoll,
    Scripted,
    WhileLatchIs,
)
from ouro_policy.custom import frame_function_for
from ouro_policy.observation import FrameFunction
from ouro_policy.policy import Policy
from ouro_policy.tasks import TASKS

MAX_GAIN = 1.5


class Repertoire:
    """A policy that the user names stands in for the shipped one of its task."""

    def __init__(
        self, policy: str | Path | None = None, gain: float = 1.0, custom: str | Path | None = None
    ) -> None:
        self.gain = checked_gain(gain)
        self.chosen = Policy.load(policy) if policy else None
        self._policies: dict[str, tuple[Policy, FrameFunction]] = {}
        for task in TASKS:
            each = self.chosen if self.chosen and self.chosen.task == task else Policy.load(task)
            self._policies[task] = each, frame_function_for(each, custom)
        self._makers: dict[str, Callable[[], Behavior]] = {
            "roll": lambda: WhileLatchIs(True, RockingRoll(partial(self.learned, "roll"))),
            "bite": lambda: PatientBite(partial(self.learned, "bite")),
            "crawl": lambda: WhileLatchIs(False, self.learned("crawl")),
            "open": Open,
            "act": lambda: Act(self.create),
            "wave": lambda: WhileLatchIs(False, Scripted(scripts.wave)),
            "cobra": lambda: WhileLatchIs(False, Scripted(scripts.cobra)),
            "scripted_bite": partial(Scripted, scripts.bite),
            "startle": partial(Scripted, scripts.startle, seconds=2.0),
        }

    def names(self) -> list[str]:
        return list(self._makers)

    def create(self, name: str) -> Behavior:
        return choose("behavior", name, self._makers)()

    def learned(self, task: str) -> Learned:
        policy, frame = self._policies[task]
        return Learned(policy, lambda: self.gain, frame)

    def require_use_of_policy(self, behavior: str) -> None:
        """Refuses to run a task with the shipped policy when the user named one for another."""
        if self.chosen and behavior in TASKS and behavior != self.chosen.task:
            raise OuroError(
                f"that is a {self.chosen.task} policy, which cannot {behavior}. "
                f"Choose {self.chosen.task}, or a {behavior} policy."
            )


def checked_gain(gain: float) -> float:
    if not (math.isfinite(gain) and 0 <= gain <= MAX_GAIN):
        raise OuroError(f"gain is {gain}. Give a number from 0 to {MAX_GAIN}; 1 is as trained.")
    return gain
