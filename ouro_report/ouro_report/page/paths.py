"""Keeping the user's folders out of a page that is meant to be passed on."""

import re
from collections.abc import Collection, Iterable
from pathlib import PureWindowsPath

_ROOT = r"(?:[A-Za-z]:[\\/]|\\\\|/)"
_PATH = re.compile(rf"(?<![\w/:.]){_ROOT}(?:[^\s/\\]+[/\\])+([^\s/\\]*\w)[/\\]?")


def without_folders(text: str, paths: Iterable[object], topics: Collection[str] = ()) -> str:
    """Cut each absolute path in a text down to its last name.

    Args:
        text: Any text.
        paths: Values that may be paths. Only these are found whole if a folder's name has spaces.
        topics: Names that look like paths, and are kept.
    """
    for path in sorted(map(str, paths), key=len, reverse=True):
        if re.match(_ROOT, path) and path not in topics:
            folder = path.rstrip("/\\").removesuffix(PureWindowsPath(path).name)
            if len(folder) > 1:
                text = re.sub(rf"(?<![\w/:.]){re.escape(folder)}", "", text)
    return _PATH.sub(lambda found: found[0] if found[0] in topics else found[1], text)
