"""The `ouro` command. Only the subcommand that is asked for gets imported."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module

from ouro_bringup.cli.options import StrictParser
from ouro_common.errors import OuroError, missing_extra
from ouro_common.messages import collected, shown_by

# Each name has its module and its summary.
COMMANDS = {
    "launch": ("robot.launch", "start a graph of ROS nodes, with no ROS install"),
    "train": ("policy.train", "train a policy with PPO"),
    "evaluate": ("policy.evaluate", "score a policy on random builds"),
    "compare": ("policy.compare", "score policies on the same builds, and tell gains from noise"),
    "sweep": ("policy.sweep", "train and score a grid of seeds, settings, bodies and worlds"),
    "run": ("robot.run", "run a behavior without ROS, simulated or on the real robot"),
    "teleop": ("robot.teleop", "drive a robot from the keyboard"),
    "doctor": ("robot.doctor", "find the dongle, and test the link and each sensor"),
    "calibrate": ("robot.calibrate", "find assembly mistakes, and correct them in software"),
    "sysid": ("robot.sysid", "measure the real robot, and store its profile"),
    "status": ("robot.status", "show a robot's calibration, profile, gain, heat and battery"),
    "gain": ("robot.gain", "store the gain that a robot's policies run at"),
    "emulate": ("robot.emulate", "put a simulated robot behind a serial port"),
    "stress": ("policy.stress", "score roll and bite under 13 harder conditions"),
    "limits": ("policy.limits", "find the largest angle of each joint in each behavior"),
    "demo": ("policy.demo", "score and film the whole act, or any behavior"),
    "import": (
        "policy.import_policy",
        "turn a Stable-Baselines3 .zip or an ONNX model into a policy file",
    ),
    "export": ("policy.export_policy", "write a policy as ONNX or a Stable-Baselines3 .zip"),
    "examples": ("files.examples", "copy the shipped examples into a folder"),
    "report": ("files.report", "explain a recorded run, and how it differs from the simulator"),
    "fit": ("files.fit", "fit the simulator to a recorded run, and write the robot's profile"),
    "model": ("files.model", "describe the robot, or write its MJCF and URDF"),
    "ik": ("ik", "inverse kinematics: fit any skeleton to motion-capture markers"),
    "cable": ("cable", "replay cables against a recorded motion"),
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parser(arguments[0] if arguments else None).parse_args(arguments)
        return _run(args)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has left; keep Python from complaining at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        message = _explain(error)
        if message is None:
            raise
        print(f"ouro: {message}", file=sys.stderr)
        return 1


def _run(args: argparse.Namespace) -> int:
    """Run a command, which finds its claim on files and the warnings so far in `args`."""
    from ouro_common.outputs import Outputs  # The list of commands needs no NumPy.

    @cache
    def say_once(text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    with (
        shown_by(say_once),
        collected(all_threads=True) as args.warnings,
        Outputs(getattr(args, "force", False)) as args.outputs,
    ):
        return args.command_module.run(args) or 0


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = StrictParser(
        prog="ouro", description="Simulate, train and drive Ouro, the robot that bites its tail."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = import_module(f"ouro_bringup.cli.{module_name}")
            module.configure(subparser)
            subparser.set_defaults(command_module=module)
    return parser


def _explain(error: Exception) -> object:
    """Return the message for a user's mistake, or None for a bug, which keeps its traceback."""
    if isinstance(error, OuroError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if isinstance(error, ModuleNotFoundError):
        return missing_extra(error)
    return None
