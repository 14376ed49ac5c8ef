"""Argument types that several commands share."""

import argparse
from collections.abc import Callable
from typing import TypeVar

_Number = TypeVar("_Number", int, float)


def number(kind: type[_Number], low: float, high: float) -> Callable[[str], _Number]:
    def parse(text: str) -> _Number:
        try:
            if low <= (value := kind(text)) <= high:
                return value
        except ValueError:
            pass
        noun = "a whole number" if kind is int else "a number"
        raise argparse.ArgumentTypeError(f"{text!r} is not {noun} from {low:,} to {high:,}")

    return parse


seed = number(int, 0, 2**32 - 1)
threads = number(int, 1, 1024)


def add_simulated_robot(parser: argparse.ArgumentParser) -> None:
    """The options that pick one build, with the launch graphs' defaults."""
    parser.add_argument("--seed", type=seed, default=0, help="picks the build (default: 0)")
    parser.add_argument(
        "--world", default="realistic", help="reference, realistic (the default) or a world file"
    )


def add_profile(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", metavar="FILE", help="a robot profile: its body and servos")


def add_goal(parser: argparse.ArgumentParser, otherwise: str) -> None:
    text = f"what the task asks for, such as height=0.1; otherwise {otherwise}"
    parser.add_argument("--goal", default="", metavar="NAME=X,…", help=text)
