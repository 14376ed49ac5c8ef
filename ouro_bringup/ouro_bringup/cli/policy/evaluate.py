"""`ouro evaluate`"""

import argparse

from ouro_bringup.cli.policy import scoring
from ouro_policy.scoring.evaluate import contender, evaluate
from ouro_policy.tasks import TASKS

_ROWS = {
    "distance_mean": ("Distance, mean", "m"),
    "distance_p5": ("Distance, 5th percentile", "m"),
    "distance_min": ("Distance, worst", "m"),
    "current_mean": ("Current, mean", "A"),
    "hold_current_mean": ("Holding current, mean", "A"),
    "hold_current_max": ("Holding current, worst", "A"),
    "latched": ("Latched at the end", None),
    "tipped": ("Tipped over", None),
    "safety_stops": ("Stopped for safety", None),
    "diverged": ("Simulation diverged", None),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", choices=TASKS)
    scoring.add_options(parser, 60, "a shipped name, a policy file, or `scripted`")


def run(args: argparse.Namespace) -> None:
    create = contender(args.task, args.policy, args.custom)
    with scoring.bench(args) as bench:
        score = evaluate(bench, args.task, create)
    relevant = {"safety_stops": args.safety, "diverged": score["diverged"] > 0}
    rows = [("", "Measured", "Published")]
    for key, (label, unit) in _ROWS.items():
        if (value := score.get(key)) is not None and relevant.get(key, True):
            text = f"{value:.2f} {unit}" if unit else scoring.count(value, args.builds)
            rows.append((label, text, TASKS[args.task].published.get(key, "")))
    scoring.show(args, score, args.task, rows)
