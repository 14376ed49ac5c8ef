"""What the simulated and the real Gymnasium environments share."""

import inspect
import math
import traceback
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Space
from numpy.typing import NDArray

from ouro_common.arrays import Array
from ouro_common.errors import unknown
from ouro_common.schema import number, parse
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.body_state import BodyState
from ouro_description.body import JOINT_COUNT
from ouro_description.design import Design
from ouro_policy.environments.measuring import Stance
from ouro_policy.observation import published_frame
from ouro_policy.repertoire import Repertoire
from ouro_policy.tasks.task import Task, steps_of

Observation = NDArray[np.float32]
_Steps = Annotated[int, number(1, whole=True)]
RENDERING = {"render_modes": ["rgb_array"], "render_fps": round(1 / CONTROL_PERIOD)}


class PublishedSpace(Box):
    """The published observation lies within ±4, though the original calls it unbounded.

    Stable-Baselines3 loads a model only into an equal space, so this one equals both.
    """

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) or unbounded(self.shape[0]) == other

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a plain box, so that a saved model loads where Ouro is not installed."""
        return Box, (self.low, self.high, self.shape, self.dtype), vars(self)


def unbounded(size: int) -> Box:
    return Box(-np.inf, np.inf, (size,), np.float32)


def observation_space(task: Task, size: int) -> Space[Any]:
    is_published = task.frame is published_frame
    return PublishedSpace(-4.0, 4.0, (size,), np.float32) if is_published else unbounded(size)


def action_space() -> Space[Any]:
    return Box(-1.0, 1.0, (JOINT_COUNT,), np.float32)


def chosen_task(task: str | Path | Task, custom: str | Path | None) -> Task:
    return task if isinstance(task, Task) else Repertoire(custom=custom, behavior=task).task()


def episode_steps(task: Task, limit: int | None = None) -> float:
    """Return the steps after which an episode is truncated: `limit`, or else the task's.

    As for Gymnasium, a limit of -1 means none.
    """
    if limit == -1:
        return math.inf
    return parse(_Steps, limit, "max_episode_steps") if limit is not None else steps_of(task)


def limit_given_to_make() -> int | None:
    """Return the `max_episode_steps` of the `gymnasium.make` that is making an environment.

    Gymnasium expects one registered length, and keeps that argument for a wrapper, which can only
    shorten an episode. Our length is the task's, so the argument is read from its caller's frame.
    """
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code is gymnasium.make.__code__:
            given = frame.f_locals["max_episode_steps"]
            return frame.f_locals["env_spec"].max_episode_steps if given is None else given
    return None


def checked_options(options: dict[str, Any] | None, valid: Collection[str]) -> dict[str, Any]:
    for name in (options or {}).keys() - valid:
        raise unknown("option of reset", name, valid)
    return options or {}


def info_of(stance: Stance, distance: Array, current: Array, goal: Array) -> dict[str, NDArray]:
    info = {
        "distance": distance,
        "current": current,
        "latched": stance.latched,
        "tipped": stance.tipped,
        "angles": stance.angles,
        "position": stance.position,
        "orientation": stance.orientation,
        "goal": goal,
    }
    return {key: values.copy() for key, values in info.items()}


def only_robot(info: dict[str, NDArray]) -> dict[str, Any]:
    rows = {key: values[0] for key, values in info.items() if not key.startswith("_")}
    return {key: row if row.ndim else row.item() for key, row in rows.items()}


class Renderer:
    def __init__(self, render_mode: str | None, design: Design) -> None:
        if render_mode not in (None, *RENDERING["render_modes"]):  # type: ignore[misc]
            raise unknown("render mode", render_mode, ["rgb_array"])
        self._camera = None
        if render_mode:
            from ouro_sim.pictures.camera import Camera

            self._camera = Camera(design)

    def __call__(self, body: BodyState) -> Any:
        return np.array(self._camera.picture(body)) if self._camera else None
