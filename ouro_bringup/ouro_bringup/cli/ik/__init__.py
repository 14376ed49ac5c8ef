"""`ouro ik`"""

import argparse

from ouro_bringup.cli.ik import markers as ik_markers
from ouro_bringup.cli.ik import solve as ik_solve
from ouro_bringup.cli.ik import view as ik_view

_ACTIONS = {
    "markers": (ik_markers, "describe a C3D or TRC file, or convert it"),
    "solve": (ik_solve, "find a skeleton's pose in every frame of a marker file"),
    "view": (ik_view, "pose, solve and play in the browser"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, (module, summary) in _ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=summary)
        module.configure(action)
        action.set_defaults(run_action=module.run)


def run(args: argparse.Namespace) -> None:
    args.run_action(args)
