"""The lines, cells and numbers of a TRC file."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

from ouro_common.errors import FileError
from ouro_common.wording import shown

MAX_LINE_LENGTH = 2**22  # characters
_BLANKS = ' \t\n,;"\0\x1a'
_GAPS = ("", "na", "n/a", "#n/a", "null", "nan(ind)", "-nan(ind)", "-1.#ind", "1.#qnan")
# Digits in groups of three, by the mark between the groups, with or without decimals after them.
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_MARK_NAMES = {".": "points", ",": "commas"}


class Line(NamedTuple):
    number: int
    text: str

    def separator(self, candidates: str = "\t;,") -> str | None:
        """Return the first mark that is in the line, or None if only spaces separate its cells."""
        return next((mark for mark in candidates if mark in self.text), None)

    def cells(self, separator: str | None) -> list[str]:
        cells = self.text.split(separator)
        if separator == "," and '"' in self.text:
            with suppress(csv.Error):  # A quote may never close.
                cells = next(csv.reader([self.text]))
        return [_unquoted(cell.strip()) for cell in cells]


def _unquoted(cell: str) -> str:
    return cell.strip('"') if cell.startswith('"') else cell


def filled_lines(file: TextIO, path: Path) -> Iterator[Line]:
    """Yield the lines that hold anything, from the start of the file."""
    file.seek(0)
    for number, text in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), start=1):
        if len(text) == MAX_LINE_LENGTH:
            problem = (
                f"the line is over the limit of {MAX_LINE_LENGTH:,} characters; export it again"
            )
            raise FileError(path, problem, number)
        if text.lstrip(_BLANKS):
            yield Line(number, text)


def loose_number(cell: str) -> float:
    """Read a number with either decimal mark, and anything else as NaN."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def decimal_mark(cells: Sequence[str]) -> str:
    """Return the mark that most cells use, first where it cannot be one between thousands."""

    def votes(mark: str) -> tuple[int, int]:
        marked = [cell for cell in cells if mark in cell]
        return sum(not _GROUPED[mark].fullmatch(cell) for cell in marked), len(marked)

    return max(".,", key=votes)


def coordinate(cell: str, mark: str) -> float:
    """Read a coordinate, or a gap as NaN. Raise a ValueError that says what else is wrong."""
    other = "," if mark == "." else "."
    digits = cell.replace("\u2212", "-")
    if _GROUPED[other].fullmatch(digits):
        whole = digits.replace(other, "")
        if mark not in digits:
            raise ValueError(
                f"'{shown(cell)}' stands among decimal {_MARK_NAMES[mark]}, so it may or may not "
                f"be {shown(whole)}; write it as the other numbers are"
            )
        digits = whole
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        if cell.lower() in _GAPS:
            return math.nan
        raise ValueError(f"'{shown(cell)}' is not a number; leave a missing sample blank") from None
