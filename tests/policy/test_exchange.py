import io
import json
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from stable_baselines3 import PPO

from ouro_policy import Policy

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
    options = ("evaluate", "stroll", "--builds", 1, "--json")
    designed, theirs = (
        json.loads(ouro(*options, *policy)[1]) for policy in ((), ("--policy", "theirs.npz"))
    )
    assert designed["distance_mean"] > 0.8 > abs(theirs["distance_mean"])


def test_no_output_replaces_an_input_or_another_kind_of_file(ouro):
    Policy.load("roll").save("mine.npz")
    before = Path("mine.npz").read_bytes()
    onto = ("--out", "mine.npz", "--force")
    assert "also an input" in ouro("export", "mine.npz", "--format", "onnx", *onto)[2]
    assert "another kind" in ouro("export", "roll", "--format", "zip", *onto)[2]
    assert "another kind" in ouro("run", "roll", "--log", "mine.npz", "--force")[2]
    assert Path("mine.npz").read_bytes() == before


def test_import_refuses_a_network_that_it_would_get_wrong(ouro):
    save_original(activation_fn=torch.nn.ReLU)
    assert "not tanh" in ouro("import", "theirs.zip", "--task", "roll")[2]
    Path("junk.zip").write_text("junk")
    assert "cannot import" in ouro("import", "junk.zip", "--task", "roll")[2]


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
