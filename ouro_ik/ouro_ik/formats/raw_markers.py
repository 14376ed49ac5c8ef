"""What a marker file says, before units and gaps are settled."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ouro_common.arrays import Array
from ouro_common.errors import FileError

MAX_SAMPLES = 50_000_000  # 1.2 GB as floats


class RawMarkers(NamedTuple):
    positions: Array  # (frames, markers, 3), in `unit`
    labels: Sequence[str]
    rate: float
    first_frame: int
    unit: str  # "" if the file names none
    times: Array | None = None  # in seconds, if the file has its own


def too_many_samples(path: Path) -> FileError:
    problem = f"it is over the limit of {MAX_SAMPLES:,} samples (frames × markers)"
    return FileError(path, f"{problem}; split it into shorter trials")
