"""The Gymnasium environments: `gymnasium.make` or `make_vec` on "ouro_policy:Ouro-v0"."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ouro_common.arrays import Array, Flags, Indices
from ouro_common.errors import OuroError
from ouro_core.body_state import Start
from ouro_policy.environments import interface
from ouro_policy.environments.episodes import Episodes, unseen_seed
from ouro_policy.environments.interface import Observation
from ouro_policy.environments.measuring import Stance
from ouro_policy.tasks import roll
from ouro_policy.tasks.task import Task, checked_goal
from ouro_sim.robots import Conditions
from ouro_sim.world import World

Seeds = int | Sequence[int | None] | None
_NO_ARGUMENTS = ("self", "__class__")
_OPTIONS = ("goal", "start", "reset_mask")


@dataclass(frozen=True)
class _Restart:
    ids: Indices
    seeds: list[int]
    start: str | Start
    goal: Mapping[str, float]


class OuroVectorEnv(VectorEnv):
    """Robot i of `reset(seed=s)` lives the episodes of a single environment seeded s + i.

    The options of `reset` hold until its next call: `goal`, a dictionary of the numbers that are
    not to be drawn, and `start`. With `reset_mask`, only the robots that it marks are reset.

    A copy or a pickle goes on exactly as this one would: it plays the running episodes again.

    Args:
        num_envs: How many robots.
        task: A task's name, its Python file, or a `Task`.
        world: "reference", "realistic" or a world file.
        randomize: False gives the nominal build: the middle of every range, and perfect sensors.
        robot: A robot profile's file, to centre the builds on.
        threads: For the physics; by default, one for each core.
        render_mode: None or "rgb_array".
        custom: A Python file with another reward or frame for one of our tasks.
        max_episode_steps: The length of an episode, in place of the task's; -1 for no end.
        engine: "mujoco", or "fast" for the planar engine.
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
        max_episode_steps: int | None = None,
        engine: str = "mujoco",
    ) -> None:
        self._arguments = {
            name: value for name, value in locals().items() if name not in _NO_ARGUMENTS
        }
        self.num_envs, self.render_mode = num_envs, render_mode
        self._conditions = replace(Conditions.load(world, robot), randomize=randomize)
        task, design = interface.chosen_task(task, custom), self._conditions.ranges.design
        self._render = interface.Renderer(render_mode, design)
        self._episodes = Episodes(task, num_envs, threads, design, engine)
        self._randoms = [np.random.default_rng() for _ in range(num_envs)]
        self._ended = np.zeros(num_envs, bool)
        self._start: str | Start | None = None  # It is None until the first reset.
        self._episode_steps = interface.episode_steps(task, max_episode_steps)
        # These are the restarts and actions since the oldest running episode began.
        self._history: deque[_Restart | Array] = deque()
        self._restarts = np.full(num_envs, None)
        self.single_observation_space = interface.observation_space(
            task, self._episodes.frames.size
        )
        self.single_action_space = interface.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        episodes, options = self._episodes, interface.checked_options(options, _OPTIONS)
        goal = checked_goal(episodes.task, options.get("goal", {}))
        chosen, given = self._chosen(options.get("reset_mask")), self._seeds(seed)
        ids, seeds = np.flatnonzero(chosen), []
        if given[ids[0]] is not None:
            super().reset(seed=given[ids[0]])
        for i in ids:
            if (each := given[i]) is not None:
                self._randoms[i] = np.random.default_rng([each, 1])
            seeds.append(unseen_seed(self._randoms[i]) if each is None else each)
        start = options.get("start") or episodes.task.start
        self._restart(_Restart(ids, seeds, start, goal))
        self._ended[ids], self._start = False, start
        return episodes.frames.observations(), self._info(episodes.robots.state.current, chosen)

    def step(self, actions: Any) -> tuple[Observation, Any, Any, Any, dict[str, Any]]:
        start, episodes = self._require_reset(), self._episodes
        outcome, going = episodes.step(actions), ~self._ended
        self._history.append(np.array(actions, float))
        is_over = (episodes.meter.steps >= self._episode_steps) & ~outcome.terminated
        current = episodes.robots.mean_current()
        if (ids := np.flatnonzero(self._ended)).size:
            seeds = [unseen_seed(self._randoms[i]) for i in ids]
            self._restart(_Restart(ids, seeds, start, episodes.goals.fixed))
            current = np.where(going, current, episodes.robots.state.current)
        terminated, truncated = outcome.terminated & going, (outcome.diverged | is_over) & going
        self._ended = terminated | truncated
        observations, info = episodes.frames.observations(), self._info(current)
        return observations, outcome.reward * going, terminated, truncated, info

    def render(self) -> Any:
        if not self.render_mode:
            return None
        self._require_reset()
        return tuple(
            self._render(self._episodes.robots.body_state(i)) for i in range(self.num_envs)
        )

    def close_extras(self, **kwargs: Any) -> None:
        self._episodes.robots.close()

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_episodes", "_render")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        OuroVectorEnv.__init__(self, **state["_arguments"])
        if state["_start"]:  # Those that restart later must be able to step until then.
            self.reset(seed=0)
        for event in state["_history"]:
            self._restart(event) if isinstance(event, _Restart) else self._episodes.step(event)
        vars(self).update(state)

    def _restart(self, restart: _Restart) -> None:
        self._episodes.goals.fixed = restart.goal
        self._episodes.reset(restart.ids, restart.seeds, self._conditions, restart.start)
        self._history.append(restart)
        self._restarts[restart.ids] = restart
        while not (isinstance(self._history[0], _Restart) and self._is_running(self._history[0])):
            self._history.popleft()

    def _is_running(self, restart: _Restart) -> bool:
        return any(each is restart for each in self._restarts[restart.ids])

    def _seeds(self, seed: Seeds) -> list[int | None]:
        if seed is None or isinstance(seed, int | np.integer):
            return [None if seed is None else int(seed) + i for i in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise OuroError(f"got {len(seed)} seeds. Give one, or {self.num_envs}.")
        return [None if each is None else int(each) for each in seed]

    def _chosen(self, mask: Any) -> Flags:
        chosen = np.ones(self.num_envs, bool) if mask is None else np.asarray(mask)
        if chosen.dtype != bool or chosen.shape != (self.num_envs,) or not chosen.any():
            raise OuroError(f"reset_mask must be {self.num_envs} booleans, and one at least true.")
        if not chosen.all():
            self._require_reset()
        return chosen

    def _require_reset(self) -> str | Start:
        if not self._start:
            raise gymnasium.error.ResetNeeded("Call reset first.")
        return self._start

    def _info(self, current: Array, chosen: Flags | bool = True) -> dict[str, Any]:
        episodes, state = self._episodes, self._episodes.robots.state
        stance = Stance.simulated(state)
        info = interface.info_of(stance, episodes.meter.distance, current, episodes.goals.values)
        info["diverged"] = state.diverged.copy()
        return info | {f"_{key}": np.full(self.num_envs, chosen) for key in info}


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
        engine: str = "mujoco",
    ) -> None:
        limit = interface.limit_given_to_make()
        self._vector = OuroVectorEnv(
            1, task, world, randomize, robot, 1, render_mode, custom, limit, engine
        )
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
