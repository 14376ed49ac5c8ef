"""A trained policy and its file: plain arrays and JSON, which need neither torch nor pickle."""

import json
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouro_common.documents import check_version
from ouro_common.errors import FileError, OuroError, unknown
from ouro_common.files import read_arrays, replacing
from ouro_common.outputs import FileKind
from ouro_common.schema import Number, Settings
from ouro_common.wording import command_line
from ouro_description.body import JOINT_COUNT
from ouro_policy.observation import FRAME_SIZE, FRAMES, LAYOUT
from ouro_policy.tasks import TASKS

FORMAT_VERSION = 1
MAX_BYTES = 100_000_000  # unpacked
POLICY_FILE = FileKind("policy", (".npz",), "^log_std.npy")
SHIPPED = Path(__file__).parent / "shipped"

Weights = NDArray[np.float32]
Layer = tuple[Weights, Weights]  # weight (outputs × inputs) and bias; tanh follows all but the last


@dataclass(frozen=True, eq=False)
class Policy:
    """Servo angles are `centre + scale × act(observation)`.

    Attributes:
        task: The name of the task that it was trained for.
        centre: The servo angle at an action of 0, in radians.
        scale: Radians for each unit of action.
        actor: Each layer's weight and bias.
        log_std: Of the exploration noise. It serves only further training.
        critic: Its layers. It too serves only further training.
        custom_observation: The name of the user's file that builds the frames, or None.
        training: How it was made: the command, recipe, seed and steps.
        goal: The names of the numbers that follow the frames in its observation.
    """

    task: str
    centre: float
    scale: float
    actor: tuple[Layer, ...] = field(repr=False)
    log_std: Weights = field(repr=False)
    critic: tuple[Layer, ...] = field(default=(), repr=False)
    custom_observation: str | None = None
    training: dict[str, Any] = field(default_factory=dict, repr=False)
    goal: tuple[str, ...] = ()

    @property
    def observation_size(self) -> int:
        """How many numbers it takes."""
        return self.actor[0][0].shape[1]

    @property
    def frame_size(self) -> int:
        """How many of those are in each of the three frames."""
        return (self.observation_size - len(self.goal)) // FRAMES

    def act(self, observation: ArrayLike) -> Weights:
        """The mean action: eight numbers in [-1, 1] for each observation.

        Args:
            observation: `observation_size` numbers, or a batch of such rows.
        """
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
        goal = {"goal": list(self.goal)} if self.goal else {}
        layout = {"custom": self.frame_size} if custom else LAYOUT
        return {
            "format": "ouro-policy",
            "version": FORMAT_VERSION,
            "task": self.task,
            "observation": {"frames": FRAMES, "layout": layout, "custom": custom, **goal},
            "action": {"centre": self.centre, "scale": self.scale},
            "activation": "tanh",
            "training": self.training,
        }

    def save(self, path: str | Path) -> None:
        """Writes the policy file, whole or not at all.

        Args:
            path: Where to, usually ending in .npz.
        """
        arrays: dict[str, Any] = {"metadata": json.dumps(self.describe()), "log_std": self.log_std}
        for network, layers in (("actor", self.actor), ("critic", self.critic)):
            for depth, (weight, bias) in enumerate(layers):
                arrays |= {f"{network}/{depth}/weight": weight, f"{network}/{depth}/bias": bias}
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, name_or_path: str | Path) -> "Policy":
        """Reads a policy. Raises OuroError for a file that holds none.

        Args:
            name_or_path: A shipped policy's name, a policy file, or a training run's folder.
        """
        path = _locate(name_or_path)
        try:
            arrays = read_arrays(path, "a policy", MAX_BYTES)
            if "policy.pth" in arrays:
                remedy = command_line("ouro", "import", path, "--task", "TASK")
                raise FileError(path, f"is a Stable-Baselines3 file. Convert it first: {remedy}")
            content = json.loads(arrays["metadata"].item())
            check_version(content.pop("version", None), FORMAT_VERSION, path, "policy file")
            metadata = _Metadata.parse(content, source=path)
            policy = cls(
                task=metadata.task,
                centre=metadata.action.centre,
                scale=metadata.action.scale,
                actor=_layers(arrays, "actor"),
                log_std=arrays["log_std"].astype(np.float32),
                critic=_layers(arrays, "critic"),
                custom_observation=metadata.observation.custom,
                training=metadata.training,
                goal=metadata.observation.goal,
            )
            policy.check()
            if not policy.custom_observation and metadata.observation.layout != LAYOUT:
                raise ValueError("its observation is laid out in an unknown way")
        except OuroError:
            raise
        except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
            advice = "Give the policy.npz of a run of `ouro train`."
            raise FileError(
                path, f"is no policy file, or is damaged ({error}). {advice}"
            ) from error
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
        inputs = FRAMES * FRAME_SIZE + len(self.goal)
        if not self.custom_observation and self.observation_size != inputs:
            raise ValueError(f"it takes {self.observation_size} inputs, not {inputs}")
        weights = [part for layer in self.actor + self.critic for part in layer]
        weights += [np.array([self.centre, self.scale]), self.log_std]
        if not all(np.isfinite(part).all() for part in weights):
            raise ValueError("some of its numbers are not finite")


class _Observation(Settings):
    frames: Literal[3] = 3
    layout: dict[str, int]
    custom: str | None = None
    goal: tuple[str, ...] = ()


class _Action(Settings):
    centre: Number
    scale: Number


class _Metadata(Settings):
    format: Literal["ouro-policy"] = "ouro-policy"
    task: str
    observation: _Observation
    action: _Action
    activation: Literal["tanh"] = "tanh"
    training: dict[str, Any]


def shipped_policies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.npz"))}


def _locate(name_or_path: str | Path) -> Path:
    shipped = shipped_policies()
    if isinstance(name_or_path, str) and name_or_path in shipped:
        return shipped[name_or_path]
    path = Path(name_or_path).expanduser()
    if path.is_dir():
        path /= "policy.npz"
    if not path.is_file():
        raise unknown("policy", str(path), [*shipped, "or the path of a policy file"])
    return path


def _layers(arrays: dict[str, Any], network: str) -> tuple[Layer, ...]:
    layers: list[Layer] = []
    while (prefix := f"{network}/{len(layers)}") + "/weight" in arrays:
        weight, bias = arrays[f"{prefix}/weight"], arrays[f"{prefix}/bias"]
        layers.append((weight.astype(np.float32), bias.astype(np.float32)))
    return tuple(layers)
