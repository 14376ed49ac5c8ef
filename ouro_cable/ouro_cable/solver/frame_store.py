"""Reserve room for a track's frames before solving starts, on disk if they are many."""

import math
import mmap
import os
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np

MAX_BYTES_IN_MEMORY = 200_000_000
_SPARE_BYTES = 500_000_000  # Compiling, solving and saving need this much memory too.
_ROWS_AT_ONCE = 256


class FrameStore:
    """It holds arrays that each have a row for every frame.

    Raises:
        MemoryError, OSError: There is no room for `capacity` rows like those of `sample`.
    """

    def __init__(self, sample: Mapping[str, Any], capacity: int) -> None:
        self.count = 0
        on_disk = capacity * row_bytes(sample) > MAX_BYTES_IN_MEMORY
        allocate = _map_file if on_disk else np.empty
        self._arrays = {
            name: allocate((capacity, *rows.shape[1:]), rows.dtype) for name, rows in sample.items()
        }
        if on_disk:
            np.empty(_SPARE_BYTES, np.uint8)

    def arrays(self) -> dict[str, Any]:
        return {name: rows[: self.count] for name, rows in self._arrays.items()}

    def append(self, frames: Mapping[str, Any]) -> None:
        count = len(frames["times"])
        for name, rows in self._arrays.items():
            rows[self.count : self.count + count] = frames[name]
        self.count += count

    def insert(self, frames: Mapping[str, Any], places: Any) -> None:
        """Put each frame before the row at its place. Rows move in place, a few at a time."""
        for name, rows in self._arrays.items():
            end = self.count
            for index, place in reversed(list(enumerate(places))):
                for last in range(end, place, -_ROWS_AT_ONCE):
                    first = max(last - _ROWS_AT_ONCE, place)
                    rows[first + index + 1 : last + index + 1] = rows[first:last]
                rows[place + index], end = frames[name][index], place
        self.count += len(places)


def row_bytes(sample: Mapping[str, Any]) -> int:
    return sum(rows.itemsize * math.prod(rows.shape[1:]) for rows in sample.values())


def _map_file(shape: tuple[int, ...], dtype: Any) -> Any:
    """Return an array in a nameless temporary file, which the system pages out as it fills."""
    size = max(math.prod(shape) * dtype.itemsize, 1)
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        memory = mmap.mmap(file.fileno(), size)
        if hasattr(os, "posix_fallocate"):  # Without it, a full disk would kill the process.
            os.posix_fallocate(file.fileno(), 0, size)
    return np.frombuffer(memory, dtype, math.prod(shape)).reshape(shape)
