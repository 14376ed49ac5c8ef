"""The frames of a TRC file, one row at a time."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ouro_common.errors import FileError
from ouro_ik.formats.trc.cells import Line, coordinate, decimal_mark, loose_number
from ouro_ik.formats.trc.header import Header


class RowReader:
    """A reader of frames, which learns the decimal mark from a `sample` of the first rows."""

    def __init__(self, header: Header, sample: Sequence[Line], path: Path) -> None:
        self._path, self._separator = path, header.separator
        self._width = 2 + 3 * len(header.labels)
        rows = (line.cells(self._separator) for line in sample)
        self._mark = decimal_mark([cell for row in rows for cell in row[1:]])
        self.first_too_wide: int | None = None  # On this line, markers without a label appear.

    def numbers(self, line: Line) -> list[float]:
        """Return the frame's number, its time and its coordinates, with NaN for what is missing."""
        text = line.text.rstrip("\n")
        if self._mark == "," and "." not in text and self._separator != ",":
            text = text.replace(",", ".")
        elif self._mark == ",":
            return self._odd_numbers(line)
        cells = text.split(self._separator)
        if len(cells) >= self._width and not any(cells[self._width :]):
            with suppress(ValueError):
                return [float(cell) if cell else math.nan for cell in cells[: self._width]]
        return self._odd_numbers(line)

    def is_cut(self, last: Line, before: Line | None) -> bool | None:
        """Tell whether the file stops within its last row. Return None if there is no telling."""
        if last.text.endswith("\n"):
            return False
        cells = last.cells(self._separator)
        if len(cells) < self._width or (cells[self._width - 2] and not cells[self._width - 1]):
            return True
        if len(cells) > self._width or not last.text[-1].strip():
            return False
        if math.isnan(loose_number(cells[-1])):
            return False
        others = cells[2:-1] + (before.cells(self._separator)[2:] if before else [])
        tails = {self._tail(cell) for cell in others if math.isfinite(loose_number(cell))}
        if max(tails, default=0) and self._tail(cells[-1]) >= max(tails):
            return False
        return True if len(tails) == 1 and max(tails) else None

    def _tail(self, cell: str) -> int:
        """Count a number's characters from its decimal mark on."""
        return len(cell) - cell.index(self._mark) if self._mark in cell else 0

    def _odd_numbers(self, line: Line) -> list[float]:
        cells = self._placed_cells(line)
        numbers = [loose_number(cell) for cell in cells[:2]]
        for column, cell in enumerate(cells[2:], start=3):
            try:
                numbers.append(coordinate(cell, self._mark))
            except ValueError as error:
                raise FileError(self._path, str(error), line.number, column) from None
        return numbers

    def _placed_cells(self, line: Line) -> list[str]:
        """Return one cell for each column."""
        cells, width = line.cells(self._separator), self._width
        while cells and not cells[-1]:
            cells.pop()
        if self._separator == "\t" and len(words := line.text.split()) == width:
            gap = any(not any(cells[at : at + 3]) for at in range(2, len(cells), 3))
            if not gap:  # The tabs are doubled, or mixed with spaces.
                return [word.strip('"') for word in words]
        if len(cells) == width or (len(cells) < width and self._separator):
            return cells + [""] * (width - len(cells))
        if self._separator and self._separator != "," and (len(cells) - width) % 3 == 0:
            self.first_too_wide = self.first_too_wide or line.number
            return cells[:width]
        problem = f"expected a frame, a time and {width - 2} coordinates, found {len(cells)} cells"
        raise FileError(self._path, f"{problem}; correct the row", line.number)
