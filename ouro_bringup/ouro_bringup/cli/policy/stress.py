"""`ouro stress`"""

import argparse
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from ouro_bringup.cli.policy import scoring

_HEADINGS = ("Condition", "", "Wheel kept", "Rolled", "Tipped", "Current", "Load", "Bite closed")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--policy", help="a roll or bite policy to use for the shipped one")
    scoring.add_options(parser, builds=30)


def run(args: argparse.Namespace) -> None:
    from ouro_policy.repertoire import Repertoire
    from ouro_policy.scoring import published
    from ouro_policy.scoring.stress import stress_rows

    create = Repertoire(args.policy, custom=args.custom).create
    rows = list(stress_rows(scoring.bench(args), partial(create, "roll"), partial(create, "bite")))
    if args.json:
        print(json.dumps(rows))
        return
    table = [_HEADINGS]
    for row in rows:
        theirs = dict(
            zip(published.STRESS_COLUMNS, published.STRESS[row["condition"]], strict=True)
        )
        table.append((row["condition"], "measured", *_cells(row, args.builds)))
        table.append(("", "published", *_cells(theirs, published.STRESS_BUILDS)))
    print(scoring.heading("Stress", args))
    scoring.print_table(table)
    print("Load is torque as a share of stall: the mean, and the worst joint's. Ranges are 95 %.")
    if args.safety:
        print(f"Runs stopped for safety: {sum(row['safety_stops'] for row in rows)}")


def _cells(row: Mapping[str, Any], builds: int) -> tuple[str, str, str, str, str, str]:
    return (
        scoring.count(row["wheel_kept"], builds),
        f"{row['distance_mean']:.2f} m",
        scoring.count(row["tipped"], builds),
        f"{row['current_mean']:.2f} A",
        f"{row['load_mean']:.0%} / {row['load_worst']:.0%}",
        scoring.count(row["bite_closed"], builds),
    )
