"""Writing a file whole or not at all, and reading arrays without running code."""

import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ouro_cable.errors import CableError

MOST_ARRAY_BYTES = 8_000_000_000


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path with the same suffix, which takes the place of `path` if all goes well."""
    if not path.parent.is_dir():
        raise CableError(f"cannot write {path}: there is no folder {path.parent}")
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def read_arrays(path: Path, what: str) -> dict[str, Any]:
    """Every array of an .npz file that should hold `what`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_ARRAY_BYTES:
                raise CableError(f"{path} unpacks to over {MOST_ARRAY_BYTES // 10**9} GB")
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise CableError(f"{path} is not an .npz file of {what}, or is damaged: {error}") from None
