"""The estimator node, as a process that is told of its robot only by `robot_info`."""

import itertools
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from std_msgs.msg import String

from ouro_core import backend
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import topics
from ouro_core.ros.messages import stamp
from ouro_core.ros.telemetry import TelemetryPublisher
from ouro_description.kinematics import body_centre
from support.processes import wait_until


def test_the_estimate_follows_the_profile_that_the_robot_tells(start, probe):
    tails, centres = probe.collect(topics.ODOM), probe.collect(topics.GROUND_ODOM)
    sensors, times = TelemetryPublisher(probe.node), itertools.count(0, backend.TELEMETRY_PERIOD)
    info = RobotInfo(profile=RobotProfile.parse({"mass_kg": {"s8": 0.2}}))
    topics.ROBOT_INFO.publisher(probe.node).publish(String(data=info.to_json()))
    program = sys.executable, "-m", "ouro_estimation.estimator_node"
    run = start("--ros-args", "-r", f"__ns:=/{probe.namespace}", program=program)
    reading = np.zeros(backend.READING_SIZE)
    reading[backend.HEAD_ACCEL] = reading[backend.MID_ACCEL] = 0, 0, 9.81
    ahead = body_centre(np.zeros(8), info.design)[0]
    assert ahead > body_centre(np.zeros(8))[0] + 0.05

    def is_centred_on_the_origin():
        sensors.publish(backend.Telemetry(time := next(times), reading), stamp(time))
        places = [each[-1].pose.pose.position.x for each in (tails, centres) if each]
        return places == pytest.approx([-ahead, 0], abs=0.003)

    wait_until(is_centred_on_the_origin, explain=lambda: run.output)
