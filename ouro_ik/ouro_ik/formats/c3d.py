"""C3D marker files, as vendors really write them.

The reader is ours because ezc3d refuses, misreads or runs out of memory on ordinary files; ezc3d
does the writing. Where the header and the parameters disagree, the header has proved right.
"""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import reraised_as
from ouro_common.files import replacing
from ouro_ik.errors import FileFormatError, IKError
from ouro_ik.formats.c3d_parameters import DEC, INTEL, MIPS, Parameters, Processor
from ouro_ik.formats.recording import Recording
from ouro_ik.model.markers import Markers

BLOCK = 512
_WORD_LIMIT = 65535
_LONGEST_LABEL = 255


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


def is_c3d(data: bytes) -> bool:
    return data[1:2] == b"\x50"


def read(data: bytes, path: Path) -> Recording:
    start = (max(data[0], 2) - 1) * BLOCK  # some files point at the header itself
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
    parameters = Parameters(data[start:end], processor)

    if header.data_block == 0:
        data_start = (int(parameters.number("POINT:DATA_START")) - 1) * BLOCK
    points = header.points or int(parameters.number("POINT:USED"))
    scale = header.scale or parameters.number("POINT:SCALE")
    rate = header.rate or parameters.number("POINT:RATE")
    if points <= 0:
        raise FileFormatError(path, "it holds no markers, at most analog data; export the points")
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
        raise FileFormatError(path, "it holds no frames; export the trial again")
    positions = _positions(table[:frames, : word * 4 * points], processor, scale)
    labels = _labels(parameters, points)
    unit = next(iter(parameters.texts("POINT:UNITS")), "")
    notes = () if parameters.intact else ("Some of the file's parameters are damaged.",)
    return Recording(positions, labels, rate, header.first_frame, unit, notes)


def _frame_count(header: _Header, parameters: Parameters, table: np.ndarray) -> int:
    """The header's count, unless its 16 bits have overflowed."""
    count = header.last_frame - header.first_frame + 1
    last = parameters.long_number("TRIAL:ACTUAL_END_FIELD")
    if last > _WORD_LIMIT:
        actual = last - parameters.long_number("TRIAL:ACTUAL_START_FIELD") + 1
        if header.last_frame == _WORD_LIMIT or (actual - count) % (_WORD_LIMIT + 1) == 0:
            return actual
    long_count = int(max(map(parameters.number, ("POINT:LONG_FRAMES", "POINT:FRAMES"))))
    if long_count > _WORD_LIMIT:
        return long_count
    padding = BLOCK // table.shape[1] + 1  # whole frames that the last block's zeros can make
    if header.last_frame == _WORD_LIMIT:  # it stuck at its largest: the file's size must tell
        filled = len(table)
        while filled > max(count, len(table) - padding) and not table[filled - 1].any():
            filled -= 1
        return max(count, filled)
    wraps, spare = divmod(len(table) - count, _WORD_LIMIT + 1)
    return count + wraps * (_WORD_LIMIT + 1) if wraps > 0 and spare <= padding else count


def _positions(raw: np.ndarray, processor: Processor, scale: float) -> Array:
    if scale < 0:
        samples = processor.floats(raw).reshape(len(raw), -1, 4)
        positions = samples[..., :3]
    else:
        samples = processor.integers(raw, signed=True).reshape(len(raw), -1, 4)
        positions = samples[..., :3] * scale
    positions[samples[..., 3] < 0] = np.nan  # the residual
    return positions


def _labels(parameters: Parameters, points: int) -> list[str]:
    """A parameter holds 255 labels; LABELS2, LABELS3 and so on hold the rest."""
    labels = parameters.texts("POINT:LABELS")
    for page in itertools.count(2):
        more = parameters.texts(f"POINT:LABELS{page}")
        if not more:
            break
        labels += more
    return (labels + [""] * points)[:points]


def _truncated(path: Path, evidence: str) -> FileFormatError:
    return FileFormatError(path, f"the file is truncated: {evidence}. Copy or export it again.")


def _damaged(path: Path, evidence: str) -> FileFormatError:
    return FileFormatError(path, f"the file is damaged: {evidence}. Copy or export it again.")


def write(path: Path, markers: Markers) -> None:
    """Floats in millimetres, which every C3D program expects."""
    import ezc3d

    if any(len(label.encode()) > _LONGEST_LABEL for label in markers.labels):
        raise IKError(f"{path}: C3D labels hold {_LONGEST_LABEL} bytes at most; write a .trc.")
    c3d = ezc3d.c3d()
    point = c3d["parameters"]["POINT"]
    point["RATE"]["value"] = [markers.rate]
    point["UNITS"]["value"] = ["mm"]
    point["LABELS"]["value"] = list(markers.labels)
    if markers.first_frame + len(markers) <= _WORD_LIMIT:
        c3d["header"]["points"]["first_frame"] = max(markers.first_frame - 1, 0)
    points = np.ones((4, len(markers.labels), len(markers)))
    points[:3] = 1000 * markers.positions.T
    c3d["data"]["points"] = points

    def is_whole(written: Path) -> bool:  # ezc3d does not report a full disk
        return read(written.read_bytes(), written).positions.shape == markers.positions.shape

    with reraised_as(IKError), replacing(path, check=is_whole) as scratch:
        c3d.write(str(scratch))
