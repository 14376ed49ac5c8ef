"""Loads do not depend on how a motion was sampled, and no cable is swept through a jump."""

import numpy as np
import pytest

from cable.kit import CASES, EXAMPLES, START, TUBE, VEE, dressed_arm, hand, play
from ouro_cable import CableError, Cycle, Scene, animate
from ouro_cable.motion.sampling import smooth_curve
from support.bags import joint_state, odometry, recording

URDF = str(EXAMPLES / "cell_arm.urdf")
ARM = {"urdf": URDF, "fixed": ["shoulder", "elbow", "roll", "pitch", "spin"]}
LEAD = {
    **TUBE,
    "points": [[0.45, 0, 0.66], [0.45, 0, 0.2]],
    "anchors": [{**START, "link": "tool"}],
    "preroll_s": 0.2,
}


def sway(times):
    swing = np.sin(np.pi * times / 2) ** 4
    return {"turn": 0.6 * swing, "shoulder": -0.5 * swing, "elbow": -0.4 * swing}


def scene_of(folder, stamps, joints, **cycle):
    with recording(folder / "bag") as write:
        for index, stamp in enumerate(stamps):
            positions = {name: values[index] for name, values in joints.items()}
            write("/joint_states", index / 500, joint_state(100 + stamp, positions))
    fixed = [name for name in ARM["fixed"] if name not in joints]
    return Scene(cycle={"bag": str(folder / "bag"), "urdf": URDF, "fixed": fixed, **cycle})


@pytest.fixture(scope="module")
def true_peak():
    times = np.arange(481) / 240
    keyframes = [{"time_s": time, **sway(time)} for time in times]
    scene = Scene(cycle={"urdf": URDF, "joints": keyframes, "ease": "spline"})
    return animate(scene, **LEAD).tension.max()


@pytest.mark.parametrize(
    ("rate", "jitter_s", "grain"),
    [(500, 0, 0), (125, 0, 0), (20, 0, 0), (500, 5e-4, 0), (125, 5e-4, 0), (125, 0, 1e-3)],
)
def test_one_smooth_cycle_gives_one_load(tmp_path, true_peak, rate, jitter_s, grain):
    times = np.arange(2 * rate + 1) / rate
    stamps = times + np.random.default_rng(1).uniform(-jitter_s, jitter_s, len(times))
    joints = {k: (v / grain).round() * grain if grain else v for k, v in sway(times).items()}
    track = animate(scene_of(tmp_path, stamps, joints), **LEAD)
    assert track.tension.max() == pytest.approx(true_peak, rel=0.005)


def test_arrays_of_poses_are_smoothed_too():
    def peak(rate):
        times = np.arange(2 * rate + 1) / rate
        path = np.outer(np.sin(np.pi * times / 2) ** 4, [0, 0, 0.5])
        return animate(Scene(cycle=Cycle(times, {"tool": path})), **LEAD).tension.max()

    assert peak(50) == pytest.approx(peak(240), rel=0.01)


def test_a_real_vibration_is_not_taken_for_noise():
    times = np.arange(1000) / 500
    motion = np.sin(times) + 0.002 * np.sin(2 * np.pi * 30 * times)
    noisy = motion + np.random.default_rng(0).normal(0, 1e-4, len(times))
    assert np.abs(smooth_curve(times, noisy)(times) - motion).max() < 4e-4


def test_a_pause_in_the_messages_is_no_swing():
    times = np.r_[np.arange(100), 500 + np.arange(100)] / 100
    values = np.r_[times[:100], times[100:] - 4.01]
    assert smooth_curve(times, values)(np.linspace(1, 5, 99)) == pytest.approx(0.99, abs=0.01)


def test_a_wrap_and_a_stray_sample_are_mended(tmp_path, caplog):
    times = np.arange(101) / 100
    turn = 2.8 + 0.5 * times
    written = (turn + np.pi) % (2 * np.pi) - np.pi
    written[[0, 30]] = 0.0
    cycle = scene_of(tmp_path, times, {"turn": written}).cycle
    x, y = cycle.poses("tool", times[1:])[:, :2].T
    assert np.unwrap(np.arctan2(y, x)) == pytest.approx(turn[1:], abs=1e-5)
    assert "turn jumps away and back" in caplog.text and "left out: 2" in caplog.text


def test_a_lasting_jump_is_named_and_either_side_of_it_replays(tmp_path):
    times = np.arange(51) / 50
    scene = scene_of(tmp_path, times, {"turn": 0.1 * times + 0.4 * (times > 0.51)})
    with pytest.raises(CableError, match=r"at 0\.500 s, turn jumps by 0\.402 rad in 20 ms"):
        animate(scene, **LEAD)
    cycle = {"bag": str(tmp_path / "bag"), **ARM}
    for part in (Scene(cycle=cycle, duration_s=0.49), Scene(cycle=cycle | {"start_s": 0.53})):
        assert animate(part, **LEAD).tension.max() < 0.3
    animate(scene, **LEAD | {"anchors": [{**START, "link": "base"}]})


def test_a_frame_that_jumps_is_named():
    times = np.arange(101) / 100
    arrays = Cycle(times, {"hand": np.outer(times > 0.5, [0.3, 0, 0])})
    looped = hand((0, [0, 0, 0]), (0.5, [0.1, 0, 0]))
    looped["frames"]["hand"]["repeat"] = True
    for cycle, reason in ((arrays, r"'hand' jumps by 0\.3 m"), (looped, "repeats by jumping")):
        with pytest.raises(CableError, match=rf"at 0\.500 s, .*{reason}"):
            play({"cycle": cycle, "duration_s": 1}, points=VEE, anchors=[{**START, "link": "hand"}])


def test_a_mimic_of_a_mimic_follows_the_first_joint(caplog):
    cycle = Scene.load(CASES / "mimic-chain" / "scene.yaml").cycle
    assert cycle.poses("tip", 2.0)[:2] == pytest.approx([0.1489, 0.2318], abs=1e-4)
    assert not caplog.text


def test_odometry_of_a_frame_that_only_a_transform_places():
    cycle = Scene.load(CASES / "odom-frame" / "scene.yaml").cycle
    places = cycle.poses("base_link", [0, cycle.duration_s])[:, :3]
    assert places == pytest.approx(np.array([[0, 0, 0], [2, 0, 0]]), abs=1e-6)


def test_odometry_of_a_frame_that_nothing_places_gets_a_warning(tmp_path, caplog):
    with recording(tmp_path / "bag") as write:
        for time in (0, 1):
            write("/joint_states", time, joint_state(time, {"turn": 0.0}))
            write("/odom", time, odometry(time, [time, 0, 0, 0, 0, 0, 1], "camera"))
    Scene(cycle={"bag": str(tmp_path / "bag"), **ARM})
    assert "odometry is of the frame 'camera'" in caplog.text


TABLE = "time,turn,elbow\n0,0,0.5\n1.5,0.25,0.5\n3,1,-0.5\n"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "Pick and place\n\n" + TABLE.replace(",", ";").replace(".", ",").replace("\n", ";\r\n"),
        TABLE.replace(",", "\t").replace("time", "# Time [s]").replace("elbow", '"ELBOW"'),
        "frame,t (ms),elbow_deg,turn\n0,500,28.64788976,0\n1,2000,,0.25\n2,3500,-28.64788976,1\n",
    ],
    ids=["plain", "spreadsheet", "tabs", "units"],
)
def test_a_table_of_joints_gives_the_poses_of_the_same_keyframes(tmp_path, text):
    (tmp_path / "joints.csv").write_text(text, newline="")
    table = Scene(
        cycle={"urdf": URDF, "joints": "joints.csv", "fixed": True}, folder=tmp_path
    ).cycle
    keyframes = [{"elbow": 0.5}, {"time_s": 3, "positions": [1, 0, -0.5, 0, 0, 0]}]
    keyed = Scene(cycle={"urdf": URDF, "joints": keyframes}).cycle
    assert table.duration_s == keyed.duration_s == 3
    assert table.poses("tool", [0, 3]) == pytest.approx(keyed.poses("tool", [0, 3]))


@pytest.mark.parametrize(
    ("joints", "reason"),
    [
        (TABLE.replace("1.5", "0"), "line 3: its time must be given, and later"),
        (TABLE.replace("0.25", "0,25"), "line 3: has 4 values under 3 headings"),
        (TABLE.replace("0.25", "n/a"), "line 3: 'n/a' is not a plain number"),
        (TABLE.replace("1.5", "#DIV/0!"), "line 3: '#DIV/0!' is not a plain number"),
        (TABLE.replace("0.25", "45"), "turns turn to 45 rad; if that is in degrees"),
        (TABLE.replace("turn,elbow", "a,b"), "has none of the joints turn, shoulder"),
        (TABLE.replace("time", "when"), "needs a line of headings"),
        ([{"elbo": 1}], r"cycle.joints\[0\]: unknown joint 'elbo' \(did you mean elbow"),
        ([{"positions": [1]}], "needs 6 numbers"),
        ([{}, {"turn": 1}], r"cycle.joints\[1\].time_s: must be given"),
    ],
    ids=range(10),
)
def test_a_bad_trajectory_gets_its_reason(tmp_path, joints, reason):
    if isinstance(joints, str):
        (tmp_path / "joints.csv").write_text(joints)
        joints = "joints.csv"
    with pytest.raises(CableError, match=reason):
        Scene(cycle={"urdf": URDF, "joints": joints, "fixed": True}, folder=tmp_path)


def test_keyframes_may_be_in_degrees():
    x, y = dressed_arm().cycle.poses("forearm", 1.5)[:2]
    assert np.degrees(np.arctan2(y, x)) == pytest.approx(-50)
