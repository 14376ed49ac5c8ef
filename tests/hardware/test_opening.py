"""Every way to a robot on a port finds the same calibration, profile, gain and heat."""

import json
import shlex
import sys
from contextlib import closing
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from hardware.rig import StillRobot
from ouro_bringup import connect
from ouro_common.errors import OuroError
from ouro_common.files import write_file
from ouro_core.backend import CURRENT
from ouro_core.profile import RobotProfile, Uncertainty
from ouro_core.supervisor import State, Supervisor
from ouro_hardware.calibration import Calibration
from ouro_hardware.opening import open_robot
from ouro_hardware.store import RobotStore
from ouro_policy import Policy
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC, Battery

REAL = RobotStore()
EMULATED = RobotStore(emulated=True)


@pytest.fixture
def status(ouro):
    return lambda *arguments: json.loads(ouro("status", *arguments, "--json")[1])


@pytest.fixture(params=["run", "connect", "gymnasium"])
def crawl(request, ouro, monkeypatch):
    """Crawls for a second by one of the entry points, with every action at its limit."""
    monkeypatch.setattr(Policy, "act", lambda *_: np.ones(8))

    def by_command(port, **options):
        words = [f"--{name}={value}" for name, value in options.items()]
        code, _, errors = ouro("run", "crawl", "--port", port, "--duration", 1, *words)
        if code:
            raise OuroError(errors)

    def by_script(port, **options):
        with connect(port, **options) as robot:
            robot.run("crawl", 1)

    def by_environment(port, **options):
        name = "ouro_bringup.robot_env:OuroRobot-v0"
        with closing(gymnasium.make(name, port=port, task="crawl", **options)) as env:
            env.reset()
            for _ in range(25):
                env.step(np.ones(8, np.float32))

    return {"run": by_command, "connect": by_script, "gymnasium": by_environment}[request.param]


def widest(emulator):
    pulses = [packet.pulses for _, packet in emulator.wire if packet.enable]
    emulator.wire.clear()
    return max(Calibration().angles(each).max() for each in pulses)


def test_the_gain_is_gentle_until_its_owner_stores_another(hurried, crawl, ouro):
    Calibration().save(REAL.calibration_path)
    robot = hurried(real=True)
    crawl(robot.port)
    assert widest(robot) == pytest.approx(0.32, abs=0.002)
    assert ouro("gain", 0.75)[0] == 0
    crawl(robot.port, gain=1)
    assert widest(robot) == pytest.approx(0.8, abs=0.002)
    crawl(robot.port)
    assert widest(robot) == pytest.approx(0.6, abs=0.002)


@pytest.mark.parametrize("real", [True, False])
def test_an_uncalibrated_robot_refuses_to_move_and_names_the_cure(hurried, crawl, real):
    Calibration().save(RobotStore(emulated=real).calibration_path)  # The other kind's is no use.
    robot = hurried("reversed=j3", real=real)
    with pytest.raises(OuroError, match=f"no calibration.* `ouro calibrate {robot.port} --auto`"):
        crawl(robot.port)
    assert not robot.was_driven
    crawl(robot.port, calibration="defaults")
    assert robot.was_driven


def test_sysid_refuses_an_uncalibrated_robot_too(hurried, ouro, tmp_path):
    robot = hurried(robot_id=9)
    code, _, errors = ouro("sysid", robot.port, "--robot-id", 9, "--out", tmp_path / "robot.json")
    words = ["ouro", "calibrate", robot.port, "--auto", "--robot-id", "9"]
    assert code == 1 and shlex.split(errors.split("`")[1]) == words and not robot.was_driven


def test_the_stored_profile_sets_the_limits_with_no_option(hurried, ouro, tmp_path):
    RobotProfile(servo_stall_current_a=0.4).save(tmp_path / "small.json")
    assert ouro("sysid", "--import", tmp_path / "small.json")[0] == 0
    RobotProfile(latency_s=0.04).save(tmp_path / "other.json")
    stalled = StillRobot()
    stalled.reading[CURRENT] = 0.48
    port = hurried(backend=stalled, real=True).port
    with closing(open_robot(port, calibration="defaults", robot=tmp_path / "other.json")) as robot:
        assert robot.info.profile == RobotProfile(servo_stall_current_a=0.4, latency_s=0.04)
        supervisor = Supervisor(robot.link, robot.rules)
        supervisor.enable_when_heard()
        while supervisor.state is not State.FAULT and robot.link.now() < 130:
            supervisor.poll()
    assert "heat budget" in supervisor.reason and robot.link.now() == pytest.approx(120, abs=1)


def test_profiles_merge_joint_by_joint_and_mass_by_mass():
    old = RobotProfile(
        strength=[1.0] * 8, mass_kg={"s1": 0.03}, uncertainty={"strength": [0.1] * 8}, friction=1
    )
    merged = old.merged(RobotProfile(strength=[0.5, *[None] * 7], mass_kg={"battery": 0.05}))
    assert merged == RobotProfile(
        strength=[0.5, *[1.0] * 7],
        mass_kg={"s1": 0.03, "battery": 0.05},
        uncertainty=Uncertainty(strength=[None, *[0.1] * 7]),
        friction=1,
    )


def test_nothing_done_to_the_emulator_reaches_the_real_robot(hurried, ouro, tmp_path, status):
    (link := tmp_path / "ttyUSB0").symlink_to(hurried("drain=1").port)
    RobotProfile(friction=1).save(tmp_path / "profile.json")
    for command in (
        ("calibrate", link, "--import", "defaults"),
        ("sysid", link, "--import", tmp_path / "profile.json"),
        ("gain", 1, link),
        ("doctor", link),
        ("run", "wave", "--duration", 2, "--port", link),
    ):
        ouro(*command)
    stored = {path.name for path in EMULATED.folder.iterdir()}
    assert stored == {"calibration.json", "profile.json", "gain.json", "heat.json"}
    assert not REAL.folder.exists()
    assert status(link)["gain"] == status("--emulated")["gain"] == 1 and status()["gain"] == 0.4


@pytest.mark.realtime
def test_the_emulator_is_known_through_a_relay(serve, start, status):
    relay = (
        "import os, serial, sys, tty\n"
        "far, near = os.openpty(); tty.setraw(near); print(os.ttyname(near), flush=True)\n"
        "os.close(near); source = serial.Serial(sys.argv[1])\n"
        "while True: os.write(far, source.read(7))"
    )
    relayed = start("-c", relay, serve().port, program=[sys.executable]).expect(r"/dev/\S+")[0]
    assert status(relayed)["emulated"]


def test_emulated_is_refused_for_a_real_robots_port(hurried, ouro):
    code, _, errors = ouro("gain", 1, hurried(real=True).port, "--emulated")
    assert code == 1 and "leads to a real robot" in errors and REAL.gain() == 0.4


@pytest.mark.parametrize(
    "text", ['{"version": 1, "gain": 4}', '{"version": 2, "gain": 1}', '{"version": 1}', "0.8", ""]
)
def test_a_broken_stored_gain_is_refused_and_can_be_replaced(hurried, ouro, text):
    write_file(REAL.gain_path, text)
    with pytest.raises(OuroError, match=r"gain\.json"):
        open_robot(hurried(real=True).port)
    assert ouro("gain", 0.5)[0] == 0 and REAL.gain() == 0.5


def test_status_of_a_new_robot_opens_no_port_and_says_what_to_do(ouro, status, usb, hurried):
    usb.plug((robot := hurried(real=True)).port)
    assert status() == {
        "robot_id": 7,
        "emulated": False,
        "folder": str(REAL.folder),
        "calibration": None,
        "profile": None,
        "gain": 0.4,
        "current_limit": 3.1,
        "heat_share": 0,
        "seconds_left": pytest.approx(120),
        "rest_seconds": 0,
        "warnings": [],
    }
    assert "`ouro calibrate --auto`" in ouro("status")[1] and robot.now() == 0


def test_the_robot_works_for_as_long_as_status_says_across_programs(hurried, ouro, status):
    port, budget = hurried("drain=1", real=True).port, ("--heat-budget", 8)
    command = "run", "wave", "--port", port, "--calibration", "defaults", *budget, "--json"
    assert ouro(*command, "--duration", 3)[0] == 0
    warm = status(*budget)
    assert 3 / 8 <= warm["heat_share"] <= 4.1 / 8 and 3.9 <= warm["seconds_left"] <= 5
    code, output, errors = ouro(*command)
    assert code == 1 and "heat budget is spent" in errors
    assert json.loads(output)["duration"] == pytest.approx(warm["seconds_left"], abs=0.15)
    hot = status(*budget)
    assert hot["seconds_left"] == 0 and hot["rest_seconds"] > 400
    assert "must rest for" in ouro("status", *budget)[1]
    assert status("--robot-id", 8)["heat_share"] == 0


@pytest.mark.parametrize("charge", [0.1, 0.3, 0.6, 1.0])
def test_status_reads_the_packs_charge_with_the_servos_limp(hurried, status, charge):
    world = replace(REALISTIC, battery=Battery(charge=charge))
    robot = hurried(backend=SimBackend(0, "flat", Conditions(world)))
    assert status(robot.port)["battery_share"] == pytest.approx(charge, abs=0.03)
    assert not robot.was_driven


@pytest.mark.parametrize(("volts", "share", "text"), [(0, None, "bench"), (6.5, 0, "XT30")])
def test_status_tells_a_bench_supply_from_a_flat_pack(hurried, ouro, status, volts, share, text):
    port = hurried(f"battery={volts}").port
    assert status(port)["battery_share"] == share and text in ouro("status", port)[1]
