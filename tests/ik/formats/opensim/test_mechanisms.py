"""Loops, and the rarer joints, frames and functions, against OpenSim itself."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ouro_ik
from ik import opensim_mechanisms as ours
from ik.opensim_mechanisms import FUNCTIONS, LOOPS, STATIONS, TRUNK, cam
from ik.opensim_models import LEG, coordinate, read_mot
from ik.peers import their_positions
from ouro_ik import FileFormatError, IKError, Markers, Settings, Solver, solve
from ouro_ik.formats.opensim import stretching
from ouro_ik.formats.opensim.reader import anatomy_of
from ouro_ik.model import loops
from ouro_ik.model.skeleton import Handle

CASES = Path(__file__).parent / "cases/joints"
TREES = {
    "trunk": TRUNK,
    "stations": STATIONS,
    **{name: cam(*each) for name, each in FUNCTIONS.items()},
    **{name: (CASES / f"{name}.osim").read_text() for name in ("spine", "scapula")},
}
# Where OpenSim 4.6 puts each one's last marker, with the coordinates at 0.3, -0.45, 0.6 and so on.
THEIR_PLACES = {
    "trunk": [0.03504, -0.24447, -0.00855],
    "stations": [0.28972, -0.55253, 0.24837],
    "spline 1": [0.10437, -0.32082, 0.02497],
    "spline 2": [0.10021, -0.33544, 0.02015],
    "spline 3": [0.1007, -0.33369, 0.02073],
    "spline 4": [0.10231, -0.32803, 0.02259],
    "smoothed spline": [0.10128, -0.33167, 0.02139],
    "cross-validated spline": [0.11082, -0.29824, 0.03243],
    "step": [0.05701, -0.48936, -0.02966],
    "stairs": [0.10781, -0.30877, 0.02895],
    "sine": [0.16259, -0.12057, 0.09206],
    "plane": [0.16897, -0.09915, 0.09934],
    "quadric": [0.1525, -0.15465, 0.08051],
    "expression": [0.03176, -0.58083, -0.05837],
    "inverses": [-0.09106, -1.03067, -0.18697],
    "corners": [0.09201, -0.36436, 0.01067],
    "spine": [0.30348, 1.03018, 0.13065],
    "scapula": [0.01515, 0.01804, 0.10665],
}
# Its last coordinate in the last frame of `swing`, in degrees.
THEIR_ANGLES = {
    "point": 14.825,
    "distance": 17.133,
    "weld": 12.63,
    "line": 18.809,
    "coupler": 10.242,
    "sine coupler": 17.171,
}


def gaps(model, poses):
    return np.abs(loops.gaps(model.chain.tree, model.chain.joint_tracks(np.atleast_2d(poses))))


def swing(model, frames=12, noise=0.005, seed=0):
    """Poses that meet the model's constraints, and noisy markers on them."""
    random, poses = np.random.default_rng(seed), [model.initial_pose]
    phases = random.uniform(0, 6, len(poses[0]))
    for frame in range(1, frames):
        moved = poses[-1] + 0.02 * np.sin(0.1 * frame + phases)
        poses.append(model.chain.closed(moved, model.lower, model.upper)[0])
    points = model.handle_positions(poses)
    return np.array(poses), Markers(
        points + random.normal(0, noise, points.shape), model.handle_names
    )


def their_angles(opensim, markers):
    ouro_ik.save_markers("swing.trc", markers)
    tool = opensim.InverseKinematicsTool()
    tool.set_model_file("leg.osim")
    tool.set_marker_file("swing.trc")
    tool.set_output_motion_file("theirs.mot")
    tool.set_accuracy(1e-9)
    tool.run()
    return read_mot(Path("theirs.mot"))


def zigzag(model):
    return np.resize([0.3, -0.45, 0.6], len(model.dof_names))


@pytest.mark.parametrize("name", TREES)
def test_markers_are_where_opensim_puts_them(opensim, osim, name):
    model = osim(TREES[name])
    reach = 0.9 if name in ("trunk", "spine") else 1.3
    for pose in np.random.default_rng(0).uniform(-reach, reach, (6, len(model.dof_names))):
        theirs = their_positions(opensim, "leg.osim", model.coordinate_values(pose))
        expected = [theirs[name] for name in model.handle_names]
        smoothed = name in ("smoothed spline", "cross-validated spline")
        np.testing.assert_allclose(
            model.handle_positions(pose), expected, atol=2e-4 if smoothed else 1e-8
        )


@pytest.mark.parametrize("name", TREES)
def test_known_places_and_their_derivatives(osim, name):
    model = osim(TREES[name])
    pose = zigzag(model)
    assert model.handle_positions(pose)[-1] == pytest.approx(THEIR_PLACES[name], abs=1e-4)
    nudges = 1e-6 * np.eye(len(pose))
    slopes = (model.handle_positions(pose + nudges) - model.handle_positions(pose - nudges)) / 2e-6
    np.testing.assert_allclose(model.jacobian(pose), slopes.transpose(1, 2, 0), atol=1e-7)


@pytest.mark.parametrize("name", ["trunk", "quadric", "expression", *LOOPS])
def test_exact_markers_give_back_their_poses(osim, name):
    model = osim({**TREES, **LOOPS}[name])
    poses, markers = swing(model, noise=0.0)
    assert gaps(model, poses).max(initial=0) < 1e-9
    np.testing.assert_allclose(solve(model, markers).poses, poses, atol=1e-5)
    np.testing.assert_allclose(Solver(model).find(markers.positions[-1]), poses[-1], atol=1e-5)


def test_opensim_takes_a_solved_four_bar_as_closed(opensim, osim):
    """Its own IK tool cannot move this linkage."""
    model = osim(LOOPS["four-bar"])
    solution = solve(model, swing(model)[1])
    theirs = their_positions(opensim, "leg.osim", model.coordinate_values(solution.poses[-1]))
    np.testing.assert_allclose(solution.positions[-1], list(theirs.values()), atol=1e-8)


@pytest.mark.parametrize("name", THEIR_ANGLES)
def test_loops_stay_closed_at_the_known_angles(osim, name):
    model = osim(LOOPS[name])
    markers = swing(model)[1]
    for settings in (Settings(), Settings(method="gradient")):
        solution = solve(model, markers, settings)
        assert gaps(model, solution.poses).max() < 1e-9
        last = list(model.coordinate_values(solution.poses).values())[-1]
        assert np.degrees(last[-1]) == pytest.approx(THEIR_ANGLES[name], abs=0.05)
    ouro_ik.save_skeleton("copy.osim", model)
    assert ouro_ik.load_skeleton("copy.osim") == model


@pytest.mark.slow
@pytest.mark.parametrize("name", ["trunk", *THEIR_ANGLES])
def test_opensim_finds_the_same_angles(opensim, osim, name):
    model = osim({**TREES, **LOOPS}[name])
    # On a constant-curvature joint it stops short of the best fit, in proportion to the noise.
    markers = swing(model, noise=0.0 if name == "trunk" else 0.005)[1]
    theirs = their_angles(opensim, markers)
    ouro_ik.save_poses("ours.mot", solve(model, markers))
    for column, values in read_mot(Path("ours.mot")).items():
        np.testing.assert_allclose(values, theirs[column], atol=0.02, err_msg=column)


def test_the_error_bars_know_what_a_loop_fixes(osim):
    model = osim(LOOPS["weld"])
    poses, markers = swing(model, 300, noise=0.002)
    markers.positions[:, [name.startswith("right_end") for name in model.handle_names]] = np.nan
    solution = solve(model, markers)
    assert not solution.unseen.any()
    within = np.abs(solution.poses - poses) < 2 * solution.deviations
    assert within.mean(axis=0).min() > 0.9 and within.mean() < 0.98


def test_a_loop_stays_closed_through_a_gap_and_on_a_limit(osim):
    clamped = coordinate("q2", 0.0, "-0.05 0.05", clamped=True)
    model = osim(LOOPS["four-bar"].replace(coordinate("q2", 0.0), clamped))
    turns = 0.3 * np.sin(np.linspace(0, 6, 40))
    free, limited = osim(LOOPS["four-bar"], "free.osim"), model.dof_names.index("q2")
    poses = [
        free.chain.closed(turn * np.array([1, -1, 1, 1]), free.lower, free.upper)[0]
        for turn in turns
    ]
    points = free.handle_positions(poses)
    points[18:22] = np.nan
    solution = solve(model, Markers(points, model.handle_names))
    assert gaps(model, solution.poses).max() < 1e-9
    wanted = np.clip(np.array(poses)[:, limited], -0.05, 0.05)
    np.testing.assert_allclose(
        np.delete(solution.poses[:, limited] - wanted, range(18, 22)), 0, atol=1e-5
    )
    assert np.ptp(wanted) == 0.1


def test_a_loop_with_too_few_markers_is_solved():
    model = ouro_ik.load_skeleton(CASES / "loop.osim")
    assert (len(model.dof_names), model.mobility) == (9, 6)
    solution = solve(model, swing(model, noise=0.0)[1])
    assert solution.rms_max < 1e-6 and gaps(model, solution.poses).max() < 1e-9


def test_a_constraint_that_cannot_be_met_is_refused(osim):
    model = osim(LOOPS["distance"].replace(">0.07<", ">7<"))
    with pytest.raises(IKError, match="The constraint tie cannot be met"):
        solve(model, swing(osim(LOOPS["distance"]), 2)[1])


def test_a_prescribed_coordinate_follows_its_function_of_time(osim):
    course = f"<prescribed_function>{ours.SINE}</prescribed_function><prescribed>true</prescribed>"
    model = osim(LEG.replace("<locked>true</locked>", course))
    solution = solve(model, swing(model)[1])
    wanted = 0.1 + 0.2 * np.sin(2 * solution.times + 0.3)
    assert model.coordinate_values(solution.poses)["mtp"] == pytest.approx(wanted, abs=1e-6)
    assert solution.coordinate_deviations()["mtp"].max() < 1e-5


def test_coordinates_of_one_name_are_told_apart(osim):
    model = osim(LEG.replace('name="hip0"', 'name="tilt"'))
    assert {"tilt", "femur_joint_tilt"} <= set(model.dof_names)
    assert "femur_joint_tilt" in model.notes[0]


@pytest.mark.parametrize("name", ["trunk", "stations", "quadric", "plane", *LOOPS])
def test_a_model_is_stretched_as_opensim_scales_it(opensim, osim, name):
    model = osim({**TREES, **LOOPS}[name])
    factors = np.random.default_rng(0).uniform(0.95, 1.05, (len(model.nodes), 3))
    scales = {node.name: each for node, each in zip(model.nodes, factors, strict=True)}
    scales["ground"] = np.ones(3)
    stretching.stretch(anatomy := anatomy_of(model), scales)
    mine = osim(anatomy.document.to_bytes().decode(), "mine.osim")
    opensim.Model("mine.osim").initSystem()
    whole, scale_set = opensim.Model("leg.osim"), opensim.ScaleSet()
    for body, each in scales.items():
        scale = opensim.Scale()
        scale.setSegmentName(body)
        scale.setScaleFactors(opensim.Vec3(*each))
        scale_set.cloneAndAppend(scale)
    assert whole.scale(whole.initSystem(), scale_set, True)
    whole.printToXML("theirs.osim")
    theirs, pose = ouro_ik.load_skeleton("theirs.osim"), zigzag(model)
    np.testing.assert_allclose(
        mine.handle_positions(pose), theirs.handle_positions(pose), atol=1e-9
    )
    if name not in ("point", "distance", "line"):  # OpenSim leaves these at their old size.
        np.testing.assert_allclose(gaps(mine, pose), gaps(theirs, pose), atol=1e-9)


@pytest.mark.parametrize("name", ["point", "distance", "line", "weld", "four-bar"])
def test_a_loop_that_is_scaled_as_a_whole_keeps_its_angles(osim, name):
    model = osim(LOOPS[name])
    poses, markers = swing(model, noise=0.0)
    stretching.stretch(anatomy := anatomy_of(model), {n.name: np.full(3, 1.2) for n in model.nodes})
    larger = osim(anatomy.document.to_bytes().decode(), "larger.osim")
    solution = solve(larger, Markers(1.2 * markers.positions, markers.labels))
    np.testing.assert_allclose(solution.poses, poses, atol=1e-5)


def test_the_formats_between_3_and_4_are_read_and_written(osim):
    def joined(end, body):
        inner = f"<connectee_name>{body}</connectee_name>"
        return f'<Connector_PhysicalFrame_ name="{end}_body">{inner}</Connector_PhysicalFrame_>'

    model = osim(f"""<OpenSimDocument Version="30501"><Model name="old"><BodySet><objects>
        <Body name="rod"/></objects></BodySet><JointSet><objects><PinJoint name="pin"><connectors>
        {joined("parent", "../ground")}{joined("child", "rod")}</connectors>
        <location_in_child>0 0.5 0</location_in_child></PinJoint></objects></JointSet>
        </Model></OpenSimDocument>""")
    model = replace(model, handles=(Handle("tip", (0.0, 0.0, 0.0), 1),))
    assert model.handle_positions([np.pi / 2])[0] == pytest.approx([0.5, 0, 0])
    ouro_ik.save_skeleton("copy.osim", model)
    assert ouro_ik.load_skeleton("copy.osim") == model


def test_moving_a_marker_leaves_the_frame_that_it_defined(osim):
    model = osim(STATIONS)
    b, _, tip = model.handles
    ouro_ik.save_skeleton("moved.osim", replace(model, handles=(replace(b, offset=(0, 0, 1)), tip)))
    moved, pose = ouro_ik.load_skeleton("moved.osim"), zigzag(model)
    np.testing.assert_allclose(moved.node_frames(pose), model.node_frames(pose), atol=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (cam("a", ours.expression("__import__('os')")), "cannot be read"),
        (cam("a", ours.expression("a.real + b")), "cannot be read"),
        (cam("a", ours.expression("sin(a, a)")), "cannot be read"),
        (cam("a", ours.expression("-" * 1900 + "a")), "nests too deeply"),
        (cam("a", ours.expression("log(a - 1)")), "no value in the default pose"),
        (cam("a b", ours.SINE), "takes one coordinate"),
        (cam("a", ours.QUADRIC), "<dimension> must be 1"),
        (cam("a b", ours.QUADRIC.replace(" .05", "")), "needs 6 coefficients"),
        (cam("a", ours.gcv(7)), "<half_order> of 1 to 4"),
        (TRUNK.replace("<length>0.4", "<length>0"), "<length> must be above zero"),
        (TRUNK.replace("neutral_angle_x_z_y", "neutral_angle_x_y_z"), "did you mean"),
        (STATIONS.replace("<ab_axis>-z", "<ab_axis>y"), "an axis of its own"),
        (STATIONS.replace("/markerset/c<", "/markerset/tip<"), "all on one body"),
        (STATIONS.replace("/markerset/c<", "/markerset/d<"), "no station '/markerset/d'"),
        (STATIONS.replace("/bodyset/thigh</socket_parent", "/knee</socket_parent"), "form a loop"),
        (LOOPS["line"].replace("2 -1 0.5", "0 0 0"), "<line_direction_vec> is zero"),
        (LOOPS["point"].replace(">left_end</body_1", ">left_edn</body_1"), "no frame 'left_edn'"),
        (LOOPS["point"].replace("location_body_2", "location_body2"), "did you mean"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_what_is_wrong_is_refused_by_name(osim, text, message):
    with pytest.raises(FileFormatError, match=message):
        osim(text)
