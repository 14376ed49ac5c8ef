"""The Gymnasium environments: `gymnasium.make` or `make_vec` on "ouro_policy:Ouro-v0"."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ouro_common.errors import OuroError, unknown
from ouro_description.body import JOINT_COUNT
from ouro_policy.learning.episodes import Episodes, unseen_seed
from ouro_policy.tasks import roll, task_named
from ouro_sim.robots import Conditions
from ouro_sim.world import World

Observation = NDArray[np.float32]


class OuroVectorEnv(VectorEnv):
    """Robot i of `reset(seed=s)` lives the episodes of a single environment seeded s + i.

    Args:
        num_envs: How many robots.
        task: The task's name.
        world: "reference", "realistic" or a world file.
        randomize: False gives the nominal build: the middle of every range, and perfect sensors.
        robot: A robot profile's file, to centre the builds on.
        threads: For the physics; by default, one for each core.
        render_mode: Only None.
    """

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(
        self,
        num_envs: int = 1,
        task: str = roll.TASK.name,
        world: str | Path | World = "reference",
        randomize: bool = True,
        robot: str | Path | None = None,
        threads: int | None = None,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise unknown("render mode", render_mode, ["None (`ouro demo` makes pictures)"])
        self.num_envs = num_envs
        self._conditions = replace(Conditions.load(world, robot), randomize=randomize)
        self._episodes = Episodes(task_named(task), num_envs, threads)
        self._randoms = [np.random.default_rng() for _ in range(num_envs)]
        self._ended = np.zeros(num_envs, bool)
        self._started = False
        self.single_observation_space = Box(-4.0, 4.0, (self._episodes.frames.size,), np.float32)
        self.single_action_space = Box(-1.0, 1.0, (JOINT_COUNT,), np.float32)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        everyone = np.arange(self.num_envs)
        if seed is None:
            seeds = [unseen_seed(random) for random in self._randoms]
        else:
            seeds = (
                list(seed) if isinstance(seed, Sequence) else [seed + i for i in everyone.tolist()]
            )
            if len(seeds) != self.num_envs:
                raise OuroError(f"got {len(seeds)} seeds. Give one, or {self.num_envs}.")
            super().reset(seed=seeds[0])
            self._randoms = [np.random.default_rng([each, 1]) for each in seeds]
        self._episodes.reset(everyone, seeds, self._conditions)
        self._ended[:], self._started = False, True
        current = self._episodes.robots.state.current.copy()
        return self._episodes.frames.observations(), self._info(current)

    def step(self, actions: Any) -> tuple[Observation, Any, Any, Any, dict[str, Any]]:
        if not self._started:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        outcome, going = self._episodes.step(actions), ~self._ended
        current = outcome.step.current
        if (ids := np.flatnonzero(self._ended)).size:
            seeds = [unseen_seed(self._randoms[i]) for i in ids]
            self._episodes.reset(ids, seeds, self._conditions)
            current = np.where(going, current, self._episodes.robots.state.current)
        terminated, truncated = outcome.terminated & going, outcome.truncated & going
        self._ended = terminated | truncated
        observations = self._episodes.frames.observations()
        return observations, outcome.reward * going, terminated, truncated, self._info(current)

    def close_extras(self, **kwargs: Any) -> None:
        self._episodes.robots.close()

    def _info(self, current: NDArray[np.float64]) -> dict[str, Any]:
        robots = self._episodes.robots
        info = {
            "distance": self._episodes.distance(),
            "current": current,
            "latched": robots.state.latched.copy(),
            "tipped": robots.tipped(),
            "diverged": robots.state.diverged.copy(),
        }
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}


class OuroEnv(gymnasium.Env[Observation, Observation]):
    """A vector environment of one robot, which restarts only when told to. Same arguments."""

    def __init__(
        self,
        task: str = roll.TASK.name,
        world: str | Path | World = "reference",
        randomize: bool = True,
        robot: str | Path | None = None,
        render_mode: None = None,
    ) -> None:
        self._vector = OuroVectorEnv(1, task, world, randomize, robot, render_mode=render_mode)
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        observations, info = self._vector.reset(seed=seed)
        return observations[0], _only_robot(info)

    def step(self, action: Observation) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._vector._ended[:] = False
        observations, reward, terminated, truncated, info = self._vector.step([action])
        ending = bool(terminated[0]), bool(truncated[0])
        return observations[0], float(reward[0]), *ending, _only_robot(info)

    def close(self) -> None:
        self._vector.close()


def _only_robot(info: dict[str, Any]) -> dict[str, Any]:
    return {key: values[0].item() for key, values in info.items() if not key.startswith("_")}
