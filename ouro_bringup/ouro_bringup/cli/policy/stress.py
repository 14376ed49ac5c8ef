"""`ouro stress` scores roll and bite under harder conditions."""

import argparse
from collections.abc import Mapping
from typing import Any

from ouro_bringup.cli.policy import scoring
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.stress import COLUMNS, PUBLISHED_BUILDS, STRESSES, stress_rows

_HEADINGS = ("Condition", "Wheel kept", "Rolled", "Tipped", "Current", "Load", "Bite closed")


def configure(parser: argparse.ArgumentParser) -> None:
    scoring.add_options(parser, 30, "a roll or bite policy to use for the shipped one")


def run(args: argparse.Namespace) -> None:
    repertoire = Repertoire(args.policy, custom=args.custom)
    with scoring.bench(args, repertoire) as bench:
        rows = list(stress_rows(bench, repertoire))
    table = [[*_HEADINGS, "Safety stops" * args.safety]]
    for row in rows:
        stops = f"{row['safety_stops']}/{2 * args.builds}" * args.safety
        table.append([row["condition"], *_cells(row, args.builds), stops])
        if args.as_published:
            theirs = dict(zip(COLUMNS, STRESSES[row["condition"]].published, strict=True))
            table.append(["  published", *_cells(theirs, PUBLISHED_BUILDS)])
    notes = [
        "Load is torque as a share of stall: the mean, and the worst joint's. Ranges are 95 %.",
        *(
            f"{row['condition']}: our crouch rolled it {metres:.2f} m more, which is not counted."
            for row in rows
            if (metres := row["crouched_distance_mean"]) >= 0.01
        ),
    ]
    scoring.show(args, rows, "Stress", table, *notes, *scoring.hint(args))


def _cells(row: Mapping[str, Any], builds: int) -> tuple[str, str, str, str, str, str]:
    return (
        scoring.count(row["wheel_kept"], builds),
        f"{row['distance_mean']:.2f} m",
        scoring.count(row["tipped"], builds),
        f"{row['current_mean']:.2f} A",
        f"{row['load_mean']:.0%} / {row['load_worst']:.0%}",
        scoring.count(row["bite_closed"], builds),
    )
