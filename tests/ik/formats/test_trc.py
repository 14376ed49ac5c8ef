"""TRC files as people have them, beside OpenSim's reader."""

import os
import threading
from pathlib import Path

import numpy as np
import pytest

import ouro_ik
from ik.peers import read_with_opensim
from ouro_ik import FileFormatError

CASES = Path(__file__).parent / "cases"
LATE = (CASES / "late-start.trc").read_text()
LAST_ROW = LATE.splitlines()[-1]
HEADER, BODY = LATE.split("\n\n")
POSITIONS = np.loadtxt(BODY.splitlines())[:, 2:].reshape(6, 3, 3) / 1000
TIMES = [0.4, 0.41, 0.42, 0.43, 0.44, 0.45]

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "a.trc").write_bytes(data.encode() if isinstance(data, str) else data)
        return ouro_ik.load_markers(tmp_path / "a.trc")

    return load


def with_body(body):
    return f"{HEADER}\n\n{body}"


def with_times(times):
    rows = (row.split("\t") for row in BODY.splitlines())
    return with_body(
        "".join(
            "\t".join([row[0], str(time), *row[2:]]) + "\n"
            for row, time in zip(rows, times, strict=True)
        )
    )


def assert_is_the_trial(markers, *notes):
    np.testing.assert_allclose(markers.positions, POSITIONS, atol=1e-12)
    assert markers.labels == ("HIP", "KNEE", "TOE")
    assert (markers.rate, markers.times.tolist()) == (100, pytest.approx(TIMES))
    assert len(markers.notes) == len(notes), markers.notes
    assert all(part in note for part, note in zip(notes, markers.notes, strict=True))


def assert_agrees_with_opensim(path):
    ours, theirs = ouro_ik.load_markers(path), read_with_opensim(path)
    np.testing.assert_allclose(ours.positions, theirs.positions, atol=1e-12)
    assert (ours.labels, ours.times.tolist()) == (theirs.labels, theirs.times.tolist())


@pytest.mark.parametrize("path", sorted(CASES.glob("*.trc")), ids=lambda path: path.name)
def test_the_field_cases_read_as_in_opensim(path):
    assert_agrees_with_opensim(path)


@pytest.mark.parametrize("name", ["subject01_walk1.trc", "subject01_static.trc"])
def test_recorded_trials_read_as_in_opensim_without_a_note(mocap, name):
    assert_agrees_with_opensim(mocap / "opensim" / name)
    assert ouro_ik.load_markers(mocap / "opensim" / name).notes == ()


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        (LATE.replace("100\t100\t6\t3", "  100\t\t  100\t\t 6\t\t 3\t"), []),
        (LATE.replace("HIP\t\t\tKNEE\t\t\t", "HIP\tKNEE\t"), []),
        (LATE.replace("\n\t\tX1", "\nX1"), []),
        (LATE.replace("\n\n", "\n").replace("\n", "\r\n"), []),
        (LATE.rstrip(), []),
        (LATE.replace("900.000", "9.0E+02"), []),
        (LATE.replace("100\t6\t3", "100\t900\t3"), ["NumFrames is 900, but the file holds 6, so"]),
        (LATE.replace("100\t6\t3", "100\t0\t3"), ["NumFrames is 0, but the file holds 6;"]),
        (LATE.replace("100\t100", "0\t100"), ["DataRate is 0, but the Time column gives 100 Hz"]),
        (LATE + "\nExported by the lab\n", ["from line 14 on was left out"]),
    ],
)
def test_whatever_opensim_reads_is_read(load, tmp_path, text, notes):
    assert_is_the_trial(load(text), *notes)
    assert_agrees_with_opensim(tmp_path / "a.trc")


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        (with_body(BODY.replace("\t", "\t\t")), []),
        (with_body(BODY.replace("\t", "   ")), []),
        (with_body(BODY.replace("\t900.000\t", " 900.000 ")), []),
        (with_body(BODY.replace(".", ",")), []),
        (with_body(BODY.replace(".000", ",00")), []),
        (HEADER.replace("\t", " ") + "\n" + BODY, []),
        (LATE.replace("900.000", "900,0"), []),
        ('"' + LATE.replace(".", ",").replace("\t", '","').replace("\n", '"\n"')[:-1], []),
        (LATE.replace("\n", "\r"), []),
        (LATE + "\x1a", []),
        (LATE + "END", ["from line 13 on was left out"]),
        (LATE.replace("6\t3\tmm", "6\t5\tmm"), ["NumMarkers is 5, but the file holds 3"]),
        (LATE.replace("6\t3\tmm", "6\t2\tmm"), ["NumMarkers is 2, but the file holds 3"]),
        (LATE[:-1] + "\t1.0\t2.0\t3.0\n", ["From line 12 on, there are more markers than labels"]),
        (with_times([0.4] * 6), ["the times follow DataRate"]),
    ],
)
def test_more_than_opensim_reads_is_read(load, text, notes):
    assert_is_the_trial(load(text), *notes)


def test_the_time_column_wins_over_the_rate(load):
    thinned = ouro_ik.load_markers(CASES / "thinned.trc")
    assert (thinned.times[0], thinned.times[-1], thinned.rate) == (0, 0.4, 25)
    assert "DataRate is 250, but the Time column gives 25 Hz" in thinned.notes[0]
    dropped = load(with_times([-0.02, -0.01, 0, 0.01, 0.07, 0.08]))
    assert dropped.times.tolist() == [-0.02, -0.01, 0, 0.01, 0.07, 0.08]
    assert "0.01 to 0.06 s apart" in dropped.notes[0]
    rounded = load(with_times([0, 0.017, 0.033, 0.05, 0.067, 0.083]).replace("100\t100", "60\t60"))
    assert (rounded.rate, rounded.notes) == (60, ())


def test_a_mark_that_may_group_thousands_is_named(load):
    with pytest.raises(FileFormatError, match="line 7, column 4: '1,010' stands among decimal po"):
        load(LATE.replace("900.000", "1,010", 1))
    with pytest.raises(FileFormatError, match=r"line 7, column 4: '1.010' stands among decimal co"):
        load(LATE.replace(".", ",").replace("900,000", "1.010", 1))
    assert load(LATE.replace("900.000", "1,010.5")).positions[0, 0, 1] == pytest.approx(1.0105)
    commas = LATE.replace(".", ",").replace("900,000", "1,010")
    assert load(commas).positions[0, 0, 1] == pytest.approx(0.00101)


@pytest.mark.parametrize("lost", range(2, len(LAST_ROW) + 1))
def test_a_file_cut_anywhere_in_its_last_row_is_refused(load, lost):
    with pytest.raises(FileFormatError, match="line 12: the file is truncated"):
        load(LATE[:-lost])


def test_a_cut_that_cannot_be_told_is_a_note(load):
    loose = LATE.replace(".000", "").replace("\t80\t", "\t80.25\t")
    assert load(loose).notes == ()
    assert "Line 12 has no line ending" in load(loose[:-2]).notes[0]


def test_half_a_sample_is_missing_with_a_note(load):
    markers = load(LATE.replace("\t122.000", "\t"))
    assert np.argwhere(~markers.visible).tolist() == [[1, 1]]
    assert "1 sample without all of X, Y and Z" in markers.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "truncated before its first frame"),
        (LATE.replace("122.000", "l22"), "line 8, column 6: 'l22' is not a number"),
        (LATE.replace("KNEE\t\t\t", "KNEE\t").replace("HIP\t\t\t", ""), "line 4: NumMarkers is 3"),
        (LATE.replace("\t122.000", "\t122\t000"), "line 8: expected a frame, a time and 9"),
        (with_times([0] * 6).replace("100\t100", "0\t100"), "line 3: DataRate is 0"),
        (LATE + "\n" + LATE, "line 14: there is text among the frames"),
        (LATE + "1" * 2**22, "line 13: the line is over the limit"),
    ],
    ids=range(7),
)
def test_a_bad_file_names_the_cause(load, text, message):
    with pytest.raises(FileFormatError, match=message):
        load(text)


def test_a_file_past_a_limit_is_refused_before_any_number_is_read(load, tmp_path):
    labels = "\t\t\t".join(f"M{i}" for i in range(10_000))
    header = f"DataRate\tNumFrames\tNumMarkers\n100\t1\t10000\nFrame#\tTime\t{labels}\n"
    with pytest.raises(FileFormatError, match="over the limit of 50,000,000 samples"):
        load(header + "1\t0\tno number\n" * 5001)
    os.truncate(tmp_path / "a.trc", 2**30 + 1)
    with pytest.raises(FileFormatError, match="is over 1024 MiB"):
        ouro_ik.load_markers(tmp_path / "a.trc")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_long_file_keeps_its_letters(load, encoding):
    rows = "".join(f"{i}\t{i / 100}" + "\t1.0" * 9 + "\n" for i in range(7000))
    markers = load(with_body(rows).replace("KNEE", "Knöchel").encode(encoding))
    assert (markers.labels[1], len(markers)) == ("Knöchel", 7000)


def test_a_pipe_reads_like_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(LATE,)).start()
    assert_is_the_trial(ouro_ik.load_markers(pipe))
