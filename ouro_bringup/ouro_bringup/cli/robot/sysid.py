"""`ouro sysid` measures a robot, and adds that to its stored profile."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ouro_bringup.cli import options
from ouro_bringup.cli.robot import real_robot
from ouro_common.errors import OuroError
from ouro_common.messages import notify
from ouro_common.wording import command_line
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.control import ControlLoop
from ouro_core.profile import PROFILE_FILE, RobotProfile
from ouro_core.supervisor import Supervisor
from ouro_description.body import GRAVITY
from ouro_hardware.procedures.poser import Poser
from ouro_hardware.procedures.routines import perform, strength_poses
from ouro_hardware.procedures.sysid import identify
from ouro_hardware.store import RobotStore
from ouro_report.assembly.findings import tell_strength

_pull_grams = options.number(float, 25, 1000)
_link_grams = options.number(float, 15, 80)
_PULL = "the pull that parts the magnets, in grams on a kitchen scale"
_NOTICE = (
    "The robot will nod for 20 s, and then hump its back for 15 s. Leave it flat on its belly, on "
    "a level desk, with 20 cm clear at each end."
)
_LINK = "the mass of one plain link with its servo, in grams"


def configure(parser: argparse.ArgumentParser) -> None:
    real_robot.add_port(parser)
    add = parser.add_argument
    add("--magnet-grams", type=_pull_grams, metavar="G", help=_PULL)
    add("--link-grams", type=_link_grams, metavar="G", help=_LINK)
    add("--import", type=Path, dest="imported", metavar="FILE", help="store this; measure nothing")
    add("--out", type=Path, metavar="FILE", help="a copy of the profile (default: robot.json)")
    options.add_force(parser)
    real_robot.add_opening_options(parser)
    real_robot.add_emulated(parser, "with --import and no port")
    add("--json", action="store_true", help="print the profile as JSON")


def run(args: argparse.Namespace) -> None:
    out = args.out or (None if args.imported else Path("robot.json"))
    args.outputs.claim([(out, PROFILE_FILE)], [args.calibration, args.imported])
    if args.imported:
        newer, strength = RobotProfile.load(args.imported), ""
        store = real_robot.chosen_store(args)
        profile = _weighed(args, _rated_anew(store.profile(), newer).merged(newer))
    else:
        store, profile, strength = _measure(args)
    with real_robot.shown_if_unsaved(args, profile):
        for path in filter(None, (store.profile_path, out)):
            profile.save(path)
    steps = None if profile.latency_s is None else round(profile.latency_s / CONTROL_PERIOD)
    if args.json:
        options.print_json(args, {**profile.model_dump(), "latency_steps": steps})
        return
    if not args.imported:
        print(_describe(profile, steps, strength))
    print(f"Stored it for {store}{f', with a copy in {out}' if out else ''}.")
    evaluate = command_line("ouro", "evaluate", "roll", "--robot", out or store.profile_path)
    print(f"Next: run `{evaluate}`.")


def _measure(args: argparse.Namespace) -> tuple[RobotStore, RobotProfile, str]:
    with real_robot.heard(args) as robot:
        robot.load()
        poser = Poser(robot.link, robot.rules)
        notify(_NOTICE)
        response = identify(poser)
        poser.go_limp()
        loop = ControlLoop(Supervisor(robot.link, robot.rules))
        poses = perform(loop, strength_poses())
    args.magnet_grams = args.magnet_grams or _ask_for(_PULL, _pull_grams)
    args.link_grams = args.link_grams or _ask_for(_LINK, _link_grams)
    timed = RobotProfile(latency_s=round(response.latency, 4), slew_rad_s=round(response.slew, 2))
    profile = _weighed(args, robot.info.profile.merged(timed))

    from ouro_report.assembly.servos import measure_strength  # The simulator is slow to import.

    measured = measure_strength(profile, poses)
    return robot.store, profile.merged(measured), tell_strength(measured)


def _weighed(args: argparse.Namespace, profile: RobotProfile) -> RobotProfile:
    weights = {
        "magnet_n": args.magnet_grams and round(args.magnet_grams / 1000 * GRAVITY, 3),
        "link_mass_kg": args.link_grams and args.link_grams / 1000,
    }
    return profile.merged(RobotProfile.parse(weights))


def _rated_anew(stored: RobotProfile, newer: RobotProfile) -> RobotProfile:
    """Drop the stored strengths if they are shares of another servo than `newer` names."""
    old, new = stored.design(), stored.merged(newer).design()
    return stored if replace(old, links=new.links) == new else stored.without("strength")


def _describe(profile: RobotProfile, steps: int | None, strength: str) -> str:
    magnets, link = profile.magnet_n, profile.link_mass_kg
    return (
        f"Loop delay  {1000 * (profile.latency_s or 0):.0f} ms "
        f"({steps} × {CONTROL_PERIOD * 1000:g} ms)\n"
        f"Slew        {profile.slew_rad_s:.1f} rad/s\n"
        f"Strength    {strength or 'not measured'}\n"
        f"Magnets     {f'{magnets:.2f} N' if magnets else 'not given (--magnet-grams)'}\n"
        f"Link        {f'{1000 * link:g} g' if link else 'not given (--link-grams)'}"
    )


def _ask_for(what: str, parse: Callable[[str], float]) -> float | None:
    question = f"Give {what}, or Enter to skip: "
    while real_robot.has_terminal():
        try:
            answer = real_robot.ask(question).lower().removesuffix("g").replace(",", ".")
            return parse(answer) if answer else None
        except argparse.ArgumentTypeError as error:
            question = f"{error}. Try again, or Enter to skip: "
        except OuroError:  # The input has ended.
            break
    return None
