import json
import signal
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("stable_baselines3", reason="the train extra is not installed")

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ouro_core import OuroError
from ouro_core.profile import RobotProfile
from ouro_policy import Policy
from ouro_policy.learning import runs
from ouro_policy.learning.curves import Curves
from ouro_policy.learning.keeping import Standing, is_better, keep_the_better
from ouro_policy.learning.runs import RunSettings, TrainingRun, held, new_folder
from ouro_policy.learning.trainer import Trainer
from ouro_policy.scoring.compare import difference
from ouro_policy.tasks.recipe import Budget
from support.disks import full_disk
from support.processes import ROOT, wait_until

SMALL = ("--envs", 16, "--threads", 1, "--no-teacher")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_run_trains_logs_and_is_never_overwritten(ouro, tmp_path):
    code, out, err = ouro("train", "roll", "--steps", 2048, *SMALL, "--json")
    assert code == 0 and json.loads(out)["steps"] == 2048
    assert all(column in err for column in ("distance", "current", "latched", "length"))
    policy = Policy.load("runs/roll-1")
    assert policy.training["command"] == "ouro train roll --envs 16 --steps 2048 --no-teacher"
    assert EventAccumulator("runs/roll-1").Reload().Scalars("episode/current")

    code, _, err = ouro("train", "roll", "--out", "runs/roll-1")
    assert code == 1 and "already exists" in err
    assert ouro("train", "roll", "--steps", 2048, *SMALL)[0] == 0
    assert np.array_equal(Policy.load("runs/roll-2").actor[0][0], policy.actor[0][0])

    assert "keeps its --seed" in ouro("train", "roll", "--resume", "--seed", 4)[2]
    assert "no bite run" in ouro("train", "bite", "--resume")[2]
    (tmp_path / "runs/roll-1/checkpoint.pt").write_bytes(b"junk")
    assert "is damaged" in ouro("train", "roll", "--resume", "runs/roll-1")[2]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
@pytest.mark.slow
def test_a_stopped_run_resumes_where_it_was(ouro, start, tmp_path, how):
    run = start("train", "roll", *SMALL)
    run.expect("distance")
    assert "still training" in ouro("train", "roll", "--resume")[2]
    if how == signal.SIGKILL:
        wait_until((tmp_path / "runs/roll-1/policy.npz").exists)
    assert run.stop(how) != 0 and "Traceback" not in run.output
    before = Policy.load("runs/roll-1")
    steps = before.training["steps"]
    assert steps > 0
    code, out, _ = ouro("train", "roll", "--resume", "--steps", steps + 512, "--json")
    assert code == 0 and json.loads(out)["steps"] == steps + 512
    change = np.abs(Policy.load("runs/roll-1").actor[0][0] - before.actor[0][0]).max()
    assert 0 < change < 0.05


def test_the_default_roll_says_that_it_has_a_teacher_and_rolls_at_once(ouro):
    code, out, _ = ouro("train", "roll", "--steps", 2048, "--threads", 1)
    assert code == 0 and "first imitates our scripted gait" in out
    options = ("--builds", 6, "--threads", 1, "--json")
    score = json.loads(ouro("evaluate", "roll", "--policy", "runs/roll-1", *options)[1])
    assert np.median([run["distance"] for run in score["runs"]]) > 3.9 and score["latched"] == 6


def test_runs_that_start_together_get_a_folder_each(tmp_path):
    with new_folder("roll") as first, new_folder("roll") as second:
        assert (first.name, second.name) == ("roll-1", "roll-2")
        with pytest.raises(OuroError, match="still training"), new_folder("roll", first):
            pass


def test_of_two_runs_on_one_new_folder_only_one_succeeds(ouro, monkeypatch):
    """The other starts and finishes just as this one has found the folder empty."""
    command = ("train", "roll", "--out", "mine", "--steps", 512, *SMALL)

    def held_late(folder):
        monkeypatch.setattr(runs, "held", held)
        assert ouro(*command, "--seed", 1)[0] == 0
        return held(folder)

    monkeypatch.setattr(runs, "held", held_late)
    code, _, err = ouro(*command, "--seed", 2)
    assert code == 1 and "already exists" in err
    assert Policy.load("mine").training["seed"] == 1


def test_resuming_replaces_no_policy_that_the_run_did_not_write(ouro):
    assert ouro("train", "roll", "--out", "mine", "--steps", 512, *SMALL)[0] == 0
    Policy.load("roll").save("mine/policy.npz")
    code, _, err = ouro("train", "roll", "--resume", "mine")
    assert code == 1 and "--force" in err and Policy.load("mine").training["steps"] > 512
    assert ouro("train", "roll", "--resume", "mine", "--force")[0] == 0
    assert Policy.load("mine").training["steps"] == 512


def test_a_full_disk_is_named_and_the_run_resumes_afterwards(ouro, tmp_path):
    RobotProfile(latency_s=0.04).save(tmp_path / "robot.json")
    command = ("train", "roll", "--robot", "robot.json", *SMALL)
    code, out, _ = ouro(*command, "--out", "my run", "--steps", 512)
    assert code == 0 and "--policy 'my run/policy.npz' --robot robot.json" in out
    before = (tmp_path / "my run/checkpoint.pt").read_bytes()
    with full_disk(50_000):
        code, _, err = ouro(*command, "--resume", "my run", "--steps", 1024)
    assert code == 1 and "checkpoint.pt: cannot write it" in err
    assert (tmp_path / "my run/checkpoint.pt").read_bytes() == before
    assert ouro(*command, "--resume", "my run")[0] == 0
    assert Policy.load("my run").training["steps"] == 1024


def test_a_run_does_not_resume_in_a_world_that_has_changed(ouro, tmp_path):
    (tmp_path / "world.json").write_text('{"version": 2, "battery": {"charge": 0.9}}')
    assert ouro("train", "roll", "--world", "world.json", "--steps", 512, *SMALL)[0] == 0
    (tmp_path / "world.json").write_text('{"battery": {"charge": 0.9},\n "version": 2}')
    assert ouro("train", "roll", "--resume")[0] == 0
    (tmp_path / "world.json").write_text('{"version": 2, "battery": {"charge": 0.2}}')
    code, _, err = ouro("train", "roll", "--resume", "--steps", 1024)
    assert code == 1 and "world.json has changed" in err


def test_curves_that_cannot_be_written_say_so(tmp_path):
    with pytest.raises(OuroError, match="cannot write it"):
        Curves(tmp_path / "gone").write({"episode/distance": 1.0}, {"episode/distance": ()})


def test_the_published_recipe_has_the_published_settings(tmp_path):
    ppo = Trainer(
        TrainingRun(tmp_path, RunSettings(task="roll", recipe="published")), threads=1
    ).ppo
    assert (ppo.n_envs, ppo.n_envs * ppo.n_steps, ppo.batch_size, ppo.n_epochs) == (9, 8190, 512, 6)
    assert (ppo.gamma, ppo.gae_lambda, ppo.ent_coef, ppo.target_kl) == (0.98, 0.95, 0.002, None)
    assert ppo.lr_schedule(1.0) == ppo.lr_schedule(0.0) == 3e-4
    assert ppo.policy.net_arch == [128, 128] and ppo.observation_space.shape == (66,)
    assert ppo.policy.log_std.tolist() == pytest.approx([-0.7] * 8)


@pytest.mark.parametrize("task", ["roll", "bite", "crawl"])
@pytest.mark.slow
def test_init_starts_from_a_policy(ouro, task):
    assert ouro("train", task, "--init", task, "--steps", 512, *SMALL)[0] == 0
    observations = np.random.default_rng(0).uniform(-0.3, 0.3, (50, 66))
    observations[:, 13::22] = task == "roll"
    names = task, f"runs/{task}-1/fine_tuned.npz"
    before, after = (Policy.load(name).act(observations) for name in names)
    assert 0 < np.abs(after - before).mean() < 0.1


@pytest.mark.parametrize("spoilt", ["policy", "initial"])
def test_fine_tuning_keeps_the_better_policy(tmp_path, spoilt):
    run, shipped = TrainingRun(tmp_path, RunSettings(task="roll")), Policy.load("roll")
    still = replace(shipped, actor=[(0 * weights, 0 * bias) for weights, bias in shipped.actor])
    for name in ("policy", "initial"):
        (still if name == spoilt else shipped).save(getattr(run, name))
    choice = keep_the_better(run, steps=512, threads=1)
    assert choice.kept == ("initial" if spoilt == "policy" else "fine_tuned")
    assert np.array_equal(Policy.load(tmp_path).actor[0][0], shipped.actor[0][0])
    assert Policy.load(run.fine_tuned).actor[0][0].any() == (spoilt == "initial")
    # On the first of these builds, the shipped policy usually needs a nudge.
    bad, good = sorted((choice.initial, choice.fine_tuned), key=lambda standing: standing.mean)
    assert (bad.failures, good.failures) == (choice.builds, 0) and good.worst > 3.3


@pytest.mark.slow
def test_fine_tuning_decides_under_the_safety_rules_unless_as_published(ouro, tmp_path):
    RobotProfile(strength=[0.5] * 8).save(tmp_path / "weak.json")
    command = ("train", "roll", "--init", "roll", "--robot", "weak.json", "--steps", 512, *SMALL)
    default, published = (
        json.loads(ouro(*command, *options, "--json")[1])["comparison"]
        for options in ([], ["--as-published"])
    )
    assert (default["world"], default["initial"]["failures"]) == ("realistic", 4)
    assert published["world"] == "reference" and published["initial"]["failures"] <= 1


def test_a_better_mean_does_not_excuse_a_worse_robot():
    before = Standing(mean=3.0, worst=1.65, failures=0)
    assert Standing(4.0, 1.6, 0).is_as_safe_as(before)
    assert not Standing(4.0, 0.75, 0).is_as_safe_as(before)
    assert not Standing(4.0, 2.0, 1).is_as_safe_as(before)


def test_a_better_mean_within_the_noise_is_no_gain():
    before, sound = np.array([3.0, 4.0, 2.0, 3.5] * 5), [True] * 20
    same, fewer_failures = difference(sound, sound), difference([False] * 10 + [True] * 10, sound)
    lucky = difference(before, before + np.array([0.9, -0.6, 0.5, -0.5] * 5))
    steady = difference(before, before + np.array([0.02, 0.03, 0.01, 0.02] * 5))
    assert lucky.mean > steady.mean and is_better(steady, same) and not is_better(lucky, same)
    assert is_better(lucky, fewer_failures)
    assert not is_better(difference(before, 0.9 * before), fewer_failures)


def test_init_refuses_another_tasks_policy_and_leaves_no_run(ouro, tmp_path):
    assert "names a bite policy" in ouro("train", "roll", "--init", "bite")[2]
    assert not (tmp_path / "runs").exists()


def test_a_diverged_step_is_never_trained_on(tmp_path):
    trainer = Trainer(
        TrainingRun(tmp_path, RunSettings(task="roll", steps=512, envs=16, teacher=False)),
        threads=1,
    )
    env, calls = trainer.env, iter(range(1000))
    sound_step = env.step_wait

    def poisoned_step():
        if next(calls) == 5:
            env.episodes.robots._shards[0].batch.qvel[3] = np.nan
        return sound_step()

    env.step_wait = poisoned_step
    progress = []
    trainer.train(progress.append)
    assert progress[-1].divergences == 1
    assert sum(len(batch.actions) for batch in trainer.ppo.rollout_buffer.get(128)) == 511
    trainer.policy().check()


def test_the_price_of_current_follows_the_budget():
    budget = Budget(2.0, start_price=0.3)
    over, under = (budget.next_price(0.3, np.full(1000, amperes)) for amperes in (2.5, 1.5))
    assert under < 0.3 < over
    assert replace(budget, rate=1.0).next_price(0.3, np.full(9, 6.0)) == budget.highest_price


def test_the_bite_holds_a_plain_wheel_whenever_the_latch_is_closed():
    policy, observations = Policy.load("bite"), np.random.default_rng(0).uniform(-4, 4, (50, 66))
    observations[:, 57] = 1
    angles = policy.centre + policy.scale * policy.act(observations)
    assert np.degrees(angles) == pytest.approx(40, abs=0.01)


@pytest.mark.slow
def test_a_learners_file_trains_and_runs_only_when_named(ouro, start, probe, tmp_path):
    mine = tmp_path / "mine.py"
    mine.write_text((ROOT / "examples/my_task.py").read_text() + "\nopen('ran', 'w').close()\n")
    assert ouro("train", "roll", "--custom", mine, "--steps", 512, *SMALL)[0] == 0
    assert Policy.load("runs/roll-1").observation_size == 3 * 14
    (tmp_path / "ran").unlink()

    code, _, err = ouro("evaluate", "roll", "--policy", "runs/roll-1")
    assert code == 1 and "run only when you name it" in err and not (tmp_path / "ran").exists()
    settings = ("policy:=runs/roll-1", "custom:=mine.py", "duration:=1", "viewer:=none")
    run = start("launch", "sim_roll", *settings, probe.argument)
    assert run.finish() == 0 and "obeying policy" in run.output and (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "neither reward"),
        ("def reward(step:\n", "SyntaxError"),
        ("\ndef reward(step):\n    return step.sped", "line 3: AttributeError"),
        ("def reward(step):\n    return step.action", "one number for each of the 16 robots"),
        ("def frame(sensed):\n    return sensed.mid_gyro * float('nan')", "NaN"),
    ],
)
def test_a_learners_mistake_is_named(ouro, tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    code, _, err = ouro("train", "roll", "--custom", "mine.py", "--steps", 512, *SMALL)
    assert code == 1 and message in err
