"""Reading C3D, as vendors really write it.

It takes Intel, DEC and MIPS files, with integers or floats, and skips analog data. It manages
without parameters, and where they disagree with the header, the header has proved right.
"""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.messages import warn
from ouro_ik.formats.c3d.parameters import DEC, INTEL, MIPS, ParameterSection, Processor
from ouro_ik.formats.raw_markers import MAX_SAMPLES, RawMarkers, too_many_samples

BLOCK = 512
WORD_LIMIT = 65535
_BATCH_BYTES = 2**22


@dataclass(frozen=True)
class _Header:
    points: int
    analog_words: int
    first_frame: int
    last_frame: int
    scale: float
    data_block: int
    rate: float

    @classmethod
    def read(cls, data: bytes, processor: Processor) -> "_Header":
        raw = np.frombuffer(data, np.uint8, 24)
        words, floats = processor.integers(raw).tolist(), processor.floats(raw).tolist()
        points, analog_words, first, last = words[1:5]
        return cls(points, analog_words, first, last, floats[3], words[8], floats[5])


def read(data: bytes, path: Path) -> RawMarkers:
    start = (max(data[0], 2) - 1) * BLOCK  # Some files point at the header itself.
    if len(data) < start + 4:
        raise _truncated(path, "it ends before its parameters")
    if data[start + 3] not in (INTEL, DEC, MIPS):
        raise _damaged(path, f"its processor type is {data[start + 3]}, not 84, 85 or 86")
    processor = Processor(data[start + 3])
    header = _Header.read(data, processor)
    data_start = (header.data_block - 1) * BLOCK
    if data_start > len(data):
        raise _truncated(path, "it ends before its first frame")
    end = data_start if data_start > start else start + 255 * BLOCK
    parameters = ParameterSection(data[start:end], processor)

    if header.data_block == 0:
        data_start = (int(parameters.number("POINT:DATA_START")) - 1) * BLOCK
    points = header.points or int(parameters.number("POINT:USED"))
    scale = header.scale or parameters.number("POINT:SCALE")
    rate = header.rate or parameters.number("POINT:RATE")
    if points <= 0:
        raise FileError(path, "it holds no markers, at most analog data; export the points")
    if not BLOCK <= data_start <= len(data):
        raise _damaged(path, "it does not say where its frames start")
    if not 0 < abs(scale) < np.inf or not 0 < rate < np.inf:
        raise _damaged(path, f"its scale is {scale:g} and its frame rate {rate:g}")

    word = 4 if scale < 0 else 2
    frame_size = word * (4 * points + header.analog_words)
    stored = (len(data) - data_start) // frame_size
    table = np.frombuffer(data, np.uint8, stored * frame_size, data_start)
    table = table.reshape(stored, frame_size)
    frames = _frame_count(header, parameters, table)
    if frames > stored:
        raise _truncated(path, f"it declares {frames} frames and holds {stored}")
    if frames <= 0:
        raise FileError(path, "it holds no frames; export the trial again")
    if frames * points > MAX_SAMPLES:
        raise too_many_samples(path)
    positions, batch = np.empty((frames, points, 3)), _BATCH_BYTES // frame_size + 1
    for at in range(0, frames, batch):
        raw = table[at : min(at + batch, frames), : word * 4 * points]
        positions[at : at + batch] = _positions(raw, processor, scale)
    labels = _labels(parameters, points)
    unit = next(iter(parameters.texts("POINT:UNITS")), "")
    if not parameters.intact:
        warn("Some of the file's parameters are damaged.")
    return RawMarkers(positions, labels, rate, _first_frame(header, parameters), unit)


def _first_frame(header: _Header, parameters: ParameterSection) -> int:
    """Return the header's number, unless its 16 bits have overflowed."""
    actual = parameters.long_number("TRIAL:ACTUAL_START_FIELD")
    overflowed = actual > WORD_LIMIT and header.first_frame in (WORD_LIMIT, actual & WORD_LIMIT)
    return actual if overflowed else header.first_frame


def _frame_count(header: _Header, parameters: ParameterSection, table: np.ndarray) -> int:
    """Return the header's count, unless its 16 bits have overflowed."""
    count = header.last_frame - header.first_frame + 1
    last = parameters.long_number("TRIAL:ACTUAL_END_FIELD")
    if last > WORD_LIMIT:
        actual = last - parameters.long_number("TRIAL:ACTUAL_START_FIELD") + 1
        if header.last_frame == WORD_LIMIT or (actual - count) % (WORD_LIMIT + 1) == 0:
            return actual
    long_count = int(max(map(parameters.number, ("POINT:LONG_FRAMES", "POINT:FRAMES"))))
    if long_count > WORD_LIMIT:
        return long_count
    padding = BLOCK // table.shape[1] + 1  # The last block's zeros can pass for this many frames.
    if header.last_frame == WORD_LIMIT:  # It stuck at its largest: the file's size must tell.
        filled = len(table)
        while filled > max(count, len(table) - padding) and not table[filled - 1].any():
            filled -= 1
        return max(count, filled)
    wraps, spare = divmod(len(table) - count, WORD_LIMIT + 1)
    return count + wraps * (WORD_LIMIT + 1) if wraps > 0 and spare <= padding else count


def _positions(raw: np.ndarray, processor: Processor, scale: float) -> Array:
    if scale < 0:
        samples = processor.floats(raw).reshape(len(raw), -1, 4)
        positions = samples[..., :3]
    else:
        samples = processor.integers(raw, signed=True).reshape(len(raw), -1, 4)
        positions = samples[..., :3] * scale
    positions[samples[..., 3] < 0] = np.nan  # A negative residual marks a gap.
    return positions


def _labels(parameters: ParameterSection, points: int) -> list[str]:
    """Return the labels. LABELS holds 255 of them, and LABELS2, LABELS3 and so on the rest."""
    labels = parameters.texts("POINT:LABELS")
    for page in itertools.count(2):
        more = parameters.texts(f"POINT:LABELS{page}")
        if not more:
            break
        labels += more
    return (labels + [""] * points)[:points]


def _truncated(path: Path, evidence: str) -> FileError:
    return FileError(path, f"the file is truncated: {evidence}. Copy or export it again.")


def _damaged(path: Path, evidence: str) -> FileError:
    return FileError(path, f"the file is damaged: {evidence}. Copy or export it again.")
