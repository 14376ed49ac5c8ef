"""What the scoring commands share: their options, progress and tables."""

import argparse
import json
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ouro_bringup.cli import options
from ouro_common.terminal import progress, table
from ouro_common.wording import counted
from ouro_policy.custom import is_task_file
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import Bench
from ouro_policy.tasks import TASKS
from ouro_sim.robots import Conditions

_Z95 = 1.96
_ROWS = {
    "return_mean": ("Return, mean", ""),
    "return_min": ("Return, worst", ""),
    "distance_mean": ("Distance, mean", "m"),
    "distance_p5": ("Distance, 5th percentile", "m"),
    "distance_min": ("Distance, worst", "m"),
    "speed_error_mean": ("Error of the held speed, mean", "m/s"),
    "slow_speed_error_mean": ("The same, under 0.15 m/s", "m/s"),
    "top_speed_forward": ("Top speed forward, mean", "m/s"),
    "top_speed_backward": ("Top speed backward, mean", "m/s"),
    "crawl_speed_forward": ("Crawling forward, mean", "m/s"),
    "crawl_speed_backward": ("Crawling backward, mean", "m/s"),
    "stopping_distance_max": ("Stopping from 0.5 m/s, worst", "m"),
    "standing_drift_max": ("Drift in 10 s of standing, worst", "m"),
    "cruise_current_mean": ("Current at 0.3 m/s, mean", "A"),
    "standing_current_mean": ("Current while standing, mean", "A"),
    "current_mean": ("Current, mean", "A"),
    "hold_current_mean": ("Holding current, mean", "A"),
    "hold_current_max": ("Holding current, worst", "A"),
    "completed": ("Completed", None),
    "latched": ("Latched at the end", None),
    "tipped": ("Tipped over", None),
    "failed": ("Ended early by the task", None),
    "safety_stops": ("Stopped for safety", None),
    "diverged": ("Simulation diverged", None),
}


class _TaskChoices(tuple[str, ...]):
    def __contains__(self, word: object) -> bool:
        return super().__contains__(word) or is_task_file(word)


def add_task(parser: argparse.ArgumentParser, *flags: str, **settings: Any) -> None:
    choices, text = _TaskChoices([*TASKS, "FILE.py"]), "one of ours, or the file of your own"
    parser.add_argument(*flags, choices=choices, help=text, **settings)


def add_options(parser: argparse.ArgumentParser, builds: int, policy: str) -> None:
    add = parser.add_argument
    add("--policy", help=policy)
    add("--builds", type=options.number(int, 1, 10_000), default=builds, help=f"default {builds}")
    add("--seed", type=options.seed, default=0, help="of the first build; default 0")
    add("--world", default="reference", help="reference (the default), realistic or a world file")
    add("--robot", metavar="FILE", help="centre the builds on a robot profile")
    add("--safety", action="store_true", help="end a run when a stop rule would")
    add("--custom", metavar="FILE", help="the Python file of your own task, reward or frame")
    add("--threads", type=options.threads, help="default: all cores")
    add("--json", action="store_true", help="print only JSON, in SI units")


@contextmanager
def bench(
    args: argparse.Namespace, repertoire: Repertoire, goal: Mapping[str, float] | None = None
) -> Iterator[Bench]:
    conditions = Conditions.load(args.world, args.robot)
    if warning := repertoire.mismatch(conditions.ranges.design):
        print(warning, file=sys.stderr)
    with progress("Simulating") as show:
        yield Bench(args.builds, args.seed, conditions, args.safety, args.threads, goal or {}, show)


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


def rows_of(
    args: argparse.Namespace, score: Mapping[str, Any], published: Mapping[str, str]
) -> list[tuple[str, ...]]:
    relevant = {"safety_stops": args.safety} | {k: score.get(k) for k in ("diverged", "failed")}
    rows: list[tuple[str, ...]] = [("", "Measured", "Published")]
    for key, (label, unit) in _ROWS.items():
        if (value := score.get(key)) is not None and relevant.get(key, True):
            digits = 3 if unit == "m/s" or "drift" in key else 2
            text = count(value, args.builds) if unit is None else f"{value:z.{digits}f} {unit}"
            rows.append((label, text.strip(), published.get(key, "")))
    rows += [(f"Ended: {why}", str(count)) for why, count in score.get("failures", {}).items()]
    return rows if published else [row[:2] for row in rows]


def count(successes: int, trials: int) -> str:
    """With Wilson's 95 % interval for the true share."""
    share, spread = successes / trials, _Z95**2 / trials
    middle = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return f"{successes}/{trials} ({100 * max(middle - half, 0):.0f}-{100 * (middle + half):.0f} %)"
