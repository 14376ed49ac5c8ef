import json

import numpy as np
import pytest
import yaml
from PIL import Image

from cable.kit import EXAMPLES
from ouro_cable import CableError, Tracks
from ouro_cable.robot.harness import SHIPPED, load_harness
from ouro_cable.robot.links import ALOFT, link_poses
from ouro_cable.robot.postures import SAMPLE_S, RobotMotion, read_motion_table
from ouro_cable.robot.survey import count_cycles, crossings_of, survey
from ouro_cable.robot.survey_table import findings, is_harmful
from ouro_cable.robot.sweep import sweep
from ouro_common.messages import collected
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo
from ouro_description import JOINT_NAMES
from ouro_description.design import PUBLISHED
from ouro_ik.robot.skeletons import free_skeleton
from support.bags import joint_state, message, odometry, recording

GAUGE = {"diameter_mm": 1.2, "mass_g_m": 1.9, "rigidity_nm2": 4e-6}


def tie(link, x=24, z=10, **more):
    return {"link": link, "at_mm": [x, 0, z], **more}


@pytest.fixture
def harness_of(tmp_path):
    """Writes harness.yaml with one wire, by default a ribbon over j2, and reads it."""

    def write(**wire):
        usual = {"name": "lead", "gauge": GAUGE, "ribbon": True, "ties": [tie("s1"), tie("s2")]}
        (tmp_path / "harness.yaml").write_text(yaml.safe_dump({"wires": [usual | wire]}))
        return load_harness(tmp_path / "harness.yaml")

    return write


def bending(joint, *degrees, base=ALOFT):
    """One joint passes smoothly through these angles, half a second apart."""
    times = np.arange(25 * (len(degrees) - 1) + 1) * SAMPLE_S
    places = 2 * times - np.sin(4 * np.pi * times) / (2 * np.pi)
    angles = np.zeros((len(times), 8))
    angles[:, joint - 1] = np.radians(np.interp(places, range(len(degrees)), degrees))
    return RobotMotion(times, angles, np.tile(np.array(base, dtype=float), (len(times), 1)))


def write_bag(path, motion, robot=None):
    with recording(path) as write:
        if robot:
            write("/a/robot_info", 0, message("std_msgs/String", robot.to_json()))
        for time, angles, base in zip(motion.times, motion.angles, motion.base, strict=True):
            joints = dict(zip(JOINT_NAMES, angles, strict=True))
            write("/a/joint_states", time, joint_state(7 + time, joints))
            write("/a/odom", time, odometry(7 + time, base))


def test_a_loop_bends_as_the_elastica_and_its_torque_is_the_slope_of_its_energy(harness_of):
    (span,) = harness_of().spans
    swept = sweep(span, "lead", 0, 0)
    curvature = swept.at(np.radians([0, 40, 85.9])).curvature
    assert 1000 / curvature.max(axis=1) == pytest.approx([9.8, 6.5, 4.4], rel=0.05)
    energy = 4e-6 / 2 * (swept.trace.curvature**2).sum(axis=1) * 0.063 / 32
    free = np.abs(swept.angles) < 0.6
    assert swept.torques[free, 0] == pytest.approx(
        np.gradient(energy, swept.angles)[free], rel=0.15
    )


def test_the_tightest_bend_its_time_and_the_cycles_by_both_methods(harness_of):
    motion = bending(2, 0, 40, 0, 70, 0, 40, 0)
    (replayed,), (quick,) = (
        survey(motion, harness_of(count=3), quick=quick).crossings for quick in (False, True)
    )
    for crossing in (replayed, quick):
        assert (crossing.joint, crossing.cycles) == ("j2", 3)
        assert motion.times[crossing.tightest] == pytest.approx(1.5, abs=0.05)
        assert crossing.taut is None and crossing.pinched is None
    assert replayed.radius_m == pytest.approx(quick.radius_m, rel=0.03)
    (single,) = survey(motion, harness_of(), quick=True).crossings
    assert quick.torque_max_nm == pytest.approx(3 * single.torque_max_nm) and single.torque_max_nm


def test_too_little_slack_goes_taut_and_the_best_slack_cures_it(harness_of):
    motion = bending(2, 0, 0, -60, 30)
    harmed = survey(motion, harness_of(slack_mm=5))
    (short,) = harmed.crossings
    advice = f"Give lead at j2 a slack of {1000 * short.best_slack_m:.0f} mm: it is pulled taut."
    assert is_harmful(harmed) and advice in findings(harmed)
    # Round the hinge at 10 mm, 5 mm is used up at about 30°.
    angle = np.interp(short.taut.first_s, motion.times, motion.angles[:, 1])
    assert np.degrees(angle) == pytest.approx(-32, abs=7)
    mended = survey(motion, harness_of(slack_mm={"j2": 1000 * short.best_slack_m}))
    (cured,) = mended.crossings
    assert cured.taut is None and "needs no change" in findings(mended)[0]
    assert cured.radius_m == pytest.approx(short.best_radius_m, rel=0.05)


def test_boards_that_close_on_a_wire_pinch_it_and_it_recovers(harness_of):
    harness = harness_of(ties=[tie("s4", 39.1, 13.1), tie("s5", 19, 10.6)])
    (crossing,) = survey(bending(5, 0, 88, 0, 0), harness).crossings
    assert 0.25 < crossing.pinched.first_s <= 0.5
    assert crossing.radii_m[-1] == pytest.approx(crossing.radii_m[0], rel=0.05)


def test_the_floor_flattens_a_loop_under_a_robot_on_its_back(harness_of):
    motion = bending(2, 0, 0, base=[5, 5, 0, 1, 0, 0, 0])
    motion.base[:, 2] = np.linspace(0.035, 0.022, len(motion.times))
    (crossing,) = survey(motion, harness_of()).crossings
    assert crossing.radii_m[0] == pytest.approx(0.0098, rel=0.03)
    assert crossing.radius_m < 0.9 * crossing.radii_m[0]


def test_an_untied_wire_has_a_row_for_each_joint_and_ties_may_run_either_way(harness_of):
    ties = [tie("s6"), tie("s8", 20)]
    assert harness_of(ties=ties).spans == harness_of(ties=ties[::-1]).spans
    crossings = survey(bending(8, 0, 60), harness_of(ties=ties)).crossings
    assert [crossing.joint for crossing in crossings] == ["j7", "j8"]


@pytest.mark.parametrize(
    ("link", "crossed"), [("s3", [4, 5]), ("s1", [2, 3, 4, 5]), ("s4", [5]), ("s5", []), ("s7", [])]
)
def test_the_battery_lead_starts_wherever_the_profile_puts_the_battery(link, crossed):
    with collected() as warnings:
        lead = load_harness(design=PUBLISHED.with_battery(link)).wires[0]
    assert [joint + 1 for span in lead.spans for joint in span.joints] == crossed
    if link < "s4":
        assert lead.spans[0].rear.point == pytest.approx([0.029, -0.0285, 0.039])
    assert ["left out" in text for text in warnings] == [True] * (link == "s7")


def test_the_body_is_the_one_that_the_bag_recorded_or_that_is_given(ouro, harness_of, tmp_path):
    harness_of()
    moved = RobotProfile(battery_link="s2", battery_position_m=(0, 0, 0.032), servo_torque_nm=0.03)
    moved.save(tmp_path / "moved.json")
    RobotProfile().save(tmp_path / "published.json")
    motion = bending(2, 0, 0)
    write_bag(tmp_path / "plain", motion)
    write_bag(tmp_path / "moved", motion, RobotInfo.simulated(moved))

    def surveyed(bag, profile=None):
        options = ("--harness", tmp_path / "harness.yaml", "--json", "--quick")
        robot = ("--robot", tmp_path / profile) if profile else ()
        return json.loads(ouro("cable", "harness", tmp_path / bag, *options, *robot)[1])

    published, recorded = surveyed("plain"), surveyed("moved")
    assert recorded == surveyed("plain", "moved.json")
    assert published == surveyed("moved", "published.json")
    # The battery now stands in the loop's way, and the servos are a fifth as strong.
    before, now = (found["crossings"][0] for found in (published, recorded))
    assert now["radius_min_m"] < 0.9 * before["radius_min_m"]
    assert f"{100 * now['torque_max_nm'] / 0.03:.0f} % of a servo's" in recorded["findings"][-1]


def test_cycles_ignore_ripples():
    times = np.linspace(0, 4, 4001)
    assert count_cycles(-0.02 * np.cos(2 * np.pi * times) + 0.002 * np.sin(200 * times)) == 4


@pytest.mark.parametrize(
    ("wire", "reason"),
    [
        ({"slak_mm": 3}, r"wires\[0\].*did you mean slack_mm"),
        ({"slack_mm": {"j9": 3}}, "unknown joint 'j9'"),
        ({"ties": [tie("s1")]}, "two links or more"),
        ({"ties": [tie("s1"), tie("s3"), tie("s2")]}, "one way"),
        ({"ties": [tie("s1"), tie("s2", heading=[1, 1, 0])]}, "ribbon cannot bend sideways"),
    ],
)
def test_a_bad_harness_gets_its_key_and_reason(harness_of, wire, reason):
    with pytest.raises(CableError, match=f"harness.yaml: .*{reason}"):
        harness_of(**wire)


def test_the_command_tabulates_plots_and_saves_a_bags_replay(ouro, harness_of, tmp_path):
    harness_of(name="$x^$ lead")
    motion = bending(2, 0, 40, 0, base=[3, 0, 0.009, 0, 0, 0, 1])
    write_bag(tmp_path / "bag", motion)
    command = ("cable", "harness", tmp_path / "bag", "--harness", tmp_path / "harness.yaml")
    code, text, _ = ouro(*command, "--out", tmp_path / "a.png", "--tracks", tmp_path / "a.npz")
    assert code == 0 and "The tightest is $x^$ lead at j2: 6." in text
    assert np.asarray(Image.open(tmp_path / "a.png")).std() > 20
    (track,) = Tracks.load(tmp_path / "a.npz").values()
    assert track.points[0, 1] == pytest.approx([3.072, 0, 0.019], abs=1e-5)
    (crossing,) = json.loads(ouro(*command, "--json", "--quick")[1])["crossings"]
    assert crossing["radius_min_time_s"] == pytest.approx(0.5)


@pytest.mark.slow
def test_without_a_bag_it_surveys_the_template_on_a_simulated_behavior(ouro, tmp_path):
    copy = tmp_path / "my wires.yaml"
    assert f"--harness '{copy}'" in ouro("cable", "harness", "--template", copy)[1]
    assert copy.read_bytes() == SHIPPED.read_bytes()
    assert "already exists" in ouro("cable", "harness", "--template", copy)[2]
    options = "--harness", copy, "--behavior", "startle", "--quick", "--json"
    code, text, _ = ouro("cable", "harness", *options)
    crossings = json.loads(text)["crossings"]
    assert code == 0 and len(crossings) == 25
    first = next(c for c in crossings if (c["wire"], c["joint"]) == ("servo 1", "j1"))
    assert first["radius_min_m"] < 0.007 and first["cycles"] > 0


def test_drag_is_that_of_the_elastica_for_each_wire_that_crosses(harness_of):
    """The exact end force and moment are those of `elastica_clamped`, at twice its rigidity."""
    (crossing,) = survey(bending(2, 0, 0), harness_of(count=12), quick=True).crossings
    assert crossing.torque_max_nm == pytest.approx(12 * 2 * (0.02263 * 0.01 + 2.043e-4), rel=0.05)


def test_it_takes_the_poses_that_the_ik_writes(ouro, harness_of, tmp_path):
    examples, poses = EXAMPLES.with_name("ik"), tmp_path / "poses.csv"
    assert (
        ouro("ik", "solve", examples / "ouro.skel", examples / "ouro_nod.trc", "--poses", poses)[0]
        == 0
    )
    lines = poses.read_text().splitlines()
    harness_of(ties=[tie("s6"), tie("s7")])
    code, out, _ = ouro("cable", "harness", poses, "--harness", tmp_path / "harness.yaml", "--json")
    assert code == 0
    assert json.loads(out)["duration_s"] == pytest.approx(float(lines[-1].split(",")[1]), abs=0.02)
    assert json.loads(out)["crossings"][0]["radius_min_m"] < 0.009


def test_the_iks_base_columns_place_the_links_where_its_skeleton_has_them(tmp_path):
    skeleton, pose = free_skeleton(), np.r_[0.2, 0.05, -0.4, 0.7, 0.3, np.linspace(-0.4, 0.9, 8)]
    rows = [["time", *skeleton.dof_names], [0, *pose]]
    (tmp_path / "p.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    motion = read_motion_table(tmp_path / "p.csv")
    z_up = skeleton.handle_positions(pose)[:-1, [2, 0, 1]]
    assert link_poses(motion.angles, motion.base)[0, :, :3] == pytest.approx(z_up)


def test_sweeping_only_the_angles_of_the_run_changes_nothing_that_they_show(harness_of):
    motion, ((span, name),) = bending(2, -12, 31, 4), harness_of().spans.items()
    (whole,), (part,) = (crossings_of(span, name, motion, whole_range=w) for w in (True, False))
    assert len(part.angles) < len(whole.angles) / 2
    assert part.radii_m == pytest.approx(whole.radii_m)
    assert part.torque_max_nm == pytest.approx(whole.torque_max_nm)
