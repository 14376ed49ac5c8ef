"""Giving an end to an MCAP file whose recorder was killed before it could write one."""

import shutil
import struct
from pathlib import Path

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # opcode, and the length of what follows
_FOOTER, _DATA_END = 0x02, 0x0F

UNINDEXED_ENDING = (
    _RECORD.pack(_DATA_END, 4) + bytes(4) + _RECORD.pack(_FOOTER, 20) + bytes(20) + _MAGIC
)


def is_cut_short(path: Path) -> bool:
    with path.open("rb") as file:
        begins_well = file.read(len(_MAGIC)) == _MAGIC
        file.seek(max(path.stat().st_size - len(_MAGIC), len(_MAGIC)))
        return begins_well and file.read() != _MAGIC


def mended_copy(path: Path, copy: Path) -> Path:
    """All of its records that are whole. The file itself is left as it is."""
    size, end = shutil.copyfile(path, copy).stat().st_size, len(_MAGIC)
    with copy.open("r+b") as file:
        while file.seek(end) + _RECORD.size <= size:
            opcode, length = _RECORD.unpack(file.read(_RECORD.size))
            # After a power cut, a file may end in zeros.
            if opcode in (0, _DATA_END) or end + _RECORD.size + length > size:
                break
            end += _RECORD.size + length
        file.truncate(file.seek(end))
        file.write(UNINDEXED_ENDING)
    return copy
