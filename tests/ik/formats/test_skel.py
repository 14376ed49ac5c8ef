import codecs

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import ouro_ik
from ik.builders import EVERY_FORM
from ouro_ik import FileFormatError
from ouro_ik.formats.skel.reader import parse_skeleton


def affine(linear=None, shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = np.eye(3) if linear is None else linear
    matrix[:3, 3] = shift
    return matrix


def turn(*vector):
    return affine(Rotation.from_rotvec(vector).as_matrix())


def test_every_form_is_read():
    skeleton = parse_skeleton(EVERY_FORM)
    assert " ".join(skeleton.dof_names) == "px py pz qx qy qz qw ex ey ez 2nd arm<a-X> arm<a-X>#2"
    assert skeleton.handle_names == ("INSIDE", *"ABCDEF")
    assert skeleton.masses == {"heavy": 2.5}
    assert [(p.shape, p.mass, p.colour) for n in skeleton.nodes for p in n.primitives] == [
        ("CUBE", "heavy", (1, 0.5, 0)),
        ("SPHERE", "heavy", None),
        ("SPHERE", "heavy", None),
        ("DUMMY", None, None),
    ]


def test_transforms_multiply_in_written_order():
    skeleton = parse_skeleton(EVERY_FORM)
    lower = np.linalg.multi_dot(
        [
            affine(Rotation.from_quat([0.2, -0.4, 0.1, 1.5]).as_matrix(), (0.1, 0.2, -0.5)),
            affine(np.diag([1.5, 0.5, -1]), (0, 0.6, 0)),
            turn(0.3, 0.2, -0.6),
            affine(shift=(0.1, 0.1, 0)),
            *(turn(0, 0.5, 0), turn(0.4, 0, 0), turn(0, 0, 0.25 + np.pi / 2), turn(0.1, 0, 0)),
        ]
    )
    assert skeleton.node_frames(skeleton.initial_pose)[2] == pytest.approx(lower)
    inside = skeleton.handle_positions(skeleton.initial_pose)[0]
    assert inside == pytest.approx(lower[:3] @ [0.1, 0.2, 0.3, 1])


def test_a_saved_skeleton_reads_back_equal(tmp_path):
    skeleton = parse_skeleton(EVERY_FORM.replace("0.3, 0, 1", "0.00000003, 0, 1"))
    ouro_ik.save_skeleton(tmp_path / "copy.skel", skeleton)
    assert ouro_ik.load_skeleton(tmp_path / "copy.skel") == skeleton
    assert "e-" not in (tmp_path / "copy.skel").read_text()


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + EVERY_FORM.replace("\n", "\r\n").encode(),
        EVERY_FORM.replace("\n", "\r").encode(),
        EVERY_FORM.encode("utf-16"),
        EVERY_FORM.replace("Every", "Évery").replace("  ", "\xa0").encode("cp1252"),
        EVERY_FORM.replace("node ", "NODE ").replace(", y }", ", Y }").encode(),
    ],
    ids=["bom-crlf", "cr", "utf-16", "windows-1252", "case"],
)
def test_a_file_as_people_save_it(tmp_path, data):
    (tmp_path / "a.skel").write_bytes(data)
    assert ouro_ik.load_skeleton(tmp_path / "a.skel") == parse_skeleton(EVERY_FORM)


@pytest.mark.parametrize(
    ("old", "new", "culprit", "message"),
    [
        ("0.5, y }", "0.5, w }", "w }", "expected an axis"),
        ("<0, 2, 0>, bone", "<0, 2, 0>, bnoe", "bnoe", "not in 'dofs'"),
        ("6, upper", "6, uper", "uper", "no node is named"),
        ("rotate_cons", "rotate_con", "rotate_con ", "found 'rotate_con'"),
        ("{ 2.5 }", "{ 2.5; }", ";", "found ';'"),
        ("{ 2.5 }", "{ 2.5.1 }", "2.5.1", "expected a number"),
        ("{ 2.5 }", "{ 1e999 }", "1e999", "within"),
        ("node lower", "node base ", "base  {", "already a node"),
        ("D {", "A  {", "A  {", "already a handle"),
        ("bone { 0.3, 0, 1 }\n", "bone { 9, 0, 1 }\n", "bone { 9", "other numbers"),
        ("ex { 0.3, -4, 4", "ex { 0.3, 4, -4", "rotate_expmap { <ex", "lower limit"),
        ("<1.5, 0.5, -1>", "<1.5, 0, -1>", "scale", "scale of zero"),
        ("<0, 0, 1, 1>", "<0, 0, 0, 0>", "rotate_quat { <0", "quaternion is zero"),
        ("<ex, ey, ez>", "<ex, 0, ez>", "rotate_expmap { <ex", "all names or all numbers"),
        ("    INSIDE", "    scale { <1, 1, 1> } INSIDE", "scale { <1, 1", "before child nodes"),
    ],
)
def test_an_error_gives_line_and_column(old, new, culprit, message):
    text = EVERY_FORM.replace(old, new)
    with pytest.raises(FileFormatError, match=message) as caught:
        parse_skeleton(text, "a.skel")
    error = caught.value
    assert text.split("\n")[error.line - 1][error.column - 1 :].startswith(culprit)
    assert str(error).startswith(f"a.skel, line {error.line}, column {error.column}: ")


def test_a_truncated_skeleton_is_called_that():
    with pytest.raises(FileFormatError, match="truncated"):
        parse_skeleton(EVERY_FORM[: EVERY_FORM.index("node lower")])


def test_nesting_has_a_stated_limit():
    def nested(depth):
        nodes = "".join(f"node n{i} {{ 0 rotate_euler {{ a, z }} " for i in range(depth))
        return "dofs { a { 0, -1, 1 } }" + nodes + "}" * depth

    assert len(parse_skeleton(nested(256)).dof_names) == 256
    with pytest.raises(FileFormatError, match="256 deep"):
        parse_skeleton(nested(5000))


@pytest.mark.parametrize("load", [ouro_ik.load_skeleton, ouro_ik.load_markers])
def test_what_is_no_file_is_refused(tmp_path, load):
    (tmp_path / "empty").touch()
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(2 << 30)
    for name, message in [
        (".", "directory"),
        ("x", "No such"),
        ("empty", "empty"),
        ("huge", "MiB"),
    ]:
        with pytest.raises(FileFormatError, match=message):
            load(tmp_path / name)
