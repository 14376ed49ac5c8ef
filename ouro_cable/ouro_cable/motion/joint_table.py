"""Read a joint trajectory from CSV: a column of times, and a column for each joint."""

import csv
import math
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ouro_bag.series import Series
from ouro_common.errors import FileError
from ouro_common.files import read_text
from ouro_common.wording import listing, quoted

MAX_BYTES = 100_000_000
_MAX_TITLE_LINES = 50
_TIME_NAMES = ("time", "t", "time_from_start", "timestamp", "stamp", "seconds")
_DEGREE = math.pi / 180
_UNITS = {"s": 1, "ms": 1e-3, "rad": 1, "deg": _DEGREE, "°": _DEGREE, "m": 1, "mm": 1e-3}
_WITH_UNIT = re.compile(rf"(.+?)(?:\s*[(\[]|_)({'|'.join(_UNITS)})[)\]]?", re.IGNORECASE)


def read_joint_table(
    path: Path, wanted: Collection[str], in_degrees: Collection[str] = ()
) -> dict[str, Series]:
    """Return the `wanted` columns that it has, in SI units, timed from its first row.

    A heading may name its unit, as in `elbow (deg)`. Without one, `in_degrees` are in degrees.
    """
    lines = read_text(path, "joint trajectory", MAX_BYTES).split("\n")
    names = {name.casefold(): name for name in wanted} | dict.fromkeys(_TIME_NAMES, "")
    names |= {name: name for name in wanted}
    start, delimiter, headings = _find_header(path, lines, names)
    # It gives the place and scale of each joint's column, and under "" the time's.
    columns: dict[str, tuple[int, float]] = {}
    for index, heading in enumerate(headings):
        name, unit = _split(heading, names)
        if name in columns:
            raise FileError(path, f"has two columns for {name or 'time'}; keep one", start + 1)
        if name is not None:
            columns[name] = index, unit or (_DEGREE if name in in_degrees else 1.0)
    if len(columns) == 1:
        reason = f"has none of the joints {listing(wanted)}. Its columns are {listing(headings)}."
        raise FileError(path, reason, start + 1)

    rows: list[list[float]] = []
    time_column = list(columns).index("")
    for number, line in enumerate(lines[start + 1 :], start=start + 2):
        is_comment = line.lstrip().startswith("#") and line.count(delimiter) < len(headings) - 1
        if is_comment or not line.strip(f' \t"{delimiter}'):
            continue
        cells = _cells(line, delimiter)
        if len(cells) < len(headings) or any(cells[len(headings) :]):
            reason = f"has {len(cells)} values under {len(headings)} headings; mend that line"
            raise FileError(path, reason, number)
        row = [scale * _number(cells[i], delimiter, path, number) for i, scale in columns.values()]
        if not row[time_column] > (rows[-1][time_column] if rows else -math.inf):
            raise FileError(path, "its time must be given, and later than the row before", number)
        rows.append(row)
    if not rows:
        raise FileError(path, "has no rows under its headings")
    table = dict(zip(columns, np.array(rows).T, strict=True))
    times = table.pop("")
    found = {name: Series(times - times[0], values).finite() for name, values in table.items()}
    return {name: series for name, series in found.items() if series}


def _find_header(path: Path, lines: list[str], names: dict[str, str]) -> tuple[int, str, list[str]]:
    """Return the index, delimiter and headings of the first line with a column of times."""
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        delimiter = max(",;\t|", key=line.count)
        headings = _cells(line.lstrip("#% ").rstrip(f" {delimiter}"), delimiter)
        if len(headings) > 1 and any(_split(heading, names)[0] == "" for heading in headings):
            return index, delimiter, headings
    raise FileError(path, "needs a line of headings, with `time` and then each joint's name.")


def _cells(line: str, delimiter: str) -> list[str]:
    quoting = '"' in line and len(line) < csv.field_size_limit()
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in (next(reader) if quoting else line.split(delimiter))]


def _split(heading: str, names: dict[str, str]) -> tuple[str | None, float | None]:
    """Return what a heading names, if it is wanted, and the size of its unit, if it has one."""

    def named(text: str) -> str | None:
        return names.get(text, names.get(text.casefold()))

    if named(heading) is None and (match := _WITH_UNIT.fullmatch(heading[:200])):
        return named(match[1]), _UNITS[match[2].lower()]
    return named(heading), None


def _number(cell: str, delimiter: str, path: Path, line: int) -> float:
    """Read a cell, with NaN for a blank. Unless commas part columns, they are decimal points."""
    text = cell.replace("−", "-")
    try:
        value = float(text if delimiter == "," else text.replace(",", ".")) if text else math.nan
    except ValueError:
        value = math.inf
    if abs(value) > 1e12:
        raise FileError(path, f"{quoted(cell)} is not a plain number; mend it", line)
    return value
