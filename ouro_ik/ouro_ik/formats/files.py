"""Reading a file that must not be empty, and writing one piece by piece."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ouro_common import files
from ouro_common.errors import FileError


def read_bytes(path: Path, kind: str, max_mib: int) -> bytes:
    if not (data := files.read_bytes(path, kind, max_mib << 20)):
        raise FileError(path, "the file is empty; copy or export it again")
    return data


@contextmanager
def reading(path: Path, kind: str, max_mib: int) -> Iterator[BinaryIO]:
    """Open a file to read piece by piece, and more than once."""
    try:
        is_plain = path.is_file() and 0 < path.stat().st_size <= max_mib << 20
        # `read_bytes` takes in a pipe, and says what is wrong with all else.
        with path.open("rb") if is_plain else io.BytesIO(read_bytes(path, kind, max_mib)) as file:
            yield file
    except OSError as error:
        raise FileError(path, f"cannot read the {kind}: {error.strerror}.") from error


def write_lines(path: str | Path, lines: list[str]) -> None:
    files.write_file(Path(path), "\n".join(lines) + "\n")


@contextmanager
def writing(path: str | Path) -> Iterator[BinaryIO]:
    """Open a file to write piece by piece, which takes its name only once it is whole."""
    with files.replacing(Path(path)) as scratch, scratch.open("wb") as file:
        yield file
