"""A marker file is played only if the body can hold it, as the simulator confirms."""

from dataclasses import replace

import numpy as np
import pytest

import ouro_ik
from ik.marker_motions import RATE, rise_unchecked, rising, save_motion
from ik.simulated import Rig, drive, tip
from ouro_common.errors import OuroError
from ouro_core.body_state import BodyState
from ouro_core.profile import RobotProfile
from ouro_description import body
from ouro_description.design import PUBLISHED
from ouro_description.statics import Statics
from ouro_ik.robot.controller import Controller
from ouro_ik.robot.playback import Playback
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions

FLAT = BodyState(np.zeros(8), np.array([0, 0, 0.009]), np.array([0, 0, 0, 1.0]))
COBRA = np.array([0, 0, 0, 0, 0.5, 0.8, 0.2, -0.6])
WHEEL = np.full(8, body.WHEEL_ANGLE)


def checked(path):
    playback = Playback(path)
    playback.check(Statics(PUBLISHED))
    return playback


def builds():
    return [SimBackend(seed, "flat", Conditions(randomize=seed > 0)) for seed in range(3)]


@pytest.mark.parametrize(
    ("shape", "floor_link"),
    [
        (COBRA, 0),
        ([0.4, 0.9, 0, 0, 0, 0, 0, 0], 8),
        ([0.6, 0.6, 0, 0, 0, 0, 0.7, 0.7], 4),
        ([0, 0, 0.5, -1, 0.5, 0, 0, 0], 0),
        (0.35 * np.sin(2 * np.pi * np.arange(8) / 5), None),
    ],
    ids=["cobra", "raised tail", "both ends", "hump", "wave"],
)
def test_what_is_accepted_holds_in_the_simulator(tmp_path, shape, floor_link):
    path = save_motion(tmp_path / "a.trc", rising(shape), floor_link, noise=0.0005)
    np.testing.assert_allclose(checked(path).shapes, rising(shape), atol=0.1)
    for sim in builds():
        assert max(rise_unchecked(sim, shape, floor_link)) < 0.2


@pytest.mark.parametrize(
    ("shape", "floor_link", "cause", "sign"),
    [
        ([0, 0, 1.2, 0, 0, 0, 0, 0], 0, "topple toward its head", "tilt"),
        ([0, 0, 0, 0, 0, 1.2, 0, 0], 8, "topple toward its tail", "tilt"),
        (0.8 * np.cos(np.linspace(0, 2 * np.pi, 8)), None, r"N·m, more than the 0.120", "lag"),
        ([-0.1, -0.3, -0.5, -0.6, -0.6, -0.5, -0.3, -0.1], None, r"j[45] would need", "lag"),
    ],
    ids=["forward", "backward", "deep wave", "arch"],
)
def test_what_is_refused_fails_in_the_simulator(tmp_path, shape, floor_link, cause, sign):
    with pytest.raises(OuroError, match=rf"a.trc cannot be played: at frame \d+ .*{cause}"):
        checked(save_motion(tmp_path / "a.trc", rising(shape), floor_link))
    worst = [getattr(rise_unchecked(sim, shape, floor_link), sign) for sim in builds()]
    assert np.median(worst) > 0.25


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ([0, 1.2, 0, 0, 0, 0, 0, 0], "it would topple toward its head"),
        ([0, 0, 0, 0, 1.4, 1.4, 1.4, 1.4], "the body would run into itself"),
        ([0, 0, 0, 0, 0, 0.9, 0.6, -1.5], "j8 would pass its limits"),
        ([0, 0, 0, 1.5, 0, 0, 0, 0], "on the way from the frame before, it would topple"),
    ],
)
def test_one_bad_frame_is_named_by_the_files_own_number_and_time(tmp_path, frame, cause):
    shapes = np.zeros((40, 8))
    shapes[30] = frame
    with pytest.raises(OuroError, match=rf"at frame 131 \(6.50 s\), {cause}"):
        checked(save_motion(tmp_path / "a.c3d", shapes, rate=RATE, first_frame=101))


def test_a_first_frame_with_no_way_into_it_is_refused(tmp_path):
    with pytest.raises(OuroError, match=r"at frame 1 .*on the way from lying flat, it would"):
        checked(save_motion(tmp_path / "a.trc", [[0, 0, 0, 1.5, 0, 0, 0, 0]]))


def test_markers_of_another_size_are_refused(tmp_path, examples):
    nod = ouro_ik.load_markers(examples / "ouro_nod.trc")
    ouro_ik.save_markers(tmp_path / "a.trc", replace(nod, positions=2 * nod.positions))
    with pytest.raises(OuroError, match=r"at frame 1 .*no shape of the body comes within 15 mm"):
        checked(tmp_path / "a.trc")


@pytest.mark.parametrize("heading", [0, 1, 2, np.pi, 4, 5])
def test_no_heading_turns_a_shape_into_its_mirror_image(tmp_path, heading):
    path = save_motion(tmp_path / "a.trc", rising(COBRA), heading=heading)
    np.testing.assert_allclose(checked(path).shapes, rising(COBRA), atol=0.01)


@pytest.mark.parametrize(
    "profile",
    [
        {"strength": [None, None, None, None, 0.5, None, None, None]},
        {"servo_torque_nm": 0.08},
        {"mass_kg": {"s8": 0.06}},
    ],
    ids=str,
)
def test_the_verdict_is_for_the_robots_own_profile(examples, profile):
    with pytest.raises(OuroError, match=r"j[45] would need"):
        Controller(Playback(examples / "ouro_nod.trc"), RobotProfile.parse(profile).ranges())


def test_the_example_is_played_on_the_body(examples):
    path = examples / "ouro_nod.trc"
    markers, rig = ouro_ik.load_markers(path), Rig(randomize=False)
    start = rig.sim.truth().position * [1, 0, 0]
    steps = drive(rig, Controller(Playback(path)), 4)
    heights = markers.positions[:, -1, 2]
    assert heights.max() > 0.12
    errors = [
        (tip(truth) - start)[2] - np.interp(sample.time - 0.08, markers.times, heights)
        for sample, _, truth, _ in steps
    ]
    assert np.sqrt(np.mean(np.square(errors))) < 0.01


def test_the_first_frame_is_approached_slowly_and_uneven_frames_keep_their_times(tmp_path):
    shapes = [COBRA, COBRA, COBRA / 2]
    controller = Controller(Playback(save_motion(tmp_path / "a.trc", shapes, times=[0, 2, 2.2])))
    state, track = FLAT, []
    for step in range(200):
        state = replace(state, angles=controller.step(step / 50, state, latched=False))
        track.append(state.angles[5])
    assert 50 * np.diff(track[:50]).max() < 2.5  # rad/s; within a file, it may be 6
    assert track[125] == pytest.approx(COBRA[5], abs=0.05)
    assert track[-1] == pytest.approx(COBRA[5] / 2, abs=0.05)


def test_a_strap_is_not_played_on_a_wheel_nor_a_wheel_on_a_strap(tmp_path, examples):
    standing = replace(FLAT, angles=WHEEL)
    with pytest.raises(OuroError, match=r"shows an open strap.*Open it first"):
        Controller(Playback(examples / "ouro_nod.trc")).step(0.0, standing, latched=True)
    controller = Controller(Playback(save_motion(tmp_path / "a.trc", [WHEEL] * 3)))
    assert controller.step(0.0, standing, latched=True) == pytest.approx(WHEEL, abs=0.01)
    with pytest.raises(OuroError, match=r"shows a wheel.*Close it first"):
        controller.step(0.02, FLAT, latched=False)
    with pytest.raises(OuroError, match=r"at frame 2 .*the wheel would have to open"):
        checked(save_motion(tmp_path / "a.trc", [WHEEL, 0.8 * WHEEL]))


def test_a_lone_head_marker_is_a_moving_target(tmp_path):
    path = np.linspace([0.2, 0, 0.04], [0.1, 0, 0.13], 21)
    path[8:10] = np.nan
    markers = ouro_ik.Markers(path[:, None], ["Ouro:HEAD"], rate=10)
    ouro_ik.save_markers(tmp_path / "head.trc", markers)
    steps = drive(Rig(randomize=False), Controller(Playback(tmp_path / "head.trc")), 3.5)
    assert np.linalg.norm(tip(steps[-1][2]) - path[-1]) < 0.01
