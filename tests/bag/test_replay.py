import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from sensor_msgs.msg import JointState

from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import topics
from ouro_core.ros.messages import seconds
from ouro_description import urdf
from support.bags import EPOCH_S
from support.processes import wait_until
from support.runs import IDLE_SECONDS, emulated_run, told, write_run

REPLAYED = topics.Topic("replay/servo/command", JointState)


@pytest.fixture(scope="module")
def rows():
    return emulated_run(behavior="cobra", seconds=2.5)


def sources(probe, topic):
    name = probe.node.resolve_topic_name(topic)
    return [each.node_name for each in probe.node.get_publishers_info_by_topic(name)]


def shows_its_moments(probe, joints):
    """A paused replay repeats itself for rviz, which forgets all transforms when time goes back."""
    clocks = probe.collect(topics.CLOCK)
    wait_until(lambda: clocks)  # The player and the estimator each discover us in their own time.
    for time, j6 in ((None, 0), (2.2, 0.9), (1.5, 0.9), (0.1, 0)):
        assert time is None or probe.set_parameter("player", "seek", time).successful
        moment = pytest.approx(EPOCH_S + IDLE_SECONDS + (time or 0), abs=0.05)
        wait_until(lambda at=moment: [seconds(m.header.stamp) for m in joints[-6:]] == [at] * 6)
        wait_until(lambda: joints[-1].header.stamp == joints[-4].header.stamp)
        assert seconds(clocks[-1].clock) == moment
        assert joints[-1].position[5] == pytest.approx(j6, abs=0.2)


@pytest.mark.slow
def test_a_bag_plays_pauses_and_seeks_and_commands_nothing(start, probe, rows, tmp_path):
    rows = [*rows, ("/other/servo/command", *next(r for r in rows if r[0] == "servo/command")[1:])]
    rows = told(sorted(rows, key=lambda row: row[1]), battery_link="s1")
    bag = write_run(tmp_path / "bag", rows, "/theirs")
    infos, bodies = probe.collect(topics.ROBOT_INFO), probe.collect(topics.ROBOT_DESCRIPTION)
    samples, commands = probe.collect(topics.IMU_MID), probe.collect(REPLAYED)
    joints, odometry = probe.collect(topics.JOINT_STATES), probe.collect(topics.ODOM)
    run = start(
        "launch",
        "replay",
        f"bag:={bag}",
        "paused:=true",
        "viewer:=none",
        probe.argument,
        probe.awaited,
    )
    run.expect(r"Playing 2\.5 s")

    wait_until(lambda: infos and bodies)
    profile = RobotProfile(battery_link="s1")
    assert RobotInfo.from_json(infos[0].data).profile == profile
    assert bodies[0].data == urdf(profile.design())

    def newest():
        return seconds(samples[-1].header.stamp) - EPOCH_S - IDLE_SECONDS if samples else -1

    shows_its_moments(probe, joints)
    assert probe.set_parameter("player", "seek", 2).successful
    wait_until(lambda: abs(newest() - 2) < 0.05 and joints and odometry)
    wait_until(lambda: joints[-1].position[5] > 0.6)
    assert odometry[-1].header.frame_id == f"{probe.namespace}/odom"
    assert not probe.set_parameter("player", "seek", -1).successful
    wait_until(lambda: sources(probe, "joint_states") == sources(probe, "odom") == ["player"])
    assert not sources(probe, "servo/command") and not sources(probe, "/other/servo/command")

    assert probe.set_parameter("player", "seek", 0.0).successful
    wait_until(lambda: newest() < 0.05)
    samples.clear()
    commands.clear()
    assert probe.set_parameter("player", "paused", False).successful
    assert run.finish() == 0, run.output
    count = [row[0] for row in rows].count
    assert len(samples) == count("imu_mid/data_raw") - 1
    assert count("servo/command") - 1 <= len(commands) <= count("servo/command")


@pytest.mark.slow
@pytest.mark.parametrize("lacking", ["servo/applied", "servo/command"])
def test_the_estimator_stands_in_for_a_missing_body_or_when_asked(
    start, probe, rows, tmp_path, lacking
):
    is_asked = lacking == "servo/command"
    bag = write_run(tmp_path / "bag", rows, without=[lacking] + ["odom"] * (not is_asked))
    joints = probe.collect(topics.JOINT_STATES)
    settings = f"bag:={bag}", "paused:=true", "viewer:=none", f"estimate:={is_asked}"
    run = start("launch", "replay", *settings, probe.argument)
    wait_until(lambda: joints and sources(probe, "clock") == ["player"], explain=lambda: run.output)
    wait_until(lambda: sources(probe, "joint_states") == ["estimator"], seconds=20)
    wait_until(lambda: sources(probe, "servo/applied") == ["player"] * is_asked)
    if is_asked:
        shows_its_moments(probe, joints)
    assert probe.set_parameter("player", "paused", False).successful
    assert run.finish() == 0, run.output
    truth = next(row[2] for row in reversed(rows) if row[0] == "joint_states")
    assert np.abs(joints[-1].position - truth.position).mean() < 0.1


def test_replay_says_what_it_lacks(ouro, tmp_path):
    for arguments, message in (((), "Add bag:="), ((f"bag:={tmp_path}",), "not a rosbag2 bag")):
        code, _, err = ouro("launch", "replay", *arguments)
        assert code == 1 and message in err
