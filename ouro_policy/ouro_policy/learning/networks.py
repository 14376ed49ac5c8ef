"""Stable-Baselines3's actor and critic, and their weights to and from a `Policy`."""

from collections.abc import Iterable
from itertools import chain, islice, pairwise, repeat
from pathlib import Path
from typing import Any, BinaryIO

import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from ouro_policy.policy import Layer

_GOAL_EMPHASIS = 4.0
_GOAL_PACE = 10.0


def read_tensors(file: Path | BinaryIO) -> dict[str, Any]:
    """Read a dictionary of tensors and plain values. Raise ValueError for anything else."""
    try:
        return dict(torch.load(file, map_location="cpu", weights_only=True))
    except Exception as error:  # Damage shows as a dozen kinds of exception.
        raise ValueError("its tensors are damaged, or it holds more than tensors") from error


class _QuickTanh(torch.autograd.Function):
    """Computes tanh(x) = 2 σ(2x) - 1, which on a CPU takes torch under half the time of its own."""

    @staticmethod
    def forward(context: Any, signal: torch.Tensor) -> torch.Tensor:
        result = (2 * signal).sigmoid_().mul_(2).sub_(1)
        context.save_for_backward(result)
        return result

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> Any:
        return torch.ops.aten.tanh_backward(gradient, *context.saved_tensors)


class _Tanh(nn.Module):
    forward = staticmethod(_QuickTanh.apply)


def _tower(sizes: Iterable[int]) -> nn.Sequential:
    layers = [(nn.Linear(inputs, outputs), _Tanh()) for inputs, outputs in pairwise(sizes)]
    return nn.Sequential(*(module for layer in layers for module in layer))


class _Towers(nn.Module):
    def __init__(self, actor_sizes: list[int], critic_sizes: list[int]) -> None:
        super().__init__()
        self.actor_inputs = actor_sizes[0]
        self.policy_net, self.value_net = _tower(actor_sizes), _tower(critic_sizes)
        self.latent_dim_pi, self.latent_dim_vf = actor_sizes[-1], critic_sizes[-1]

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        return self.policy_net(features[:, : self.actor_inputs])

    def forward_critic(self, features: torch.Tensor) -> torch.Tensor:
        return self.value_net(features)


class ActorCritic(ActorCriticPolicy):
    """`MlpPolicy`, but the actor has sizes of its own, and sees only the first of the numbers."""

    def __init__(self, *args: Any, actor_sizes: list[int], goals: int, **kwargs: Any) -> None:
        self.actor_sizes = actor_sizes
        super().__init__(*args, **kwargs)
        if goals:
            for first, *_ in (actor_of(self), critic_of(self)):
                self._emphasise(first.weight.data[:, actor_sizes[0] - goals : actor_sizes[0]])

    def _emphasise(self, weights: torch.Tensor) -> None:
        """Make a goal's weights start larger, and learn faster.

        Adam moves all weights alike, so one number of a goal is lost among the dozens of the
        frames. The policy would settle on one pose for all goals before it could tell them apart.
        """
        before = weights.mul_(_GOAL_EMPHASIS).clone()

        def remember(*_: Any) -> None:
            before.copy_(weights)

        def hasten(*_: Any) -> None:
            weights.add_(weights - before, alpha=_GOAL_PACE - 1)

        self.optimizer.register_step_pre_hook(remember)
        self.optimizer.register_step_post_hook(hasten)

    def mean_action(self, observations: torch.Tensor) -> torch.Tensor:
        return self.action_net(self.mlp_extractor.forward_actor(observations))

    def _build_mlp_extractor(self) -> None:
        towers: Any = _Towers(self.actor_sizes, [self.features_dim, *self.net_arch])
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
    """Copy the layers into the modules. If they do not fit, change nothing and return False.

    Inputs that a critic has gained since an earlier release saved it get no weight.
    """
    same_widths = [module.out_features for module in modules] == [len(b) for _, b in layers]
    if not same_widths or layers[0][0].shape[1] > modules[0].in_features:
        return False
    for module, (weight, bias) in zip(modules, layers, strict=True):
        padded = nn.functional.pad(torch.tensor(weight), (0, module.in_features - weight.shape[1]))
        module.load_state_dict({"weight": padded, "bias": torch.tensor(bias)})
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

    @torch.enable_grad()
    def teach(self, rollouts: RolloutBuffer) -> None:
        for batch in islice(
            chain.from_iterable(map(rollouts.get, repeat(self._BATCH))), self._UPDATES
        ):
            self._optimizer.zero_grad()
            values = self._network.predict_values(batch.observations).flatten()
            nn.functional.mse_loss(values, batch.returns).backward()
            self._optimizer.step()
