"""`ouro export` writes a policy for other tools."""

import argparse
from pathlib import Path

from ouro_bringup.cli import options
from ouro_common.errors import OuroError
from ouro_common.outputs import FileKind
from ouro_policy import Policy

EXPORTS = {
    "onnx": FileKind("ONNX model", (".onnx",)),
    "zip": FileKind("Stable-Baselines3 file", (".zip",), "^policy.pth"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", metavar="POLICY", help="a shipped name or a policy file")
    add("--out", type=Path, metavar="FILE", help="ending in .onnx or .zip; default TASK.onnx")
    add("--format", choices=EXPORTS, help="default: by --out; zip opens with PPO.load")
    options.add_force(parser, "that exists")


def run(args: argparse.Namespace) -> None:
    policy = Policy.load(args.policy)
    out = args.out or Path(f"{policy.task}.{args.format or 'onnx'}")
    kind = args.format or out.suffix.lower().removeprefix(".")
    if kind not in EXPORTS:
        raise OuroError(f"cannot tell the format of {out}. End its name in .onnx or .zip.")
    args.outputs.claim([(out, EXPORTS[kind])], [args.policy], precious=True)
    if kind == "onnx":  # This one needs no torch.
        from ouro_policy.exchange.onnx_model import export_onnx as export
    else:
        from ouro_policy.exchange.sb3 import export_sb3 as export
    export(policy, out)
    print(
        f"Wrote {out}. Servo angles are {policy.centre:g} + {policy.scale:g} × action, in radians."
    )
