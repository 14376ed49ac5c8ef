"""The CSV files of Vicon Nexus and of Motive."""

import numpy as np
import pytest

import ouro_ik
from ouro_ik import IKError

VICON = """\ufeffEvents
100
Subject,Context,Name,Time (s),Description
Anna,Left,Foot Strike,0.11,The heel lands

Devices
1000
,,Plate - Force,,
Frame,Sub Frame,Fx,Fy,Fz
,,N,N,N
11,0,1,2,700
11,1,1,2,701

Trajectories
100
,,Anna:LKNE,,,,,,Anna:LANK,,,,,
Frame,Sub Frame,X,Y,Z,X',Y',Z',X,Y,Z,X',Y',Z'
,,mm,mm,mm,mm/s,mm/s,mm/s,mm,mm,mm,mm/s,mm/s,mm/s
11,0,100.5,200,500,9,9,9,110,210,80.25,9,9,9
12,0,101.5,201,501,9,9,9,,,,,,
13,0,102.5,202,502,9,9,9,112,212,82.25,9,9,9

Model Outputs
100
,,Anna:LKneeAngles,,
Frame,Sub Frame,X,Y,Z
,,deg,deg,deg
11,0,5,6,7
"""
MOTIVE = """\
Format Version,1.23,Take Name,"walk, slow",Export Frame Rate,100.000000,\
Total Exported Frames,3,Length Units,Meters,Coordinate Space,Global

,Type,Bone,Bone,Bone,Bone Marker,Bone Marker,Bone Marker,Marker,Marker,Marker,Marker,Marker,Marker
,Name,Anna:Hip,Anna:Hip,Anna:Hip,Anna:LKNE,Anna:LKNE,Anna:LKNE,\
Anna:LKNE,Anna:LKNE,Anna:LKNE,Anna:LANK,Anna:LANK,Anna:LANK
,ID,1,1,1,2,2,2,"A3","A3","A3","A4","A4","A4"
,,Rotation,Rotation,Rotation,Position,Position,Position,\
Position,Position,Position,Position,Position,Position
Frame,Time (Seconds),X,Y,Z,X,Y,Z,X,Y,Z,X,Y,Z
10,0.100000,1,2,3,9,9,9,0.1005,0.2,0.5,0.11,0.21,0.08025
11,0.110000,1,2,3,9,9,9,0.1015,0.201,0.501,,,
12,0.120000,1,2,3,9,9,9,0.1025,0.202,0.502,0.112,0.212,0.08225
"""
POINTS = np.array([[100.5, 200, 500], [110, 210, 80.25]]) / 1e3 + np.arange(3)[:, None, None] / 1e3
POINTS[1, 1] = np.nan


def load(folder, text, encoding="utf-8"):
    (folder / "trial.csv").write_bytes(text.encode(encoding))
    return ouro_ik.load_markers(folder / "trial.csv")


@pytest.mark.parametrize("text", [VICON, MOTIVE], ids=["vicon", "motive"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace("\n", ",,\n"),
    ],
    ids=["plain", "semicolons", "tabs", "padded"],
)
def test_only_the_measured_markers_are_read(tmp_path, text, saved):
    markers = load(tmp_path, saved(text))
    np.testing.assert_allclose(markers.positions, POINTS)
    assert (markers.labels, markers.notes) == (("Anna:LKNE", "Anna:LANK"), ())
    assert (markers.rate, markers.first_frame) == (100, 11)
    assert markers.times == pytest.approx([0.1, 0.11, 0.12])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VICON.replace("Trajectories", "Segments"), "no Trajectories section"),
        (VICON.replace("Model Outputs", "Trajectories"), "two Trajectories sections"),
        (VICON.replace("12,0,101.5", "twelve,0,101.5"), "line 20: 'twelve' is no frame number"),
        (VICON.replace("12,0,101.5", "11,0,101.5"), "frame numbers must rise"),
        (VICON.replace(",201,", ",2O1,"), "line 20, column 4: '2O1' is not a number"),
        (VICON.replace(",,mm,mm,mm,mm/s", ",,m,m,m,mm/s"), "one unit"),
        (MOTIVE.replace(",Marker", ",Bone Marker"), "Bone, Bone Marker, but no measured markers"),
        (MOTIVE.replace("0.1015,0.201,0.501,,,", "0,1015,0,201,0,501,1,2,3"), "decimals commas"),
        (VICON.replace(",,Anna:LKNE,", ",Anna:LKNE,"), "column 3 has no name"),
        (MOTIVE[:-12], "truncated within its last frame"),
        (MOTIVE[:200], "starts with Frame is missing"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_a_damaged_export_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(IKError, match=message):
        load(tmp_path, text)


def test_a_motive_file_that_lacks_frames_gets_a_note(tmp_path):
    (note,) = load(tmp_path, MOTIVE[: MOTIVE.index("12,0.12")], "utf-16").notes
    assert "2 of its 3 frames" in note
