import json
import os
import signal
import sys
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from ouro_core.control import Pilot
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_angles, joint_message, seconds
from ouro_core.ros.telemetry import TelemetryListener
from ouro_policy.repertoire import Repertoire
from support.processes import is_alive, wait_until


def test_a_lock_step_run_rolls_reports_and_ends_quietly(start, probe):
    commands = probe.collect(replace(topics.COMMAND, is_input=False))  # None may be lost.
    ground, imu = probe.collect(topics.GROUND_ODOM), probe.collect(topics.IMU_MID)
    settings = "speed:=0", "duration:=4", "viewer:=none", probe.argument, probe.awaited
    run = start("launch", "sim_roll", *settings, "--json")
    assert run.finish() == 0, run.output
    figures = json.loads(run.stdout)
    assert figures["distance"] > 1.6 and 1.4 < figures["current_mean"] < 2.6 and figures["latched"]
    assert run.output.count("shutting down") == 1 and "roll stopped" not in run.output

    # The policy answers every second sample.
    times = np.array([seconds(command.header.stamp) for command in commands])
    assert times[0] == 0 and np.median(np.diff(times)) == pytest.approx(0.02)
    assert "No command came" not in run.output
    assert {command.header.frame_id for command in commands} == {"policy"}

    # The ground odometry is level, and goes at the wheel's speed.
    wait_until(lambda: len(ground) == 201)
    assert ground[0].child_frame_id == f"{probe.namespace}/base_footprint"
    poses = [message.pose.pose for message in ground]
    assert all(pose.position.z == 0 and pose.orientation.w > 0.99 for pose in poses)
    distance = pytest.approx(figures["distance"], abs=0.02)
    assert poses[-1].position.x - poses[0].position.x == distance
    assert 0.02 * sum(message.twist.twist.linear.x for message in ground) == distance
    for covariance in (ground[-1].pose.covariance, ground[-1].twist.covariance):
        assert covariance.reshape(6, 6) == pytest.approx(1e-6 * np.eye(6))

    # A wheel hardly turns off its axle, so what changes there between samples is noise.
    noise = np.diff([message.angular_velocity.z for message in imu]) / np.sqrt(2)
    variance = (1.4826 * np.median(np.abs(noise))) ** 2
    assert imu[0].angular_velocity_covariance[8] == pytest.approx(variance, rel=0.5)
    assert imu[0].linear_acceleration_covariance.reshape(3, 3) == pytest.approx(0.16 * np.eye(3))


@pytest.mark.slow
@pytest.mark.realtime
def test_servo_applied_holds_what_was_obeyed_and_one_empty_message_at_the_end(start, probe):
    applied, publisher = probe.collect(topics.APPLIED), topics.COMMAND.publisher(probe.node)

    def control(_, time):
        is_rival = applied and time.nanosec % 20_000_000
        angle, name = (-1.0, "rival") if is_rival else (9.0, "mine")
        publisher.publish(joint_message([angle] * 8, time, name))

    TelemetryListener(probe.node, control)
    start("launch", "sim", "speed:=0.2", "viewer:=none", probe.argument, probe.awaited)
    wait_until(lambda: applied and applied[-1].position[:1].tolist() == [1.5])
    assert probe.call(SetBool, "servo/enable", data=False).success
    wait_until(lambda: not applied[-1].name)
    angles = [joint_angles(message)[0] for message in applied[:-1]]
    assert angles[0] == 0 and angles == sorted(angles) and len(set(angles)) > 3
    assert {message.header.frame_id for message in applied[:-1]} == {"mine"}


@pytest.mark.slow
@pytest.mark.realtime
def test_a_live_graph_switches_behavior_stops_and_resets(start, probe):
    behaviors, joints = probe.collect(topics.BEHAVIOR), probe.collect(topics.JOINT_STATES)
    description, odometry = probe.collect(topics.ROBOT_DESCRIPTION), probe.collect(topics.ODOM)
    run = start("launch", "sim", "behavior:=roll", "viewer:=none", probe.argument)
    run.expect("roll stopped: the latch is open")
    wait_until(lambda: behaviors and behaviors[-1].data == "none" and description and odometry)
    assert odometry[0].child_frame_id == f"{probe.namespace}/base_link"

    assert probe.set_parameter("policy", "behavior", "cobra").successful
    wait_until(lambda: joints[-1].position[5] > 0.6)
    assert behaviors[-1].data == "cobra"
    assert probe.call(SetBool, "servo/enable", data=False).success
    wait_until(lambda: joints[-1].position[5] < 0.4 and behaviors[-1].data == "none")
    assert "seed 1" in probe.call(Trigger, "sim/reset").message

    children = run.children()
    assert run.stop() == 0 and "Traceback" not in run.output
    assert len(children) >= 2 and not any(map(is_alive, children))


@pytest.mark.slow
@pytest.mark.realtime
def test_a_users_own_controller_drives_the_sim(start, probe):
    """Its publisher is best-effort, as with ROS's profile for sensor data."""
    pilot = Pilot(Repertoire().create("wave"))
    publisher = probe.node.create_publisher(JointState, "servo/command", qos_profile_sensor_data)

    def control(sample, time):
        if (angles := pilot.step(sample)) is not None:
            publisher.publish(joint_message(angles, time, "mine"))

    TelemetryListener(probe.node, control)
    run = start(
        "launch", "sim", "duration:=3", "speed:=2", "viewer:=none", probe.argument, probe.awaited
    )
    assert run.finish() == 0
    assert "obeying mine" in run.output
    assert float(run.expect(r"distance (\S+) m, mean current \S+ A")[1]) > 0.02


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["policy_node", "launcher"])
def test_when_one_process_is_killed_the_rest_follow(start, probe, victim):
    run = start("launch", "sim_roll", "viewer:=none", probe.argument)
    run.expect("Servos active")
    children = run.children()
    target = next((pid for pid, line in children.items() if victim in line), run.process.pid)
    os.kill(target, signal.SIGKILL)
    assert run.finish() != 0
    wait_until(lambda: not any(map(is_alive, children)))
    assert victim == "launcher" or "the policy node was killed by SIGKILL" in run.output


@pytest.mark.slow
def test_a_node_with_no_log_folder_says_what_it_is_waiting_for(start, probe, tmp_path):
    (tmp_path / "file").touch()
    run = start(
        *f"--ros-args -r __ns:=/{probe.namespace}".split(),
        program=(sys.executable, "-m", "ouro_policy.policy_node"),
        env=os.environ | {"ROS_LOG_DIR": str(tmp_path / "file/log")},
    )
    run.expect(f"(?s)Set ROS_LOG_DIR.*Waiting for /{probe.namespace}/current. Nothing publishes it")
    assert run.stop() == 0


def test_a_node_refuses_an_unknown_behavior_in_one_message(start, probe):
    run = start("launch", "sim", "behavior:=fly", "viewer:=none", probe.argument)
    assert run.finish() == 1
    assert "unknown behavior 'fly'. Choose from: roll" in run.output
    assert "Traceback" not in run.output
