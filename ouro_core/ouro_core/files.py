"""Reading files as people save them, and writing files without ever leaving half of one."""

import codecs
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ouro_core.errors import OuroError

MAX_SETTINGS_BYTES = 1 << 20


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path with the same suffix, which becomes `path` if all goes well."""
    if path.is_dir():
        raise OuroError(f"{path} is a folder. Give the name of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise OuroError(f"cannot write {path}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def refuse_to_overwrite(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise OuroError(f"{path} already exists. Choose another name, or add --force.")


def read_text(path: Path, kind: str) -> str:
    """A settings file of at most 1 MiB, in UTF-8, UTF-16 or Windows-1252."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SETTINGS_BYTES + 1)
    except OSError as error:
        raise OuroError(
            f"cannot read the {kind} {path}: {error.strerror}. Check the path."
        ) from error
    if len(data) > MAX_SETTINGS_BYTES:
        raise OuroError(f"{path} is over 1 MiB, too large for a {kind}. Check the path.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def read_json_object(path: Path, kind: str) -> dict[str, Any]:
    """A JSON settings file, with its keys in lower case."""
    text = read_text(path, kind)
    try:
        content = json.loads(text, object_pairs_hook=_lower_keys)
    except json.JSONDecodeError as error:
        raise OuroError(
            f"the {kind} {path} is not valid JSON at line {error.lineno}, column {error.colno} "
            f"({error.msg}). Mend that line; decimals take a point."
        ) from error
    except RecursionError as error:
        raise OuroError(f"{path} is nested too deeply for a {kind}. Check the path.") from error
    except ValueError as error:
        raise OuroError(f"the {kind} {path} cannot be read: {error}") from error
    if not isinstance(content, dict):
        raise OuroError(f"{path} is not a {kind}: it should hold one JSON object, in braces.")
    return content


def check_version(found: object, newest: int, path: Path, kind: str) -> None:
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise OuroError(
            f"{path} is not a {kind}: it has no format version. Check the path, or add "
            '"version": 1, with no quotes or decimal point on the number.'
        )
    if found > newest:
        raise OuroError(
            f"the {kind} {path} has format version {found}, and this release reads up to "
            f"{newest}. Update Ouro."
        )


def _lower_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        name = key.strip().lower()
        if name in content:
            raise ValueError(f"the key {key!r} appears twice. Remove one.")
        content[name] = value
    return content
