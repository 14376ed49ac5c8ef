"""`ouro export`"""

import argparse
from pathlib import Path

from ouro_common.errors import OuroError
from ouro_common.outputs import check_outputs
from ouro_policy import Policy
from ouro_policy.learning.exchange import EXPORTS, export_onnx, export_sb3


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", metavar="POLICY", help="a shipped name or a policy file")
    add("--out", type=Path, metavar="FILE", help="ending in .onnx or .zip; default TASK.onnx")
    add("--format", choices=EXPORTS, help="default: by --out; zip opens with PPO.load")
    add("--force", action="store_true", help="replace an existing file")


def run(args: argparse.Namespace) -> None:
    policy = Policy.load(args.policy)
    out = args.out or Path(f"{policy.task}.{args.format or 'onnx'}")
    kind = args.format or out.suffix.lower().removeprefix(".")
    if kind not in EXPORTS:
        raise OuroError(f"cannot tell the format of {out}. End its name in .onnx or .zip.")
    check_outputs([(out, EXPORTS[kind])], [args.policy], args.force)
    (export_onnx if kind == "onnx" else export_sb3)(policy, out)
    print(
        f"Wrote {out}. Servo angles are {policy.centre:g} + {policy.scale:g} × action, in radians."
    )
