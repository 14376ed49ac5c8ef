import math
import os
import re

import numpy as np
import pytest

from hardware.rig import POSE, StillRobot, TappedEmulator
from ouro_common.errors import OuroError
from ouro_core import backend
from ouro_core.backend import Status
from ouro_hardware.emulator.faults import EXAMPLES, Health, health_at, parse_faults
from ouro_hardware.emulator.firmware import Firmware
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_hardware.faults import FaultKind
from ouro_hardware.procedures.poser import Poser, bent
from ouro_hardware.wire import CommandPacket, FrameParser, TelemetryPacket


def command(pulse, enable=True, robot_id=7):
    return CommandPacket(robot_id, 42, enable, (pulse,) * 8)


def run(firmware, seconds, volts=7.8):
    robot = StillRobot()
    robot.battery = volts
    for _ in range(round(seconds * 100)):
        firmware.tick()
        firmware.tick()
        packet = firmware.report(*robot.receive())
    return packet


def test_the_firmware_jumps_on_enable_then_slews_and_times_out():
    firmware = Firmware()
    firmware.hear(command(2400, robot_id=8))
    assert run(firmware, 0.01).status == Status.COMMAND_TIMEOUT
    firmware.hear(command(3000))
    firmware.tick()
    assert firmware.pulses == (2500,) * 8
    firmware.hear(command(1000))
    firmware.tick()
    assert firmware.pulses == (2468,) * 8
    packet = run(firmware, 0.29)
    assert (packet.status, packet.acknowledged) == (Status.SERVOS_LIVE, 42)
    assert run(firmware, 0.01).status == Status.COMMAND_TIMEOUT and firmware.pulses is None


def test_a_flat_battery_is_limp_after_2_s_and_silent_30_s_later():
    firmware = Firmware()
    assert not run(firmware, 3, volts=2.0).status & Status.LOW_BATTERY  # bench power
    assert not run(firmware, 1.99, volts=6.5).status & Status.LOW_BATTERY
    assert run(firmware, 0.01, volts=6.5).status & Status.LOW_BATTERY
    firmware.hear(command(1500))
    assert run(firmware, 0.1).status == Status.LOW_BATTERY
    assert run(firmware, 29.89) and run(firmware, 0.01) is None


def test_a_failed_sensor_repeats_its_last_good_value(rig):
    robot = rig()
    before = robot.start()[-1]
    robot.emulator.inject("sensor=head_imu")
    robot.robot.reading[:6] += 1
    after = robot.run(0.1)[-1]
    assert (after.reading[backend.HEAD_ACCEL] == before.reading[backend.HEAD_ACCEL]).all()
    assert after.reading[backend.MID_ACCEL][2] == pytest.approx(10.81, abs=0.01)


def test_servos_can_be_reversed_and_off_centre(rig):
    robot = rig("reversed=j3 off_centre=j2:10")
    robot.start()
    assert robot.robot.angles == pytest.approx(POSE + bent(j2=math.radians(10), j3=-0.6), abs=0.002)


def test_assembly_mistakes_add_up_and_the_right_calibration_undoes_them(rig):
    robot = rig(
        "horn=j1:-1 off_centre=j1:2 reversed=j1 swapped=j1:j4 turned=head_imu:90 "
        "upside_down=mid_imu"
    )
    robot.robot.reading[backend.HEAD_GYRO] = 0, 1, 0
    robot.start()
    reading = robot.run(0.2, bent(j1=0.2, j4=0.5))[-1].reading
    assert robot.robot.angles == pytest.approx(bent(j1=-0.5 - math.radians(15), j4=0.2), abs=0.002)
    assert reading[5:9] == pytest.approx([-9.81, 1, 0, 0], abs=0.01)
    robot.link.calibration = robot.emulator.health.wiring
    reading = robot.run(0.2, bent(j1=0.2, j4=0.5))[-1].reading
    assert robot.robot.angles == pytest.approx(bent(j1=0.2, j4=0.5), abs=0.002)
    assert reading[5:9] == pytest.approx([9.81, 0, 1, 0], abs=0.01)


def test_a_dead_rail_shows_only_while_the_servos_are_live(rig):
    robot = rig("dead_rail")
    assert not any(sample.status & Status.LOW_SERVO_RAIL for sample in robot.run(1.0))
    robot.start_again()
    sample = robot.run(0.2)[-1]
    assert sample.status == Status.SERVOS_LIVE | Status.LOW_SERVO_RAIL
    assert sample.current == 0 and robot.robot.angles is None


def test_the_dongle_queues_16_packets_for_a_computer_that_does_not_read(cleanup):
    emulator = cleanup(TappedEmulator())
    port = os.open(emulator.port, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
    for _ in range(3000):
        emulator.step()
    assert len(emulator._dongle._queue) == 16
    parser, packets = FrameParser(TelemetryPacket), []
    while not packets or packets[-1].clock_ms < 30_000:
        packets += parser.feed(os.read(port, 1 << 16))
        emulator.step()
    os.close(port)
    assert parser.damaged == 0 and np.diff([packet.clock_ms for packet in packets]).max() > 1000


def test_weak_and_dead_servos_reach_the_simulator(cleanup):
    def lifted(faults):
        emulator, sim = emulated_robot(faults, seed=1, world="reference")
        poser = Poser(cleanup(LockStepBackend(cleanup(emulator))))
        poser.glide(bent(j6=0.9, j1=0.9))
        poser.hold(0.5)
        return sim.truth().angles[[0, 5]]

    assert (lifted("") > 0.6).all()
    assert tuple(lifted("dead=j1") > 0.2) == (False, True)
    assert tuple(lifted("weak=0.3") > 0.4) == (True, False)
    assert tuple(lifted("weak=j6:0.3") > 0.4) == (True, False)


def test_a_fault_has_the_name_that_the_other_tools_give_it_or_a_shorter_one():
    short = "turned=head_imu:90 upside_down=mid_imu off_centre=j2:9 jam=3 weak=j6:0.5"
    full = "imu_turned=imu_head:90 imu_upside_down=imu_mid centres=j2:9 drain=3 weak_servo=j6:0.5"
    assert health_at(0, parse_faults(short)) == health_at(0, parse_faults(full)) != Health()
    named = {re.match(r"\w+", example)[0] for example in EXAMPLES.split()}
    assert set(FaultKind) - named == {"slow", "unclear"}


def test_faults_are_timed_and_read_as_people_type_them():
    faults = parse_faults("Drop=0.1@2-4, RESTART@3")
    healths = [health_at(time, faults) for time in (1.9, 2, 3.4, 3.5, 4)]
    assert [health.drop for health in healths] == [0, 0.1, 0.1, 0.1, 0]
    assert [health.powered for health in healths] == [True, True, False, True, True]
    assert len(parse_faults(EXAMPLES)) == 18


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("dorp=1", "Choose from: drop"),
        ("drop=5", "from 0 to 1"),
        ("drop=nan", "from 0 to 1"),
        ("dead=j9", "Choose from: j1"),
        ("off_centre=j2", "as in j3:10"),
        ("swapped=j2:j2", "name two joints"),
        ("turned=head_imu:45", "Choose from: 90"),
        ("horn=j2:17", "number of teeth"),
        ("weak=j3", "weak_servo=j3:0.5"),
        ("restart=5", "as in @5"),
        ("unplug@5-2", "from 5"),
        ("=", "write NAME"),
    ],
)
def test_a_mistyped_fault_is_explained(fault, message):
    with pytest.raises(OuroError, match=message):
        parse_faults(fault)


def test_the_emulator_replaces_no_file_with_its_port(tmp_path):
    (path := tmp_path / "mine").write_text("mine")
    with pytest.raises(OuroError, match="exists"):
        TappedEmulator(port=path)
    assert path.read_text() == "mine"
