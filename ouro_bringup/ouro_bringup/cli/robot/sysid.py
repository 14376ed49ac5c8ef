"""`ouro sysid`"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from ouro_bringup.cli import options
from ouro_bringup.cli.robot import real_robot
from ouro_bringup.cli.robot.real_robot import tell
from ouro_common.outputs import check_outputs
from ouro_common.wording import command_line
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.profile import PROFILE_FILE, RobotProfile
from ouro_description.body import GRAVITY
from ouro_hardware.calibration import stored_path
from ouro_hardware.procedures.poser import Poser
from ouro_hardware.procedures.sysid import identify

_pull_grams = options.number(float, 25, 1000)
_link_grams = options.number(float, 15, 80)
_PULL = "the pull that parts the magnets, in grams on a kitchen scale"
_LINK = "the mass of one plain link with its servo, in grams"


def configure(parser: argparse.ArgumentParser) -> None:
    real_robot.add_port(parser)
    parser.add_argument("--magnet-grams", type=_pull_grams, metavar="G", help=_PULL)
    parser.add_argument("--link-grams", type=_link_grams, metavar="G", help=_LINK)
    parser.add_argument(
        "--out", type=Path, default=Path("robot.json"), metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    real_robot.add_driving_options(parser)
    parser.add_argument("--json", action="store_true", help="print the profile as JSON")


def run(args: argparse.Namespace) -> None:
    known = RobotProfile.load(Path(args.robot)) if args.robot else RobotProfile()
    inputs = [args.calibration, stored_path(args.robot_id)]
    check_outputs([(args.out, PROFILE_FILE)], inputs, args.force)
    calibration = real_robot.chosen_calibration(args)
    with real_robot.connected(args, calibration) as backend:
        tell("Stepping j8 for 20 s. Leave the robot flat on its belly, with its head free.")
        response = identify(Poser(backend, real_robot.stop_rules(args), tell))
    pull = args.magnet_grams or _ask_for(_PULL, _pull_grams)
    link = args.link_grams or _ask_for(_LINK, _link_grams)
    measured = {
        "latency_s": round(response.latency, 4),
        "slew_rad_s": round(response.slew, 2),
        "magnet_n": round(pull / 1000 * GRAVITY, 3) if pull else known.magnet_n,
        "link_mass_kg": link / 1000 if link else known.link_mass_kg,
    }
    profile = RobotProfile.parse(known.model_dump() | measured)
    real_robot.save_measured(profile, args.out)
    steps = round(response.latency / CONTROL_PERIOD)
    if args.json:
        print(json.dumps({**profile.model_dump(), "latency_steps": steps}))
        return
    print(f"Loop delay  {response.latency * 1000:.0f} ms ({steps} × {CONTROL_PERIOD * 1000:g} ms)")
    print(f"Slew        {response.slew:.1f} rad/s")
    print(f"Magnets     {f'{profile.magnet_n:.2f} N' if pull else 'not given (--magnet-grams)'}")
    print(f"Link        {f'{link:g} g' if link else 'not given (--link-grams)'}")
    evaluate = command_line("ouro", "evaluate", "roll", "--robot", args.out)
    print(f"Wrote {args.out}. Next: run `{evaluate}`.")


def _ask_for(what: str, parse: Callable[[str], float]) -> float | None:
    while sys.stdin.isatty():
        print(f"Give {what}, or Enter to skip: ", end="", file=sys.stderr, flush=True)
        answer = real_robot.read_line()
        try:
            return parse(answer.lower().removesuffix("g").replace(",", ".")) if answer else None
        except argparse.ArgumentTypeError as error:
            tell(f"{error}.")
    return None
