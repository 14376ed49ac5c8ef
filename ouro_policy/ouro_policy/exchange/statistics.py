"""The statistics of Stable-Baselines3's `VecNormalize`, which its `.zip` does not hold."""

import base64
import pickletools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ouro_common.errors import FileError, OuroError
from ouro_common.files import read_arrays
from ouro_policy.exchange.onnx_model import Normalization
from ouro_policy.observation import FRAMES, frame_size
from ouro_policy.onnx_actor import MAX_BYTES
from ouro_policy.tasks.task import Task

NONE = "none"
_HOW = (
    "With your VecNormalize as env, run np.savez('statistics.npz', mean=env.obs_rms.mean, "
    "var=env.obs_rms.var, clip=env.clip_obs, epsilon=env.epsilon), and add --statistics "
    "statistics.npz."
)


def may_be_normalized(settings: Mapping[str, Any], task: Task) -> bool:
    """Tell from a model's last two observations whether `VecNormalize` changed what it saw.

    PPO and A2C keep an "original" observation only under that wrapper. SAC, TD3 and DDPG always
    do: without it, that is simply the one before the last. The frames of a raw observation then
    show it, since they have moved on by one, or are all alike at the start of an episode.
    """
    if settings.get("_last_original_obs") is None:
        return False
    if settings.get("_last_obs") is None:
        return True
    before, last = (_frames(settings[key], task) for key in ("_last_original_obs", "_last_obs"))
    matches = last == before, last[:, :-1] == before[:, 1:], last == last[:, :1]
    return not np.any([each.all(axis=(1, 2)) for each in matches], axis=0).all()


def _frames(entry: Mapping[str, str], task: Task) -> np.ndarray:
    """Find each robot's frames in an array's pickle, which is taken apart and never run."""
    parts = (part for _, part, _ in pickletools.genops(base64.b64decode(entry[":serialized:"])))
    blocks = (part for part in parts if isinstance(part, bytes | bytearray))
    size = FRAMES * frame_size(task.frame)
    rows = np.frombuffer(max(blocks, key=len), np.float32).reshape(-1, size + len(task.goal))
    return rows[:, :size].reshape(len(rows), FRAMES, -1)


def normalization_for(statistics: str | None, was_wrapped: bool, size: int) -> Normalization | None:
    """Read `statistics`, which is a file, or `NONE` where only the rewards were normalized."""
    if statistics is None and was_wrapped:
        raise OuroError(
            "this policy seems to have been trained under VecNormalize, and would act wrongly "
            f"without its statistics. {_HOW} If its observations were not normalized, add "
            f"--statistics {NONE}."
        )
    if statistics in (None, NONE):
        return None
    path = Path(str(statistics))
    if path.suffix.lower() != ".npz":
        raise FileError(path, f"is no .npz file, and a pickle could run code. {_HOW}")
    arrays = read_arrays(path, "statistics", MAX_BYTES)
    try:
        mean, variance = (arrays[name].astype(float).reshape(size) for name in ("mean", "var"))
        clip, epsilon = (float(arrays[name]) for name in ("clip", "epsilon"))
    except (KeyError, TypeError, ValueError):
        raise FileError(path, f"lacks the statistics of {size} numbers. {_HOW}") from None
    if not (np.isfinite([mean, variance]).all() and (variance + epsilon > 0).all() and clip > 0):
        raise FileError(path, f"has statistics that cannot be. {_HOW}")
    return Normalization(mean, np.sqrt(variance + epsilon), clip)
