"""The kinds of value that an option takes, and how text becomes a checked value of each."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ouro_common.errors import OuroError

AUTO = "auto"
_MAX_NAMESPACE_LENGTH = 100
TRUE_WORDS = ("true", "yes", "on", "1")
FALSE_WORDS = ("false", "no", "off", "0")


class Text:
    """Any text. The other kinds narrow it."""

    metavar = "TEXT"
    types: tuple[type, ...] = (str, int, float)  # ROS reads `port:=7` as a number.

    def __str__(self) -> str:
        return "text"

    def parse(self, text: str) -> Any:
        """Return the value that the text stands for, or raise OuroError with what to give."""
        return text

    def _refusal(self) -> OuroError:
        return OuroError(f"give {self}.")


@dataclass(frozen=True)
class Flag(Text):
    may_be_auto: bool = False
    types = (bool, str)

    def __str__(self) -> str:
        return "true, false or auto" if self.may_be_auto else "true or false"

    def parse(self, text: str) -> bool | str:
        word = text.lower()
        if word == AUTO and self.may_be_auto:
            return AUTO
        if word not in (*TRUE_WORDS, *FALSE_WORDS):
            raise self._refusal()
        return word in TRUE_WORDS


@dataclass(frozen=True)
class Number(Text):
    type: type[int] | type[float]
    low: float
    high: float = math.inf
    metavar = "N"
    types = (int, float)

    def __str__(self) -> str:
        noun = "a whole number" if self.type is int else "a number"
        return f"{noun} from {self.low} {'up' if self.high == math.inf else f'to {self.high}'}"

    def parse(self, text: str) -> float:
        try:
            if self.low <= (value := self.type(text)) <= self.high and math.isfinite(value):
                return value
        except (ValueError, OverflowError):
            pass
        raise self._refusal()


class OneOf(Text):
    def __init__(self, *choices: str) -> None:
        self.choices = choices
        self.metavar = f"{{{','.join(choices)}}}"

    def __str__(self) -> str:
        return f"one of {', '.join(self.choices)}"

    def parse(self, text: str) -> str:
        if text.lower() not in self.choices:
            raise self._refusal()
        return text.lower()


class Namespace(Text):
    metavar = "NAME"

    def __str__(self) -> str:
        return f"up to {_MAX_NAMESPACE_LENGTH} letters, digits and underscores, with no digit first"

    def parse(self, text: str) -> str:
        name = text.strip("/")
        word = r"[A-Za-z_][A-Za-z0-9_]*"
        if len(name) > _MAX_NAMESPACE_LENGTH or not re.fullmatch(f"({word}(/{word})*)?", name):
            raise self._refusal()
        return name


class File(Text):
    """A path, or one of a few names. Only a launch looks for the file; its reader says more."""

    metavar = "FILE"

    def __init__(self, *names: str) -> None:
        self.names = names

    def __str__(self) -> str:
        return f"{', '.join(self.names)} or a file" if self.names else "a file"

    def locate(self, text: str) -> str:
        """Return the absolute path, since a node need not share the launch's working folder."""
        if not text or text in self.names:
            return text
        path = Path(text).expanduser()
        if not path.exists():
            raise OuroError(f"there is no such file. Give {self}.")
        return str(path.resolve())


class PolicyFile(File):
    def locate(self, text: str) -> str:
        """Let a bare word pass as a shipped policy's name, which the policy node checks."""
        return text if text.isidentifier() else super().locate(text)


class NewFolder(File):
    metavar = "FOLDER"

    def __str__(self) -> str:
        return "a new folder"

    def locate(self, text: str) -> str:
        """Return the absolute path of a new or empty folder."""
        if not text:
            return ""
        path = Path(text).expanduser().absolute()
        if path.is_symlink() or (path.exists() and (not path.is_dir() or any(path.iterdir()))):
            raise OuroError("that exists already, and will not be overwritten. Give a new folder.")
        parent = next(each for each in path.parents if each.exists())
        if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
            raise OuroError(f"no folder can be made in {parent}. Give another place.")
        return str(path)
