"""`ouro ik solve` on a folder, its summary, its error bars and its marks."""

import csv
import hashlib
import json
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ouro_ik
from ik.opensim_models import LEG, read_mot, stride
from ik.peers import opensim_module

BODY = "examples/ik/body.skel"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def test_a_folder_gives_one_summary_with_flags_and_a_record(ouro, walk):
    ouro_ik.save_markers("lab/good.c3d", walk[:20])
    ouro_ik.save_markers("lab/good.trc", walk[:10])
    ouro_ik.save_markers("lab/=tall.trc", replace(walk[:20], positions=1.1 * walk.positions[:20]))
    for name in ("lab/bad.c3d", "lab/._good.c3d", "lab/notes.txt", "lab/weights.csv"):
        Path(name).write_text("name,kg\n")
    options = "--summary", "all.csv", "--poses", "out/{trial}.csv", "--lowpass", 6
    code, printed, told = ouro("ik", "solve", BODY, "lab", *options, "--weight", "L_*=2")
    assert (code, told.splitlines()[-1]) == (1, "ouro: 1 of 4 trials could not be solved.")
    assert "flagged: RMS over 2 cm; a marker over 4 cm" in printed
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "=tall.csv",
        "good_c3d.csv",
        "good_trc.csv",
    ]

    tall, bad, good, short = table = rows("all.csv")
    assert [row["status"] for row in table] == ["flagged", "failed", "ok", "ok"]
    assert (good["trial"], good["frames"], short["frames"]) == ("lab/good.c3d", "20", "10")
    assert float(good["rms_mean"]) < 0.02 < float(tall["rms_mean"]) < float(tall["worst_distance"])
    assert "neither C3D nor TRC" in bad["reason"]

    record = json.loads(Path("all.settings.json").read_text())
    assert (record["lowpass"], record["mend"], record["up"]) == (6, True, "z")
    assert (record["weights"]["L_KNEE"], record["weights"]["R_KNEE"]) == (2, 1)
    digest = hashlib.sha256(Path("lab/good.c3d").read_bytes()).hexdigest()
    assert record["trials"][2] == {"path": "lab/good.c3d", "sha256": digest}
    assert "holds no C3D" in ouro("ik", "solve", BODY, "out")[2]


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="its workers do not inherit a patch")
def test_a_trial_that_crashes_or_is_killed_loses_no_other(ouro, walk, monkeypatch):
    for frames in (3, 4, 5, 6):
        ouro_ik.save_markers(f"lab/{frames}.trc", walk[:frames])
    solve = ouro_ik.solve

    def frail(skeleton, markers, *rest, **options):
        if len(markers) == 4:
            os.kill(os.getpid(), signal.SIGKILL)
        assert len(markers) != 5
        return solve(skeleton, markers, *rest, **options)

    monkeypatch.setattr(ouro_ik, "solve", frail)
    assert ouro("ik", "solve", BODY, "lab", "--summary", "all.csv")[0] == 1
    assert [row["status"] for row in rows("all.csv")] == ["ok", "failed", "failed", "ok"]


def test_the_uncertainty_has_the_columns_and_units_of_the_poses(ouro):
    Path("leg.osim").write_text(LEG)
    leg = ouro_ik.load_skeleton("leg.osim")
    ouro_ik.save_markers("stride.trc", stride(leg, noise=0.002)[1])
    solution = ouro_ik.solve(leg, ouro_ik.load_markers("stride.trc"))
    for suffix in ("csv", "mot"):
        files = f"--poses=a.{suffix}", f"--uncertainty=sd.{suffix}"
        printed = ouro("ik", "solve", "leg.osim", "stride.trc", *files)[1]
        assert "Skin motion and a wrong model are not in the error bars" in printed
    assert list(rows("sd.csv")[0]) == list(rows("a.csv")[0])
    table = np.loadtxt("sd.csv", delimiter=",", skiprows=1)
    assert table[:, 2:-1].tolist() == solution.deviations.tolist()
    bars = read_mot(Path("sd.mot"))
    assert list(bars) == list(read_mot(Path("a.mot")))
    knee, tx = (solution.deviations[:, leg.dof_names.index(name)] for name in ("knee", "tx"))
    np.testing.assert_allclose([bars["knee"], bars["tx"]], [np.degrees(knee), tx], atol=1e-8)
    assert not bars["mtp"].any()


def test_the_written_files_say_what_was_not_measured(ouro):
    command = "ik", "solve", BODY, "examples/ik/walk.c3d", "--frames"
    for name in ("a.csv", "a.mot"):
        assert f"Wrote {name}.marks.json" in ouro(*command, "90:130", "--poses", name)[1]
        assert json.loads(Path(f"{name}.marks.json").read_text())["unseen"] == {
            "l_wrist": [[10, 34]]
        }
    lines = Path("a.mot").read_text().splitlines()
    assert lines[0] == "Coordinates. Unseen, so not measured: l_wrist at 1.66667 to 2.06667 s"
    assert lines[5] == "endheader"
    assert ouro(*command, ":9", "--poses", "a.csv")[0] == 0
    assert not Path("a.csv.marks.json").exists()


@pytest.mark.slow
def test_opensim_reads_a_marked_motion_and_its_uncertainty(body, walk):
    opensim, solution = opensim_module(), ouro_ik.solve(body, walk[90:130])
    ouro_ik.save_poses("a.mot", solution)
    ouro_ik.save_uncertainty("sd.mot", solution)
    for name in ("a.mot", "sd.mot"):
        storage, table = opensim.Storage(name), opensim.TimeSeriesTable(name)
        assert (storage.getSize(), storage.isInDegrees(), table.getNumRows()) == (40, True, 40)


def test_the_filter_sees_the_frames_around_those_that_are_solved(ouro, body, walk):
    options = "--lowpass=4", "--fill=0.2", "--frames=200:240:2", "--poses=a.csv"
    assert ouro("ik", "solve", BODY, "examples/ik/walk.c3d", *options)[0] == 0
    expected = ouro_ik.solve(body, ouro_ik.clean(walk, lowpass=4, fill=0.2)[200:240:2]).poses
    found = np.loadtxt("a.csv", delimiter=",", skiprows=1)[:, 2:-1]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_swap_is_in_the_json_and_a_marker_file_can_be_mended(ouro, walk):
    points = walk.positions[:50].copy()
    points[20:30, [3, 9]] = points[20:30, [9, 3]]
    ouro_ik.save_markers("a.trc", replace(walk[:50], positions=points))
    mended, as_given = (
        json.loads(ouro("ik", "solve", BODY, "a.trc", "--json", *more)[1])
        for more in ([], ["--no-mend"])
    )
    assert {each["marker"] for each in mended["repairs"]} == {"L_BROW", "L_WRIST"}
    assert (mended["status"], as_given["status"], as_given["repairs"]) == ("ok", "flagged", [])
    assert ouro("ik", "markers", "a.trc", "--mend", "--out", "b.trc")[0] == 0
    np.testing.assert_allclose(
        ouro_ik.load_markers("b.trc").positions, walk[:50].positions, atol=1e-6
    )
