import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ouro_core import OuroError
from ouro_policy import Policy
from ouro_policy.observation import LAYOUT
from ouro_policy.policy import SHIPPED


def version_1(**changes):
    """Spelled out, so that a change of format shows here."""
    metadata = {
        "format": "ouro-policy",
        "version": 1,
        "task": "roll",
        "observation": {"frames": 3, "layout": LAYOUT, "custom": None},
        "action": {"centre": 0.698, "scale": 0.6},
        "activation": "tanh",
        "training": {"steps": 5},
    }
    return {
        "metadata": json.dumps(metadata | changes),
        "log_std": np.zeros(8),
        "actor/0/weight": np.eye(8, 66),
        "actor/0/bias": np.zeros(8),
        "actor/1/weight": 2 * np.eye(8),
        "actor/1/bias": np.zeros(8),
    }


def test_a_version_1_file_acts_and_saves_again(tmp_path):
    np.savez(tmp_path / "old.npz", **version_1())
    Policy.load(tmp_path / "old.npz").save(tmp_path / "new")
    policy = Policy.load(tmp_path / "new")
    observation = np.linspace(0, 6.5, 66)
    assert policy.act(observation) == pytest.approx(np.minimum(2 * np.tanh(observation[:8]), 1))
    assert policy.act([observation] * 3).shape == (3, 8)
    assert policy.training == {"steps": 5}
    assert json.loads(np.load(tmp_path / "new")["metadata"].item())["version"] == 2


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (version_1(version=3), "Update Ouro"),
        (version_1(activation="relu"), "activation: must be 'tanh'"),
        (version_1(action={"centre": 0.7}), "scale: is required"),
        (version_1(task="fly"), "task 'fly' is unknown"),
        (version_1() | {"actor/0/bias": np.full(8, np.nan)}, "not finite"),
        (version_1() | {"actor/0/weight": np.eye(8, 60)}, "takes 60 inputs"),
        (version_1() | {"actor/1/weight": np.eye(8, 9)}, "do not fit"),
        (version_1() | {"log_std": np.array([print], dtype=object)}, "allow_pickle"),
        (version_1() | {"padding": np.zeros(13_000_000)}, "over 0.1 GB"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, arrays, message):
    np.savez_compressed(tmp_path / "bad.npz", **arrays)
    with pytest.raises(OuroError, match=message):
        Policy.load(tmp_path / "bad.npz")


def test_pickles_and_unknown_names_are_refused(tmp_path):
    (tmp_path / "p.npz").write_bytes(pickle.dumps({}))
    with pytest.raises(OuroError, match="npz file of a policy"):
        Policy.load(tmp_path / "p.npz")
    with pytest.raises(OuroError, match="bite, crawl, roll"):
        Policy.load("rol")


@settings(max_examples=40)
@given(st.floats(0, 1), st.integers(1, 255), st.booleans())
def test_damage_is_caught_or_harmless(tmp_path_factory, place, flip, truncate):
    content = bytearray((SHIPPED / "roll.npz").read_bytes())
    index = int(place * (len(content) - 1))
    content[index] ^= flip
    path = tmp_path_factory.getbasetemp() / "damaged.npz"
    path.write_bytes(content[:index] if truncate else content)
    try:
        action = Policy.load(path).act(np.ones(66))
    except OuroError:
        return
    assert np.array_equal(action, Policy.load("roll").act(np.ones(66)))


def test_the_policy_node_imports_neither_torch_nor_mujoco():
    pytest.importorskip("rclpy")
    code = "import sys, ouro_policy.policy_node; print({'torch', 'mujoco'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
