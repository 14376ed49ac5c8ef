"""What changes an answer is read or refused. The expected values are those of OpenSim 4.6."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import ouro_ik
from ik.opensim_models import read_mot
from ouro_common.errors import meant_by
from ouro_ik.formats.opensim.motion import MotionFile

MEASURED = """<scaling_order>measurements</scaling_order><MeasurementSet><objects>
<Measurement name="length"><MarkerPairSet><objects><MarkerPair><markers>A B</markers></MarkerPair>
</objects></MarkerPairSet><BodyScaleSet><objects><BodyScale name="upper"><axes>Y</axes></BodyScale>
</objects></BodyScaleSet></Measurement></objects></MeasurementSet>"""


def masses(path):
    return [float(mass) for mass in re.findall(r"<mass>(.*?)<", Path(path).read_text())]


@pytest.mark.parametrize(
    ("setup", "shoulder", "elbow"),
    [
        ("set-in-file", 31.7853, 31.7853),
        ("model-defaults", 31.4400, 28.6479),
        ("task-defaults", 20, 60),
        ("polynomial", 20, 1.0472),
        ("no-function", 42.1729, 0),
    ],
)
def test_the_angles_are_opensims(ouro, arm, setup, shoulder, elbow):
    assert ouro("ik", "solve", "--setup", f"{setup}.xml")[0] == 0
    angles = read_mot(Path("theirs.mot"))
    assert [angles["shoulder"][0], angles["elbow"][0]] == pytest.approx([shoulder, elbow], abs=1e-3)


def test_a_saved_model_needs_no_other_file_and_keeps_its_defaults(arm):
    Path("away").mkdir()
    for name in ("set-in-file.osim", "defaults.osim"):
        ouro_ik.save_skeleton(f"away/{name}", model := ouro_ik.load_skeleton(name))
        saved = ouro_ik.load_skeleton(f"away/{name}")
        assert (saved.parameters, saved.coordinates) == (model.parameters, model.coordinates)


def test_defaults_for_other_tools_and_for_bodies_add_nothing(arm):
    unused = '<CMC_Joint name="default"><coordinate/></CMC_Joint><Body name="default"/>'
    arm("defaults.osim", "</defaults>", f"{unused}</defaults>")
    assert len(ouro_ik.load_skeleton("defaults.osim").nodes) == 3


def test_only_a_set_that_moves_no_marker_may_be_missing(arm):
    Path("constraints.xml").unlink()
    with pytest.raises(ouro_ik.IKError, match=r"constraints\.xml"):
        ouro_ik.load_skeleton("set-in-file.osim")
    arm("set-in-file.osim", "<ConstraintSet", "<ForceSet")
    assert len(ouro_ik.load_skeleton("set-in-file.osim").dof_names) == 2


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("plain.xml", "weight>", "Weight>", "line 3: Weight: .* did you mean <weight>"),
        ("plain.xml", "IKTaskSet>", "IKTasksSet>", "did you mean <IKTaskSet>"),
        ("plain.xml", 'name="C"', 'name="c"', "marker 'c', .* Did you mean 'C'"),
        ("plain.xml", 'name="C"', 'nmae="C"', "did you mean name="),
        ("plain.xml", '"C"><weight>1', '"B"><weight>2', "another weight"),
        ("arm.osim", "translation>", "transaltion>", "did you mean <translation>"),
        ("arm.osim", "range>", "Range>", "did you mean <range>"),
        ("arm.osim", "rotation1", "Rotation1", "must be one of rotation1"),
        ("arm.osim", ' name="function"', "", 'needs name="function"'),
        ("constraints.xml", "CouplerConstraint", "CouplerConstrant", "constraints.xml, line 2"),
        ("constraints.xml", 'name="constraintset"', 'file="constraints.xml"', "takes itself in"),
        ("scale-extra.xml", ">upper<", ">Upper<", "body 'Upper', .* Did you mean 'upper'"),
        ("scale-extra.xml", "<scaling_order>manualScale</scaling_order>", "", "scales nothing"),
        ("scale-extra.xml", "scaling_order>", "scale_order>", "scal(es nothing|ing_order)"),
        *(
            ("scale-extra.xml", "<scaling_order>manualScale</scaling_order>", text, message)
            for text, message in (
                (MEASURED.replace("A B", "A b"), "marker 'b', .* Did you mean 'B'"),
                (MEASURED.replace("upper", "uper"), "Did you mean 'upper'"),
                (MEASURED.replace("axes>", "Axes>"), "did you mean <axes>"),
            )
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_slip_is_refused_with_the_nearest_name(ouro, arm, file, old, new, message):
    arm(file, old, new)
    command = ["scale", "--out", "theirs.osim"] if file.startswith("scale") else ["solve"]
    setup = {"arm.osim": "plain.xml", "constraints.xml": "set-in-file.xml"}.get(file, file)
    code, _, messages = ouro("ik", *command, "--setup", setup)
    assert (code, list(Path().glob("theirs.*"))) == (1, [])
    assert re.search(message, messages)


@pytest.mark.parametrize(
    ("name", "meant"),
    [("R.heel", "R.Heel"), ("R_Heel", "R.Heel"), ("R.Hel", "R.Heel"), ("RAIS", "RASI")]
    + [(name, None) for name in ("R.Heel", "L.Heel", "LASI", "RPSI", "Thigh2", "RightToe")],
)
def test_another_side_or_number_is_no_slip(name, meant):
    assert meant_by(name, ["R.Heel", "RASI", "Thigh1", "LeftToe"]) == meant


def test_a_setup_with_more_markers_than_the_trial_or_model_runs_with_a_note(ouro, arm):
    more = "".join(f'<IKMarkerTask name="{n}"><weight>1</weight></IKMarkerTask>' for n in "DE")
    arm("plain.xml", "</objects>", f"{more}</objects>")
    notes = json.loads(ouro("ik", "solve", "extra.osim", "--setup=plain.xml", "--json")[1])["notes"]
    assert "The setup has tasks for E, which the model lacks." in notes
    assert "No marker matches D; solved without." in notes
    assert read_mot(Path("theirs.mot"))["elbow"][0] == pytest.approx(60, abs=1e-3)


# OpenSim 4.6 reads a .mot without a version as degrees, and any other file by its inDegrees line.
MOTION_HEADERS = [
    ("a.mot", "version=1\ninDegrees=yes", 1, "degrees"),
    ("a.mot", "version=1\ninDegrees=no", 1, "radians"),
    ("a.mot", "version=1\ninDegrees=false", 1, "radians"),
    ("a.mot", "version=1", 1, "radians"),
    ("a.mot", "", 40, "degrees"),
    ("a.mot", "Angles are in degrees.", 1, "degrees"),
    ("a.sto", "", 1, "radians"),
    ("a.sto", "inDegrees=yes", 1, "degrees"),
]


def motion(folder, name, header, hip):
    rows = f"endheader\ntime\tknee\thip\tforce\n0\t1\t{hip}\t700\n"
    (folder / name).write_text(f"a\nnRows=1\nnColumns=4\n{header}\n{rows}")
    return folder / name


def knee(path):
    return MotionFile(path, ["knee", "hip"]).coordinate("knee", True).values.item()


@pytest.mark.parametrize(("name", "header", "hip", "unit"), MOTION_HEADERS)
def test_a_motion_file_is_in_the_unit_that_opensim_takes(tmp_path, name, header, hip, unit):
    assert (
        knee(motion(tmp_path, name, header, hip)) == {"degrees": np.radians(1), "radians": 1}[unit]
    )


@pytest.mark.slow
def test_opensim_takes_those_units(opensim, tmp_path):
    for *file, unit in MOTION_HEADERS:
        assert opensim.Storage(str(motion(tmp_path, *file))).isInDegrees() == (unit == "degrees")


@pytest.mark.parametrize(
    ("name", "header", "hip"),
    [
        ("a.mot", "", 1),
        ("a.mot", "version=1", 40),
        ("a.mot", "version=1\nAngles are in degrees.", 1),
        ("a.mot", "Angles are in radians.", 40),
        ("a.sto", "", 40),
        ("a.mot", "inDegrees=true", 1),
    ],
)
def test_a_motion_whose_unit_is_in_doubt_is_refused(tmp_path, name, header, hip):
    with pytest.raises(ouro_ik.IKError, match=r"inDegrees=yes or inDegrees=no|must be yes or no"):
        knee(motion(tmp_path, name, header, hip))


def test_stated_radians_hold_where_opensim_would_pass_them_over(tmp_path):
    assert knee(motion(tmp_path, "a.mot", "inDegrees=no", 1)) == 1


def test_masses_follow_the_volumes_unless_the_setup_preserves_them(ouro, arm):
    assert ouro("ik", "scale", "--setup", "scale-mass-default.xml", "--out", "a.osim")[0] == 0
    assert masses("a.osim") == pytest.approx([6.33431, 3.66569], abs=1e-5)


def test_manual_scales_need_no_trial(ouro, arm):
    assert ouro("ik", "scale", "--setup", "scale-manual-only.xml", "--out", "a.osim")[0] == 0
    assert masses("a.osim") == [5, 5]
    assert ouro_ik.load_skeleton("a.osim").handles[1].offset == pytest.approx((0, -0.36, 0))


def test_a_marker_that_the_static_trial_lacks_is_removed_with_a_note(ouro, arm):
    assert "lacks D" in ouro("ik", "scale", "--setup", "scale-extra.xml", "--out", "a.osim")[2]
    assert list(ouro_ik.load_skeleton("a.osim").handle_names) == ["A", "B", "C"]


def test_the_most_movement_is_in_the_unit_of_the_trial(ouro, arm):
    code, _, notes = ouro("ik", "scale", "--setup", "scale-movement.xml")
    assert (code, "C moved over 10 mm" in notes) == (0, True)
    arm("arm.trc", "\tmm\t", "\tcm\t")
    assert ouro_ik.load_scale_setup("scale-movement.xml").most_movement == pytest.approx(0.1)
