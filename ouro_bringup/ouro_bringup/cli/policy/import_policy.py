"""`ouro import`"""

import argparse
from pathlib import Path

from ouro_common.outputs import check_outputs
from ouro_common.wording import command_line
from ouro_policy.learning.exchange import import_sb3
from ouro_policy.policy import POLICY_FILE
from ouro_policy.tasks import TASKS


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a Stable-Baselines3 PPO .zip")
    add("--task", required=True, choices=TASKS, help="what it was trained for")
    add("--out", type=Path, metavar="FILE", help="default: its name with .npz, in this folder")
    add("--force", action="store_true", help="replace an existing file")


def run(args: argparse.Namespace) -> None:
    out = args.out or Path(f"{args.file.stem}.npz")
    check_outputs([(out, POLICY_FILE)], [args.file], args.force)
    import_sb3(args.file, args.task).save(out)
    scoring = command_line("ouro", "evaluate", args.task, "--policy", out)
    print(f"Wrote {out}. To score it: {scoring}")
