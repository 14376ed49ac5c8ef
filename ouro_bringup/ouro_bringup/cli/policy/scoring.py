"""What the scoring commands share: their options, progress and tables."""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ouro_bringup.cli import options
from ouro_common.terminal import progress, table
from ouro_common.wording import counted
from ouro_policy.scoring.attempts import Bench
from ouro_sim.robots import Conditions

_Z95 = 1.96


def add_options(parser: argparse.ArgumentParser, builds: int, policy: str) -> None:
    add = parser.add_argument
    add("--policy", help=policy)
    add("--builds", type=options.number(int, 1, 10_000), default=builds, help=f"default {builds}")
    add("--seed", type=options.seed, default=0, help="of the first build; default 0")
    add("--world", default="reference", help="reference (the default), realistic or a world file")
    add("--robot", metavar="FILE", help="centre the builds on a robot profile")
    add("--safety", action="store_true", help="end a run when a stop rule would")
    add("--custom", metavar="FILE", help="the Python file of a policy's own observation")
    add("--threads", type=options.threads, help="default: all cores")
    add("--json", action="store_true", help="print only JSON, in SI units")


@contextmanager
def bench(args: argparse.Namespace) -> Iterator[Bench]:
    conditions = Conditions.load(args.world, args.robot)
    with progress("Simulating") as show:
        yield Bench(args.builds, args.seed, conditions, args.safety, args.threads, on_progress=show)


def show(
    args: argparse.Namespace,
    figures: object,
    subject: str,
    rows: Sequence[Sequence[str]],
    *notes: str,
) -> None:
    """Prints the figures as JSON, or else the rows under a heading, and the notes."""
    builds = f"{counted(args.builds, 'build')} from seed {args.seed}"
    heading = f"{subject}: {builds}, {args.world} world, safety {'on' if args.safety else 'off'}"
    print(json.dumps(figures) if args.json else "\n".join([heading, table(rows), *notes]))


def count(successes: int, trials: int) -> str:
    """With Wilson's 95 % interval for the true share."""
    share, spread = successes / trials, _Z95**2 / trials
    middle = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return f"{successes}/{trials} ({100 * max(middle - half, 0):.0f}-{100 * (middle + half):.0f} %)"
