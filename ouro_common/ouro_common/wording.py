"""Small pieces of messages."""

import reprlib
import shlex
from collections.abc import Iterable

_SHORT = reprlib.Repr()
_SHORT.maxstring = 60
_SHORT.maxlist = _SHORT.maxtuple = 10
_SHORT.maxlevel = 3
# A spreadsheet takes these for the start of a formula, after removing any quotes.
_FORMULA_STARTS = ("=", "+", "-", "@", '"', "\t", "\r")


def listing(names: Iterable[object], most: int = 8) -> str:
    """List the first few names, and say how many more there are."""
    items = [shown(str(name)) for name in names]
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def shown(text: str, most: int = 60) -> str:
    """Make text from a file short, and safe to print on a terminal."""
    printable = "".join(c if c.isprintable() else "?" for c in text[:most])
    return printable + ("…" if len(text) > most else "")


def as_text(cell: str) -> str:
    """Return a cell that no spreadsheet will run."""
    return "'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def quoted(value: object) -> str:
    """Write any value as Python does, cut short."""
    return _SHORT.repr(value)


def command_line(*words: object) -> str:
    """Quote a command for the shell, so that the user can copy it."""
    return shlex.join(map(str, words))
