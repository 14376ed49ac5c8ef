"""The recorder node."""

import sys

from ouro_bag.robot.recorder import RecorderNode
from ouro_core.ros.nodes import run_node


def main() -> int:
    return run_node(RecorderNode)


if __name__ == "__main__":
    sys.exit(main())
