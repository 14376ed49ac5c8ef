"""TRC marker files: the tab-separated text of Motion Analysis and OpenSim."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ouro_common.wording import shown
from ouro_ik.errors import FileFormatError
from ouro_ik.formats import files
from ouro_ik.formats.recording import Recording
from ouro_ik.model.markers import Markers

MOST_SAMPLES = 50_000_000
_GAPS = ("", "nan", "na", "n/a", "#n/a", "null", "-nan(ind)", "-1.#ind", "1.#qnan")


class _Row(NamedTuple):
    line: int
    cells: list[str]


def is_trc(text: str) -> bool:
    return "datarate" in text[:4096].lower()


def read(text: str, path: Path) -> Recording:
    rows, aligned = _rows(text)
    keys_at = next((i for i, row in enumerate(rows) if "datarate" in _keys(row)), len(rows))
    if len(rows) < keys_at + 4:
        raise FileFormatError(path, "the file is truncated within its header; export it again")
    keys, values, names, *body = rows[keys_at:]
    header = dict(zip(_keys(keys), values.cells, strict=False))
    rate, frames, count = (
        _header_number(header, key, values.line, path)
        for key in ("DataRate", "NumFrames", "NumMarkers")
    )
    labels = _labels(names, int(count), aligned, path)
    if not _is_number(body[0].cells[0]):  # the row of X1, Y1, Z1
        body = body[1:]
    if len(body) < int(frames):
        problem = f"the file is truncated: it declares {frames:g} frames and holds {len(body)}"
        raise FileFormatError(path, f"{problem}. Export it again, or correct NumFrames.")
    if len(body) * len(labels) > MOST_SAMPLES:
        raise FileFormatError(path, f"it is over the limit of {MOST_SAMPLES} samples; split it")

    width = 2 + 3 * len(labels)
    if len(body[-1].cells) < width and not text.endswith("\n"):
        raise FileFormatError(path, "the file is truncated within its last frame", body[-1].line)
    table = np.array([_numbers(row, width, aligned, path) for row in body])
    first_frame = int(table[0, 0]) if abs(table[0, 0]) < 2**31 else 1
    positions = table[:, 2:].reshape(len(table), -1, 3)
    rising = np.isfinite(table[:, 1]).all() and (np.diff(table[:, 1]) > 0).all()
    times = table[:, 1] if rising else None
    notes = () if len(body) == int(frames) else (f"NumFrames is {frames:g}; read {len(body)}.",)
    return Recording(positions, labels, rate, first_frame, header.get("units", ""), notes, times)


def _rows(text: str) -> tuple[list[_Row], bool]:
    """The rows that hold anything, and whether an empty cell keeps its place."""
    lines = text.split("\n")
    keys = next((line for line in lines if "datarate" in line.lower()), "")
    separator = next((mark for mark in "\t;," if mark in keys), None)
    rows = []
    for number, line in enumerate(lines, start=1):
        cells = [cell.strip().strip('"') for cell in line.split(separator)]
        if any(cells):
            rows.append(_Row(number, cells))
    return rows, separator is not None


def _keys(row: _Row) -> list[str]:
    return [cell.lower() for cell in row.cells]


def _header_number(header: dict[str, str], key: str, line: int, path: Path) -> float:
    cell = header.get(key.lower(), "")
    value = _number(cell) if _is_number(cell) else math.nan
    if not (1e-6 if key == "DataRate" else 1) <= value <= 1e9:
        raise FileFormatError(path, f"{key} must be a positive number, not '{shown(cell)}'", line)
    return value


def _labels(row: _Row, count: int, aligned: bool, path: Path) -> list[str]:
    cells = row.cells[2:]
    named = [cell for cell in cells if cell]
    if len(named) == count:
        return named
    in_place = cells[::3]
    if aligned and len(named) < count <= len(in_place) and set(named) <= set(in_place[:count]):
        return in_place[:count]
    problem = f"NumMarkers is {count}, but this row names {len(named)}; correct one of them"
    raise FileFormatError(path, problem, row.line)


def _numbers(row: _Row, width: int, aligned: bool, path: Path) -> list[float]:
    if any(row.cells[width:]) or (len(row.cells) < width and not aligned):
        problem = (
            f"expected a frame, a time and {width - 2} coordinates, found {len(row.cells)} cells"
        )
        raise FileFormatError(path, problem, row.line)
    numbers = [math.nan] * width
    for column, cell in enumerate(row.cells[:width]):
        try:
            numbers[column] = _number(cell)
        except ValueError:
            if cell.lower() not in _GAPS:
                problem = f"'{shown(cell)}' is not a number; leave a missing sample blank"
                raise FileFormatError(path, problem, row.line, column + 1) from None
    return numbers


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))  # no writer groups thousands, so a comma is decimal


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return True


def write(path: Path, markers: Markers) -> None:
    frames, count, rate = len(markers), len(markers.labels), f"{markers.rate:.10g}"
    first, times = markers.first_frame, markers.times
    lines = [
        f"PathFileType\t4\t(X/Y/Z)\t{path.name}",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\t"
        "OrigDataRate\tOrigDataStartFrame\tOrigNumFrames",
        f"{rate}\t{rate}\t{frames}\t{count}\tmm\t{rate}\t{first}\t{frames}",
        "Frame#\tTime\t" + "\t".join(f"{' '.join(label.split())}\t\t" for label in markers.labels),
        "\t\t" + "\t".join(f"X{n}\tY{n}\tZ{n}" for n in range(1, count + 1)),
        "",
    ]
    for i, frame in enumerate(1000 * markers.positions.reshape(frames, -1)):
        cells = ("" if math.isnan(value) else f"{value:.4f}" for value in frame.tolist())
        lines.append(f"{first + i}\t{times[i]:.6f}\t" + "\t".join(cells))
    files.write_lines(path, lines)
