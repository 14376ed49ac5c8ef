import json
import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

from ouro_bringup.cli.policy.scoring import count
from ouro_core import OuroError
from ouro_core.profile import RobotProfile
from ouro_description.body import WHEEL_ANGLE
from ouro_policy import Policy
from ouro_policy.behaviors.parts import Scripted
from ouro_policy.behaviors.roll import Roll
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import Attempt, Bench, run_attempts
from ouro_policy.scoring.stress import STRESSES
from ouro_policy.tasks import TASKS
from ouro_sim.model import instrumented_model
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC, REFERENCE


@pytest.fixture
def figures(ouro):
    def run(*arguments):
        code, out, err = ouro(*arguments, "--json")
        assert code == 0, err
        return json.loads(out)

    return run


def typical(score, key):
    """The median run. About one wheel in a hundred never starts, and which one is chance."""
    return np.median([run[key] for run in score["runs"]])


def test_shipped_roll_beats_the_published_one(figures):
    score = figures("evaluate", "roll", "--builds", 8, "--seed", 1000, "--as-published")
    assert (score["world"], score["safety"], score["latched"]) == ("reference", False, 8)
    assert typical(score, "distance") > 4.1 and typical(score, "current") < 2.05
    assert sum(run["distance"] > 3.5 for run in score["runs"]) >= 7


def test_by_default_it_scores_what_a_robot_would_do_and_lists_each_run(figures):
    score = figures("evaluate", "roll", "--builds", 8, "--seed", 1000)
    assert (score["world"], score["safety"]) == ("realistic", True)
    assert typical(score, "distance") > 4.3 and typical(score, "current") < 2.2
    runs = score["runs"]
    assert [run["seed"] for run in runs] == list(range(1000, 1008))
    completed = [run["metrics"] for run in runs if run["outcome"] == "completed"]
    assert len(completed) == 8 - score["gave_up"] >= 7
    for key in ("distance", "current", "return"):
        assert np.mean([run[key] for run in runs]) == pytest.approx(score[f"{key}_mean"])
    assert all(metrics["seconds"] == 8 and metrics["latched"] for metrics in completed)


def test_weak_servos_score_the_safety_stop_that_they_would_meet(figures, ouro, tmp_path):
    RobotProfile(strength=[0.5] * 8).save(tmp_path / "weak.json")
    command = ("evaluate", "roll", "--builds", 3, "--robot", tmp_path / "weak.json")
    score = figures(*command)
    assert score["safety_stops"] == 3 and score["distance_mean"] < 1.5
    assert {run["outcome"] for run in score["runs"]} == {"safety stop"}
    assert all(" A" in run["reason"] for run in score["runs"])
    assert typical(figures(*command, "--as-published"), "distance") > 3.4


@pytest.mark.parametrize("command", ["evaluate roll", "stress", "limits", "demo"])
@pytest.mark.parametrize(
    ("options", "world", "safety"),
    [
        ("", REALISTIC, True),
        ("--world realistic --safety", REALISTIC, True),
        ("--world reference", REFERENCE, True),
        ("--no-safety", REALISTIC, False),
        ("--as-published", REFERENCE, False),
    ],
    ids=["default", "spelled out", "reference", "no safety", "as published"],
)
def test_every_command_has_the_same_conditions(ouro, monkeypatch, command, options, world, safety):
    def stop_at_the_first_build(self, sim, behavior, task, safety):
        raise OuroError(f"{sim.conditions.world} {safety}")

    monkeypatch.setattr(Attempt, "__init__", stop_at_the_first_build)
    assert f"{world} {safety}" in ouro(*command.split(), *options.split(), "--builds", 1)[2]


def test_published_figures_stand_only_beside_their_own_conditions(ouro):
    command = ("evaluate", "crawl", "--builds", 1)
    out = ouro(*command)[1]
    assert "realistic world, safety on" in out and "0.19 m" not in out and "--as-published" in out
    assert "0.19 m" in ouro(*command, "--as-published")[1]
    for other in (["--safety"], ["--world", "realistic"]):
        code, _, err = ouro(*command, "--as-published", *other)
        assert code == 1 and "Drop it" in err


@pytest.fixture
def stuck(tmp_path):
    """A policy that leans once, and then holds still."""
    shipped, lean = Policy.load("roll"), 0.5 * np.cos(2 * WHEEL_ANGLE * np.arange(8))
    replace(shipped, actor=((np.zeros((8, 66)), lean),)).save(tmp_path / "stuck.npz")
    return tmp_path / "stuck.npz"


def test_a_stuck_wheel_is_nudged_but_gets_no_score_for_it(figures, stuck):
    nudged = run_attempts(Bench(4), TASKS["roll"], partial(Repertoire(stuck).create, "roll"))
    assert 0.2 < np.mean([attempt.distance for attempt in nudged]) < 1.5
    for command in ("evaluate", "demo"):
        score = figures(command, "roll", "--policy", stuck, "--builds", 4)
        assert abs(score["distance_mean"]) < 0.05 and score["gave_up"] == 4


def test_a_wheel_that_does_not_lean_is_not_nudged():
    class Round:
        gain = 1.0

        def step(self, sample):
            return np.full(8, WHEEL_ANGLE)

    bench = Bench(1, conditions=Conditions(randomize=False))
    (attempt,) = run_attempts(bench, TASKS["roll"], partial(Roll, Round))
    assert "does not get going" in str(attempt.loop.ending) and abs(attempt.distance) < 0.05


def test_what_our_crouch_rolls_is_not_the_policys(figures, stuck, tmp_path):
    (tmp_path / "shoved.json").write_text('{"version": 1, "shove": {"force_n": 1.4}}')
    options = ("--policy", stuck, "--builds", 4, "--world", tmp_path / "shoved.json")
    score = figures("evaluate", "roll", *options)
    assert score["crouched_distance_mean"] > 0.3 and abs(score["distance_mean"]) < 0.15


def test_soft_wheels_start_uphill():
    """The policy alone may come to rest on its first lean on these builds."""
    create = partial(Repertoire().create, "roll")
    task = replace(TASKS["roll"], seconds=4.0)
    for seed in (20695, 40054):
        assert run_attempts(Bench(1, seed), task, create)[0].distance > 0.8


def test_shipped_bite_latches_and_then_relaxes(figures):
    score = figures("evaluate", "bite", "--builds", 8)
    assert score["latched"] == 8 and score["hold_current_mean"] < 0.95


def test_a_bite_that_never_closes_is_no_completed_run(figures):
    runs = figures("evaluate", "bite", "--policy", "scripted", "--builds", 6, "--no-safety")["runs"]
    outcomes = {(run["outcome"], run["metrics"]["latched"]) for run in runs}
    assert outcomes == {("completed", 1), ("not latched", 0)}


def test_shipped_crawl_beats_the_wave(figures):
    learned = figures("evaluate", "crawl", "--builds", 5)
    wave = figures("evaluate", "crawl", "--builds", 5, "--policy", "scripted")
    assert learned["distance_mean"] > max(0.72, 2 * wave["distance_mean"])
    assert learned["latched"] == learned["tipped"] == 0


@pytest.mark.parametrize("task", ["roll", "crawl"])
def test_a_score_is_what_ouro_run_does(figures, task):
    alone = figures("run", task, "--seed", 8, "--duration", 8, "--speed", 0)
    score = figures("evaluate", task, "--seed", 8, "--builds", 1)
    assert score["distance_mean"] == alone["distance"]
    assert score["current_mean"] == pytest.approx(alone["current_mean"], rel=0.02)


def test_a_flat_battery_is_a_safety_stop(figures, tmp_path):
    (tmp_path / "flat.json").write_text('{"version": 1, "battery": {"charge": 0}}')
    score = figures("evaluate", "roll", "--builds", 2, "--world", tmp_path / "flat.json")
    assert score["safety_stops"] == 2


def test_a_robot_profile_changes_the_builds(figures, tmp_path):
    RobotProfile(latency_s=0.3, slew_rad_s=1.0).save(tmp_path / "slow.json")
    slow = figures("evaluate", "roll", "--builds", 2, "--robot", tmp_path / "slow.json")
    assert slow["distance_mean"] < 1.2


def test_safety_ends_a_run_that_fights_itself():
    def squeeze():
        return Scripted(lambda _: np.full(8, 1.3))

    task = replace(TASKS["roll"], seconds=3.0)
    free, guarded = (run_attempts(Bench(1, safety=on), task, squeeze)[0] for on in (False, True))
    assert free.cause == "time up" and free.current() > 3.1
    assert guarded.safety_stop and guarded.cause == "current"


@pytest.mark.slow
def test_the_stress_table_has_the_published_rows(ouro):
    code, out, _ = ouro("stress", "--builds", 1, "--as-published")
    rows = [line for line in out.splitlines() if " A " in line]
    assert code == 0 and [row.split()[0] for row in rows[1::2]] == ["published"] * 13
    currents = [float(row.split(" A ")[0].split()[-1]) for row in rows[::2]]
    assert max(currents[1:3]) > np.median(currents) + 0.5  # Weak servos work nearer to their stall.


def test_the_battery_row_moves_the_centre_of_mass_outward():
    benches = Bench(1), STRESSES["battery 10 mm off centre"].applied_to(Bench(1))
    designs = (bench.conditions.ranges.design for bench in benches)
    centred, shifted = (instrumented_model(each).body("s3").ipos[1] for each in designs)
    assert shifted - centred == pytest.approx(-0.01 * 34 / 67)


@pytest.mark.slow
def test_only_open_nears_the_stops(figures):
    rows = {row["behavior"]: row for row in figures("limits", "--builds", 3, "--as-published")}
    assert [name for name, row in rows.items() if row["near_stop"]] == ["open"]
    assert math.degrees(rows["cobra"]["largest_angles"][5]) == pytest.approx(47, abs=6)


@pytest.mark.slow
def test_the_act_completes_under_the_safety_rules_and_is_filmed(figures, tmp_path):
    film = tmp_path / "act.gif"
    score = figures("demo", "--builds", 4, "--out", film)
    assert score["completed"] >= 3 and set(score["failures"]) <= {"roll: gave up"}
    assert score["roll_mean"] > 2.9 * score["completed"] / 4
    heights = []
    with Image.open(film) as image:
        for frame in (0, image.n_frames * 2 // 3):
            image.seek(frame)
            coloured = np.ptp(np.asarray(image.convert("RGB")), axis=2) > 60
            heights.append(coloured.any(axis=1).sum())
    assert heights[1] > 1.3 * heights[0] > 0  # a strap, and then a wheel


def test_any_behavior_or_policy_is_filmed(figures, ouro, tmp_path):
    options = ("--builds", 1, "--duration", 1, "--out", tmp_path / "film.gif")
    assert figures("demo", "cobra", *options)["behavior"] == "cobra"
    assert figures("demo", "drive", "--goal", "speed=-0.4", *options)["distance_mean"] < -0.1
    with Image.open(tmp_path / "film.gif") as film:
        assert film.n_frames == 25
    assert "would not use that roll policy" in ouro("demo", "wave", "--policy", "roll")[2]


def test_counts_carry_wilsons_interval():
    assert count(17, 20) == "17/20 (64-95 %)"
    assert count(0, 30) == "0/30 (0-11 %)"
