"""`ouro ik solve` in place of OpenSim's IK tool."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ouro_ik
from ik.opensim_models import ik_setup, read_mot, stride, task
from ouro_ik import CoordinateTask, IKError, Settings, Solver

MARKERS = [task(f"{b}.{n}", n**2) for b in ("pelvis", "femur", "tibia", "foot") for n in (1, 2, 3)]
TASKS = [
    *MARKERS,
    task("toes.1", 100, apply=False),
    task("tilt", 0.002, "Coordinate", value_type="manual_value", value=0.2),
    task("knee", 0.001, "Coordinate", value_type="default_value"),
    task("mtp", 1, "Coordinate", value_type="manual_value", value=1),
]


def run_their_tool(opensim, setup, output):
    tool = opensim.InverseKinematicsTool(str(setup))
    tool.set_model_file(str(Path(setup).parent / tool.get_model_file()))
    tool.set_accuracy(1e-12)
    tool.set_report_errors(False)
    tool.set_output_motion_file(str(Path(output).absolute()))
    tool.run()
    return read_mot(Path(output))


def assert_same_motion(ours, theirs, degrees):
    assert list(ours) == list(theirs)
    np.testing.assert_allclose([*ours.values()], [*theirs.values()], atol=degrees, rtol=0)
    np.testing.assert_allclose(ours["time"], theirs["time"], atol=1e-6)


def test_weights_tasks_gaps_and_times_count_as_in_opensim(opensim, ouro, leg):
    markers = stride(leg, noise=0.01)[1]
    markers.positions[8:12, leg.handle_index("tibia.3")] = np.nan
    ouro_ik.save_markers("stride.trc", markers)
    wanted = "\n".join(f"{t:.2f}\t{30 * np.sin(5 * t):.8f}" for t in np.arange(0.9, 1.7, 0.02))
    header = "wanted\nnRows=40\nnColumns=2\ninDegrees=yes\nendheader\ntime\tankle\n"
    Path("wanted.mot").write_text(header + wanted + "\n")
    tasks = [*TASKS, task("absent", 1), task("ankle", 0.003, "Coordinate", value_type="from_file")]
    extra = "<time_range>1.1 1.405</time_range><coordinate_file>wanted.mot</coordinate_file>"
    Path("setup.xml").write_text(ik_setup(tasks, extra))

    code, printed, notes = ouro("ik", "solve", "--setup", "setup.xml")
    assert (code, printed.splitlines()[-1]) == (0, "Wrote stride.mot")
    assert notes.splitlines() == [
        "The setup has tasks for absent, which the model lacks.",
        "The setup takes 1.1 to 1.4 s of the trial's 1 to 1.58 s.",
    ]
    theirs = run_their_tool(opensim, "setup.xml", "theirs.mot")
    assert_same_motion(read_mot(Path("stride.mot")), theirs, 0.01)
    table = opensim.TimeSeriesTable("stride.mot")
    assert (table.getNumRows(), table.getTableMetaDataAsString("inDegrees")) == (16, "yes")
    assert opensim.Storage("stride.mot").isInDegrees()


def test_the_gait2354_walk_agrees_with_opensim(opensim, ouro, mocap, tmp_path):
    setup = mocap / "opensim/subject01_Setup_IK.xml"
    files = (mocap / f"opensim/subject01_{name}" for name in ("simbody.osim", "walk1.trc"))
    assert ouro("ik", "solve", *files, "--setup", setup, "--poses", tmp_path / "ours.mot")[0] == 0
    theirs = run_their_tool(opensim, setup, tmp_path / "theirs.mot")
    assert len(theirs["time"]) == 73
    assert_same_motion(read_mot(tmp_path / "ours.mot"), theirs, 0.005)


def test_the_command_line_overrules_the_setup_and_spares_its_output(ouro, leg):
    Path("setup.xml").write_text(ik_setup(TASKS))
    Path("stride.trc").rename("other.trc")
    options = ["--setup", "setup.xml", "--frames", ":4", "--weight", "foot*=0", "--json"]
    for files in (["other.trc"], ["leg.osim", "other.trc"]):
        figures = json.loads(ouro("ik", "solve", *files, *options)[1])
        assert figures["frames"] == 4
        assert figures["rms_by_marker"]["foot.2"] > 0.04 > figures["rms_by_marker"]["tibia.2"]
    assert not Path("stride.mot").exists()


def test_the_setups_own_output_replaces_only_what_ouro_wrote(ouro, leg):
    Path("setup.xml").write_text(ik_setup(TASKS))
    Path("stride.mot").write_text(theirs := "Coordinates\nendheader\ntime\tknee\n0\t1\n")
    command = "ik", "solve", "--setup", "setup.xml"
    assert "stride.mot: already exists, and is not as Ouro wrote it" in ouro(*command)[2]
    assert Path("stride.mot").read_text() == theirs
    assert [ouro(*command, *force)[0] for force in (["--force"], [])] == [0, 0]

    ours = Path("stride.mot").read_text()
    Path("setup.xml").write_text(ik_setup(TASKS, "<coordinate_file>stride.mot</coordinate_file>"))
    assert "is also an input" in ouro(*command, "--force")[2]
    assert Path("stride.mot").read_text() == ours


def test_many_trials_are_solved_and_one_bad_one_stops_no_other(ouro, leg):
    shutil.copy("stride.trc", "again.trc")
    Path("bad.trc").write_text("nothing")
    trials = ["stride.trc", "bad.trc", "again.trc"]
    code, printed, messages = ouro(
        "ik", "solve", "leg.osim", *trials, "--poses={trial}.mot", "--json"
    )
    assert (code, messages.splitlines()[-1]) == (1, "ouro: 1 of 3 trials could not be solved.")
    assert [(t["file"], "error" in t) for t in json.loads(printed)["trials"]] == [
        (name, name == "bad.trc") for name in trials
    ]
    ouro("ik", "solve", "leg.osim", "--poses", "alone.mot", "again.trc")
    assert len({Path(f"{n}.mot").read_text() for n in ("stride", "again", "alone")}) == 1


def test_a_skel_is_written_in_degrees_too(examples, tmp_path):
    skeleton = ouro_ik.load_skeleton(examples / "body.skel")
    solution = ouro_ik.solve(skeleton, ouro_ik.load_markers(examples / "walk.c3d")[60:62])
    ouro_ik.save_poses(tmp_path / "a.mot", solution)
    columns, poses = read_mot(tmp_path / "a.mot"), solution.poses
    assert columns["time"] == pytest.approx([1, 61 / 60])
    assert columns["pelvis_y"] == pytest.approx(poses[:, 1])
    assert columns["r_knee"] == pytest.approx(
        np.degrees(poses[:, skeleton.dof_names.index("r_knee")])
    )


def test_a_coordinate_task_holds_frame_by_frame(leg):
    poses, markers = stride(leg, 2)
    settings = Settings(coordinates={"hip2": CoordinateTask(1e6, 0.5)})
    pose = Solver(leg, settings).find(markers.positions[0])
    assert pose[leg.dof_names.index("hip2")] == pytest.approx(0.5, abs=1e-6)
    timed = replace(settings, coordinates={"hip2": CoordinateTask(1, np.sin)})
    with pytest.raises(IKError, match="needs a whole trial"):
        Solver(leg, timed).find(leg.handle_positions(poses[0]))


@pytest.mark.parametrize(
    ("setup", "arguments", "message"),
    [
        (ik_setup(TASKS, "<time_range>5 6</time_range>"), "", "the trial runs from 1 to 1.58 s"),
        (ik_setup(TASKS, "<time_range>2 1</time_range>"), "", "runs backward"),
        (ik_setup([task("LASI", 1)]), "", "Use the setup that was made for this model"),
        (ik_setup([task("tibia.1", "heavy")]), "", "<weight> must be a number"),
        (ik_setup([task("beta", 1, "Coordinate")], ""), "", "beta follows knee"),
        (ik_setup([task("elbow", 1, "Coordinate")], ""), "", "No coordinate is named 'elbow'"),
        (ik_setup([task("knee", 1, "Coordinate", True, "from_file")]), "", "but names none"),
        ("<OpenSimDocument><ScaleTool/></OpenSimDocument>", "", "Give it to `ouro ik scale`"),
        ("<OpenSimDocument><RRATool/></OpenSimDocument>", "", "it holds <RRATool>"),
        (ik_setup(TASKS), "--poses forces.mot", "holds another kind of file"),
        (ik_setup(TASKS), "--poses setup.xml", "is also an input"),
        (ik_setup(TASKS), "b.trc --c3d stride.trc --force", "is also an input"),
        (ik_setup(TASKS), "--fit a.skel", "only be saved as .osim"),
        (ik_setup(TASKS), "--bag a", "URDF or MJCF"),
        (ik_setup(TASKS), "stride.trc b.trc --poses a.mot", "--poses '{trial}.mot'"),
        (ik_setup(TASKS), "stride.trc b/stride.trc --out a", "two trials are named stride"),
    ],
    ids=lambda value: "" if value.startswith("<O") else value,
)
def test_a_mistake_gets_one_message_and_loses_nothing(ouro, leg, setup, arguments, message):
    Path("setup.xml").write_text(setup)
    Path("forces.mot").write_text("endheader\ntime\tground_force_vx\n0\t1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, printed, messages = ouro("ik", "solve", "--setup", "setup.xml", *arguments.split())
    assert (code, printed, messages.count("\n")) == (1, "", 1)
    assert message in messages
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
