"""The statistics of Stable-Baselines3's `VecNormalize`, which its `.zip` does not hold."""

from pathlib import Path

import numpy as np

from ouro_common.errors import FileError, OuroError
from ouro_common.files import read_arrays
from ouro_policy.exchange.onnx_model import Normalization
from ouro_policy.onnx_actor import MAX_BYTES

NONE = "none"
_HOW = (
    "With your VecNormalize as env, run np.savez('statistics.npz', mean=env.obs_rms.mean, "
    "var=env.obs_rms.var, clip=env.clip_obs, epsilon=env.epsilon), and add --statistics "
    "statistics.npz."
)


def normalization_for(statistics: str | None, was_wrapped: bool, size: int) -> Normalization | None:
    """Read `statistics`, which is a file, or `NONE` where only the rewards were normalized."""
    if statistics is None and was_wrapped:
        raise OuroError(
            "this policy was trained under VecNormalize, and acts wrongly without its statistics. "
            f"{_HOW} If you set norm_obs=False, add --statistics {NONE}."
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
