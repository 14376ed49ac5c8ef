"""`ouro cable`"""

import argparse
from importlib import import_module

# Name: (module, summary).
ACTIONS = {
    "run": ("run", "replay the cables of a scene, and save their tracks"),
    "view": ("view", "play a scene or saved tracks in a browser"),
    "harness": ("harness", "find which of Ouro's wires bend too tightly, and when"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, (module_name, summary) in ACTIONS.items():
        module = import_module(f"ouro_bringup.cli.cable.{module_name}")
        action = actions.add_parser(name, help=summary, description=summary)
        module.configure(action)
        action.set_defaults(action_module=module)


def run(args: argparse.Namespace) -> int | None:
    status: int | None = args.action_module.run(args)
    return status
