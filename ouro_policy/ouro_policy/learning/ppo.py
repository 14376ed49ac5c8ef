"""Stable-Baselines3's PPO, with a rollout that works on the whole batch of robots at once."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import RolloutBufferSamples

from ouro_policy.learning.networks import ActorCritic
from ouro_policy.learning.smoothing import actor_widths
from ouro_policy.learning.training_env import TrainingEnv
from ouro_policy.tasks.recipe import Recipe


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
        """Yield shuffled batches. Unlike the base class, it never copies the whole buffer."""
        columns = self.observations, self.actions, self.values, self.log_probs
        flat = [
            torch.from_numpy(c).flatten(0, 1) for c in (*columns, self.advantages, self.returns)
        ]
        order = torch.from_numpy(np.random.permutation(np.flatnonzero(~self.diverged)))
        for rows in order.split(batch_size or len(order)):
            yield RolloutBufferSamples(*(column.index_select(0, rows) for column in flat))


class BatchedPPO(PPO):
    """The update is the library's own. Its rollout visits each robot in Python, so this has none.

    Where the recipe has a `noise_memory`, each step's noise keeps that share of the last one's,
    because a slow servo averages fresh noise away. See Hollenstein, Martius and Piater, "Colored
    Noise in PPO" (2024).
    """

    policy: ActorCritic

    def __init__(
        self, env: TrainingEnv, recipe: Recipe, learning_rate: Callable[[], float], seed: int
    ) -> None:
        # The matrices are too small to gain from threads, and idle ones spin during the physics.
        torch.set_num_threads(1)
        torch.distributions.Distribution.set_default_validate_args(False)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            super().__init__(
                ActorCritic,
                env,
                learning_rate=lambda _: learning_rate(),
                n_steps=recipe.rollout_steps,
                batch_size=recipe.batch_size,
                n_epochs=recipe.epochs,
                gamma=recipe.gamma,
                gae_lambda=recipe.gae_lambda,
                ent_coef=recipe.entropy,
                target_kl=recipe.target_kl,
                rollout_buffer_class=SoundRollouts,
                policy_kwargs={
                    "actor_sizes": [env.episodes.frames.size, *actor_widths(recipe)],
                    "goals": len(env.episodes.task.goal),
                    "net_arch": list(recipe.hidden),
                    "log_std_init": recipe.log_std,
                    "optimizer_kwargs": {"eps": 1e-5, "fused": True},
                },
                seed=seed,
                device="cpu",
            )
        self._memory = recipe.noise_memory
        self._noise = torch.randn(env.num_envs, len(self.policy.log_std))

    @torch.no_grad()
    def collect_rollouts(
        self, env: Any, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int
    ) -> bool:
        rollouts, network = rollout_buffer, self.policy
        rollouts.reset()
        callback.on_rollout_start()
        spread = network.log_std.exp()
        peak_log_prob = -(network.log_std + np.log(2 * np.pi) / 2).sum()
        seen, ended = cast(NDArray, self._last_obs), self._last_episode_starts
        for step in range(n_rollout_steps):
            fresh = torch.randn_like(self._noise)
            self._noise = self._memory * self._noise + (1 - self._memory**2) ** 0.5 * fresh
            actions = (network.mean_action(torch.from_numpy(seen)) + spread * self._noise).numpy()
            rollouts.observations[step], rollouts.actions[step] = seen, actions
            rollouts.log_probs[step] = (peak_log_prob - self._noise.square().sum(1) / 2).numpy()
            rollouts.episode_starts[step] = ended
            seen, rollouts.rewards[step], ended, _ = env.step(actions)
            rollouts.diverged[step] = env.diverged
            if len(env.timed_out):  # These would have gone on earning.
                rollouts.rewards[step, env.timed_out] += self.gamma * self._values(env.last_seen)
            self.num_timesteps += env.num_envs
            if not callback.on_step():
                return False
        self._last_obs, self._last_episode_starts = seen, ended
        rollouts.values[:] = [self._values(each) for each in rollouts.observations]
        rollouts.compute_returns_and_advantage(torch.from_numpy(self._values(seen)), ended)
        callback.on_rollout_end()
        return True

    def _values(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        return self.policy.predict_values(torch.from_numpy(observations)).numpy()[:, 0]
