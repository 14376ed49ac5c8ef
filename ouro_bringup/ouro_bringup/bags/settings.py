"""A run's settings, as the JSON that a recorder publishes on `run/settings`."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ouro_core.files import check_version
from ouro_hardware.calibration import Calibration, find_calibration
from ouro_hardware.wire import ROBOT_ID

TOPIC = "run/settings"
FORMAT_VERSION = 1


def encode(arguments: dict[str, Any]) -> str:
    """The launch's arguments, and what the files among them held, since files change."""
    settings = {"version": FORMAT_VERSION, **arguments}
    if "calibration" in arguments:
        found = find_calibration(arguments.get("robot_id", ROBOT_ID), arguments["calibration"])
        settings["calibration_values"] = dict(found or Calibration())
    policy = Path(arguments.get("policy") or ".")
    if policy.is_absolute():
        file = policy / "policy.npz" if policy.is_dir() else policy
        if file.is_file():
            settings["policy_sha256"] = hashlib.sha256(file.read_bytes()).hexdigest()
    return json.dumps(settings)


def decode(text: str, bag: Path) -> dict[str, Any]:
    """Nothing, for text that is not ours."""
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    if not isinstance(settings, dict) or "version" not in settings:
        return {}
    check_version(settings.pop("version"), FORMAT_VERSION, bag, "recording")
    return settings
