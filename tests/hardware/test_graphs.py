import json
import math
import re
import signal
import sys
import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from std_srvs.srv import SetBool

from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_message, seconds, stamp, xyz
from ouro_core.ros.telemetry import TelemetryListener
from ouro_hardware.calibration import Calibration
from ouro_hardware.store import RobotStore
from support.processes import wait_until

pytestmark = pytest.mark.realtime

# The public contract, written out so that a change to `topics` cannot pass unseen.
PUBLISHED = {
    "imu_head/data_raw": "sensor_msgs/msg/Imu",
    "imu_mid/data_raw": "sensor_msgs/msg/Imu",
    "current": "std_msgs/msg/Float32",
    "latch": "std_msgs/msg/Bool",
    "battery": "sensor_msgs/msg/BatteryState",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
STATUS_BITS = (
    "servos_live low_battery command_timeout low_servo_rail mid_imu_fault head_imu_fault "
    "current_sensor_fault"
)


class Operator:
    """A user's own node: it answers each IMU pair with `angles`, and watches the diagnostics."""

    def __init__(self, probe):
        self.probe = probe
        self.angles, self.restamp, self.requests = None, lambda stamp: stamp, 0
        self._diagnostics = probe.collect(topics.DIAGNOSTICS)
        self._commands = topics.COMMAND.publisher(probe.node)
        TelemetryListener(probe.node, self._answer)

    def _answer(self, _, stamp):
        if self.angles is not None:
            name = f"operator#{self.requests}"
            self._commands.publish(joint_message(self.angles, self.restamp(stamp), name))

    def report(self):
        """The newest diagnostics' values, and each subject's message."""
        for message in reversed(self._diagnostics):
            if message.status[0].name.startswith(self.probe.namespace):
                values = {pair.key: pair.value for each in message.status for pair in each.values}
                return values | {each.name.split()[-1]: each.message for each in message.status}
        return {}

    def enable(self, on=True):
        return self.probe.call(SetBool, "servo/enable", data=on)

    def drive_until(self, condition):
        assert (answer := self.enable()).success, answer.message
        self.requests += 1
        wait_until(condition, explain=self.report)


@pytest.fixture
def operator(probe):
    return Operator(probe)


@pytest.fixture
def start_node(start, probe):
    def run(module, **parameters):
        settings = [
            word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")
        ]
        arguments = ["--ros-args", "-r", f"__ns:=/{probe.namespace}", *settings]
        return start(*arguments, program=(sys.executable, "-m", module))

    return run


def endpoint(probe, find, name):
    (found,) = wait_until(
        lambda: [
            each
            for each in find(probe.node.resolve_topic_name(name))
            if each.node_namespace == f"/{probe.namespace}"
            and each.node_name in ("sim", "hardware")
        ]
    )
    qos = found.qos_profile
    return found.topic_type, qos.reliability.name, qos.durability.name


@pytest.mark.slow
@pytest.mark.parametrize("graph", ["sim", "emulated"])
def test_both_robot_nodes_keep_one_contract(start, probe, operator, graph):
    heads, mids, currents, latches, batteries, joints, odometry, description = map(
        probe.collect,
        [
            *(topics.IMU_HEAD, topics.IMU_MID, topics.CURRENT, topics.LATCH, topics.BATTERY),
            *(topics.JOINT_STATES, topics.ODOM, topics.ROBOT_DESCRIPTION),
        ],
    )
    truth = probe.collect(topics.SIM_JOINT_STATES)
    infos = probe.collect(topics.ROBOT_INFO)
    run = start("launch", graph, "viewer:=none", "seed:=4", probe.argument)
    wait_until(lambda: min(len(heads), len(mids)) > 100 and batteries and operator.report())

    for name, kind in PUBLISHED.items():
        found = endpoint(probe, probe.node.get_publishers_info_by_topic, name)
        assert found == (kind, "RELIABLE", "VOLATILE"), name
    found = endpoint(probe, probe.node.get_subscriptions_info_by_topic, "servo/command")
    assert found == ("sensor_msgs/msg/JointState", "BEST_EFFORT", "VOLATILE")

    for frame, messages in {"imu_head": heads[:], "imu_mid": mids[:]}.items():
        assert messages[-1].header.frame_id == f"{probe.namespace}/{frame}"
        assert messages[-1].orientation_covariance[0] == -1
        up = np.mean([xyz(message.linear_acceleration) for message in messages[-50:]], axis=0)
        assert up == pytest.approx([0, 0, 9.81], abs=1.3)
    head_times, mid_times = ([seconds(m.header.stamp) for m in each] for each in (heads, mids))
    assert set(head_times[50:80]) <= set(mid_times)
    assert np.median(np.diff(head_times)) == pytest.approx(0.01, abs=1e-5)
    assert (abs(head_times[-1] - time.time()) < 60) == (graph == "emulated")
    assert abs(currents[-1].data) < 1 and latches[-1].data is False
    assert 7 < batteries[-1].voltage < 8.5 and math.isnan(batteries[-1].temperature)
    assert batteries[-1].current < 0 and batteries[-1].percentage == pytest.approx(0.9, abs=0.05)
    assert set(STATUS_BITS.split()) | {"voltage_v"} <= operator.report().keys()
    assert operator.report()["state"] == ("armed" if graph == "sim" else "disabled")
    info = RobotInfo.from_json(infos[-1].data)
    assert (info.kind, info.gain) == (("simulated", 1) if graph == "sim" else ("emulated", 0.4))
    assert "<robot" in wait_until(lambda: description)[0].data
    assert wait_until(lambda: odometry)[-1].child_frame_id == f"{probe.namespace}/base_link"

    operator.angles = [0, 0, 0, 0, 0, 0, 0, 1.0]
    operator.drive_until(lambda: truth and min(truth[-1].position[7], joints[-1].position[7]) > 0.8)
    wait_until(lambda: heads[-1].linear_acceleration.x > 5)  # the head looks up
    operator.angles = [math.nan] * 8
    run.expect("Refused a command: a command needs 8 finite angles")
    assert operator.enable(False).success
    wait_until(lambda: operator.report()["state"] == "disabled" and truth[-1].position[7] < 0.7)
    assert run.stop() == 0 and "Traceback" not in run.output


@pytest.mark.slow
def test_the_policy_node_rolls_the_emulated_robot(start, probe):
    settings = "behavior:=roll start:=wheel gain:=1 duration:=3 viewer:=none faults:=drop=0.05"
    run = start("launch", "emulated", *settings.split(), probe.argument, "--json")
    assert run.finish() == 0, run.output
    assert json.loads(run.stdout)["latched"]
    assert float(run.expect(r"True distance while driven: (\S+) m")[1]) > 1.0, run.output


@pytest.mark.slow
def test_nothing_but_a_live_controller_moves_the_real_robot(serve, start_node, probe, operator):
    emulator = serve()
    node = start_node("ouro_hardware.hardware_node", port=emulator.port, calibration="defaults")
    overhearing = start_node("ouro_policy.policy_node", behavior="wave", simulated=True)
    wait_until(lambda: operator.report().get("link") == "up")
    overhearing.expect("Behavior: wave")

    operator.angles = [0.2] * 8
    for wrong in (3.0, time.time() + 3600):  # a simulator's clock, and a wrong wall clock
        operator.restamp = lambda _, wrong=wrong: stamp(wrong)
        operator.drive_until(lambda: operator.report().get("state") == "armed")
        node.expect(f"Refused a command: its stamp is .* {'old' if wrong == 3 else 'ahead'}")
    assert emulator.wire and not any(packet.enable for _, packet in emulator.wire)
    assert float(operator.report()["round_trip_s"]) > 0 and "loss" in operator.report()
    assert operator.report()["plugged_in"] == "true"

    operator.restamp = lambda stamp: stamp
    operator.drive_until(lambda: emulator.driven)
    rival = topics.IMU_MID.publisher(probe.node)
    wait_until(lambda: operator.report()["state"] == "fault" and not emulator.driven)
    assert "another node (probe) also publishes" in operator.enable().message
    probe.node.destroy_publisher(rival)
    wait_until(lambda: operator.enable().success)  # refused until the node sees the rival gone
    operator.drive_until(lambda: emulator.driven)

    assert node.stop(signal.SIGTERM) == 0 and "Traceback" not in node.output
    wait_until(lambda: not emulator.driven)


def test_the_real_graph_finds_what_is_stored_and_goes_limp_on_ctrl_c(serve, start, probe):
    emulator, store = serve(robot_id=9, real=True), RobotStore(9)
    (calibration := Calibration(centre_us=[1450] * 8, sign=[-1] * 8)).save(store.calibration_path)
    (profile := RobotProfile(servo_stall_current_a=0.4)).save(store.profile_path)
    store.save_gain(0.25)
    infos, joints = probe.collect(topics.ROBOT_INFO), probe.collect(topics.JOINT_STATES)
    settings = f"port:={emulator.port}", "robot_id:=9", "behavior:=crawl", "estimate:=false"
    run = start("launch", "real", *settings, "viewer:=none", probe.argument)
    wait_until(
        lambda: sum(packet.enable for _, packet in emulator.wire) > 75, explain=lambda: run.output
    )
    assert run.stop() == 0 and "Traceback" not in run.output and "XT30" in run.output
    wait_until(lambda: not emulator.driven)
    angles = [calibration.angles(packet.pulses) for _, packet in emulator.wire if packet.enable]
    assert np.abs(angles).max() == pytest.approx(0.25 * 0.8, abs=0.02)
    assert np.abs([each.position for each in joints]).max() == pytest.approx(0.2, abs=0.02)
    info = RobotInfo.from_json(infos[-1].data)
    assert (info.kind, info.robot_id, info.gain, info.profile) == ("real", 9, 0.25, profile)
    assert Calibration.parse(info.calibration) == calibration and store.heat_path.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "reason"), [("battery=6@0", "battery is low"), ("sensor=head_imu@1.5", "head IMU")]
)
def test_a_timed_launch_that_ends_in_a_fault_fails(start, probe, fault, reason):
    settings = f"behavior:=wave duration:=3 viewer:=none estimate:=false faults:={fault}"
    run = start("launch", "emulated", *settings.split(), probe.argument, "--json")
    assert run.finish() == 1 and json.loads(run.stdout)["state"] in ("fault", "disabled")
    run.expect(f"the run ended with the servos stopped: .*{reason}")


def test_an_uncalibrated_robot_never_arms_and_says_why(serve, start_node, operator):
    reason = "emulated robot 7 has no calibration.*`ouro calibrate"
    emulator = serve()
    operator.angles = [0.2] * 8
    node = start_node("ouro_hardware.hardware_node", port=emulator.port, arm=True)
    node.expect(f"The servos stay limp: {reason}")
    wait_until(lambda: operator.report().get("link") == "up" and len(emulator.wire) > 75)
    assert re.match(f"cannot arm: {reason}", operator.enable().message)
    assert not emulator.was_driven


@pytest.mark.slow
def test_the_real_graph_ends_with_one_message_without_its_port(start, probe, tmp_path):
    run = start("launch", "real", f"port:={tmp_path}/ttyUSB0", "viewer:=none", probe.argument)
    assert run.finish() == 1
    assert "there is no port" in run.output and "Traceback" not in run.output
