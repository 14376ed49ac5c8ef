"""The IK node and the estimator node, as processes of the `sim` graph."""

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from geometry_msgs.msg import PointStamped
from std_srvs.srv import SetBool

from ik.simulated import tip
from ouro_core.body_state import BodyState
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_angles, joint_message, seconds, set_xyz, xyz
from ouro_ik.robot.controller import Controller
from support.processes import wait_until


@pytest.fixture(scope="module", autouse=True)
def compiled_solver():
    """So that no wait below includes the node's first compilation."""
    Controller()


class Body:
    def __init__(self, probe, joints, odom):
        self.joints, self._odom = probe.collect(joints), probe.collect(odom)

    def tip(self):
        wait_until(lambda: self.joints and self._odom)
        pose = self._odom[-1].pose.pose
        orientation = np.array([*xyz(pose.orientation), pose.orientation.w])
        return tip(BodyState(joint_angles(self.joints[-1]), xyz(pose.position), orientation))


def test_the_ik_node_reaches_on_the_estimate_and_reports_what_it_cannot(start, probe):
    truth = Body(probe, topics.SIM_JOINT_STATES, topics.SIM_ODOM)
    estimate = Body(probe, topics.JOINT_STATES, topics.ODOM)
    commands, reports = probe.collect(topics.COMMAND), probe.collect(topics.DIAGNOSTICS)
    targets = topics.IK_TARGET.publisher(probe.node)
    run = start("launch", "sim", "estimate:=true", "viewer:=none", probe.argument)

    def aim(point, frame):
        message = PointStamped()
        message.header.frame_id = frame
        set_xyz(message.point, point)
        targets.publish(message)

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


def test_dragging_the_handle_as_rviz_does_sets_the_target(start, probe):
    from visualization_msgs.msg import InteractiveMarkerFeedback, InteractiveMarkerUpdate
    from visualization_msgs.srv import GetInteractiveMarkers

    body = Body(probe, topics.JOINT_STATES, topics.ODOM)
    updates = probe.collect(topics.Topic("ik/handle/update", InteractiveMarkerUpdate))
    drags = topics.Topic("ik/handle/feedback", InteractiveMarkerFeedback).publisher(probe.node)
    run = start("launch", "sim", "behavior:=ik", "viewer:=none", probe.argument, probe.awaited)
    wait_until(lambda: updates and drags.get_subscription_count(), explain=lambda: run.output)
    answer = probe.call(GetInteractiveMarkers, "ik/handle/get_interactive_markers")
    (marker,) = answer.markers
    assert xyz(marker.pose.position) == pytest.approx(body.tip(), abs=0.01)

    drag = InteractiveMarkerFeedback(
        header=marker.header, event_type=InteractiveMarkerFeedback.POSE_UPDATE
    )
    set_xyz(drag.pose.position, target := [0.1, 0, 0.12])
    drags.publish(drag)
    wait_until(lambda: np.linalg.norm(body.tip() - target) < 0.01, explain=lambda: run.output)
    assert probe.set_parameter("policy", "behavior", "none").successful
    wait_until(lambda: updates[-1].erases == [marker.name])
    assert [update.seq_num for update in updates] == list(range(1, len(updates) + 1))


def test_a_marker_file_plays_in_lock_step(start, probe):
    joints = probe.collect(topics.JOINT_STATES)
    arguments = "behavior:=ik markers:=examples/ik/ouro_nod.trc speed:=0 viewer:=none"
    run = start("launch", "sim", *arguments.split(), probe.argument)
    nodded = pytest.approx([0.5, 0.9], abs=0.15)
    wait_until(lambda: any(joint_angles(each)[4:6] == nodded for each in joints[-50:]))
    assert run.stop() == 0, run.output
    assert "No command came" not in run.output


def test_a_wrong_marker_file_stops_the_launch_with_its_reason(start, probe):
    arguments = "behavior:=ik markers:=examples/ik/walk.c3d viewer:=none"
    run = start("launch", "sim", *arguments.split(), probe.argument)
    assert run.finish() != 0
    assert "Wrong marker set" in run.output
    assert "Traceback" not in run.output
