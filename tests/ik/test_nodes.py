"""The IK node and the estimator node, as processes of the `sim` graph."""

import os
import signal
import sys
import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from geometry_msgs.msg import PointStamped
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from ik.simulated import tip
from ouro_core.body_state import BodyState
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_angles, joint_message, seconds, set_xyz, xyz
from ouro_description.statics import knuckles
from ouro_ik.robot.controller import Controller
from support.processes import wait_until


@pytest.fixture(scope="module", autouse=True)
def compiled_solver():
    """So that no wait below includes the node's first compilation."""
    Controller()


def target_message(point, frame="base_link"):
    message = PointStamped()
    message.header.frame_id = frame
    set_xyz(message.point, point)
    return message


class Body:
    def __init__(self, probe, joints, odom):
        self.joints, self._odom = probe.collect(joints), probe.collect(odom)

    def tip(self):
        wait_until(lambda: self.joints and self._odom)
        pose = self._odom[-1].pose.pose
        orientation = np.array([*xyz(pose.orientation), pose.orientation.w])
        return tip(BodyState(joint_angles(self.joints[-1]), xyz(pose.position), orientation))


@pytest.mark.slow
@pytest.mark.realtime
def test_the_ik_node_reaches_on_the_estimate_and_reports_what_it_cannot(start, probe):
    truth = Body(probe, topics.SIM_JOINT_STATES, topics.SIM_ODOM)
    estimate = Body(probe, topics.JOINT_STATES, topics.ODOM)
    commands, reports = probe.collect(topics.COMMAND), probe.collect(topics.DIAGNOSTICS)
    targets = topics.IK_TARGET.publisher(probe.node)
    run = start("launch", "sim", "estimate:=true", "viewer:=none", probe.argument)

    def aim(point, frame):
        targets.publish(target_message(point, frame))

    wait_until(
        lambda: estimate.joints and targets.get_subscription_count(), explain=lambda: run.output
    )
    sources = probe.node.get_publishers_info_by_topic(f"/{probe.namespace}/joint_states")
    assert len(sources) == 1
    assert not commands
    assert probe.set_parameter("policy", "behavior", "ik").successful
    wait_until(lambda: commands, explain=lambda: run.output)
    assert commands[0].header.frame_id == "ik"

    aim(target := [0.1, 0, 0.12], f"{probe.namespace}/odom")
    wait_until(lambda: np.linalg.norm(estimate.tip() - target) < 0.01, explain=lambda: run.output)
    assert np.linalg.norm(truth.tip() - target) < 0.04

    aim([0.3, 0.2, 0.12], "base_link")
    run.expect(r"out of reach by 200 mm: it is off to the side")
    wait_until(lambda: any("out of reach" in s.message for r in reports[-20:] for s in r.status))
    aim(target, "map")
    run.expect("Refused a target: its frame is 'map'")

    # Commands that the robot does not obey must not move the estimate either.
    assert probe.set_parameter("policy", "behavior", "none").successful
    probe.call(SetBool, topics.ENABLE_SERVICE, data=False)
    intruder, stopped = topics.COMMAND.publisher(probe.node), truth.joints[-1].header.stamp

    def has_pushed_for_a_second():
        now = estimate.joints[-1].header.stamp
        intruder.publish(joint_message([1.0, 1.0, 0, 0, 0, 0, 0, 0], now, "test"))
        return seconds(now) > seconds(stopped) + 1

    wait_until(has_pushed_for_a_second)
    assert np.abs(joint_angles(estimate.joints[-1])[:2]).max() < 0.2
    assert run.stop() == 0
    assert "Traceback" not in run.output


@pytest.mark.slow
def test_dragging_the_handle_as_rviz_does_sets_the_target(start, probe):
    from visualization_msgs.msg import InteractiveMarkerFeedback, InteractiveMarkerUpdate
    from visualization_msgs.srv import GetInteractiveMarkers

    body = Body(probe, topics.JOINT_STATES, topics.ODOM)
    updates = probe.collect(topics.Topic("ik/handle/update", InteractiveMarkerUpdate))
    drags = topics.Topic("ik/handle/feedback", InteractiveMarkerFeedback).publisher(probe.node)
    arguments = ["behavior:=ik", "speed:=0", "viewer:=none"]
    run = start("launch", "sim", *arguments, probe.argument, probe.awaited)
    wait_until(lambda: updates and drags.get_subscription_count(), explain=lambda: run.output)
    answer = probe.call(GetInteractiveMarkers, "ik/handle/get_interactive_markers")
    (marker,) = answer.markers
    # The ball, of radius 15 mm, is clear of the head, which is 16 mm thick.
    assert xyz(marker.pose.position) - body.tip() == pytest.approx([0, 0, 0.04], abs=0.01)

    drag = InteractiveMarkerFeedback(
        header=marker.header, event_type=InteractiveMarkerFeedback.POSE_UPDATE
    )
    set_xyz(drag.pose.position, target := [0.1, 0, 0.12])
    drags.publish(drag)
    wait_until(lambda: np.linalg.norm(body.tip() - target) < 0.01, explain=lambda: run.output)
    assert probe.set_parameter("policy", "behavior", "none").successful
    wait_until(lambda: updates[-1].erases == [marker.name])
    assert [update.seq_num for update in updates] == list(range(1, len(updates) + 1))


def test_no_stop_is_followed_by_motion_until_a_new_request(start, probe):
    applied, joints = probe.collect(topics.APPLIED), probe.collect(topics.JOINT_STATES)
    targets = topics.IK_TARGET.publisher(probe.node)
    arguments = "behavior:=ik markers:=examples/ik/ouro_nod.trc speed:=0 viewer:=none"
    run = start("launch", "sim", *arguments.split(), probe.argument, probe.awaited)

    def await_motion(condition):
        applied.clear()
        wait_until(
            lambda: any(each.name and condition(joint_angles(each)) for each in applied[-200:]),
            explain=lambda: run.output,
        )

    def await_nod():
        await_motion(lambda angles: angles[4:6] == pytest.approx([0.5, 0.9], abs=0.2))

    def reach(height):
        targets.publish(target_message([0.3, 0, height]))
        await_motion(lambda angles: abs(knuckles(angles)[-1] - complex(0.3, height)) < 0.05)

    def assert_stays_limp():
        wait_until(lambda: applied and not applied[-1].name, explain=lambda: run.output)
        count, wall, robot = len(applied), time.monotonic(), seconds(joints[-1].header.stamp)
        wait_until(lambda: time.monotonic() > wall + 0.8)
        wait_until(lambda: seconds(joints[-1].header.stamp) > robot + 1)
        assert len(applied) == count

    def stop_and_arm():
        for data in (False, True):
            assert probe.call(SetBool, topics.ENABLE_SERVICE, data=data).success

    def freeze():
        (node,) = (pid for pid, command in run.children().items() if "ik_node" in command)
        os.kill(node, signal.SIGSTOP)
        try:
            wait_until(lambda: not applied[-1].name)
            targets.publish(target_message([0.3, 0, 0.15]))  # It is stale once the node wakes.
        finally:
            time.sleep(0.5)  # Its socket overflows, so messages are lost.
            os.kill(node, signal.SIGCONT)

    await_nod()
    assert "No command came" not in run.output
    stop_and_arm()
    assert_stays_limp()
    for height, stop in (
        (0.12, lambda: probe.call(Trigger, topics.SIM_RESET_SERVICE)),
        (0.13, freeze),
    ):
        reach(height)
        stop()
        assert_stays_limp()
    assert probe.set_parameter("policy", "behavior", "ik").successful
    await_nod()
    assert run.stop() == 0, run.output
    assert "Traceback" not in run.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("markers", "profile", "reason"),
    [
        ("walk.c3d", {}, "Wrong marker set"),
        ("ouro_nod.trc", {"servo_torque_nm": 0.08}, "cannot be played: at frame"),
    ],
)
def test_a_marker_file_that_cannot_be_played_ends_the_node_before_any_command(
    start, probe, examples, markers, profile, reason
):
    """The node is given no profile: it hears that from the robot."""
    commands = probe.collect(topics.COMMAND)
    info = RobotInfo(profile=RobotProfile.parse(profile))
    topics.ROBOT_INFO.publisher(probe.node).publish(String(data=info.to_json()))
    arguments = ["-r", f"__ns:=/{probe.namespace}", "-p", f"markers:={examples / markers}"]
    run = start("--ros-args", *arguments, program=(sys.executable, "-m", "ouro_ik.ik_node"))
    assert run.finish() == 1
    assert run.output.count(reason) == 1
    assert 'File "' not in run.output
    assert not commands
