"""What a task is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.control import Behavior
from ouro_policy.behaviors import GaitMaker
from ouro_policy.scripts import Script
from ouro_policy.tasks.recipe import Recipe
from ouro_policy.tasks.step import Reward


@dataclass(frozen=True)
class Goal:
    """What a task's policy is asked for, such as a speed. It follows the observation's frames.

    Attributes:
        ranges: Each number's name, and the range that training draws it from, in SI units.
        hold_seconds: The range of times for which training keeps one draw.
    """

    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    hold_seconds: tuple[float, float] = (3.0, 6.0)

    def draw(self, random: np.random.Generator) -> tuple[Array, float]:
        """The numbers, and the seconds for which they hold."""
        *numbers, seconds = (random.uniform(*r) for r in (*self.ranges.values(), self.hold_seconds))
        return np.array(numbers), seconds


@dataclass(frozen=True)
class Task:
    """Servo angles are `centre + scale × action`, in radians.

    Attributes:
        start: "flat" or "wheel".
        seconds: Of an episode, which also ends if the robot tips.
        ends_when_latch_is: The state of the latch that ends an episode, if any.
        reward: As the Gymnasium environment gives it. A recipe may train on another.
        script: An open-loop motion to compare a policy with.
        behavior: Given a maker of the bare gait, makes what a robot runs.
        designed: Makes the gait to use where no policy is shipped or named.
        hold_seconds: For a task that ends by holding still, how much of its end is that hold.
            The gain does not scale it.
        published: BuildRobotz's figures, by the key of the score that they compare with.
    """

    name: str
    start: str
    seconds: float
    centre: float
    scale: float
    ends_when_latch_is: bool | None
    reward: Reward
    recipes: Mapping[str, Recipe]
    script: Script
    behavior: Callable[[GaitMaker], Behavior]
    designed: GaitMaker | None = None
    goal: Goal = field(default_factory=Goal)
    hold_seconds: float = 0.0
    published: Mapping[str, str] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        return round(self.seconds / CONTROL_PERIOD)

    def failed(self, latched: Flags, tipped: Flags) -> Flags:
        return tipped | (latched == self.ends_when_latch_is)
