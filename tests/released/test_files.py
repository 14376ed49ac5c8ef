"""Files that earlier releases wrote open whole. The scripts in `files/` say how they were made."""

import json
import shutil
import time

import numpy as np
import pytest

from ouro_cable import Scene, Tracks, animate_many
from ouro_core.stop_rules import HEAT_BUDGET, warming
from ouro_policy import Policy
from released import readings
from released.surface import FILES, output
from support.processes import wait_until

COMMITS = ["200fb3b", "bc7bd55"]
READINGS = {
    commit: json.loads((readings.RELEASES / commit / "readings.json").read_text())
    for commit in COMMITS
}
READ_SLOWLY = ("bag", "cut_bag", "harness")
# The releases counted in the wait for the recorder to end, and averaged by sample and not by time.
READINGS["200fb3b"]["cut_bag"] |= {"duration": 1.740, "current_mean": 2.006}
READINGS["bc7bd55"]["bag"] |= {"duration": 2.003, "current_mean": 2.538}
VERSION_2 = readings.RELEASES / "bc7bd55"
CENTRES = [1480, 1490, 1500, 1510, 1520, 1530, 1470, 1460]
SIGNS = [1, 1, -1, 1, 1, 1, 1, 1]


def assert_kept(then, now, path):
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), path
        for key in then:
            assert_kept(then[key], now[key], f"{path}/{key}")
    elif isinstance(then, list):
        assert len(then) == len(now), path
        for index, pair in enumerate(zip(then, now, strict=True)):
            assert_kept(*pair, f"{path}/{index}")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-3, abs=1e-5), path
    else:
        assert now == then, path


@pytest.mark.parametrize(
    ("commit", "name"),
    [
        pytest.param(commit, name, marks=pytest.mark.slow if name in READ_SLOWLY else ())
        for commit in COMMITS
        for name in READINGS[commit]
    ],
)
def test_a_file_means_what_it_meant(commit, name):
    assert_kept(READINGS[commit][name], readings.read(commit, name), name)


@pytest.mark.parametrize("path", ["run", "run/policy.npz"])
def test_a_policy_acts_as_its_arrays_say(path):
    arrays, policy = np.load(FILES / "run/policy.npz"), Policy.load(FILES / path)
    observation = signal = np.linspace(-1, 1, 66)
    for depth in (0, 1):
        signal = np.tanh(arrays[f"actor/{depth}/weight"] @ signal + arrays[f"actor/{depth}/bias"])
    action = np.clip(arrays["actor/2/weight"] @ signal + arrays["actor/2/bias"], -1, 1)
    assert policy.act(observation) == pytest.approx(action, abs=1e-6)
    assert (policy.task, policy.centre, policy.scale) == ("roll", pytest.approx(0.698, 1e-3), 0.6)
    assert (policy.training["seed"], policy.training["steps"]) == (3, 2048)
    assert np.array_equal(policy.log_std, arrays["log_std"])
    assert np.array_equal(policy.critic[-1][0], arrays["critic/2/weight"])


@pytest.mark.slow
@pytest.mark.parametrize(("files", "task"), [(FILES, "roll"), (VERSION_2, "rear.py")], ids=COMMITS)
def test_a_training_run_resumes_from_its_checkpoint(files, task, tmp_path, monkeypatch):
    pytest.importorskip("stable_baselines3", reason="the train extra is not installed")
    run = shutil.copytree(files, tmp_path / "files") / "run"
    monkeypatch.chdir(run.parent)
    (run / "policy.npz").unlink()
    output("train", task, "--resume", run, "--steps", 2560, "--json")

    # Later releases keep the better of two policies, and the trained one beside it.
    trained = "fine_tuned.npz" if files == VERSION_2 else "policy.npz"
    before, after = Policy.load(files / "run" / trained), Policy.load(run / trained)
    assert after.training["seed"] == 3 and 2560 <= after.training["steps"] < 2048 + 2560
    # A new network's weights would have nothing in common with the old.
    assert 0.9 < np.corrcoef(after.critic[0][0].ravel(), before.critic[0][0].ravel())[0, 1] < 1
    assert np.abs(after.actor[0][0] - before.actor[0][0]).max() < 0.02
    settings = json.loads((files / "run/run.json").read_text()) | {"steps": 2560}
    del settings["version"]
    assert_kept(settings, json.loads((run / "run.json").read_text()), "run.json")


@pytest.mark.parametrize("name", ["calibration.json", "original_calibration.json"])
def test_a_calibration_keeps_its_values_and_its_place(name, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    printed = json.loads(output("calibrate", "--import", FILES / name, "--json"))
    stored = json.loads((tmp_path / "ouro/robot-7/calibration.json").read_text())
    for values in (printed, stored):
        assert (values["centre_us"], values["sign"]) == (CENTRES, SIGNS)


def test_a_stored_calibration_and_heat_are_found_where_they_were(settings_folder):
    folder = shutil.copytree(VERSION_2 / "config/ouro", settings_folder) / "robot-7"
    calibration = json.loads((folder / "calibration.json").read_text())
    del calibration["version"]
    # The record is dated today, so that the servos have not cooled since.
    heat = json.loads((folder / "heat.json").read_text())
    (folder / "heat.json").write_text(json.dumps(heat | {"saved_at": time.time()}))
    status = json.loads(output("status", "--json"))
    assert_kept(calibration, status["calibration"], "calibration")
    assert status["heat_share"] == pytest.approx(heat["heat"] / warming(HEAT_BUDGET), rel=0.1)


def read_log(path):
    if path.suffix == ".npz":
        return dict(np.load(path))
    table = np.genfromtxt(path, delimiter=",", names=True)
    return {name: table[name] for name in table.dtype.names}


@pytest.mark.parametrize("name", ["log.npz", "log.csv"])
def test_a_run_log_is_still_written_as_users_scripts_read_it(name, tmp_path):
    options = ("--seed", 1, "--duration", 0.5, "--speed", 0, "--log", tmp_path / name)
    policy = FILES / "shipped_roll.npz"
    output("run", "roll", "--world", "realistic-1", "--policy", policy, *options)
    then, now = read_log(FILES / name), read_log(tmp_path / name)
    assert now["time"] == pytest.approx(then["time"])
    del then["time"]
    assert now.pop("version", 1) == then.pop("version", 1)
    # The last row is left out: whether a command goes out at the instant of going limp is free.
    for column, values in then.items():
        assert now[column][:-1] == pytest.approx(values[:-1], abs=0.01, nan_ok=True), column


@pytest.mark.slow
@pytest.mark.parametrize(
    ("commit", "bag"), [("200fb3b", "bag"), ("200fb3b", "cut_bag"), ("bc7bd55", "bag")]
)
def test_a_bag_replays(commit, bag, probe, start):
    from ouro_core.ros import topics

    currents, behaviors = probe.collect(topics.CURRENT), probe.collect(topics.BEHAVIOR)
    bodies = probe.collect(topics.JOINT_STATES)
    path, then = readings.RELEASES / commit / bag, READINGS[commit][bag]
    run = start("launch", "replay", f"bag:={path}", "loop:=true", "viewer:=none", probe.argument)
    wait_until(lambda: len(currents) > 300 and bodies and behaviors, explain=lambda: run.output)
    assert behaviors[-1].data == then["settings"]["behavior"]
    assert list(bodies[-1].name) == [f"j{number}" for number in range(1, 9)]
    mean = np.mean([message.data for message in currents])
    assert mean == pytest.approx(then["current_mean"], rel=0.25)


@pytest.mark.parametrize("files", [FILES, VERSION_2], ids=COMMITS)
def test_tracks_hold_every_saved_array(files):
    tracks, arrays = Tracks.load(files / "tracks.npz"), np.load(files / "tracks.npz")
    for key in set(arrays) - {"ouro_cable_tracks", "frame_poses"}:
        name, *steps = key.split("/")
        value = tracks[name]
        for step in steps:
            value = value[int(step)] if step.isdigit() else getattr(value, step)
        assert np.array_equal(value, arrays[key]), key

    lead = tracks["lead"]
    assert (lead.radius_m, lead.color) == (0.003, (0.9, 0.1, 0.1))
    assert [(each.name, each.kind) for each in lead.holders] == [
        ("socket", "pin"),
        ("hand", "gripper"),
    ]
    assert [(each.kind, each.source_time_s) for each in lead.events] == [
        ("grasp", 0),
        ("release", 0.3),
    ]
    assert [each.name for each in lead.connectors] == ["plug"]
    assert [body.name for body in tracks.bodies] == ["block", "hand", "post"]
    assert (tracks.duration_s, tracks.floors, tracks.surface_z) == (0.5, (0,), 0.1)
    turned = [0.3 * np.cos(np.pi / 6), 0.15, 0.3]
    assert tracks.body_poses(tracks.bodies[1], 0.5)[:3] == pytest.approx(turned)


def test_a_scene_replays_to_the_tracks_that_it_gave():
    then, now = Tracks.load(FILES / "tracks.npz"), animate_many(Scene.load(FILES / "scene.yaml"))
    assert list(now) == list(then) == ["lead", "loom", "tether"]
    for name in then:
        for at in then[name].times:
            assert now[name].points_at(at) == pytest.approx(then[name].points_at(at), abs=1e-3)
