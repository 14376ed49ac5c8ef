"""`ouro evaluate`"""

import argparse

from ouro_bringup.cli.policy import scoring
from ouro_policy.scoring.evaluate import contender, evaluate
from ouro_policy.tasks import TASKS

_ROWS = {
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
    rows: list[tuple[str, ...]] = [("", "Measured", "Published")]
    for key, (label, unit) in _ROWS.items():
        if (value := score.get(key)) is not None and relevant.get(key, True):
            digits = 3 if unit == "m/s" or "drift" in key else 2
            text = f"{value:.{digits}f} {unit}" if unit else scoring.count(value, args.builds)
            rows.append((label, text, TASKS[args.task].published.get(key, "")))
    rows += [(f"Ended: {why}", str(count)) for why, count in score.get("failures", {}).items()]
    if not TASKS[args.task].published:
        rows = [row[:2] for row in rows]
    scoring.show(args, score, args.task, rows)
