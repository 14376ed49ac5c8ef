"""Opening and saving files, for every format."""

import codecs
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ouro_ik.errors import FileFormatError, IKError


def read_bytes(path: Path, most_mib: int) -> bytes:
    if not path.exists():
        raise FileFormatError(path, "no such file; check the name")
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "not an ordinary file"
        raise FileFormatError(path, f"this is {kind}; name a file")
    if path.stat().st_size > most_mib << 20:
        raise FileFormatError(path, f"the file is over the limit of {most_mib} MiB; split it")
    data = path.read_bytes()
    if not data:
        raise FileFormatError(path, "the file is empty; copy or export it again")
    return data


def decode(data: bytes) -> str:
    """Text as editors and spreadsheets save it, with every line ending made a newline."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` only if the block finishes."""
    if path.is_dir():
        raise IKError(f"{path} is a folder; name a file to write.")
    scratch = path.with_name(f".{path.stem}.{secrets.token_hex(4)}{path.suffix.lower()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()  # ezc3d would not report a folder that cannot be written to
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise IKError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
