from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

import ouro_ik
from ik.builders import EVERY_FORM, arm, c3d_bytes, rigid, trial
from ouro_ik import IKError, MarkerSetError, Matching, Settings, Solver, solve
from ouro_ik.formats.skel.reader import parse_skeleton

both_methods = pytest.mark.parametrize("method", ["lm", "gradient"])
SLIDER = parse_skeleton("""
    dofs { s { 0, -9, 9 } } node only { 0 translate { <s, 0, 0> } }
    handles { A { <0, 0, 0>, 0, only } B { <0, 0, 0>, 1, only } }""")


def hidden(markers, frames, columns):
    positions = markers.positions.copy()
    positions[frames, columns] = np.nan
    return replace(markers, positions=positions)


def within_limits(skeleton, poses):
    return ((poses >= skeleton.lower) & (poses <= skeleton.upper)).all()


@both_methods
def test_a_reachable_path_is_followed_to_a_micrometre(leg, examples, method):
    solution = solve(leg, ouro_ik.load_markers(examples / "step.trc"), Settings(method=method))
    assert solution.rms_max < 1e-6
    assert np.abs(np.diff(solution.poses, axis=0)).max() < 0.1


def test_any_pose_is_found_from_the_initial_one(body):
    random = np.random.default_rng(4)
    for _ in range(12):
        pose = random.uniform(body.lower, body.upper)
        markers = trial(body, body.handle_positions(pose))
        assert solve(body, markers, matching=Matching(up="z")).rms_max < 1e-6


def test_every_kind_of_joint_is_solved():
    skeleton = parse_skeleton(EVERY_FORM)
    poses = skeleton.initial_pose + np.linspace(0, 0.5, 10)[:, None]
    for euler in (False, True):
        solution = solve(
            skeleton, trial(skeleton, skeleton.handle_positions(poses)), Settings(euler=euler)
        )
        assert solution.rms_max < 1e-6
        assert np.linalg.norm(solution.poses[:, 3:7], axis=1) == pytest.approx(1)


def test_scipy_cannot_improve_on_a_frame_that_presses_on_limits(body, walk):
    stiff = {"r_knee": body.parameters["r_knee"]._replace(lower=-0.4)}
    body = replace(body, parameters={**body.parameters, **stiff})
    solution = solve(body, walk[:1])
    assert solution.poses[0, body.dof_names.index("r_knee")] == -0.4
    polished = least_squares(
        lambda pose: (body.handle_positions(pose) - solution.targets[0]).ravel(),
        solution.poses[0],
        bounds=(body.lower, body.upper),
    )
    assert solution.sse[0] <= 2 * polished.cost * (1 + 1e-7)


def test_rms_counts_only_visible_markers():
    solution = solve(SLIDER, trial(SLIDER, [[np.nan] * 3, [1, 0.01, 0]]))
    assert (solution.rms_mean, solution.sse[0]) == pytest.approx((0.01, 1e-4))
    assert solution.missing == 1


def test_an_absent_marker_and_empty_frames_are_solved_around_and_named(body, walk):
    hand = body.handle_index("L_HAND")
    solution = solve(body, hidden(hidden(walk[:20], slice(None), hand), [0, 7], slice(None)))
    assert "Missing for the whole trial: L_HAND" in solution.notes[0]
    assert "No marker is visible in 2 frames (0, 7)" in solution.notes[1]
    assert np.flatnonzero(np.isnan(solution.rms)).tolist() == [0, 7]
    assert solution.rms_max < 0.02
    assert solution.poses[0] == pytest.approx(solution.poses[1])
    assert solution.poses[7] == pytest.approx(solution.poses[[6, 8]].mean(axis=0))
    assert solution.unseen[[0, 7]].all()
    assert not solution.poses[:, body.dof_names.index("l_wrist")].any()


def test_a_limb_is_found_again_after_a_gap_and_a_mislabelling(body, walk):
    clean = solve(body, walk[:90])
    positions = walk.positions[:90].copy()
    arm_markers = slice(body.handle_index("R_ARM"), body.handle_index("R_HAND") + 1)
    positions[10:45, arm_markers] = np.nan
    positions[55:65, arm_markers] = positions[55:65, arm_markers][:, ::-1]
    solution = solve(body, replace(walk, positions=positions))
    untouched = np.r_[:10, 45:55, 65:90]
    assert solution.sse[untouched] == pytest.approx(clean.sse[untouched], rel=1e-4)


def test_metres_and_millimetres_give_the_same_result(tmp_path, body, walk):
    poses = []
    for unit, factor in (("m", 1), ("mm", 1000)):
        path = tmp_path / f"{unit}.c3d"
        path.write_bytes(c3d_bytes(factor * walk.positions[:10], [("POINT", "UNITS", [unit])]))
        poses.append(solve(body, ouro_ik.load_markers(path)).poses)
    np.testing.assert_allclose(*poses, atol=1e-4)


def test_wrong_units_are_refused_and_a_wrong_up_axis_is_pointed_out(body, walk):
    assert solve(body, walk[:3]).notes == ()
    with pytest.raises(MarkerSetError, match=r"times the skeleton's size.*--units"):
        solve(body, replace(walk, positions=walk.positions[:3] * 1000))
    assert "--up" in solve(body, walk[:3], matching=Matching(up="y")).notes[0]


@both_methods
@pytest.mark.parametrize("limits", [True, False])
def test_a_straight_limb_and_an_unreachable_target_stay_bounded(method, limits):
    bearings = np.linspace(0, 0.5, 20)
    targets = 50 * np.stack([np.cos(bearings), np.sin(bearings), 0 * bearings], axis=1)
    solution = solve(arm(), trial(arm(), targets), Settings(method=method, limits=limits))
    assert solution.rms == pytest.approx(49, abs=1e-3)
    assert solution.poses == pytest.approx(np.stack([bearings, 0 * bearings], axis=1), abs=0.03)


def test_a_straight_limb_bends_for_a_target_on_its_own_line():
    assert solve(arm(), trial(arm(), [0.7, 0, 0])).rms_max < 1e-6


@both_methods
def test_a_target_past_a_limit_leaves_the_joint_exactly_on_it(method):
    limb = arm(shoulder=(-0.3, 0.3), elbow=(0.1, 0.7), start=2.0)
    markers = trial(limb, [0, 0.9, 0])
    assert solve(limb, markers, Settings(method=method)).poses.tolist() == [[0.3, 0.7]]
    assert solve(limb, markers, Settings(method=method, limits=False)).rms_max < 1e-6


def turning(skeleton, angles):
    turns = Rotation.from_rotvec(np.outer(angles, [0, 1, 0]))
    return trial(skeleton, turns.as_matrix().transpose(0, 2, 1))


@pytest.mark.parametrize(
    ("rotation", "dofs", "most"),
    [
        ("rotate_quat { <a,b,c,d> }", "a {0,-1,1} b {0,-.2,.2} c {0,-1,1} d {1,-1,1}", 0.2),
        ("rotate_expmap { <a,b,c> }", "a {0,-1,1} b {0,-.2,.2} c {0,-1,1}", 0.2),
        (
            "rotate_euler {a,z} rotate_euler {b,y} rotate_euler {c,x}",
            "a {0,-4,4} b {0,-.2,.2} c {0,-4,4}",
            0.2,
        ),
    ],
)
def test_a_ball_joints_limits_hold_exactly(rotation, dofs, most):
    ball = rigid(rotation, dofs)
    poses = solve(ball, turning(ball, np.linspace(0, 1, 11))).poses
    assert within_limits(ball, poses)
    assert poses[-1, 1] == most


@pytest.mark.parametrize("middle", [3.1416, 1.5708])
def test_a_turn_through_gimbal_lock_has_no_jump(middle):
    ball = rigid(
        "rotate_euler {a,z} rotate_euler {b,y} rotate_euler {c,x}",
        f"a {{0,-3.1416,3.1416}} b {{0,-{middle},{middle}}} c {{0,-3.1416,3.1416}}",
    )
    angles = np.radians(np.arange(0, 721, 5))
    markers = turning(ball, angles)
    free = solve(ball, markers, Settings(limits=False))
    assert free.poses == pytest.approx(np.outer(angles, [0, 1, 0]), abs=1e-4)
    limited = solve(ball, markers)
    assert limited.rms_max < 1e-4
    assert within_limits(ball, limited.poses)
    quaternions = solve(ouro_ik.with_quaternions(ball), markers).poses
    assert quaternions[:, 1] == pytest.approx(np.sin(angles / 2), abs=1e-6)


def test_a_rotation_vector_can_spin_for_ever():
    ball = rigid("rotate_expmap { <a,b,c> }", "a {0,-3.2,3.2} b {0,-3.2,3.2} c {0,-3.2,3.2}")
    solution = solve(ball, turning(ball, np.linspace(0, 20, 100)))
    assert solution.rms_max < 1e-6
    assert within_limits(ball, solution.poses)


def test_quaternions_replace_only_the_free_ball_joints(body):
    def balls(skeleton):
        return {name.removesuffix("_quat_w") for name in skeleton.dof_names if "quat_w" in name}

    free = {"pelvis", "l_thigh", "r_thigh", "l_upper_arm", "r_upper_arm"}
    twin = ouro_ik.with_quaternions(body)
    assert balls(twin) == free
    assert balls(ouro_ik.with_quaternions(body, limits=False)) == {*free, "trunk"}
    expected = body.handle_positions(body.initial_pose)
    assert twin.handle_positions(twin.initial_pose) == pytest.approx(expected)


@both_methods
def test_weights_share_out_the_error_but_are_not_in_the_report(method):
    markers = trial(SLIDER, [[1, 0, 0], [2, 0, 0]])
    solution = solve(SLIDER, markers, Settings(method=method, weights={"*": 2, "b": 6}))
    assert solution.poses[0, 0] == pytest.approx(1.75)
    assert solution.sse[0] == pytest.approx(0.75**2 + 0.25**2)


@both_methods
def test_the_rest_pose_and_the_same_objective_by_hand_agree(leg, method):
    markers = trial(leg, [0.5, 0.3, 0.1])
    plain = solve(leg, markers).poses[0]
    rested = solve(leg, markers, Settings(method=method, rest=0.04)).poses[0]
    by_hand = Settings(method=method, objective=lambda pose: 0.2 * (pose - leg.initial_pose))
    assert solve(leg, markers, by_hand).poses[0] == pytest.approx(rested, abs=2e-3)
    assert np.linalg.norm(rested - leg.initial_pose) < 0.9 * np.linalg.norm(
        plain - leg.initial_pose
    )


def test_the_rest_pose_leaves_a_free_root_alone(body):
    pose = body.initial_pose
    pose[[0, 3]] = 5.0, 2.0
    assert solve(body, trial(body, body.handle_positions(pose)), Settings(rest=1)).rms_max < 1e-6


def test_a_nonlinear_objective_uses_the_freedom_that_the_markers_leave(leg):
    def level_foot(pose):
        return leg.node_frames(pose)[-1, 1, 0]

    markers = trial(leg, [0.3, 0.15, 0])
    assert abs(level_foot(solve(leg, markers).poses[0])) > 0.05
    solution = solve(leg, markers, Settings(objective=level_foot))
    assert solution.rms_max < 1e-6
    assert abs(level_foot(solution.poses[0])) < 1e-6


def test_smoothing_is_the_whole_trials_optimum_so_it_does_not_lag():
    track = np.linspace(0, 1, 30) + np.random.default_rng(5).normal(0, 0.05, 30)
    markers = trial(SLIDER, np.repeat(np.outer(track, [1, 0, 0]), 2, axis=0))
    steps = np.diff(np.eye(30), axis=0)
    expected = np.linalg.solve(2 * np.eye(30) + 5 * steps.T @ steps, 2 * track)
    assert solve(SLIDER, markers, Settings(smooth=5)).poses[:, 0] == pytest.approx(
        expected, abs=3e-3
    )


def test_a_solver_follows_frame_by_frame_like_solve(body, walk):
    solution, solver = solve(body, walk[:10]), Solver(body)
    poses = [solver.find(solution.targets[0]), *map(solver.follow, solution.targets[1:])]
    np.testing.assert_allclose(poses, solution.poses, atol=1e-5)


def test_dragging_moves_only_the_limb(body):
    hand, before = body.handle_index("R_HAND"), body.initial_pose
    target = body.handle_positions(before)[hand] + [0.25, 0.3, 0]
    after = Solver(body).follow({"R_HAND": target}, limbs_only=True)
    assert body.handle_positions(after)[hand] == pytest.approx(target, abs=1e-6)
    moved = {body.dof_names[i][:5] for i in np.flatnonzero(np.abs(after - before) > 1e-9)}
    assert moved == {"r_sho", "r_elb", "r_wri"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "newton"}, "Choose from lm, gradient"),
        ({"weights": {"HEEL": 2}}, "Choose from TOE"),
        ({"weights": {"TOE": -1}}, "weight of TOE"),
        ({"weights": {"TOE": 0}}, "nothing to follow"),
        ({"smooth": np.nan}, "weight of smooth"),
        ({"objective": lambda pose: np.nan}, "objective returned NaN"),
    ],
)
def test_bad_settings_are_named(leg, options, message):
    with pytest.raises(IKError, match=message):
        solve(leg, trial(leg, [0.3, 0.2, 0]), Settings(**options))


def test_a_skeleton_that_cannot_move_is_still_scored():
    statue = rigid("", "")
    solution = solve(statue, trial(statue, [2 * np.eye(3)] * 2), Settings(smooth=1))
    assert solution.rms.tolist() == [1, 1]


def test_fit_recovers_the_subjects_bones_and_holds_on_other_frames(body, walk):
    fitted = ouro_ik.fit(body, walk[:180:3])
    truth = {"thigh_length": 0.46, "shank_length": 0.40, "upper_arm_length": 0.32}
    assert {name: fitted.parameters[name].value for name in truth} == pytest.approx(
        truth, abs=0.006
    )
    assert solve(body, walk[180:]).rms_mean > 0.014
    assert solve(fitted, walk[180:]).rms_mean < 0.002  # the noise alone is 1.7 mm


def test_fit_keeps_lengths_within_their_limits(body, walk):
    short = {"thigh_length": body.parameters["thigh_length"]._replace(upper=0.44)}
    fitted = ouro_ik.fit(replace(body, parameters={**body.parameters, **short}), walk[:72:4])
    assert fitted.parameters["thigh_length"].value == 0.44
