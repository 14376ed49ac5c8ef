"""A training recipe: every setting of a run, in one place."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Array
from ouro_description.body import JOINT_COUNT
from ouro_policy.observation import FRAME_SIZE, FRAMES
from ouro_policy.tasks.step import Reward

# A simple gait for a policy to copy before PPO begins: published observations in, actions out.
Teacher = Callable[[Array], Array]
_FINE_TUNING_STEPS = 350_000  # under three minutes on two cores
_STRAINED_AMPERES = 2.6


@dataclass(frozen=True)
class Budget:
    """Holds the mean current to `amperes` by adapting its price, as a Lagrange multiplier does.

    A fixed price is either too low to matter or so high that the robot gives up.
    """

    amperes: float
    start_price: float
    lowest_price: float = 0.05
    highest_price: float = 0.7
    rate: float = 3e-6  # change in price, per ampere over the budget and per step
    # The mean hides the weak builds, which the current rule would stop. So each robot pays this
    # much more for each ampere by which its own last second was above `_STRAINED_AMPERES`.
    surcharge: float = 0.8

    def cost(self, price: float, currents: Array, recent: Array) -> Array:
        return currents * (price + self.surcharge * np.clip(recent - _STRAINED_AMPERES, 0.0, 1.0))

    def next_price(self, price: float, currents: Array) -> float:
        excess = np.clip(currents - self.amperes, -1.0, 1.0).sum()
        return float(np.clip(price + self.rate * excess, self.lowest_price, self.highest_price))


@dataclass(frozen=True)
class Recipe:
    steps: int
    reward: Reward
    refinement: Reward | None = None  # added by degrees, through the middle of the run
    envs: int = 64
    rollout_steps: int = 32  # of each environment, for each update
    batch_size: int = 512
    epochs: int = 4
    gamma: float = 0.98
    gae_lambda: float = 0.92
    learning_rate: tuple[float, float] = (1e-3, 3e-5)  # at the start and at the end
    entropy: float = 0.0
    target_kl: float | None = 0.04
    hidden: tuple[int, ...] = (128, 128)
    log_std: float = -0.7
    log_std_ceiling: tuple[tuple[float, float], ...] = ()  # (share of the run, its value there)
    noise_memory: float = 0.0  # the correlation of one step's exploration with the next one's
    reward_scale: float = 0.1
    episode_seconds: float | None = 4.0  # None: the task's
    privileged_critic: bool = True
    realistic_share: float = 0.0  # of episodes, unless the user names a world
    hardship_share: float = 0.0  # of episodes, unless the user names a robot
    uphill_share: float = 0.0  # of episodes, on a slope where a timid start never gets going
    replay_share: float = 0.0  # of episodes, given to builds that lately failed to get going
    budget: Budget | None = None
    teacher: Teacher | None = None
    untaught: "Recipe | None" = None  # what to use if the user wants no teacher
    hold_reflex: bool = False
    snapshot_steps: int = 250_000

    @classmethod
    def published(cls, steps: int, reward: Reward) -> "Recipe":
        """The original's exact settings."""
        return cls(
            steps=steps,
            reward=reward,
            envs=9,
            rollout_steps=910,
            epochs=6,
            gae_lambda=0.95,
            learning_rate=(3e-4, 3e-4),
            entropy=0.002,
            target_kl=None,
            reward_scale=1.0,
            episode_seconds=None,
            privileged_critic=False,
            snapshot_steps=500_000,
        )

    def hardened(self, **changes: Any) -> "Recipe":
        """With more robots, some of them in the realistic world and some with a hardship."""
        harder = replace(self, envs=128, batch_size=1024, realistic_share=0.4, hardship_share=0.3)
        return replace(harder, **changes)

    def for_fine_tuning(self) -> "Recipe":
        """A policy that already works needs gentler steps, and no teacher."""
        return replace(
            self,
            steps=min(self.steps, _FINE_TUNING_STEPS),
            learning_rate=(min(self.learning_rate[0], 4e-4), 2e-5),
            log_std=min(self.log_std, -2.2),
            teacher=None,
        )


def plain_recipes(reward: Reward) -> dict[str, Recipe]:
    """For any reward: from nothing, with no teacher and nothing added to what it pays."""
    quick = Recipe(
        steps=200_000,
        reward=reward,
        gamma=0.97,
        gae_lambda=0.88,
        hidden=(64, 64),
        learning_rate=(1.5e-3, 5e-5),
        log_std=-1.0,
        log_std_ceiling=((0.2, -1.0), (1.0, -2.8)),
        realistic_share=0.4,
    )
    return {
        "quick": quick,
        "thorough": quick.hardened(steps=1_000_000, hidden=(128, 128), hardship_share=0.0),
        "published": Recipe.published(2_000_000, reward),
    }


def previous_actions(observations: Array) -> Array:
    """A teacher's only clock."""
    return observations[:, : FRAMES * FRAME_SIZE][:, -JOINT_COUNT:]


def previous_phasors(observations: Array, modes: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """The complex amplitude of each row of `modes` in the previous action."""
    parts = previous_actions(observations) @ np.linalg.pinv(np.vstack([modes.real, -modes.imag]))
    real, imaginary = np.hsplit(parts, 2)
    return real + 1j * imaginary
