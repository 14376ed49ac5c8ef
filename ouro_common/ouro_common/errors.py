"""Errors for mistakes that the user can mend."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from ouro_common.wording import listing, quoted

_Choice = TypeVar("_Choice")
MIN_LIKENESS = 0.8  # A name that is less like a valid one is no misspelling of it.

# The extra that installs each optional module.
EXTRAS = {
    "cmaes": "train",
    "collada": "meshes",
    "distributed": "cluster",
    "igl": "meshes",
    "onnx": "train",
    "onnxruntime": "onnx",
    "opensim": "opensim",
    "pxr": "usd",
    "rclpy": "ros",
    "stable_baselines3": "train",
    "tensorboard": "train",
    "torch": "train",
}


class OuroError(ValueError):
    """The root of every error that the user can mend. It names the cause and the next step."""


class SettingError(OuroError):
    """A setting or a file asks for something impossible or unknown.

    Args:
        key: The path to the setting, such as `cables[0].radius_m`.
        reason: What is wrong with it, and what to give instead.
        source: The file that it is in, if any.

    Attributes:
        path: The file at fault, if one is known.
        line: Where in that file, counting from 1, if that is known.
        column: Where in that line, likewise.
    """

    line: int | None = None
    column: int | None = None

    def __init__(self, key: str, reason: str, source: object = "") -> None:
        super().__init__(key, reason)
        self.key = key
        self.reason = reason
        self.source = source
        self.path = source

    def __str__(self) -> str:
        return ": ".join(filter(None, (str(self.source), self.key, self.reason)))


class FileError(SettingError):
    """A file cannot be read or written.

    Args:
        path: The file.
        reason: What is wrong with it, and the next step.
        line: Where, counting from 1, if the file is text.
        column: Where in that line, counting from 1.
    """

    def __init__(
        self, path: str | Path, reason: str, line: int | None = None, column: int | None = None
    ) -> None:
        places = (f", {unit} {n}" for unit, n in (("line", line), ("column", column)) if n)
        super().__init__(f"{path}{''.join(places)}", reason)
        self.path = path
        self.line = line
        self.column = column


@contextmanager
def in_file(source: object) -> Iterator[None]:
    """Name the file in the message of any setting that is refused inside the block."""
    try:
        yield
    except SettingError as error:
        if not error.source and str(error.path) != str(source):
            error.source, error.path = source, error.path or source
        raise


def import_extra(name: str) -> ModuleType:
    """Import an optional module, or raise the error that names its extra."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise missing_extra(error) or error from None


def missing_extra(error: ModuleNotFoundError) -> OuroError | None:
    """Return the error that names the extra to install, or None if no extra has the module."""
    module = (error.name or "").partition(".")[0]
    if module not in EXTRAS:
        return None
    return OuroError(
        f"this needs {module}, which is not installed. In the Ouro checkout, run: "
        f"pip install -c constraints.txt -e '.[{EXTRAS[module]}]'"
    )


def unknown(kind: str, name: object, valid: Iterable[str], key: str = "") -> SettingError:
    """Return the error for a name that is none of the valid ones."""
    names = list(valid)
    close = difflib.get_close_matches(str(name)[:100], names, n=1)
    hint = f" (did you mean {close[0]}?)" if close else ""
    choices = f"Choose from: {listing(names, 40)}." if names else "There are none."
    return SettingError(key, f"unknown {kind} {quoted(name)}{hint}. {choices}")


def meant_by(name: str, valid: Collection[str]) -> str | None:
    """Return the valid name of which `name` is plainly a misspelling, if there is one.

    A name that differs in its side or its number, as `L.Heel` from `R.Heel`, is another name.
    """
    if name in valid:
        return None
    written, names = _plain(name), {_plain(each): each for each in valid}
    swapped = [each for each in names if len(each) == len(written) and _is_swap(each, written)]
    for near in difflib.get_close_matches(written, names, 3, MIN_LIKENESS) + swapped:
        if near == written or not _are_siblings(near, written):
            return names[near]
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:100]).casefold()


def _is_swap(a: str, b: str) -> bool:
    return any(a[:i] + a[i + 1] + a[i] + a[i + 2 :] == b for i in range(len(a) - 1))


def _are_siblings(a: str, b: str) -> bool:
    sideless = {re.sub("left|right|l|r", "|", name) for name in (a, b)}
    return len(sideless) == 1 or re.findall(r"\d+", a) != re.findall(r"\d+", b)


def choose(kind: str, name: str, choices: Mapping[str, _Choice]) -> _Choice:
    if not isinstance(name, str) or name not in choices:
        raise unknown(kind, name, choices)
    return choices[name]
