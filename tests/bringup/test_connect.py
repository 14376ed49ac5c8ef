import math
import os
import pty
import signal
import sys
import time

import numpy as np
import pytest

import ouro_bringup
from hardware.rig import StillRobot
from ouro_core import OuroError, Status
from ouro_core.footprint import footprint
from ouro_core.profile import RobotProfile
from ouro_hardware.calibration import Calibration
from ouro_hardware.store import RobotStore
from ouro_policy import Policy
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC
from support.processes import ROOT, wait_until


@pytest.mark.slow
def test_the_example_goes_there_and_back(start):
    example = start(ROOT / "examples/there_and_back.py", program=[sys.executable])
    assert example.finish() == 0, example.output
    there, back = (float(line.split()[-2]) for line in example.stdout.splitlines())
    assert there == pytest.approx(1.1, abs=0.15) and abs(back) < 0.07


@pytest.mark.slow
def test_the_estimator_alone_takes_it_to_a_true_point_at_a_known_speed():
    speed_errors, misses = [], []
    for seed in range(4, 8):
        sim = SimBackend(seed, "wheel", Conditions(REALISTIC))
        with ouro_bringup.connect(backend=sim) as robot:
            robot.drive(0.5, 1.5)
            for _ in range(50):
                robot.drive(0.5, 0.02)
                speeds = (footprint(body).forward_speed for body in (robot.body, sim.truth()))
                speed_errors.append(np.subtract(*speeds))
            robot.go_to(-0.5)
            misses.append(sim.distance() + 0.5)
    assert np.abs(speed_errors).mean() < 0.05 and np.abs(misses).mean() < 0.08


class OwnRobot(StillRobot):
    """A user's backend on the real clock."""

    is_closed = False

    def now(self):
        return time.perf_counter()

    def receive(self):
        time.sleep(0.01)
        return super().receive()

    def close(self):
        self.is_closed = True


@pytest.mark.realtime
def test_a_backend_of_ones_own_is_driven_gently_between_calls_and_then_closed(monkeypatch):
    monkeypatch.setattr(Policy, "act", lambda *_: np.ones(8))
    with ouro_bringup.connect(backend=(own := OwnRobot())) as robot:
        robot.start("crawl")
        wait_until(lambda: own.angles is not None and np.allclose(own.angles, 0.4 * 0.8), 5)
    assert own.angles is None and own.is_closed


def test_a_simulator_that_is_handed_over_keeps_its_body_and_waits_between_calls():
    ranges = RobotProfile(servo_stall_current_a=0.4).ranges()
    sim = SimBackend(conditions=Conditions(ranges=ranges))
    with ouro_bringup.connect(backend=sim) as robot:
        before = sim.now()
        time.sleep(0.05)
        assert sim.now() == before and robot.design == ranges.design
    with pytest.raises(OuroError, match="backend="), ouro_bringup.connect(sim):
        pass


def test_mistakes_and_stops_raise_with_the_reason_and_the_script_may_go_on():
    with ouro_bringup.connect(heat_budget=2) as robot:
        for call, reason in [
            (lambda: robot.run("roll"), "Run bite first"),
            (lambda: robot.run("fly"), "unknown behavior"),
            (lambda: robot.drive(math.nan, 1), "Give a number"),
            (lambda: robot.drive(0.1, -1), "from 0 up"),
            (lambda: robot.go_to(math.inf), "Give a number"),
            (lambda: robot.run("wave"), "heat budget is spent"),
            (lambda: robot.drive(0.05, 1), "cannot arm"),
        ]:
            with pytest.raises(OuroError, match=reason):
                call()
        robot.wait(0.1)
        assert Status.SERVOS_LIVE not in robot.telemetry.status
    with pytest.raises(OuroError, match="has ended"):
        robot.wait(1)


@pytest.fixture
def port(start, tmp_path):
    Calibration().save(RobotStore(emulated=True).calibration_path)
    emulator = start("emulate", "--port", tmp_path / "dongle", "--start", "wheel")
    wait_until((tmp_path / "dongle").exists, explain=lambda: emulator.output)
    return tmp_path / "dongle"


def is_limp(port):
    with ouro_bringup.connect(port) as robot:
        return Status.SERVOS_LIVE not in robot.telemetry.status


@pytest.mark.slow
@pytest.mark.realtime
def test_a_real_robot_holds_between_calls_and_is_limp_after_an_error(port):
    with pytest.raises(ZeroDivisionError), ouro_bringup.connect(port) as robot:
        robot.run("bite")
        time.sleep(0.6)
        assert Status.SERVOS_LIVE in robot.telemetry.status
        robot.drive(0.3, seconds=2)
        assert robot.position > 0.3
        raise ZeroDivisionError
    assert not robot._supervisor.backend._packet.enable and is_limp(port)


@pytest.mark.slow
def test_sigterm_leaves_the_block(start):
    script = (
        "import ouro_bringup\n"
        "try:\n"
        "    with ouro_bringup.connect(start='wheel', speed=1) as robot:\n"
        "        print('driving', flush=True)\n"
        "        robot.drive(0.1, 600)\n"
        "finally:\n"
        "    print(robot._supervisor.state)"
    )
    running = start("-c", script, program=[sys.executable])
    running.expect("driving")
    assert running.stop(signal.SIGTERM) == 143 and running.stdout.endswith("disabled\n")


@pytest.mark.slow
@pytest.mark.realtime
def test_teleop_drives_a_robot_on_a_port_and_restores_the_terminal(start, port, ouro):
    import termios

    assert "Run it in a terminal" in ouro("teleop")[2]
    keyboard, terminal = pty.openpty()
    before = termios.tcgetattr(terminal)
    teleop = start("teleop", "--port", port, stdin=terminal)
    teleop.expect("brake and quit")
    os.write(keyboard, b"wwwww")
    teleop.expect(r"Speed \+0.25")
    time.sleep(4)
    os.write(keyboard, b"q")
    assert teleop.finish() == 0 and termios.tcgetattr(terminal) == before
    assert float(teleop.expect(r"Ended about (\S+) m").group(1)) > 0.1
    assert "s of hard work left, then 7 min of rest" in teleop.stdout


@pytest.mark.parametrize("seconds", [0.05, 6.0])
def test_a_drive_into_a_wall_raises_that_it_is_blocked_and_the_script_may_back_off(seconds):
    with ouro_bringup.connect(world="wall", start="wheel") as robot:
        with pytest.raises(OuroError, match="drive stopped: blocked"):
            while robot.time < 6:
                robot.drive(0.3, seconds)
        at_the_wall = robot.position
        robot.drive(-0.3, 1.5)
        assert robot.position < at_the_wall - 0.1


def test_a_robot_that_rocks_on_its_side_is_never_driven():
    for seed in range(12):
        with ouro_bringup.connect(start="side", seed=seed) as robot:
            ending = robot.perform("roll", 1, watch=lambda _, robot=robot: robot.angles is not None)
        assert "lies on its side" in str(ending)
