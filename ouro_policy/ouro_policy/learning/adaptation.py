"""What training adjusts as it goes. It carries over from engine to engine, and is checkpointed."""

import math
from dataclasses import dataclass

import numpy as np

from ouro_common.arrays import Array, Flags

FIRST_DIFFICULTY = 0.2
_DIFFICULTY_STEP = 0.05
_WANTED_PASS_SHARE = 0.6  # The difficulty rises while more episodes than this pass.
_DIFFICULTY_RATE = 1.2  # It moves by this, times the excess share, in one episode of each robot.
_EASIER_SHARE = 0.5
_REWARD_MEMORY_STEPS = 500
_SMALLEST_REWARD_UNIT = 1e-9


@dataclass
class Adaptation:
    """The settings that follow the policy.

    Attributes:
        price: Of an ampere, under a recipe's budget.
        difficulty: The share of its full height that the terrain has.
        reward_power: The task's reward, squared and averaged over the latest steps.
        reward_steps: How many steps have gone into that.
        divergences: How many simulations have diverged.
        progress: The share of the run that is done.
        extensions: How often the run was made longer, because its policy drew too much current.
    """

    price: float = 0.0
    difficulty: float = 1.0
    reward_power: float = 0.0
    reward_steps: int = 0
    divergences: int = 0
    progress: float = 0.0
    extensions: int = 0

    @property
    def level(self) -> float:
        """Return the difficulty, rounded so that few terrains need be made."""
        return _rounded(self.difficulty)

    def draw_level(self, random: np.random.Generator) -> float:
        """Draw an episode's difficulty. Some are easier, or a policy that is stuck stops trying."""
        is_easier = random.random() < _EASIER_SHARE
        return _rounded(self.difficulty * random.uniform(0.5, 1)) if is_easier else self.level

    def ramp(self, start: float, end: float) -> float:
        """Return a weight that rises from 0 to 1 between two shares of the run."""
        return min(max((self.progress - start) / (end - start), 0.0), 1.0)

    def reward_unit(self, rewards: Array) -> float:
        """Take in one step's rewards, and return their usual size, whatever the task's units."""
        self.reward_steps = min(self.reward_steps + 1, _REWARD_MEMORY_STEPS)
        self.reward_power += (float(np.mean(rewards**2)) - self.reward_power) / self.reward_steps
        return max(math.sqrt(self.reward_power), _SMALLEST_REWARD_UNIT)

    def note_passes(self, passed: Flags, robots: int) -> None:
        change = _DIFFICULTY_RATE * float(np.sum(passed - _WANTED_PASS_SHARE)) / robots
        self.difficulty = min(max(self.difficulty + change, _DIFFICULTY_STEP), 1.0)


def _rounded(difficulty: float) -> float:
    return round(max(round(difficulty / _DIFFICULTY_STEP), 1) * _DIFFICULTY_STEP, 6)
