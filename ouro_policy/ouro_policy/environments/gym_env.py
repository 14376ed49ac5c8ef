"""The Gymnasium environments: `gymnasium.make` or `make_vec` on "ouro_policy:Ouro-v0"."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_policy.environments import interface
from ouro_policy.environments.episodes import Episodes, unseen_seed
from ouro_policy.environments.interface import Observation
from ouro_policy.environments.measuring import Stance
from ouro_policy.tasks import roll
from ouro_policy.tasks.task import Task, checked_goal
from ouro_sim.robots import Conditions
from ouro_sim.world import World

_OPTIONS = ("goal", "start")


class OuroVectorEnv(VectorEnv):
    """Robot i of `reset(seed=s)` lives the episodes of a single environment seeded s + i.

    The options of `reset` hold until its next call: `goal`, a dictionary of the numbers that are
    not to be drawn, and `start`, "flat" or "wheel".

    Args:
        num_envs: How many robots.
        task: A task's name, its Python file, or a `Task`.
        world: "reference", "realistic" or a world file.
        randomize: False gives the nominal build: the middle of every range, and perfect sensors.
        robot: A robot profile's file, to centre the builds on.
        threads: For the physics; by default, one for each core.
        render_mode: None or "rgb_array".
        custom: A Python file with another reward or frame for one of our tasks.
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        **interface.RENDERING,
    }

    def __init__(
        self,
        num_envs: int = 1,
        task: str | Path | Task = roll.TASK.name,
        world: str | Path | World = "reference",
        randomize: bool = True,
        robot: str | Path | None = None,
        threads: int | None = None,
        render_mode: str | None = None,
        custom: str | Path | None = None,
    ) -> None:
        self.num_envs, self.render_mode = num_envs, render_mode
        self._conditions = replace(Conditions.load(world, robot), randomize=randomize)
        task, design = interface.chosen_task(task, custom), self._conditions.ranges.design
        self._render = interface.Renderer(render_mode, design)
        self._episodes = Episodes(task, num_envs, threads, design)
        self._randoms = [np.random.default_rng() for _ in range(num_envs)]
        self._ended = np.zeros(num_envs, bool)
        self._start: str | None = None  # It is None until the first reset.
        self.single_observation_space = interface.observation_space(
            task, self._episodes.frames.size
        )
        self.single_action_space = interface.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        episodes, everyone = self._episodes, np.arange(self.num_envs)
        options = interface.checked_options(options, _OPTIONS)
        episodes.goals.fixed = checked_goal(episodes.task, options.get("goal", {}))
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
        start = options.get("start") or episodes.task.start
        episodes.reset(everyone, seeds, self._conditions, start)
        self._ended[:], self._start = False, start
        return episodes.frames.observations(), self._info(episodes.robots.state.current)

    def step(self, actions: Any) -> tuple[Observation, Any, Any, Any, dict[str, Any]]:
        self._require_reset()
        outcome, going = self._episodes.step(actions), ~self._ended
        current = self._episodes.robots.mean_current()
        if (ids := np.flatnonzero(self._ended)).size:
            seeds = [unseen_seed(self._randoms[i]) for i in ids]
            self._episodes.reset(ids, seeds, self._conditions, self._start)
            current = np.where(going, current, self._episodes.robots.state.current)
        terminated, truncated = outcome.terminated & going, outcome.truncated & going
        self._ended = terminated | truncated
        observations = self._episodes.frames.observations()
        return observations, outcome.reward * going, terminated, truncated, self._info(current)

    def render(self) -> Any:
        if not self.render_mode:
            return None
        self._require_reset()
        return tuple(
            self._render(self._episodes.robots.body_state(i)) for i in range(self.num_envs)
        )

    def close_extras(self, **kwargs: Any) -> None:
        self._episodes.robots.close()

    def _require_reset(self) -> None:
        if not self._start:
            raise gymnasium.error.ResetNeeded("Call reset first.")

    def _info(self, current: Array) -> dict[str, Any]:
        episodes, state = self._episodes, self._episodes.robots.state
        stance = Stance.simulated(state)
        info = interface.info_of(stance, episodes.meter.distance, current, episodes.goals.values)
        info["diverged"] = state.diverged.copy()
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}


class OuroEnv(gymnasium.Env[Observation, Observation]):
    """A vector environment of one robot, which restarts only when told to. Same arguments."""

    metadata = interface.RENDERING

    def __init__(
        self,
        task: str | Path | Task = roll.TASK.name,
        world: str | Path | World = "reference",
        randomize: bool = True,
        robot: str | Path | None = None,
        render_mode: str | None = None,
        custom: str | Path | None = None,
    ) -> None:
        self._vector = OuroVectorEnv(1, task, world, randomize, robot, 1, render_mode, custom)
        self.render_mode = render_mode
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        observations, info = self._vector.reset(seed=seed, options=options)
        return observations[0], interface.only_robot(info)

    def step(self, action: Observation) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._vector._ended[:] = False
        observations, reward, terminated, truncated, info = self._vector.step([action])
        ending = bool(terminated[0]), bool(truncated[0])
        return observations[0], float(reward[0]), *ending, interface.only_robot(info)

    def render(self) -> Any:
        pictures = self._vector.render()
        return pictures[0] if pictures else None

    def close(self) -> None:
        self._vector.close()
