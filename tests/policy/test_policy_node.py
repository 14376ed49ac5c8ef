"""The policy node in a launched graph, as a user's program sees it."""

import math
import sys
import time

import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

import gymnasium
import numpy as np
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.srv import GetParameters
from std_msgs.msg import String

from ouro_core import Telemetry
from ouro_core.backend import MID_ACCEL, READING_SIZE
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_angles, stamp
from ouro_core.ros.telemetry import TelemetryPublisher
from ouro_policy import Policy
from ouro_policy.behaviors import scripts
from support.graphs import Launched, frozen, goal, twist
from support.probe import Probe
from support.processes import ROOT, Running, wait_until


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    def start(*arguments):
        return Running(arguments, tmp_path_factory.mktemp("graph") / "output")

    with Probe() as probe:
        launched = Launched(start, probe, "start:=wheel", "speed:=2", "heat_budget:=6000")
        launched.expect("none", "succeeded", 0)
        yield launched
        assert launched.run.stop() == 0 and "Traceback" not in launched.run.output


@pytest.fixture
def robot(graph):
    """A new wheel at the origin, armed, with no behavior."""
    graph.set("behavior", "none")
    graph.reset()
    assert graph.enable(True)
    graph.wait(0.2)
    return graph


@pytest.mark.realtime
def test_arming_or_a_reset_does_not_start_a_roll_again(robot):
    run = robot.begin("roll")
    robot.until(lambda: robot.x > 0.1)
    assert robot.enable(False) and robot.enable(True)
    assert "servos were stopped" in robot.expect("roll", "cancelled", run)
    assert robot.stays_limp(1)

    robot.reset()
    run = robot.begin("roll")
    robot.until(lambda: robot.is_driven and robot.x > 0.1)
    robot.reset()
    assert robot.expect("roll", "cancelled", run) == "the robot was reset"
    assert robot.stays_limp(1) and abs(robot.x) < 0.15

    assert robot.enable(False)
    run = robot.begin("roll")
    assert "not armed" in robot.expect("roll", "cancelled", run)
    assert robot.enable(True) and robot.stays_limp(0.5)


@pytest.mark.realtime
def test_cmd_vel_that_goes_on_across_a_stop_must_let_go_first(robot):
    robot.begin("drive")
    with robot.streaming(topics.CMD_VEL, message := twist(0.2)):
        robot.until(lambda: robot.x > 0.1)
        assert robot.enable(False) and robot.enable(True)
        robot.expect("drive", "cancelled")
        assert robot.stays_limp(4) and "went on across a stop" in robot.run.output
        message.linear.x = 0.0
        assert robot.stays_limp(0.5)
        message.linear.x = 0.2
        robot.until(lambda: robot.is_driven)
        assert robot.expect("drive", "running") == "following cmd_vel"


@pytest.mark.realtime
def test_cmd_vel_of_either_type_drives_it_and_both_at_once_are_named(robot):
    robot.begin("drive")
    with robot.streaming(topics.CMD_VEL_STAMPED, TwistStamped(twist=twist(0.3, turning=1.0))):
        robot.until(lambda: robot.x > 0.3)
        with Probe() as other:  # One process's node can use only one type on a topic.
            name = f"/{robot.probe.namespace}/cmd_vel"
            speeds = other.node.create_publisher(topics.CMD_VEL.type, name, 1)
            robot.until(lambda: speeds.publish(twist(-0.3)) or robot.x < 0)
            robot.run.expect("both Twist and TwistStamped. Following probe's Twist,")
            robot.until(lambda: speeds.publish(twist(math.nan)) or robot.stands())
    assert robot.run.output.count("cannot turn or move") == 1 and "holds NaN" in robot.run.output


@pytest.mark.realtime
def test_each_goal_reports_and_one_off_the_line_fails_before_moving(robot):
    run = robot.begin("drive")
    with robot.publisher(topics.GOAL_POSE) as goals:
        goals.publish(goal(1.0, frame="map"))
        robot.run.expect("frame is 'map'")
        robot.until(robot.stands)
        before = robot.x
        goals.publish(goal(1.0, 2.0, "base_footprint"))
        assert "would stop 2.0" in robot.expect("drive", "failed", run + 1).replace("1.99", "2.0")
        robot.wait(1)
        assert robot.x == pytest.approx(before, abs=0.03)
        goals.publish(goal(-0.3))
        assert "arrived" in robot.expect("drive", "succeeded", run + 2)
        assert robot.x == pytest.approx(-0.3, abs=0.07)
        goals.publish(goal(1.0))
        robot.expect("drive", "running", run + 3)
    with robot.streaming(topics.CMD_VEL, twist(0.0)):
        assert robot.expect("drive", "running", run + 4) == "following cmd_vel"


@pytest.mark.realtime
def test_failure_cancelling_and_a_change_of_policy(robot, tmp_path):
    refusal = robot.set("behavior", "fly")
    assert not refusal.successful and "cobra" in refusal.reason
    assert "Run open first" in robot.expect("crawl", "failed", robot.begin("crawl"))
    run = robot.begin("drive")
    assert "unknown policy" in robot.set("policy", "absent.npz").reason

    still = Policy.load("roll")
    Policy("roll", 0.625, 0.0, still.actor, still.log_std).save(tmp_path / "still.npz")
    robot.begin("roll")
    assert robot.set("policy", str(tmp_path / "still.npz")).successful
    robot.expect("roll", "running", run + 2)
    robot.until(lambda: robot.applied[-1].position[:1].tolist() == [0.625])
    robot.set("behavior", "none")
    robot.expect("roll", "cancelled", run + 2)
    assert robot.set("policy", "").successful


@pytest.mark.realtime
def test_a_frozen_policy_node_resumes_no_goal_and_takes_none_from_that_time(robot):
    robot.begin("drive")
    with robot.publisher(topics.GOAL_POSE) as goals:
        goals.publish(goal(2.0))
        robot.until(lambda: robot.x > 0.1)
        with frozen(robot.pid("policy")):
            time.sleep(0.6)
        assert "program was paused" in robot.expect("drive", "failed") and robot.stays_limp(1)
        goals.publish(goal(-2.0))
        robot.until(lambda: robot.is_driven)
        with frozen(robot.pid("policy")):
            time.sleep(1.3)
            goals.publish(goal(3.0))
            assert robot.enable(False) and robot.enable(True)
        robot.until(lambda: robot.status[1] != "running")
        assert robot.stays_limp(8)
        goals.publish(goal(0.3, frame="base_footprint"))
        robot.until(lambda: robot.is_driven)


@pytest.mark.slow
def test_a_bite_succeeds_and_holds_until_a_safety_stop_fails_it(start, probe):
    """It runs in lock-step, since how a bite goes depends on the very instant that it begins."""
    robot = Launched(start, probe, "behavior:=bite", "speed:=0", "heat_budget:=12")
    assert "heat budget" in robot.expect("bite", "failed", 1)
    assert [status.message for status in robot.statuses][-2].endswith("goes on holding")


@pytest.mark.slow
@pytest.mark.realtime
def test_the_example_node_runs_its_sequence(start, probe):
    robot = Launched(start, probe, "speed:=2", "estimate:=true")
    remapping = ("--ros-args", "-r", f"__ns:=/{probe.namespace}")
    example = start(ROOT / "examples/sequence_node.py", *remapping, program=[sys.executable])
    assert example.finish() == 0, example.output + robot.run.output
    assert example.stdout.count("succeeded") == 3 and robot.x > 0.3


def test_the_node_alone_follows_the_robots_gain_clock_and_observation(start, probe):
    commands, sensors = probe.collect(topics.COMMAND), TelemetryPublisher(probe.node)
    settings = f"--ros-args -r __ns:=/{probe.namespace} -p behavior:=wave".split()
    start(*settings, program=(sys.executable, "-m", "ouro_policy.policy_node"))
    wait_until(lambda: probe.node.count_publishers(f"/{probe.namespace}/servo/command"))

    def answer(time, reading):
        count, sample = len(commands), Telemetry(time, reading)
        wait_until(lambda: sensors.publish(sample, stamp(time)) or commands[count:])
        return joint_angles(commands[count])

    def gain():
        return probe.call(GetParameters, "policy/get_parameters", names=["gain"]).values[0]

    # A step of the wall clock does not move a behavior on.
    reading = np.zeros(READING_SIZE)
    reading[MID_ACCEL] = 0, 0, 9.81
    for step, wall in enumerate(2e9 + np.array([0, 0.02, 3600.04, 3600.06, -4.92, -4.9])):
        assert answer(wall, reading) == pytest.approx(scripts.wave(0.02 * step), abs=1e-4)

    # It is gentle until the robot tells its gain, which a gain from the user then overrides.
    info = topics.ROBOT_INFO.publisher(probe.node)
    assert gain().double_value == 0.4
    info.publish(String(data=RobotInfo(gain=0.7).to_json()))
    wait_until(lambda: gain().double_value == 0.7)
    assert probe.set_parameter("policy", "gain", 1).successful
    info.publish(String(data=RobotInfo(gain=0.5).to_json()))

    # Fed what the environment saw, it must build the same observations.
    env, policy = gymnasium.make("ouro_policy:Ouro-v0"), Policy.load("roll")
    state, (observation, _) = env.unwrapped._vector._episodes.robots.state, env.reset(seed=1)
    assert probe.set_parameter("policy", "behavior", "none").successful
    sensors.publish(Telemetry(0.0, state.reading[0]), stamp(0.0))
    assert probe.set_parameter("policy", "behavior", "roll").successful
    for _ in range(20):
        action, angles = policy.act(observation), answer(state.tick[0] * 0.002, state.reading[0])
        assert angles == pytest.approx(0.698 + 0.6 * action, abs=1e-5)
        observation = env.step(action)[0]


@pytest.mark.slow
def test_the_status_tells_of_a_wall_and_a_stop_ends_the_way_round_it(start):
    with Probe() as probe:
        robot = Launched(start, probe, "start:=wheel", "world:=wall", "speed:=0", "behavior:=drive")
        with robot.streaming(topics.GOAL_POSE, goal(1.5)):
            robot.until(lambda: any(s.message.startswith("blocked") for s in robot.statuses))
            assert robot.status == ("drive", "running", 2)  # The stream began only one run.
            assert robot.enable(False) and robot.enable(True)
            robot.expect("drive", "cancelled")
            assert robot.stays_limp(1)
        assert robot.run.stop() == 0 and "Traceback" not in robot.run.output
