"""`ouro ik markers` and `ouro ik solve`, and the files that they write."""

import csv
import json
import os
import shutil
import signal
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import ouro_ik
from ik.builders import EVERY_FORM, trial
from ik.peers import read_with_py_c3d
from ouro_common.messages import collected
from ouro_ik.formats.skel.reader import parse_skeleton
from support.disks import full_disk
from support.processes import is_alive, wait_until

WALK = ["examples/ik/body.skel", "examples/ik/walk.c3d"]


@pytest.fixture
def ik(ouro, tmp_path, monkeypatch):
    """Runs `ouro ik` outside the checkout, and gives its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)

    return partial(ouro, "ik")


def read_csv(path):
    with path.open() as file:
        header, *rows = csv.reader(file)
    return header, np.array([[float(cell or "nan") for cell in row] for row in rows])


def bvh_positions(path):
    """Each joint's place in every frame, in metres, as an importer would work it out."""
    hierarchy, motion = path.read_text().split("MOTION\n")
    columns = iter(np.loadtxt(motion.splitlines()[2:]).T)
    stack, places, name = [(Rotation.identity(), np.zeros(3))], {}, None
    for word, *rest in map(str.split, hierarchy.splitlines()):
        if word in ("ROOT", "JOINT", "End"):
            name = rest[0]
            stack.append(stack[-1])
        elif word == "OFFSET":
            offset = np.array(rest, dtype=float)
        elif word == "CHANNELS":
            if rest[0] == "6":
                offset = np.transpose([next(columns) for _ in range(3)])
            order = "".join(channel[0] for channel in rest[-3:])
            turn = Rotation.from_euler(order, np.transpose([next(columns) for _ in order]), True)
            above, origin = stack[-1]
            stack[-1] = above * turn, origin + above.apply(offset)
            places[name] = stack[-1][1] / 100
        elif word == "}":
            stack.pop()
    return np.stack(list(places.values()), axis=1)


def test_markers_reports_and_converts(ik, walk):
    assert ik("markers", WALK[1], "--out", "walk.trc")[0] == 0
    figures = json.loads(ik("markers", "walk.trc", "--json")[1])
    assert [figures[key] for key in ("frames", "markers", "missing", "rate")] == [360, 37, 37, 60]
    assert figures["centroid"] == pytest.approx(np.nanmean(walk.positions, axis=(0, 1)), abs=1e-6)


def test_converting_spares_a_capture_unless_forced_but_replaces_its_own_file(ik, examples):
    capture = Path(shutil.copyfile(examples / "walk.c3d", "capture.c3d"))
    convert = "markers", "examples/ik/step.trc", "--out", capture
    code, _, message = ik(*convert)
    assert (code, "--force" in message) == (1, True)
    assert capture.read_bytes() == (examples / "walk.c3d").read_bytes()
    assert ik(*convert, "--force")[0] == 0
    assert ouro_ik.load_markers(capture).labels == ("TOE",)
    assert ik(*convert)[0] == 0


def test_each_note_is_told_once_and_is_in_the_result_and_the_json(ik, leg, examples):
    thinned = Path(shutil.copy(Path(__file__).parent / "formats/cases/thinned.trc", "a.trc"))
    with collected() as warnings:
        notes = ouro_ik.solve(leg, ouro_ik.load_markers(thinned)).notes
    assert len(notes) == 2 and list(notes) == warnings

    _, printed, told = ik("solve", examples / "leg.skel", thinned, "--quaternions", "--json")
    figures = json.loads(printed)
    assert figures["notes"] == figures["warnings"] == told.splitlines()
    assert figures["notes"][1:] == warnings

    trials = thinned, examples / "step.trc"
    _, printed, told = ik("solve", examples / "leg.skel", *trials, "--json")
    figures = json.loads(printed)
    assert [each["notes"] for each in figures["trials"]] == [warnings, [mock.ANY]]
    assert figures["warnings"] == told.splitlines()
    assert figures["warnings"][:2] == [f"a.trc: {note}" for note in notes]


def test_unfixed_values_are_in_the_json_and_a_wrong_up_axis_writes_nothing(ik, examples, walk):
    figures = json.loads(ik("solve", examples / "body.skel", examples / "walk.c3d", "--json")[1])
    assert (figures["unseen"], figures["barely_seen"]) == ({"l_wrist": [[100, 124]]}, {})

    ouro_ik.save_markers("y.trc", ouro_ik.Markers(walk.positions[:3, :, [1, 2, 0]], walk.labels))
    code, _, told = ik("solve", examples / "body.skel", "y.trc", "--out", "out", "--fit")
    assert code == 1 and "give --up=y." in told
    assert not [path for path in Path().rglob("*.*") if path.name != "y.trc"]


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for each in lists for child in each.read_text().split()]
    return children + [below for child in children for below in descendants(child)]


@pytest.mark.parametrize(
    "ending", [pytest.param(signal.SIGTERM, marks=pytest.mark.slow), signal.SIGKILL], ids=str
)
def test_a_killed_solve_of_many_trials_leaves_no_workers(start, tmp_path, examples, ending):
    trials = [tmp_path / f"{number}.c3d" for number in range(200)]
    for path in trials:
        path.symlink_to(examples / "walk.c3d")
    run = start("ik", "solve", examples / "body.skel", *trials)
    run.expect("Solved")
    workers = descendants(run.process.pid)
    assert workers
    run.process.send_signal(ending)
    try:
        wait_until(lambda: not any(map(is_alive, workers)), seconds=10)
    finally:
        for pid in filter(is_alive, workers):
            os.kill(pid, signal.SIGKILL)
    assert "Traceback" not in run.output


def test_solve_writes_files_that_agree_with_each_other(ik, tmp_path, walk):
    code, output, _ = ik("solve", *WALK, "--frames", "::10", "--fit", "--out", "out", "--json")
    figures, out = json.loads(output), tmp_path / "out"
    assert (code, figures["frames"], figures["missing"]) == (0, 36, 5)
    assert figures["rms_mean"] <= figures["rms_max"] < 0.002
    assert figures["solve_seconds"] > 0

    skeleton = ouro_ik.load_skeleton(out / "fitted.skel")
    header, table = read_csv(out / "poses.csv")
    assert header == ["frame", "time", *skeleton.dof_names, "sse"]
    assert table[6, :2].tolist() == [6, 1.0]
    poses = table[:, 2:-1]
    handles = np.roll(skeleton.handle_positions(poses), 1, axis=-1)
    distances = np.linalg.norm(handles - walk.positions[::10], axis=2)
    assert figures["sse"] == table[:, -1].tolist() == pytest.approx(np.nansum(distances**2, axis=1))

    header, table = read_csv(out / "errors.csv")
    assert header[2:5] == ["sse", "rms", "NECK"]
    np.testing.assert_allclose(table[:, 4:], distances)
    np.testing.assert_allclose(read_with_py_c3d(out / "fitted.c3d").positions, handles, atol=1e-6)
    joints = skeleton.node_frames(poses)[..., :3, 3]
    np.testing.assert_allclose(bvh_positions(out / "motion.bvh"), joints, atol=1e-5)
    assert len(Image.open(out / "errors.png").getcolors(10**6)) > 100


def test_bvh_holds_any_joint(tmp_path):
    skeleton = parse_skeleton(EVERY_FORM)
    poses = skeleton.initial_pose + np.linspace(0, 0.5, 5)[:, None]
    solution = ouro_ik.solve(skeleton, trial(skeleton, skeleton.handle_positions(poses)))
    ouro_ik.save_bvh(tmp_path / "a.bvh", solution)
    joints = skeleton.node_frames(solution.poses)[..., :3, 3]
    np.testing.assert_allclose(bvh_positions(tmp_path / "a.bvh"), joints, atol=1e-5)


def test_options_reach_the_solver(ik, tmp_path, body, walk):
    options = "--no-limits --weight R_*=3 --rest 0.01 --smooth 0.1 --method gradient --quaternions"
    ik("solve", *WALK, "--frames", ":3", "--poses", "poses.csv", *options.split())
    settings = ouro_ik.Settings(
        limits=False, weights={"R_*": 3}, rest=0.01, smooth=0.1, method="gradient"
    )
    expected = ouro_ik.solve(ouro_ik.with_quaternions(body, limits=False), walk[:3], settings)
    assert read_csv(tmp_path / "poses.csv")[1][:, 2:-1].tolist() == expected.poses.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (WALK[::-1], "the skeleton (.skel) comes first"),
        ([WALK[0], "examples/ik/step.trc"], "Wrong marker set"),
        ([WALK[0], "nothing.c3d"], "No such file"),
        ([*WALK, "--frames", "900:"], "within 0:360"),
        ([*WALK, "--plot", "plot.bmp"], "must end in .png"),
        ([*WALK, "--poses", "a.csv", "--errors", "a.csv"], "is also where the pose table goes"),
        ([WALK[0], "mine.c3d", "--c3d", "./mine.c3d"], "is also an input"),
        ([*WALK, "--frames", ":1", "--bvh", "mine.c3d/a.bvh"], "is not a folder"),
        ([*WALK, "--fit"], "fitted.skel: already exists"),
        ([WALK[0], "--fit", "mine.c3d", WALK[1]], "holds another kind of file"),
        ([*WALK, "--poses", "mine.c3d"], "holds another kind of file"),
        ([*WALK, "--bvh", "fitted.skel"], "holds another kind of file"),
        ([*WALK, "--errors", "budget.csv"], "holds another kind of file"),
        ([*WALK, "--c3d", "mine.c3d"], "is not as Ouro wrote it"),
        ([*WALK, "--fit", "fitted.skel"], "is not as Ouro wrote it"),
        ([WALK[0], "mine.c3d", "--c3d", "mine.c3d", "--force"], "is also an input"),
        ([*WALK, "--frames", ":2", "--units", "m", "--out", "."], "times the skeleton's size"),
    ],
)
def test_a_mistake_gets_one_message_and_loses_nothing(ik, tmp_path, examples, arguments, message):
    shutil.copy(examples / "walk.c3d", "mine.c3d")
    (tmp_path / "fitted.skel").write_text("mine")
    (tmp_path / "budget.csv").write_text("item,price\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, output, messages = ik("solve", *arguments)
    assert (code, output, messages.count("\n")) == (1, "", 1)
    assert message in messages
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "output",
    [
        *("--c3d=a.c3d", "--c3d=a.trc", "--poses=a", "--errors=a", "--bvh=a"),
        pytest.param("--plot=a.png", marks=pytest.mark.slow),
    ],
)
def test_a_full_disk_keeps_the_old_file_and_room_replaces_it(ik, tmp_path, output):
    assert ik("solve", *WALK, "--frames", ":1", output)[0] == 0
    (path,) = tmp_path.iterdir()
    old = path.read_bytes()
    with full_disk(8192):
        code, printed, messages = ik("solve", *WALK, "--frames", ":40", output)
    assert (code, printed, list(tmp_path.iterdir()), path.read_bytes()) == (1, "", [path], old)
    assert "Nothing was replaced" in messages
    assert ik("solve", *WALK, "--frames", ":40", output)[0] == 0
    assert path.read_bytes() != old
