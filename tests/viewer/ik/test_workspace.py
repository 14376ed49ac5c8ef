"""What the IK page does with files of every kind, without a browser."""

import io
import json
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from viser import UploadedFile

import ouro_ik
from ik import opensim_models as models
from ouro_ik import IKError, Matching, Settings
from ouro_viewer.ik import download
from ouro_viewer.ik.page import IKPage
from ouro_viewer.ik.uploads import Uploads
from ouro_viewer.ik.wording import in_page_words
from ouro_viewer.ik.workspace import Workspace
from support.processes import ROOT


def open_all(workspace, folder, *names):
    return [message for name in names for message in workspace.open(folder / name)]


def zipped(workspace):
    _, data = download.archive(workspace.solution, workspace.solved_with, 1)
    return zipfile.ZipFile(io.BytesIO(data))


@pytest.fixture
def lab(tmp_path):
    """An OpenSim model, its trial, and a setup that takes 1.1 to 1.4 s of it."""
    (tmp_path / "leg.osim").write_text(models.LEG)
    leg = ouro_ik.load_skeleton(tmp_path / "leg.osim")
    markers = models.stride(leg, noise=0.003)[1]
    ouro_ik.save_markers(tmp_path / "stride.trc", markers)
    ouro_ik.save_markers(tmp_path / "early.trc", replace(markers, first_frame=1))
    tasks = [models.task(name, 1 + i % 3) for i, name in enumerate(leg.handle_names[:-1])]
    tasks.append(models.task("ankle", 5, "Coordinate", value_type="manual_value", value=0.2))
    (tmp_path / "setup.xml").write_text(models.ik_setup(tasks))
    return tmp_path


def test_a_mismatched_pair_is_a_note_and_the_weights_reach_the_solver(workspace, examples):
    open_all(workspace, examples, "body.skel", "step.trc")
    assert "Wrong marker set" in workspace.notes[0]
    workspace.open(examples / "walk.c3d")
    workspace.solve()
    even = workspace.solution.rms_by_handle[0]
    workspace.set_weight(workspace.skeleton.handle_names[0], 10)
    workspace.solve()
    assert [note for note in workspace.notes if not note.startswith("Unseen")] == []
    assert workspace.solution.rms_by_handle[0] < 0.8 * even


@pytest.mark.parametrize("names", [("body.skel", "walk.c3d"), ("walk.c3d", "body.skel")])
def test_the_work_stays_until_a_matching_pair_is_open(workspace, examples, names):
    open_all(workspace, examples, "leg.skel", "step.trc")
    workspace.solve()
    solution = workspace.solution
    workspace.open(examples / names[0])
    with pytest.raises(IKError):
        workspace.open(examples / "make_trials.py")
    assert (workspace.solution, workspace.changes) == (solution, [])
    workspace.open(examples / names[1])
    assert (workspace.solution, workspace.waiting) == (None, None)
    assert (len(workspace.pairs()), workspace.frames) == (37, len(workspace.inputs.trial))


def test_another_trial_keeps_the_fit_the_weights_and_the_pairs(workspace, examples, tmp_path):
    step = ouro_ik.load_markers(examples / "step.trc")[:9]
    for name in ("a.trc", "b.trc"):
        ouro_ik.save_markers(tmp_path / name, replace(step, labels=["tip"]))
    open_all(workspace, tmp_path, examples / "leg.skel", "a.trc")
    workspace.pair("TOE", 0)
    workspace.set_weight("TOE", 3)
    workspace.fit()
    fitted = workspace.skeleton
    news = open_all(workspace, tmp_path, examples / "walk.c3d", "b.trc")
    assert news == ["That dropped the solution. To go back, press Undo."]
    assert (workspace.skeleton is fitted, workspace.weights) == (True, {"TOE": 3})
    assert (workspace.solution, workspace.waiting, len(workspace.pairs())) == (None, None, 1)
    assert "were dropped" in workspace.open(examples / "step.trc")[0]


def test_a_pair_by_number_does_not_make_a_wrong_file_match(examples):
    workspace = Workspace(Settings(), Matching(labels={"TOE": "#1"}))
    open_all(workspace, examples, "leg.skel", "step.trc", "walk.c3d")
    assert (workspace.markers.labels, workspace.waiting is None) == (("TOE",), False)


def test_a_setup_solves_as_from_python_and_downloads_a_mot(lab):
    workspace = Workspace(Settings(weights={"femur*": 1}), Matching())
    open_all(workspace, lab, "setup.xml", "stride.trc", "leg.osim")
    workspace.solve()
    leg, setup = ouro_ik.load_skeleton(lab / "leg.osim"), ouro_ik.load_setup(lab / "setup.xml")
    markers = setup.frames(ouro_ik.load_markers(lab / "stride.trc"))
    expected = ouro_ik.solve(leg, markers, setup.settings(leg, Settings(weights={"femur*": 1})))
    np.testing.assert_allclose(workspace.solution.poses, expected.poses, atol=1e-9)
    assert "The setup takes 1.1 to 1.4 s of the trial's 1 to 1.58 s." in workspace.notes
    archive = zipped(workspace)
    assert models.read_mot(zipfile.Path(archive, "poses.mot"))["time"][[0, -1]].tolist() == [
        1.1,
        1.4,
    ]
    assert "skeleton.osim" in archive.namelist()

    workspace.close_setup()
    assert (workspace.frames, set(workspace.weights.values())) == (30, {1})


def test_the_command_opens_the_files_that_a_setup_names(ouro, lab, monkeypatch):
    shown = []
    monkeypatch.setattr(
        IKPage, "run", lambda page: shown.append(page.panel.playback.position.handle.max)
    )
    assert ouro("ik", "view", "--setup", lab / "setup.xml", "--port", 0)[0] == 0
    assert shown == [15]
    code, _, err = ouro("ik", "view", lab / "early.trc", "--setup", lab / "setup.xml")
    assert (code, "time range is 1.1 to 1.405 s" in err) == (1, True)


def test_a_setup_that_does_not_suit_is_refused_or_closed(workspace, lab):
    open_all(workspace, lab, "leg.osim", "stride.trc", "setup.xml")
    assert workspace.open(lab / "early.trc") == ["The setup was closed."]
    workspace.solve()
    with pytest.raises(IKError, match=r"time range is 1\.1 to 1\.405 s"):
        workspace.open(lab / "setup.xml")
    assert (workspace.solution is None, workspace.changes) == (False, [])


def test_an_uploaded_setup_follows_the_motion_that_was_uploaded_before_it(workspace, lab):
    task = models.task("ankle", 1000, "Coordinate", value_type="from_file")
    setup = models.ik_setup([task], "<coordinate_file>ankle.mot</coordinate_file>").encode()
    motion = b"a\ninDegrees=no\nendheader\ntime\tankle\n0\t0.25\n9\t0.25\n"
    open_all(workspace, lab, "leg.osim", "stride.trc")
    uploads = Uploads()
    with pytest.raises(IKError) as refusal:
        workspace.open(uploads.store(UploadedFile("setup.xml", setup)))
    assert uploads.by_name(str(refusal.value)).startswith("ankle.mot: cannot read")
    assert "used only by a setup" in workspace.open(uploads.store(UploadedFile("b.mot", motion)))[0]
    assert workspace.open(uploads.store(UploadedFile("setup.xml", setup))) == []
    workspace.solve()
    uploads.close()
    ankle = workspace.solution.poses[:, workspace.skeleton.dof_names.index("ankle")]
    assert ankle == pytest.approx(0.25, abs=1e-3)


def test_a_robot_waits_for_its_mapping_and_shows_the_scaled_markers(workspace, examples, tmp_path):
    (tmp_path / "arm.urdf").write_text(
        '<robot name="arm"><link name="base"/><link name="hand"/>'
        '<joint name="turn" type="continuous"><parent link="base"/><child link="hand"/>'
        '<axis xyz="0 0 1"/></joint></robot>'
    )
    (tmp_path / "arm.yaml").write_text("version: 1\nhandles: {TOE: {link: hand, at: [0.3, 0, 0]}}")
    open_all(workspace, tmp_path, examples / "leg.skel", examples / "step.trc", "arm.urdf")
    assert "mapping file" in in_page_words(workspace.waiting.pairing)
    workspace.open(tmp_path / "arm.yaml")
    workspace.scale = 0.5
    workspace.solve()
    assert workspace.marker_positions() == pytest.approx(0.5 * workspace.markers.positions[0])
    assert "bag/metadata.yaml" in zipped(workspace).namelist()


SCALING = """<OpenSimDocument Version="30000"><ScaleTool><mass>30</mass>{maker}<ModelScaler>
    <scaling_order>manualScale</scaling_order><ScaleSet><objects><Scale><segment>femur</segment>
    <scales>1.2 1.2 1.2</scales></Scale></objects></ScaleSet></ModelScaler>
    <MarkerPlacer><apply>true</apply></MarkerPlacer></ScaleTool></OpenSimDocument>"""


@pytest.fixture
def generic(lab):
    """The lab also has a static trial, a scale setup, and a longer model with its markers apart."""
    leg = ouro_ik.load_skeleton(lab / "leg.osim")
    still = [leg.handle_positions(leg.initial_pose)] * 3
    ouro_ik.save_markers(lab / "static.trc", ouro_ik.Markers(still, leg.handle_names))
    (lab / "scale.xml").write_text(SCALING.format(maker=""))
    markers = re.search("<MarkerSet>.*</MarkerSet>", models.LEG, re.S)[0]
    (lab / "bare.osim").write_text(models.LEG.replace(markers, "").replace(">2</mass", ">3</mass"))
    (lab / "set.xml").write_text(f'<OpenSimDocument Version="30000">{markers}</OpenSimDocument>')
    return lab


def femur(workspace):
    frames = workspace.skeleton.node_frames(workspace.skeleton.initial_pose)
    return np.linalg.norm(frames[3, :3, 3] - frames[2, :3, 3])


def test_only_the_generic_model_is_scaled_and_only_to_a_trial_that_is_still(workspace, generic):
    open_all(workspace, generic, "leg.osim", "static.trc")
    unscaled = femur(workspace)
    open_all(workspace, generic, "scale.xml")
    once = femur(workspace)
    open_all(workspace, generic, "scale.xml")
    assert femur(workspace) == once > 1.15 * unscaled
    workspace.mass = 30
    workspace.scale_model()
    assert femur(workspace) == pytest.approx(unscaled, rel=1e-3)
    open_all(workspace, generic, "stride.trc")
    before = workspace.inputs
    for scale in (workspace.scale_model, lambda: workspace.open(generic / "scale.xml")):
        with pytest.raises(IKError, match="The static trial moves"):
            scale()
    assert workspace.inputs is before


def test_a_model_that_was_saved_scaled_is_not_scaled_again(workspace, generic):
    drawn = "<VisibleObject><scale_factors>1 1 1</scale_factors></VisibleObject>"
    (generic / "leg.osim").write_text(models.LEG.replace('"femur">', f'"femur">{drawn}'))
    open_all(workspace, generic, "leg.osim", "static.trc", "scale.xml")
    ouro_ik.save_skeleton(generic / "me.osim", workspace.skeleton)
    with pytest.raises(IKError, match="would get it twice"):
        open_all(workspace, generic, "me.osim", "scale.xml")


def test_a_new_model_that_waits_for_its_markers_is_the_one_that_is_scaled(workspace, generic):
    maker = "<GenericModelMaker><marker_set_file>{}</marker_set_file></GenericModelMaker>"
    for name in ("set.xml", "absent.xml"):
        (generic / f"with-{name}").write_text(SCALING.format(maker=maker.format(name)))
    open_all(workspace, generic, "leg.osim", "stride.trc", "bare.osim", "static.trc")
    assert "marker set, with “Open a file”" in in_page_words(workspace.waiting.pairing)
    with pytest.raises(IKError, match=r"takes its markers from absent\.xml\. Open that file"):
        workspace.open(generic / "with-absent.xml")
    (news,) = workspace.open(generic / "with-set.xml")
    assert news.startswith("The generic bare.osim was scaled to static.trc.")
    assert (workspace.skeleton.source.path.name, workspace.waiting) == ("bare.osim", None)


@pytest.mark.parametrize("wrong", ["walk.c3d", "body.skel"])
@pytest.mark.parametrize("right", ["setup.xml", "set.xml", "scale.xml", "early.trc", "leg.osim"])
def test_a_wrong_file_does_not_block_the_next_right_one(workspace, generic, examples, wrong, right):
    trial = "static.trc" if right == "scale.xml" else "stride.trc"
    open_all(workspace, generic, "leg.osim", trial, examples / wrong)
    assert workspace.waiting
    workspace.open(generic / right)
    assert generic / right in workspace.inputs.paths.values()
    assert (workspace.inputs.is_matched, workspace.waiting) == (True, None)


def test_undo_brings_back_a_solution_and_a_fit_step_by_step(workspace, lab):
    open_all(workspace, lab, "leg.osim", "stride.trc")
    workspace.solve()
    plain = workspace.solution
    workspace.fit()
    fitted = workspace.solution
    assert workspace.open(lab / "leg.osim") == [
        "That dropped the solution and the fit. To go back, press Undo."
    ]
    for solution in (fitted, plain):
        workspace.undo()
        assert workspace.solution is solution and workspace.skeleton is solution.skeleton
        assert (workspace.changes, workspace.is_preview) == ([], False)


def test_the_clean_up_reaches_the_solve_and_its_download(workspace, lab):
    open_all(workspace, lab, "leg.osim", "stride.trc")
    workspace.solve()
    workspace.lowpass = 4
    assert workspace.changes == ["the clean-up"]
    workspace.solve()
    expected = ouro_ik.solve(workspace.skeleton, ouro_ik.clean(workspace.markers, lowpass=4))
    np.testing.assert_allclose(workspace.solution.poses, expected.poses, atol=1e-9)
    archive = zipped(workspace)
    assert json.loads(archive.read("solve.json"))["lowpass"] == 4
    assert "uncertainty.mot" in archive.namelist()


@pytest.mark.shared_data
def test_a_generic_model_is_scaled_to_a_static_trial(workspace):
    folder = ROOT.parent / "shared/mocap/opensim"
    if not folder.is_dir():
        pytest.skip("other people's motion capture is not in ../shared/mocap")
    generic = "gait2354_simbody.osim", "gait2354_Scale_MarkerSet.xml", "subject01_static.trc"
    errors = []
    for scaling in ((), ("subject01_Setup_Scale.xml",)):
        open_all(workspace, folder, *generic, *scaling, "subject01_walk1.trc")
        workspace.solve()
        errors.append(workspace.solution.rms_mean)
    assert errors[1] < 0.025 < errors[0]


def test_every_flag_that_a_solve_can_name_has_words_on_the_page():
    sources = (ROOT / "ouro_ik/ouro_ik").glob("[msft]*/**/*.py")
    # `tables` and the bag's writer name flags only to the command line.
    text = "".join(path.read_text() for path in sources if path.name != "tables.py")
    flags = set(re.findall(r'(?<=[ "])--[a-z][a-z-]+', text))
    assert {"--up", "--map"} < flags
    assert [flag for flag in flags if "--" in in_page_words(flag)] == []
    assert (
        in_page_words("Choose with --map 'HANDLE=#3'.") == "Choose with “Its marker” (Markers tab)."
    )
