"""`ouro demo`"""

import argparse
import sys
from pathlib import Path

from ouro_bringup.cli.policy import scoring
from ouro_common.outputs import FileKind, check_outputs
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.act import PUBLISHED, score_act
from ouro_viewer.film import movie

_FILM = FileKind("film", (".gif", ".webp", ".mp4", ".webm"))
_COUNTS = {"bitten": "Bitten", "rolled": "Still a wheel after rolling", "completed": "Completed"}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="film the first build: .gif, .webp, .mp4 or .webm")
    scoring.add_options(parser, 20, "a policy to use for the shipped one of its task")


def run(args: argparse.Namespace) -> None:
    if args.out:
        movie.check_format(args.out)
    check_outputs([(args.out, _FILM)], [args.policy, args.world, args.robot, args.custom])
    with scoring.bench(args) as bench:
        score, moments = score_act(bench, Repertoire(args.policy, custom=args.custom))
    rows = [("", "Measured", "Published")]
    for key, label in _COUNTS.items():
        rows.append((label, scoring.count(score[key], args.builds), PUBLISHED[key]))
    if score["roll_mean"] is not None:
        rows.append(("Rolled, mean", f"{score['roll_mean']:.2f} m", PUBLISHED["roll_mean"]))
    rows += [(f"Ended in {why}", str(count), "") for why, count in score["failures"].items()]
    scoring.show(args, score, "The act", rows)
    if args.out:
        print(f"Drawing {args.out}", file=sys.stderr, flush=True)
        movie.save(moments, args.out)
