"""Before PPO begins, the actor copies a teacher, by DAgger (Ross, Gordon and Bagnell, 2011).

The teacher drives the first round. The pupil drives the others, and so is corrected in the states
that only its own mistakes lead to.
"""

from collections.abc import Callable

import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy

from ouro_common.arrays import Array, Flags
from ouro_policy.learning.networks import actor_of
from ouro_policy.learning.training_env import TrainingEnv
from ouro_policy.observation import FrameFunction, FrameStack
from ouro_policy.tasks.recipe import Teacher

# Each round gathers so many samples, and makes so many updates.
_ROUNDS = ((10_000, 1200), (6_000, 1000), (6_000, 1800))
_BATCH = 256
_LEARNING_RATE = 1e-2
# With much noise on its actions a robot shows the way back, and with little the gait itself.
_MIN_NOISE = 0.003
_MAX_NOISE = 0.14


def imitate(
    teacher: Teacher, frame: FrameFunction, network: ActorCriticPolicy, env: TrainingEnv, seed: int
) -> None:
    """Fit the actor to a teacher, which sees the robot through `frame`, not the pupil's own."""
    random, first_layer = np.random.default_rng(seed), actor_of(network)[0]

    def pupil(observations: torch.Tensor) -> torch.Tensor:
        return network.action_net(network.mlp_extractor.forward_actor(observations))

    seen, taught, used = torch.zeros(0), torch.zeros(0), torch.ones(first_layer.in_features)
    for index, (samples, updates) in enumerate(_ROUNDS):
        new_seen, new_taught = _label(
            teacher, frame, pupil if index else None, env, samples, random
        )
        if not index and frame is env.episodes.task.frame:
            used = torch.tensor(
                _used_inputs(teacher, new_seen[:: samples // 50, : len(used)].numpy())
            )
            first_layer.weight.data *= used
        seen, taught = torch.cat([seen, new_seen]), torch.cat([taught, new_taught])
        weights = [weight for layer in actor_of(network) for weight in layer.parameters()]
        optimizer = torch.optim.Adam(weights, betas=(0.9, 0.99), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, _LEARNING_RATE, updates, pct_start=0.05, cycle_momentum=False
        )
        for rows in torch.tensor(random.integers(len(seen), size=(updates, _BATCH))):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(pupil(seen[rows]), taught[rows]).backward()
            first_layer.weight.grad *= used  # type: ignore[operator]
            optimizer.step()
            schedule.step()
    env.finished.clear()


def _used_inputs(teacher: Teacher, observations: Array) -> Flags:
    """Find the inputs that the teacher uses. Through the others, only noise would get in."""
    usual = teacher(observations)
    nudges = 0.5 * np.eye(observations.shape[1], dtype=np.float32)
    return np.array([(teacher(observations + nudge) != usual).any() for nudge in nudges])


@torch.no_grad()
def _label(
    teacher: Teacher,
    frame: FrameFunction,
    pupil: Callable[[torch.Tensor], torch.Tensor] | None,
    env: TrainingEnv,
    samples: int,
    random: np.random.Generator,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return what the pupil observed, and what the teacher would have done."""
    observation, episodes = env.reset(), env.episodes
    frames = FrameStack(env.num_envs, frame, episodes.task.goal)
    frames.goals = episodes.goals.values
    frames.restart(episodes.readings())
    spreads = random.permutation(np.geomspace(_MIN_NOISE, _MAX_NOISE, env.num_envs))[:, None]
    seen, taught = [], []
    for _ in range(-(-samples // env.num_envs)):
        seen.append(torch.tensor(observation))
        taught.append(np.clip(teacher(frames.observations().astype(float)), -1, 1))
        wanted = pupil(seen[-1]).numpy() if pupil else taught[-1]
        action = np.clip(wanted + spreads * random.standard_normal(wanted.shape), -1, 1)
        observation, _, ended, _ = env.step(action)  # type: ignore[assignment]
        frames.push(readings := episodes.readings(), action)
        if ended.any():
            frames.restart(readings[ended], ended)
    return torch.cat(seen), torch.tensor(np.concatenate(taught)).float()
