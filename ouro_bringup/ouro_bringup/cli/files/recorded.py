"""What `ouro report` and `ouro fit` share: the arguments that name a recorded run."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

from ouro_bringup.cli import options
from ouro_common.errors import OuroError
from ouro_core.options import add_option

if TYPE_CHECKING:
    from ouro_bag.robot.run import RecordedRun


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bag", metavar="BAG", type=Path, help="a rosbag2 folder, or its .mcap or .db3 file")
    add("--namespace", help="of the robot, if the bag holds several")
    add(
        "--between",
        nargs=2,
        type=options.number(float, 0, 1e9),
        default=(0.0, math.inf),
        metavar=("START", "END"),
        help="compare only these seconds with the simulator",
    )
    add_option(parser, "robot", help="a robot profile, in place of the one that the bag holds")
    add_option(parser, "world", default=None, help="by default a simulated bag's, or realistic")
    add("--threads", type=options.threads, help="default: all cores")
    add("--json", action="store_true", help="print only JSON, in SI units")


def check_between(args: argparse.Namespace, run: "RecordedRun") -> None:
    if args.between[0] >= args.between[1]:
        raise OuroError("--between takes the start first, and then a later end.")
    if args.between[0] > run.duration:
        raise OuroError(f"--between starts after the bag's end, at {run.duration:.1f} s.")
