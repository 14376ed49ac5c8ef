"""Opening and saving files, with the error classes that this package promises."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ouro_common import files
from ouro_common.errors import reraised_as
from ouro_ik.errors import FileFormatError, IKError


def read_bytes(path: Path, kind: str, most_mib: int) -> bytes:
    with reraised_as(lambda error: FileFormatError(path, error.reason)):
        data = files.read_bytes(path, kind, most_mib << 20)
    if not data:
        raise FileFormatError(path, "the file is empty; copy or export it again")
    return data


@contextmanager
def reading(path: Path, kind: str, most_mib: int) -> Iterator[BinaryIO]:
    """A file to read piece by piece, and more than once."""
    try:
        is_plain = path.is_file() and 0 < path.stat().st_size <= most_mib << 20
        # `read_bytes` takes in a pipe, and says what is wrong with all else.
        with path.open("rb") if is_plain else io.BytesIO(read_bytes(path, kind, most_mib)) as file:
            yield file
    except OSError as error:
        raise FileFormatError(path, f"cannot read the {kind}: {error.strerror}.") from error


@reraised_as(IKError)
def write_lines(path: str | Path, lines: list[str]) -> None:
    files.write_file(Path(path), "\n".join(lines) + "\n")


@contextmanager
def writing(path: str | Path) -> Iterator[BinaryIO]:
    """A file to write piece by piece, which takes its name only once it is whole."""
    with reraised_as(IKError), files.replacing(Path(path)) as scratch, scratch.open("wb") as file:
        yield file
