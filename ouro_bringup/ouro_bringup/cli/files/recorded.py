"""What `ouro report` and `ouro fit` share: naming a recorded run, and reading it."""

import argparse
import atexit
import gc
import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ouro_bringup.cli import options
from ouro_common.background import in_background
from ouro_common.errors import OuroError
from ouro_common.terminal import available_cores
from ouro_core.options import add_option

_OBJECTS_PER_COLLECTION = 200_000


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
    add("--threads", type=options.threads, default=available_cores(), help="default: all cores")
    add("--json", action="store_true", help="print only JSON, in SI units")


@contextmanager
def reading(args: argparse.Namespace, with_harness: bool = False) -> Iterator[Iterator[Any]]:
    """Have another core read the run, and then survey its harness. Yield the two as they come.

    The block is for importing the simulator meanwhile, and then for the work. The garbage
    collector is kept from searching all those modules over and over, and once more at exit.
    """
    if args.between[0] >= args.between[1]:
        raise OuroError("--between takes the start first, and then a later end.")
    plain = {key: vars(args)[key] for key in ("bag", "namespace", "robot", "between", "threads")}
    job = partial(_read, argparse.Namespace(**plain, json=args.json), with_harness)
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        with in_background(job, args.threads) as results:
            yield results
    finally:
        gc.set_threshold(*usual)


def _read(args: argparse.Namespace, with_harness: bool) -> Generator[object, None, None]:
    from ouro_bag.robot.opening import open_robot_bag
    from ouro_bag.robot.reading import read_run
    from ouro_report.findings import HarnessSummary

    with open_robot_bag(args.bag, args.namespace) as bag:
        run = read_run(bag, args.robot)
        if args.between[0] > run.duration:
            raise OuroError(f"--between starts after the bag's end, at {run.duration:.1f} s.")
        if with_harness:
            yield run
            from ouro_report.harness import survey_harness

            # Only the JSON has the drag at angles that the run did not reach.
            harness = survey_harness(bag, run.robot.design, args.threads, whole_range=args.json)
    # The last results wait until the bag's scratch files are gone, since the worker may then end.
    yield from [harness] if with_harness else [run, HarnessSummary("Left out, as asked.")]
