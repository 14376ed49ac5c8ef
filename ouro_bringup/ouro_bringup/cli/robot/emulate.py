"""`ouro emulate`"""

import argparse
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from ouro_bringup.cli import options
from ouro_bringup.cli.robot import real_robot
from ouro_bringup.cli.robot.real_robot import tell
from ouro_common.errors import OuroError
from ouro_common.signals import StopRequest
from ouro_hardware import wire
from ouro_hardware.emulator.faults import EXAMPLES, parse_faults

_SHARED_ID = (
    "That is a real robot's usual id, so calibrating this one replaces that robot's calibration, "
    "and driving it counts as that robot's heat. If you have one, give --robot-id 99."
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fault",
        action="append",
        default=[],
        metavar="NAME[=VALUE][@START[-END]]",
        help=f"any number of: {EXAMPLES}",
    )
    parser.add_argument("--port", type=Path, help="the name of the port to make")
    options.add_simulated_robot(parser)
    options.add_profile(parser)
    parser.add_argument("--start", choices=("flat", "wheel"), default="flat", help="default: flat")
    parser.add_argument("--viewer", choices=("web", "none"), default="none", help="default: none")
    parser.add_argument(
        "--viewer-port", type=options.number(int, 1, 65535), default=8080, help="default: 8080"
    )
    real_robot.add_robot_id(parser)


def run(args: argparse.Namespace) -> None:
    faults = " ".join(args.fault)
    parse_faults(faults)  # before the slow import

    from ouro_hardware.emulator.simulated import emulated_robot

    stopping = StopRequest()
    with real_robot.on_ending_signals(lambda _: stopping.set()):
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
            body = [sim.truth()]  # taken between steps, for the viewer's thread
            if args.viewer == "web":
                from ouro_viewer.robot.live_body import showing

                stack.enter_context(showing(lambda: body[0], args.viewer_port))

            def note_body() -> None:
                body[0] = sim.truth()

            print(emulator.port, flush=True)
            doctor = real_robot.next_command(args, "doctor", emulator.port)
            tell(f"Robot {args.robot_id} is on that port. Try {doctor}.")
            if args.robot_id == wire.ROBOT_ID:
                tell(_SHARED_ID)
            tell("Type a fault to add it, or `clear` to mend them all. Ctrl-C ends it.")
            # As a shell's background job, reading the terminal would otherwise suspend the robot.
            signal.signal(signal.SIGTTIN, signal.SIG_IGN)
            threading.Thread(target=_take_faults, args=[emulator.inject], daemon=True).start()
            emulator.serve(stopping, note_body if args.viewer == "web" else None)
    tell(f"After {emulator.now():.0f} s: distance {sim.distance():.2f} m.")


def _take_faults(inject: Callable[[str, bool], None]) -> None:
    while (line := real_robot.read_line()) is not None:
        clearing = line.lower() == "clear"
        try:
            inject("" if clearing else line, clearing)
        except OuroError as error:
            tell(f"ouro: {error}")
