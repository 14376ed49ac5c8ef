import re
import time

import pytest

from ouro_common.errors import OuroError
from ouro_core import backend
from ouro_core.stop_rules import StopRules
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_hardware.procedures.calibration_guide import Guide
from ouro_hardware.procedures.doctor import examine, examine_rail
from ouro_hardware.procedures.poser import Poser
from ouro_hardware.procedures.sysid import identify


@pytest.fixture
def simulated(cleanup):
    """A poser on an emulated build, and that build."""

    def connect(faults="", seed=500):
        emulator, sim = emulated_robot(faults, seed=seed)
        return Poser(cleanup(LockStepBackend(cleanup(emulator)))), sim.build

    return connect


def test_a_user_who_looks_at_the_robot_is_guided_to_its_true_calibration(rig):
    robot = rig("reversed=j2 reversed=j7 off_centre=j2:12 off_centre=j5:-7")
    slips = ["what?", "9999", "1490"]

    def user(question):
        angle = robot.robot.angles[int(re.search(r"j(\d)", question)[1]) - 1]
        if slips:
            began = robot.link.now()
            while robot.link.now() < began + 1:  # far longer than the firmware's timeout
                assert robot.robot.angles is not None
                time.sleep(0.001)
            return slips.pop(0)
        if "[y/n]" in question:
            return " Yes" if angle > 0 else "n"
        joint = int(re.search(r"j(\d)", question)[1]) - 1
        too_long = angle * robot.emulator.health.wiring.sign[joint] > 0
        return "" if abs(angle) < 0.009 else "+-"[int(too_long)] * (1 + int(abs(angle) > 0.08))

    Guide(robot.link, Poser(robot.link), user).calibrate()
    found, truth = robot.link.calibration, robot.emulator.health.wiring
    assert found.sign == truth.sign == (1, -1, 1, 1, 1, 1, -1, 1)
    assert found.centre_us == pytest.approx(truth.centre_us, abs=6)


def test_a_poser_stops_on_a_fault_and_refuses_a_wheel(rig):
    robot = rig("sensor=mid_imu@1")
    with pytest.raises(OuroError, match="stopped, because the mid IMU"):
        Poser(robot.link).hold(2.0)
    robot = rig()
    robot.robot.reading[backend.LATCH] = 1
    with pytest.raises(OuroError, match="is a wheel"):
        Poser(robot.link)


def test_a_poser_goes_limp_when_the_robot_falls_on_its_side(rig):
    robot = rig()
    poser = Poser(robot.link)
    poser.hold(0.5)
    assert robot.robot.angles is not None
    robot.robot.reading[backend.MID_ACCEL] = 0, 9.81, 0
    with pytest.raises(OuroError, match="tipped over"):
        poser.hold(2.0)
    robot.link.receive()
    assert robot.robot.angles is None


@pytest.mark.slow
def test_a_dead_head_servo_is_named_by_sysid(simulated):
    with pytest.raises(OuroError, match="the head rose in only 0 of"):
        identify(simulated("dead=j8")[0])


@pytest.mark.parametrize(
    ("seed", "added_steps"), [(502, 0), pytest.param(503, 3, marks=pytest.mark.slow)]
)
def test_sysid_finds_a_builds_latency_and_slew(simulated, seed, added_steps):
    poser, build = simulated(f"delay={0.02 * added_steps}", seed)
    response = identify(poser)
    assert round(response.latency / 0.02) == build.latency_steps + added_steps
    assert response.slew == pytest.approx(build.slew, rel=0.15)


@pytest.mark.parametrize(
    ("faults", "columns", "subject", "advice"),
    [
        ("", {}, None, None),
        ("battery=0", {}, None, None),
        ("delay=0.08", {}, "link", "round trip takes 90 ms"),
        ("drop=0.3", {}, "link", "nearer"),
        ("corrupt=0.1", {}, "link", "shorter USB cable"),
        ("restart@0.5-0.6", {}, "link", "brown-out"),
        ("drop=1@0.5", {}, "link", "fallen silent"),
        ("sensor=mid_imu", {}, "mid IMU", "does not answer"),
        ("sensor=current", {}, "current", "does not answer"),
        ("battery=6.5", {}, "battery", "Charge it"),
        ("battery=8.9", {}, "battery", "more than two cells"),
        ("imu_upside_down=imu_head", {}, "head IMU", "it is upside down"),
        ("", {0: 9.81, 2: 0}, "head IMU", "z out of the back"),
        ("", {backend.LATCH: 1}, "latch", "shorted"),
        ("", {5: 4.9}, "mid IMU", "4.9 m/s² for gravity"),
        ("", {7: 1.0}, "head IMU", "Leave the robot still"),
        ("", {backend.CURRENT: -0.08}, "current", "Swap"),
        ("", {backend.CURRENT: 1.5}, "current", "short circuit"),
    ],
)
def test_the_doctor_blames_the_one_part_that_is_wrong(rig, faults, columns, subject, advice):
    robot = rig(faults)
    robot.robot.reading[list(columns)] = list(columns.values())
    robot.link.wait_for_robot()
    wrong = {name: check for name, check in examine(robot.link).items() if check.verdict != "ok"}
    assert list(wrong) == [subject] * bool(subject)
    assert not subject or advice in wrong[subject].text
    if subject and faults and "8.9" not in faults:  # It uses the name that caused the fault.
        assert wrong[subject].fault == re.match(r"\w+", faults)[0]
    assert not any(packet.enable for _, packet in robot.emulator.wire)


@pytest.mark.parametrize(
    ("faults", "columns", "verdict", "text"),
    [
        ("", {}, "ok", "live"),
        ("dead_rail", {}, "failed", "under 4.5 V"),
        ("dead_rail", {backend.LATCH: 1, 2: -9.81}, "warning", "is a wheel"),
        ("battery=6.5", {}, "warning", "See to the battery"),
    ],
)
def test_the_doctor_tests_the_rail_where_that_is_safe(rig, faults, columns, verdict, text):
    robot = rig(faults)
    robot.robot.reading[list(columns)] = list(columns.values())
    robot.link.wait_for_robot()
    finding = examine_rail(robot.link, StopRules(), examine(robot.link))
    robot.link.receive()
    assert finding.verdict == verdict and text in finding.text and not robot.emulator.driven
    assert any(packet.enable for _, packet in robot.emulator.wire) == (verdict != "warning")
