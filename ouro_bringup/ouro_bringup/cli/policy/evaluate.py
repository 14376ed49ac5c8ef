"""`ouro evaluate`"""

import argparse
import json

from ouro_bringup.cli.policy import scoring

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
    parser.add_argument("task", choices=("roll", "bite", "crawl"))
    parser.add_argument("--policy", help="a shipped name, a policy file, or `scripted`")
    scoring.add_options(parser, builds=60)


def run(args: argparse.Namespace) -> None:
    from ouro_policy.scoring import published
    from ouro_policy.scoring.evaluate import contender, evaluate

    create = contender(args.task, args.policy, args.custom)
    score = evaluate(scoring.bench(args), args.task, create)
    if args.json:
        print(json.dumps(score))
        return
    relevant = {"safety_stops": args.safety, "diverged": score["diverged"] > 0}
    rows = [("", "Measured", "Published")]
    for key, (label, unit) in _ROWS.items():
        if (value := score.get(key)) is not None and relevant.get(key, True):
            text = f"{value:.2f} {unit}" if unit else scoring.count(value, args.builds)
            rows.append((label, text, published.EVALUATION[args.task].get(key, "")))
    print(scoring.heading(args.task, args))
    scoring.print_table(rows)
