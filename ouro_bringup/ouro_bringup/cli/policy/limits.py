"""`ouro limits` finds each joint's largest angle."""

import argparse
import math

from ouro_bringup.cli.policy import scoring
from ouro_description import JOINT_NAMES
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.limits import EPISODES, limit_rows


def configure(parser: argparse.ArgumentParser) -> None:
    scoring.add_options(parser, 30, "a policy to use for the shipped one of its task")


def run(args: argparse.Namespace) -> None:
    repertoire = Repertoire(args.policy, custom=args.custom)
    with scoring.bench(args, repertoire) as bench:
        rows = list(limit_rows(bench, repertoire))
    table = [["Behavior", *JOINT_NAMES, "Published, any joint" * args.as_published, ""]]
    for row in rows:
        degrees = [f"{math.degrees(angle):.0f}°" for angle in row["largest_angles"]]
        _, theirs = EPISODES[row["behavior"]]
        published = f"{theirs}°" if theirs and args.as_published else ""
        remark = "at or near the 90° stop" if row["near_stop"] else ""
        table.append([row["behavior"], *degrees, published, remark])
    scoring.show(args, rows, "Largest true angle", table, *scoring.hint(args))
