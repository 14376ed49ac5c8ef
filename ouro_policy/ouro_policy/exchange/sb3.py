"""Stable-Baselines3's `.zip`. Only its tensors and plain JSON are read, never its pickles."""

import io
import json
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from stable_baselines3 import PPO

from ouro_common.errors import OuroError
from ouro_common.files import replacing
from ouro_common.wording import listing
from ouro_policy.environments import interface
from ouro_policy.exchange.onnx_model import ACTIVATIONS, onnx_model
from ouro_policy.exchange.statistics import may_be_normalized, normalization_for
from ouro_policy.learning import networks
from ouro_policy.onnx_actor import MAX_BYTES, OnnxActor
from ouro_policy.policy import Layer, Policy, blank_policy, check_fit
from ouro_policy.tasks.task import Task

_DAMAGE = (AttributeError, EOFError, KeyError, RuntimeError, TypeError, ValueError, zlib.error)
_SUPPORTED = "Give the .zip of an MlpPolicy of PPO, A2C, SAC, TD3 or DDPG, or export it to ONNX."


@dataclass(frozen=True)
class _Family:
    """How the algorithms of one policy class name the tensors of their actors."""

    hidden: str  # This is a sequence of layers and activations.
    output: str | None  # With None, that sequence ends with the output layer.
    activation: str  # This is the default.
    squash: bool
    unused: str  # This pattern matches the tensors that only training needs.


_PPO = _Family(
    "mlp_extractor.policy_net", "action_net", "Tanh", False, r"log_std$|(mlp_extractor.)?value_net"
)
# The module of the policy's class tells its family.
_FAMILIES = {
    "stable_baselines3.common.policies": _PPO,
    "stable_baselines3.sac.policies": _Family(
        "actor.latent_pi", "actor.mu", "ReLU", True, r"critic|actor\.log_std"
    ),
    "stable_baselines3.td3.policies": _Family(
        "actor.mu", None, "ReLU", True, "critic|actor_target"
    ),
}


def import_sb3(path: Path, task: Task, file_name: str | None, statistics: str | None) -> Policy:
    try:
        settings, arrays = _read(path)
        family = _family(settings)
        actor, activation = _actor(arrays, family), _activation(settings, family)
        origin = {"imported_from": path.name, "steps": settings.get("num_timesteps")}
        policy = replace(blank_policy(task, file_name), actor=actor, training=origin)
        check_fit(policy, task)
        was_wrapped = statistics is None and may_be_normalized(settings, task)
        normalization = normalization_for(statistics, was_wrapped, actor[0][0].shape[1])
        if family is not _PPO or activation != "Tanh" or normalization:
            model = onnx_model(actor, activation, family.squash, normalization)
            return replace(policy, actor=(), onnx=OnnxActor(model))
        critic = _layers(arrays, _names(arrays, "mlp_extractor.value_net", "value_net"))
        policy = replace(policy, log_std=arrays["log_std"], critic=critic)
        policy.check()
    except OuroError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise OuroError(f"cannot import {path}: {reason}. {_SUPPORTED}") from error
    return policy


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to over {MAX_BYTES / 1e6:g} MB")
        settings = json.loads(archive.read("data"))
        tensors = networks.read_tensors(io.BytesIO(archive.read("policy.pth")))
    return settings, {name: tensor.float().numpy() for name, tensor in tensors.items()}


def _family(settings: dict[str, Any]) -> _Family:
    """Return the policy's family. Refuse settings that would make its actions silently wrong."""
    module = settings["policy_class"].get("__module__")
    if module not in _FAMILIES:
        raise ValueError(f"its policy is one of {module}, which is not known here")
    if settings.get("use_sde"):
        raise ValueError("it explores with gSDE")
    extractor = settings.get("policy_kwargs", {}).get("features_extractor_class", "Flatten")
    if "Flatten" not in str(extractor):
        raise ValueError("it has a features extractor of its own")
    ends = [settings["action_space"].get(key, "") for key in ("low", "high")]
    if [{float(each) for each in text.strip("[]").split()} for text in ends] != [{-1}, {1}]:
        raise ValueError("its actions do not run from -1 to 1, as the robot's do")
    return _FAMILIES[module]


def _activation(settings: dict[str, Any], family: _Family) -> str:
    if (given := settings.get("policy_kwargs", {}).get("activation_fn")) is None:
        return family.activation
    named = re.fullmatch(r"<class 'torch\.nn\.modules\.activation\.(\w+)'>", str(given))
    if not (named and named[1] in ACTIVATIONS):
        raise ValueError(f"its activation is {given}, which is none of {listing(ACTIVATIONS)}")
    return named[1]


def _actor(arrays: dict[str, Any], family: _Family) -> tuple[Layer, ...]:
    names = _names(arrays, family.hidden, family.output)
    for name in arrays:
        if name.rpartition(".")[0] not in names and not re.match(family.unused, name):
            raise ValueError(f"its network has {name}, which a plain one has not")
    if not names:
        raise ValueError("it has no actor")
    return _layers(arrays, names)


def _names(arrays: dict[str, Any], hidden: str, output: str | None) -> list[str]:
    names: list[str] = []
    while f"{hidden}.{2 * len(names)}.weight" in arrays:
        names.append(f"{hidden}.{2 * len(names)}")
    return [*names, output] if output else names


def _layers(arrays: dict[str, Any], names: list[str]) -> tuple[Layer, ...]:
    return tuple((arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in names)


def export_sb3(policy: Policy, path: Path) -> None:
    """Write the policy as PPO's `.zip`. A critic that saw the true state starts afresh."""
    if policy.onnx:
        raise OuroError(
            "only a PPO policy of tanh layers fits a .zip, and this one is an ONNX model. End "
            "--out in .onnx, or make such a policy from it with `ouro train --init`."
        )
    sizes = [len(bias) for _, bias in policy.actor[:-1]]
    no_env: Any = None
    ppo = PPO("MlpPolicy", no_env, policy_kwargs={"net_arch": sizes}, _init_setup_model=False)
    ppo.observation_space = interface.unbounded(policy.observation_size)
    ppo.action_space = interface.action_space()
    ppo.n_envs = 1
    ppo._setup_model()
    networks.write_layers(networks.actor_of(ppo.policy), policy.actor)
    networks.write_layers(networks.critic_of(ppo.policy), policy.critic)
    ppo.policy.log_std.data = torch.tensor(policy.log_std)
    with replacing(path) as scratch, scratch.open("wb") as file:
        ppo.save(file)
