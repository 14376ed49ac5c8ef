"""A training recipe: every setting of a run, in one place."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Array
from ouro_description.body import JOINT_COUNT
from ouro_policy.observation import FRAME_SIZE, FRAMES
from ouro_policy.tasks.terms import Measure, Terms

# A simple gait for a policy to copy before PPO begins: published observations in, actions out.
Teacher = Callable[[Array], Array]
_FINE_TUNING_STEPS = 350_000  # These take under three minutes on two cores.
_STRAINED_AMPERES = 2.6


@dataclass(frozen=True)
class Budget:
    """Holds the mean current to `amperes` by adapting its price, as a Lagrange multiplier does.

    A fixed price is either too low to matter or so high that the robot gives up. The price is
    capped, because exploration itself draws current.
    """

    amperes: float
    start_price: float
    lowest_price: float = 0.05
    highest_price: float = 0.7
    rate: float = 3e-6  # Each step moves the price this much per ampere over the budget.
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
    """Stable-Baselines3's PPO settings, and what our recipes add to them.

    Attributes:
        refinement: A reward that is added by degrees, through the middle of the run.
        rollout_steps: How many steps of each environment go into one update.
        learning_rate: Its values at the start and at the end.
        log_std_ceiling: Narrows the exploration. Each pair is a share of the run, and its value.
        noise_memory: The correlation of one step's exploration with the next one's.
        episode_seconds: The length of a training episode, or None for the task's.
        privileged_critic: Whether the critic also sees the true state.
        realistic_share: The share of episodes in `realistic`, unless the user names a world.
        hardship_share: The share with one hardship, unless the user names a robot.
        uphill_share: The share on a slope. Without it, a roll starts too gently for some builds.
        replay_share: The share given to builds that lately failed to get going.
        teacher: A gait to imitate first. The observation has no clock, so without one a crawl
            learns to lie still, and a roll reacts to noise at far more current. Most of the speed
            of both is the teacher's.
        untaught: What to use if the user wants no teacher.
        hold_reflex: Whether the network is wired to hold a plain wheel while it is latched.
    """

    steps: int
    reward: Terms
    refinement: Measure | None = None
    envs: int = 64
    rollout_steps: int = 32
    batch_size: int = 512
    epochs: int = 4
    gamma: float = 0.98
    gae_lambda: float = 0.92
    learning_rate: tuple[float, float] = (1e-3, 3e-5)
    entropy: float = 0.0
    target_kl: float | None = 0.04
    hidden: tuple[int, ...] = (128, 128)
    log_std: float = -0.7
    log_std_ceiling: tuple[tuple[float, float], ...] = ()
    noise_memory: float = 0.0
    reward_scale: float = 0.1
    episode_seconds: float | None = 4.0
    privileged_critic: bool = True
    realistic_share: float = 0.0
    hardship_share: float = 0.0
    uphill_share: float = 0.0
    replay_share: float = 0.0
    budget: Budget | None = None
    teacher: Teacher | None = None
    untaught: "Recipe | None" = None
    hold_reflex: bool = False
    snapshot_steps: int = 250_000

    @classmethod
    def published(cls, steps: int, reward: Terms) -> "Recipe":
        """Return the original's exact settings."""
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
        """Return it with more robots, some in the realistic world and some with a hardship."""
        harder = replace(self, envs=128, batch_size=1024, realistic_share=0.4, hardship_share=0.3)
        return replace(harder, **changes)

    def tuned(
        self, learning_rate: float | None, hidden: tuple[int, ...] | None, spread: float | None
    ) -> "Recipe":
        """Return it with a user's starting values. The schedules keep their shapes."""
        first, last = self.learning_rate
        factor = (learning_rate or first) / first
        shift = math.log(spread) - self.log_std if spread else 0.0
        return replace(
            self,
            learning_rate=(factor * first, factor * last),
            hidden=hidden or self.hidden,
            log_std=self.log_std + shift,
            log_std_ceiling=tuple((share, top + shift) for share, top in self.log_std_ceiling),
        )

    def for_fine_tuning(self) -> "Recipe":
        """Return it with gentler steps and no teacher, for a policy that already works."""
        return replace(
            self,
            steps=min(self.steps, _FINE_TUNING_STEPS),
            learning_rate=(min(self.learning_rate[0], 4e-4), 2e-5),
            log_std=min(self.log_std, -2.2),
            teacher=None,
        )


def plain_recipes(reward: Terms) -> dict[str, Recipe]:
    """Return recipes for any reward: from nothing, with nothing added to what it pays."""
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
    """Return the previous actions, which are a teacher's only clock."""
    return observations[:, : FRAMES * FRAME_SIZE][:, -JOINT_COUNT:]


def previous_phasors(observations: Array, modes: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """Return the complex amplitude of each row of `modes` in the previous action."""
    parts = previous_actions(observations) @ np.linalg.pinv(np.vstack([modes.real, -modes.imag]))
    real, imaginary = np.hsplit(parts, 2)
    return real + 1j * imaginary
