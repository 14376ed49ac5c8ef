"""Reading TRC. It goes through the file twice, so that only the result is ever in memory."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.messages import warn
from ouro_common.wording import counted, shown
from ouro_ik.formats.raw_markers import MAX_SAMPLES, RawMarkers, too_many_samples
from ouro_ik.formats.trc.cells import Line, filled_lines
from ouro_ik.formats.trc.header import Header, is_frame
from ouro_ik.formats.trc.rows import RowReader
from ouro_ik.formats.writing import ROUNDING_S

_SAMPLE_CELLS = 3000
_RATE_RANGE = (1e-6, 1e9)
_SAME_RATE = 1e-4  # DataRate is often rounded, as 59.94 is.


def read(file: TextIO, path: Path) -> RawMarkers:
    lines = filled_lines(file, path)
    header = Header.read(lines, path)
    count = len(header.labels)
    sample = [header.first_row, *islice(lines, _SAMPLE_CELLS // (3 * count))]
    rows = len(sample) + sum(1 for _ in islice(lines, MAX_SAMPLES // count))
    if rows * count > MAX_SAMPLES:
        raise too_many_samples(path)

    body = (line for line in filled_lines(file, path) if line.number >= header.first_row.number)
    table = _table(islice(body, rows), rows, header, RowReader(header, sample, path), path)
    if len(table) != header.number("NumFrames"):
        cut = ", so it may have been cut short" if len(table) < header.number("NumFrames") else ""
        warn(
            f"NumFrames is {shown(header.text('NumFrames')) or 'blank'}, but the file holds "
            f"{len(table)}{cut}; all were read."
        )
    positions = table[:, 2:].reshape(len(table), count, 3)
    gaps = np.isnan(positions)
    if partial := int(np.count_nonzero(gaps.any(axis=2) != gaps.all(axis=2))):
        warn(f"Taken as missing: {counted(partial, 'sample')} without all of X, Y and Z.")
    times, rate = _clock(table[:, 1], header, path)
    first_frame = int(table[0, 0]) if abs(table[0, 0]) < 2**31 else 1
    unit = header.text("Units")
    return RawMarkers(positions, header.labels, rate, first_frame, unit, times)


def _table(
    lines: Iterator[Line], most: int, header: Header, reader: RowReader, path: Path
) -> Array:
    """Return a row of numbers for each frame."""
    table = np.empty((most, 2 + 3 * len(header.labels)))
    filled, last, before = 0, header.first_row, None
    for line in lines:
        if not line.text[0].isdigit() and not is_frame(line, header.separator):
            if any(is_frame(later, header.separator) for later in lines):
                problem = "there is text among the frames; remove it, or split the file here"
                raise FileError(path, problem, line.number)
            warn(f"The text from line {line.number} on was left out.")
            break
        last, before = line, (last if filled else None)
        cut = reader.is_cut(last, before)
        if cut or (cut is None and filled + 1 < header.number("NumFrames")):
            problem = (
                "the file is truncated within its last frame; copy it again, or delete the row"
            )
            raise FileError(path, problem, line.number)
        if cut is None:
            warn(
                f"Line {line.number} has no line ending. If the file was cut there, its last "
                "number is wrong."
            )
        table[filled] = reader.numbers(line)
        filled += 1
    if reader.first_too_wide:
        warn(
            f"From line {reader.first_too_wide} on, there are more markers than labels; "
            "those past the last label were left out."
        )
    return table[:filled]


def _clock(times: Array, header: Header, path: Path) -> tuple[Array, float]:
    """Return each frame's time, and the rate. As in OpenSim, the Time column counts if it rises."""
    stated, frames = header.number("DataRate"), np.arange(len(times))
    stated_text = shown(header.text("DataRate")) or "blank"
    has_rate = _RATE_RANGE[0] <= stated <= _RATE_RANGE[1]
    rises = (np.abs(times) < 1e12).all() and (np.diff(times) > 0).all()
    span = float(times[-1] - times[0]) if rises else math.nan
    if not (rises and (span > frames[-1] / _RATE_RANGE[1] or has_rate)):
        if not has_rate:
            problem = (
                f"DataRate is {stated_text}, and the Time column gives no rate; correct either"
            )
            raise FileError(path, problem, header.values_line)
        warn("The Time column does not rise throughout, so the times follow DataRate.")
        start = times[0] if abs(times[0]) < 1e6 else 0.0
        return start + frames / stated, stated

    def fits(rate: float, slack: float) -> bool:
        return bool(np.ptp(times - frames / rate) <= max(2 * ROUNDING_S, 0.5 / rate) + slack)

    if has_rate and (len(times) == 1 or fits(stated, _SAME_RATE * span)):
        return times, stated
    mean = float(f"{frames[-1] / span:.9g}")
    if fits(mean, 0.0):
        warn(
            f"DataRate is {stated_text}, but the Time column gives {mean:.6g} Hz; "
            "the times were kept."
        )
    else:
        steps = np.diff(times)
        warn(
            f"DataRate is {stated_text}, but the frames are {steps.min():.4g} to "
            f"{steps.max():.4g} s apart, {mean:.6g} Hz on average; their times were kept."
        )
    return times, mean
