"""The numbers of a C3D file's three processor types, and its parameter section."""

import math
from dataclasses import dataclass

import numpy as np

from ouro_common.arrays import Array
from ouro_common.files import decode

# These are the processor types.
INTEL = 84
DEC = 85
MIPS = 86
# These are the data types, each of which is also its size in bytes.
TEXT = -1
BYTE = 1
INTEGER = 2
FLOAT = 4


@dataclass(frozen=True)
class Processor:
    """A processor's byte order and floats.

    Its methods decode the last axis of an array of bytes.
    """

    code: int

    def integers(self, raw: np.ndarray, signed: bool = False) -> np.ndarray:
        order = ">" if self.code == MIPS else "<"
        return raw.view(order + ("i2" if signed else "u2"))

    def floats(self, raw: np.ndarray) -> Array:
        with np.errstate(invalid="ignore"):  # A file may hold signalling NaNs.
            if self.code != DEC:
                return raw.view(">f4" if self.code == MIPS else "<f4").astype(float)
            # A VAX float has its two halves swapped, and is a quarter of the IEEE one.
            words = raw.view("<u4")
            return ((words << 16) | (words >> 16)).view("<f4").astype(float) / 4


class ParameterSection:
    """A file's parameters, by "GROUP:NAME". `intact` is false if the section broke off early."""

    def __init__(self, section: bytes, processor: Processor) -> None:
        self._processor = processor
        groups: dict[int, str] = {}
        entries: list[tuple[int, str, bytes]] = []
        self.intact = True
        at, big_endian = 4, processor.code == MIPS
        while at + 2 <= len(section) and section[at] and section[at + 1]:
            length = min(section[at], 256 - section[at])  # A negative length means locked.
            group = int.from_bytes(section[at + 1 : at + 2], signed=True)
            name = section[at + 2 : at + 2 + length].decode("latin-1").strip().upper()
            at += 2 + length
            step = int.from_bytes(section[at : at + 2], "big" if big_endian else "little")
            if at + max(step, 2) > len(section) or not name.isprintable():
                self.intact = False
                break
            if group < 0:
                groups[-group] = name
            else:
                entries.append((group, name, section[at + 2 : at + step if step else None]))
            if step == 0:
                break
            at += step
        self._bodies = {f"{groups.get(group)}:{name}": body for group, name, body in entries}

    def texts(self, key: str) -> list[str]:
        kind, shape, raw = self._value(key)
        if kind != TEXT or not raw:
            return []
        width = shape[0] if shape else 1
        cells = (raw[at : at + width] for at in range(0, len(raw), width))
        return [decode(cell.split(b"\0")[0]).strip() for cell in cells]

    def number(self, key: str) -> float:
        """Return the first value, or 0 if there is none.

        Integers are unsigned: all ours are counts.
        """
        values = self._numbers(key)
        return values[0] if values else 0.0

    def long_number(self, key: str) -> int:
        """Return a 32-bit count, stored as its low and high words or as a float."""
        return int(sum(word * 65536**i for i, word in enumerate(self._numbers(key)[:2])))

    def _numbers(self, key: str) -> list[float]:
        kind, _, raw = self._value(key)
        array = np.frombuffer(raw, np.uint8)
        if kind == FLOAT:
            array = np.nan_to_num(self._processor.floats(array), posinf=0.0, neginf=0.0)
        elif kind == INTEGER:
            array = self._processor.integers(array)
        return [] if kind == TEXT else [float(value) for value in array[:2]]

    def _value(self, key: str) -> tuple[int, bytes, bytes]:
        """Return an entry's type, dimensions and data, with no data if it is absent or damaged."""
        body = self._bodies.get(key, b"")
        if len(body) < 2:
            return TEXT, b"", b""
        kind, start = int.from_bytes(body[:1], signed=True), 2 + body[1]
        shape = body[2:start]
        end = start + abs(kind) * math.prod(shape)
        if kind not in (TEXT, BYTE, INTEGER, FLOAT) or end > len(body):
            self.intact = False
            return TEXT, b"", b""
        return kind, shape, body[start:end]
