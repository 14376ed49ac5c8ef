"""What a marker file says, before units and gaps are settled."""

from collections.abc import Sequence
from typing import NamedTuple

from ouro_common.arrays import Array


class Recording(NamedTuple):
    positions: Array  # (frames, markers, 3), in `unit`
    labels: Sequence[str]
    rate: float
    first_frame: int
    unit: str  # "" if the file names none
    notes: tuple[str, ...] = ()
    times: Array | None = None  # in seconds, if the file has its own
