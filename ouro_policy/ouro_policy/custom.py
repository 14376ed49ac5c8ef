"""A user's own task, or their reward or observation for one of ours, from a file that they name."""

import hashlib
import sys
import traceback
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ouro_common.errors import OuroError
from ouro_common.files import read_text
from ouro_description.body import JOINT_COUNT
from ouro_policy.observation import FrameFunction, frame_size, published_frame
from ouro_policy.policy import Policy
from ouro_policy.tasks.task import Task
from ouro_policy.tasks.terms import Terms

# What a user's function returns for one robot: its shape, None for any row; its type; and in words.
_Result = tuple[tuple[int, ...] | None, type, str]
_NUMBER: _Result = ((), float, "one number")
_RESULTS: dict[str, _Result] = {
    "frame": (None, float, "one row of numbers"),
    "ending": ((), bool, "true or false"),
    "curriculum": ((), bool, "true or false"),
    "teacher": ((JOINT_COUNT,), float, f"{JOINT_COUNT} actions"),
}


@dataclass(frozen=True)
class Custom:
    """A file has a whole `task`, or else a `reward`, a `frame` or both."""

    path: Path
    digest: str
    task: Task | None = None
    reward: Terms | None = None
    frame: FrameFunction | None = None

    def applied_to(self, task: Task) -> Task:
        """Return the task with the user's code in it, and with none of our help."""
        if self.reward:
            task = replace(task, reward=self.reward, recipes={})
        if self.frame:
            # The reflex is wired to a place in the published frame.
            recipes = {name: replace(r, hold_reflex=False) for name, r in task.recipes.items()}
            task = replace(task, frame=self.frame, recipes=recipes)
        return task


def is_task_file(word: object) -> bool:
    return str(word).lower().endswith(".py")


def load_custom(path: str | Path) -> Custom:
    """Run the file. Call this only with a path that the user gave, never one read from data."""
    path = Path(path).expanduser()
    source = read_text(path, "Python file")
    digest, names = hashlib.sha256(source.encode()).hexdigest(), _run(source, path)
    if "TASK" in names:
        return Custom(path, digest, _checked_task(names["TASK"], path))
    reward, frame = names.get("reward"), _checked(names.get("frame"), "frame", path)
    if reward is not None:
        reward = Terms(_each_checked(Terms.of(reward), path))
    if not (reward or frame):
        raise OuroError(
            f"{path} defines neither reward(step) nor frame(sensed), and no TASK = Task(...). "
            "Add one of them."
        )
    return Custom(path, digest, None, reward, frame)


def frame_function_for(policy: Policy, custom: Custom | None) -> FrameFunction:
    if not policy.custom_observation:
        return published_frame
    if not custom:
        raise not_named(f"sees the robot through {policy.custom_observation}")
    frame = custom.task.frame if custom.task else custom.frame
    if frame is None or frame is published_frame or policy.frame_size != frame_size(frame):
        raise OuroError(
            f"{custom.path} does not define the frame of {policy.frame_size} numbers that this "
            f"policy was trained on. Name the {policy.custom_observation} that trained it."
        )
    return frame


def not_named(what_it_does: str) -> OuroError:
    return OuroError(
        f"this policy {what_it_does}, which is run only when you name it. Add --custom FILE, or "
        "custom:=FILE in a launch."
    )


def _run(source: str, path: Path) -> dict[str, Any]:
    """Run the source as Python runs a script, which may import the files beside it."""
    module = types.ModuleType(f"ouro_custom_{path.stem}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module  # A dataclass looks for its module there.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    _blaming(path, lambda: exec(compile(source, str(path), "exec"), vars(module)))
    return vars(module)


def _checked_task(task: object, path: Path) -> Task:
    if not isinstance(task, Task):
        raise OuroError(
            f"TASK in {path} is not an ouro_policy.Task. Write TASK = Task(reward=...)."
        )
    name = task.name or path.stem.replace("-", "_")
    if not (isinstance(name, str) and name.isidentifier()):
        raise OuroError(f'the task in {path} is called {name!r}. Give it one word: name="mine".')
    checked = {key: _checked(getattr(task, key), key, path) for key in _RESULTS}
    if isinstance(task.terrain, str | Path) and Path(task.terrain).suffix:
        checked["terrain"] = path.parent / task.terrain  # A world file lies beside the task's.
    reward, metrics = _each_checked(task.terms, path), _each_checked(task.metrics, path)
    return replace(task, name=name, reward=reward, metrics=metrics, **checked)


def _each_checked(functions: Mapping[str, Any], path: Path) -> dict[str, Any]:
    return {name: _checked(each, name, path, _NUMBER) for name, each in functions.items()}


def _checked(function: Any, name: str, path: Path, wanted: _Result | None = None) -> Any:
    if function is None or function is published_frame or isinstance(function, str):
        return function
    row_shape, kind, row = wanted or _RESULTS[name]

    def call(robots: Any) -> Any:
        result = _blaming(path, lambda: np.asarray(function(robots), dtype=float))
        count = len(robots.current)
        free = result.shape[1:2] or (1,)
        if result.shape != (count, *(free if row_shape is None else row_shape)) or not result.size:
            raise OuroError(
                f"{name}() in {path} returned the shape {result.shape}. "
                f"Return {row} for each of the {count} robots."
            )
        if not np.isfinite(result).all():
            raise OuroError(f"{name}() in {path} returned NaN or infinity. Check its divisions.")
        return result.astype(kind)

    return call


def _blaming(path: Path, work: Callable[[], Any]) -> Any:
    """Do the work, and report the user's mistake by its line in their file."""
    try:
        return work()
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else str(path)
        kind = "" if isinstance(error, OuroError) else f"{type(error).__name__}: "
        raise OuroError(f"{place}: {kind}{error}") from error
