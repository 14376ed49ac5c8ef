"""Stable-Baselines3's actor and critic, and their weights to and from a `Policy`."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise, repeat
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.distributions import DiagGaussianDistribution
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from ouro_policy.policy import Layer


def read_tensors(file: Path | BinaryIO) -> dict[str, Any]:
    """Read a dictionary of tensors and plain values. Raise ValueError for anything else."""
    try:
        return dict(torch.load(file, map_location="cpu", weights_only=True))
    except Exception as error:  # Damage shows as a dozen kinds of exception.
        raise ValueError("its tensors are damaged, or it holds more than tensors") from error


def _tower(sizes: Iterable[int]) -> nn.Sequential:
    layers = [(nn.Linear(inputs, outputs), nn.Tanh()) for inputs, outputs in pairwise(sizes)]
    return nn.Sequential(*(module for layer in layers for module in layer))


class _Towers(nn.Module):
    def __init__(self, actor_inputs: int, critic_inputs: int, hidden: list[int]) -> None:
        super().__init__()
        self.actor_inputs = actor_inputs
        self.policy_net = _tower([actor_inputs, *hidden])
        self.value_net = _tower([critic_inputs, *hidden])
        self.latent_dim_pi = self.latent_dim_vf = hidden[-1]

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        return self.policy_net(features[:, : self.actor_inputs])

    def forward_critic(self, features: torch.Tensor) -> torch.Tensor:
        return self.value_net(features)


class LingeringGaussian(DiagGaussianDistribution):
    """Each step's noise keeps the share `memory` of the last one's, and is as wide as before.

    A slow servo averages away noise that is fresh at every step, which then costs current and
    explores nothing. See Hollenstein, Martius and Piater, "Colored Noise in PPO" (2024).
    """

    def __init__(self, action_dim: int, memory: float) -> None:
        super().__init__(action_dim)
        self._memory, self._noise = memory, torch.zeros(0)

    def sample(self) -> torch.Tensor:
        normal: Any = self.distribution
        noise = torch.randn_like(normal.mean)
        if self._noise.shape == noise.shape:
            noise = self._memory * self._noise + (1 - self._memory**2) ** 0.5 * noise
        self._noise = noise
        return normal.mean + normal.stddev * noise


class ActorCritic(ActorCriticPolicy):
    """`MlpPolicy`, but the actor sees only the first `actor_inputs` numbers."""

    def __init__(self, *args: Any, actor_inputs: int, noise_memory: float, **kwargs: Any) -> None:
        self.actor_inputs = actor_inputs
        super().__init__(*args, **kwargs)
        self.action_dist = LingeringGaussian(len(self.log_std), noise_memory)

    def _build_mlp_extractor(self) -> None:
        towers: Any = _Towers(self.actor_inputs, self.features_dim, list(self.net_arch))  # type: ignore[arg-type]
        self.mlp_extractor = towers


def actor_of(network: ActorCriticPolicy) -> list[nn.Linear]:
    return _linear([*network.mlp_extractor.policy_net, network.action_net])


def critic_of(network: ActorCriticPolicy) -> list[nn.Linear]:
    return _linear([*network.mlp_extractor.value_net, network.value_net])


def _linear(modules: list[nn.Module]) -> list[nn.Linear]:
    return [module for module in modules if isinstance(module, nn.Linear)]


def read_layers(modules: list[nn.Linear]) -> tuple[Layer, ...]:
    return tuple(
        (m.weight.detach().numpy().copy(), m.bias.detach().numpy().copy()) for m in modules
    )


def write_layers(modules: list[nn.Linear], layers: tuple[Layer, ...]) -> bool:
    """Copy the layers into the modules. If the shapes differ, change nothing and return False."""
    if [tuple(module.weight.shape) for module in modules] != [w.shape for w, _ in layers]:
        return False
    for module, (weight, bias) in zip(modules, layers, strict=True):
        module.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return True


class CriticTutor:
    """Gives the critic alone more and bolder steps, where the actor's must be tiny.

    With a critic that lags, PPO sees the current that an action costs, but not the speed that it
    brings later, and so teaches a good gait to slow down.
    """

    _UPDATES = 24
    _BATCH = 256
    _LEARNING_RATE = 1.5e-3

    def __init__(self, network: ActorCriticPolicy) -> None:
        self._network = network
        weights = [weight for layer in critic_of(network) for weight in layer.parameters()]
        self._optimizer = torch.optim.Adam(weights, self._LEARNING_RATE, fused=True)

    def teach(self, rollouts: RolloutBuffer) -> None:
        for batch in islice(
            chain.from_iterable(map(rollouts.get, repeat(self._BATCH))), self._UPDATES
        ):
            self._optimizer.zero_grad()
            values = self._network.predict_values(batch.observations).flatten()
            nn.functional.mse_loss(values, batch.returns).backward()
            self._optimizer.step()


class SoundRollouts(RolloutBuffer):
    """Leaves the steps in which a simulation diverged out of every update."""

    def reset(self) -> None:
        super().reset()
        self.diverged: NDArray[np.bool_] = np.zeros((self.buffer_size, self.n_envs), bool)

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: Any) -> None:
        # With no surprise in that step, nothing of it leaks into the steps before.
        self.rewards[self.diverged] = self.values[self.diverged]
        super().compute_returns_and_advantage(last_values, dones)

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        return (batch for batch in super().get(batch_size) if len(batch.actions))

    def _get_samples(self, batch_inds: NDArray[np.int64], env: Any = None) -> Any:
        sound = ~self.diverged.T.ravel()[batch_inds]
        return super()._get_samples(batch_inds[sound], env)
