"""The CSV files of Vicon Nexus and of OptiTrack's Motive.

Nexus writes sections. That of the markers is the word `Trajectories`, the rate, then rows of names,
of axes and of units. Motive writes a row of settings, then rows of types, names, identifiers,
quantities and axes. In both, the first two columns count the frames, and a gap is blank.
"""

import math
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TextIO

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.messages import warn
from ouro_common.wording import listing, shown
from ouro_ik.formats.raw_markers import MAX_SAMPLES, RawMarkers, too_many_samples
from ouro_ik.formats.trc.cells import Line, coordinate, decimal_mark, filled_lines, loose_number
from ouro_ik.formats.writing import ROUNDING_S

_VICON = re.compile(r"(?im)^\W*frame\W+sub ?frame\b|^\W*trajectories\W*$")
_MOTIVE = re.compile(r"(?im)^\W*format version\W")
_TRAJECTORIES = re.compile(r"(?i)\W*trajectories\W*$")
_MAX_HEADER_ROWS = 12
_SAMPLE_ROWS = 20  # These show the decimal mark.


def is_export(head: str) -> bool:
    return bool(_MOTIVE.search(head) or _VICON.search(head))


def read(file: TextIO, head: str, path: Path) -> RawMarkers:
    reader = _read_motive if _MOTIVE.search(head) else _read_vicon
    return reader(filled_lines(file, path), path)


def _read_vicon(lines: Iterator[Line], path: Path) -> RawMarkers:
    if not any(_TRAJECTORIES.match(line.text) for line in lines):
        problem = "this Vicon export has no Trajectories section"
        raise FileError(path, f"{problem}; export it again with the trajectories")
    rows, last = _header(lines, path)
    units = next(lines, last).cells(last.separator())
    rate = loose_number(rows[0][0])
    if len(rows) != 3 or not 1e-6 < rate < 1e9:
        problem = "expected the rate and a row of names between Trajectories and this row"
        raise FileError(path, f"{problem}; export it again", last.number)
    starts = _triples(rows[-1])  # Velocities and accelerations are headed X' and X''.
    named = {units[i] if i < len(units) else "" for i in starts}
    if len(named) > 1 or any(math.isfinite(loose_number(cell)) for cell in units[:1]):
        problem = "the row below this one must give the markers' one unit"
        raise FileError(path, f"{problem}; export it again", last.number)
    clock, positions = _frames(lines, last, starts, path)
    times = _rising((clock[:, 0] - 1) / rate, "frame numbers", path)
    if np.ptp(clock[:, 0]) != len(clock) - 1:
        warn("The frame numbers skip some; the frames keep their own times.")
        rate = (len(times) - 1) / np.ptp(times)
    labels = _labels(rows[1], starts, path)
    return RawMarkers(positions, labels, rate, int(clock[0, 0]), named.pop(), times)


def _read_motive(lines: Iterator[Line], path: Path) -> RawMarkers:
    first = next(line for line in lines if _MOTIVE.match(line.text))
    rows, last = _header(lines, path)
    cells = first.cells(last.separator())
    settings = {key.lower(): value for key, value in pairwise(cells)}
    if len(rows) < 4 or not any(rows[0][2:]):
        problem = "expected rows of types, names and quantities above this one"
        raise FileError(path, f"{problem}; export it again with its header", last.number)
    kinds, names, quantities = rows[0], rows[1], rows[-2]
    # The markers of a rigid body or a bone are where Motive's own model expects them.
    starts = [
        i
        for i in _triples(rows[-1])
        if (kinds[i].lower(), quantities[i].lower()) == ("marker", "position")
    ]
    if not starts:
        held = listing(dict.fromkeys(filter(None, kinds[2:]))) or "nothing"
        problem = f"this Motive export holds {held}, but no measured markers"
        raise FileError(path, f"{problem}; export it again with Markers switched on")
    clock, positions = _frames(lines, last, starts, path)
    if len(clock) < (stated := loose_number(settings.get("total exported frames", ""))):
        warn(f"The file holds {len(clock)} of its {stated:.0f} frames, so it may have been cut.")
    times = _rising(clock[:, 1], "times", path)
    rate = loose_number(settings.get("export frame rate", ""))
    if not (0 < rate < 1e9 and np.ptp(times - np.arange(len(times)) / rate) < 2 * ROUNDING_S):
        rate = (len(times) - 1) / np.ptp(times) if len(times) > 1 else 100.0
        warn(f"The times, at {rate:.6g} Hz on average, do not follow the Export Frame Rate.")
    labels, unit = _labels(names, starts, path), settings.get("length units", "")
    return RawMarkers(positions, labels, rate, int(clock[0, 0]) + 1, unit, times)


def _header(lines: Iterator[Line], path: Path) -> tuple[list[list[str]], Line]:
    """Return the rows up to that of the axes, all of its width, and that last line."""
    above = []
    for line in islice(lines, _MAX_HEADER_ROWS):
        above.append(line)
        if (axes := line.cells(line.separator()))[0].lower() == "frame":
            blank = [""] * len(axes)
            return [(each.cells(line.separator()) + blank)[: len(axes)] for each in above], line
    raise FileError(path, "the row that starts with Frame is missing; export it again")


def _labels(names: Sequence[str], starts: Sequence[int], path: Path) -> list[str]:
    """Return the names. Both programs name every marker, so a blank shows shifted columns."""
    if blank := [i + 1 for i in starts if not names[i]]:
        raise FileError(path, f"the marker in column {blank[0]} has no name; export it again")
    return [names[i] for i in starts]


def _triples(axes: Sequence[str]) -> list[int]:
    letters = [cell.upper() for cell in axes]
    return [i for i in range(2, len(axes)) if letters[i : i + 3] == ["X", "Y", "Z"]]


def _frames(
    lines: Iterator[Line], axes: Line, starts: Sequence[int], path: Path
) -> tuple[Array, Array]:
    """Return the first two columns of a section, and the markers that start in these columns."""
    separator, values = axes.separator(), array("d")
    width, columns = len(axes.cells(separator)), [0, 1, *(i + k for i in starts for k in range(3))]
    sample = list(islice(lines, _SAMPLE_ROWS))
    mark = decimal_mark([cell for line in sample for cell in line.cells(separator)])
    body = chain(sample, lines)
    for line in body:
        cells = line.cells(separator)
        if not math.isfinite(loose_number(cells[0])):
            _check_end(line, cells, body, path)
            break
        if any(cells[width:]):
            problem = f"it has {len(cells)} cells, and the header {width}; are its decimals commas?"
            raise FileError(path, f"{problem} Export it again with points", line.number)
        if not line.text.endswith("\n") and len(cells) <= columns[-1]:
            problem = "the file is truncated within its last frame"
            raise FileError(path, f"{problem}; copy it again, or delete the row", line.number)
        if not line.text.endswith("\n") and len(cells) == columns[-1] + 1 and cells[-1]:
            warn(f"Line {line.number} has no line ending. If the file was cut there, it is wrong.")
        cells += [""] * (width - len(cells))
        for column in columns:
            try:
                values.append(coordinate(cells[column], mark))
            except ValueError as error:
                raise FileError(path, str(error), line.number, column + 1) from None
        if len(values) // len(columns) * len(starts) > MAX_SAMPLES:
            raise too_many_samples(path)
    if not (values and starts):
        raise FileError(path, "it has no frames, or no columns X, Y and Z; export it again")
    table = np.frombuffer(values).reshape(-1, len(columns))
    return table[:, :2], table[:, 2:].reshape(len(table), -1, 3)


def _check_end(line: Line, cells: Sequence[str], rest: Iterator[Line], path: Path) -> None:
    """Refuse text that ends the frames, unless it is the title of another kind of section."""
    following = next(rest, None)
    is_frame = following and sum(map(bool, following.cells(line.separator()))) > 1
    if any(cells[1:]) or is_frame:
        problem = f"'{shown(cells[0])}' is no frame number; correct the row, or remove it"
        raise FileError(path, problem, line.number)
    if any(_TRAJECTORIES.match(each.text) for each in chain([line], rest)):
        raise FileError(path, "it has two Trajectories sections; give each a file of its own")


def _rising(times: Array, what: str, path: Path) -> Array:
    if not ((np.abs(times) < 1e9).all() and (np.diff(times) > 0).all()):
        raise FileError(path, f"its {what} must rise from each row to the next; export it again")
    return times
