"""Errors for mistakes that the user can mend."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ouro_common.wording import listing, quoted

_Choice = TypeVar("_Choice")


class InputError(Exception):
    """The root of `OuroError`, `IKError` and `CableError`. It names the cause and the next step."""


class OuroError(InputError, ValueError):
    """Bad input, or a robot that cannot do what was asked."""


class SettingError(OuroError):
    """Bad input at one place. `key` is a path such as `cables[0].radius_m`, or a file."""

    def __init__(self, key: str, reason: str) -> None:
        super().__init__(key, reason)
        self.key = key
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.key}: {self.reason}" if self.key else self.reason


class FileError(SettingError):
    """A file that cannot be read or written. `line` counts from 1."""

    def __init__(self, path: str | Path, reason: str, line: int | None = None) -> None:
        super().__init__(f"{path}, line {line}" if line else str(path), reason)
        self.path = path
        self.line = line


@contextmanager
def reraised_as(convert: Callable[[SettingError], Exception]) -> Iterator[None]:
    """Turns this package's errors into the class that a caller promises. Also a decorator."""
    try:
        yield
    except SettingError as error:
        raise convert(error) from error


def unknown(kind: str, name: object, valid: Iterable[str], key: str = "") -> SettingError:
    """The error for a name that is none of the valid ones."""
    names = list(valid)
    close = difflib.get_close_matches(str(name)[:100], names, n=1)
    hint = f" (did you mean {close[0]}?)" if close else ""
    choices = f"Choose from: {listing(names, most=40)}." if names else "There are none."
    return SettingError(key, f"unknown {kind} {quoted(name)}{hint}. {choices}")


def choose(kind: str, name: str, choices: Mapping[str, _Choice]) -> _Choice:
    if not isinstance(name, str) or name not in choices:
        raise unknown(kind, name, choices)
    return choices[name]
