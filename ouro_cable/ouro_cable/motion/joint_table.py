"""Read a joint trajectory from CSV: a column of times, and a column for each joint."""

import csv
import math
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np

from ouro_bag.clock import BagClock
from ouro_bag.series import Series
from ouro_cable.motion import exports
from ouro_common.arrays import Array
from ouro_common.errors import FileError, unknown
from ouro_common.files import read_text
from ouro_common.schema import Name, Schema, one_of
from ouro_common.wording import listing, quoted

MAX_BYTES = 100_000_000
TIME = "time"
_MAX_TITLE_LINES = 50
_TIME_NAMES = (TIME, "t", "time_from_start", "timestamp", "stamp", "seconds", "__time")
_UNITS = {
    TIME: dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0)
    | {"ms": 1e-3, "msec": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "nsec": 1e-9},
    "angle": {"rad": 1.0, "radians": 1.0} | dict.fromkeys(("deg", "degrees", "°"), math.pi / 180),
    "length": {"m": 1.0, "cm": 1e-2, "mm": 1e-3},
}
_SIZES = {unit: size for units in _UNITS.values() for unit, size in units.items()}
_WITH_UNIT = re.compile(rf"(.+?)(?:\s*[(\[]|_)({'|'.join(_SIZES)})[)\]]?", re.IGNORECASE)
_EPOCH_S = (0.9e9, 4.2e9)  # These are the years 1998 and 2103.
# Bare times that are this far apart, and go on for this long, are as likely to be milliseconds.
_DOUBTFUL_STEP = 0.5
_DOUBTFUL_LENGTH = 300.0
_MAX_EPOCH_STEP_S = 60.0
_DISORDER_S = 0.1  # An export's rows may be out of order by this much.


class TableColumn(Schema):
    """A scene names the heading or the unit of a column whose file does not."""

    column: Name = ""
    unit: Annotated[str, one_of(*_SIZES, what="unit")] = ""


class JointTable(NamedTuple):
    joints: dict[str, Series]
    unread: list[str]  # These are the headings of the other columns.


def read_table(
    path: Path,
    kinds: Mapping[str, str],
    named: Mapping[str, TableColumn],
    degrees: bool = False,
    fixed: Collection[str] = (),
) -> JointTable:
    """Read the joints that it has, in SI units, timed from its first row.

    Args:
        path: The file. A heading may name its unit, as in `elbow (deg)`.
        kinds: For each joint from the base outward, "angle", "length", or "" for either.
        named: By joint or `time`, what the scene says of its column.
        degrees: Whether angles with no unit are in degrees.
        fixed: Joints that are not counted, where columns are numbered and not named.
    """
    lines = read_text(path, "joint trajectory", MAX_BYTES).split("\n")
    start, delimiter, headings = _find_header(path, lines, kinds, named)
    rows = {
        number: _cells(line, delimiter)
        for number, line in enumerate(lines[start:], start=start + 1)
        if line.strip(f' \t"{delimiter}')
        and not (line.lstrip().startswith("#") and not _is_as_wide(line, delimiter, headings))
    }
    if not rows:
        raise FileError(path, "has no rows under its headings")
    # The cell that a cut would have shortened is the last of a line that has no line break.
    open_column = len(headings) - 1 if len(lines) in rows else None
    if exports.is_rostopic(headings):
        headings, rows, last_column = exports.by_joint(path, headings, rows)
        open_column = open_column and last_column
    for number, cells in rows.items():
        if len(cells) < len(headings) or any(cells[len(headings) :]):
            reason = f"has {len(cells)} values under {len(headings)} headings; mend that line"
            raise FileError(path, reason, number)

    def numbers(index: int) -> Array:
        values = np.array([_number(row[index], delimiter, path, n) for n, row in rows.items()])
        if index == open_column and _is_cut([row[index] for row in rows.values()], values):
            reason = (
                f"seems cut short inside its last number, {quoted(rows[len(lines)][index])}. "
                "Delete that line; or if the number is whole, end the line with a line break."
            )
            raise FileError(path, reason, len(lines))
        return values

    known = exports.known_headings(headings, kinds, fixed)
    meanings = [known.get(heading) or _split(heading, kinds) for heading in headings]
    columns = _choose_columns(path, start, headings, meanings, kinds, named)
    clock, unit = columns.pop(TIME)
    times = _seconds(path, headings[clock], numbers(clock), unit)
    is_export = any(exports.topic_of(headings[index]) for index, _ in columns.values())
    # An export has a row for each message of any topic, and several may share a time.
    is_sound = np.isfinite(times) & np.r_[True, np.diff(times) > -_DISORDER_S * is_export]
    if not is_sound.all():
        reason = "its time must be given, and later than the row before"
        raise FileError(path, reason, list(rows)[is_sound.argmin()])
    table = {}
    for name, (index, unit) in columns.items():
        bare_unit = "deg" if degrees and kinds[name] == "angle" else "rad"
        table[name] = numbers(index) * _SIZES[unit or bare_unit]
        if (is_huge := np.abs(table[name]) > 1e12).any():
            raise FileError(path, f"{name} is out of range; mend it", list(rows)[is_huge.argmax()])
    if is_export and (is_joint := np.isfinite(list(table.values())).any(axis=0)).any():
        topic = exports.topic_of(headings[next(iter(columns.values()))[0]])
        parts = exports.stamp_columns(headings, "" if TIME in named else topic)
        stamps = sum((size * numbers(index) for index, size in parts), np.zeros(len(times)))
        stamps = np.nan_to_num(stamps[is_joint])
        # PlotJuggler's twelve digits leave a stamp since 1970 only its hundredths of a second.
        is_coarse = (
            len(parts) == 1 and stamps[0] > _EPOCH_S[0] and (stamps == stamps.round(2)).all()
        )
        clocks = times[is_joint], stamps * (not is_coarse)
        times = BagClock(np.column_stack(clocks)).when(*clocks).round(6)
        table = {name: values[is_joint] for name, values in table.items()}
    order = np.argsort(times, kind="stable")
    found = {name: Series(times, each)[order].finite().distinct() for name, each in table.items()}
    read = {clock, *(index for index, _ in columns.values())}
    return JointTable(
        {name: series for name, series in found.items() if series},
        [heading for index, heading in enumerate(headings) if index not in read],
    )


def _is_as_wide(line: str, delimiter: str, headings: list[str]) -> bool:
    """Tell a row that starts with a spreadsheet's error, such as #DIV/0!, from a comment."""
    return delimiter != " " and line.count(delimiter) >= len(headings) - 1


def _find_header(
    path: Path, lines: list[str], kinds: Collection[str], named: Mapping[str, TableColumn]
) -> tuple[int, str, list[str]]:
    """Return the number, delimiter and headings of the first line with a column of times."""
    clock = named.get(TIME, TableColumn()).column
    # Spaces are tried last, since they also part the words of a title.
    for delimiters in (",;\t|", " "):
        for number, line in enumerate(lines[:_MAX_TITLE_LINES], start=1):
            delimiter = max(delimiters, key=line.count)
            headings = _cells(line.lstrip("#% ").rstrip(f" {delimiter}"), delimiter)
            has_time = any(h == clock if clock else _split(h, kinds)[0] == TIME for h in headings)
            if len(headings) > 1 and has_time:
                return number, delimiter, headings
    raise FileError(
        path,
        f"needs a line of headings, with {quoted(clock or TIME)} and each joint's name. Other "
        "headings can be named in the scene, as cycle.columns: {time: HEADING, JOINT: HEADING}",
    )


def _choose_columns(
    path: Path,
    line: int,
    headings: list[str],
    meanings: list[tuple[str, str]],
    kinds: Mapping[str, str],
    named: Mapping[str, TableColumn],
) -> dict[str, tuple[int, str]]:
    """Return the index and any unit of each joint's column, and of the time's."""
    for name, heading in ((name, each.column) for name, each in named.items() if each.column):
        if heading not in headings:
            raise unknown("column", heading, headings, f"cycle.columns.{name}")
        unit = meanings[headings.index(heading)][1]
        meanings = [("", "") if meaning[0] == name else meaning for meaning in meanings]
        meanings[headings.index(heading)] = name, unit
    columns: dict[str, tuple[int, str]] = {}
    for index, (name, unit) in enumerate(meanings):
        if name in columns:
            both = listing([headings[columns[name][0]], headings[index]])
            reason = f"has two columns for {name} ({both}); keep one, or name it in cycle.columns"
            raise FileError(path, reason, line)
        if name:
            unit, kind = (name in named and named[name].unit) or unit, kinds.get(name, TIME)
            units = _UNITS[kind] if kind else _UNITS["angle"] | _UNITS["length"]
            if unit and unit not in units:
                reason = f"{name} cannot be in {unit}; its units are {listing(units, 12)}"
                raise FileError(path, reason, line)
            columns[name] = index, unit
    if TIME not in columns or len(columns) == 1:
        raise FileError(
            path,
            f"has none of the joints {listing(kinds)}. Its columns are {listing(headings)}. Name "
            "them in the scene, as cycle.columns: {JOINT: HEADING}",
            line,
        )
    return columns


def _seconds(path: Path, heading: str, times: Array, unit: str) -> Array:
    """Count from the first time. With no unit, the size of a time since 1970 gives it away."""
    epochs = (u for u in _UNITS[TIME] if _EPOCH_S[0] < times[0] * _SIZES[u] < _EPOCH_S[1])
    epoch_unit = next(epochs, "")
    seconds = (times - times[0]) * _SIZES[unit or epoch_unit or "s"]
    step_s = np.median(np.diff(seconds)) if len(seconds) > 1 and not unit else 0.0
    max_step_s = _MAX_EPOCH_STEP_S if epoch_unit else _DOUBTFUL_STEP
    if step_s >= max_step_s and seconds[-1] >= _DOUBTFUL_LENGTH:
        raise FileError(
            path,
            f"would last {seconds[-1]:g} s, with {step_s:g} s between rows, so the unit of "
            f"{quoted(heading)} is in doubt. Name it, as s, ms, us or ns: by the heading "
            "`time (ms)`, or in the scene as cycle.columns: {time: {unit: ms}}",
        )
    # A float holds a time since 1970 to a microsecond, and its rounding would count as noise.
    return seconds.round(6) if epoch_unit else seconds


def _is_cut(cells: list[str], values: Array) -> bool:
    """Say whether a column's last number is shorter than its format, or short and out of line."""
    is_given = np.isfinite(values)
    *before, last = [cell for cell, given in zip(cells, is_given, strict=True) if given] or [""]
    if not (before and is_given[-1]):
        return False
    *usual, decimals = (len(cell.replace(",", ".").partition(".")[2]) for cell in (*before, last))
    # A few short numbers of one length are chance, and no format.
    if min(usual) == max(usual) > decimals and (len(usual) >= 5 or usual[0] >= 3):
        return True
    kinks = np.abs(np.diff(values[is_given][-12:], 3))
    is_short = len(last) < max(map(len, before[-3:]))
    return is_short and len(kinks) > 3 and kinks[-1] > 3 * kinks[:-1].max() + 1e-9


def _cells(line: str, delimiter: str) -> list[str]:
    if '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(None if delimiter == " " else delimiter)
    return [cell.strip() for cell in cells]


def _split(heading: str, joints: Collection[str]) -> tuple[str, str]:
    """Return the joint or `time` that a heading names, and its unit. Either may be blank."""

    def named(text: str) -> str:
        if text in joints:
            return text
        alike = (joint for joint in joints if joint.casefold() == text.casefold())
        return TIME if text.casefold() in _TIME_NAMES else next(alike, "")

    if not named(heading) and (match := _WITH_UNIT.fullmatch(heading[:200])):
        return named(match[1]), match[2].lower().replace("μ", "µ")
    return named(heading), "s" if heading.casefold() == "seconds" else ""


def _number(cell: str, delimiter: str, path: Path, line: int) -> float:
    """Read a cell, with NaN for a blank. Unless commas part columns, they are decimal points."""
    text = cell.replace("−", "-")
    try:
        value = float(text if delimiter == "," else text.replace(",", ".")) if text else math.nan
    except ValueError:
        value = math.inf
    if abs(value) > 1e20:
        raise FileError(path, f"{quoted(cell)} is not a plain number; mend it", line)
    return value
