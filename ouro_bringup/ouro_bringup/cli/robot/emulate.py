"""`ouro emulate` puts a simulated robot behind a serial port."""

import argparse
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from ouro_bringup.cli.robot import real_robot
from ouro_common.errors import OuroError
from ouro_common.messages import notify
from ouro_common.signals import StopRequest, on_ending_signals
from ouro_core.options import add_option
from ouro_hardware.emulator.faults import EXAMPLES, parse_faults
from ouro_hardware.opening import robot_command


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fault",
        action="append",
        default=[],
        metavar="NAME[=VALUE][@START[-END]]",
        help=f"any number of: {EXAMPLES}",
    )
    parser.add_argument("--port", type=Path, help="the name of the port to make")
    for name in ("seed", "world", "start", "robot_id"):
        add_option(parser, name)
    add_option(parser, "robot", help="a robot profile, for the body that is simulated")
    parser.add_argument("--viewer", choices=("web", "none"), default="none", help="default: none")
    add_option(parser, "viewer_port")


def run(args: argparse.Namespace) -> None:
    faults = " ".join(args.fault)
    parse_faults(faults)  # A mistake shows before the slow import.

    from ouro_hardware.emulator.simulated import emulated_robot

    stopping = StopRequest()
    with on_ending_signals(lambda _: stopping.set()):
        emulator, sim = emulated_robot(
            faults,
            seed=args.seed,
            world=args.world,
            robot=args.robot,
            start=args.start,
            robot_id=args.robot_id,
            port=args.port,
        )
        with closing(emulator), ExitStack() as stack:
            body = [sim.truth()]  # It is taken between steps, for the viewer's thread.
            if args.viewer == "web":
                from ouro_viewer.robot.live_body import showing

                stack.enter_context(showing(lambda: body[0], args.viewer_port, sim.design))

            def note_body() -> None:
                body[0] = sim.truth()

            print(emulator.port, flush=True)
            doctor = robot_command(("doctor", emulator.port), args.robot_id)
            notify(f"Emulated robot {args.robot_id} is on that port. Try {doctor}.")
            notify("Type a fault to add it, or `clear` to mend them all. Ctrl-C ends it.")
            # As a shell's background job, reading the terminal would otherwise suspend the robot.
            signal.signal(signal.SIGTTIN, signal.SIG_IGN)
            threading.Thread(target=_take_faults, args=[emulator.inject], daemon=True).start()
            emulator.serve(stopping, note_body if args.viewer == "web" else None)
    notify(f"After {emulator.now():.0f} s: distance {sim.distance():.2f} m.")


def _take_faults(inject: Callable[[str, bool], None]) -> None:
    while (line := real_robot.read_line()) is not None:
        clearing = line.lower() == "clear"
        try:
            inject("" if clearing else line, clearing)
        except OuroError as error:
            print(f"ouro: {error}", file=sys.stderr, flush=True)
