"""The user's folders for what Ouro keeps between runs."""

import os
from pathlib import Path

from platformdirs.unix import Unix
from platformdirs.windows import Windows

# macOS gets the Unix folders too, because that is where its users' calibrations are.
_UNIX = Unix("ouro")


def config_folder() -> Path:
    """Return the folder of what is known about each robot."""
    if os.name == "nt" and not os.environ.get("XDG_CONFIG_HOME"):
        return Windows("ouro", appauthor=False, roaming=True).user_config_path
    return _UNIX.user_config_path


def cache_folder() -> Path:
    """Return the folder of what can be computed again."""
    return _UNIX.user_cache_path


def state_folder() -> Path:
    """Return the folder of the records of which files Ouro wrote, or is writing."""
    return _UNIX.user_state_path
