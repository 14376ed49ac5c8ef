"""The viewer node: the robot in a browser."""

import sys

from ouro_core.ros.nodes import run_node
from ouro_viewer.robot.node import ViewerNode


def main() -> int:
    return run_node(ViewerNode)


if __name__ == "__main__":
    sys.exit(main())
