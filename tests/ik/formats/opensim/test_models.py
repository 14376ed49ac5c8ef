"""OpenSim models, against OpenSim itself."""

from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import ouro_ik
from ik import opensim_models as ours
from ik.opensim_models import EVERY_JOINT, LEG, stride
from ik.peers import their_positions
from ouro_ik import FileFormatError, IKError, Matching, Settings


@pytest.mark.parametrize("text", [LEG, EVERY_JOINT], ids=["leg", "every joint"])
@pytest.mark.parametrize("version", [3, 4])
def test_markers_are_where_opensim_puts_them(opensim, osim, text, version):
    model = osim(text)
    if version == 4:
        opensim.Model("leg.osim").printToXML("leg.osim")
        model = ouro_ik.load_skeleton("leg.osim")
    random = np.random.default_rng(0)
    for pose in np.clip(
        random.uniform(-2.5, 2.5, (4, len(model.dof_names))), model.lower, model.upper
    ):
        theirs = their_positions(opensim, "leg.osim", model.coordinate_values(pose))
        expected = [theirs[name] for name in model.handle_names]
        np.testing.assert_allclose(model.handle_positions(pose), expected, atol=1e-9)


def test_locked_and_coupled_coordinates_are_no_degrees_of_freedom(leg):
    assert set(leg.coordinates) - set(leg.dof_names) == {"mtp", "beta"}
    poses, markers = stride(leg)
    for settings in (Settings(), Settings(limits=False)):
        solution = ouro_ik.solve(leg, markers, settings)
        np.testing.assert_allclose(solution.poses, poses, atol=1e-6)
    values = leg.coordinate_values(solution.poses)
    assert values["beta"] == pytest.approx(0.4 * values["knee"] + 0.05)
    assert set(values["mtp"]) == {0.1}


def test_every_joint_is_solved(osim):
    model = osim(EVERY_JOINT)
    poses = model.initial_pose + np.linspace(0, 0.4, 5)[:, None]
    markers = ouro_ik.Markers(model.handle_positions(poses), model.handle_names)
    np.testing.assert_allclose(ouro_ik.solve(model, markers).poses, poses, atol=1e-5)


def test_only_clamped_ranges_hold_and_a_followers_range_limits_its_driver(osim):
    free = LEG.replace("<clamped>true", "<clamped>false")
    assert not np.isfinite(osim(free).upper).any()
    model = osim(LEG.replace(ours.coordinate("beta"), ours.coordinate("beta", 0, "-0.35 1", True)))
    knee = model.dof_names.index("knee")
    assert (model.lower[knee], model.upper[knee]) == pytest.approx((-1, 0.1), abs=1e-9)


def test_a_subject_who_faces_backward_is_not_flipped_over_and_a_clamp_is_named(leg, osim):
    poses, _ = stride(leg)
    poses[:, leg.dof_names.index("turn")] = 3.0
    markers = ouro_ik.Markers(leg.handle_positions(poses), leg.handle_names)
    np.testing.assert_allclose(ouro_ik.solve(leg, markers).poses, poses, atol=1e-4)
    clamped = LEG
    for name in ("tilt", "list", "turn"):
        clamped = clamped.replace(ours.coordinate(name), ours.coordinate(name, 0, "-1.5 1.5", True))
    assert "held back by the limit of" in ouro_ik.solve(osim(clamped), markers).notes[-1]


def test_gravity_gives_the_up_axis_and_a_stated_one_turns_the_markers(osim):
    assert osim(LEG.replace("0 -9.8 0", "0 0 -9.8")).up == "z"
    leg = osim(LEG)
    poses, markers = stride(leg, 3)
    lab = ouro_ik.Markers(markers.positions[..., [0, 2, 1]] * [1, -1, 1], markers.labels)
    assert "--up" in ouro_ik.solve(leg, lab, matching=Matching(up="y")).notes[0]
    solution = ouro_ik.solve(leg, lab, matching=Matching(up="z"))
    np.testing.assert_allclose(solution.poses, poses, atol=1e-5)
    np.testing.assert_allclose(solution.fitted_markers().positions, lab.positions, atol=1e-6)


def test_a_marker_set_adds_markers_and_replaces_their_namesakes(leg):
    entries = (f'<Marker name="{n}"><body> toes </body></Marker>' for n in ("tip", "foot.1"))
    Path("set.xml").write_text(f"<MarkerSet><objects>{''.join(entries)}</objects></MarkerSet>")
    more = ouro_ik.with_marker_set(leg, "set.xml")
    assert more.handle_names == (*leg.handle_names, "tip")
    assert more.nodes[more.handles[more.handle_index("foot.1")].node].name == "toes"
    ouro_ik.save_skeleton("more.osim", more)
    assert ouro_ik.load_skeleton("more.osim") == more
    with pytest.raises(IKError, match=r"only be saved as \.osim"):
        ouro_ik.save_skeleton("more.skel", more)


def test_tags_that_are_not_quite_xml_are_read_and_kept(osim):
    force = "<ForceSet><objects><A::B name='é'/></objects></ForceSet>"
    ouro_ik.save_skeleton("copy.osim", osim(LEG.replace("<MarkerSet>", force + "<MarkerSet>")))
    assert '<A::B name="é"' in Path("copy.osim").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("BallJoint", "SaddleJoint", "SaddleJoint 'femur_joint': OpenSim has no such joint"),
        ("SimmSpline", "BezierSpline", "BezierSpline: this is no function"),
        ("CoordinateCouplerConstraint", "GearConstraint", "GearConstraint 'beta_coupler'"),
        ("<coordinates>ankle<", "<coordinates>ankle knee<", "does not list the coordinate 'knee'"),
        ("names>knee<", "names>elbow<", "no coordinate 'elbow'"),
        ("<locked>true", "<locked>yes", "must be true or false"),
        ("<parent_body>foot", "<parent_body>hand", "no frame 'hand'"),
        ("<parent_body>pelvis", "<parent_body>toes", "no joints lead from the ground to femur"),
        ('name="hip1"', 'name="hip0"', "a name of its own"),
        ("-2 0.1", "0.1 -2", "runs backward"),
        ("0.1 0 0.03", "0,1 0 0,03", "must be 3 numbers, not '0,1 0 0,03'"),
        ("-1.2 -0.5", "-0.5 -1.2", "rising numbers"),
        ("30000", "10905", "version 10905. Save it in OpenSim 4"),
        (">meters", ">inches", "must be meters"),
        ("</Model>", "", "not valid XML"),
        ("<OpenSimD", '<!DOCTYPE a [<!ENTITY b "c">]><OpenSimD', "entities"),
        ("</Model>", "<a>" * 99, "nest over 64 deep"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(osim, old, new, message):
    with pytest.raises(FileFormatError, match=message) as caught:
        osim(LEG.replace(old, new))
    assert caught.value.line


def test_a_constraint_that_is_switched_off_is_passed_over(osim):
    off = LEG.replace("<scale_factor>", "<isDisabled>true</isDisabled><scale_factor>")
    assert "beta" in osim(off.replace("CoordinateCoupler", "Point")).dof_names


def test_a_model_with_any_element_missing_is_read_or_refused(osim):

    root = ElementTree.fromstring(LEG)
    kinds = {(owner.tag, inner.tag): (owner, inner) for owner in root.iter() for inner in owner}
    for owner, inner in kinds.values():
        whole = list(owner)
        owner.remove(inner)
        with suppress(IKError):
            model = osim(ElementTree.tostring(root, "unicode"))
            assert np.isfinite(model.node_frames(model.initial_pose)).all()
        owner[:] = whole


def test_a_fit_keeps_the_angles_and_fixed_markers_of_a_calibrated_model(mocap, leg):
    model = ouro_ik.load_skeleton(mocap / "opensim/subject01_simbody.osim")
    setup = ouro_ik.load_setup(mocap / "opensim/subject01_Setup_IK.xml")
    inputs = setup.frames(ouro_ik.load_markers(setup.marker_file)), setup.settings(model)
    before = ouro_ik.solve(model, *inputs)
    after = ouro_ik.solve(ouro_ik.fit(model, *inputs), *inputs)
    shifts = np.degrees(np.sqrt(np.mean((after.poses - before.poses) ** 2, axis=0)))[3:]
    assert after.rms_mean < 0.009 < 0.02 < before.rms_mean
    assert shifts.max() < 1.5
    assert f"{model.dof_names[3 + shifts.argmax()]} {shifts.max():.1f}°" in after.notes[0]
    assert "hip_flexion_l 21." in ouro_ik.fit(model, *inputs, anchor=0).notes[0]

    fitted = ouro_ik.fit(leg, ouro_ik.load_markers("stride.trc"))
    assert [a == b for a, b in zip(leg.handles, fitted.handles, strict=True)][:2] == [True, False]
