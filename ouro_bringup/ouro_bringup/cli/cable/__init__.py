"""`ouro cable`"""

import argparse
from importlib import import_module

ACTIONS = {
    "run": "replay the cables of a scene, and report their bends, loads and rubs",
    "tune": "find the lengths and clamp positions with most margin, and write the new scene",
    "view": "play a scene or saved tracks in a browser",
    "harness": "find which of Ouro's wires bend too tightly, and when",
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, summary in ACTIONS.items():
        module = import_module(f"ouro_bringup.cli.cable.{name}")
        action = actions.add_parser(name, help=summary, description=summary)
        module.configure(action)
        action.set_defaults(command_module=module)
