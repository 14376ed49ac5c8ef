"""A user's own task, or their reward or observation for one of ours, from a file that they name."""

import hashlib
import sys
import traceback
import types
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ouro_common.errors import OuroError
from ouro_common.files import read_text
from ouro_policy.observation import FrameFunction, frame_size, published_frame
from ouro_policy.policy import Policy
from ouro_policy.tasks.step import Reward
from ouro_policy.tasks.task import Task

# What each of a user's functions returns: its dimensions, its type, and in words for one robot.
_RESULTS = {
    "reward": (1, float, "one number"),
    "frame": (2, float, "one row of numbers"),
    "ending": (1, bool, "true or false"),
}


@dataclass(frozen=True)
class Custom:
    """A file has a whole `task`, or else a `reward`, a `frame` or both."""

    path: Path
    digest: str
    task: Task | None = None
    reward: Reward | None = None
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
    reward, frame = (_checked(names.get(name), name, path) for name in ("reward", "frame"))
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
    functions = {key: getattr(task, key) for key in _RESULTS}
    checked = {k: _checked(f, k, path) for k, f in functions.items() if f is not published_frame}
    return replace(task, name=name, **checked)


def _checked(function: Callable[[Any], Any] | None, name: str, path: Path) -> Any:
    if function is None:
        return None
    dimensions, kind, row = _RESULTS[name]

    def call(robots: Any) -> Any:
        result = _blaming(path, lambda: np.asarray(function(robots), dtype=float))
        count = len(robots.current)
        if result.ndim != dimensions or len(result) != count or not result.size:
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
