"""Before PPO begins, the actor copies a teacher, by DAgger (Ross, Gordon and Bagnell, 2011).

The teacher drives the first round. The pupil drives the others, and so is corrected in the states
that only its own mistakes lead to.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from ouro_common.arrays import Array, Flags
from ouro_common.messages import warn
from ouro_policy.learning.networks import ActorCritic, actor_of
from ouro_policy.learning.smoothing import outputs_for
from ouro_policy.learning.training_env import TrainingEnv
from ouro_policy.observation import FrameFunction, FrameStack
from ouro_policy.tasks.gaits import Teacher
from ouro_policy.tasks.step import Step

# Each round runs every robot for so many steps, and makes so many updates.
_ROUNDS = ((156, 500), (94, 400), (94, 1000))
_BATCH = 256
_LEARNING_RATE = 1e-2
# With much noise on its actions a robot shows the way back, and with little the gait itself.
_MIN_NOISE = 0.003
_MAX_NOISE = 0.14
_POOR_COPY = 0.15  # A pupil that is off by this much of an action has not understood its teacher.


@dataclass(frozen=True)
class Lesson:
    """A teacher, which is given observations made by `frame`, or with no frame a `Step`."""

    teacher: Teacher | Callable[[Step], Array]
    frame: FrameFunction | None


def imitate(lesson: Lesson, network: ActorCritic, env: TrainingEnv, seed: int) -> None:
    """Fit the actor to a teacher."""
    random, first_layer = np.random.default_rng(seed), actor_of(network)[0]
    seen, taught, used = torch.zeros(0), torch.zeros(0), torch.ones(first_layer.in_features)
    for index, (steps, updates) in enumerate(_ROUNDS):
        new_seen, new_taught = _label(lesson, network if index else None, env, steps, random)
        if not index and lesson.frame is env.episodes.task.frame:
            used = torch.tensor(_used_inputs(lesson, new_seen[:: len(new_seen) // 50].numpy()))
            first_layer.weight.data *= used
        seen, taught = torch.cat([seen, new_seen]), torch.cat([taught, new_taught])
        weights = [weight for layer in actor_of(network) for weight in layer.parameters()]
        optimizer = torch.optim.Adam(weights, betas=(0.9, 0.99), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, _LEARNING_RATE, updates, pct_start=0.05, cycle_momentum=False
        )
        for rows in torch.tensor(random.integers(len(seen), size=(updates, _BATCH))):
            optimizer.zero_grad()
            outputs = network.mean_action(seen.index_select(0, rows))
            torch.nn.functional.mse_loss(outputs, taught.index_select(0, rows)).backward()
            first_layer.weight.grad *= used  # type: ignore[operator]
            optimizer.step()
            schedule.step()
    misses = (1 - env.recipe.smoothing) * (network.mean_action(seen).detach() - taught)
    if (miss := float(misses.square().mean().sqrt())) > _POOR_COPY:
        warn(
            f"The policy copies its teacher poorly, to within {miss:.2f} of an action. It has no "
            "clock, and can follow only what shows in its frames and its goal."
        )


def _used_inputs(lesson: Lesson, observations: Array) -> Flags:
    """Find the inputs that the teacher uses. Through the others, only noise would get in."""
    teacher: Callable = lesson.teacher
    usual = teacher(observations)
    nudges = 0.5 * np.eye(observations.shape[1], dtype=np.float32)
    return np.array([(teacher(observations + nudge) != usual).any() for nudge in nudges])


@torch.no_grad()
def _label(
    lesson: Lesson,
    pupil: ActorCritic | None,
    env: TrainingEnv,
    steps: int,
    random: np.random.Generator,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return what the pupil observed, and the outputs that would have done as the teacher does."""
    env.reset()
    episodes, recipe, teacher = env.episodes, env.recipe, lesson.teacher
    frames = FrameStack(env.num_envs, lesson.frame or episodes.task.frame, episodes.task.goal)
    frames.goals = episodes.goals.values
    frames.restart(episodes.readings())
    spreads = random.permutation(np.geomspace(_MIN_NOISE, _MAX_NOISE, env.num_envs))[:, None]
    seen, taught = [], []
    for step in range(steps):
        observations, previous = episodes.frames.observations(), episodes.meter.action
        # A robot that has just been restarted has no `Step` of its own yet.
        known = (episodes.meter.steps > 0) | bool(lesson.frame)
        wanted = np.zeros_like(previous)
        if lesson.frame or step:
            given = frames.observations().astype(float) if lesson.frame else env.outcome.step
            wanted[known] = np.clip(teacher(given), -1, 1)[known]  # type: ignore[arg-type]
        outputs = outputs_for(wanted, previous, recipe)
        seen.append(observations[known])
        taught.append(outputs[known])
        outputs = pupil.mean_action(torch.from_numpy(observations)).numpy() if pupil else outputs
        noise = spreads * random.standard_normal(outputs.shape) / (1 - recipe.smoothing)
        ended = env.step(outputs + noise)[2]
        frames.push(readings := episodes.readings(), env.outcome.step.action)
        if ended.any():
            frames.restart(readings[ended], ended)
    return torch.tensor(np.concatenate(seen)), torch.tensor(np.concatenate(taught)).float()
