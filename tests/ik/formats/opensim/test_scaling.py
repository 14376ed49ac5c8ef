"""`ouro ik scale` in place of OpenSim's scale tool."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import ouro_ik
from ik.opensim_models import EVERY_JOINT, LEG, read_mot, stride, task
from support.processes import ROOT


def scale_setup(model, manual, measured=("tibia", "tibia.1 tibia.2")):
    body, pair = measured
    return f"""<OpenSimDocument Version="30000"><ScaleTool name="ours"><mass>30</mass>
    <GenericModelMaker><model_file>leg.osim</model_file></GenericModelMaker>
    <ModelScaler><scaling_order>measurements manualScale</scaling_order>
      <MeasurementSet><objects><Measurement name="length"><apply>true</apply>
        <MarkerPairSet><objects><MarkerPair><markers>{pair}</markers></MarkerPair></objects>
        </MarkerPairSet><BodyScaleSet><objects><BodyScale name="{body}"><axes>X Y</axes></BodyScale>
        </objects></BodyScaleSet></Measurement></objects></MeasurementSet>
      <ScaleSet><objects>{
        "".join(
            f"<Scale><scales>{s}</scales><segment>{b}</segment><apply>true</apply></Scale>"
            for b, s in manual.items()
        )
    }</objects></ScaleSet>
      <marker_file>static.trc</marker_file><time_range>0 0.02</time_range>
      <preserve_mass_distribution>false</preserve_mass_distribution></ModelScaler>
    <MarkerPlacer><marker_file>static.trc</marker_file><time_range>0 0.02</time_range>
      <IKTaskSet><objects>{
        "".join(task(name, 1) for name in model.handle_names)
    }</objects></IKTaskSet>
      <output_model_file>theirs.osim</output_model_file></MarkerPlacer>
    </ScaleTool></OpenSimDocument>"""


def stand(model):
    points = 1.1 * model.handle_positions(model.initial_pose + 0.05) + [0, 1, 0]
    ouro_ik.save_markers("static.trc", ouro_ik.Markers([points] * 3, model.handle_names))


def assert_same_model(opensim, ours, theirs, metres):
    """Markers agree only to `metres`: OpenSim stops short of the best static pose."""
    a, b = (opensim.Model(str(path)) for path in (ours, theirs))
    a.initSystem()
    for body in b.getBodySet():
        mine = a.getBodySet().get(body.getName())
        assert mine.getMass() == pytest.approx(body.getMass(), rel=1e-5)
        centres = (each.getMassCenter().to_numpy() for each in (mine, body))
        np.testing.assert_allclose(*centres, atol=1e-6)
    a, b = map(ouro_ik.load_skeleton, (ours, theirs))
    pose = a.initial_pose - 0.4
    np.testing.assert_allclose(a.node_frames(pose), b.node_frames(pose), atol=1e-5)
    shared = list(map(a.handle_index, b.handle_names))
    np.testing.assert_allclose(
        a.handle_positions(pose)[shared], b.handle_positions(pose), atol=metres
    )


def muscle_lengths(opensim, path):
    model = opensim.Model(path)
    state = model.initSystem()
    return np.array(
        [
            (each.getLength(state), each.getOptimalFiberLength(), each.getTendonSlackLength())
            for each in model.getMuscles()
        ]
    )


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize("text", [LEG, EVERY_JOINT], ids=["leg", "every joint"])
def test_our_scaled_model_is_opensims(opensim, ouro, osim, text, version):
    model = osim(text)
    if version == 4:
        opensim.Model("leg.osim").printToXML("leg.osim")
    stand(model)
    manual = {
        "femur": "1.2 1.1 0.9",
        "weld": "1.15 1.15 1.15",
        "slider": "0.9 1.2 1",
        "egg": "1 1.2 1",
    }
    measured = ("tibia", "tibia.1 tibia.2") if text is LEG else ("free", "free.1 free.2")
    Path("scale.xml").write_text(scale_setup(model, manual, measured))
    code, printed, _ = ouro("ik", "scale", "--setup", "scale.xml", "--out", "ours.osim", "--json")
    figures = json.loads(printed)
    assert (code, figures["scales"][measured[0]]) == (0, pytest.approx([1.1, 1.1, 1], abs=1e-5))
    assert set(model.handle_names) - set(figures["moved"]) == (
        {"pelvis.1"} if text is LEG else set()
    )
    opensim.ScaleTool("scale.xml").run()
    assert_same_model(opensim, "ours.osim", "theirs.osim", metres=3e-3)


def test_gait2354_is_calibrated_as_by_opensim(opensim, ouro, mocap, tmp_path, monkeypatch):
    monkeypatch.chdir(
        shutil.copytree(mocap / "opensim", tmp_path / "copy", copy_function=shutil.copyfile)
    )
    setup = "subject01_Setup_Scale.xml"
    code, printed, _ = ouro("ik", "scale", "--setup", setup, "--out=a.osim", "--scales=a.xml")
    assert (code, printed.splitlines()[1].split()) == (0, ["pelvis", *["1.0246"] * 3])
    pose = json.loads(ouro("ik", "scale", "--setup", setup, "--json")[1])["static_pose"]
    ours, theirs = (
        {
            each.getSegmentName(): each.getScaleFactors().to_numpy()
            for each in opensim.ScaleSet(name)
        }
        for name in ("a.xml", "subject01_scaleSet_applied.xml")
    )
    assert ours == {name: pytest.approx(factors, rel=1e-5) for name, factors in theirs.items()}
    opensim.ScaleTool(setup).run()
    assert_same_model(opensim, "a.osim", "subject01_simbody.osim", metres=0.01)
    ours, theirs = (muscle_lengths(opensim, name) for name in ("a.osim", "subject01_simbody.osim"))
    assert ours.shape == (54, 3)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)

    scale_tool, tool = opensim.ScaleTool(setup), opensim.InverseKinematicsTool()
    tool.set_IKTaskSet(scale_tool.getMarkerPlacer().getIKTaskSet())
    tool.set_model_file("subject01_scaledOnly.osim")
    tool.set_marker_file("subject01_static.trc")
    tool.set_output_motion_file("static.mot")
    tool.set_accuracy(1e-12)
    tool.setStartTime(1.0)
    tool.setEndTime(1.01)
    tool.run()
    best = read_mot(Path("static.mot"))
    for name in (name for name in pose if not name.startswith("pelvis_t")):
        assert np.degrees(pose[name]) == pytest.approx(best[name].mean(), abs=0.01)


def test_a_setup_that_only_places_markers_needs_nothing_of_its_scaler(ouro, leg):
    stand(leg)
    text = scale_setup(leg, {}).replace("<ModelScaler>", "<ModelScaler><apply>false</apply>")
    text = text.replace("static.trc", "gone.trc", 1).replace("0 0.02", "-1 -1")
    Path("scale.xml").write_text(text)
    figures = json.loads(ouro("ik", "scale", "--setup", "scale.xml", "--json")[1])
    assert (figures["scales"]["tibia"], len(figures["moved"])) == ([1, 1, 1], 17)


def test_a_missing_marker_is_noted_and_wrong_units_are_refused(ouro, leg):
    stand(leg)
    Path("scale.xml").write_text(scale_setup(leg, {}, ("tibia", "tibia.1 shin")))
    code, _, notes = ouro("ik", "scale", "--setup", "scale.xml")
    assert (code, "It does not scale tibia" in notes) == (0, True)
    Path("scale.xml").write_text(scale_setup(leg, {}))
    code, _, message = ouro("ik", "scale", "--setup", "scale.xml", "--units", "m")
    assert (code, "gives a scale of 1.1e+03" in message) == (1, True)
    assert "also an input" in ouro("ik", "scale", "--setup", "scale.xml", "--out", "leg.osim")[2]


@pytest.mark.parametrize("force", [[], ["--force"]], ids=str)
def test_no_output_replaces_a_file_that_the_setup_reads(ouro, leg, force):
    stand(leg)
    text = scale_setup(leg, {"femur": "1.2 1.1 0.9"})
    Path("scale.xml").write_text(text)
    command = "ik", "scale", "--setup", "scale.xml", *force
    assert ouro(*command, "--scales", "manual.xml", "--out", "other.osim")[0] == 0
    text = re.sub(r"<ScaleSet>.*</ScaleSet>", '<ScaleSet file="manual.xml"/>', text, flags=re.S)
    Path("scale.xml").write_text(text)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for output in (["--scales", "manual.xml"], ["other.osim", "--out", "leg.osim"]):
        code, _, message = ouro(*command, *output)
        assert (code, "is also an input" in message) == (1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_file_that_the_setup_names_for_writing_is_an_output_like_any_other(ouro, leg):
    stand(leg)
    Path("scale.xml").write_text(scale_setup(leg, {}))
    Path("theirs.osim").write_text(LEG)
    command = "ik", "scale", "--setup", "scale.xml", "--out", "theirs.osim"
    assert "is not as Ouro wrote it" in ouro(*command)[2]
    assert Path("theirs.osim").read_text() == LEG
    assert ouro(*command, "--force")[0] == 0
    assert ouro_ik.load_skeleton("theirs.osim") != leg


MUSCLE = """<ForceSet name="forceset"><objects><Thelen2003Muscle name="biceps">
<GeometryPath name="path"><PathPointSet><objects>
<PathPoint name="a"><socket_parent_frame>/bodyset/upper</socket_parent_frame>
<location>0.02 -0.1 0</location></PathPoint>
<PathPoint name="b"><socket_parent_frame>/bodyset/lower</socket_parent_frame>
<location>0.02 -0.05 0</location></PathPoint></objects></PathPointSet></GeometryPath>
<optimal_fiber_length>0.1</optimal_fiber_length><tendon_slack_length>0.15</tendon_slack_length>
</Thelen2003Muscle></objects></ForceSet><MarkerSet """
CONTACT = "ik", "scale", "--setup", "scale-contact.xml", "--out", "ours.osim"


def test_muscles_and_contacts_are_scaled_as_by_opensim(opensim, ouro, arm):
    arm("contact.osim", "<MarkerSet ", MUSCLE)
    before = set(Path().iterdir())
    assert ouro(*CONTACT)[0] == 0
    assert set(Path().iterdir()) - before == {Path("ours.osim")}
    opensim.ScaleTool("scale-contact.xml").run()
    assert_same_model(opensim, "ours.osim", "theirs.osim", metres=1e-9)
    lengths = muscle_lengths(opensim, "ours.osim")
    np.testing.assert_allclose(lengths, muscle_lengths(opensim, "theirs.osim"))
    np.testing.assert_allclose(lengths, [[0.29, 0.116, 0.174]], atol=1e-4)
    model = opensim.Model("ours.osim")
    assert all(map(model.hasComponent, ("motor", "touch", "contactgeometryset/ball")))


def test_a_model_opens_in_opensim_after_its_forces_are_dropped(opensim, ouro, arm):
    arm("contact.osim", "<MarkerSet ", MUSCLE)
    assert ouro(*CONTACT, "--drop-forces")[0] == 0
    model = opensim.Model("ours.osim")
    model.initSystem()
    assert not any(map(model.hasComponent, ("motor", "touch", "forceset/biceps")))


def test_a_force_that_opensim_does_not_know_is_not_lost(opensim, ouro, arm):
    arm("contact.osim", "<MarkerSet ", MUSCLE.replace("Thelen2003", "PlugIn"))
    code, _, message = ouro(*CONTACT)
    assert (code, "PlugInMuscle" in message, Path("ours.osim").exists()) == (1, True, False)


def test_without_opensim_forces_are_dropped_only_when_asked(ouro, arm, monkeypatch):
    monkeypatch.setitem(sys.modules, "opensim", None)
    code, _, message = ouro(*CONTACT)
    assert (code, Path("ours.osim").exists()) == (1, False)
    assert re.search(r"\.\[opensim].* --drop-forces", message)
    assert ouro(*CONTACT[:-2], "--scales", "scales.xml")[0] == 0
    assert ouro(*CONTACT, "--drop-forces")[0] == 0
    assert not re.search("Force|Actuator|Contact", Path("ours.osim").read_text())


@pytest.mark.parametrize("step", ["ModelScaler", "MarkerPlacer"])
def test_a_trial_that_moves_is_no_static_trial(ouro, leg, step):
    ouro_ik.save_markers("static.trc", stride(leg)[1])
    text = scale_setup(leg, {}).replace("0 0.02", "1.2 1.22")
    text = text.replace(f"<{step}>", f"<{step}><apply>false</apply>")
    Path("scale.xml").write_text(text)
    command = "ik", "scale", "--setup", "scale.xml", "--out", "a.osim"
    code, _, message = ouro(*command)
    assert (code, "The static trial moves" in message, Path("a.osim").exists()) == (1, True, False)
    allowed = "<max_marker_movement>5000</max_marker_movement></MarkerPlacer>"
    Path("scale.xml").write_text(text.replace("</MarkerPlacer>", allowed))
    assert ouro(*command)[0] == 0


def test_sway_a_flicker_a_prop_and_a_later_walk_are_no_movement(ouro, leg):
    points = np.tile(leg.handle_positions(leg.initial_pose), (300, 1, 1))
    points[..., 0] += 0.03 * np.sin(np.linspace(0, 20, 300))[:, None]
    points[60, 3] += 0.5
    points[200:, :, 0] += np.linspace(0, 1, 100)[:, None]
    prop = np.linspace([1, 1, 1], [9, 1, 1], 300)[:, None]
    trial = ouro_ik.Markers(np.hstack([points, prop]), [*leg.handle_names, "wand"])
    ouro_ik.save_markers("static.trc", trial)
    Path("scale.xml").write_text(scale_setup(leg, {}).replace("0 0.02", "0 1.5"))
    assert ouro("ik", "scale", "--setup", "scale.xml")[0] == 0


def test_the_manuals_python_example_runs(opensim, mocap, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in (mocap / "opensim").iterdir():
        Path(file.name).symlink_to(file)
    page, names = (ROOT / "docs/ik/models.md").read_text(), {}
    exec(re.search(r"import ouro_ik\n.*?(?=```)", page, re.S)[0], names)
    assert np.degrees(names["knee"].min()) == pytest.approx(-70, abs=5)
    assert len(read_mot(Path("walk.mot"))["time"]) == 73
