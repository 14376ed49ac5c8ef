import math

import numpy as np
import pytest

from hardware.rig import POSE
from ouro_common.errors import OuroError
from ouro_core import backend
from ouro_core.backend import Telemetry
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import State

# The fault, the seconds until its condition is met, and the reason that it must give.
STOPS = {
    "stale": ("drop=1@0-1", 0.2, "no telemetry for over 0.2 s"),
    "current": ("jam=4.92@0-2", 2 * (3.1 - 0.08) / 4.92, "over 3.1 A for 2 s"),
    "mid imu": ("sensor=mid_imu@0-0.01", 0, "mid IMU does not answer"),
    "head imu": ("sensor=head_imu@0-1", 0, "head IMU does not answer"),
    "current sensor": ("sensor=current@0-1", 0, "current sensor does not answer"),
    "servo rail": ("dead_rail@0-1", 0.3, "servo rail is under 4.5 V"),
    "quick restart": ("restart@0-0.01", 0.01, "restarted, most likely a brown-out"),
    "slow restart": ("restart@0-1", 0.2, "restarted, most likely a brown-out"),
}


def limp_after(robot, since):
    """Seconds until the first limp command on the wire, with no other kind after it."""
    commands = [(time, packet.enable) for time, packet in robot.emulator.wire if time >= since]
    first = next(index for index, (_, enable) in enumerate(commands) if not enable)
    assert not any(enable for _, enable in commands[first:])
    return commands[first][0] - since


@pytest.mark.parametrize(("fault", "met_after", "reason"), STOPS.values(), ids=STOPS)
def test_a_stop_reaches_the_wire_in_time_and_holds_until_enabled(rig, fault, met_after, reason):
    robot = rig()
    robot.start()
    began = robot.link.now()
    robot.emulator.inject(fault)
    robot.run(4.0)
    assert -0.011 <= limp_after(robot, began) - met_after <= 0.05
    assert robot.supervisor.state is State.FAULT and reason in robot.supervisor.reason
    robot.supervisor.enable()
    robot.run(0.1)
    assert not robot.emulator.driven  # Arming alone moves nothing.
    robot.start_again()
    robot.run(0.1)
    assert robot.emulator.driven


def test_a_low_battery_stops_it_until_the_robot_is_reset(rig):
    robot = rig()
    robot.start()
    began = robot.link.now()
    robot.emulator.inject("battery=6.5@0-2.5")
    robot.run(3.0)
    assert 2.0 <= limp_after(robot, began) <= 2.05
    with pytest.raises(OuroError, match=r"cannot arm: the battery is low. Pull its XT30 plug"):
        robot.supervisor.enable()
    assert not robot.supervisor.fault_has_passed
    robot.emulator.inject("restart")
    robot.run(1.0)
    assert robot.supervisor.fault_has_passed
    robot.supervisor.enable()
    assert not robot.supervisor.fault_has_passed


def test_a_changed_battery_lifts_the_cut_off_unless_it_is_low_too(rig):
    robot = rig()
    robot.start()
    robot.emulator.inject("battery=6.5@0-5")
    for is_sound in (False, True):
        robot.run(2.7)
        robot.emulator.firmware.change_battery()
        robot.run(2.1)
        assert robot.supervisor.fault_has_passed == is_sound
    robot.supervisor.enable()


def test_one_stalled_servo_spends_the_heat_budget_after_a_warning(rig):
    robot = rig(heat_budget=4)
    robot.start()
    began = robot.link.now()
    robot.emulator.inject("jam=0.75")
    robot.run(3.5)
    assert robot.supervisor.state is State.ACTIVE and "warm" in robot.supervisor.rules.warning()
    robot.run(1.0)
    assert 3.99 <= limp_after(robot, began) <= 4.05
    with pytest.raises(OuroError, match=r"heat budget is spent. Let the servos cool for 7 min"):
        robot.supervisor.enable()


def seconds_until(rules, amperes, stopped, start=0.0):
    reading = np.zeros(backend.READING_SIZE)
    reading[backend.CURRENT] = amperes
    for time in np.arange(start, start + 900, 0.1):
        rules.observe(Telemetry(time, reading))
        if bool(rules.stop(time)) == stopped:
            return time - start
    return math.inf


@pytest.mark.parametrize("amperes", [2.7, 0.83], ids=["rolling", "one servo stalled"])
def test_the_default_budget_is_two_minutes_and_then_a_rest(amperes):
    rules = StopRules()
    worked = seconds_until(rules, amperes, stopped=True)
    assert worked == pytest.approx(120, abs=1)
    assert seconds_until(rules, 0.08, stopped=False, start=worked) == pytest.approx(416, abs=2)


def test_a_dip_of_the_servo_rail_stops_nothing(rig):
    robot = rig("dead_rail@1.2-1.4 dead_rail@1.5-1.7")
    robot.start()
    robot.run(1.0)
    assert robot.supervisor.state is State.ACTIVE


@pytest.mark.parametrize("slip", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize(("amperes", "seconds"), [(5.0, 1.24), (-5.0, 1.24), (1.0, 120)])
def test_a_current_that_is_no_number_stops_it_and_spoils_no_later_stop(slip, amperes, seconds):
    rules = StopRules()
    assert seconds_until(rules, slip, stopped=True) == 0
    assert rules.stop(0.0).rule == "not_a_number"
    rules.observe(Telemetry(slip, np.zeros(backend.READING_SIZE)))
    assert seconds_until(rules, amperes, stopped=True) == pytest.approx(seconds, abs=0.2)


def test_light_work_needs_no_rest():
    assert seconds_until(StopRules(), 0.35, stopped=True) == math.inf


def test_a_fault_bit_inside_a_backlog_is_not_missed(rig):
    robot = rig()
    robot.start()
    robot.emulator.inject("sensor=mid_imu@0.02-0.03")
    for _ in range(10):
        robot.emulator.step()
    robot.supervisor.poll()
    assert "mid IMU" in robot.supervisor.reason


def test_a_robot_that_stops_hearing_does_not_jump_when_it_hears_again(rig, monkeypatch):
    robot = rig()
    robot.start()
    with monkeypatch.context() as deaf:
        deaf.setattr(robot.emulator.firmware, "hear", lambda _: None)
        robot.run(0.4)
    robot.run(0.5)
    assert robot.robot.angles is None and "does not hear" in robot.supervisor.reason


def test_it_starts_disabled_and_an_emergency_stop_holds(rig):
    robot = rig()
    robot.run(1.0)
    assert robot.emulator.wire and not any(packet.enable for _, packet in robot.emulator.wire)
    robot.start()
    began = robot.link.now()
    robot.supervisor.disable()
    robot.run(1.0)
    assert limp_after(robot, began) == 0 and robot.supervisor.state is State.DISABLED


def test_a_lost_limp_command_is_said_again(rig):
    robot = rig()
    robot.start()
    robot.emulator.inject("drop=1@0-0.03")
    robot.supervisor.disable()
    robot.run(0.08)
    assert robot.robot.angles is None


def test_one_controller_is_obeyed_until_it_falls_silent(rig):
    robot = rig()
    robot.start()
    assert not robot.supervisor.command("other", -POSE)
    began = robot.link.now()
    robot.run(0.3, pose=None)
    assert 0.18 <= limp_after(robot, began) <= 0.25 and robot.supervisor.state is State.ARMED
    assert robot.supervisor.command("other#2", -POSE)


@pytest.mark.parametrize(("latched", "first_pulse"), [(False, 1500), (True, 1944)])
def test_it_eases_from_the_likeliest_pose_to_a_clipped_command(rig, latched, first_pulse):
    robot = rig()
    robot.robot.reading[backend.LATCH] = latched
    robot.link.wait_for_robot()
    robot.supervisor.enable_when_heard()
    robot.run(0.5, pose=np.array([9.0, -9.0] * 4))
    pulses = np.array([packet.pulses for _, packet in robot.emulator.wire if packet.enable])
    assert set(pulses[0]) == {first_pulse} and tuple(pulses[-1]) == (2455, 736) * 4
    assert np.abs(np.diff(pulses, axis=0)).max() < 85


@pytest.mark.parametrize("angles", [[0.0] * 7, [math.nan] * 8, [0.0] * 7 + [math.inf]])
def test_an_incomplete_or_nan_command_is_refused(rig, angles):
    robot = rig()
    robot.start()
    with pytest.raises(OuroError, match="8 finite angles"):
        robot.supervisor.command(robot.request, np.array(angles))
    assert robot.supervisor.angles == pytest.approx(POSE)
