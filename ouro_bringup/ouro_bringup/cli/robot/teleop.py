"""`ouro teleop`"""

import argparse
import os
import re
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.util import find_spec
from typing import Protocol

from ouro_bringup.cli.robot import real_robot
from ouro_bringup.launching import parsing
from ouro_common.errors import OuroError
from ouro_common.signals import on_ending_signals
from ouro_policy.behaviors.drive import WHEEL_TOP_SPEED
from ouro_policy.tasks import bite, drive

_HELP = """↑ or w   faster toward the head      b   bite, to become a wheel
↓ or s   faster toward the tail      o   open the wheel
space    brake                       q   brake and quit"""
_STEP, _PERIOD = 0.05, 0.05  # m/s for each key press; seconds between commands
_KEY = re.compile(rb"\x1b(?:[\[O][\d;]*[A-Za-z~])?|.", re.DOTALL)
_FASTER, _SLOWER = (b"w", b"\x1b[a", b"\x1boa"), (b"s", b"\x1b[b", b"\x1bob")
_SHAPE_CHANGES = {b"b": bite.TASK.name, b"o": "open"}


class Remote(Protocol):
    def request(self, behavior: str) -> None: ...

    def hold(self, speed: float | None, seconds: float) -> None:
        """Sends the speed, unless it is None, and lets that long pass."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = f"Drive from the keyboard.\n\n{_HELP}"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("--namespace", default="", help="of a launched robot, which gets cmd_vel")
    add("--port", help="drive the robot on this serial port instead, with no ROS")
    real_robot.add_driving_options(parser)


def run(args: argparse.Namespace) -> None:
    if not (sys.stdin.isatty() and find_spec("termios")):
        raise OuroError("teleop reads single keys. Run it in a terminal, on Linux or macOS.")
    if args.port is None:
        from ouro_bringup.cli.robot.teleop_ros import launched_robot

        reaching: AbstractContextManager[Remote] = launched_robot(
            parsing.namespace(args.namespace), _say
        )
    else:
        reaching = _robot_on_port(args)
    with on_ending_signals(lambda n: sys.exit(128 + n)), reaching as remote, _keyboard() as keys:
        print(_HELP, flush=True)
        _steer(remote, keys)


def _steer(remote: Remote, keys: Callable[[], list[bytes]]) -> None:
    """The speed stays as it is set, since a terminal cannot tell when a key is let go."""
    speed: float | None = None  # None while another behavior runs
    while True:
        try:
            for key in keys():
                if key == b"q":
                    with suppress(OuroError):
                        remote.hold(*((0.0, 1.0) if speed else (None, 0.0)))
                    return
                if key in _SHAPE_CHANGES:
                    speed = None
                    remote.request(_SHAPE_CHANGES[key])
                elif key in (*_FASTER, *_SLOWER, b" ", b"\x1b"):
                    remote.request(drive.TASK.name)
                    change = _STEP * ((key in _FASTER) - (key in _SLOWER))
                    speed = round((speed or 0.0) + change, 2) if change else 0.0
                    speed = min(max(speed, -WHEEL_TOP_SPEED), WHEEL_TOP_SPEED)
                    _say(f"Speed {speed:+.2f} m/s")
            remote.hold(speed, _PERIOD)
        except OuroError as error:  # it never starts again by itself
            speed = None
            _say(str(error))


def _say(line: str) -> None:
    print(line, flush=True)


@contextmanager
def _keyboard() -> Iterator[Callable[[], list[bytes]]]:
    """Gives the keys pressed since the last look. A terminal that has gone away presses q."""
    import termios
    import tty

    def keys() -> list[bytes]:
        if not select.select([0], [], [], 0)[0]:
            return []
        with suppress(OSError):
            return [key.lower() for key in _KEY.findall(os.read(0, 1024))] or [b"q"]
        return [b"q"]

    before = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        yield keys
    finally:
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSAFLUSH, before)


@contextmanager
def _robot_on_port(args: argparse.Namespace) -> Iterator[Remote]:
    from ouro_bringup.connection import connect

    class OnPort:
        def request(self, behavior: str) -> None:
            if behavior != drive.TASK.name:
                robot.start(behavior)
                _say(f"Running {behavior}")

        def hold(self, speed: float | None, seconds: float) -> None:
            robot.wait(seconds) if speed is None else robot.drive(speed, seconds)

    names = "robot_id", "baud", "calibration", "heat_budget", "robot"
    with connect(args.port, **{name: getattr(args, name) for name in names}) as robot:
        yield OnPort()
        _say(f"Ended {robot.position:+.2f} m from the start.")
