"""A first lesson for `crawl`: copying the scripted wave.

The observation has no clock, and PPO from nothing stands still. But the previous action holds the
wave's phase, so the teacher reads the phase from there and moves it on by one step.
"""

import math

import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy

from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_description.body import JOINT_COUNT
from ouro_policy import scripts
from ouro_policy.learning.training_env import TrainingEnv

_LESSON_STEPS, _NOISE, _UPDATES, _BATCH = 120, 0.15, 1200, 256
_TO_PHASOR = np.linalg.pinv(np.stack([np.cos(scripts.WAVE_LAGS), -np.sin(scripts.WAVE_LAGS)]))


def imitate_wave(network: ActorCriticPolicy, env: TrainingEnv, seed: int) -> None:
    random = np.random.default_rng(seed)
    observation, action = env.reset(), np.zeros((env.num_envs, JOINT_COUNT))
    seen, taught = [], []
    for _ in range(_LESSON_STEPS):
        seen.append(observation)
        taught.append(_next_of_wave(action, scripts.WAVE_AMPLITUDE / env.episodes.task.scale))
        action = np.clip(taught[-1] + _NOISE * random.standard_normal(action.shape), -1, 1)
        observation, _, ended, _ = env.step(action)  # type: ignore[assignment]
        action[ended] = 0.0

    inputs = torch.tensor(np.concatenate(seen))
    targets = torch.tensor(np.concatenate(taught), dtype=torch.float32)
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-3)
    for _ in range(_UPDATES):
        rows = random.integers(len(inputs), size=_BATCH)
        means = network.action_net(network.mlp_extractor.forward_actor(inputs[rows]))
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(means, targets[rows]).backward()
        optimizer.step()
    env.finished.clear()


def _next_of_wave(action: Array, full_amplitude: float) -> Array:
    sine, cosine = (action @ _TO_PHASOR).T
    phase = np.arctan2(sine, cosine) + 2 * math.pi * scripts.WAVE_HZ * CONTROL_PERIOD
    amplitude = 0.7 * np.hypot(sine, cosine) + 0.3 * full_amplitude
    return amplitude[:, None] * np.sin(phase[:, None] - scripts.WAVE_LAGS)
