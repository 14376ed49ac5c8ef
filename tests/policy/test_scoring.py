import json
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ouro_bringup.cli.policy.scoring import count
from ouro_core.profile import RobotProfile
from ouro_description.body import WHEEL_ANGLE
from ouro_policy.behaviors.parts import Scripted
from ouro_policy.scoring.attempts import Bench, run_attempts
from ouro_policy.scoring.stress import STRESSES
from ouro_policy.tasks import TASKS
from ouro_sim.model import instrumented_model
from ouro_sim.robots import Conditions


@pytest.fixture
def figures(ouro):
    def run(*arguments):
        code, out, err = ouro(*arguments, "--json")
        assert code == 0, err
        return json.loads(out)

    return run


def test_shipped_roll_beats_the_published_one(figures):
    score = figures("evaluate", "roll", "--builds", 12, "--seed", 1000)
    assert (score["builds"], score["latched"], score["tipped"]) == (12, 12, 0)
    assert score["distance_mean"] > 3.4 and score["distance_p5"] >= score["distance_min"] > 2.56
    assert score["current_mean"] < 2.1


@pytest.mark.parametrize(("lean", "least", "most"), [(0.0, -0.05, 0.05), (0.3, 0.05, 1.0)])
def test_a_stuck_wheel_is_nudged_but_not_carried(lean, least, most):
    class Stuck:
        gain = 1.0

        def step(self, sample):
            return WHEEL_ANGLE + lean * np.cos(2 * WHEEL_ANGLE * np.arange(8))

    bench = Bench(1, conditions=Conditions(randomize=False))
    task = replace(TASKS["roll"], seconds=12)
    (attempt,) = run_attempts(bench, task, lambda: task.behavior(Stuck))
    assert "does not get going" in str(attempt.loop.ending)
    assert least < attempt.distances[-1] < most


@pytest.mark.parametrize("seed", [20695, 40054])
def test_a_soft_wheel_starts_uphill(figures, seed):
    options = ("--builds", 1, "--seed", seed, "--world", "realistic", "--safety")
    assert figures("evaluate", "roll", *options)["distance_mean"] > 3


def test_shipped_bite_latches_and_then_relaxes(figures):
    score = figures("evaluate", "bite", "--builds", 10)
    assert score["latched"] == 10 and score["hold_current_mean"] < 1.5


def test_shipped_crawl_beats_the_wave(figures):
    learned = figures("evaluate", "crawl", "--builds", 6)
    wave = figures("evaluate", "crawl", "--builds", 6, "--policy", "scripted")
    assert learned["distance_mean"] > max(0.6, 2 * wave["distance_mean"])
    assert learned["latched"] == learned["tipped"] == 0


@pytest.mark.parametrize("task", ["roll", "crawl"])
def test_a_score_is_what_ouro_run_does(figures, task):
    options = (task, "--seed", 8, "--world", "realistic")
    alone = figures("run", *options, "--duration", 8, "--speed", 0)
    score = figures("evaluate", *options, "--builds", 1, "--safety")
    assert score["distance_mean"] == alone["distance"]
    assert score["current_mean"] == pytest.approx(alone["current_mean"], rel=0.02)


def test_a_flat_battery_is_a_safety_stop(figures, tmp_path):
    (tmp_path / "flat.json").write_text('{"version": 1, "battery": {"charge": 0}}')
    options = ("evaluate", "roll", "--builds", 2, "--world", tmp_path / "flat.json")
    assert figures(*options, "--safety")["safety_stops"] == 2


def test_a_robot_profile_changes_the_builds(figures, tmp_path):
    RobotProfile(latency_s=0.3, slew_rad_s=1.0).save(tmp_path / "slow.json")
    slow = figures("evaluate", "roll", "--builds", 2, "--robot", tmp_path / "slow.json")
    assert slow["distance_mean"] < 2.0


def test_safety_ends_a_run_that_fights_itself():
    def squeeze():
        return Scripted(lambda _: np.full(8, 1.3))

    task = replace(TASKS["roll"], seconds=3.0)
    free, guarded = (run_attempts(Bench(1, safety=on), task, squeeze)[0] for on in (False, True))
    assert free.cause == "time up" and free.current() > 3.1
    assert guarded.safety_stop and guarded.cause == "current"


def test_the_stress_table_has_the_published_rows(ouro):
    code, out, _ = ouro("stress", "--builds", 1)
    assert code == 0 and out.count("measured") == out.count("published") == 13
    currents = [
        float(line.split(" A ")[0].split()[-1]) for line in out.splitlines() if "measured" in line
    ]
    assert currents[2] > currents[0] + 0.3  # weak servos work nearer to their stall


def test_the_battery_row_moves_the_centre_of_mass_outward():
    benches = Bench(1), STRESSES["battery 10 mm off centre"].applied_to(Bench(1))
    designs = (bench.conditions.ranges.design for bench in benches)
    centred, shifted = (instrumented_model(each).body("s3").ipos[1] for each in designs)
    assert shifted - centred == pytest.approx(-0.01 * 34 / 67)


def test_only_open_nears_the_stops(figures):
    rows = {row["behavior"]: row for row in figures("limits", "--builds", 4)}
    assert [name for name, row in rows.items() if row["near_stop"]] == ["open"]
    assert math.degrees(rows["cobra"]["largest_angles"][5]) == pytest.approx(47, abs=6)


def test_the_act_completes_under_the_safety_rules_and_is_filmed(figures, tmp_path):
    film = tmp_path / "act.gif"
    score = figures("demo", "--builds", 4, "--world", "realistic", "--safety", "--out", film)
    assert score["completed"] == score["builds"] == 4 and score["roll_mean"] > 2.0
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
