"""A user's own reward or observation, from a Python file that they name."""

import hashlib
import traceback
import types
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ouro_common.errors import OuroError
from ouro_common.files import read_text
from ouro_core.backend import Array
from ouro_policy.observation import FrameFunction, frame_size, published_frame
from ouro_policy.policy import Policy
from ouro_policy.tasks.step import Reward


@dataclass(frozen=True)
class Custom:
    name: str
    digest: str
    reward: Reward | None
    frame: FrameFunction | None


def load_custom(path: str | Path) -> Custom:
    """Runs the file. Call this only with a path that the user gave, never one read from data."""
    path = Path(path).expanduser()
    source = read_text(path, "Python file")
    module = types.ModuleType(__name__)
    _blaming(path, lambda: exec(compile(source, str(path), "exec"), vars(module)))
    reward, frame = (_checked(module, name, path) for name in ("reward", "frame"))
    if not (reward or frame):
        raise OuroError(f"{path} defines neither reward(step) nor frame(sensed). Add one of them.")
    return Custom(path.name, hashlib.sha256(source.encode()).hexdigest(), reward, frame)


def frame_function_for(policy: Policy, custom_path: str | Path | None) -> FrameFunction:
    if not policy.custom_observation:
        return published_frame
    if not custom_path:
        raise OuroError(
            f"this policy sees the robot through {policy.custom_observation}, which is run only "
            "when you name it. Add --custom FILE, or custom:=FILE in a launch."
        )
    frame = load_custom(custom_path).frame
    if frame is None or policy.frame_size != frame_size(frame):
        raise OuroError(
            f"{custom_path} does not define the frame of {policy.frame_size} numbers that this "
            f"policy was trained on. Name the {policy.custom_observation} that trained it."
        )
    return frame


def _checked(module: types.ModuleType, name: str, path: Path) -> Callable[[Any], Array] | None:
    function = getattr(module, name, None)
    if function is None:
        return None
    dimensions, row = (1, "one number") if name == "reward" else (2, "one row of numbers")

    def call(robots: Any) -> Array:
        result = _blaming(path, lambda: np.asarray(function(robots), dtype=float))
        count = len(robots.current)
        if result.ndim != dimensions or len(result) != count or not result.size:
            raise OuroError(
                f"{name}() in {path} returned the shape {result.shape}. "
                f"Return {row} for each of the {count} robots."
            )
        if not np.isfinite(result).all():
            raise OuroError(f"{name}() in {path} returned NaN or infinity. Check its divisions.")
        return result

    return call


def _blaming(path: Path, work: Callable[[], Any]) -> Any:
    """Reports the user's mistake by its line in their file."""
    try:
        return work()
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else str(path)
        raise OuroError(f"{place}: {type(error).__name__}: {error}") from error
