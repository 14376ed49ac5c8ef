"""The rule for a command's outputs.

No output replaces an input, another output or a file of another kind. Without `--force`, none
replaces a file that Ouro did not write, or that has been changed since. Ouro knows its own files by
a digest of each, which it keeps in the user's state folder.
"""

import hashlib
import os
import re
import secrets
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from ouro_common.errors import FileError
from ouro_common.files import check_writable, decode, is_living, sign_of_life, state_folder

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
        """Tell whether an existing file is of this kind, whole or damaged, or is empty."""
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


class Outputs(ExitStack):
    """The files that one command writes. They are its alone until the `with` block ends.

    Args:
        force: The value of `--force`.
    """

    def __init__(self, force: bool = False) -> None:
        super().__init__()
        self.force = force
        self._claimed: dict[object, FileKind] = {}

    def claim(
        self,
        outputs: Iterable[tuple[str | Path | None, FileKind]],
        inputs: Iterable[str | Path | None] = (),
        *,
        precious: bool = False,
    ) -> None:
        """Refuse, before any work is done, outputs that would lose a file or cannot be written.

        Args:
            outputs: Each path, with what will be written there. A path of None is skipped.
            inputs: The files and folders that the command reads. Names of no file are skipped.
            precious: They are hard to make again, so even Ouro's own need `--force`.
        """
        read = {_identity(Path(path)) for path in inputs if path and Path(path).exists()}
        for path, kind in ((Path(path), kind) for path, kind in outputs if path):
            check_writable(path)
            target = Path(os.path.realpath(path))
            identity = _identity(target)
            if clash := self._clash(target, kind, identity in read):
                advice = f"Give the {kind.name} another name."
                raise FileError(path, f"{clash}, which would be lost. {advice}")
            self._claimed[identity] = kind
            self.reserve(path)
            if target.exists() and target.stat().st_size and not self.force:
                advice = "Choose another name, or add --force."
                if precious:
                    raise FileError(path, f"already exists. {advice}")
                if not _is_ours(target):
                    raise FileError(path, f"already exists, and is not as Ouro wrote it. {advice}")
            self.callback(_remember_if_written, target, _version(target))

    def reserve(self, path: str | Path) -> None:
        """Keep every other Ouro command from claiming this file or folder."""
        claim = _record(Path(os.path.realpath(path))).with_suffix(".claim")
        # With no state folder to write to, no file counts as Ouro's, and the command still runs.
        with suppress(OSError), FileLock(claim.with_name("claims.lock")):
            owner = claim.read_text() if claim.exists() else ""
            if owner == self._owner:
                return
            if owner and is_living(Path(owner)):
                advice = "Wait for it to end, or choose another name."
                raise FileError(path, f"another Ouro command is writing it. {advice}")
            claim.write_text(self._owner)
            self.callback(claim.unlink, missing_ok=True)

    @cached_property
    def _owner(self) -> str:
        """Name a lock that is held while this command lives. It serves all of its claims."""
        lock = state_folder() / "outputs" / f"{secrets.token_hex(6)}.lock"
        return str(self.enter_context(sign_of_life(lock)))

    def _clash(self, target: Path, kind: FileKind, is_input: bool) -> str:
        if is_input:
            return "is also an input"
        if other := self._claimed.get(_identity(target)):
            return f"is also where the {other.name} goes"
        return (
            "holds another kind of file" if target.exists() and not kind.describes(target) else ""
        )


def _record(target: Path) -> Path:
    return state_folder() / "outputs" / hashlib.sha256(os.fsencode(target)).hexdigest()[:32]


def _digest(target: Path) -> bytes:
    with target.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _is_ours(target: Path) -> bool:
    record = _record(target)
    return record.is_file() and record.read_bytes() == _digest(target)


def _version(target: Path) -> object:
    return (_identity(target), target.stat().st_mtime_ns) if target.exists() else None


def _remember_if_written(target: Path, before: object) -> None:
    with suppress(OSError):
        if _version(target) != before:
            _record(target).write_bytes(_digest(target))


def _identity(path: Path) -> object:
    """Return what is the same for every spelling of a path, and every link to its file."""
    if path.exists():
        status = path.stat()
        return status.st_dev, status.st_ino
    return path
