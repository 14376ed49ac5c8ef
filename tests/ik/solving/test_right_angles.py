"""Angles that a small marker error does not prove right: branches, gaps and short levers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ouro_ik
from ik.builders import rigid, trial
from ik.opensim_models import LEG, read_mot, stride
from ik.peers import opensim_module
from ouro_ik import CoordinateTask, IKError, Markers, MarkerSetError, Matching, Settings, solve

CASES = Path(__file__).parent / "cases"
OVERHEAD = CASES / "arm-overhead/arm.osim", CASES / "arm-overhead/raise.trc"
FOREARM = CASES / "forearm/arm.osim", CASES / "forearm/curl.trc"


def loaded(model, markers):
    return ouro_ik.load_skeleton(model), ouro_ik.load_markers(markers)


def recorded(model, poses, noise=0.0, seed=0):
    points = model.handle_positions(poses)
    points += np.random.default_rng(seed).normal(0, noise, points.shape)
    return Markers(points, model.handle_names, rate=60)


def shoulder(flex=10, add=-10, rot=5):
    return np.radians(np.column_stack(np.broadcast_arrays(flex, add, rot, 40)))


@pytest.fixture(scope="module")
def arm():
    return ouro_ik.load_skeleton(OVERHEAD[0])


@pytest.fixture(scope="module")
def limb(tmp_path_factory):
    path = tmp_path_factory.mktemp("limb") / "leg.osim"
    path.write_text(LEG)
    return ouro_ik.load_skeleton(path)


@pytest.mark.parametrize("first", [0, 58, 81])
def test_an_arm_comes_back_from_overhead_on_its_own_triple(first):
    model, markers = loaded(*OVERHEAD)
    angles = np.degrees(solve(model, markers[first:]).poses)
    assert angles[-1, :3] == pytest.approx([10, -10, 5], abs=1.5)
    assert np.abs(np.diff(angles, axis=0)).max() < 15


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "poses",
    [
        shoulder(add=-10 - 150 * np.sin(np.linspace(0, np.pi, 120))),
        shoulder(add=np.clip(-10 - 150 * np.sin(np.linspace(0, np.pi, 120)), -90, 0)),
        shoulder(add=np.linspace(-195, -10, 120)),
        shoulder(flex=np.linspace(200, 10, 120)),
    ],
    ids=["up and down", "resting at lock", "from overhead, sideways", "from overhead, in front"],
)
def test_a_noisy_shoulder_keeps_its_true_angles(arm, poses, seed):
    solution = solve(arm, recorded(arm, poses, 0.002, seed))
    errors = np.degrees(np.abs(solution.poses - poses))
    assert errors[np.abs(np.cos(poses[:, 1])) > 0.5].max() < 10
    assert solution.rms_max < 0.008


def test_angles_stay_continuous_where_the_other_triple_is_nearer_the_default(arm):
    poses = shoulder(flex=np.linspace(0, 175, 60), rot=np.linspace(0, 170, 60))
    np.testing.assert_allclose(solve(arm, recorded(arm, poses)).poses, poses, atol=1e-5)
    poses = shoulder(flex=np.linspace(0, 550, 120))
    np.testing.assert_allclose(solve(arm, recorded(arm, poses)).poses, poses, atol=1e-5)


def test_a_triple_that_repeats_its_first_axis_is_chosen_too():
    dofs = "a {0,-9,9} b {0.5,-9,9} c {0,-9,9}"
    ball = rigid("rotate_euler {a,y} rotate_euler {b,x} rotate_euler {c,y}", dofs)
    twist = np.clip(np.linspace(-1, 2, 60), 0, 1) * np.pi  # It changes triples at lock.
    tilt = np.interp(range(60), [0, 19, 40, 59], [-1, 0, 0, -1])
    poses = np.column_stack([twist, tilt, -twist])
    found = solve(ball, trial(ball, ball.handle_positions(poses))).poses
    np.testing.assert_allclose(found[[0, -1]], [[0, -1, 0], [0, 1, 0]], atol=1e-5)


def test_a_solver_finds_the_triple_nearest_its_pose(arm):
    for pose in shoulder(flex=[30, -50, 10], add=[-170, 140, -130], rot=[-40, 30, 5]):
        found = ouro_ik.Solver(arm).find(arm.handle_positions(pose))
        np.testing.assert_allclose(found, pose, atol=1e-5)


def test_a_barely_seen_forearm_is_steady_and_marked():
    model, markers = loaded(*FOREARM)
    solution, twist = solve(model, markers), model.dof_names.index("pro_sup")
    assert np.degrees(solution.poses[:, twist]) == pytest.approx(60, abs=3)
    assert solution.barely_seen[:, twist].all() and not solution.barely_seen[:, :2].any()
    assert "Barely seen" in solution.notes[0] and "pro_sup in every frame" in solution.notes[0]
    known = solve(model, markers, Settings(coordinates={"pro_sup": CoordinateTask(1.0)}))
    assert np.degrees(np.abs(solution.poses - known.poses)[~solution.barely_seen]).max() < 0.5


def live(model, points):
    solver = ouro_ik.Solver(model)
    return np.array([solver.find(points[0]), *map(solver.follow, points[1:])])


@pytest.mark.parametrize("noise", [0.0001, 0.0002, 0.0003])
@pytest.mark.parametrize(("swing", "whole_share", "live_share"), [(0, 0.3, 0.4), (25, 0.5, 1.0)])
def test_a_forearm_is_steady_where_the_noise_is_small_too(noise, swing, whole_share, live_share):
    """The shares are of the error that each frame has by itself, which is 4° or more."""
    model, wave = ouro_ik.load_skeleton(FOREARM[0]), np.sin(np.linspace(0, 6, 120))
    poses = np.column_stack(np.broadcast_arrays(20, -10, 5, 60 + 30 * wave, 55 + swing * wave))
    trials = [recorded(model, np.radians(poses), noise, seed) for seed in range(3)]

    def error(find):
        return np.sqrt(np.mean([(np.degrees(find(each)) - poses)[:, -1] ** 2 for each in trials]))

    alone = error(lambda markers: solve(model, markers, Settings(rest=1e-12)).poses)
    whole = error(lambda markers: solve(model, markers).poses)
    followed = error(lambda markers: live(model, markers.positions))
    assert alone > 4 and whole < whole_share * alone and followed < live_share * alone


def test_live_frames_are_steadied_and_keep_their_triple(arm):
    model, markers = loaded(*FOREARM)
    twist = np.degrees(live(model, markers.positions)[:, -1])
    assert np.abs(twist - 60).max() < 15 and np.abs(np.diff(twist)).max() < 6
    for first in (0, 58):
        angles = np.degrees(live(arm, ouro_ik.load_markers(OVERHEAD[1]).positions[first:]))
        assert angles[-1, :3] == pytest.approx([10, -10, 5], abs=1.5)
        assert np.abs(np.diff(angles, axis=0)).max() < 15
    poses = shoulder(add=np.clip(-10 - 150 * np.sin(np.linspace(0, np.pi, 120)), -90, 0))
    for seed in range(4):
        errors = np.degrees(live(arm, recorded(arm, poses, 0.002, seed).positions) - poses)
        assert np.abs(errors[np.abs(np.cos(poses[:, 1])) > 0.5]).max() < 10


def test_a_short_lever_is_followed_where_the_markers_have_no_noise():
    model = ouro_ik.load_skeleton(FOREARM[0])
    poses = np.radians(np.linspace([20, -10, 5, 60, 60], [20, -10, 5, 70, 30], 20))
    solution = solve(model, recorded(model, poses))
    np.testing.assert_allclose(solution.poses, poses, atol=1e-3)
    assert solution.notes == ()


@pytest.mark.slow
@pytest.mark.parametrize("files", [OVERHEAD, FOREARM], ids=["overhead", "forearm"])
def test_opensim_gives_the_same_angles(files, tmp_path):
    opensim, (model, markers) = opensim_module(), loaded(*files)
    tool = opensim.InverseKinematicsTool()
    tool.set_model_file(str(files[0]))
    tool.set_marker_file(str(files[1]))
    tool.set_output_motion_file(str(tmp_path / "theirs.mot"))
    tool.setResultsDir(str(tmp_path))
    tool.run()
    theirs, ours = read_mot(tmp_path / "theirs.mot"), solve(model, markers)
    apart = np.degrees(ours.poses) - np.column_stack([theirs[name] for name in model.dof_names])
    assert np.abs(apart[~ours.barely_seen.any(axis=1) | (files is FOREARM)]).max() < 3


def test_a_gap_in_a_foot_is_bridged_and_marked_and_moves_nothing_else(limb):
    poses, markers = stride(limb, 120, noise=0.001)
    ankle, positions = limb.dof_names.index("ankle"), markers.positions.copy()
    positions[50:70, [name.startswith(("foot", "toes")) for name in limb.handle_names]] = np.nan
    gapped = replace(markers, positions=positions)
    solution = solve(limb, gapped)
    assert np.degrees(np.abs(solution.poses - poses)[:, ankle]).max() < 1.5
    assert np.argwhere(solution.unseen).tolist() == [[frame, ankle] for frame in range(50, 70)]
    assert "ankle in frames 50–69" in solution.notes[0]
    assert np.abs(solution.poses - live(limb, positions))[~solution.unseen].max() < 1e-4


def test_a_gap_is_bridged_the_short_way_round():
    wheel = rigid("rotate_euler {a,z}", "a {0,-3.1416,3.1416}")
    angles = np.linspace(2.5, 3.9, 15)[:, None]
    points = wheel.handle_positions(angles)
    points[4:11] = np.nan
    found = solve(wheel, trial(wheel, points)).poses
    np.testing.assert_allclose(np.unwrap(found, axis=0), angles, atol=1e-5)


def test_markers_that_the_trial_never_had_are_not_missing(limb):
    _, markers = stride(limb, 5)
    positions = markers.positions[:, :-3].copy()
    positions[2, 0] = np.nan
    assert solve(limb, Markers(positions, markers.labels[:-3])).missing == 1


@pytest.mark.parametrize("name", ["limb", "arm"])
def test_a_wrong_up_axis_is_refused_unless_it_was_asked_for(name, request):
    model = request.getfixturevalue(name)
    markers = stride(model, 3)[1] if name == "limb" else ouro_ik.load_markers(OVERHEAD[1])[:3]
    lab = Markers(markers.positions[..., [0, 2, 1]] * [1, -1, 1], markers.labels)
    with pytest.raises(MarkerSetError, match=r"With y up.*--up=z.*--up=y"):
        solve(model, lab)
    assert solve(model, lab, matching=Matching(up="z")).rms_max < 0.006
    assert solve(model, lab, matching=Matching(up="y")).notes


@pytest.mark.parametrize(
    ("settings", "matching", "meant"),
    [
        (Settings(weights={"elb.l": 2}), None, "ELB_L"),
        (Settings(coordinates={"ELBOW_FLEX": CoordinateTask(1)}), None, "elbow_flex"),
        (None, Matching(labels={"wri_m": "#5"}), "WRI_M"),
    ],
)
def test_a_slip_in_a_name_is_refused_with_the_name_that_was_meant(settings, matching, meant):
    with pytest.raises(IKError, match=f"did you mean {meant}"):
        solve(*loaded(*OVERHEAD), settings, matching)
