"""Intervals, `ouro compare` and `ouro sweep`."""

import csv
import json
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import ttest_rel

from ouro_bringup.sweeping.grid import read_grid
from ouro_policy import Policy
from ouro_policy.scoring.compare import HIGHER, LOWER, NOISE, SAME, difference
from ouro_policy.scoring.intervals import change_of_share, mean_of
from support.processes import wait_until

# Its episodes are short, so that scoring it takes no time.
NOD = """
from ouro_policy import Task

TASK = Task(
    reward=lambda step: -step.current,
    metrics={"head": lambda step: step.angles[:, -1]},
    seconds=0.2,
)
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def test_intervals_hold_the_truth_nineteen_times_in_twenty():
    random = np.random.default_rng(0)
    means = [mean_of(random.normal(3, 2, 8)).interval for _ in range(1000)]
    assert np.mean([low <= 3 <= high for low, high in means]) == pytest.approx(0.95, abs=0.02)
    draws = random.random((1000, 2, 30)) < [[0.8], [0.9]]
    changes = [change_of_share(*each).interval for each in draws]
    assert 0.94 <= np.mean([low <= 0.1 <= high for low, high in changes]) <= 0.99


def test_pairing_finds_a_small_gain_under_a_wide_spread_of_builds():
    random = np.random.default_rng(1)
    builds, noise = random.normal(3, 1, 40), random.normal(0, 0.05, 40)
    found = difference(builds, builds + noise + 0.1)
    assert found.interval == pytest.approx(
        ttest_rel(builds + noise + 0.1, builds).confidence_interval()
    )
    assert found.verdict == HIGHER
    assert difference(builds + noise + 0.1, builds).verdict == LOWER
    assert difference(builds, builds + noise - noise.mean() + 0.001).verdict == NOISE
    assert difference(builds, builds).verdict == SAME
    assert difference([False] * 2, [True] * 2).verdict == NOISE
    assert difference([False] * 20, [True] * 20).verdict == HIGHER
    assert difference([None, 1.0], [2.0, None]) is None


def test_evaluate_names_its_policy_and_gives_every_mean_an_interval(ouro):
    words = ("evaluate", "bite", "--policy", "bite", "--builds", 3)
    score = json.loads(ouro(*words, "--json")[1])
    assert score["policy"] == "bite"
    assert {key for key in score if key.endswith("_mean")} <= score["intervals"].keys()
    currents = [run["current"] for run in score["runs"]]
    half = 4.303 * np.std(currents, ddof=1) / np.sqrt(3)
    expected = np.mean(currents) + np.array([-half, half])
    assert score["intervals"]["current_mean"] == pytest.approx(expected, rel=1e-3)
    assert f"A ({expected[0]:.2f} to {expected[1]:.2f})" in ouro(*words)[1]


def test_compare_tells_a_loss_from_no_change_and_draws_it(ouro):
    crawl = Policy.load("crawl")
    crawl.save("copy.npz")
    *hidden, (weights, bias) = crawl.actor
    replace(crawl, actor=(*hidden, (0 * weights, 0 * bias))).save("$still$.npz")
    words = ("compare", "crawl", "crawl", "copy.npz", "$still$.npz", "--builds", 4)
    code, out, _ = ouro(*words, "--json", "--plot", "found.png")
    found = json.loads(out)["differences"]
    assert code == 0 and Image.open("found.png").width > 500
    assert found["copy.npz"]["distance"] == {"mean": 0, "interval": [0, 0], "verdict": SAME}
    low, high = found["$still$.npz"]["distance"]["interval"]
    assert low < found["$still$.npz"]["distance"]["mean"] < high < 0
    assert "cannot crawl" in ouro("compare", "crawl", "crawl", "roll")[2]
    assert "more --builds" in ouro(*words[:4], "--builds", 1)[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task: roll\nseeds: [1]", "did you mean seed"),
        ("seed: [1]", "task: is required"),
        ("task: roll\nseed: []", "at least one value"),
        ("task: roll\nlearning_rate: [0.001, 5]", "learning_rate: must be"),
        ("task: roll\nrecipe: [quick, fast]", "unknown recipe"),
        ("task: roll\nworld: [reference, absent.json]", "absent.json"),
        ("task: roll\npolicy: roll\nseed: [1, 2]", "only scores"),
        ("task: nod.py", "--custom nod.py"),
        ("task: roll\ncustom: nod.py", "would run code"),
        (f"task: roll\nseed: {list(range(101))}\nenvs: {list(range(1, 101))}", "the limit is"),
    ],
)
def test_a_wrong_sweep_file_is_refused_before_anything_runs(ouro, text, message):
    Path("nod.py").write_text("open('ran', 'w')")
    Path("grid.yaml").write_text(text)
    code, _, err = ouro("sweep", "grid.yaml")
    assert code == 1 and message in err
    assert sorted(path.name for path in Path().iterdir()) == ["grid.yaml", "nod.py"]


@pytest.mark.slow
def test_a_sweep_reports_a_failed_cell_loses_no_other_and_resumes(ouro):
    pytest.importorskip("stable_baselines3", reason="the train extra is not installed")
    Path("nod.py").write_text(NOD)
    Path("=world.json").write_text('{"version": 1, "base": "reference"}')
    grid = "task: nod.py\nsteps: 256\nenvs: 8\nnetwork: [16]\nworld: =world.json\nbuilds: 3\n"
    Path("grid.yaml").write_text(grid + "seed: 1")
    words = ("sweep", "grid.yaml", "--custom", "nod.py")
    assert ouro(*words)[0] == 0
    (first,) = rows_of("grid.csv")
    assert first["world"] == "'=world.json"
    assert float(first["head_low"]) < float(first["head_mean"]) < float(first["head_high"])
    policy = Path(first["folder"], "run", "policy.npz")
    assert Policy.load(policy).training["seed"] == 1
    written = policy.stat().st_mtime_ns

    # A trainer refuses a folder that holds a stranger's file.
    Path("grid.yaml").write_text(grid + "seed: [1, 2, 3]")
    blocked = read_grid(Path("grid.yaml"), Path("grid-runs"), Path("nod.py"))[1].folder / "run"
    blocked.mkdir(parents=True)
    (blocked / "notes").touch()
    code, out, err = ouro(*words)
    rows = rows_of("grid.csv")
    assert code == 1 and [row["status"] for row in rows] == ["done", "failed", "done"]
    assert "already exists" in rows[1]["error"] and "cell 2, seed 2: failed" in err
    assert rows[0] == first and policy.stat().st_mtime_ns == written
    assert "(2 seeds)" in out and Image.open("grid.png").width > 500
    assert "1.00 (0.44 to 1.00)" in out  # Both seeds complete, but on only three builds.


@pytest.mark.slow
def test_a_cluster_finishes_the_sweep_when_one_of_its_two_workers_is_killed(start):
    distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
    Path("grid.yaml").write_text("task: crawl\npolicy: [crawl, scripted]\nbuilds: [2, 3]")
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **settings) as cluster:
        worker = (sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address)
        options = ("--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1")
        doomed, survivor = (start(*options, program=worker) for _ in range(2))
        cluster.wait_for_workers(2)
        sweep = start("sweep", "grid.yaml", "--cluster", cluster.scheduler_address)
        wait_until(
            lambda: any("sweep_worker" in command for command in doomed.children().values()),
            explain=lambda: sweep.output,
        )
        doomed.stop(signal.SIGKILL)
        assert sweep.finish() == 0, sweep.output
        # Dask's worker can hang if Ctrl-C comes while it is leaving a scheduler that has closed.
        survivor.stop(signal.SIGKILL)
    rows = rows_of("grid.csv")
    assert [row["status"] for row in rows] == ["done"] * 4
    assert float(rows[0]["distance_mean"]) > 2 * float(rows[2]["distance_mean"]) > 0
