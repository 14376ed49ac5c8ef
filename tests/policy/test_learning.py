"""What a task says to training: terms, metrics, teachers, terrain, and the engine that it needs."""

import json
import math
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest

pytest.importorskip("stable_baselines3", reason="the train extra is not installed")

import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ouro_core import OuroError
from ouro_core.body_state import Start
from ouro_core.stop_rules import CURRENT_LIMIT
from ouro_policy import Policy, Task
from ouro_policy.environments.episodes import Episodes
from ouro_policy.learning import engines
from ouro_policy.learning import trainer as training
from ouro_policy.learning.adaptation import FIRST_DIFFICULTY
from ouro_policy.learning.curves import Curves, plot_curves
from ouro_policy.learning.networks import actor_of
from ouro_policy.learning.runs import RunSettings, TrainingRun
from ouro_policy.learning.search import search
from ouro_policy.learning.trainer import Trainer
from ouro_policy.policy import blank_policy
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import Bench, run_attempts, unaided
from ouro_policy.scoring.overload import has_margin, peak_currents
from ouro_policy.tasks import TASKS, gaits
from ouro_policy.tasks.recipe import FastSettings
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC

STEP = '[{"kind": "step", "at_m": 0.5, "height_m": 0.04}]'


@pytest.fixture(autouse=True)
def task_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # The loader's own change is then undone.

    def write(arguments):
        imports = "import numpy as np\nfrom ouro_policy import Task\n"
        (tmp_path / "mine.py").write_text(f"{imports}TASK = Task({arguments})\n")

    return write


def trainer_of(tmp_path, **settings):
    run = TrainingRun(tmp_path, RunSettings(task="mine", **settings))
    return Trainer(run, Repertoire(behavior="mine.py"), 1)


def score(ouro, builds):
    options = ("--policy", "runs/mine-1", "--builds", builds, "--threads", 1, "--json")
    return json.loads(ouro("evaluate", "mine.py", *options)[1])


def test_terms_and_metrics_are_shown_logged_plotted_and_scored(ouro, task_file):
    task_file(
        'seconds=0.2, reward={"one": lambda s: 1 + 0 * s.time, "late": lambda s: -s.time}, '
        'metrics={"tenths": lambda s: 10 * s.time}'
    )
    options = ("--network", 24, 16, "--learning-rate", 0.01, "--exploration", 0.2, "--threads", 1)
    code, out, err = ouro("train", "mine.py", "--steps", 4096, *options, "--json")
    last = json.loads(out)
    assert code == 0 and (last["steps"], last["engine"]) == (4096, "mujoco")
    assert last["terms"] == pytest.approx({"one": 1, "late": -0.11, "current limit": 0})
    assert last["metrics"] == pytest.approx({"tenths": 1.1}) and "tenths" in err and "fast" in err
    events = EventAccumulator("runs/mine-1").Reload()
    assert events.Scalars("reward/late")[-1].value == pytest.approx(-0.11)
    assert events.Scalars("metric/tenths")
    assert events.Scalars("train/learning_rate")[0].value == pytest.approx(0.01)
    assert events.Scalars("train/std")[0].value == pytest.approx(0.2, rel=0.2)
    with Image.open("runs/mine-1/curves.png") as picture:
        assert np.array(picture).std() > 10
    assert [len(bias) for _, bias in Policy.load("runs/mine-1").actor] == [24, 16, 8]
    (run,) = score(ouro, 1)["runs"]
    assert run["metrics"]["tenths"] == pytest.approx(1.1)
    assert run["terms"] == pytest.approx({"one": 10, "late": -1.1})
    assert (
        "keeps its --learning-rate" in ouro("train", "mine.py", "--resume", *options[3:4], 0.1)[2]
    )


def test_curves_are_plotted_though_a_kill_cut_their_file_short(tmp_path):
    curves = Curves(tmp_path)
    for step in range(3):
        curves.write({"episode/distance": step}, {"episode/distance": ()}, step)
    (events,) = tmp_path.glob("events*")
    whole = events.read_bytes()
    events.write_bytes(whole[:-9])
    plot_curves(tmp_path, tmp_path / "cut.png")
    events.write_bytes(whole)
    plot_curves(tmp_path, tmp_path / "whole.png")
    assert (tmp_path / "cut.png").read_bytes() != (tmp_path / "whole.png").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("reward={}", "has no terms"),
        ('reward={"a": 1.0}', "reward.a: must be a function"),
        ('reward={"a": lambda s: s.angles}', "a() in mine.py returned the shape"),
        ('reward=lambda s: s.time, metrics={"distance": abs}', "is shown already"),
        ('reward=lambda s: s.time, teacher="me"', 'or "search"'),
        ("reward=lambda s: s.time, teacher=lambda s: s.time", "Return 8 actions"),
        ('reward=lambda s: s.time, teacher="search", frame=lambda s: s.mid_gyro', "keeps time by"),
        ("reward=lambda s: s.time, curriculum=lambda s: s.tipped", "needs terrain"),
        ('reward=lambda s: s.time, terrain=[{"kind": "moat"}]', "moat"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_run(ouro, task_file, tmp_path, arguments, message):
    task_file(arguments)
    code, _, err = ouro("train", "mine.py", "--steps", 512, "--envs", 8, "--threads", 1)
    assert code == 1 and message in err and not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"reward": TASKS["crawl"].recipes["quick"].reward}, None),  # It only charges for drift.
        ({"reward": lambda s: -abs(s.head[:, 2] - 0.001) - abs(s.head[:, 0])}, None),
        ({"start": "back"}, None),
        ({"start": "side"}, "out of the upright plane"),
        ({"ends_when_tipped": False}, "after tipping"),
        ({"reward": lambda s: s.side_speed}, "sideways"),
        ({"reward": lambda s: -s.orientation[:, 2]}, "turning"),
        ({"reward": lambda s: 1.0 * s.tipped}, "leaning"),
    ],
)
def test_a_task_that_needs_the_third_dimension_is_found(arguments, reason):
    task = Task(**{"reward": lambda s: s.speed} | arguments)
    found = engines.third_dimension(task, Conditions(), "auto")
    assert reason in found if reason else found is None


def test_it_then_trains_in_mujoco_alone_is_told_so_and_goes_on_after_tipping(ouro, task_file):
    task_file('reward=lambda s: 1.0 * s.tipped, start="side", seconds=0.5')
    assert "is planar" in ouro("train", "mine.py", "--engine", "fast")[2]
    code, out, _ = ouro("train", "mine.py", "--steps", 256, "--envs", 8, "--threads", 1)
    assert code == 0 and "in MuJoCo alone" in out
    (run,) = score(ouro, 1)["runs"]
    assert (run["outcome"], run["return"]) == ("completed", 25) and run["current"] > 0.3


@pytest.mark.parametrize(
    "frame", ["", ", frame=lambda s: np.hstack([s.previous_action[:, ::-1], s.mid_gyro])"]
)
def test_the_saved_policy_acts_as_the_smoothed_network_did(task_file, tmp_path, frame):
    task_file(f'reward=lambda s: s.speed, goal={{"a": (0, 1)}}{frame}')
    trainer = trainer_of(tmp_path, envs=8)
    trainer.ppo.policy.action_net.weight.data *= 100
    policy, seen = trainer.policy(), trainer.env.reset()
    for _ in range(10):
        expected = policy.act(seen[:, : policy.observation_size])
        seen = trainer.env.step(
            trainer.ppo.policy.mean_action(torch.tensor(seen)).detach().numpy()
        )[0]
        assert trainer.env.outcome.step.action == pytest.approx(expected, abs=1e-5)
    assert np.abs(expected).max() > 0.3 and trainer.recipe.smoothing > 0


def test_the_batched_rollout_is_what_the_library_would_compute(task_file, tmp_path):
    task_file("reward=lambda s: s.speed, seconds=0.1")
    trainer = trainer_of(tmp_path, envs=8, steps=256, learning_rate=1e-7)
    trainer.train(lambda _: None)
    (batch,) = trainer.ppo.rollout_buffer.get()
    values, log_probs, _ = trainer.ppo.policy.evaluate_actions(batch.observations, batch.actions)
    assert values.detach().numpy()[:, 0] == pytest.approx(batch.old_values.numpy(), abs=1e-3)
    assert log_probs.detach().numpy() == pytest.approx(batch.old_log_prob.numpy(), abs=1e-3)


@pytest.mark.parametrize(("size", "limits"), [(1, True), (1000, True), (1, False)])
def test_nearing_the_limit_costs_more_than_any_reward_pays(task_file, tmp_path, size, limits):
    task_file(f"reward=lambda s: {size} * s.current, limits_current={limits}, seconds=3")
    env = trainer_of(tmp_path, envs=8).env
    env.adaptation.progress = 1.0
    for step in range(150):
        env.step(np.full((8, 8), 4.0 if step // 5 % 2 else -4.0))
    figures = env.figures()
    assert figures["episode/overloaded"] == 1 and figures["reward/reward"] > 3 * size
    assert (figures["episode/reward"] < 0) == limits


@pytest.mark.parametrize(("turn", "overloads"), [(0.06, False), (0.14, True)])
def test_a_trial_finds_what_safety_stops(task_file, turn, overloads):
    """The policy swings each pair of joints round a circle, by `turn` at each step."""
    task_file("reward=lambda s: s.speed, seconds=2.5")
    swing = np.kron(np.eye(4), [[1.03, turn], [-turn, 1.03]]) @ np.eye(66)[-8:]
    task = Repertoire(behavior="mine.py").task()
    policy = replace(blank_policy(task, "mine.py"), actor=((swing, np.full(8, 0.02)),))
    policy.save("swing.npz")
    peaks = peak_currents(policy, task, Conditions(REALISTIC), 500, 1, "fast")
    create = unaided(Repertoire("swing.npz", behavior="mine.py"), "mine")
    stops = [each.safety_stop for each in run_attempts(Bench(4, threads=1), task, create)]
    assert (peaks > CURRENT_LIMIT).tolist() == stops == [overloads] * 4 and peaks.min() > 1


def test_a_margin_needs_few_builds_near_the_limit_and_none_over_it():
    assert has_margin(np.r_[3.0, [2.5] * 199]) and not has_margin(np.r_[[3.0] * 3, [2.5] * 197])
    assert not has_margin(np.r_[3.2, [2.5] * 199])


@pytest.fixture
def short_runs(monkeypatch):
    """Make default runs tiny, and return the trials' results, for a test to fill in."""
    recipe, trials = training._recipe, []
    fast = FastSettings(4096, envs=64)
    monkeypatch.setattr(
        training, "_recipe", lambda *given: replace(recipe(*given), fast=fast, finishing_steps=0)
    )
    monkeypatch.setattr(training, "_MIN_FAST_EXTENSION_STEPS", 0)
    monkeypatch.setattr(training, "peak_currents", lambda *_: np.array([trials.pop(0)]))
    monkeypatch.setattr(training, "plot_curves", lambda *_: None)
    return trials


@pytest.mark.parametrize(
    ("task", "options", "peaks", "code", "steps", "message"),
    [
        ("", (), [3.2, 3.0, 2.8], 0, 6144, "so training goes on"),
        ("", (), [3.2] * 5, 1, 8192, "on 1 of 1 builds, though training went on 4 times"),
        ("", ("--steps", 4096), [3.2], 0, 4096, "Without --steps"),
        (", limits_current=False", (), [3.2], 0, 4096, "opts out"),
    ],
)
def test_a_run_goes_on_until_its_policy_holds_the_current(
    ouro, task_file, short_runs, task, options, peaks, code, steps, message
):
    task_file(f"reward=lambda s: s.speed, seconds=0.1{task}")
    short_runs += peaks
    found, _, err = ouro("train", "mine.py", *options, "--threads", 1)
    assert found == code and message in err and not short_runs
    assert Policy.load("runs/mine-1").training["steps"] == steps
    resumed = Trainer(TrainingRun.open(Path("runs/mine-1")), Repertoire(behavior="mine.py"), 1)
    assert (resumed.recipe.steps, resumed.adaptation.extensions) == (steps, len(peaks) - 1)


def test_from_nothing_exploration_keeps_its_schedule_and_a_goal_learns_faster(task_file, tmp_path):
    task_file('reward=lambda s: -s.current, goal={"a": (0, 1)}, seconds=0.1')
    run = trainer_of(tmp_path, envs=8, steps=256)
    network = run.ppo.policy
    network.log_std.data -= 2
    run.train(lambda _: None)
    assert network.log_std.tolist() == pytest.approx([run.recipe.log_std] * 8, abs=0.05)

    weights = actor_of(network)[0].weight
    before = weights.detach().clone()
    network.optimizer.state.clear()
    network.optimizer.zero_grad()
    weights.sum().backward()
    network.optimizer.step()
    *frames, goal = (before - weights.detach())[0].tolist()
    assert goal == pytest.approx(10 * np.mean(frames), rel=0.01) and goal > 0


@pytest.mark.parametrize(("passes", "level"), [(True, 1.0), (False, 0.05)])
def test_a_curriculum_follows_the_share_that_passes(task_file, tmp_path, passes, level):
    task_file(
        f"reward=lambda s: s.speed, terrain={STEP}, seconds=0.04, "
        f"curriculum=lambda s: (s.time > 0) == {passes}"
    )
    env = trainer_of(tmp_path, envs=8).env

    def heights():
        return [build.ground.height(1.0) for build in env.episodes.robots.builds.values()]

    assert max(heights()) == pytest.approx(0.04 * FIRST_DIFFICULTY)
    for _ in range(16):
        env.step(np.zeros((8, 8)))
    assert max(heights()) == pytest.approx(0.04 * level) and min(heights()) >= 0.02 * level


def test_a_reward_sees_the_terrain_as_mujoco_does():
    """A stiff strap lies with its tail on the floor, and its front on the edge of a step."""
    terrain = [{"kind": "step", "at_m": 0.1, "height_m": 0.03}]
    task = Task(reward=lambda s: s.height, terrain=terrain, start=Start(angles=[0.01] * 8))
    episodes = Episodes(task, 4, 1)
    episodes.reset(range(4), range(4), Conditions())
    for _ in range(25):
        step = episodes.step(np.zeros((4, 8))).step
    over_step = step.links[..., 0] > 0.1
    assert step.above_ground(step.links) == pytest.approx(step.links[..., 2] - 0.03 * over_step)
    assert step.above_ground(step.head) == pytest.approx(step.head[:, 2] - 0.03)
    assert step.height == pytest.approx(episodes.robots.state.centre[:, 2])
    on_edge = np.abs(step.links[..., 0] - 0.1) < 0.024
    assert step.touching[:, 0].all() and not step.touching[:, 4:6].any()
    assert (step.touching & (on_edge | over_step)).any(axis=1).all()
    with pytest.raises(OuroError, match="angles"):
        Task(reward=lambda s: s.height, start=Start(angles=[0.0]))


@pytest.mark.slow
def test_a_policy_copies_a_teacher_that_is_a_function(ouro, task_file):
    task_file(
        'goal={"angle": (0.1, 0.7)}, seconds=1, teacher=lambda s: s.goal / 0.8 * np.eye(8)[7], '
        "reward=lambda s: -abs(s.angles[:, 7] - s.goal[:, 0])"
    )
    code, out, _ = ouro("train", "mine.py", "--steps", 512, "--envs", 16, "--threads", 1)
    assert code == 0 and "imitates the task's teacher" in out
    env, policy = gymnasium.make("ouro_policy:Ouro-v0", task="mine.py"), Policy.load("runs/mine-1")
    for angle in (0.2, 0.6):
        observation, _ = env.reset(seed=0, options={"goal": {"angle": angle}})
        for _ in range(20):
            observation, *_ = env.step(action := policy.act(observation))
        assert action == pytest.approx(angle / 0.8 * np.eye(8)[7], abs=0.05)


@pytest.mark.slow
def test_the_search_finds_a_gait_for_the_tasks_own_reward():
    """The reward pays for wagging the head, which no pose can earn."""
    task = Task(reward=lambda s: abs(s.action - s.previous_action)[:, 7] - s.jerk / 2, seconds=1)
    earned = []
    numbers = search(
        gaits.STRIDES, task, Conditions(REALISTIC), 12, threads=1, on_generation=earned.append
    )
    episodes = Episodes(task, 8, 1)
    with closing(episodes.robots):
        episodes.reset(range(8), range(8), Conditions(REALISTIC))
        teacher = gaits.stride(numbers)
        rewards = [episodes.step(teacher(episodes.frames.observations())).reward for _ in range(50)]
    assert np.mean(rewards) > earned[0] + 0.02 and math.exp(numbers[0]) > 0.5
