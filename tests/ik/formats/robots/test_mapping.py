"""A person's motion on a robot, by a mapping file."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ouro_ik
from ik.robot_models import ARM, humanoid, marching
from ouro_bag.reader import open_bag
from ouro_common import poses
from ouro_ik import FileFormatError, Markers
from support.disks import full_disk

REACH = """
version: 1
scale: 0.5
handles:
  elbow: {link: lower, labels: [ELB]}
  hand: {link: lower, at: [0.25, 0, 0], scaled_from: elbow}
"""


@pytest.fixture
def biped(robot, examples):
    return robot(humanoid(), (examples / "g1.yaml").read_text())


def soles(solution):
    """The heel's and toe's middles of both feet, (frames, 4, 3)."""
    names = [node.name for node in solution.skeleton.nodes]
    frames = solution.skeleton.node_frames(solution.poses)
    feet = (frames[:, names.index(f"{side}_ankle_roll_link"), :3] for side in ("left", "right"))
    return np.stack([foot @ [x, 0, -0.035, 1] for foot in feet for x in (-0.066, 0.142)], axis=1)


def worst_slide(tracks):
    is_down = (tracks[1:, :, 2] < 0.002) & (tracks[:-1, :, 2] < 0.002)
    slid, worst = np.zeros((4, 3)), 0.0
    for down, step in zip(is_down, np.diff(tracks, axis=0), strict=True):
        slid = (slid + step) * down[:, None]
        worst = max(worst, np.linalg.norm(slid, axis=1).max())
    return worst


@pytest.mark.parametrize("belt", [0.0, 0.5])
def test_feet_stay_on_the_floor_and_do_not_slide(biped, belt):
    solution = ouro_ik.solve(biped, marching(biped, belt=belt))
    tracks = soles(solution)
    lowest = tracks[..., 2].min(axis=1)
    assert -0.002 < lowest.min() <= lowest.max() < 0.002  # one foot or the other is always down
    assert tracks[..., 2].max() > 0.06
    assert worst_slide(tracks) < 0.005
    assert solution.poses[-1, 0] - solution.poses[0, 0] == pytest.approx(1.25, rel=0.12)
    assert solution.rms_mean < 0.02
    assert ("treadmill" in " ".join(solution.notes)) == bool(belt)

    loose = replace(biped, retargeting=replace(biped.retargeting, feet=()))
    assert np.ptp(soles(ouro_ik.solve(loose, marching(biped)))[2:30, 0, 0]) > 0.02


def test_a_recorded_walk_keeps_its_feet_down(biped, mocap):
    solution = ouro_ik.solve(biped, ouro_ik.load_markers(mocap / "course/walkRun.c3d"))
    tracks = soles(solution)
    assert max(-tracks[..., 2].min(), worst_slide(tracks)) < 0.01
    assert np.mean(tracks[..., 2].min(axis=1) < 0.002) > 0.8
    assert solution.rms_mean < 0.026


def test_a_brief_gap_makes_no_joint_jump(biped):
    markers = marching(biped)
    whole = ouro_ik.solve(biped, markers)
    markers.positions[40:48, [biped.handle_index(n) for n in ("LTOE", "RWRA", "RWRB")]] = np.nan
    gapped = ouro_ik.solve(biped, markers)
    assert gapped.missing == 24
    np.testing.assert_allclose(gapped.poses, whole.poses, atol=0.02)


def test_a_foot_without_markers_or_a_long_dropout_is_no_treadmill(biped):
    for frames, names in (
        (slice(None), "LANK LHEE LTOE"),
        (slice(20, 120), " ".join(biped.handle_names)),
    ):
        markers = marching(biped)
        markers.positions[frames, list(map(biped.handle_index, names.split()))] = np.nan
        solution = ouro_ik.solve(biped, markers)
        assert "treadmill" not in " ".join(solution.notes)
        assert solution.rms_mean < 0.02


def test_a_robot_left_unscaled_gets_a_note(biped):
    plain = replace(biped, retargeting=None)
    tall = Markers(1.3 * marching(biped).positions[:3], biped.handle_names)
    assert "scaled to the subject" in ouro_ik.solve(plain, tall).notes[0]


def test_each_limb_is_scaled_by_its_own_length_and_speed_limits_are_noted(robot):
    arm = robot(ARM, REACH)
    wanted = np.array([[0.3, 0.5, 0], [0.4, 1.5, 0]])
    elbow, hand = arm.handle_positions(wanted).swapaxes(0, 1)
    person = np.stack([2 * elbow, 2 * elbow + 3 * (hand - elbow)], axis=1)
    solution = ouro_ik.solve(arm, Markers(person, ["ELB", "hand"]))
    np.testing.assert_allclose(solution.poses, wanted, atol=1e-6)
    assert solution.notes[0] == "Faster than the robot's velocity limit: elbow. Try --smooth."


def test_an_orientation_turns_a_link_wherever_its_markers_are(robot):
    spare = "{link: stand, weight: 0}"
    handles = f"handles: {{at: {{link: stand}}, a: {spare}, b: {spare}}}"
    aims = "orientations: [{link: stand, from: [a], to: [b], axis: [2, 0, 0]}]"
    arm = robot(ARM, f"version: 1\nbase: floating\n{handles}\n{aims}")
    pose = ouro_ik.solve(arm, Markers([[[1, 2, 3], [5, 5, 5], [5, 8, 9]]], ["at", "a", "b"])).poses[
        0
    ]
    np.testing.assert_allclose(
        arm.node_frames(pose)[0, :3, [0, 3]], [[0, 0.6, 0.8], [1, 2, 3]], atol=1e-6
    )


def test_the_bag_holds_the_joints_and_places_every_link(ouro, robot):
    arm = robot(ARM, REACH + "base: floating")
    wanted = arm.initial_pose + np.linspace(0, 0.1, 6)[:, None]
    trial = Markers(2 * arm.handle_positions(wanted), arm.handle_names, rate=10, first_frame=21)
    ouro_ik.save_markers("reach.trc", trial)
    command = [
        "ik",
        "solve",
        "robot.xml",
        "reach.trc",
        "--mapping",
        "mapping.yaml",
        "--json",
        "--bag",
        "bag",
    ]
    with full_disk(3000):
        assert "cannot write it" in ouro(*command)[2]
    assert sorted(path.name for path in Path().iterdir()) == [
        "mapping.yaml",
        "reach.trc",
        "robot.xml",
    ]
    code, printed, _ = ouro(*command, "--poses", "poses.csv")
    assert (code, json.loads(printed)["frames"]) == (0, 6)
    assert "a bag replaces nothing" in ouro(*command)[2]

    last = np.loadtxt("poses.csv", delimiter=",", skiprows=1)[-1, 2:-1]
    with open_bag(Path("bag")) as bag:
        newest = {topic: message for topic, _, message in bag.messages(*bag.topics)}
    state = newest["/joint_states"]
    assert (state.header.stamp.sec, state.header.stamp.nanosec) == (2, 500_000_000)
    assert dict(zip(state.name, state.position, strict=True)) == arm.coordinate_values(last)
    assert ouro_ik.load_skeleton("robot.xml") == robot(newest["/robot_description"].data)
    links = {
        t.child_frame_id: t for topic in ("/tf", "/tf_static") for t in newest[topic].transforms
    }
    placed = {"world": poses.IDENTITY}
    for node, frame in zip(arm.nodes, arm.node_frames(last), strict=True):
        shift, turn = links[node.name].transform.translation, links[node.name].transform.rotation
        local = np.array([shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w])
        placed[node.name] = poses.compose(placed[links[node.name].header.frame_id], local)
        assert poses.to_world(placed[node.name], np.ones(3)) == pytest.approx(frame[:3].sum(axis=1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "", "no format version"),
        ("version: 1", "version: 2", "Update Ouro"),
        ("link: lower, labels", "link: lowr, labels", r"handles.elbow.link.*did you mean lower"),
        ("at: [0.25, 0, 0]", "at: [0.25, 0]", "handles.hand.at: must be three numbers"),
        ("at: [0.25, 0, 0]", "at: [0, 0, 0]", "hand and elbow are at one place"),
        ("scaled_from: elbow", "scaled_from: hand", "leads back"),
        ("scaled_from", "scaled_form", "did you mean scaled_from"),
        ("scale: 0.5", "scale: -1", "scale: must be"),
        ("scale: 0.5", "scale_by: [[elbow, foot]]", "unknown handle 'foot'"),
        ("scale: 0.5", "pose: {elbow: 90}", "must be from 0.2 to 2, in radians"),
        ("scale: 0.5", "pose: {thumb: 0}", "unknown free joint 'thumb'"),
        ("scale: 0.5", "orientations: [{link: tip, from: [hand], to: [hand]}]", "no length"),
        ("scale: 0.5", "feet: [{link: stand, heel: [0, 0, 0], toe: [0, 0, 1], width: 1}]", "level"),
        ("scale: 0.5", "scale: [", "not valid YAML"),
    ],
)
def test_a_bad_mapping_names_its_key(robot, old, new, message):
    with pytest.raises(FileFormatError, match=message) as caught:
        robot(ARM, REACH.replace(old, new))
    assert str(caught.value).startswith("mapping.yaml")
