"""What several commands share: their parser, some options, and the printing of JSON."""

import argparse
import json
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, TypeVar

_Number = TypeVar("_Number", int, float)


class StrictParser(argparse.ArgumentParser):
    """Refuses an option that is given two values, where argparse would drop the first."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for action in (None, "store"):
            self.register("action", action, _StoreOnce)


class _StoreOnce(argparse.Action):
    def __call__(
        self, parser: Any, args: argparse.Namespace, value: Any, option: str | None = None
    ) -> None:
        given = vars(args).setdefault("_given", set())
        if option and self.dest in given and value != getattr(args, self.dest):
            parser.error(f"{option} is given twice, with different values. Give it once.")
        given.add(self.dest)
        setattr(args, self.dest, value)


def add_actions(parser: argparse.ArgumentParser, package: str, actions: Mapping[str, str]) -> None:
    """Give a command an action for each of those modules of `package`, with its summary."""
    subparsers = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, summary in actions.items():
        module = import_module(f"{package}.{name}")
        action = subparsers.add_parser(name, help=summary, description=summary)
        module.configure(action)
        action.set_defaults(command_module=module)


def print_json(args: argparse.Namespace, figures: Mapping[str, Any]) -> None:
    """Print a command's result, with every warning so far under `warnings`."""
    warnings = dict.fromkeys([*args.warnings, *figures.get("warnings", ())])
    print(json.dumps({**figures, "warnings": list(warnings)}))


def add_force(parser: argparse.ArgumentParser, text: str = "that Ouro did not write") -> None:
    """Add `--force`, which every command that claims outputs has."""
    parser.add_argument("--force", action="store_true", help=f"replace a file {text}".strip())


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
