"""The rows above a TRC file's frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ouro_common.errors import FileError
from ouro_common.messages import warn
from ouro_common.wording import as_text, shown
from ouro_ik.formats.trc.cells import Line, loose_number


@dataclass(frozen=True)
class Header:
    """The claims of a file about itself. Only the labels and the unit are taken on trust."""

    values: dict[str, str]  # by key, in lower case
    values_line: int
    labels: list[str]
    first_row: Line
    separator: str | None  # of the frames' cells

    @classmethod
    def read(cls, lines: Iterator[Line], path: Path) -> "Header":
        """Read the lines up to and including the first frame."""
        try:
            keys = next(line for line in lines if "datarate" in _keys(line))
            stated, names, first_row = next(lines), next(lines), next(lines)
            marks = "\t;," if keys.separator() == "," else "\t;"
            # This is the row of X1, Y1, Z1.
            if not is_frame(first_row, first_row.separator(marks)):
                first_row = next(lines)
        except StopIteration:
            problem = "the file is truncated before its first frame; export it again"
            raise FileError(path, problem) from None
        values = _values(_keys(keys), stated.cells(stated.separator(marks)))
        separator = first_row.separator(marks)
        count = values.get("nummarkers", "")
        labels = _labels(names.cells(names.separator(marks))[2:], count, first_row.cells(separator))
        if labels is None:
            named = sum(map(bool, names.cells(names.separator(marks))[2:]))
            problem = f"NumMarkers is {shown(count) or 'blank'}, but this row names {named}"
            raise FileError(path, f"{problem}; correct one of them", names.number)
        if len(labels) != loose_number(count):
            warn(
                f"NumMarkers is {shown(count) or 'blank'}, but the file holds {len(labels)}; "
                "all were read."
            )
        labels = [_as_given(label, column) for column, label in enumerate(labels, start=1)]
        return cls(values, stated.number, labels, first_row, separator)

    def text(self, key: str) -> str:
        return self.values.get(key.lower(), "")

    def number(self, key: str) -> float:
        """Return a value as a number, or NaN if it is none."""
        return loose_number(self.text(key))


def is_frame(line: Line, separator: str | None) -> bool:
    """Tell whether a line starts with a frame's number or, without one, with a time."""
    return math.isfinite(loose_number(next(filter(None, line.cells(separator)[:2]), "")))


def _keys(line: Line) -> list[str]:
    return [cell.lower() for cell in line.cells(line.separator())]


def _values(keys: list[str], cells: list[str]) -> dict[str, str]:
    """Pair keys with values. An empty cell is a value left out, or only a tab that aligns them."""
    in_place = {key: cell for key, cell in zip(keys, cells, strict=False) if key}
    keys, cells = list(filter(None, keys)), list(filter(None, cells))
    if len(cells) < len(keys) and in_place.get("nummarkers"):
        return in_place
    return dict(zip(keys, cells, strict=False))


def _labels(cells: list[str], declared: str, first_row: list[str]) -> list[str] | None:
    """Return the labels, or None unless NumMarkers or the first frame shows each one's columns."""
    named, count = list(filter(None, cells)), loose_number(declared)
    if named and len(named) == count:
        return named
    in_place = cells[::3]
    stands_in_place = named == list(filter(None, in_place))
    if stands_in_place and 1 <= count <= (len(first_row) - 2) // 3:
        labels = (in_place + [""] * int(count))[: int(count)]
        if list(filter(None, labels)) == named:
            return labels
    width = 2 + 3 * len(named)
    return named if named and len(first_row) >= width and not any(first_row[width:]) else None


def _as_given(label: str, column: int) -> str:
    """Undo what the writer does to a blank label, and to one that looks like a formula."""
    if label == f"*{column}":
        return ""
    return label[1:] if label and as_text(label[1:]) == label else label
