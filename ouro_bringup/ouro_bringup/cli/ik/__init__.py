"""`ouro ik`"""

import argparse

from ouro_bringup.cli.options import add_actions

_ACTIONS = {
    "markers": "describe a marker file, clean it or convert it",
    "scale": "calibrate an OpenSim model from a static trial, with or without a scale setup",
    "solve": "find a skeleton's pose in every frame of marker files",
    "view": "pose, solve and play in the browser",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_actions(parser, __name__, _ACTIONS)
