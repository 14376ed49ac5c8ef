"""The player node."""

import sys

from ouro_bag.robot.player import PlayerNode
from ouro_core.ros.nodes import run_node


def main() -> int:
    return run_node(PlayerNode)


if __name__ == "__main__":
    sys.exit(main())
