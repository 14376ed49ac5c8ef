"""The words of a `.skel` file, each with its place."""

import re
from pathlib import Path
from typing import NamedTuple

from ouro_common.errors import FileError
from ouro_common.wording import shown
from ouro_ik.model.transforms import Vector

MAX_NUMBER = 1e12

_TOKEN = re.compile(
    r"""
    (?P<blank>(?:[\s\xa0]++|\#[^\n]*+)++)
  | (?P<number>[-+]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+(?![\w.]))
  | (?P<name>[A-Za-z0-9]\w*+(?:<[A-Za-z0-9-]++>)?)
  | (?P<mark>[{}<>,])
  | (?P<stray>[-+.\w]++|.)
    """,
    re.VERBOSE | re.ASCII,
)


class Token(NamedTuple):
    kind: str
    text: str
    offset: int


class Tokens:
    """A cursor that takes what the grammar expects, or raises an error with line and column."""

    def __init__(self, text: str, path: str | Path) -> None:
        self._text = text
        self._path = path
        self._matches = _TOKEN.finditer(text)
        self.next = self._scan()

    def error(self, token: Token, problem: str) -> FileError:
        line = self._text.count("\n", 0, token.offset) + 1
        column = token.offset - self._text.rfind("\n", 0, token.offset)
        return FileError(self._path, problem, line, column)

    def unexpected(self, wanted: str) -> FileError:
        if self.next.kind == "end":
            return self.error(self.next, f"expected {wanted}, but the file ends: it is truncated")
        return self.error(self.next, f"expected {wanted}, found '{shown(self.next.text)}'")

    def take(self) -> Token:
        token, self.next = self.next, self._scan()
        return token

    def accept(self, text: str) -> bool:
        """Take this mark or keyword, if it comes next."""
        found = self.next.text.lower() == text
        if found:
            self.take()
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(f"'{text}'")

    def name(self, wanted: str) -> Token:
        if self.next.kind != "name":
            raise self.unexpected(wanted)
        return self.take()

    def number(self) -> float:
        if self.next.kind != "number":
            raise self.unexpected("a number")
        value = float(self.next.text)
        if abs(value) > MAX_NUMBER:
            raise self.error(self.next, f"numbers must be within ±{MAX_NUMBER:g}")
        self.take()
        return value

    def integer(self) -> None:
        """Pass over one of the integers that the format requires and nothing uses."""
        if not (self.next.kind == "number" and self.next.text.isdigit()):
            raise self.unexpected("a whole number")
        self.take()

    def vector(self) -> Vector:
        self.expect("<")
        x = self.number()
        self.expect(",")
        y = self.number()
        self.expect(",")
        z = self.number()
        self.expect(">")
        return x, y, z

    def _scan(self) -> Token:
        for match in self._matches:
            if match.lastgroup != "blank":
                return Token(match.lastgroup or "", match.group(), match.start())
        return Token("end", "", len(self._text.rstrip()))
