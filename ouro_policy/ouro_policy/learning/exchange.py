"""Policies to and from other tools: Stable-Baselines3's `.zip`, and ONNX."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ouro_common.errors import OuroError
from ouro_common.files import replacing, write_file
from ouro_common.outputs import FileKind
from ouro_description.body import JOINT_COUNT
from ouro_policy.policy import MAX_BYTES, Layer, Policy
from ouro_policy.tasks import task_named

EXPORTS = {
    "onnx": FileKind("ONNX model", (".onnx",)),
    "zip": FileKind("Stable-Baselines3 file", (".zip",), "^policy.pth"),
}
_DAMAGE = (EOFError, KeyError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


def import_sb3(path: Path, task_name: str) -> Policy:
    """Reads the tensors and the plain JSON. The pickled objects in the file are never opened."""
    from ouro_policy.learning.networks import read_tensors

    task = task_named(task_name)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES / 1e6:g} MB")
            settings = json.loads(archive.read("data"))
            content = io.BytesIO(archive.read("policy.pth"))
        tensors = read_tensors(content)
        _require_plain_network(settings)
        arrays = {name: tensor.float().numpy() for name, tensor in tensors.items()}
        policy = Policy(
            task=task.name,
            centre=task.centre,
            scale=task.scale,
            actor=_layers(arrays, "mlp_extractor.policy_net", "action_net"),
            log_std=arrays["log_std"],
            critic=_layers(arrays, "mlp_extractor.value_net", "value_net"),
            training={"imported_from": path.name, "steps": settings.get("num_timesteps")},
            goal=tuple(task.goal.ranges),
        )
        policy.check()
    except (*_DAMAGE, AttributeError) as error:
        raise OuroError(
            f"cannot import {path}: {error}. Give the .zip of a PPO MlpPolicy for this robot."
        ) from error
    return policy


def _require_plain_network(settings: dict[str, Any]) -> None:
    """The tensors alone would not show these, and the actions would be silently wrong."""
    activation = settings.get("policy_kwargs", {}).get("activation_fn", "Tanh")
    if "Tanh" not in str(activation):
        raise ValueError(f"its activation is {activation}, not tanh")
    if settings.get("use_sde"):
        raise ValueError("it explores with gSDE")


def _layers(arrays: dict[str, Any], hidden: str, output: str) -> tuple[Layer, ...]:
    names: list[str] = []
    while f"{hidden}.{2 * len(names)}.weight" in arrays:
        names.append(f"{hidden}.{2 * len(names)}")
    return tuple((arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in (*names, output))


def export_sb3(policy: Policy, path: Path) -> None:
    """A critic that saw the true state has no place in an MlpPolicy, and starts afresh."""
    import torch
    from gymnasium.spaces import Box
    from stable_baselines3 import PPO

    from ouro_policy.learning import networks

    sizes = [len(bias) for _, bias in policy.actor[:-1]]
    no_env: Any = None
    ppo = PPO("MlpPolicy", no_env, policy_kwargs={"net_arch": sizes}, _init_setup_model=False)
    bound = np.inf if policy.custom_observation else 4.0
    ppo.observation_space = Box(-bound, bound, (policy.observation_size,), np.float32)
    ppo.action_space = Box(-1.0, 1.0, (JOINT_COUNT,), np.float32)
    ppo.n_envs = 1
    ppo._setup_model()
    networks.write_layers(networks.actor_of(ppo.policy), policy.actor)
    networks.write_layers(networks.critic_of(ppo.policy), policy.critic)
    ppo.policy.log_std.data = torch.tensor(policy.log_std)
    with replacing(path) as scratch, scratch.open("wb") as file:
        ppo.save(file)


def export_onnx(policy: Policy, path: Path) -> None:
    """`observation` (N × size) to `action` (N × 8), with the policy's description as metadata."""
    from onnx import TensorProto, helper, numpy_helper

    constants = {"lowest": np.array(-1, np.float32), "highest": np.array(1, np.float32)}
    nodes, signal = [], "observation"
    for depth, (weight, bias) in enumerate(policy.actor):
        if depth:
            nodes.append(helper.make_node("Tanh", [signal], [signal := f"hidden{depth}"]))
        constants |= {f"weight{depth}": weight, f"bias{depth}": bias}
        inputs, signal = [signal, f"weight{depth}", f"bias{depth}"], f"sum{depth}"
        nodes.append(helper.make_node("Gemm", inputs, [signal], transB=1))
    nodes.append(helper.make_node("Clip", [signal, "lowest", "highest"], ["action"]))
    sizes = {"observation": policy.observation_size, "action": JOINT_COUNT}
    taken, given = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", size])
        for name, size in sizes.items()
    )
    initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, f"ouro_{policy.task}", [taken], [given], initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    helper.set_model_props(model, {"ouro": json.dumps(policy.describe())})
    write_file(path, model.SerializeToString())
