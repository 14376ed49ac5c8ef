"""`ouro cable` replays cables against a known motion."""

import argparse

from ouro_bringup.cli import options

ACTIONS = {
    "run": "replay the cables of a scene, and report their bends, loads and rubs",
    "tune": "find the lengths and clamp positions with most margin, and write the new scene",
    "view": "play a scene or saved tracks in a browser",
    "harness": "find which of Ouro's wires bend too tightly, and when",
}


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_actions(parser, __name__, ACTIONS)
