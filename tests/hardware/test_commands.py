import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ouro_bringup.cli import main
from ouro_bringup.cli.robot import calibrate, real_robot
from ouro_common.files import write_file
from ouro_core.profile import RobotProfile
from ouro_hardware import opening
from ouro_hardware.calibration import Calibration
from ouro_hardware.faults import FaultKind
from ouro_hardware.store import RobotStore
from ouro_report.assembly.findings import AssemblyDiagnosis, Mistake
from support.disks import full_disk
from support.processes import ROOT, wait_until

WITHOUT_ROS = (
    sys.executable,
    "-c",
    "import sys; sys.modules['rclpy'] = None; from ouro_bringup.cli import main; sys.exit(main())",
)


DEFAULTS = "--calibration", "defaults"
EMULATED = RobotStore(emulated=True)


@pytest.mark.slow
@pytest.mark.realtime
def test_the_doctor_finds_the_emulators_dongle_and_sees_a_typed_fault(start, ouro, usb, tmp_path):
    emulator = start("emulate", "--port", tmp_path / "dongle", stdin=subprocess.PIPE, bufsize=0)
    emulator.expect("Type a fault")
    emulator.process.stdin.write(b"sensor=head_imu\nnonsense\n")
    emulator.expect("unknown fault 'nonsense'")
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


def test_with_several_likely_ports_the_doctor_opens_none_unasked(ouro, usb, monkeypatch):
    monkeypatch.setattr(opening, "SerialBackend", None)
    usb.plug("ttyUSB0")
    usb.plug("ttyUSB1")
    code, output, _ = ouro("doctor")
    assert code == 1 and "any of ttyUSB0, ttyUSB1 could be the dongle" in output


def test_in_a_terminal_the_doctor_asks_which_port_is_the_dongle(ouro, usb, hurried, answers):
    other, ours = sorted((hurried(), hurried()), key=lambda emulator: emulator.port)
    usb.plug(other.port)
    usb.plug(ours.port)
    answers += ["3", "2"]
    code, output, _ = ouro("doctor")
    assert code == 0 and f"2  {ours.port} (CP2102)" in answers.questions[0] and not answers
    assert ours.was_driven and other.now() == 0
    assert f"Next: run `ouro calibrate {ours.port} --auto`" in output


@pytest.mark.parametrize(
    ("file", "subject"), [("calibration", "calibration"), ("gain", "settings")]
)
def test_the_doctor_names_a_broken_file_and_still_tests_the_sensors(ouro, hurried, file, subject):
    write_file(EMULATED.folder / f"{file}.json", "{")
    emulator = hurried()
    code, output, _ = ouro("doctor", emulator.port, "--json")
    checks = {check["subject"]: check for check in json.loads(output)["checks"]}
    assert code == 1 and f"{file}.json" in checks[subject]["text"]
    assert checks["mid IMU"]["verdict"] == "ok" and not emulator.was_driven


@pytest.mark.slow
def test_calibrate_corrects_a_direction_that_the_user_got_wrong(build, ouro, monkeypatch):
    port = build("reversed=j1 imu_turned=imu_head:180")
    monkeypatch.setattr(real_robot, "ask", lambda question: "y" if "[y/n]" in question else "")
    code, output, _ = ouro("calibrate", port)
    assert code == 0 and "The head IMU is turned by 180° about its z axis. Corrected." in output
    turns = {"imu_head": 180, "imu_mid": 0}
    assert EMULATED.calibration() == Calibration(sign=(-1, *[1] * 7), imu_turn_deg=turns)
    monkeypatch.setattr(real_robot, "ask", lambda question: "n")
    code, _, errors = ouro("calibrate", port)
    assert code == 1 and "--force" in errors


def test_auto_corrects_the_wiring_unasked_but_no_centre_without_a_terminal(build, ouro):
    Calibration(centre_us=[1505] * 8).save(EMULATED.calibration_path)
    before = EMULATED.calibration_path.read_bytes()
    port = build("imu_turned=imu_mid:90 swapped=j2:j6 reversed=j3 horn=j5:1")
    code, output, errors = ouro("calibrate", port, "--auto", "--json")
    outcome = json.loads(output)
    assert code == 1 and "XT30" in errors and "No centre was moved" in outcome["warnings"][0]
    assert errors.count("s of hard work left, then 7 min of rest") == 1
    assert outcome.keys() == {
        *Calibration.model_fields,
        "passed",
        "findings",
        "strength",
        "warnings",
    }
    assert [(each["kind"], each["subject"], each["corrected"]) for each in outcome["findings"]] == [
        ("imu_turned", "imu_mid", True),
        ("swapped", "j2, j6", True),
        ("reversed", "j3", True),
        ("horn", "j5", False),
    ]
    stored = EMULATED.calibration()
    assert outcome["channel"] == [1, 6, 3, 4, 5, 2, 7, 8] == list(stored.channel)
    assert stored.centre_us == (1505,) * 8 and stored.imu_turn_deg["imu_mid"] == 90
    assert (EMULATED.folder / "calibration.before.json").read_bytes() == before
    assert outcome["strength"] == list(EMULATED.profile().strength)


REWIRED = Calibration().with_sign(2, -1)
RECENTRED = REWIRED.with_centre(4, 1320)


@pytest.fixture
def diagnosed(hurried, monkeypatch):
    """A port whose robot is found to have a reversed servo and a horn out, with no motion."""
    mistakes = [
        Mistake(FaultKind.REVERSED, "j3", "j3 turns the wrong way."),
        Mistake(FaultKind.HORN, "j5", "j5 stands 16° too far toward the back."),
    ]
    diagnosis = AssemblyDiagnosis(mistakes, RECENTRED, REWIRED, RobotProfile(strength=[0.7] * 8))
    monkeypatch.setattr(calibrate, "diagnose", lambda *_: diagnosis)
    return lambda **options: hurried(**options).port


@pytest.mark.parametrize(
    ("answer", "code", "stored"),
    [("y", 0, RECENTRED), ("n", 1, REWIRED), (KeyboardInterrupt(), 130, REWIRED)],
)
def test_auto_asks_before_it_moves_a_centre(diagnosed, ouro, answers, answer, code, stored):
    answers.append(answer)
    assert ouro("calibrate", diagnosed(), "--auto")[0] == code
    assert "j5 stands 16°" in answers.questions[0] and EMULATED.calibration() == stored


def test_the_advice_without_a_terminal_moves_the_centres_and_forgets_their_offsets(diagnosed, ouro):
    RobotProfile(offset_rad=[0.3] * 8, magnet_n=1.5).save(EMULATED.profile_path)
    _, output, errors = ouro("calibrate", diagnosed(), "--auto")
    assert "Strength: 70% of the rated torque" in output and "1.4 times the current" in errors
    assert EMULATED.profile().offset_rad
    assert ouro(*shlex.split(output.split("`")[1])[1:])[0] == 0
    assert EMULATED.calibration() == RECENTRED
    assert EMULATED.profile() == RobotProfile(strength=[0.7] * 8, magnet_n=1.5)


def test_check_changes_nothing(diagnosed, ouro):
    code, output, _ = ouro("calibrate", diagnosed(), "--check", "--json")
    outcome = json.loads(output)
    assert code == 1 and outcome["sign"] == [1] * 8 and not EMULATED.folder.exists()
    assert [each["corrected"] for each in outcome["findings"]] == [False, False]


@pytest.mark.parametrize("old", [None, Calibration()])
def test_on_a_full_disk_auto_shows_all_that_it_found(diagnosed, tmp_path, capsys, old):
    if old:
        old.save(EMULATED.calibration_path)
    port = diagnosed()
    with full_disk(20):
        code = main(["calibrate", port, "--auto", "--move-centres"])
    errors = capsys.readouterr().err
    assert code == 1 and "j3 turns the wrong way" in errors and EMULATED.calibration() == old
    (tmp_path / "copied.json").write_text(errors[errors.index("{") : errors.rindex("}") + 1])
    advised = shlex.split(errors.split("`")[1].replace("FILE", str(tmp_path / "copied.json")))
    assert main(advised[1:]) == 0 and EMULATED.calibration() == RECENTRED


def test_auto_replaces_no_file_that_another_program_wrote(diagnosed, ouro, tmp_path):
    (out := tmp_path / "theirs.json").write_text(text := json.dumps(dict(Calibration())))
    code, _, errors = ouro("calibrate", diagnosed(), "--auto", "--out", out)
    assert code == 1 and "--force" in errors and out.read_text() == text


def test_auto_saves_nothing_when_the_evidence_is_unclear(hurried, ouro, tmp_path):
    port, out = hurried("upside_down=head_imu upside_down=mid_imu").port, tmp_path / "mine.json"
    code, output, errors = ouro("calibrate", port, "--auto", "--out", out)
    assert code == 1 and "Both IMUs are upside down" in output and "Nothing was saved" in errors
    assert not out.exists()


@pytest.mark.realtime
def test_an_interrupted_calibration_goes_limp_and_keeps_a_draft(serve, start):
    emulator = serve()
    run = start("calibrate", emulator.port, stdin=subprocess.PIPE, bufsize=0)
    run.process.stdin.write(b"++\r\n")
    run.expect("j1 is at 1550")
    assert run.stop() == 130 and "Traceback" not in run.output
    run.process.stdin.close()
    wait_until(lambda: not emulator.driven)
    draft = EMULATED.folder / "calibration.draft.json"
    assert str(draft) in run.output and Calibration.load(draft).centre_us[0] == 1550
    assert EMULATED.calibration() is None


@pytest.mark.slow
def test_sysid_adds_to_the_stored_profile_and_leaves_a_copy(build, ouro, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = RobotProfile(
        servo_stall_current_a=0.75,
        latency_s=0.02,
        strength=[0.9] * 8,
        uncertainty={"latency_s": 0.5, "strength": [0.1] * 8},
    )
    known.save(EMULATED.profile_path)
    weights = "--magnet-grams", 150, "--link-grams", 33
    code, output, _ = ouro("sysid", build("delay=0.1 weak=0.7"), *weights, *DEFAULTS, "--json")
    profile = EMULATED.profile()
    assert code == 0 and json.loads(output)["latency_steps"] in (6, 7, 8)
    assert (profile.magnet_n, profile.link_mass_kg) == pytest.approx((1.47, 0.033), rel=0.01)
    assert profile.servo_stall_current_a == 0.75 and profile.uncertainty.latency_s is None
    assert 0.55 < np.mean(profile.strength) < 0.8 and "rated strength" in output
    assert max(profile.uncertainty.strength) < 0.15
    assert RobotProfile.load(tmp_path / "robot.json") == profile
    assert profile.ranges().latency_steps[0] >= 5 and not RobotStore().folder.exists()


@pytest.mark.parametrize(("key", "is_kept"), [("servo_torque_nm", False), ("magnet_n", True)])
def test_a_strength_is_forgotten_with_the_kind_of_servo(ouro, tmp_path, key, is_kept):
    RobotProfile(strength=[0.7] * 8).save(EMULATED.profile_path)
    RobotProfile(**{key: 0.3}).save(tmp_path / "new.json")
    assert ouro("sysid", "--emulated", "--import", tmp_path / "new.json")[0] == 0
    assert bool(EMULATED.profile().strength) == is_kept


def test_the_next_command_is_quoted_and_reaches_the_same_robot(diagnosed, ouro, tmp_path):
    port, file = diagnosed(port=tmp_path / "my dongle", robot_id=9), tmp_path / "Jo's $1.json"
    code, output, _ = ouro(
        "calibrate", port, "--auto", "--move-centres", "--out", file, "--robot-id", 9
    )
    words = ["ouro", "sysid", port, "--calibration", str(file), "--robot-id", "9"]
    assert code == 0 and shlex.split(output.split("`")[1]) == words


def test_run_rolls_the_simulator_where_there_is_no_ros(start, tmp_path):
    arguments = "run roll --duration 3 --speed 0 --json --log roll.npz"
    run = start(*arguments.split(), program=WITHOUT_ROS)
    assert run.finish() == 0, run.output
    figures, log = json.loads(run.stdout), np.load(tmp_path / "roll.npz")
    assert figures["distance"] > 1.0 and figures["latched"] and figures["duration"] == 3
    assert log["current"].mean() == pytest.approx(figures["current_mean"])
    assert log["angles"].shape == (len(log["time"]), 8) and log["version"] == 1


def test_run_stops_on_a_fault_says_why_and_keeps_its_log(build, ouro, tmp_path):
    port, path = build("sensor=head_imu@1", start="wheel"), tmp_path / "roll.csv"
    code, _, errors = ouro("run", "roll", "--port", port, "--log", path, *DEFAULTS)
    assert code == 1 and "at gain 0.4" in errors and "roll stopped: the head IMU" in errors
    log = np.genfromtxt(path, delimiter=",", names=True)
    assert log["mid_gyro_y"].any() and np.isfinite(log["j1"][-2]) and np.isnan(log["j1"][-1])


def test_run_fails_on_a_dead_rail_and_says_to_unplug(hurried, ouro):
    code, _, errors = ouro("run", "wave", "--port", hurried("dead_rail").port, *DEFAULTS)
    assert code == 1 and "servo rail" in errors.splitlines()[-1] and "XT30" in errors


@pytest.mark.slow
def test_the_emulator_shows_its_robot_in_a_browser(start, page):
    emulator = start("emulate", "--viewer", "web")
    emulator.expect("Type a fault")
    page.goto(emulator.expect(r"open (http\S+)")[1])
    page.get_by_text("Ctrl-C in the terminal").wait_for()
    assert emulator.stop() == 0 and Path(emulator.stdout.strip()).name == "dongle"


@pytest.mark.realtime
@pytest.mark.parametrize(
    "how", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)]
)
def test_a_signal_ends_a_run_limp_and_without_a_traceback(serve, start, how):
    emulator = serve()
    run = start("run", "wave", "--port", emulator.port, *DEFAULTS, program=WITHOUT_ROS)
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
        ("run roll --velocity 0.1 --speed 0", "velocity"),
        ("sysid", "found no dongle"),
        ("sysid --emulated", "name the port"),
        ("calibrate --check --move-centres", "goes with --auto"),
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
