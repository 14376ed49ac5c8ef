"""The policy node in a launched graph, as a user's program sees it."""

import math
import os
import pty
import sys
import time

import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from std_srvs.srv import SetBool

from ouro_core import Telemetry
from ouro_core.backend import MID_ACCEL, READING_SIZE
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_angles, stamp
from ouro_core.ros.telemetry import TelemetryPublisher
from ouro_policy import Policy
from ouro_policy.behaviors import scripts
from support.processes import ROOT, wait_until


class Launched:
    def __init__(self, start, probe, *settings):
        self.probe = probe
        self.statuses = probe.collect(topics.BEHAVIOR_STATUS)
        self.ground = probe.collect(topics.GROUND_ODOM)
        self.run = start("launch", "sim", "viewer:=none", probe.argument, *settings)
        self.until(lambda: self.statuses and self.ground)

    def until(self, condition):
        return wait_until(condition, explain=lambda: f"{self.status} {self.run.output}")

    @property
    def status(self):
        newest = self.statuses[-1]
        values = {pair.key: pair.value for pair in newest.values}
        return newest.name, values["state"], int(values["run"])

    def expect(self, *status):
        self.until(lambda: self.status == status)
        return self.statuses[-1].message

    @property
    def x(self):
        return self.ground[-1].pose.pose.position.x

    def publisher(self, topic, reliable=True):
        qos = topic.qos()
        qos.reliability = 1 if reliable else 2
        publisher = self.probe.node.create_publisher(topic.type, topic.name, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def set(self, name, value):
        return self.probe.set_parameter("policy", name, value)

    def stands(self):
        places = [each.pose.pose.position.x for each in self.ground[-40:]]
        return np.ptp(places) < 0.01


def twist(forward, turning=0.0):
    message = Twist()
    message.linear.x, message.angular.z = forward, turning
    return message


def goal(x, frame="odom"):
    message = PoseStamped()
    message.header.frame_id, message.pose.position.x = frame, x
    return message


def test_cmd_vel_and_goals_drive_it_and_each_request_reports(start, probe):
    robot = Launched(start, probe, "behavior:=drive", "start:=wheel", "estimate:=true")
    truth = probe.collect(topics.SIM_ODOM)
    speeds, goals = (
        robot.publisher(topics.CMD_VEL, reliable=False),
        robot.publisher(topics.GOAL_POSE),
    )
    robot.expect("drive", "running", 1)
    robot.until(lambda: speeds.publish(twist(0.3, turning=1.0)) or robot.x > 0.5)
    robot.until(lambda: speeds.publish(twist(math.nan)) or robot.stands())
    assert robot.run.output.count("cannot turn") == 1 and "holds NaN" in robot.run.output

    robot.until(lambda: goals.publish(goal(1.0, "map")) or "frame is 'map'" in robot.run.output)
    goals.publish(goal(-0.3))
    assert "arrived" in robot.expect("drive", "succeeded", 2)
    assert robot.x == pytest.approx(-0.3, abs=0.07)
    assert truth[-1].pose.pose.position.x == pytest.approx(-0.3, abs=0.2)  # of the tail, on the rim

    goals.publish(goal(9.0))
    robot.expect("drive", "running", 3)
    robot.until(lambda: speeds.publish(twist(0.0)) or robot.status == ("drive", "running", 4))

    # A stop ends the goal, so arming again starts no motion.
    goals.publish(goal(9.0))
    robot.expect("drive", "running", 5)
    probe.call(SetBool, "servo/enable", data=False)
    assert "servos were stopped" in robot.expect("drive", "cancelled", 5)
    probe.call(SetBool, "servo/enable", data=True)
    robot.expect("drive", "running", 6)
    seen = len(robot.ground)
    robot.until(lambda: len(robot.ground) > seen + 100 and robot.stands())


def test_success_failure_cancelling_and_a_change_of_policy(start, probe, tmp_path):
    commands = probe.collect(topics.COMMAND)
    robot = Launched(start, probe, "heat_budget:=600")
    robot.expect("none", "succeeded", 0)
    robot.set("behavior", "roll")
    assert "Run bite first" in robot.expect("roll", "failed", 1)
    robot.set("behavior", "crawl")
    robot.expect("crawl", "running", 2)

    assert "unknown policy" in robot.set("policy", "absent.npz").reason
    still = Policy.load("crawl")
    Policy("crawl", 0.125, 0.0, still.actor, still.log_std).save(tmp_path / "still.npz")
    assert robot.set("policy", str(tmp_path / "still.npz")).successful
    robot.expect("crawl", "running", 3)
    robot.until(lambda: (joint_angles(commands[-1]) == 0.125).all())
    robot.set("behavior", "none")
    robot.expect("crawl", "cancelled", 3)


def test_a_latched_bite_has_succeeded_and_goes_on_holding(start, probe):
    """In lock-step from rest, since how a bite goes depends on the very instant that it begins."""
    commands = probe.collect(topics.COMMAND)
    robot = Launched(start, probe, "behavior:=bite", "speed:=0", "heat_budget:=6000")
    robot.expect("bite", "succeeded", 1)
    sent = len(commands)
    robot.until(lambda: len(commands) > sent + 25)
    assert robot.status == ("bite", "succeeded", 1)


def test_a_safety_stop_fails_the_behavior(start, probe):
    robot = Launched(start, probe, "behavior:=wave", "heat_budget:=1")
    assert "heat budget" in robot.expect("wave", "failed", 1)


def test_the_example_node_runs_its_sequence(start, probe):
    robot = Launched(start, probe)
    remapping = ("--ros-args", "-r", f"__ns:=/{probe.namespace}")
    example = start(ROOT / "examples/sequence_node.py", *remapping, program=[sys.executable])
    assert example.finish() == 0, example.output + robot.run.output
    assert example.stdout.count("succeeded") == 3 and robot.x > 0.3


def test_teleop_drives_a_launched_robot_that_wants_stamps(start, probe):
    robot = Launched(start, probe, "start:=wheel", "enable_stamped_cmd_vel:=true")
    keyboard, terminal = pty.openpty()
    teleop = start("teleop", "--namespace", probe.namespace, stdin=terminal)
    teleop.expect("brake and quit")
    heard = []
    probe.node.create_subscription(TwistStamped, "cmd_vel", heard.append, 10)
    for key in (b"\x1b[B", b"s", b"S", b"\x1bOB"):
        os.write(keyboard, key)
        time.sleep(0.02)
    robot.until(lambda: heard and robot.x < -0.4)
    assert heard[-1].twist.linear.x == -0.2
    os.write(keyboard, b"q")
    assert teleop.finish() == 0 and "drive running" in teleop.output
    robot.until(robot.stands)


def test_a_step_of_the_wall_clock_does_not_move_a_behavior_on(start, probe):
    commands, sensors = probe.collect(topics.COMMAND), TelemetryPublisher(probe.node)
    settings = f"--ros-args -r __ns:=/{probe.namespace} -p behavior:=wave".split()
    start(*settings, program=(sys.executable, "-m", "ouro_policy.policy_node"))
    reading = np.zeros(READING_SIZE)
    reading[MID_ACCEL] = 0, 0, 9.81
    wait_until(lambda: probe.node.count_publishers(f"/{probe.namespace}/servo/command"))
    for step, wall in enumerate(2e9 + np.array([0, 0.02, 3600.04, 3600.06, -4.92, -4.9])):

        def answered(step=step, wall=wall):
            sensors.publish(Telemetry(wall, reading), stamp(wall))
            return len(commands) > step

        wait_until(answered)
        assert joint_angles(commands[step]) == pytest.approx(scripts.wave(0.02 * step), abs=1e-4)
