"""Writing C3D: floats in millimetres, which every C3D program expects.

Frames past number 65,535 are declared in both customary ways, since each reader knows only one.
"""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_ik.formats import files
from ouro_ik.formats.c3d.parameters import FLOAT, INTEGER, INTEL, TEXT
from ouro_ik.formats.c3d.reader import BLOCK, WORD_LIMIT
from ouro_ik.formats.writing import millimetre_batches, warn_of_shifted_times
from ouro_ik.model.markers import Markers

_BYTE_LIMIT = 255
_SIGNED_WORD_LIMIT = 32767
_LAST_FRAME_NUMBER = 2**31 - 1
_SCALE = -1.0  # A negative scale means floats.

_Value = int | float | str | list[int] | list[bytes]


def write(path: Path, markers: Markers) -> None:
    labels = [label.encode() for label in markers.labels]
    if max(map(len, labels)) > _BYTE_LIMIT:
        raise OuroError(f"{path}: C3D labels hold {_BYTE_LIMIT} bytes at most; write a .trc.")
    first = round(markers.times[0] * markers.rate) + 1  # C3D has no times: frame 1 is at 0 s
    if not 1 <= first <= _LAST_FRAME_NUMBER - len(markers):
        first = 1
    last = first + len(markers) - 1
    blocks = len(_parameters(labels, markers.rate, first, last, 0)) // BLOCK
    if blocks > _BYTE_LIMIT or len(labels) > _SIGNED_WORD_LIMIT:
        raise OuroError(f"{path}: C3D has no room for the labels of so many markers; write a .trc.")
    header = struct.pack(
        "<BBHHHHHfHHf",
        *(2, 0x50, len(labels), 0, min(first, WORD_LIMIT), min(last, WORD_LIMIT), 0),
        *(_SCALE, blocks + 2, 0, markers.rate),
    )
    with files.writing(path) as file:
        file.write(_padded(header) + _parameters(labels, markers.rate, first, last, blocks))
        for positions in millimetre_batches(markers):
            residuals = np.where(np.isnan(positions[..., :1]), -1.0, 0.0)
            file.write(np.dstack([np.nan_to_num(positions), residuals]).astype("<f4").tobytes())
        if last < WORD_LIMIT:  # Past that, ezc3d and py-c3d would take padding for frames.
            file.write(bytes(-file.tell() % BLOCK))

    warn_of_shifted_times(path, markers.times, (first - 1) / markers.rate, markers.rate)
    if first > WORD_LIMIT:
        warn(
            f"{path.name} starts at frame {first}. ezc3d and py-c3d will read its markers, but "
            "misnumber its frames; write a .trc to keep the times everywhere."
        )
    if len(labels) > (known := _page_size(labels)):
        warn(f"py-c3d will name only the first {known} markers of {path.name}.")


def _parameters(labels: list[bytes], rate: float, first: int, last: int, blocks: int) -> bytes:
    frames = last - first + 1
    point: dict[str, _Value] = {
        "USED": len(labels),
        "FRAMES": min(frames, WORD_LIMIT),
        "DATA_START": (blocks + 2) % (WORD_LIMIT + 1),
        "SCALE": _SCALE,
        "RATE": rate,
        "UNITS": "mm",
        **dict(_pages("LABELS", labels)),
        **dict(_pages("DESCRIPTIONS", [b""] * len(labels))),
    }
    groups: dict[str, dict[str, _Value]] = {
        "POINT": point,
        "ANALOG": {"USED": 0, "RATE": 0.0, "GEN_SCALE": 1.0},
        "FORCE_PLATFORM": {"USED": 0},
    }
    if last >= WORD_LIMIT:
        point["LONG_FRAMES"] = float(frames)
        groups["TRIAL"] = {"ACTUAL_START_FIELD": _words(first), "ACTUAL_END_FIELD": _words(last)}
    entries = [bytes([1, 0x50, min(blocks, _BYTE_LIMIT), INTEL])]
    for number, (group, values) in enumerate(groups.items(), start=1):
        entries.append(_entry(-number, group, b""))
        entries += [_entry(number, name, _encoded(value)) for name, value in values.items()]
    return _padded(b"".join(entries) + bytes(2))


def _pages(name: str, texts: Sequence[bytes]) -> Iterator[tuple[str, _Value]]:
    """Split texts that one parameter cannot hold over NAME, NAME2, NAME3 and so on."""
    size = _page_size(texts)
    for page, at in enumerate(range(0, len(texts), size), start=1):
        yield name + (str(page) if page > 1 else ""), list(texts[at : at + size])


def _page_size(texts: Sequence[bytes]) -> int:
    return min(_BYTE_LIMIT, (_SIGNED_WORD_LIMIT - 16) // max(1, *map(len, texts)))


def _encoded(value: _Value) -> bytes:
    """Return a parameter's type, its dimensions and its data."""
    if isinstance(value, int):
        return struct.pack("<bBH", INTEGER, 0, value)
    if isinstance(value, float):
        return struct.pack("<bBf", FLOAT, 0, value)
    if isinstance(value, str):
        return struct.pack("<bBB", TEXT, 1, len(value)) + value.encode()
    if texts := [text for text in value if isinstance(text, bytes)]:
        width = max(1, *map(len, texts))
        cells = b"".join(text.ljust(width) for text in texts)
        return struct.pack("<bBBB", TEXT, 2, width, len(texts)) + cells
    return struct.pack(f"<bBB{len(value)}H", INTEGER, 1, len(value), *value)


def _entry(group: int, name: str, value: bytes) -> bytes:
    body = value + b"\0"  # The description is empty.
    return struct.pack(f"<bb{len(name)}sh", len(name), group, name.encode(), len(body) + 2) + body


def _words(number: int) -> list[int]:
    return [number & WORD_LIMIT, number >> 16]


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % BLOCK)
