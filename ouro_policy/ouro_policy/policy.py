"""A trained policy and its file: plain arrays and JSON, which need neither torch nor pickle."""

import json
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouro_common.documents import check_version
from ouro_common.errors import FileError, OuroError, unknown
from ouro_common.files import read_arrays, replacing
from ouro_common.outputs import FileKind
from ouro_common.schema import Number, Schema
from ouro_common.wording import command_line
from ouro_description.body import JOINT_COUNT
from ouro_policy.observation import (
    FRAME_SIZE,
    FRAMES,
    LAYOUT,
    GoalRanges,
    frame_size,
    published_frame,
)
from ouro_policy.onnx_actor import MAX_BYTES, OnnxActor
from ouro_policy.tasks import TASKS
from ouro_policy.tasks.task import Task

FORMAT_VERSION = 2
POLICY_FILE = FileKind("policy", (".npz",), "^log_std.npy")
SHIPPED = Path(__file__).parent / "shipped"

Weights = NDArray[np.float32]
# A layer is a weight (outputs × inputs) and a bias. A tanh follows all but the last.
Layer = tuple[Weights, Weights]


@dataclass(frozen=True, eq=False)
class Policy:
    """Servo angles are `centre + scale × act(observation)`.

    Attributes:
        task: The name of the task that it was trained for.
        centre: The servo angle at an action of 0, in radians.
        scale: Radians for each unit of action.
        actor: Each layer's weight and bias; none in a policy that has `onnx`.
        log_std: The log of the exploration noise's spread. It serves only further training.
        critic: The critic's layers, which also serve only further training.
        custom_observation: The name of the user's file that builds the frames, or None.
        training: How it was made: the command, recipe, seed and steps, and under `robot` the
            profile that it was trained for.
        goal: The numbers that follow the frames in its observation, each with its range.
        custom_task: The name of the user's file that defines its task, or None.
        onnx: The network of a policy that is not a plain one of tanh layers.
    """

    task: str
    centre: float
    scale: float
    actor: tuple[Layer, ...] = field(repr=False)
    log_std: Weights = field(repr=False)
    critic: tuple[Layer, ...] = field(default=(), repr=False)
    custom_observation: str | None = None
    training: dict[str, Any] = field(default_factory=dict, repr=False)
    goal: GoalRanges = field(default_factory=dict)
    custom_task: str | None = None
    onnx: OnnxActor | None = field(default=None, repr=False)

    @property
    def observation_size(self) -> int:
        """Count the numbers that it takes."""
        return self.onnx.size if self.onnx else self.actor[0][0].shape[1]

    @property
    def frame_size(self) -> int:
        """Count the numbers in each of the three frames."""
        return (self.observation_size - len(self.goal)) // FRAMES

    def act(self, observation: ArrayLike) -> Weights:
        """Return the mean action: eight numbers in [-1, 1] for each observation.

        Args:
            observation: `observation_size` numbers, or a batch of such rows.
        """
        signal = np.asarray(observation, dtype=np.float32)
        if signal.shape[-1:] != (self.observation_size,):
            raise OuroError(
                f"this policy takes observations of {self.observation_size} numbers, "
                f"not of the shape {signal.shape}."
            )
        if self.onnx:
            return np.clip(self.onnx(signal), -1.0, 1.0)
        for weight, bias in self.actor[:-1]:
            signal = np.tanh(signal @ weight.T + bias)
        weight, bias = self.actor[-1]
        return np.clip(signal @ weight.T + bias, -1.0, 1.0)

    def describe(self) -> dict[str, Any]:
        """Return the file's metadata."""
        custom = self.custom_observation
        goal = {"goal": dict(self.goal)} if self.goal else {}
        source = {"custom_task": self.custom_task} if self.custom_task else {}
        layout = {"custom": self.frame_size} if custom else LAYOUT
        return {
            "format": "ouro-policy",
            "version": FORMAT_VERSION,
            "task": self.task,
            **source,
            "observation": {"frames": FRAMES, "layout": layout, "custom": custom, **goal},
            "action": {"centre": self.centre, "scale": self.scale},
            "activation": "onnx" if self.onnx else "tanh",
            "training": self.training,
        }

    def save(self, path: str | Path) -> None:
        """Write the policy file, whole or not at all.

        Args:
            path: Where to, usually ending in .npz.
        """
        arrays: dict[str, Any] = {"metadata": json.dumps(self.describe()), "log_std": self.log_std}
        for network, layers in (("actor", self.actor), ("critic", self.critic)):
            for depth, (weight, bias) in enumerate(layers):
                arrays |= {f"{network}/{depth}/weight": weight, f"{network}/{depth}/bias": bias}
        if self.onnx:
            arrays["onnx"] = np.frombuffer(self.onnx.content(), np.uint8)
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, name_or_path: str | Path) -> "Policy":
        """Read a policy. Raise OuroError for a file that holds none.

        Args:
            name_or_path: A shipped policy's name, a policy file, a training run's folder, or an
                ONNX file from `ouro export`.
        """
        return load_policy(name_or_path)

    def check(self) -> None:
        """Raise ValueError unless the numbers make a network that can drive the robot."""
        if not (self.task.isidentifier() if self.custom_task else self.task in TASKS):
            raise ValueError(f"its task {self.task!r} is unknown")
        for layers in (self.actor, self.critic):
            if any(w.ndim != 2 or b.shape != w.shape[:1] for w, b in layers) or any(
                first.shape[0] != second.shape[1] for (first, _), (second, _) in pairwise(layers)
            ):
                raise ValueError("its layers do not fit together")
        gives_actions = self.onnx or (self.actor and self.actor[-1][1].shape == (JOINT_COUNT,))
        if not gives_actions or self.log_std.shape != (JOINT_COUNT,):
            raise ValueError(f"it does not give {JOINT_COUNT} actions")
        inputs = FRAMES * FRAME_SIZE + len(self.goal)
        if not self.custom_observation and self.observation_size != inputs:
            raise ValueError(f"it takes {self.observation_size} inputs, not {inputs}")
        if any(least >= most for least, most in self.goal.values()):
            raise ValueError("a range of its goal is empty")
        weights = [part for layer in self.actor + self.critic for part in layer]
        weights += [np.array([self.centre, self.scale]), self.log_std]
        if not all(np.isfinite(part).all() for part in weights):
            raise ValueError("some of its numbers are not finite")


class _Observation(Schema):
    frames: Literal[3] = 3
    layout: dict[str, int]
    custom: str | None = None
    goal: dict[str, tuple[Number, Number]] = {}  # noqa: RUF012


class _Action(Schema):
    centre: Number
    scale: Number


class _Metadata(Schema):
    format: Literal["ouro-policy"] = "ouro-policy"
    task: str
    custom_task: str | None = None
    observation: _Observation
    action: _Action
    activation: Literal["tanh", "onnx"] = "tanh"
    training: dict[str, Any]


def blank_policy(task: Task, file_name: str | None = None) -> Policy:
    """Make a task's policy with no network yet. `file_name` is that of the user's code."""
    return Policy(
        task=task.name,
        centre=task.centre,
        scale=task.scale,
        actor=(),
        log_std=np.zeros(JOINT_COUNT, np.float32),
        custom_observation=None if task.frame is published_frame else file_name,
        goal=task.goal,
        custom_task=None if task.name in TASKS else file_name,
    )


def check_fit(policy: Policy, task: Task) -> None:
    """Raise ValueError unless a network from elsewhere can do the task."""
    policy.check()
    if policy.observation_size != (inputs := FRAMES * frame_size(task.frame) + len(task.goal)):
        raise ValueError(f"it takes {policy.observation_size} inputs, not {inputs}")


def load_policy(
    name_or_path: str | Path, task: Task | None = None, file_name: str | None = None
) -> Policy:
    """Load a policy. An ONNX model that does not describe itself is taken to be for `task`."""
    path = _locate(name_or_path)
    is_onnx = path.suffix.lower() == ".onnx"
    try:
        return _load_onnx(path, task, file_name) if is_onnx else _load_arrays(path)
    except OuroError:
        raise
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        problem = (
            f"cannot drive the robot: {error}. Give a model from an observation to eight actions."
            if is_onnx
            else f"is no policy file, or is damaged ({error}). Give the policy.npz of a run of "
            "`ouro train`, or an .onnx file."
        )
        raise FileError(path, problem) from error


def _load_onnx(path: Path, task: Task | None, file_name: str | None) -> Policy:
    actor = OnnxActor(path)
    if actor.description:
        return _described(actor.description, path, {"log_std": np.zeros(JOINT_COUNT)}, actor)
    if task is None:
        remedy = command_line("ouro", "import", path, "--task", "TASK")
        raise FileError(path, f"does not say which task it is for. Record that first: {remedy}")
    origin = {"imported_from": path.name}
    policy = replace(blank_policy(task, file_name), onnx=actor, training=origin)
    check_fit(policy, task)
    return policy


def _load_arrays(path: Path) -> Policy:
    arrays = read_arrays(path, "a policy", MAX_BYTES)
    if "policy.pth" in arrays:
        remedy = command_line("ouro", "import", path, "--task", "TASK")
        raise FileError(path, f"is a Stable-Baselines3 file. Convert it first: {remedy}")
    actor = OnnxActor(arrays["onnx"].tobytes()) if "onnx" in arrays else None
    return _described(arrays["metadata"].item(), path, arrays, actor)


def _described(text: str, path: Path, arrays: dict[str, Any], onnx: OnnxActor | None) -> Policy:
    content = json.loads(text)
    check_version(content.pop("version", None), FORMAT_VERSION, path, "policy file")
    metadata = _Metadata.parse(content, source=path)
    policy = Policy(
        task=metadata.task,
        centre=metadata.action.centre,
        scale=metadata.action.scale,
        actor=_layers(arrays, "actor"),
        log_std=arrays["log_std"].astype(np.float32),
        critic=_layers(arrays, "critic"),
        custom_observation=metadata.observation.custom,
        training=metadata.training,
        goal=metadata.observation.goal,
        custom_task=metadata.custom_task,
        onnx=onnx,
    )
    policy.check()
    if not policy.custom_observation and metadata.observation.layout != LAYOUT:
        raise ValueError("its observation is laid out in an unknown way")
    return policy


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
