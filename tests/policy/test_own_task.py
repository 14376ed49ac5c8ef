"""A user's task: it trains, scores, films, and runs wherever ours do."""

import json
import shutil

import gymnasium
import mujoco
import numpy as np
import pytest
from PIL import Image

import ouro_bringup
from ouro_core import OuroError
from ouro_policy import Policy, Task
from ouro_policy.behaviors.scripts import cobra
from ouro_policy.environments.episodes import Episodes
from ouro_policy.learning.runs import RunSettings, TrainingRun
from ouro_policy.policy import blank_policy
from ouro_policy.repertoire import Repertoire
from ouro_sim.robots import Conditions
from support.processes import ROOT, wait_until

ID = "ouro_policy:Ouro-v0"
SMALL = ("--envs", 16, "--threads", 1)
NOD = """
import dataclasses
from pathlib import Path

import numpy as np
from nod_settings import SECONDS

from ouro_policy import Task

assert Path(__file__).is_file()

@dataclasses.dataclass
class Weights:
    miss: "float" = 2.0

TASK = Task(
    seconds=SECONDS,
    goal={"angle": (0.1, 0.7)},
    frame=lambda sensed: sensed.head_accel / 9.81,
    reward=lambda step: 1 - Weights.miss * np.abs(step.angles[:, 7] - step.goal[:, 0]),
    ending=lambda step: step.angles[:, 7] > 1.0,
)
"""


@pytest.fixture(autouse=True)
def nod(tmp_path, monkeypatch):
    """The task's file, and a policy for it that is made by hand: j8 goes to the goal."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # so that the loader's own change is undone
    (tmp_path / "nod_settings.py").write_text("SECONDS = 1.0")
    (tmp_path / "nod.py").write_text(NOD)
    weight, bias = np.zeros((8, 10), np.float32), np.zeros(8, np.float32)
    weight[7, -1], bias[7] = 0.3 / 0.8, 0.4 / 0.8
    blank = blank_policy(Repertoire(behavior="nod.py").task(), "nod.py")
    Policy(**vars(blank) | {"actor": ((weight, bias),)}).save("made.npz")


@pytest.mark.slow
def test_training_learns(ouro):
    """From nothing, on a seed of its own, and scored on builds that it never met."""
    pytest.importorskip("stable_baselines3", reason="the train extra is not installed")

    def trained_for(steps):
        assert ouro("train", "nod.py", "--steps", steps, "--out", steps, *SMALL)[0] == 0
        options = ("--policy", steps, "--builds", 8, "--threads", 1, "--json")
        return json.loads(ouro("evaluate", "nod.py", *options)[1])["return_mean"]

    # An episode pays 50 at most; lying still, about 10.
    assert trained_for(512) < 25 and trained_for(28_000) > 35


def test_it_scores_its_own_return_and_is_filmed(ouro):
    options = ("nod.py", "--policy", "made.npz", "--builds", 3, "--goal", "angle=0.6")
    code, out, _ = ouro("evaluate", *options)
    assert code == 0 and "Return, mean" in out and "Published" not in out
    assert 27 < json.loads(ouro("evaluate", *options, "--json")[1])["return_mean"] < 45
    assert ouro("demo", *options, "--out", "nod.gif")[0] == 0
    with Image.open("nod.gif") as film:
        assert film.n_frames == 25


def test_its_ending_ends_a_scored_run(ouro, tmp_path):
    (tmp_path / "nod.py").write_text(NOD.replace("> 1.0", "> 0.3"))
    options = ("nod.py", "--policy", "made.npz", "--builds", 2, "--json", "--goal")
    high, low = (json.loads(ouro("evaluate", *options, f"angle={a}")[1]) for a in (0.6, 0.1))
    assert (high["failed"], low["failed"]) == (2, 0)


def test_it_runs_from_the_command_line_and_a_script(ouro):
    options = ("--policy", "made.npz", "--duration", 1, "--speed", 0, "--log", "run.npz")
    assert ouro("run", "nod.py", *options, "--goal", "angle=0.55")[0] == 0
    assert np.load("run.npz")["angles"][-1, 7] == pytest.approx(0.55)
    with ouro_bringup.connect(policy="made.npz", custom="nod.py") as robot:
        robot.start("nod")
        pitches = []
        for angle in (0.1, 0.7):
            robot.aim(angle=angle)
            robot.wait(0.8)
            pitches.append(np.arcsin(robot.telemetry.reading[0] / 9.81))
    assert pitches[1] - pitches[0] == pytest.approx(0.6, abs=0.25)


@pytest.mark.slow
def test_it_runs_in_a_launch_whose_goal_can_be_changed(start, probe):
    from ouro_core.ros import topics

    commands = probe.collect(topics.COMMAND)
    settings = ("behavior:=nod", "custom:=nod.py", "policy:=made.npz", "goal:=angle=0.2")
    run = start("launch", "sim", *settings, "viewer:=none", probe.argument)

    def commands_j8(angle):
        wait_until(
            lambda: commands and commands[-1].position[7] == pytest.approx(angle),
            explain=lambda: run.output,
        )

    commands_j8(0.2)
    assert not probe.set_parameter("policy", "goal", "angle=9").successful
    assert probe.set_parameter("policy", "goal", "angle=0.6").successful
    commands_j8(0.6)


def test_gymnasium_takes_it_and_a_fixed_goal():
    env = gymnasium.make(ID, task="nod.py")
    observation, info = env.reset(seed=1, options={"goal": {"angle": 0.7}})
    assert observation.shape == (10,) and observation[-1] == 1 and info["goal"] == [0.7]
    assert env.reset(seed=1)[1]["goal"] != env.reset(seed=2)[1]["goal"]
    inline = gymnasium.make(ID, task=Task(reward=lambda step: step.head[:, 2], seconds=0.04))
    inline.reset(seed=0)
    assert [inline.step(np.zeros(8))[3] for _ in range(2)] == [False, True]


@pytest.mark.slow
def test_a_run_resumes_and_fine_tunes_by_its_own_return(ouro):
    pytest.importorskip("stable_baselines3", reason="the train extra is not installed")
    assert ouro("train", "nod.py", "--steps", 512, *SMALL)[0] == 0
    assert "goes on from step 512" in ouro("train", "nod.py", "--resume", "--steps", 1024)[1]
    tuned = ouro("train", "nod.py", "--init", "runs/nod-1", "--steps", 512, *SMALL, "--json")[1]
    assert json.loads(tuned)["comparison"]["unit"] == "return"


def test_its_file_is_run_only_when_named(ouro, tmp_path):
    (tmp_path / "nod.py").write_text("open('ran', 'w').close()")
    code, _, err = ouro("run", "nod", "--policy", "made.npz")
    assert code == 1 and "of nod.py, which is run only when you name it" in err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("", "", ("--goal", "angle=2"), "from 0.1 to 0.7"),
        ("", "", ("--goal", "angel=0.2"), "did you mean angle"),
        ("", "", ("--goal", "0.2"), "NAME=NUMBER"),
        ("(0.1, 0.7)", "(0.1, 0.9)", (), "Train it again"),
        ("(0.1, 0.7)", "(0.7, 0.1)", (), "line 16: goal.angle"),
        ("seconds=SECONDS", "start='ball'", (), "Choose from: flat, wheel"),
        ("seconds=SECONDS", "name='wave'", (), "another name"),
        ("TASK =", "reward =", (), "has no TASK"),
        ("step.angles[:, 7] > 1.0", "step.angles > 1.0", (), "true or false for each"),
    ],
)
def test_a_mistake_is_named(ouro, tmp_path, old, new, options, message):
    (tmp_path / "nod.py").write_text(NOD.replace(old, new) if old else NOD)
    code, _, err = ouro("evaluate", "nod.py", "--policy", "made.npz", "--builds", 2, *options)
    assert code == 1 and message in err


def test_a_reward_of_ones_own_gets_no_teacher(tmp_path):
    pytest.importorskip("stable_baselines3", reason="the train extra is not installed")
    from ouro_policy.learning.trainer import Trainer

    (tmp_path / "still.py").write_text("def reward(step):\n    return -abs(step.speed)")
    run = TrainingRun(tmp_path, RunSettings(task="crawl", envs=2))
    ours, theirs = (Trainer(run, Repertoire(custom=each), 1) for each in (None, "still.py"))
    assert (
        "imitates our scripted gait" in ours.origin and theirs.origin == "It starts from nothing."
    )
    assert theirs.recipe.log_std > ours.recipe.log_std + 2  # so that it explores


def test_links_and_contacts_are_mujocos():
    shutil.copy(ROOT / "examples/rear.py", "rear.py")
    episodes = Episodes(Repertoire(behavior="rear.py").task(), 4, 1)
    episodes.reset(range(4), range(4), Conditions())
    for _ in range(75):
        step = episodes.step(np.tile(cobra(1.0) / 0.8, (4, 1))).step
    batch = episodes.robots._shards[0].batch
    for row in range(4):
        model = batch.get_model(row)
        data = mujoco.MjData(model)
        data.qpos = batch.qpos[row]
        mujoco.mj_forward(model, data)
        assert step.head[row] == pytest.approx(data.site("head").xpos)
        assert step.links[row, 3] == pytest.approx(data.geom("s3_shell").xpos)
        on_floor = {model.geom_bodyid[b] - 1 for a, b in data.contact.geom if a == 0}
        assert on_floor and on_floor <= set(np.flatnonzero(step.touching[row]))
        assert not step.touching[row, 6:].any()


def test_only_a_task_of_ones_own_takes_a_goal():
    with pytest.raises(OuroError, match="--velocity"):
        Repertoire().aim("speed=0.3")
