"""Before PPO begins, the actor copies a teacher, on the states that the teacher visits."""

import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy

from ouro_description.body import JOINT_COUNT
from ouro_policy.learning.training_env import TrainingEnv
from ouro_policy.observation import FrameStack, published_frame
from ouro_policy.tasks.recipe import Teacher

_SAMPLES, _NOISE, _UPDATES, _BATCH = 20_000, 0.12, 4000, 256


def imitate(teacher: Teacher, network: ActorCriticPolicy, env: TrainingEnv, seed: int) -> None:
    random = np.random.default_rng(seed)
    seen, taught = _demonstrate(teacher, env, random)
    optimizer = torch.optim.Adam(network.parameters(), lr=2e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _UPDATES)
    for _ in range(_UPDATES):
        rows = random.integers(len(seen), size=_BATCH)
        means = network.action_net(network.mlp_extractor.forward_actor(seen[rows]))
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(means, taught[rows]).backward()
        optimizer.step()
        schedule.step()
    env.finished.clear()


def _demonstrate(
    teacher: Teacher, env: TrainingEnv, random: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    observation, readings = env.reset(), env.episodes.robots.state.reading
    published = FrameStack(env.num_envs, published_frame)  # the pupil's may be the user's own
    published.goals = env.episodes.frames.goals
    published.restart(readings)
    seen, taught = [], []
    for _ in range(_SAMPLES // env.num_envs):
        seen.append(observation)
        taught.append(teacher(published.observations().astype(float)))
        noise = _NOISE * random.standard_normal((env.num_envs, JOINT_COUNT))
        action = np.clip(taught[-1] + noise, -1, 1)
        observation, _, ended, _ = env.step(action)  # type: ignore[assignment]
        published.push(readings, action)
        published.restart(readings[ended], ended)
    return torch.tensor(np.concatenate(seen)), torch.tensor(np.concatenate(taught)).float()
