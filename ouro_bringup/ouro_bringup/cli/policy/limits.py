"""`ouro limits`"""

import argparse
import json
import math

from ouro_bringup.cli.policy import scoring
from ouro_description import JOINT_NAMES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--policy", help="a policy to use for the shipped one of its task")
    scoring.add_options(parser, builds=30)


def run(args: argparse.Namespace) -> None:
    from ouro_policy.repertoire import Repertoire
    from ouro_policy.scoring import published
    from ouro_policy.scoring.limits import limit_rows

    rows = list(limit_rows(scoring.bench(args), Repertoire(args.policy, custom=args.custom)))
    if args.json:
        print(json.dumps(rows))
        return
    table = [["Behavior", *JOINT_NAMES, "Published, any joint", ""]]
    for row in rows:
        degrees = [f"{math.degrees(angle):.0f}°" for angle in row["largest_angles"]]
        theirs = published.LIMITS.get(row["behavior"])
        warning = "warning: at or near the 90° stop" if row["near_stop"] else ""
        table.append([row["behavior"], *degrees, f"{theirs}°" if theirs else "", warning])
    print(scoring.heading("Largest true angle", args))
    scoring.print_table(table)
