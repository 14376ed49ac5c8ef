"""A training recipe: every setting of a run, in one place."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ouro_common.arrays import Array
from ouro_policy.tasks.terms import Measure, Terms

_FINE_TUNING_STEPS = 350_000  # These take under three minutes in MuJoCo, on two cores.
_FAST_FINE_TUNING_STEPS = 2**19
_MIN_FAST_ENVS = 64
_MIN_BATCH = 256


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

    def next_price(self, price: float, currents: Array) -> float:
        excess = np.clip(currents - self.amperes, -1.0, 1.0).sum()
        return float(np.clip(price + self.rate * excess, self.lowest_price, self.highest_price))


@dataclass(frozen=True)
class FastSettings:
    """The settings of a recipe that differ on the fast engine. `steps` includes MuJoCo's finish."""

    steps: int
    envs: int = 512
    rollout_steps: int = 16
    batch_size: int = 1024
    epochs: int = 3


@dataclass(frozen=True)
class Recipe:
    """Stable-Baselines3's PPO settings, and what our recipes add to them.

    Attributes:
        steps: In all, if MuJoCo does them alone.
        fast: What changes on the fast engine. With None, the recipe trains in MuJoCo alone.
        finishing_steps: How many steps MuJoCo does after the fast engine.
        refinement: A reward that is added by degrees, through the middle of the run.
        rollout_steps: How many steps of each environment go into one update.
        learning_rate: Its values at the start and at the end.
        log_std_ceiling: Narrows the exploration. Each pair is a share of the run, and its value.
        holds_exploration: Whether it stays at that ceiling. Noise draws current, so PPO by itself
            narrows it at once, and keeps the first pose or gait that pays.
        noise_memory: The correlation of one step's exploration with the next one's.
        smoothing: The share of each action that is carried over from the one before.
        measures_reward: Whether rewards are divided by their usual size, for a task in any units.
        surcharge: What a robot near the safety limit pays for each ampere, in those sizes.
        tries_current: Whether the finished policy is tried against that limit.
        staggered: Whether the first episodes are cut to different lengths.
        holds_difficulty: Whether a curriculum stays where it is.
        episode_seconds: The length of a training episode, or None for the task's.
        privileged_critic: Whether the critic also sees the true state.
        critic_inputs: How many numbers it sees, if a checkpoint's has fewer than there now are.
        realistic_share: The share of episodes in `realistic`, unless the user names a world.
        hardship_share: The share with one hardship, unless the user names a robot.
        uphill_share: The share on a slope. Without it, a roll starts too gently for some builds.
        replay_share: The share given to builds that lately failed to get going.
        teacher: One of our gaits to imitate first, or the `teacher` of a user's task.
        untaught: What to use if the user wants no teacher.
        hold_reflex: Whether the network is wired to hold a plain wheel while it is latched.
    """

    steps: int
    reward: Terms
    fast: FastSettings | None = None
    finishing_steps: int = 2**14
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
    holds_exploration: bool = False
    noise_memory: float = 0.0
    smoothing: float = 0.0
    reward_scale: float = 0.1
    measures_reward: bool = False
    surcharge: float = 0.8
    tries_current: bool = True
    staggered: bool = True
    holds_difficulty: bool = False
    episode_seconds: float | None = 4.0
    privileged_critic: bool = True
    critic_inputs: int | None = None
    realistic_share: float = 0.0
    hardship_share: float = 0.0
    uphill_share: float = 0.0
    replay_share: float = 0.0
    budget: Budget | None = None
    teacher: Callable[[Any], Array] | str | None = None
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
            surcharge=0.0,
            tries_current=False,
            staggered=False,
            episode_seconds=None,
            privileged_critic=False,
            snapshot_steps=500_000,
        )

    def hardened(self, **changes: Any) -> "Recipe":
        """Return it with more robots, some in the realistic world and some with a hardship."""
        harder = replace(self, envs=128, batch_size=1024, realistic_share=0.4, hardship_share=0.3)
        return replace(harder, **changes)

    def on_fast_engine(self, steps: int | None) -> "Recipe":
        """Return it with its `fast` settings. A short run gets fewer robots, for more updates."""
        fast = replace(self, **asdict(self.fast)) if self.fast else self
        halvings = max(int(math.log2(fast.steps / (steps or fast.steps))), 0)
        envs, batch_size = fast.envs >> halvings, fast.batch_size >> halvings
        return replace(fast, envs=max(envs, _MIN_FAST_ENVS), batch_size=max(batch_size, _MIN_BATCH))

    def unsmoothed(self) -> "Recipe":
        """Return it with no filter on the actions, and as much fresh noise in each of them."""
        spread = (1 - self.smoothing) * math.exp(self.log_std)
        return replace(self.tuned(None, None, spread), smoothing=0.0, holds_exploration=False)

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
        plain, fast = self.unsmoothed(), self.fast
        return replace(
            plain,
            steps=min(self.steps, _FINE_TUNING_STEPS),
            fast=fast and replace(fast, steps=min(fast.steps, _FAST_FINE_TUNING_STEPS)),
            learning_rate=(min(self.learning_rate[0], 4e-4), 2e-5),
            log_std=min(plain.log_std, -2.2),
            teacher=None,
        )

    def taught_by(self, teacher: Callable[[Any], Array] | str) -> "Recipe":
        """Return it with a task's own teacher, and with steps gentle enough to keep its lesson."""
        # A periodic gait carries each step's noise on through the next ones, so it needs less.
        log_std, rate = (-2.3, 3e-4) if callable(teacher) else (-3.8, 5e-5)
        return replace(
            self,
            teacher=teacher,
            untaught=self,
            fast=self.fast and FastSettings(self.fast.steps * 3 // 8, rollout_steps=32),
            smoothing=0.0,
            holds_exploration=False,
            gamma=0.99,
            gae_lambda=0.95,
            learning_rate=(rate, 1e-5),
            log_std=log_std,
            log_std_ceiling=((0.0, log_std), (1.0, log_std - 0.7)),
        )


def plain_recipes(reward: Terms) -> dict[str, Recipe]:
    """Return recipes for any reward. They add to it only the charge for nearing the limit."""
    quick = Recipe(
        steps=200_000,
        reward=reward,
        # An action costs current at once, and pays only when the body has moved. With a shorter
        # rollout or a lower lambda, PPO sees too little of the pay.
        fast=FastSettings(2**21, envs=256, rollout_steps=32),
        gae_lambda=0.95,
        hidden=(64, 64),
        learning_rate=(3e-3, 1e-4),
        log_std=0.0,
        log_std_ceiling=((0.4, 0.0), (0.75, -0.6), (1.0, -1.8)),
        holds_exploration=True,
        smoothing=0.9,
        reward_scale=0.05,
        measures_reward=True,
        surcharge=1.5,
        episode_seconds=None,
        realistic_share=0.7,
    )
    thorough = quick.hardened(
        steps=1_000_000,
        fast=FastSettings(2**23, rollout_steps=32),
        hidden=(128, 128),
        realistic_share=0.7,
        hardship_share=0,
    )
    return {"quick": quick, "thorough": thorough, "published": Recipe.published(2_000_000, reward)}
