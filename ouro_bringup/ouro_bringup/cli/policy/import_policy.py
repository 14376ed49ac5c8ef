"""`ouro import`"""

import argparse
from pathlib import Path

from ouro_core.files import refuse_to_overwrite


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a Stable-Baselines3 PPO .zip")
    add("--task", required=True, choices=("roll", "bite", "crawl"), help="what it was trained for")
    add("--out", type=Path, metavar="FILE", help="default: its name with .npz, in this folder")
    add("--force", action="store_true", help="replace an existing file")


def run(args: argparse.Namespace) -> None:
    from ouro_policy.learning.exchange import import_sb3

    out = args.out or Path(f"{args.file.stem}.npz")
    refuse_to_overwrite(out, args.force)
    import_sb3(args.file, args.task).save(out)
    print(f"Wrote {out}. To score it: ouro evaluate {args.task} --policy {out}")
