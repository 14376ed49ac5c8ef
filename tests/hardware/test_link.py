import errno
import os
import signal
import sys

import numpy as np
import pytest
import serial

from hardware.rig import POSE, TappedEmulator
from ouro_common.errors import OuroError
from ouro_core.supervisor import State
from ouro_hardware.backend import SerialBackend
from ouro_hardware.emulator.firmware import Firmware
from ouro_hardware.ports import Port, only_dongle
from ouro_hardware.robot_clock import RobotClock
from ouro_hardware.wire import EMULATOR_TAG, TelemetryPacket


@pytest.fixture
def terminal():
    """A port with nothing behind it but the test: its name, and the far end."""
    far, near = os.openpty()
    name = os.ttyname(near)
    os.close(near)
    os.set_blocking(far, False)
    yield name, far
    os.close(far)


def test_boot_text_is_waited_out_with_dtr_and_rts_left_alone(rig):
    robot = rig()
    for _ in range(20):
        assert not robot.link.receive()
    assert robot.link.bytes_at > 0
    robot.link.wait_for_robot()
    assert robot.link.now() < 0.4
    untouched = serial.Serial()
    assert (robot.link._serial.dtr, robot.link._serial.rts) == (untouched.dtr, untouched.rts)


def test_silence_and_bytes_without_frames_are_told_apart(terminal, cleanup):
    name, far = terminal
    link = cleanup(SerialBackend(name))
    with pytest.raises(OuroError, match=r"is silent. Plug in the battery"):
        link.wait_for_robot(0.05)
    os.write(far, b"ouro robot ready\r\n")
    with pytest.raises(OuroError, match=r"bytes but no frames. It may be the robot's own USB port"):
        link.wait_for_robot(0.05)
    with pytest.raises(BlockingIOError):  # nothing is written to a device that is not ours
        os.read(far, 1)


@pytest.mark.parametrize(
    ("faults", "robot_id", "message"),
    [("drop=1", 7, "as a board does when it boots"), ("", 3, "carries robot 7, not robot 3")],
)
def test_a_dongle_without_our_robot_says_so(rig, faults, robot_id, message):
    with pytest.raises(OuroError, match=message):
        rig(faults, robot_id=robot_id).link.wait_for_robot()


def test_a_missing_port_gets_the_list_of_those_that_exist(tmp_path, usb):
    usb.plug(tmp_path / "ttyUSB1")
    with pytest.raises(OuroError, match=r"there is no port .*ttyUSB0. .*ttyUSB1 .*brltty"):
        SerialBackend(str(tmp_path / "ttyUSB0"))
    assert only_dongle().endswith("ttyUSB1")
    usb.plug(tmp_path / "ttyUSB2")
    with pytest.raises(OuroError, match="could be the dongle"):
        only_dongle()


def test_a_forbidden_port_names_the_group_to_join(terminal, monkeypatch):
    def forbid(*_):  # file modes do not stop root, whom CI may run as
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(os, "open", forbid)
    with pytest.raises(OuroError, match=r"no permission .* `sudo usermod -aG \w+ \$USER`"):
        SerialBackend(terminal[0])


def test_a_second_program_makes_the_port_busy_even_if_it_takes_no_lock(terminal, start, cleanup):
    name, _ = terminal
    code = f"import serial, time; s = serial.Serial({name!r}); print('held', flush=True); "
    other = start("-c", code + "time.sleep(90)", program=[sys.executable])
    other.expect("held")
    with pytest.raises(OuroError, match=f"is busy: .* .process {other.process.pid}"):
        SerialBackend(name)
    other.stop(signal.SIGTERM)
    cleanup(SerialBackend(name))
    with pytest.raises(OuroError, match="is busy"):
        SerialBackend(name)


def test_a_plain_file_is_no_port(tmp_path):
    (path := tmp_path / "notes").write_text("mine")
    with pytest.raises(OuroError, match="does not work as a serial port"):
        SerialBackend(str(path))
    assert path.read_text() == "mine"


def test_after_a_drop_out_the_servos_stay_limp_until_enabled_afresh(rig, caplog):
    robot = rig()
    robot.start()
    robot.emulator.inject("unplug@0-0.05")
    assert robot.run(2.0)[-1].time > 3.0
    assert "dropped out" in caplog.messages[0] and "Found the dongle" in caplog.messages[1]
    assert robot.supervisor.state is State.FAULT and robot.robot.angles is None
    robot.start_again()
    robot.run(0.5)
    assert robot.robot.angles == pytest.approx(POSE, abs=0.002)


def test_a_dongle_that_comes_back_is_not_blamed_on_the_baud_rate(rig):
    robot, said = rig(), []
    robot.start()
    robot.emulator.inject("unplug@0-0.3 drop=1@0.3-9")
    for _ in range(60):
        robot.run(0.1)
        said.append(robot.link.explain_silence().partition(".")[0].rpartition("dongle ")[2])
    assert list(dict.fromkeys(said)) == [
        "has dropped out",
        "is back, and is starting",
        "the robot has fallen silent",
    ]


def test_a_port_that_comes_back_with_the_other_kind_of_robot_is_not_driven(rig):
    robot = rig()
    robot.start()
    robot.emulator.inject("unplug@0-0.3")
    robot.run(0.1)
    robot.emulator._dongle.tag = b""
    robot.emulator.wire.clear()
    assert not robot.run(2.0) and not robot.emulator.wire
    assert "now leads to a real robot" in robot.link.explain_silence()


def test_the_emulator_is_known_even_if_its_first_tag_is_cut_off(terminal, cleanup):
    name, far = terminal
    frame = TelemetryPacket(7, 0, 0, 0, (0,) * 13, 7800, 0, 0).frame()
    link = cleanup(SerialBackend(name))
    for byte in frame + EMULATOR_TAG + frame:
        assert link.is_emulated is None
        os.write(far, bytes([byte]))
        link.receive()
    assert link.is_emulated


def test_the_links_figures_forget_what_is_over_five_seconds_old(rig):
    robot = rig("drop=0.8@0-5")
    robot.link.wait_for_robot()
    robot.run(5.0, pose=None)
    robot.emulator.inject("drop=0.5", replacing=True)
    robot.run(5.1, pose=None)
    assert robot.link.stats.loss == pytest.approx(0.5, abs=0.06)


def test_an_adapter_is_found_under_another_name_and_its_twin_is_left_alone(usb, tmp_path, cleanup):
    ours, twin = (cleanup(TappedEmulator(port=tmp_path / name)) for name in ("usb1", "usb0"))
    usb.plug(twin.port)
    usb.plug(ours.port)
    port = Port(ours.port, 921_600, 0.01)
    usb.pop()
    assert port.reopen() is None
    for name in ("usb2", "usb3"):
        usb.plug(cleanup(TappedEmulator(port=tmp_path / name)).port)
    assert port.reopen() is None  # Either could be another board.
    usb.pop()
    assert cleanup(port.reopen()).port == port.name == str(tmp_path / "usb2")


def test_after_the_host_stalls_only_the_newest_frames_are_acted_on(rig):
    robot = rig()
    robot.start()
    for _ in range(300):
        robot.emulator.step()
    samples = robot.supervisor.poll()
    assert len(samples) <= 5 and robot.link.now() - samples[-1].time < 0.02
    assert robot.supervisor.state is State.ARMED


def test_a_clock_and_sequences_that_wrap_are_no_fault(rig):
    robot = rig()
    robot.emulator.firmware = Firmware(clock_ms=2**32 - 2000)
    samples = robot.start() + robot.run(6.0)
    assert robot.supervisor.state is State.ACTIVE and robot.link.stats.loss == 0
    assert np.diff([sample.time for sample in samples]) == pytest.approx(0.01, abs=1e-5)


@pytest.mark.parametrize(
    ("faults", "loss", "round_trip", "complaint"),
    [
        ("", 0, 0.01, None),
        ("drop=0.2", 0.2, 0.01, "telemetry is lost"),
        ("corrupt=0.2", 0.2, 0.01, "telemetry is lost"),
        ("delay=0.06", 0, 0.07, "round trip takes 70 ms"),
    ],
)
def test_the_link_is_measured(rig, faults, loss, round_trip, complaint):
    robot = rig(faults)
    robot.start()
    robot.run(5.0)
    stats = robot.link.stats
    assert stats.loss == pytest.approx(loss, abs=0.05)
    assert stats.round_trip == pytest.approx(round_trip)
    assert complaint in stats.complaint() if complaint else stats.complaint() is None
    assert robot.supervisor.state is State.ACTIVE


@pytest.mark.parametrize("drift", [-1e-4, 1e-4])
def test_times_keep_the_robots_spacing_through_jitter_and_drift(drift):
    clock, random = RobotClock(), np.random.default_rng(0)
    sent = 50 + np.arange(30_000) * 0.01 * (1 + drift)
    arrivals = np.maximum.accumulate(sent + 0.002 + random.exponential(0.004, len(sent)))
    placed = [clock.place([10 * i], arrival)[0] for i, arrival in enumerate(arrivals)]
    times, restarts = np.array(placed).T
    assert not restarts.any() and (times <= arrivals).all()
    assert np.diff(times[100:]) == pytest.approx(0.01, abs=1e-3)
    assert times[100:] - sent[100:] == pytest.approx(0.002, abs=1e-3)


def test_a_restart_is_seen_even_if_the_clock_comes_back_later_than_it_left():
    clock = RobotClock()
    clock.place([900], 10.0)
    placed = [clock.place([1000 + 10 * i], 20.0 + 0.01 * i)[0] for i in range(150)]
    assert sum(restarted for _, restarted in placed) == 1
    assert placed[-1][0] == pytest.approx(21.49)


def test_closing_says_limp_several_times_since_the_radio_never_retries(rig):
    robot = rig()
    robot.start()
    robot.supervisor.close()
    robot.emulator.step()
    assert [packet.enable for _, packet in robot.emulator.wire[-4:]] == [False] * 4
    assert robot.robot.angles is None
