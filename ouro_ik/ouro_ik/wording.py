"""Small pieces of messages."""

from collections.abc import Iterable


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
