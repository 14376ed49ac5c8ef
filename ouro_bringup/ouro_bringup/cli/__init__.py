"""The `ouro` command. Only the subcommand that is asked for gets imported."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ouro_common.errors import InputError

# Name: (module, summary).
COMMANDS = {
    "launch": ("robot.launch", "start a graph of ROS nodes, with no ROS install"),
    "train": ("policy.train", "train a policy with PPO"),
    "evaluate": ("policy.evaluate", "score a policy on random builds"),
    "run": ("robot.run", "run a behavior without ROS, simulated or on the real robot"),
    "teleop": ("robot.teleop", "drive a robot from the keyboard"),
    "doctor": ("robot.doctor", "find the dongle, and test the link and each sensor"),
    "calibrate": ("robot.calibrate", "find assembly mistakes, and correct them in software"),
    "sysid": ("robot.sysid", "measure the real robot, and write its profile"),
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

_EXTRAS = {
    "filelock": "train",
    "onnx": "train",
    "pxr": "usd",
    "rclpy": "ros",
    "stable_baselines3": "train",
    "tensorboard": "train",
    "torch": "train",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parser(arguments[0] if arguments else None).parse_args(arguments)
        return args.command_module.run(args) or 0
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


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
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


def _explain(error: Exception) -> str | None:
    """The message for a user's mistake; None for a bug, which keeps its traceback."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if isinstance(error, ModuleNotFoundError):
        missing = (error.name or "").partition(".")[0]
        if missing in _EXTRAS:
            return (
                f"this needs {missing}, which is not installed. In the Ouro checkout, run: "
                f"pip install -c constraints.txt -e '.[{_EXTRAS[missing]}]'"
            )
    return None
