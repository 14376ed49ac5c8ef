"""`ouro import` converts another tool's policy."""

import argparse
from pathlib import Path

from ouro_bringup.cli import options
from ouro_bringup.cli.policy import scoring
from ouro_common.errors import OuroError
from ouro_common.wording import command_line
from ouro_policy.policy import POLICY_FILE
from ouro_policy.repertoire import Repertoire


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a Stable-Baselines3 .zip, or an .onnx")
    scoring.add_task(parser, "--task", required=True)
    add("--custom", metavar="FILE", help="the Python file of the frame that it was trained on")
    add("--statistics", metavar="FILE", help="of VecNormalize, as an .npz; or `none`")
    add("--out", type=Path, metavar="FILE", help="default: its name with .npz, in this folder")
    options.add_force(parser, "that exists")


def run(args: argparse.Namespace) -> None:
    out, is_onnx = args.out or Path(f"{args.file.stem}.npz"), args.file.suffix.lower() == ".onnx"
    args.outputs.claim([(out, POLICY_FILE)], [args.file, args.statistics], precious=True)
    if is_onnx and args.statistics:
        raise OuroError(
            "an ONNX model must normalize its own input. Export it so, or give the .zip."
        )
    repertoire = Repertoire(args.file if is_onnx else None, 1.0, args.custom, args.task)
    if not (policy := repertoire.chosen):
        from ouro_policy.exchange.sb3 import import_sb3

        policy = import_sb3(args.file, repertoire.task(), repertoire.file_name, args.statistics)
    policy.save(out)
    extra = ["--custom", args.custom] if args.custom else []
    score = command_line("ouro", "evaluate", args.task, "--policy", out, *extra)
    print(f"Wrote {out}. To score it: {score}")
