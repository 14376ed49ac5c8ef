"""What a marker file says, before units and gaps are settled."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ouro_common.arrays import Array
from ouro_ik.errors import FileFormatError

MOST_SAMPLES = 50_000_000  # 1.2 GB as floats


class Recording(NamedTuple):
    positions: Array  # (frames, markers, 3), in `unit`
    labels: Sequence[str]
    rate: float
    first_frame: int
    unit: str  # "" if the file names none
    notes: tuple[str, ...] = ()
    times: Array | None = None  # in seconds, if the file has its own


def too_many_samples(path: Path) -> FileFormatError:
    problem = f"it is over the limit of {MOST_SAMPLES:,} samples (frames × markers)"
    return FileFormatError(path, f"{problem}; split it into shorter trials")
