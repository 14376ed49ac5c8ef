"""Training recipes: every setting of a run, in one place."""

from dataclasses import dataclass, replace
from typing import Any

from ouro_core.errors import choose
from ouro_policy.learning import objectives, teachers
from ouro_policy.learning.objectives import Budget
from ouro_policy.tasks import TASKS, Reward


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
    reward_scale: float = 0.1
    episode_seconds: float | None = None  # None: the task's
    privileged_critic: bool = True
    realistic_share: float = 0.0  # of episodes, unless the user names a world
    hardship_share: float = 0.0  # of episodes, unless the user names a robot
    uphill_share: float = 0.0  # of episodes, on a slope where a timid start never gets going
    replay_share: float = 0.0  # of episodes, given to builds that lately failed to get going
    budget: Budget | None = None
    teacher: teachers.Teacher | None = None
    hold_reflex: bool = False
    snapshot_steps: int = 250_000


def _published(task: str, steps: int) -> Recipe:
    return Recipe(
        steps=steps,
        reward=TASKS[task].reward,
        envs=9,
        rollout_steps=910,
        epochs=6,
        gae_lambda=0.95,
        learning_rate=(3e-4, 3e-4),
        entropy=0.002,
        target_kl=None,
        reward_scale=1.0,
        privileged_critic=False,
        snapshot_steps=500_000,
    )


_QUICK = {
    "roll": Recipe(
        steps=420_000,
        reward=objectives.roll,
        episode_seconds=4.0,
        gamma=0.97,
        gae_lambda=0.88,
        hidden=(64, 64),
        learning_rate=(1.5e-3, 2e-4),
        log_std_ceiling=((0.35, -0.7), (1.0, -2.0)),
        budget=Budget(2.4, start_price=0.3),
    ),
    "bite": Recipe(
        steps=400_000,
        reward=objectives.bite,
        refinement=objectives.gentle_bite,
        episode_seconds=4.0,
        log_std_ceiling=((0.2, -0.7), (1.0, -2.2)),
        hold_reflex=True,
    ),
    "crawl": Recipe(
        steps=250_000,
        reward=objectives.crawl,
        episode_seconds=4.0,
        teacher=teachers.wave,
        gamma=0.99,
        gae_lambda=0.95,
        learning_rate=(2e-4, 1e-5),
        log_std=-3.1,
        log_std_ceiling=((0.0, -3.1), (0.6, -3.4)),
        budget=Budget(2.18, start_price=0.0, lowest_price=0.0, highest_price=0.4),
    ),
}


def _thorough(task: str, steps: int, **changes: Any) -> Recipe:
    harder: dict[str, Any] = {
        "envs": 128,
        "batch_size": 1024,
        "realistic_share": 0.4,
        "hardship_share": 0.3,
    }
    return replace(_QUICK[task], steps=steps, **harder | changes)


RECIPES = {
    "quick": _QUICK,
    "thorough": {
        "roll": _thorough(
            "roll",
            700_000,
            teacher=teachers.leaning_oval,
            hidden=(128, 128),
            gamma=0.98,
            gae_lambda=0.92,
            learning_rate=(2e-4, 1e-5),
            log_std=-2.4,
            log_std_ceiling=((0.0, -2.4), (0.7, -3.0)),
            uphill_share=0.2,
            replay_share=0.2,
            budget=Budget(2.25, start_price=0.35, lowest_price=0.3, highest_price=0.4),
        ),
        "bite": _thorough("bite", 900_000),
        "crawl": _thorough("crawl", 350_000, hardship_share=0.0),
    },
    "published": {
        "roll": _published("roll", 2_000_000),
        "bite": _published("bite", 900_000),
        "crawl": _published("crawl", 2_000_000),
    },
}


_FINE_TUNING_STEPS = 350_000  # under three minutes on two cores


def recipe_for(task: str, name: str, fine_tuning: bool = False) -> Recipe:
    recipe = choose("task", task, choose("recipe", name, RECIPES))
    if not fine_tuning or name == "published":
        return recipe
    # A policy that already works needs gentler steps, and no first lesson.
    return replace(
        recipe,
        steps=min(recipe.steps, _FINE_TUNING_STEPS),
        learning_rate=(min(recipe.learning_rate[0], 4e-4), 2e-5),
        log_std=min(recipe.log_std, -2.2),
        teacher=None,
    )
