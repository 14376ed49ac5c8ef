"""What the commands for a robot on a port share: options, opening it, and asking the user."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from ouro_common.errors import FileError, OuroError
from ouro_common.files import decode
from ouro_common.messages import notify
from ouro_common.signals import on_ending_signals
from ouro_common.wording import shown
from ouro_core.options import add_option
from ouro_core.profile import RobotProfile
from ouro_hardware import ports
from ouro_hardware.calibration import Calibration
from ouro_hardware.opening import OpenRobot, open_robot, robot_command
from ouro_hardware.store import RobotStore

_OPENING_OPTIONS = ("robot_id", "baud", "calibration", "robot", "heat_budget")


def add_port(parser: argparse.ArgumentParser, otherwise: str = "it is the only likely one") -> None:
    text = f"the dongle's serial port; by default, {otherwise}"
    parser.add_argument("port", nargs="?", metavar="PORT", help=text)


def add_link_options(parser: argparse.ArgumentParser) -> None:
    add_option(parser, "robot_id")
    add_option(parser, "baud")


def add_emulated(parser: argparse.ArgumentParser, when: str = "with no port") -> None:
    text = f"{when}: the emulator's robot of that id, not the real one"
    parser.add_argument("--emulated", action="store_true", help=text)


def add_opening_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that reach a robot, or stand in for what is stored of it, but its gain."""
    for name in _OPENING_OPTIONS:
        add_option(parser, name)


def add_driving_options(parser: argparse.ArgumentParser) -> None:
    add_opening_options(parser)
    add_option(parser, "gain")


def connect_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return what `add_driving_options` added, as the keywords of `connect`."""
    return {name: getattr(args, name) for name in (*_OPENING_OPTIONS, "gain")}


@contextmanager
def heard(args: argparse.Namespace) -> Iterator[OpenRobot]:
    """Open the robot, and leave its state to be loaded. However the block ends, it is left limp."""
    settings = {name: getattr(args, name) for name in _OPENING_OPTIONS if name in args}
    # A signal unwinds the stack, so that the port is closed with the servos limp.
    with (
        on_ending_signals(lambda number: sys.exit(128 + number)),
        closing(open_robot(_chosen_port(args), **settings, wait=False)) as robot,
    ):
        robot.link.wait_for_robot()
        if getattr(args, "emulated", False) and not robot.store.emulated:
            raise OuroError(f"{args.port} leads to a real robot. Leave out --emulated.")
        yield robot


def chosen_store(args: argparse.Namespace) -> RobotStore:
    """Find a robot's stored state, for a command that opens a port only if one is named."""
    if not args.port:
        return RobotStore(args.robot_id, args.emulated)
    with heard(args) as robot:
        return robot.store


def _chosen_port(args: argparse.Namespace) -> str | None:
    """Ask which of several likely ports is meant, since opening another board's would reset it."""
    if not args.port and getattr(args, "emulated", False):
        raise OuroError("name the port that `ouro emulate` printed, in place of --emulated.")
    if not args.port and len(likely := ports.likely_dongles()) > 1 and has_terminal():
        choices = {str(number): name for number, name in enumerate(likely, 1)}
        lines = [f"  {n}  {name} ({shown(likely[name])})" for n, name in choices.items()]
        question = "\n".join(["Which of these is the dongle?", *lines, "Give its number: "])
        while (answer := ask(question)) not in (*choices, *likely):
            question = f"Give a number from 1 to {len(choices)}, or press Ctrl-C: "
        args.port = choices.get(answer, answer)
    return args.port


def next_command(args: argparse.Namespace, name: str, *words: object) -> str:
    """Write a command for the user to copy, with the port and options that reach this robot."""
    port = [args.port] if args.port else ["--emulated"] * getattr(args, "emulated", False)
    return robot_command((name, *port, *words), args.robot_id, args.baud)


@contextmanager
def shown_if_unsaved(
    args: argparse.Namespace, measured: Calibration | RobotProfile
) -> Iterator[None]:
    """Show a measurement if the block fails to write a file, so that the work is not lost."""
    try:
        yield
    except FileError:
        command = "calibrate" if isinstance(measured, Calibration) else "sysid"
        importing = next_command(args, command, "--import", "FILE", "--force")
        notify(f"Copy this into a file, and store that with {importing}:\n{measured.file_text()}")
        raise


def has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def read_line() -> str | None:
    """Read a line of standard input, or return None at its end.

    It is unbuffered, because Python aborts if it exits while a thread holds `sys.stdin`'s buffer.
    """
    try:
        with open(0, "rb", buffering=0, closefd=False) as keyboard:
            line = keyboard.readline(10_000)
    except OSError:
        return None
    return decode(line).strip() if line else None


def ask(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    if (answer := read_line()) is None:
        print(file=sys.stderr)
        raise OuroError("the input ended while a question was open. Run this in a terminal.")
    return answer
