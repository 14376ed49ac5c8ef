"""`ouro gain` stores the gain that a robot's policies run at."""

import argparse

from ouro_bringup.cli import options
from ouro_bringup.cli.robot import real_robot
from ouro_core.options import MAX_GAIN
from ouro_core.robot_info import FIRST_GAIN


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "gain",
        type=options.number(float, 0, MAX_GAIN),
        metavar="GAIN",
        help=f"scales a policy's actions: 1 is as trained, and a robot starts with {FIRST_GAIN}",
    )
    real_robot.add_port(parser, "none is opened, and the id names the robot")
    real_robot.add_link_options(parser)
    real_robot.add_emulated(parser)


def run(args: argparse.Namespace) -> None:
    store = real_robot.chosen_store(args)
    store.save_gain(args.gain)
    print(f"From its next start, {store} runs policies at gain {args.gain:g}.")
