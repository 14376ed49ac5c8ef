"""The rule for a command's outputs: none replaces an input, another output or another kind."""

import os
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ouro_common.errors import FileError
from ouro_common.files import check_writable, decode

_HEAD_BYTES = 2**16
# Many kinds of file have these suffixes, so only the content tells them apart.
_SHARED_SUFFIXES = (".csv", ".json", ".npz", ".xml", ".yaml", ".yml", ".zip")


@dataclass(frozen=True)
class FileKind:
    """What a command writes, and how to know an earlier file of the same kind.

    Args:
        name: What messages call it, such as "robot profile".
        suffixes: Its usual suffixes, in lower case with the dot.
        mark: A regular expression that is found in the start of such a file, or among the member
            names (one a line) of a zip or .npz file. Without it, only the suffix counts.
    """

    name: str
    suffixes: tuple[str, ...]
    mark: str = ""

    def describes(self, path: Path) -> bool:
        """Whether an existing file is of this kind, whole or damaged, or is empty."""
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if is_zip := head.startswith(b"PK") and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                text = "\n".join(archive.namelist())
        else:
            text = decode(head)
        if not head or (self.mark and re.search(self.mark, text, re.IGNORECASE | re.MULTILINE)):
            return True
        suffix = path.suffix.lower()
        holds_data = is_zip or re.search("[{<:,;]", text)
        return suffix in self.suffixes and not (
            self.mark and suffix in _SHARED_SUFFIXES and holds_data
        )


def check_outputs(
    outputs: Iterable[tuple[str | Path | None, FileKind]],
    inputs: Iterable[str | Path | None] = (),
    force: bool | None = None,
) -> None:
    """Refuses, before any work is done, outputs that would lose a file or cannot be written.

    Args:
        outputs: Each path, with what will be written there. A path of None is skipped.
        inputs: The files and folders that the command reads. Names of no file are skipped.
        force: The value of `--force`, for a command that replaces no file at all without it.
    """
    read = {_identity(Path(path)) for path in inputs if path and Path(path).exists()}
    written: dict[object, FileKind] = {}
    for path, kind in ((Path(path), kind) for path, kind in outputs if path):
        check_writable(path)
        target = Path(os.path.realpath(path))
        identity = _identity(target)
        if identity in read:
            clash = "is also an input"
        elif identity in written:
            clash = f"is also where the {written[identity].name} goes"
        elif target.exists() and not kind.describes(target):
            clash = "holds another kind of file"
        elif target.exists() and force is False:
            raise FileError(path, "already exists. Choose another name, or add --force.")
        else:
            written[identity] = kind
            continue
        raise FileError(path, f"{clash}, which would be lost. Give the {kind.name} another name.")


def _identity(path: Path) -> object:
    """The same for every spelling of a path, and every link to its file."""
    if path.exists():
        status = path.stat()
        return status.st_dev, status.st_ino
    return path
