"""What we write opens the same in OpenSim, ezc3d and py-c3d, or a note says which will differ."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ouro_ik
from ik.peers import opensim_module, read_with_ezc3d, read_with_opensim, read_with_py_c3d
from ouro_ik import IKError, Markers, load_markers, save_markers

CASES = Path(__file__).parent / "cases"
READERS = {
    ".trc": (load_markers, read_with_opensim),
    ".c3d": (load_markers, read_with_ezc3d, read_with_py_c3d),
}


def trial(frames, count, first_frame=1, rate=100.0):
    """With gaps in the first and last sample and a fifth of the rest, and one marker at 0."""
    random = np.random.default_rng(0)
    positions = random.uniform(-2, 2, (frames, count, 3))
    positions[random.random((frames, count)) < 0.2] = np.nan
    positions[0, 0] = positions[-1, -1] = np.nan
    positions[frames // 2, count // 2] = 0
    return Markers(positions, [f"M {i}" for i in range(count)], rate, first_frame)


def assert_same_samples(copy, markers):
    np.testing.assert_allclose(copy.positions, markers.positions, atol=3e-7)


SHORT = [(1, 1), (6, 3, 41, 59.94), (3, 255), (11, 2, 65530)]
LONG = [(32768, 1), (65535, 1), (70001, 1, 3)]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize(
    "shape", [*SHORT, *(pytest.param(each, marks=pytest.mark.slow) for each in LONG)], ids=str
)
def test_any_length_with_gaps_anywhere_opens_the_same(tmp_path, suffix, shape):
    markers, path = trial(*shape), tmp_path / f"a{suffix}"
    assert save_markers(path, markers) == ()
    for read in READERS[suffix]:
        copy = read(path)
        assert_same_samples(copy, markers)
        assert (copy.labels, copy.notes) == (markers.labels, ())
        np.testing.assert_allclose(copy.times, markers.times, rtol=1e-7, atol=1e-9)


def test_a_gap_in_the_last_marker_opens_in_both_of_opensims_readers(tmp_path):
    markers, path = load_markers(CASES / "last-marker-gap.trc"), tmp_path / "a.trc"
    save_markers(path, markers)
    assert np.argwhere(~read_with_opensim(path).visible).tolist() == [[3, 2]]
    older = opensim_module().MarkerData(str(path))  # the scale tool's
    assert (older.getNumFrames(), older.getNumMarkers(), older.getLastFrameTime()) == (6, 3, 0.05)


def test_more_than_255_labels_are_known_to_all_but_py_c3d(tmp_path):
    markers, path = trial(2, 600), tmp_path / "a.c3d"
    assert save_markers(path, markers) == ("py-c3d will name only the first 255 markers of a.c3d.",)
    for read, known in zip(READERS[".c3d"], (600, 600, 255), strict=True):
        assert_same_samples(read(path), markers)
        assert tuple(filter(None, read(path).labels)) == markers.labels[:known]


def test_a_start_past_16_bits_is_kept_but_not_by_the_others(tmp_path):
    markers, path = trial(11, 1, first_frame=140_000), tmp_path / "a.c3d"
    assert "ezc3d and py-c3d will read its markers, but misnumber" in save_markers(path, markers)[0]
    for read in READERS[".c3d"]:
        assert_same_samples(read(path), markers)
        assert (read(path).first_frame == 140_000) == (read is load_markers)


@pytest.mark.parametrize(
    ("times", "note"),
    [
        ([-0.01, 0, 0.01], "a.c3d starts at 0 s, not at the trial's -0.01 s"),
        ([1.7e9, 1.7e9 + 0.01, 1.7e9 + 0.02], "starts at 0 s, not at the trial's 1700000000 s"),
        ([0, 0.002, 0.02], "a.c3d spaces the frames evenly, up to 0.008 s from"),
    ],
)
def test_times_that_c3d_cannot_hold_are_a_note_and_trc_holds_them(tmp_path, times, note):
    markers = Markers(np.ones((3, 1, 3)), ["A"], times=times)
    assert note in save_markers(tmp_path / "a.c3d", markers)[0]
    assert save_markers(tmp_path / "a.trc", markers) == ()
    assert read_with_opensim(tmp_path / "a.trc").times.tolist() == times


def test_awkward_labels_open_in_opensim_stay_text_and_read_back(tmp_path):
    labels = ("=1+1", "", "@SUM(A1)", "-X", '"=2"', "nan", "Knöchel")
    markers, path = Markers(np.ones((2, 7, 3)), labels), tmp_path / "=a.trc"
    assert "'=1+1, *2, '@SUM(A1)" in save_markers(path, markers)[0]
    rows = list(csv.reader(path.read_text().splitlines(), delimiter="\t"))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)
    assert read_with_opensim(path).labels[:2] == ("'=1+1", "*2")
    assert load_markers(path).labels == labels


def test_a_name_in_a_table_stays_one_cell_of_text(tmp_path, leg, examples):
    solution = ouro_ik.solve(leg, load_markers(examples / "step.trc")[:2])
    renamed = replace(leg, handles=(replace(leg.handles[0], name='=A1,"x"'),))
    ouro_ik.save_errors(tmp_path / "a.csv", replace(solution, skeleton=renamed))
    header, row, _ = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert (header[4:], len(row)) == (['\'=A1,"x"'], 5)


def test_too_many_long_labels_for_c3d_are_refused(tmp_path):
    markers = Markers(np.ones((1, 600, 3)), [f"{i:0255}" for i in range(600)])
    with pytest.raises(IKError, match="no room for the labels"):
        save_markers(tmp_path / "a.c3d", markers)


@pytest.mark.parametrize(
    ("frames", "times"), [("0:", np.arange(40, 46) / 100), ("2::2", [0.42, 0.44])]
)
def test_every_output_keeps_the_trials_times(ouro, tmp_path, examples, frames, times):
    inputs = examples / "leg.skel", CASES / "late-start.trc", "--frames", frames
    assert ouro("ik", "solve", *inputs, "--out", tmp_path, "--plot", tmp_path / "a.svg")[0] == 0
    assert ouro("ik", "solve", *inputs, "--c3d", tmp_path / "fitted.trc")[0] == 0
    for table in ("poses.csv", "errors.csv"):
        assert np.genfromtxt(tmp_path / table, delimiter=",")[1:, 1] == pytest.approx(times)
    assert read_with_opensim(tmp_path / "fitted.trc").times == pytest.approx(times)
    assert read_with_ezc3d(tmp_path / "fitted.c3d").times == pytest.approx(times)
    assert "<!-- 0.44 -->" in (tmp_path / "a.svg").read_text()


def test_converting_keeps_the_times_and_reports_the_notes(ouro, tmp_path):
    code, out, err = ouro("ik", "markers", CASES / "thinned.trc", "--out", tmp_path / "a.c3d")
    assert (code, "11 frames at 25 Hz, from 0 to 0.4 s" in out) == (0, True)
    assert "DataRate is 250" in err
    figures = json.loads(ouro("ik", "markers", tmp_path / "a.c3d", "--json")[1])
    assert (figures["start_time"], figures["end_time"], figures["notes"]) == (0, 0.4, [])


def test_replacing_the_positions_keeps_the_times_but_a_new_rate_does_not():
    markers = Markers(np.ones((2, 1, 3)), times=[5.0, 5.01])
    assert replace(markers, positions=2 * markers.positions).times.tolist() == [5, 5.01]
    assert replace(markers, rate=10).times.tolist() == [0, 0.1]
    with pytest.raises(IKError, match="must rise"):
        Markers(markers.positions, times=[1, 1])


@pytest.mark.parametrize(
    ("files", "writes_poses", "note"),
    [
        (("leg.skel", "step.trc"), True, "no effect: no joint is three angles"),
        (("body.skel", "walk.c3d"), False, "no effect here: it changes only what --poses"),
        (("body.skel", "walk.c3d"), True, None),
    ],
)
def test_quaternions_say_when_they_change_nothing(
    ouro, examples, tmp_path, files, writes_poses, note
):
    poses = ["--poses", tmp_path / "a.csv"] if writes_poses else []
    inputs = (examples / name for name in files)
    code, _, err = ouro("ik", "solve", *inputs, "--frames", ":2", "--quaternions", *poses)
    assert code == 0
    if note:
        assert note in err
    else:
        assert "--quaternions" not in err
        assert "_quat_w" in poses[1].read_text()
