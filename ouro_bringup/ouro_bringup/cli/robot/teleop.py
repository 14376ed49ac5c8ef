"""`ouro teleop` drives the robot from the keyboard."""

import argparse
import errno
import os
import re
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.util import find_spec
from typing import Protocol

from ouro_bringup.cli.robot import real_robot
from ouro_common.errors import OuroError
from ouro_common.signals import on_ending_signals
from ouro_core.options import add_option
from ouro_core.stop_rules import Reserves
from ouro_policy.behaviors.drive import SPEED_TIMEOUT, WHEEL_TOP_SPEED
from ouro_policy.behaviors.registry import DRIVE

_HELP = """↑ or w   faster toward the head      b   bite, to become a wheel
↓ or s   faster toward the tail      o   open the wheel
space    brake                       c   climb, as a strap
q        brake and quit              f   flip, from its back onto its belly"""
_SPEED_STEP = 0.05
_COMMAND_PERIOD = 0.05
_KEY = re.compile(rb"\x1b(?:[\[O][\d;]*[A-Za-z~])?|.", re.DOTALL)
_FASTER = (b"w", b"\x1b[a", b"\x1boa")
_SLOWER = (b"s", b"\x1b[b", b"\x1bob")
_BRAKE = (b" ", b"\x1b")
_BEHAVIORS = {b"b": "bite", b"o": "open", b"c": "climb", b"f": "flip"}
# The reserves are shown again when they have changed by this much.
_WORK_STEP_SECONDS = 15.0
_REST_STEP_SECONDS = 60.0
_BATTERY_STEP = 0.1


class Remote(Protocol):
    @property
    def reserves(self) -> Reserves | None: ...

    def request(self, behavior: str) -> None: ...

    def hold(self, speed: float | None, seconds: float) -> None:
        """Send the speed, unless it is None, and let that long pass."""

    def let_go(self) -> None:
        """Stop driving at once, because this program is about to pause, or has paused."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = f"Drive from the keyboard.\n\n{_HELP}"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add_option(parser, "namespace", help="of a launched robot, which gets cmd_vel")
    add("--network", action="store_true", help="also find a robot on another computer")
    add("--port", help="drive the robot on this serial port instead, with no ROS")
    real_robot.add_driving_options(parser)


def run(args: argparse.Namespace) -> None:
    if not (sys.stdin.isatty() and find_spec("termios")):
        raise OuroError("teleop reads single keys. Run it in a terminal, on Linux or macOS.")
    if args.port is None:
        from ouro_bringup.cli.robot.teleop_ros import launched_robot

        reaching: AbstractContextManager[Remote] = launched_robot(
            args.namespace, args.network, _say
        )
    else:
        reaching = _robot_on_port(args)
    with (
        on_ending_signals(lambda n: sys.exit(128 + n)),
        reaching as remote,
        _Keyboard() as keyboard,
    ):
        print(_HELP, flush=True)
        _steer(remote, keyboard)


def _steer(remote: Remote, keyboard: "_Keyboard") -> None:
    """Keep the speed as it is set, since a terminal cannot tell when a key is let go."""
    speed: float | None = None  # It is None while another behavior runs, and after a stop.
    sent_at = time.monotonic()
    shown: Reserves | None = None
    while True:
        try:
            if (reserves := remote.reserves) and _is_news(reserves, shown):
                _say(str(shown := reserves))
            if keyboard.wants_suspending:
                with suppress(OuroError):
                    remote.let_go()
                keyboard.suspend()
            if keyboard.take_back() or (speed and time.monotonic() - sent_at > SPEED_TIMEOUT):
                with suppress(OuroError):
                    remote.let_go()
                raise OuroError("Speed 0, because teleop was paused. Press a key to drive again.")
            for key in keyboard.pressed():
                if key == b"q":
                    with suppress(OuroError):
                        remote.hold(*((0.0, 1.0) if speed else (None, 0.0)))
                    return
                if key in _BEHAVIORS:
                    speed = None
                    remote.request(_BEHAVIORS[key])
                elif key in (*_FASTER, *_SLOWER, *_BRAKE):
                    remote.request(DRIVE)
                    change = _SPEED_STEP * ((key in _FASTER) - (key in _SLOWER))
                    speed = round((speed or 0.0) + change, 2) if change else 0.0
                    speed = min(max(speed, -WHEEL_TOP_SPEED), WHEEL_TOP_SPEED)
                    _say(f"Speed {speed:+.2f} m/s")
            sent_at = time.monotonic()
            remote.hold(speed, _COMMAND_PERIOD)
        except OuroError as error:  # Only a key starts the robot again.
            speed = None
            _say(str(error))


def _is_news(now: Reserves, shown: Reserves | None) -> bool:
    return (
        shown is None
        or bool(now.rest_seconds) != bool(shown.rest_seconds)
        or abs(now.seconds_left - shown.seconds_left) >= _WORK_STEP_SECONDS
        or abs(now.rest_seconds - shown.rest_seconds) >= _REST_STEP_SECONDS
        or abs((now.battery_share or 0) - (shown.battery_share or 0)) >= _BATTERY_STEP
    )


def _say(line: str) -> None:
    print(line, flush=True)


class _Keyboard:
    """Reads single keys. A shell resets the terminal while it holds a suspended program.

    Attributes:
        wants_suspending: Whether Ctrl-Z has been pressed, and `suspend` is yet to be called.
    """

    def __enter__(self) -> "_Keyboard":
        import termios

        self.wants_suspending = self._has_resumed = False
        self._settings = termios.tcgetattr(0)
        self._handlers = {
            number: signal.signal(number, self._on_signal)
            for number in (signal.SIGTSTP, signal.SIGCONT)
        }
        self._take_terminal()
        return self

    def __exit__(self, *_: object) -> None:
        self._return_terminal()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def pressed(self) -> list[bytes]:
        """Return the keys pressed since the last look. A terminal that has gone presses q."""
        if not select.select([0], [], [], 0)[0]:
            return []
        with suppress(OSError):
            return [key.lower() for key in _KEY.findall(os.read(0, 1024))] or [b"q"]
        return [b"q"]

    def suspend(self) -> None:
        """Hand the terminal back, and return once the program is resumed."""
        self._return_terminal()
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, self._on_signal)
        self.wants_suspending, self._has_resumed = False, True

    def take_back(self) -> bool:
        """Return whether the program was paused. If so, drop what was typed meanwhile."""
        if not self._has_resumed:
            return False
        self._take_terminal()  # In the background, this pauses the program again until `fg`.
        self._has_resumed = False
        return True

    def _on_signal(self, number: int, _: object) -> None:
        self.wants_suspending |= number == signal.SIGTSTP
        self._has_resumed |= number == signal.SIGCONT

    def _take_terminal(self) -> None:
        import termios
        import tty

        while True:
            try:
                tty.setcbreak(0)
                return
            except termios.error as error:
                if (
                    error.args[0] != errno.EINTR
                ):  # The terminal has gone, which `pressed` will find.
                    return

    def _return_terminal(self) -> None:
        import termios

        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSAFLUSH, self._settings)


@contextmanager
def _robot_on_port(args: argparse.Namespace) -> Iterator[Remote]:
    from ouro_bringup.connection import connect

    class OnPort:
        @property
        def reserves(self) -> Reserves:
            return robot.reserves

        def request(self, behavior: str) -> None:
            if behavior != DRIVE:
                robot.start(behavior)
                _say(f"Running {behavior}")

        def hold(self, speed: float | None, seconds: float) -> None:
            robot.wait(seconds) if speed is None else robot.drive(speed, seconds)

        def let_go(self) -> None:
            robot.go_limp()

    with connect(args.port, **real_robot.connect_options(args)) as robot:
        yield OnPort()
        _say(f"Ended about {robot.position:+z.2f} m from the start.")
