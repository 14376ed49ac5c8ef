import itertools
import os
import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from sensor_msgs.msg import JointState
from std_msgs.msg import String

from cable.kit import EXAMPLES
from ouro_cable.robot.harness import SHIPPED, load_harness
from ouro_cable.ros.scene_feed import SceneFeed
from ouro_common.errors import OuroError
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_message, seconds, stamp, xyz
from support.processes import wait_until


def named(message, name):
    return next(marker for marker in message.markers if marker.ns == name)


def points(marker):
    return np.array([xyz(point) for point in marker.points])


def length(marker):
    return np.linalg.norm(np.diff(points(marker), axis=0), axis=1).sum()


@pytest.mark.slow
@pytest.mark.realtime
def test_the_harness_and_tether_follow_a_rolling_wheel(start, probe):
    messages = probe.collect(topics.CABLES)
    run = start(
        "launch", "sim_roll", "cables:=true", "tether:=true", "viewer:=none", probe.argument
    )

    def has_rolled():
        assert run.process.poll() is None, run.output
        tethers = [m for message in messages[-1:] for m in message.markers if m.ns == "tether"]
        return tethers and points(tethers[0])[0, 0] > 0.5

    wait_until(has_rolled, 240, lambda: run.output)
    assert run.stop() == 0, run.output
    message = messages[-1]
    assert {marker.ns for marker in message.markers} == {*load_harness().spans.values(), "tether"}
    tether, lead = named(message, "tether"), named(message, "servo 1/j2")
    assert tether.header.frame_id == f"{probe.namespace}/odom"
    assert lead.header.frame_id == f"{probe.namespace}/s1"
    assert (length(tether), length(lead)) == pytest.approx((1.5, 0.061), rel=0.02)
    assert len(lead.colors) == len(lead.points) and np.ptp([c.r for c in lead.colors]) > 0.2


def test_it_skips_to_the_newest_state_survives_bad_ones_and_follows_the_profile(
    start, probe, tmp_path
):
    harness = yaml.safe_load(SHIPPED.read_text())
    harness["wires"], harness["tether"]["adaptive"] = harness["wires"][0:5:4], True
    (tmp_path / "h.yaml").write_text(yaml.safe_dump(harness))
    messages, joints = probe.collect(topics.CABLES), topics.JOINT_STATES.publisher(probe.node)
    arguments = f"--ros-args -r __ns:=/{probe.namespace} -p harness:=h.yaml -p tether:=true"
    run = start(*arguments.split(), program=(sys.executable, "-m", "ouro_cable.cable_node"))

    def shown(time_s, angle):
        def answered():
            assert run.process.poll() is None, run.output
            joints.publish(joint_message(np.full(8, angle), stamp(time_s)))
            return messages and seconds(messages[-1].markers[0].header.stamp) == time_s

        wait_until(answered, 240, lambda: run.output)
        return points(named(messages[-1], "servo 1/j2"))

    def complains():
        joints.publish(joint_message(np.full(8, np.nan), stamp(112)))
        return "Ignoring the robot's state" in run.output

    flat = shown(100, 0.0)
    balls = named(messages[-1], "tether/joints")
    assert balls.type == balls.SPHERE_LIST and {c.g for c in balls.colors} == {0.0}
    assert balls.colors[0].r == 1.0
    before = len(messages)
    for step in range(500):
        joints.publish(joint_message(np.full(8, 0.0012 * step), stamp(100 + 0.02 * step)))
    tie = [0.048 + 0.031 * np.cos(0.6) - 0.00975 * np.sin(0.6), 0.028]
    assert shown(111, 0.6)[-1, :2] == pytest.approx(tie, abs=1e-5)
    assert len(messages) - before < 250
    wait_until(complains)
    assert shown(3, 0.0)[-1] == pytest.approx(flat[-1], abs=1e-5)  # A bag that starts again.

    def battery_spans():
        shown(next(clock), 0.0)
        drawn = (marker.ns for marker in messages[-1].markers if marker.action == marker.ADD)
        return sorted(name for name in drawn if name.startswith("battery"))

    clock = itertools.count(4)
    assert battery_spans() == ["battery/j4", "battery/j5"]
    robot = topics.ROBOT_INFO.publisher(probe.node)
    robot.publish(String(data=RobotInfo.simulated(RobotProfile(battery_link="s1")).to_json()))
    wait_until(lambda: battery_spans() == ["battery/j2", "battery/j5"])
    assert run.stop() == 0, run.output


@pytest.mark.slow
def test_ctrl_c_ends_it_while_it_compiles(start, tmp_path):
    cache = tmp_path / "kernels"
    program = sys.executable, "-m", "ouro_cable.cable_node"
    run = start(program=program, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)})
    run.expect("Compiling the cable solver")
    assert run.stop() == 0 and "Traceback" not in run.output, run.output
    assert not list(cache.rglob("*step.advance*"))  # the kernel that takes nearly all the time


@pytest.mark.slow
def test_a_scene_takes_any_robots_description_and_warns_of_a_broken_limit(start, probe, tmp_path):
    hose = yaml.safe_load((EXAMPLES / "dressed_arm.yaml").read_text())["cables"][0]
    cycle = {"fixed": ["turn", "shoulder", "roll", "pitch"]}
    scene = {"cycle": cycle, "cables": [hose | {"max_twist_deg_m": 150}]}
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(scene))
    messages, reports = probe.collect(topics.CABLES), probe.collect(topics.DIAGNOSTICS)
    joints, description = (
        t.publisher(probe.node) for t in (topics.JOINT_STATES, topics.ROBOT_DESCRIPTION)
    )
    description.publish(String(data=(EXAMPLES / "cell_arm.urdf").read_text()))
    run = start("launch", "cable_cell", "scene:=s.yaml", probe.argument)
    clock = itertools.count(1)

    def status_at(spin, text):
        def reported():
            assert run.process.poll() is None, run.output
            message = JointState(name=["spin", "elbow"], position=[spin, 0.0])
            message.header.stamp = stamp(0.05 * next(clock))
            joints.publish(message)
            name = f"{probe.namespace}/cables: hose"
            ours = [status for report in reports for status in report.status if status.name == name]
            return ours and text in ours[-1].message and ours[-1]

        return wait_until(reported, 240, lambda: run.output)

    assert status_at(0.0, "within its limits").level == b"\x00"
    marker = named(messages[-1], "hose")
    assert marker.header.frame_id == "base"
    assert points(marker)[-1] == pytest.approx([0.49, 0.06, 0.66], abs=1e-4)
    assert status_at(2.5, "forearm to tool, twist rate").level == b"\x01"
    assert run.stop() == 0, run.output


def test_a_joint_that_is_never_published_must_be_fixed(tmp_path):
    node = MagicMock()
    node.parameter.return_value = (EXAMPLES / "cell_arm.urdf").read_text()
    node.get_namespace.return_value = "/"
    node.get_clock().now().to_msg.return_value = stamp(1)
    cables = yaml.safe_load((EXAMPLES / "dressed_arm.yaml").read_text())["cables"]

    def tool_end(**scene):
        (tmp_path / "s.yaml").write_text(yaml.safe_dump({"cables": cables, **scene}))
        feed = SceneFeed(node, tmp_path / "s.yaml")
        feed.prepare()
        feed.hear(
            JointState(name=["shoulder", "elbow", "roll", "pitch", "spin"], position=[0.0] * 5)
        )
        return feed.drawings()[0].points[-1]

    with pytest.raises(OuroError, match=r"but none for turn\..*cycle\.fixed"):
        tool_end()
    assert tool_end(version=1) == pytest.approx([0.49, 0.06, 0.66], abs=1e-4)
    turned = tool_end(cycle={"fixed": {"turn": np.pi / 2}})
    assert turned == pytest.approx([-0.06, 0.49, 0.66], abs=1e-4)


@pytest.mark.slow
def test_the_example_arm_plays_by_itself(start, probe):
    messages = probe.collect(topics.CABLES)
    run = start("launch", "cable_cell", "viewer:=none", probe.argument)

    def has_moved():
        assert run.process.poll() is None, run.output
        drawn = [message for message in messages if message.markers]  # none before the URDF comes
        ends = [points(message.markers[0])[-1] for message in drawn[:1] + drawn[-1:]]
        return ends and np.linalg.norm(ends[1] - ends[0]) > 0.2

    wait_until(has_moved, 240, lambda: run.output)
    assert run.stop() == 0, run.output
