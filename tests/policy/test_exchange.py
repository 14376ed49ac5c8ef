import io
import json
import re
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest

pytest.importorskip("stable_baselines3", reason="the train extra is not installed")

import onnx
import onnxruntime
import torch
from stable_baselines3 import A2C, DDPG, PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from ouro_core import OuroError
from ouro_policy import Policy
from ouro_policy.learning import imitation

OBSERVATIONS = np.random.default_rng(0).uniform(-2, 2, (20, 66)).astype(np.float32)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_original(**policy_settings):
    settings = {"net_arch": [128, 128], "log_std_init": -0.7} | policy_settings
    ppo = PPO("MlpPolicy", gymnasium.make("ouro_policy:Ouro-v0"), policy_kwargs=settings, seed=0)
    ppo.policy.action_net.weight.data *= 100
    ppo.save("theirs.zip")
    return ppo


@pytest.mark.slow
def test_an_original_policy_imports_and_fine_tunes(ouro):
    ppo = save_original()
    assert "ouro import" in ouro("evaluate", "roll", "--policy", "theirs.zip")[2]
    assert ouro("import", "theirs.zip", "--task", "roll")[0] == 0
    expected = ppo.predict(OBSERVATIONS, deterministic=True)[0]
    assert Policy.load("theirs.npz").act(OBSERVATIONS) == pytest.approx(expected, abs=1e-5)
    assert "--force" in ouro("import", "theirs.zip", "--task", "roll")[2]
    assert ouro("train", "roll", "--init", "theirs.npz", "--steps", 512, "--envs", 16)[0] == 0
    assert Policy.load("runs/roll-1").act(OBSERVATIONS) == pytest.approx(expected, abs=0.1)


def test_an_original_stroll_policy_imports_and_stands_in_for_the_designed_gait(ouro):
    save_original()
    assert ouro("import", "theirs.zip", "--task", "stroll")[0] == 0
    options = ("evaluate", "stroll", "--builds", 2, "--json")
    designed, theirs = (
        json.loads(ouro(*options, *policy)[1]) for policy in ((), ("--policy", "theirs.npz"))
    )
    assert designed["distance_mean"] > 0.7 > abs(theirs["distance_mean"])


def test_no_output_replaces_an_input_or_another_kind_of_file(ouro):
    Policy.load("roll").save("mine.npz")
    before = Path("mine.npz").read_bytes()
    onto = ("--out", "mine.npz", "--force")
    assert "also an input" in ouro("export", "mine.npz", "--format", "onnx", *onto)[2]
    assert "another kind" in ouro("export", "roll", "--format", "zip", *onto)[2]
    assert "another kind" in ouro("run", "roll", "--log", "mine.npz", "--force")[2]
    assert Path("mine.npz").read_bytes() == before


@pytest.mark.parametrize("command", ["export roll --out a.onnx", "demo cobra --out a.gif"])
def test_a_file_that_ouro_did_not_write_is_replaced_only_by_force(ouro, command):
    words = command.split() + ["--builds", 1, "--duration", 0.1] * command.startswith("demo")
    (path := Path(words[3])).write_text("precious")
    code, _, err = ouro(*words)
    assert code == 1 and "--force" in err and path.read_text() == "precious"
    assert ouro(*words, "--force")[0] == 0 and path.read_bytes() != b"precious"


def imported(ouro, model, *options):
    """With an output that is large enough to show a wrong activation."""
    for tensor in model.policy.parameters():
        tensor.data += 0.2 * torch.randn(tensor.shape, generator=torch.manual_seed(0))
    model.save("theirs.zip")
    return ouro("import", "theirs.zip", "--task", "roll", "--force", *options)


def made(algorithm, env=None, **settings):
    small = (
        {"buffer_size": 50, "learning_starts": 4, "batch_size": 4}
        if algorithm in (SAC, TD3, DDPG)
        else {}
    )
    kwargs = {"net_arch": [16, 16]} | settings.pop("policy_kwargs", {})
    env = env or gymnasium.make("ouro_policy:Ouro-v0")
    return algorithm("MlpPolicy", env, policy_kwargs=kwargs, seed=0, **small, **settings)


@pytest.mark.parametrize(
    ("algorithm", "activation"),
    [
        *((each, None) for each in (SAC, TD3, DDPG, A2C)),
        (SAC, "Tanh"),
        *((PPO, name) for name in ("ReLU", "ELU", "LeakyReLU", "Sigmoid", "SiLU", "GELU")),
    ],
)
def test_other_algorithms_and_activations_import(ouro, algorithm, activation):
    settings = {"activation_fn": getattr(torch.nn, activation)} if activation else {}
    model = made(algorithm, policy_kwargs=settings)
    if algorithm is not PPO:
        model.learn(7)
    assert imported(ouro, model)[0] == 0
    expected = model.predict(OBSERVATIONS, deterministic=True)[0]
    assert np.ptp(expected, axis=0).max() > 0.05
    assert Policy.load("theirs.npz").act(OBSERVATIONS) == pytest.approx(expected, abs=1e-4)


def test_import_refuses_a_network_that_it_would_get_wrong(ouro):
    odd = made(PPO, policy_kwargs={"activation_fn": torch.nn.Softsign})
    assert "none of Tanh" in imported(ouro, odd)[2]
    assert "gSDE" in imported(ouro, made(SAC, use_sde=True))[2]
    env = gymnasium.wrappers.RescaleAction(gymnasium.make("ouro_policy:Ouro-v0"), 0.0, 2.0)
    assert "from -1 to 1" in imported(ouro, made(TD3, env))[2]
    drive = gymnasium.make("ouro_policy:Ouro-v0", task="drive")
    assert "takes 67 inputs, not 66" in imported(ouro, made(SAC, drive))[2]
    Path("junk.zip").write_text("junk")
    assert "cannot import" in ouro("import", "junk.zip", "--task", "roll")[2]
    assert not Path("theirs.npz").exists()


@pytest.mark.parametrize("steps", [4, 6])
@pytest.mark.parametrize("wrapper", [{}, {"norm_obs": False}, {"norm_obs": True}])
def test_only_normalizing_asks_for_statistics_even_at_an_episodes_end(ouro, steps, wrapper):
    def make():
        return gymnasium.make("ouro_policy:Ouro-v0", task="drive", max_episode_steps=3)

    env = DummyVecEnv([make, make])
    made(TD3, VecNormalize(env, **wrapper) if wrapper else env).learn(steps).save("theirs.zip")
    code, _, err = ouro("import", "theirs.zip", "--task", "drive")
    assert bool(code) == ("VecNormalize" in err) == wrapper.get("norm_obs", False)


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_a_normalized_policy_needs_its_statistics(ouro, algorithm):
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("ouro_policy:Ouro-v0")]), clip_obs=5)
    brief = {"n_steps": 16, "batch_size": 16, "n_epochs": 1} if algorithm is PPO else {}
    model = made(algorithm, env, **brief).learn(16)
    code, _, err = imported(ouro, model)
    assert code == 1 and "VecNormalize" in err
    env.save("statistics.pkl")
    assert "a pickle could run code" in imported(ouro, model, "--statistics", "statistics.pkl")[2]
    exec(re.search(r"np\.savez\(.*?\)", err)[0], {"np": np, "env": env})  # as the message says
    assert imported(ouro, model, "--statistics", "statistics.npz")[0] == 0
    expected = model.predict(env.normalize_obs(OBSERVATIONS), deterministic=True)[0]
    assert Policy.load("theirs.npz").act(OBSERVATIONS) == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_our_onnx_export_serves_as_the_policy_with_no_torch(ouro):
    assert ouro("export", "roll")[0] == 0
    options = ("evaluate", "roll", "--builds", "3", "--json")
    code = (
        "import sys; from ouro_bringup.cli import main; "
        "sys.exit(main() or bool({'torch', 'onnx'} & set(sys.modules)))"
    )
    out = subprocess.check_output([sys.executable, "-c", code, *options, "--policy", "roll.onnx"])
    theirs, ours = (
        np.median([run["distance"] for run in json.loads(text)["runs"]])
        for text in (out, ouro(*options)[1])
    )
    assert theirs == pytest.approx(ours, rel=0.1)
    assert "cannot crawl" in ouro("evaluate", "crawl", "--policy", "roll.onnx")[2]


def test_without_onnxruntime_the_message_names_the_extra(ouro, monkeypatch):
    assert ouro("export", "roll")[0] == 0
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(OuroError, match=r"\[onnx\]"):
        Policy.load("roll.onnx")
    assert Policy.load("roll").task == "roll"


class Foreign(torch.nn.Module):
    """As the manual of Stable-Baselines3 exports a policy: with more outputs than the action."""

    def __init__(self, inputs=66, noise=0.0):
        super().__init__()
        self.layer, self.noise = torch.nn.Linear(inputs, 8), noise

    def forward(self, observation):
        action = torch.sin(self.layer(observation))
        return action.sum(1), action + self.noise * torch.randn_like(
            action
        ) if self.noise else action

    def export(self):
        example = torch.zeros(1, self.layer.in_features)
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(self, (example,), "any.onnx", dynamo=False)
        return self


def test_any_onnx_model_serves_for_the_task_that_is_named(ouro):
    expected = Foreign().export()(torch.tensor(OBSERVATIONS))[1].detach().numpy()
    beside = {"location": "any.onnx.data", "size_threshold": 0}  # as torch's newer exporter does
    onnx.save(onnx.load("any.onnx"), "any.onnx", save_as_external_data=True, **beside)
    assert ouro("run", "crawl", "--policy", "any.onnx", "--duration", 0.5, "--speed", 0)[0] == 0
    assert "ouro import any.onnx --task TASK" in ouro("stress", "--policy", "any.onnx")[2]
    assert ouro("import", "any.onnx", "--task", "crawl")[0] == 0
    Path("any.onnx.data").unlink()
    assert Policy.load("any.npz").act(OBSERVATIONS) == pytest.approx(expected, abs=1e-5)
    assert ouro("export", "any.npz", "--out", "again.onnx")[0] == 0
    assert Policy.load("again.onnx").task == "crawl"
    assert "is an ONNX model" in ouro("export", "any.npz", "--out", "any.zip")[2]


def test_an_onnx_model_that_cannot_drive_the_robot_is_refused(ouro):
    for make, message in (
        (Foreign(inputs=60).export, "takes 60 inputs, not 66"),
        (Foreign(noise=0.1).export, "deterministic=True"),
        (lambda: Path("any.onnx").write_text("junk"), "cannot load it"),
    ):
        make()
        code, _, err = ouro("evaluate", "roll", "--policy", "any.onnx")
        assert code == 1 and message in err and err.count("\n") == 1


@pytest.mark.slow
def test_fine_tuning_imitates_an_onnx_model(ouro, monkeypatch):
    monkeypatch.setattr(imitation, "_ROUNDS", ((1500, 300), (1000, 400)))
    ouro("export", "crawl")
    _, out, _ = ouro("train", "crawl", "--init", "crawl.onnx", "--steps", 512, "--envs", 16)
    assert "first imitates crawl.onnx" in out
    env = gymnasium.make("ouro_policy:Ouro-v0", task="crawl")
    teacher, pupil = Policy.load("crawl"), Policy.load("runs/crawl-1/fine_tuned.npz")
    seen = [env.reset(seed=0)[0]]
    for _ in range(80):
        seen.append(env.step(teacher.act(seen[-1]))[0])
    assert (
        np.abs(pupil.act(seen) - teacher.act(seen)).mean() < 0.1 * np.abs(teacher.act(seen)).mean()
    )


def test_zips_load_against_the_originals_space_and_ours(ouro):
    ours, original = (gymnasium.make("ouro_policy:Ouro-v0") for _ in range(2))
    original.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (66,), np.float32)
    ouro("export", "roll", "--out", "ours.zip")
    save_original()
    for name, env in (("ours.zip", original), ("ours.zip", ours), ("theirs.zip", ours)):
        assert type(PPO.load(name, env=env).observation_space) is gymnasium.spaces.Box


class TouchesAFile:
    def __reduce__(self):
        return Path.touch, (Path("touched"),)


def test_import_runs_no_code_from_the_file(ouro):
    torch.save({"log_std": TouchesAFile()}, tensors := io.BytesIO())
    with zipfile.ZipFile("odd.zip", "w") as archive:
        archive.writestr("data", "{}")
        archive.writestr("policy.pth", tensors.getvalue())
    assert "more than tensors" in ouro("import", "odd.zip", "--task", "roll")[2]
    assert not Path("touched").exists()


@pytest.mark.parametrize("task", ["roll", "bite"])
def test_exports_act_as_the_policy_does(ouro, task):
    observations = OBSERVATIONS.copy()
    observations[:, 13::22] = observations[:, 13::22] > 0
    expected = pytest.approx(Policy.load(task).act(observations), abs=1e-4)
    assert ouro("export", task)[0] == ouro("export", task, "--out", "ours.zip")[0] == 0
    session = onnxruntime.InferenceSession(f"{task}.onnx")
    assert session.run(["action"], {"observation": observations})[0] == expected
    assert json.loads(session.get_modelmeta().custom_metadata_map["ouro"])["task"] == task
    ppo = PPO.load("ours.zip", env=gymnasium.make("ouro_policy:Ouro-v0", task=task))
    assert ppo.predict(observations, deterministic=True)[0] == expected
