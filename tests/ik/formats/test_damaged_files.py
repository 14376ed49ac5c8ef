"""However a file is damaged, a reader returns something usable or raises `IKError`."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ouro_ik
from ik.builders import EVERY_FORM, c3d_bytes
from ouro_ik import IKError, Markers

SEEDED = settings(max_examples=150)
WORDS = [
    b"{",
    b"}",
    b"<",
    b">",
    b",",
    b"\t",
    b"\n",
    b"node",
    b"-",
    b"1e308",
    b"0",
    b"nan",
    b"\xff\xff",
]

pytestmark = pytest.mark.filterwarnings("error")


@st.composite
def damaged(draw, data, reach=None):
    """Some bytes overwritten, inserted or removed, and perhaps the end cut off."""
    data = bytearray(data)
    places = st.integers(0, len(data)) if reach is None else st.sampled_from(reach)
    for _ in range(draw(st.integers(1, 3))):
        at, new = draw(places), draw(st.binary(max_size=4) | st.sampled_from(WORDS))
        data[at : at + draw(st.just(len(new)) | st.integers(0, 12))] = new
    return bytes(data[: draw(st.none() | st.none() | st.integers(0, len(data)))])


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


def check_markers(path, data):
    path.write_bytes(data)
    with suppress(IKError):
        markers = ouro_ik.load_markers(path)
        assert markers.positions.shape[1:] == (len(markers.labels), 3)
        assert np.isfinite(markers.positions[markers.visible]).all()
        assert 0 < markers.rate < np.inf


@SEEDED
@given(data=damaged(EVERY_FORM.encode()))
def test_skel(scratch, data):
    (scratch / "a.skel").write_bytes(data)
    try:
        skeleton = ouro_ik.load_skeleton(scratch / "a.skel")
    except IKError:
        return
    assert np.isfinite(skeleton.handle_positions(skeleton.initial_pose)).all()


@SEEDED
@given(choices=st.data(), processor=st.sampled_from([84, 85, 86]), scale=st.sampled_from([-1, 1]))
def test_c3d(scratch, choices, processor, scale):
    parameters = [
        ("POINT", "LABELS", ["hip", "knee"]),
        ("POINT", "UNITS", ["mm"]),
        ("POINT", "FRAMES", 3.0),
        ("TRIAL", "ACTUAL_END_FIELD", [3, 0]),
    ]
    intact = c3d_bytes(np.ones((3, 2, 3)), parameters, processor, scale, analog=2)
    meaningful = [*range(24), *range(512, 640), *range(1024, 1070)]
    check_markers(scratch / "a.c3d", choices.draw(damaged(intact, meaningful)))


@SEEDED
@given(choices=st.data())
def test_trc(scratch, choices):
    ouro_ik.save_markers(scratch / "a.trc", Markers(np.ones((2, 2, 3)), ["hip", "knee"]))
    check_markers(scratch / "a.trc", choices.draw(damaged((scratch / "a.trc").read_bytes())))


@pytest.mark.parametrize("filler", ["1", "a<", "#", " ", "1.", "chain { 1 "])
def test_a_megabyte_of_one_thing_does_not_hang_the_skel_reader(scratch, filler):
    (scratch / "a.skel").write_text("dofs { } node a { 1 " + filler * (10**6 // len(filler)) + "x")
    with pytest.raises(IKError):
        ouro_ik.load_skeleton(scratch / "a.skel")
