import json

import numpy as np
import pytest

import ouro_ik
from ik.builders import c3d_bytes
from ik.peers import ezc3d_file
from ouro_ik import FileFormatError, IKError, Markers

POINTS = np.array([[[10.0, 20, 30], [-40, 50, 60]], [[np.nan] * 3, [70, 80, -90]]])
LABELLED = [("POINT", "LABELS", ["hip", "knee"]), ("POINT", "UNITS", ["mm"])]
TRC = (
    "PathFileType\t4\t(X/Y/Z)\ta.trc\n"
    "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\n"
    "50.0\t50.0\t2\t2\tmm\n"
    "Frame#\tTime\thip\t\t\tknee\t\t\n"
    "\t\tX1\tY1\tZ1\tX2\tY2\tZ2\n"
    "\n"
    "1\t0.00\t10.0\t20.0\t30.0\t-40.0\t50.0\t60.0\n"
    "2\t0.02\t\t\t\t70.0\t80.0\t-90.0\n"
)


@pytest.fixture
def load(tmp_path):
    def load(data, **options):
        (tmp_path / "trial").write_bytes(data.encode() if isinstance(data, str) else data)
        return ouro_ik.load_markers(tmp_path / "trial", **options)

    return load


def assert_is_the_sample(markers):
    np.testing.assert_allclose(markers.positions, POINTS / 1000, rtol=1e-6)
    assert (markers.labels, markers.rate, markers.missing) == (("hip", "knee"), 50, 1)


@pytest.mark.parametrize("processor", [84, 85, 86], ids=["intel", "dec", "mips"])
@pytest.mark.parametrize("scale", [-0.1, 0.1], ids=["float", "integer"])
def test_c3d_of_every_kind_with_analog_data(load, processor, scale):
    assert_is_the_sample(load(c3d_bytes(POINTS, LABELLED, processor, scale, analog=5)))


def test_the_origin_means_missing(load):
    assert_is_the_sample(load(c3d_bytes(np.nan_to_num(POINTS), LABELLED)))


def test_c3d_without_parameters_says_what_it_assumes(load):
    markers = load(c3d_bytes(POINTS))
    assert markers.labels == ("", "")
    assert "millimetres are assumed" in markers.notes[0]


def test_units_come_from_the_file_unless_overridden(load):
    assert_is_the_sample(load(c3d_bytes(POINTS / 1000, [LABELLED[0], ("POINT", "UNITS", ["M"])])))
    odd = c3d_bytes(POINTS / 10, [LABELLED[0], ("POINT", "UNITS", ["cubit"])])
    assert_is_the_sample(load(odd, units="centimetres"))
    with pytest.raises(IKError, match="'cubit' is no unit"):
        load(odd)


def test_more_than_255_markers(load):
    names = [f"M{i}" for i in range(600)]
    pages = [
        ("POINT", f"LABELS{n}", names[at : at + 255]) for n, at in [("", 0), (2, 255), (3, 510)]
    ]
    markers = load(c3d_bytes(np.arange(1.0, 1801).reshape(1, 600, 3), pages))
    assert markers.labels == tuple(names)
    assert markers.positions[0, -1, -1] == pytest.approx(1.8)


LONG = 70_000
FIELDS = [("TRIAL", "ACTUAL_START_FIELD", [1, 0]), ("TRIAL", "ACTUAL_END_FIELD", [LONG - 65536, 1])]


@pytest.mark.parametrize(
    ("parameters", "last"),
    [
        (FIELDS, 65535),
        (FIELDS, LONG - 65536),
        ([("POINT", "LONG_FRAMES", float(LONG))], 65535),
        ([("POINT", "FRAMES", float(LONG))], 65535),
        ([], 65535),
        ([], LONG - 65536),
    ],
)
def test_more_than_65535_frames(load, parameters, last):
    positions = np.arange(1.0, LONG + 1)[:, None, None] * np.ones(3)
    markers = load(c3d_bytes(positions, parameters, last=last))
    assert len(markers) == LONG
    assert markers.positions[-1, 0, 0] == pytest.approx(LONG / 1000)


@pytest.mark.parametrize("size", [2, 300, 600, 1030, -600])
def test_a_truncated_c3d_is_called_that(load, size):
    with pytest.raises(FileFormatError, match="truncated"):
        load(c3d_bytes(np.ones((100, 2, 3)), LABELLED)[:size])


@pytest.mark.parametrize(
    "text",
    [
        TRC,
        "\ufeff" + TRC.replace("\n", "\t\t\r\n\r\n"),
        TRC.encode("utf-16"),
        TRC.replace("\t", ","),
        TRC.replace("\t", ";").replace(".0", ",0"),
        TRC.replace("0.02\t\t\t", "0.02\tNaN\tNaN\tNaN").replace("\t", "  "),
        TRC.replace("0.02\t\t\t", "0.02\t0\t0\t0").replace("DataRate", "DATARATE").rstrip(),
    ],
    ids=["plain", "windows", "utf-16", "commas", "semicolons", "spaces", "zeros"],
)
def test_trc_as_people_save_it(load, text):
    assert_is_the_sample(load(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRC[:-12], "line 8: the file is truncated"),
        (TRC[:90], "truncated"),
        (TRC.replace("80.0", "8O.0"), "line 8, column 7: '8O.0' is not a number"),
        (TRC.replace("\t", " "), "line 8: expected a frame, a time and 6 coordinates"),
        ("frame,x,y,z\n1,2,3,4\n", "neither C3D nor TRC"),
    ],
)
def test_a_bad_trc_names_the_cause(load, text, message):
    with pytest.raises(FileFormatError, match=message):
        load(text)


@pytest.mark.parametrize("name", ["copy.C3D", "copy.trc"])
def test_saved_markers_read_back(tmp_path, walk, name):
    part = walk[90:130]
    ouro_ik.save_markers(tmp_path / name, part)
    copy = ouro_ik.load_markers(tmp_path / name)
    np.testing.assert_allclose(copy.positions, part.positions, atol=1e-6)
    assert (copy.labels, copy.rate, copy.first_frame, copy.missing) == (walk.labels, 60, 91, 25)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_label_too_long_for_c3d_is_refused(tmp_path):
    with pytest.raises(IKError, match="255 bytes"):
        ouro_ik.save_markers(tmp_path / "a.c3d", Markers(np.ones((1, 1, 3)), ["x" * 256]))


def test_every_vendors_file_reads_to_its_expected_values(mocap):
    expectations = json.loads((mocap / "c3d/expected.json").read_text())
    assert len(expectations) >= 14
    for name, expected in expectations.items():
        markers = ouro_ik.load_markers(mocap / "c3d" / name)
        counts = len(markers), len(markers.labels), markers.missing
        assert counts == (expected["frames"], expected["markers"], expected["missing"]), name
        assert markers.rate == pytest.approx(expected["rate"], abs=1e-3), name
        assert markers.centroid == pytest.approx(expected["centroid"], abs=1e-6), name


@pytest.mark.parametrize("name", ["Eb015pi", "Eb015vr", "PlugInC3D", "sample21"])
def test_ezc3d_agrees_where_it_can_read(mocap, name):
    path = mocap / f"c3d/{name}.c3d"
    ours, theirs = ouro_ik.load_markers(path), ezc3d_file(path)
    expected = theirs["data"]["points"][:3].T / 1000
    np.testing.assert_allclose(ours.positions[ours.visible], expected[ours.visible], atol=1e-6)
    labels = theirs["parameters"]["POINT"]["LABELS"]["value"]
    assert list(ours.labels) == labels[: len(ours.labels)]
