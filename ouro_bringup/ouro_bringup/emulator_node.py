"""The emulator node: a simulated robot behind a serial port."""

import sys

from ouro_core.ros.nodes import run_node
from ouro_hardware.emulator.node import EmulatorNode


def main() -> int:
    return run_node(EmulatorNode)


if __name__ == "__main__":
    sys.exit(main())
