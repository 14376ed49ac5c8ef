"""What the commands that talk to the real robot share: options, the connection, and signals."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from ouro_bringup.cli import options
from ouro_common.errors import FileError, OuroError
from ouro_common.files import decode
from ouro_common.signals import on_ending_signals
from ouro_common.wording import command_line
from ouro_core.profile import RobotProfile, design_for
from ouro_core.stop_rules import HEAT_BUDGET, UNPLUG, StopRules
from ouro_hardware import wire
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import Calibration, find_calibration, uncalibrated
from ouro_hardware.heat_record import RememberingRules
from ouro_hardware.ports import only_dongle

FIRST_GAIN = 0.4  # gentle, for a robot that may not be what the policy was trained on


def add_port(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "port", nargs="?", metavar="PORT", help="the dongle's serial port; by default, it is found"
    )


def add_robot_id(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--robot-id",
        type=options.number(int, 0, 255),
        default=wire.ROBOT_ID,
        metavar="ID",
        help="as flashed into robot and dongle (default: %(default)s)",
    )


def add_link_options(parser: argparse.ArgumentParser) -> None:
    add_robot_id(parser)
    parser.add_argument(
        "--baud",
        type=options.number(int, 1, 10**7),
        default=wire.BAUD,
        help=f"default: %(default)s; {wire.SLOW_BAUD} on weak adapters",
    )


def add_driving_options(parser: argparse.ArgumentParser) -> None:
    add_link_options(parser)
    options.add_profile(parser)
    parser.add_argument("--calibration", metavar="FILE", help="in place of the robot's stored one")
    parser.add_argument(
        "--heat-budget",
        type=options.number(float, 1, 10**6),
        default=HEAT_BUDGET,
        metavar="SECONDS",
        help="of hard work from cold, before the servos must rest (default: %(default)g)",
    )


def tell(text: str) -> None:
    """For the user, whether or not standard output is JSON."""
    print(text, file=sys.stderr, flush=True)


def next_command(args: argparse.Namespace, *words: object) -> str:
    """A command for the user to copy, with the options that reach the same robot."""
    if args.robot_id != wire.ROBOT_ID:
        words += "--robot-id", args.robot_id
    if getattr(args, "baud", wire.BAUD) != wire.BAUD:
        words += "--baud", args.baud
    return f"`{command_line('ouro', *words)}`"


def save_measured(measured: Calibration | RobotProfile, path: Path) -> None:
    """If the file cannot be written, its text is shown, so that the work is not lost."""
    try:
        measured.save(path)
    except FileError:
        tell(f"Copy this into a file:\n{measured.file_text()}")
        raise


def chosen_calibration(args: argparse.Namespace) -> Calibration:
    calibration = find_calibration(args.robot_id, args.calibration)
    if calibration is None:
        tell(uncalibrated(args.robot_id))
    return calibration or Calibration()


def stop_rules(args: argparse.Namespace) -> StopRules:
    """For the real robot, which is as warm as the last program left it."""
    return RememberingRules(args.robot_id, args.heat_budget, tell, design_for(args.robot))


def exiting_on_signals() -> AbstractContextManager[object]:
    """A signal then unwinds the stack, so that a port is closed with the servos limp."""
    return on_ending_signals(lambda number: sys.exit(128 + number))


@contextmanager
def connected(args: argparse.Namespace, calibration: Calibration) -> Iterator[SerialBackend]:
    """A robot that has been heard. However the block ends, the servos are left limp."""
    port = args.port or only_dongle()
    with (
        exiting_on_signals(),
        closing(SerialBackend(port, args.baud, args.robot_id, calibration, tell)) as backend,
    ):
        backend.wait_for_robot()
        try:
            yield backend
        finally:
            backend.close()  # limp first; the terminal may be slow
            tell(UNPLUG)


def read_line() -> str | None:
    """From standard input; None at its end.

    Unbuffered, because Python aborts if it exits while a thread holds the buffer of `sys.stdin`.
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
        tell("")
        raise OuroError("the input ended while a question was open. Run this in a terminal.")
    return answer
