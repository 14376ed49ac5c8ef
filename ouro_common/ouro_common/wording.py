"""Small pieces of messages."""

import reprlib
import shlex
from collections.abc import Iterable

_SHORT = reprlib.Repr()
_SHORT.maxstring = 60
_SHORT.maxlist = _SHORT.maxtuple = 10
_SHORT.maxlevel = 3


def listing(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    items = [shown(str(name)) for name in names]
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def shown(text: str, most: int = 60) -> str:
    """Text from a file, made short and safe to print on a terminal."""
    printable = "".join(c if c.isprintable() else "?" for c in text[:most])
    return printable + ("…" if len(text) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def quoted(value: object) -> str:
    """Any value as Python writes it, cut short."""
    return _SHORT.repr(value)


def command_line(*words: object) -> str:
    """A command for the user to copy, quoted for the shell."""
    return shlex.join(map(str, words))
