"""`ouro ik`"""

import argparse

from ouro_bringup.cli.ik import markers, scale, solve, view

_ACTIONS = {
    "markers": (markers, "describe a C3D or TRC file, or convert it"),
    "scale": (scale, "calibrate an OpenSim model from a static trial, by its scale setup"),
    "solve": (solve, "find a skeleton's pose in every frame of marker files"),
    "view": (view, "pose, solve and play in the browser"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, (module, summary) in _ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=summary)
        module.configure(action)
        action.set_defaults(run_action=module.run)


def run(args: argparse.Namespace) -> None:
    args.run_action(args)
