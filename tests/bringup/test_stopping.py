"""Real processes are stopped, frozen and killed. None may move the robot again by itself."""

import os
import pty
import random
import select
import shlex
import signal
import subprocess
import sys
import termios
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from geometry_msgs.msg import PointStamped

from hardware.rig import Served, TappedEmulator
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_message, stamp
from support.graphs import Launched, frozen, goal, twist
from support.processes import OURO, ROOT, needed_program, wait_until

pytestmark = pytest.mark.realtime


@pytest.fixture
def emulator():
    with closing(Served(TappedEmulator())) as served:
        yield served.emulator


def stays_limp(emulator, seconds):
    seen = len(emulator.wire)
    time.sleep(seconds)
    return not any(packet.enable for _, packet in emulator.wire[seen:])


def test_a_frozen_script_gets_an_error_and_only_its_next_call_drives(start, emulator):
    script = f"""
import sys, ouro_bringup, ouro_core
with ouro_bringup.connect({str(emulator.port)!r}, calibration="defaults") as robot:
    try:
        robot.drive(0.2, 600)
    except ouro_core.OuroError as error:
        print(error, flush=True)
    input()
    robot.drive(0.2, 600)
"""
    running = start("-c", script, program=[sys.executable], stdin=subprocess.PIPE)
    wait_until(lambda: emulator.driven, explain=lambda: running.output)
    with frozen(running.process.pid):
        time.sleep(1)
        seen = len(emulator.wire)
    running.expect("drive stopped: .*program was paused")
    time.sleep(0.5)
    assert sum(packet.enable for _, packet in emulator.wire[seen:]) <= 1  # One may be under way.
    with running.process.stdin as keyboard:
        keyboard.write(b"\n")
    wait_until(lambda: emulator.driven, explain=lambda: running.output)


class Shell:
    """An interactive bash on a pseudo-terminal, with job control."""

    def __init__(self):
        self._keyboard, self.terminal = pty.openpty()
        self._screen, self._read_to = "", 0
        self._process = subprocess.Popen(
            [needed_program("bash"), "--norc", "--noprofile", "-i"],
            env=os.environ | {"PS1": "ready>", "HISTFILE": os.devnull},
            preexec_fn=lambda: os.login_tty(self.terminal),
        )
        self.expect("ready>")

    def type(self, keys):
        for key in keys.encode():
            os.write(self._keyboard, bytes([key]))
            time.sleep(0.001)

    def expect(self, text):
        def is_shown():
            while select.select([self._keyboard], [], [], 0)[0]:
                self._screen += os.read(self._keyboard, 4096).decode(errors="replace")
            return text in self._screen[self._read_to :]

        wait_until(is_shown, 40, explain=lambda: self._screen)
        self._read_to = self._screen.index(text, self._read_to) + len(text)

    def teleop(self, *options):
        self.type(shlex.join([*OURO, "teleop", *map(str, options)]) + "\n")
        self.expect("brake and quit")

    def suspend(self):
        self.type("\x1a")
        self.expect("Stopped")
        self.expect("ready>")

    def resume(self):
        self.type("fg\n")
        self.expect("teleop was paused")
        assert not termios.tcgetattr(self.terminal)[3] & (termios.ICANON | termios.ECHO)

    def quit(self):
        self.type("q")
        self.expect("ready>")
        self.type("echo exit=$?\n")
        self.expect("exit=0")

    def close(self):
        self._process.send_signal(signal.SIGHUP)
        self._process.wait()
        os.close(self._keyboard)
        os.close(self.terminal)


@pytest.fixture
def shell():
    with closing(Shell()) as opened:
        yield opened


def test_teleop_on_a_port_goes_limp_at_ctrl_z_and_waits_for_a_key_after_fg(shell, emulator):
    shell.teleop("--port", emulator.port, "--calibration", "defaults")
    shell.type("ww")
    shell.expect("Speed +0.10")
    wait_until(lambda: emulator.driven)
    shell.suspend()
    wait_until(lambda: not emulator.driven)
    shell.type("bg\n")
    assert stays_limp(emulator, 0.5)
    shell.resume()
    assert stays_limp(emulator, 0.7)
    shell.type("w")
    shell.expect("Speed +0.05")
    wait_until(lambda: emulator.driven)
    shell.quit()


@pytest.mark.slow
def test_teleop_of_a_launched_robot_waits_for_a_key_after_fg_or_a_stop(start, probe, shell):
    robot = Launched(start, probe, "start:=wheel", "heat_budget:=6000")
    shell.teleop("--namespace", probe.namespace)
    for key in ("\x1b[B", "s", "S", "\x1bOB"):
        os.write(shell._keyboard, key.encode())
    shell.expect("Speed -0.20")
    robot.until(lambda: robot.x < -0.2)
    shell.suspend()
    robot.until(robot.stands)
    shell.resume()
    place = robot.x
    robot.wait(1)
    assert robot.x == pytest.approx(place, abs=0.03)

    shell.type("wwww")
    robot.until(lambda: robot.x > place + 0.1)
    assert robot.enable(False) and robot.enable(True)
    shell.expect("press a key to drive again")
    assert robot.stays_limp(1)
    shell.type("w")
    shell.expect("Speed +0.05")
    robot.until(lambda: robot.is_driven)
    shell.quit()


@pytest.mark.slow
@pytest.mark.ros_install
def test_upstreams_keyboard_drives_it_with_and_without_stamps(start, probe, shell):
    keyboard = [needed_program("ros2"), "run", "teleop_twist_keyboard", "teleop_twist_keyboard"]
    if subprocess.run([keyboard[0], "pkg", "prefix", keyboard[2]], check=False).returncode:
        pytest.skip("teleop_twist_keyboard is not installed")
    robot = Launched(start, probe, "behavior:=drive", "start:=wheel")
    for stamped, key, way in [("true", "i", 1), ("false", ",", -1)]:
        options = f"--ros-args -r __ns:=/{probe.namespace} -p speed:=0.2 -p stamped:={stamped}"
        shell.type(f"{shlex.join(keyboard)} {options}\n")
        shell.expect("currently")
        place = robot.x
        robot.until(lambda k=key, w=way, x=place: shell.type(k) or w * (robot.x - x) > 0.3)
        shell.type("k\x03")
        shell.expect("ready>")
        robot.until(robot.stands)


@pytest.mark.slow
def test_a_frozen_viewer_or_estimator_holds_nothing_up_and_lateness_is_named(start, probe):
    settings = "behavior:=wave", "heat_budget:=6000", "viewer:=web", probe.argument
    run = start("launch", "emulated", *settings)
    run.expect("Servos active")
    children = run.children()
    with ExitStack() as stack:
        for pid, line in children.items():
            # A stall shows only now and then, so its cause is ruled out too.
            assert "/dev/shm/fast" not in Path(f"/proc/{pid}/maps").read_text(), line
            if "viewer_node" in line or "estimator_node" in line:
                stack.enter_context(frozen(pid))
        time.sleep(4)
    time.sleep(1)
    assert "Servos" not in run.output.partition("Servos active")[2], run.output

    endings, commands = probe.collect(topics.ENDED), topics.COMMAND.publisher(probe.node)

    def send_late():
        commands.publish(joint_message([0.0] * 8, stamp(time.time() - 0.3), "slow"))
        return [each.message for each in endings if each.name == "slow"]

    assert "s late. The computer is too busy" in wait_until(send_late)[0]
    run.expect("Refused a command: it came .* The computer is too busy")


def by_behavior(robot, start, stack):
    robot.begin("wave")
    return robot.pid("policy")


def by_cmd_vel(robot, start, stack):
    robot.begin("drive")
    stack.enter_context(robot.streaming(topics.CMD_VEL, twist(0.05)))
    return robot.pid("policy")


def by_a_repeated_goal(robot, start, stack):
    robot.begin("drive")
    stack.enter_context(robot.streaming(topics.GOAL_POSE, goal(1.0, 0.0, "base_footprint"), 0.5))
    return robot.pid("policy")


def by_ik_targets(robot, start, stack):
    target = PointStamped()
    target.header.frame_id, target.point.x, target.point.z = "base_link", 0.38, 0.05
    robot.begin("ik")
    robot.until(lambda: robot.is_driven)
    stack.enter_context(robot.streaming(topics.IK_TARGET, target, 0.2))
    return robot.pid("ik")


def by_own_node(robot, start, stack):
    remapping = "--ros-args", "-r", f"__ns:=/{robot.probe.namespace}"
    node = start(ROOT / "examples/my_controller.py", *remapping, program=[sys.executable])
    stack.callback(node.stop, signal.SIGKILL)
    return node.process.pid


@pytest.mark.slow
@pytest.mark.parametrize("graph", ["sim", "emulated"])
def test_a_seeded_walk_over_every_way_to_ask_and_to_stop(start, probe, graph):
    """Each round asks, disturbs the robot in a random order, arms it, and expects no motion."""
    robot = Launched(start, probe, "heat_budget:=6000", graph=graph)
    draws, is_sim = random.Random(graph), graph == "sim"
    ways = [by_behavior, by_cmd_vel, by_a_repeated_goal, by_ik_targets, by_own_node]

    def lose_telemetry():
        with frozen(robot.pid("emulator")):
            time.sleep(0.5)

    def freeze():
        thawing.enter_context(frozen(controller))
        time.sleep(draws.choice([0.6, 1.2]))

    def arm():
        robot.until(lambda: robot.enable(True))

    endings = [freeze, lambda: robot.enable(False), robot.reset if is_sim else lose_telemetry]
    for way in [*draws.sample(ways, len(ways)), by_own_node]:  # The last was killed before.
        arm()
        with ExitStack() as asking:
            controller = way(robot, start, asking)
            robot.until(lambda: robot.is_driven)
            robot.wait(0.6)
            assert robot.is_driven, robot.run.output
            events = [*draws.sample(endings, draws.randint(1, 3)), arm]
            with ExitStack() as thawing:
                for event in [*draws.sample(events, len(events)), arm]:
                    event()
            assert robot.stays_limp(1.2), f"{way.__name__}\n{robot.run.output}"
        robot.set("behavior", "none")
    assert "Traceback" not in robot.run.output
