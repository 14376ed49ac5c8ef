"""What the scoring commands share: their options, progress and tables."""

import argparse
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

from ouro_bringup.cli import options
from ouro_common.errors import OuroError
from ouro_common.terminal import progress, table
from ouro_common.wording import counted
from ouro_policy.custom import is_task_file
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import Bench
from ouro_policy.scoring.intervals import Interval, share_of, with_intervals
from ouro_policy.tasks import TASKS, roll
from ouro_sim.robots import Conditions

AS_PUBLISHED = "the conditions of the published figures: the reference world, and no safety stops"
POLICIES = "a shipped name, a run's folder, a policy or ONNX file, or `scripted`"
GOAL = "what the task asks for, such as height=0.1; by default, drawn"
_RANGES = "Ranges are 95 % intervals for all such builds."
_NO_NUDGE = "A wheel that is stuck gets a nudge on a robot, but none in a score."
_UNITS = {"_m_s": "m/s", "_m": "m", "_s": "s", "_a": "A"}  # A room's metrics end in these.
_ROWS = {
    "return_mean": ("Return, mean", ""),
    "return_min": ("Return, worst", ""),
    "distance_mean": ("Distance, mean", "m"),
    "distance_p5": ("Distance, 5th percentile", "m"),
    "distance_min": ("Distance, worst", "m"),
    "crouched_distance_mean": ("Not counted: crouching after knocks, mean", "m"),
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
    "roll_mean": ("Rolled, mean", "m"),
    "bitten": ("Bitten", None),
    "rolled": ("Rolled to the end", None),
    "completed": ("Completed", None),
    "latched": ("Latched at the end", None),
    "tipped": ("Tipped over", None),
    "failed": ("Ended early by the task", None),
    "gave_up": ("Gave up", None),
    "safety_stops": ("Stopped for safety", None),
    "diverged": ("Simulation diverged", None),
}


class _TaskChoices(tuple[str, ...]):
    def __contains__(self, word: object) -> bool:
        return super().__contains__(word) or is_task_file(word)


def add_task(
    parser: argparse.ArgumentParser, *flags: str, more: Sequence[str] = (), **settings: Any
) -> None:
    choices, text = _TaskChoices([*TASKS, *more, "FILE.py"]), "one of ours, or the file of your own"
    parser.add_argument(*flags, choices=choices, help=text, **settings)


def add_options(parser: argparse.ArgumentParser, builds: int, policy: str | None) -> None:
    add = parser.add_argument
    if policy:
        add("--policy", help=policy)
    add("--builds", type=options.number(int, 1, 10_000), default=builds, help=f"default {builds}")
    add("--seed", type=options.seed, default=0, help="of the first build; default 0")
    add("--world", help="realistic (the default), reference or a world file")
    add("--robot", metavar="FILE", help="centre the builds on a robot profile")
    add(
        "--safety",
        action=argparse.BooleanOptionalAction,
        help="whether a safety rule ends a run, as it does on a robot; by default it does",
    )
    add("--as-published", action="store_true", help=AS_PUBLISHED)
    add("--custom", metavar="FILE", help="the Python file of your own task, reward or frame")
    add("--threads", type=options.threads, help="default: all cores")
    add("--json", action="store_true", help="print only JSON, in SI units")


@contextmanager
def bench(
    args: argparse.Namespace, repertoire: Repertoire, goal: Mapping[str, float] | None = None
) -> Iterator[Bench]:
    """Yield the bench that the options ask for, and fill in `args.world` and `args.safety`."""
    if args.as_published and (args.world not in (None, "reference") or args.safety):
        raise OuroError(f"--as-published gives {AS_PUBLISHED}. Drop it, or --world and --safety.")
    args.world = args.world or ("reference" if args.as_published else "realistic")
    args.safety = not args.as_published and args.safety is not False
    args.as_published = args.world == "reference" and not args.safety
    conditions = Conditions.load(args.world, args.robot)
    repertoire.warn_of_other_body(conditions.ranges.design)
    with progress("Simulating") as show:
        yield Bench(args.builds, args.seed, conditions, args.safety, args.threads, goal or {}, show)


def show(
    args: argparse.Namespace,
    figures: dict[str, Any] | list[dict[str, Any]],
    subject: str,
    rows: Sequence[Sequence[str]],
    *notes: str,
) -> None:
    """Print the figures as JSON, or else the rows under a heading, and the notes."""
    conditions = {"world": args.world, "safety": args.safety}
    builds = f"{counted(args.builds, 'build')} from seed {args.seed}"
    heading = f"{subject}: {builds}, {args.world} world, safety {'on' if args.safety else 'off'}"
    if not args.json:
        print(heading, table(rows), *notes, sep="\n")
    elif isinstance(figures, dict):
        options.print_json(args, conditions | with_intervals(figures))
    else:
        listed = with_intervals(figures)
        print(json.dumps([conditions | row | {"warnings": args.warnings} for row in listed]))


def hint(args: argparse.Namespace) -> list[str]:
    """Return the note that says how to see the published figures, unless they are shown."""
    return [] if args.as_published else ["To compare with the published figures: --as-published"]


def show_score(
    args: argparse.Namespace, score: dict[str, Any], subject: str, published: Mapping[str, str]
) -> None:
    """Print one behavior's score, beside the published figures if it had their conditions."""
    rare = ("diverged", "failed", "gave_up", "crouched_distance_mean")
    relevant = {"safety_stops": args.safety} | {key: score.get(key) for key in rare}
    rows: list[tuple[str, ...]] = [("", "Measured", "Published")]
    for key, (label, unit) in _ROWS.items():
        if (value := score.get(key)) is not None and relevant.get(key, True):
            digits = 3 if unit == "m/s" or "drift" in key else 2
            text = count(value, args.builds) if unit is None else ranged(value, unit, digits)
            rows.append((label, text, published.get(key, "")))
    if len(terms := score.get("terms", {})) > 1:
        rows[2:2] = [(f"  of which {name}", ranged(mean)) for name, mean in terms.items()]
    metrics = score.get("metrics", {}).items()
    rows += [(f"{name}, mean", ranged(mean)) for name, mean in metrics if mean is not None]
    rows += [(f"Ended: {why}", str(count)) for why, count in score.get("failures", {}).items()]
    if not (published and args.as_published):
        rows = [row[:2] for row in rows[1:]]
    notes = [_NO_NUDGE] if score.get("task", subject) == roll.TASK.name and score["gave_up"] else []
    show(args, score, subject, rows, _RANGES, *notes, *(hint(args) if published else ()))


def count(successes: int, trials: int) -> str:
    """Write a count with Wilson's 95 % interval for the true share."""
    low, high = cast(Interval, share_of(successes, trials).interval)
    return f"{successes}/{trials} ({100 * low:.0f}-{100 * high:.0f} %)"


def ranged(value: float, unit: str = "", digits: int | None = None, sign: str = "") -> str:
    """Write a number, with its interval if it is a mean. By default, the digits suit that."""
    interval = getattr(value, "interval", None)
    if digits is None:
        size = interval[1] - interval[0] if interval else abs(value) / 10
        digits = min(max(1 - math.floor(math.log10(size)), 0), 6) if size else 2
    mean, *ends = (f"{each:{sign}z.{digits}f}" for each in (value, *(interval or ())))
    return f"{mean} {unit}".strip() + (f" ({ends[0]} to {ends[1]})" if ends else "")


def show_cases(args: argparse.Namespace, score: dict[str, Any]) -> None:
    """Print a score of the room: how many builds passed each case, and what they measured."""
    rows = []
    for case in score["cases"]:
        rows.append((case["case"], count(case["passed"], case["builds"])))
        for name, mean in case["means"].items():
            ending = next((each for each in _UNITS if name.endswith(each)), "")
            label = name.removesuffix(ending).replace("_", " ")
            if mean is not None:
                rows.append((f"  {label}, mean", ranged(mean, _UNITS.get(ending, ""))))
        rows += [(f"  failed: {why}", str(times)) for why, times in case["failures"].items()]
    if "highest_step_m" in score:
        rows.append(("Highest step that half manage", f"{score['highest_step_m']:.3f} m"))
    show(args, score, score["task"], rows, _RANGES)
