"""A run's settings, as the JSON that the recorder publishes on `run/settings`."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ouro_bag.messages import STRING
from ouro_bag.reader import Bag
from ouro_common.documents import check_version

TOPIC = "run/settings"
FORMAT_VERSION = 2


def encode(arguments: dict[str, Any]) -> str:
    """Encode a launch's arguments, with a digest of its policy's file, which may later change."""
    settings = {"version": FORMAT_VERSION, **arguments}
    policy = Path(arguments.get("policy") or ".")
    file = policy / "policy.npz" if policy.is_dir() else policy
    if policy.is_absolute() and file.is_file():
        settings["policy_sha256"] = hashlib.sha256(file.read_bytes()).hexdigest()
    return json.dumps(settings)


def read(bag: Bag) -> dict[str, Any]:
    """Return a bag's settings, or nothing if it has none of ours."""
    if TOPIC not in bag:
        return {}
    bag.require(TOPIC, STRING)
    texts = [message.data for *_, message in bag.messages(TOPIC)]
    try:
        settings = json.loads(texts[-1])
    except (ValueError, RecursionError, IndexError):
        return {}
    if not isinstance(settings, dict) or "version" not in settings:
        return {}
    check_version(version := settings.pop("version"), FORMAT_VERSION, bag.path, "recording")
    if version == 1 and settings.get("world") == "realistic":  # It had the drag of one lead.
        settings["world_is_now"] = "realistic-1"
    return settings
