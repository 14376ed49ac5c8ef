"""`ouro demo`"""

import argparse
import json
import sys
from pathlib import Path

from ouro_bringup.cli.policy import scoring

_COUNTS = {"bitten": "Bitten", "rolled": "Still a wheel after rolling", "completed": "Completed"}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="film the first build: .gif, .webp, .mp4 or .webm")
    add("--policy", help="a policy to use for the shipped one of its task")
    scoring.add_options(parser, builds=20)


def run(args: argparse.Namespace) -> None:
    from ouro_policy.repertoire import Repertoire
    from ouro_policy.scoring import published
    from ouro_policy.scoring.act import score_act
    from ouro_viewer.film import movie

    if args.out:
        movie.check_format(args.out)
    score, moments = score_act(scoring.bench(args), Repertoire(args.policy, custom=args.custom))
    if args.json:
        print(json.dumps(score))
    else:
        rows = [("", "Measured", "Published")]
        for key, label in _COUNTS.items():
            rows.append((label, scoring.count(score[key], args.builds), published.ACT[key]))
        if score["roll_mean"] is not None:
            rows.append(("Rolled, mean", f"{score['roll_mean']:.2f} m", published.ACT["roll_mean"]))
        rows += [(f"Ended in {why}", str(count), "") for why, count in score["failures"].items()]
        print(scoring.heading("The act", args))
        scoring.print_table(rows)
    if args.out:
        print(f"Drawing {args.out}", file=sys.stderr, flush=True)
        movie.save(moments, args.out)
