"""What the scoring commands share: their options, progress and tables."""

import argparse
import math
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ouro_bringup.cli import options

if TYPE_CHECKING:
    from ouro_policy.scoring.attempts import Bench

_Z95 = 1.96


def add_options(parser: argparse.ArgumentParser, builds: int) -> None:
    add = parser.add_argument
    add("--builds", type=options.number(int, 1, 10_000), default=builds, help=f"default {builds}")
    add("--seed", type=options.seed, default=0, help="of the first build; default 0")
    add("--world", default="reference", help="reference (the default), realistic or a world file")
    add("--robot", metavar="FILE", help="centre the builds on a robot profile")
    add("--safety", action="store_true", help="end a run when a stop rule would")
    add("--custom", metavar="FILE", help="the Python file of a policy's own observation")
    add("--threads", type=options.threads, help="default: all cores")
    add("--json", action="store_true", help="print only JSON, in SI units")


def bench(args: argparse.Namespace) -> "Bench":
    from ouro_core.profile import ranges_for
    from ouro_policy.scoring.attempts import Bench
    from ouro_sim.robots import Conditions
    from ouro_sim.world import load_world

    conditions = Conditions(load_world(args.world), ranges_for(args.robot))
    return Bench(
        args.builds, args.seed, conditions, args.safety, args.threads, on_progress=Progress()
    )


def heading(subject: str, args: argparse.Namespace) -> str:
    safety = "on" if args.safety else "off"
    builds = f"{args.builds} build{'s' * (args.builds > 1)} from seed {args.seed}"
    return f"{subject}: {builds}, {args.world} world, safety {safety}"


def count(successes: int, trials: int) -> str:
    """With Wilson's 95 % interval for the true share."""
    share, spread = successes / trials, _Z95**2 / trials
    middle = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return f"{successes}/{trials} ({100 * max(middle - half, 0):.0f}-{100 * (middle + half):.0f} %)"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


class Progress:
    """On standard error: one line that updates on a terminal, else a line now and then."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown_at = time.monotonic()

    def __call__(self, share: float) -> None:
        if self._live:
            text = f"Simulating: {share:.0%}" if share < 0.995 else ""
            print(f"{text:20}", end="\r", file=sys.stderr)
        elif time.monotonic() - self._shown_at > 10:
            self._shown_at = time.monotonic()
            print(f"Simulating: {share:.0%}", file=sys.stderr)
