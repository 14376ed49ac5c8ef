"""The batch of robots that Stable-Baselines3 trains on."""

import statistics
from collections import deque
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from ouro_common.arrays import Flags
from ouro_core.backend import Array
from ouro_description import body
from ouro_policy.environments.episodes import Episodes, unseen_seed
from ouro_policy.learning.hardships import uphill, with_hardship
from ouro_policy.tasks.recipe import Recipe
from ouro_policy.tasks.task import Task, steps_of
from ouro_sim.kernels import TICKS_PER_STEP
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC

_STAGGER_GROUPS = 8
_LAGGARD_SHARE = 0.55  # A build under this share of the median distance is replayed.
_MAX_HOLD_STEPS = 20
_RECENT_STEPS = 50
_STARTING_AMPERES = 2.0


class Finished(NamedTuple):
    distance: float
    current: float
    latched: float
    length: float
    reward: float


@dataclass(frozen=True)
class _Draw:
    seed: int
    conditions: Conditions
    ordinary: bool  # Only ordinary builds count toward the current budget.


class TrainingEnv(VecEnv):
    """An observation is the policy's own, followed by what only the critic may see."""

    render_mode = None

    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        conditions: Conditions,
        seed: list[int],
        threads: int | None,
    ) -> None:
        count = recipe.envs
        task = replace(task, seconds=recipe.episode_seconds or task.seconds, reward=recipe.reward)
        self.episodes = Episodes(task, count, threads, conditions.ranges.design)
        self.price = recipe.budget.start_price if recipe.budget else 0.0
        self.finished: deque[Finished] = deque(maxlen=max(count, 20))
        self.diverged: Flags = np.zeros(count, bool)
        self.divergences = 0
        self.progress = 0.0  # The trainer keeps this share of the run up to date.
        self._recipe = recipe
        self._conditions = conditions
        self._random = np.random.default_rng(seed)
        self._draws: dict[int, _Draw] = {}
        self._laggards: deque[_Draw] = deque(maxlen=60)
        self._ordinary = np.ones(count, bool)
        self._charge, self._earned, self._recent_current = np.zeros((3, count))
        self._head_start = np.zeros(count, int)
        self._velocity = np.zeros(count)
        self._slope = np.zeros(count)
        self._held_steps = np.zeros(count, int)
        self._restart(np.arange(count))
        observations = Box(-np.inf, np.inf, self._observe().shape[1:], np.float32)
        super().__init__(count, observations, Box(-1.0, 1.0, (body.JOINT_COUNT,), np.float32))

    def reset(self) -> NDArray[np.float32]:
        self._restart(np.arange(self.num_envs))
        if self._recipe.episode_seconds:
            # Cut the first episodes to different lengths, so that each update sees every phase.
            groups = np.arange(self.num_envs) % _STAGGER_GROUPS
            self._head_start[:] = groups * steps_of(self.episodes.task) // _STAGGER_GROUPS
            self.episodes.meter.steps[:] = self._head_start
        return self._observe()

    def step_async(self, actions: NDArray[np.float32]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        outcome = self.episodes.step(self._actions)
        step, reward = outcome.step, outcome.reward
        sound = ~outcome.diverged
        if refinement := self._recipe.refinement:
            reward = (
                reward + np.interp(self.progress, (0.3, 0.7), (0, 1)) * refinement(step) * sound
            )
        if budget := self._recipe.budget:
            self._recent_current += (step.current - self._recent_current) / _RECENT_STEPS
            reward = reward - budget.cost(self.price, step.current, self._recent_current) * sound
            self.price = budget.next_price(self.price, step.current[sound & self._ordinary])
        self._charge += self.episodes.robots.mean_current()
        self._earned += reward
        self._velocity = step.speed.copy()
        self.diverged = outcome.diverged
        self.divergences += int(outcome.diverged.sum())

        observations = self._observe()
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended = outcome.terminated | outcome.truncated
        if self._recipe.hold_reflex:  # The reflex leaves nothing to learn in a long hold.
            self._held_steps = (self._held_steps + 1) * step.latched
            ended |= self._held_steps >= _MAX_HOLD_STEPS
        if (ids := np.flatnonzero(ended)).size:
            for i in ids[~outcome.diverged[ids]]:
                infos[i]["terminal_observation"] = observations[i]
                infos[i]["TimeLimit.truncated"] = not outcome.terminated[i]
                self._note_finished(i)
            self._restart(ids)
            observations = self._observe()
        return observations, (reward * self._recipe.reward_scale).astype(np.float32), ended, infos

    def close(self) -> None:
        self.episodes.robots.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _note_finished(self, i: int) -> None:
        length = int(self.episodes.meter.steps[i] - self._head_start[i])
        latched = bool(self.episodes.robots.state.latched[i])
        distance = float(self.episodes.meter.distance[i])
        current, reward = self._charge[i] / length, self._earned[i] / length
        self.finished.append(Finished(distance, current, latched, length, reward))
        if self._recipe.replay_share and self._draws[i].ordinary and not self._head_start[i]:
            usual = statistics.median(episode.distance for episode in self.finished)
            if distance < _LAGGARD_SHARE * usual:
                self._laggards.append(self._draws[i])

    def _draw(self) -> _Draw:
        recipe, random, conditions = self._recipe, self._random, self._conditions
        if self._laggards and random.random() < recipe.replay_share:
            return replace(self._laggards[random.integers(len(self._laggards))], ordinary=False)
        if random.random() < recipe.realistic_share:
            conditions = replace(conditions, world=REALISTIC)
        if recipe.uphill_share and random.random() < recipe.uphill_share:
            return _Draw(unseen_seed(random), uphill(conditions), ordinary=False)
        ordinary = random.random() >= recipe.hardship_share
        conditions = conditions if ordinary else with_hardship(conditions, random)
        return _Draw(unseen_seed(random), conditions, ordinary)

    def _restart(self, ids: NDArray[np.int64]) -> None:
        draws = [self._draw() for _ in ids]
        self.episodes.reset(ids, [draw.seed for draw in draws], [draw.conditions for draw in draws])
        self._draws.update(zip(ids.tolist(), draws, strict=True))
        self._ordinary[ids] = [draw.ordinary for draw in draws]
        self._charge[ids] = self._head_start[ids] = self._velocity[ids] = self._held_steps[ids] = 0
        self._earned[ids], self._recent_current[ids] = 0.0, _STARTING_AMPERES
        self._slope[ids] = [self.episodes.robots.builds[i].gravity[0] for i in ids]

    def _observe(self) -> NDArray[np.float32]:
        observations = self.episodes.frames.observations()
        if not self._recipe.privileged_critic:
            return observations
        return np.hstack([observations, self._privileged()], dtype=np.float32)

    def _privileged(self) -> Array:
        """Return what only the critic sees, each scaled to about ±1."""
        state, task = self.episodes.robots.state, self.episodes.task
        return np.column_stack(
            [
                (state.angles - task.centre) / task.scale,
                (state.aim - task.centre) / task.scale,
                state.offset * 10,
                state.stiffness.mean(axis=1) * 3 - 3,
                state.stall_torque.mean(axis=1) / self.episodes.robots.design.servo_torque * 4 - 4,
                state.slew / 2.5 - 3,
                state.latency_ticks / TICKS_PER_STEP / 2 - 1,
                state.friction * 3 - 2.4,
                self._slope * 3,
                state.pull / state.magnet,
                state.gap * 5,
                state.lean * 2,
                self._velocity * 3,
            ]
        )
