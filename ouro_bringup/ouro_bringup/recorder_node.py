"""The recorder node."""

import hashlib
import sys
from pathlib import Path
from typing import Any

from ouro_bag.robot.recorder import RecorderNode
from ouro_core.ros.nodes import run_node
from ouro_hardware.calibration import Calibration, find_calibration
from ouro_hardware.wire import ROBOT_ID


def describe_files(arguments: dict[str, Any]) -> dict[str, Any]:
    """What the files among a launch's arguments hold now, since files change."""
    described: dict[str, Any] = {}
    if "calibration" in arguments:
        found = find_calibration(arguments.get("robot_id", ROBOT_ID), arguments["calibration"])
        described["calibration_values"] = dict(found or Calibration())
    policy = Path(arguments.get("policy") or ".")
    file = policy / "policy.npz" if policy.is_dir() else policy
    if policy.is_absolute() and file.is_file():
        described["policy_sha256"] = hashlib.sha256(file.read_bytes()).hexdigest()
    return described


def main() -> int:
    return run_node(lambda: RecorderNode(describe_files))


if __name__ == "__main__":
    sys.exit(main())
