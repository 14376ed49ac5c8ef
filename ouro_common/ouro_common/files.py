"""Where Ouro keeps files, reading them as people save them, and writing them whole."""

import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from platformdirs.unix import Unix
from platformdirs.windows import Windows

from ouro_common.errors import FileError

MAX_ARRAY_BYTES = 8_000_000_000
# Among all encodings, the one "°" or "ö" in a file of numbers is too little to choose by.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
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


def encoding_of(data: bytes) -> str:
    """Detect the encoding of text as editors and spreadsheets save it."""
    import chardet  # Most nodes read no text, and start sooner without it.

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    return found["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    """Decode text as people save it, with every line ending made a newline."""
    text = data.decode(encoding_of(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, kind: str, max_bytes: int) -> bytes:
    """Read all of a file or pipe. `kind` is what messages call it, such as "robot profile"."""
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > max_bytes
            data = b"" if too_large else file.read(max_bytes + 1)
    except OSError as error:
        raise FileError(
            path, f"cannot read the {kind}: {error.strerror}. Check the path."
        ) from error
    except ValueError as error:  # A file that names another can hold any character.
        reason = f"cannot read the {kind}: no file's name has such a character. Check the path."
        raise FileError(ascii(str(path)), reason) from error
    if too_large or len(data) > max_bytes:
        limit = f"{max_bytes / 1e6:g} MB" if max_bytes % 2**20 else f"{max_bytes >> 20} MiB"
        raise FileError(path, f"is over {limit}, the limit for a {kind}. Check the path.")
    return data


def read_text(path: Path, kind: str, max_bytes: int = 2**20) -> str:
    return decode(read_bytes(path, kind, max_bytes))


def read_arrays(path: Path, what: str, max_bytes: int = MAX_ARRAY_BYTES) -> dict[str, Any]:
    """Read every array of an .npz file that should hold `what`. No code in the file is run."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= max_bytes:
            with np.load(path, allow_pickle=False) as arrays:
                return dict(arrays)
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise FileError(path, f"is not an .npz file of {what}, or is damaged: {error}") from None
    raise FileError(path, f"unpacks to over {max_bytes / 1e9:g} GB, the limit for {what}")


@contextmanager
def replacing(
    path: Path,
    check: Callable[[Path], object] | None = None,
    failures: tuple[type[Exception], ...] = (),
) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if all goes well.

    Args:
        path: The file to write. Missing folders are made, and a link is written through.
        check: Reads the scratch file back, and raises or returns False if it is not whole.
            Needed where a library opens the file itself: some ignore a full disk.
        failures: What the library raises for a failed write, besides OSError.
    """
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{path.suffix.lower()}")
    cleanup = ExitStack()
    try:
        check_writable(path)
        cleanup.enter_context(_removed_afterwards(scratch))
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if check and not _passes(check, scratch):
            raise _not_written(path, "it came out incomplete, as on a full disk")
        with suppress(OSError):  # There is no old file, or the disk knows no permissions.
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise _not_written(path, error.strerror or str(error)) from error
    except failures as error:
        raise _not_written(path, "the write failed, as on a full disk") from error
    finally:
        cleanup.close()


def write_file(path: Path, content: str | bytes) -> None:
    """Write a file whole or not at all. Text is written as UTF-8."""
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def check_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        found = "a folder" if path.is_dir() else "a device or pipe"
        raise FileError(path, f"is {found}. Give the name of a file.")
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    if not folder.is_dir():
        raise FileError(path, f"cannot write it: {folder} is not a folder. Choose another place.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise FileError(path, f"cannot write it: {folder} is read-only. Choose another place.")


@contextmanager
def sign_of_life(lock: Path) -> Iterator[Path]:
    """Hold a new lock file, which tells others that this process lives, and is in the block."""
    try:
        with FileLock(lock):
            yield lock
    finally:
        _remove(lock)


def is_living(lock: Path) -> bool:
    """Tell whether a sign of life is still held. One that a killed process left is removed."""
    try:
        with FileLock(lock, blocking=False):
            pass
    except Timeout:
        return True
    _remove(lock)
    return False


@contextmanager
def _removed_afterwards(scratch: Path) -> Iterator[None]:
    """Remove a scratch file after the block, or at anyone's next write if this process is killed.

    A link in the state folder says where the file is, and a lock says that its writer lives.
    """
    link = state_folder() / "writing" / scratch.name.split(".")[1]
    with ExitStack() as held:
        with suppress(OSError):  # The write matters more than its record.
            link.parent.mkdir(parents=True, exist_ok=True)
            for abandoned in link.parent.glob("?" * len(link.name)):
                with suppress(OSError):
                    if not is_living(abandoned.with_suffix(".lock")):
                        _remove(abandoned.readlink(), abandoned)
            held.enter_context(sign_of_life(link.with_suffix(".lock")))
            link.symlink_to(scratch)
        try:
            yield
        finally:
            _remove(scratch, link)


def _remove(*paths: Path) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def _passes(check: Callable[[Path], object], scratch: Path) -> bool:
    try:
        verdict = check(scratch)
    except Exception:  # A reader may raise anything on half a file.
        return False
    return verdict is not False and verdict is not np.False_


def _not_written(path: Path, cause: str) -> FileError:
    advice = "Nothing was replaced. Make room, or choose another place."
    return FileError(path, f"cannot write it: {cause}. {advice}")
