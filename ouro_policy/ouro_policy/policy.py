"""A trained policy and its file: plain arrays and JSON, which need neither torch nor pickle."""

import json
import zipfile
import zlib
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouro_core.errors import OuroError, unknown
from ouro_core.files import check_version, replacing
from ouro_description.body import JOINT_COUNT
from ouro_policy.observation import FRAME_SIZE, FRAMES, LAYOUT
from ouro_policy.tasks import TASKS

FORMAT_VERSION = 1
MAX_BYTES = 64 << 20  # unpacked
SHIPPED = Path(__file__).parent / "shipped"

Weights = NDArray[np.float32]
Layer = tuple[Weights, Weights]  # weight (outputs × inputs) and bias; tanh follows all but the last


@dataclass(frozen=True, eq=False)
class Policy:
    """Servo angles are `centre + scale × act(observation)`.

    `critic` and `log_std` serve only further training. `custom_observation` is the name of the
    user's file that builds the frames, or None for the published ones.
    """

    task: str
    centre: float
    scale: float
    actor: tuple[Layer, ...] = field(repr=False)
    log_std: Weights = field(repr=False)
    critic: tuple[Layer, ...] = field(default=(), repr=False)
    custom_observation: str | None = None
    training: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def observation_size(self) -> int:
        return self.actor[0][0].shape[1]

    @property
    def frame_size(self) -> int:
        return self.observation_size // FRAMES

    def act(self, observation: ArrayLike) -> Weights:
        """The mean action, in [-1, 1], for one observation or a batch of them."""
        signal = np.asarray(observation, dtype=np.float32)
        if signal.shape[-1:] != (self.observation_size,):
            raise OuroError(
                f"this policy takes observations of {self.observation_size} numbers, "
                f"not of the shape {signal.shape}."
            )
        for weight, bias in self.actor[:-1]:
            signal = np.tanh(signal @ weight.T + bias)
        weight, bias = self.actor[-1]
        return np.clip(signal @ weight.T + bias, -1.0, 1.0)

    def describe(self) -> dict[str, Any]:
        """The file's metadata."""
        custom = self.custom_observation
        layout = {"custom": self.frame_size} if custom else LAYOUT
        return {
            "format": "ouro-policy",
            "version": FORMAT_VERSION,
            "task": self.task,
            "observation": {"frames": FRAMES, "layout": layout, "custom": custom},
            "action": {"centre": self.centre, "scale": self.scale},
            "activation": "tanh",
            "training": self.training,
        }

    def save(self, path: str | Path) -> None:
        arrays: dict[str, Any] = {"metadata": json.dumps(self.describe()), "log_std": self.log_std}
        for network, layers in (("actor", self.actor), ("critic", self.critic)):
            for depth, (weight, bias) in enumerate(layers):
                arrays |= {f"{network}/{depth}/weight": weight, f"{network}/{depth}/bias": bias}
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, name_or_path: str | Path) -> "Policy":
        """A shipped policy by name, a policy file, or the folder of a training run."""
        path = _locate(name_or_path)
        try:
            return cls._from_arrays(_read_arrays(path), path)
        except OuroError:
            raise
        except _DAMAGE as error:
            raise OuroError(
                f"{path} is not a policy file, or is damaged ({error}). Give the policy.npz of a "
                "run of `ouro train`."
            ) from error

    @classmethod
    def _from_arrays(cls, arrays: dict[str, Any], path: Path) -> "Policy":
        metadata = json.loads(arrays["metadata"].item())
        check_version(metadata.get("version"), FORMAT_VERSION, path, "policy file")
        policy = cls(
            task=metadata["task"],
            centre=float(metadata["action"]["centre"]),
            scale=float(metadata["action"]["scale"]),
            actor=_layers(arrays, "actor"),
            log_std=arrays["log_std"].astype(np.float32),
            critic=_layers(arrays, "critic"),
            custom_observation=metadata["observation"]["custom"],
            training=dict(metadata["training"]),
        )
        policy.check()
        if not policy.custom_observation and metadata["observation"]["layout"] != LAYOUT:
            raise ValueError("its observation is laid out in an unknown way")
        return policy

    def check(self) -> None:
        """Raises ValueError unless the numbers make a network that can drive the robot."""
        if self.task not in TASKS:
            raise ValueError(f"its task {self.task!r} is unknown")
        for layers in (self.actor, self.critic):
            if any(w.ndim != 2 or b.shape != w.shape[:1] for w, b in layers) or any(
                first.shape[0] != second.shape[1] for (first, _), (second, _) in pairwise(layers)
            ):
                raise ValueError("its layers do not fit together")
        if not self.actor or not self.actor[-1][1].shape == self.log_std.shape == (JOINT_COUNT,):
            raise ValueError(f"it does not give {JOINT_COUNT} actions")
        if not self.custom_observation and self.observation_size != FRAMES * FRAME_SIZE:
            raise ValueError(f"it takes {self.observation_size} inputs, not {FRAMES * FRAME_SIZE}")
        weights = [part for layer in self.actor + self.critic for part in layer]
        weights += [np.array([self.centre, self.scale]), self.log_std]
        if not all(np.isfinite(part).all() for part in weights):
            raise ValueError("some of its numbers are not finite")


_DAMAGE = (
    AttributeError,
    EOFError,
    KeyError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def _locate(name_or_path: str | Path) -> Path:
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.npz"))}
    if isinstance(name_or_path, str) and name_or_path in shipped:
        return shipped[name_or_path]
    path = Path(name_or_path).expanduser()
    if path.is_dir():
        path /= "policy.npz"
    if not path.is_file():
        raise unknown("policy", str(path), [*shipped, "or the path of a policy file"])
    return path


def _read_arrays(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        if "policy.pth" in archive.namelist():
            raise OuroError(
                f"{path} is a Stable-Baselines3 file. Convert it first: "
                f"ouro import {path} --task TASK"
            )
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise OuroError(f"{path} unpacks to over {MAX_BYTES >> 20} MiB: too large a policy.")
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def _layers(arrays: dict[str, Any], network: str) -> tuple[Layer, ...]:
    layers: list[Layer] = []
    while (prefix := f"{network}/{len(layers)}") + "/weight" in arrays:
        weight, bias = arrays[f"{prefix}/weight"], arrays[f"{prefix}/bias"]
        layers.append((weight.astype(np.float32), bias.astype(np.float32)))
    return tuple(layers)
