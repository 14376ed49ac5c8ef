import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ouro_bringup.cli.robot import real_robot
from ouro_core.profile import RobotProfile
from ouro_hardware.calibration import Calibration, find_calibration, stored_path
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from support.processes import ROOT, wait_until

WITHOUT_ROS = (
    sys.executable,
    "-c",
    "import sys; sys.modules['rclpy'] = None; from ouro_bringup.cli import main; sys.exit(main())",
)


@pytest.fixture
def hurried(monkeypatch, cleanup):
    """Puts the commands in lock-step with an emulated build. Returns its port."""

    def connect(faults="", **options):
        emulator = cleanup(emulated_robot(faults, seed=510, **options)[0])

        def backend(port, baud, robot_id, calibration, report):
            assert port == emulator.port
            return LockStepBackend(emulator, robot_id=robot_id, calibration=calibration)

        monkeypatch.setattr(real_robot, "SerialBackend", backend)
        return emulator.port

    return connect


def test_the_doctor_finds_the_emulators_dongle_and_sees_a_typed_fault(start, ouro, usb, tmp_path):
    emulator = start("emulate", "--port", tmp_path / "dongle", stdin=subprocess.PIPE, bufsize=0)
    emulator.expect("(?s)replaces that robot's calibration.*Type a fault")
    emulator.process.stdin.write(b"sensor=head_imu\nnonsense\n")
    emulator.expect("unknown fault 'nonsense'")
    usb.plug(tmp_path / "absent")
    usb.plug(tmp_path / "dongle")
    code, output, _ = ouro("doctor", "--json")
    report = json.loads(output)
    verdicts = {check["subject"]: check["verdict"] for check in report["checks"]}
    assert code == 1 and report["port"] == emulator.stdout.strip() and report["round_trip"] > 0
    assert [verdicts[s] for s in ("head IMU", "mid IMU", "calibration")] == [
        "failed",
        "ok",
        "warning",
    ]
    assert emulator.stop() == 0 and not (tmp_path / "dongle").is_symlink()
    emulator.process.stdin.close()


def test_the_doctor_says_what_to_do_without_a_dongle(ouro):
    code, output, _ = ouro("doctor")
    assert code == 1 and "Plug the dongle in" in output


def test_calibrate_corrects_a_direction_that_the_user_got_wrong(hurried, ouro, monkeypatch):
    port = hurried("reversed=j1")
    monkeypatch.setattr(real_robot, "ask", lambda question: "y" if "[y/n]" in question else "")
    code, output, _ = ouro("calibrate", port, "--json")
    assert code == 0 and json.loads(output)["passed"]
    assert Calibration.load(stored_path(7)).sign == (-1, *[1] * 7)
    code, _, errors = ouro("calibrate", port)
    assert code == 1 and "--force" in errors


def test_calibrate_blames_no_servo_for_an_imu_that_is_on_backward(hurried, ouro, monkeypatch):
    monkeypatch.setattr(real_robot, "ask", lambda question: "y" if "[y/n]" in question else "")
    code, output, _ = ouro("calibrate", hurried("turned=head_imu:180"))
    assert code == 0 and "The head IMU is turned by 180° about its z axis. Corrected." in output
    assert find_calibration(7) == Calibration(imu_turn_deg={"imu_head": 180, "imu_mid": 0})


def test_check_only_names_what_auto_then_corrects_unasked(hurried, ouro, monkeypatch):
    monkeypatch.delattr(real_robot, "ask")
    Calibration(centre_us=[1505] * 8).save(stored_path(7))
    before, faults = stored_path(7).read_bytes(), "turned=mid_imu:90 swapped=j2:j6 reversed=j3"
    code, output, _ = ouro("calibrate", hurried(faults), "--check", "--json")
    checked = json.loads(output)
    assert code == 1 and checked["reversed"] == ["j3"] and checked["sign"] == [1] * 8
    assert stored_path(7).read_bytes() == before

    code, output, errors = ouro("calibrate", hurried(faults), "--auto", "--json")
    outcome = json.loads(output)
    assert code == 0 and "XT30" in errors
    assert [(each["kind"], each["subject"], each["corrected"]) for each in outcome["findings"]] == [
        ("imu_turned", "imu_mid", True),
        ("swapped", "j2, j6", True),
        ("reversed", "j3", True),
    ]
    assert outcome["channel"] == [1, 6, 3, 4, 5, 2, 7, 8] == list(find_calibration(7).channel)
    assert outcome["imu_turn_deg"] == {"imu_head": 0, "imu_mid": 90}
    assert stored_path(7).with_name("calibration.before.json").read_bytes() == before


def test_auto_saves_nothing_when_the_evidence_is_unclear(hurried, ouro, tmp_path):
    port, out = hurried("upside_down=head_imu upside_down=mid_imu"), tmp_path / "mine.json"
    code, output, errors = ouro("calibrate", port, "--auto", "--out", out)
    assert code == 1 and "Both IMUs are upside down" in output and "Nothing was saved" in errors
    assert not out.exists()


def test_an_interrupted_calibration_goes_limp_and_keeps_a_draft(serve, start):
    emulator = serve()
    run = start("calibrate", emulator.port, stdin=subprocess.PIPE, bufsize=0)
    run.process.stdin.write(b"++\r\n")
    run.expect("j1 is at 1550")
    assert run.stop() == 130 and "Traceback" not in run.output
    run.process.stdin.close()
    wait_until(lambda: not emulator.driven)
    draft = stored_path(7).with_name("calibration.draft.json")
    assert str(draft) in run.output and Calibration.load(draft).centre_us[0] == 1550
    assert not stored_path(7).exists()


def test_sysid_writes_a_profile_that_the_simulator_takes(hurried, ouro, tmp_path):
    out = tmp_path / "robot.json"
    command = "sysid", hurried("delay=0.1"), "--magnet-grams", 150, "--link-grams", 33, "--out", out
    code, output, _ = ouro(*command, "--json")
    profile = RobotProfile.load(out)
    assert code == 0 and json.loads(output)["latency_steps"] in (6, 7, 8)
    assert (profile.magnet_n, profile.link_mass_kg) == pytest.approx((1.47, 0.033), rel=0.01)
    emulator, sim = emulated_robot(robot=out)
    emulator.close()
    assert sim.build.latency_steps >= 5
    code, _, errors = ouro(*command)
    assert code == 1 and "--force" in errors


def test_the_next_command_is_quoted_and_reaches_the_same_robot(hurried, ouro, tmp_path):
    port, file = hurried(port=tmp_path / "my dongle", robot_id=9), tmp_path / "Jo's $1.json"
    Calibration().save(file)
    code, output, _ = ouro("calibrate", port, "--check", "--calibration", file, "--robot-id", 9)
    words = ["ouro", "sysid", port, "--calibration", str(file), "--robot-id", "9"]
    assert code == 0 and shlex.split(output.split("`")[1]) == words


def test_run_rolls_the_simulator_where_there_is_no_ros(start, tmp_path):
    arguments = "run roll --duration 3 --speed 0 --json --log roll.npz"
    run = start(*arguments.split(), program=WITHOUT_ROS)
    assert run.finish() == 0, run.output
    figures, log = json.loads(run.stdout), np.load(tmp_path / "roll.npz")
    assert figures["distance"] > 0.5 and figures["latched"] and figures["duration"] == 3
    assert log["current"].mean() == pytest.approx(figures["current_mean"])
    assert log["angles"].shape == (len(log["time"]), 8) and log["version"] == 1


def test_run_stops_on_a_fault_says_why_and_keeps_its_log(hurried, ouro, tmp_path):
    port, path = hurried("sensor=head_imu@1", start="wheel"), tmp_path / "roll.csv"
    code, _, errors = ouro("run", "roll", "--port", port, "--log", path)
    assert code == 1 and "at gain 0.4" in errors and "roll stopped: the head IMU" in errors
    log = np.genfromtxt(path, delimiter=",", names=True)
    assert log["mid_gyro_y"].any() and np.isfinite(log["j1"][-2]) and np.isnan(log["j1"][-1])


def test_run_fails_on_a_dead_rail_and_says_to_unplug(hurried, ouro):
    code, _, errors = ouro("run", "wave", "--port", hurried("dead_rail"), "--duration", 2)
    assert code == 1 and "servo rail" in errors.splitlines()[-1] and "XT30" in errors


def test_a_restarted_program_finds_the_servos_still_hot(hurried, ouro):
    command = "run", "wave", "--duration", 3, "--heat-budget", 5, "--port"
    assert ouro(*command, hurried())[0] == 0
    code, _, errors = ouro(*command, hurried())
    assert code == 1 and "heat budget is spent" in errors
    assert ouro(*command, hurried(robot_id=8), "--robot-id", 8)[0] == 0


def test_the_emulator_shows_its_robot_in_a_browser(start, page):
    emulator = start("emulate", "--viewer", "web")
    emulator.expect("Type a fault")
    page.goto(emulator.expect(r"open (http\S+)")[1])
    page.get_by_text("Ctrl-C in the terminal").wait_for()
    assert emulator.stop() == 0 and Path(emulator.stdout.strip()).name == "dongle"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_run_limp_and_without_a_traceback(serve, start, how):
    emulator = serve()
    run = start("run", "wave", "--port", emulator.port, program=WITHOUT_ROS)
    wait_until(lambda: emulator.driven, explain=lambda: run.output)
    run.stop(how)
    assert "After" in run.stdout and "Traceback" not in run.output
    wait_until(lambda: not emulator.driven)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run fly", "Choose from: roll"),
        ("run roll --start flat --speed 0", "Run bite first"),
        ("run roll --log roll.txt", ".npz or .csv"),
        ("run roll --log mine.csv", "--force"),
        ("run roll --log mine.csv/roll.csv", "cannot write"),
        ("run roll --port ttyUSB0 --calibration mine.csv", "not valid JSON"),
        ("sysid", "found no dongle"),
        ("emulate --fault dead", "unknown joint"),
    ],
)
def test_a_mistake_gets_one_message(ouro, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("mine")
    code, _, errors = ouro(*arguments.split())
    assert code == 1 and message in errors.splitlines()[-1]
    assert (tmp_path / "mine.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("has_ros", "command"),
    [
        ("yes", "ouro launch sim_roll behavior:=open duration:=2 --json"),
        ("", "ouro run open --viewer=web --duration=2 --json"),
    ],
)
def test_make_run_falls_back_to_ouro_run_without_ros(start, has_ros, command):
    settings = f"HAS_ROS={has_ros}", "ARGS=behavior:=open duration:=2 --json"
    run = start("--dry-run", "-C", ROOT, "run", *settings, program=["make"])
    assert run.finish() == 0 and command in run.stdout
