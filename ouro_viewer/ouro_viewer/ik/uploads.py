"""The files that a browser has sent, which are kept while the page runs."""

import os
import re
import tempfile
from pathlib import Path

import viser


class Uploads:
    """Each file gets a folder with links to the earlier ones, since a setup may name them."""

    def __init__(self) -> None:
        self._root = tempfile.TemporaryDirectory(prefix="ouro-ik-")
        self._latest: dict[str, Path] = {}

    def store(self, upload: viser.UploadedFile) -> Path:
        """Store a file where no later one of the same name will replace it."""
        name = Path(upload.name).name
        path = Path(tempfile.mkdtemp(dir=self._root.name), name)
        path.write_bytes(upload.content)
        for other, earlier in self._latest.items():
            if other != name:
                os.link(earlier, path.with_name(other))
        self._latest[name] = path
        return path

    def by_name(self, message: str) -> str:
        """Return a message with the files called what the user calls them."""
        return re.sub(re.escape(self._root.name + os.sep) + r"\w+" + re.escape(os.sep), "", message)

    def close(self) -> None:
        self._root.cleanup()
