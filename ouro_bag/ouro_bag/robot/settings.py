"""A run's settings, as the JSON that a recorder publishes on `run/settings`."""

import json
from pathlib import Path
from typing import Any

from ouro_common.documents import check_version

TOPIC = "run/settings"
FORMAT_VERSION = 1


def encode(settings: dict[str, Any]) -> str:
    return json.dumps({"version": FORMAT_VERSION, **settings})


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
