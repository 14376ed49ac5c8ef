"""What the writers of markers and tables have in common."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_common.messages import warn
from ouro_ik.model.markers import Markers

_FINEST_MM = 1e-4
_BATCH_SAMPLES = 2**16
ROUNDING_S = 6e-4  # Many programs write times to the millisecond.


def millimetre_batches(markers: Markers) -> Iterator[Array]:
    """Yield the positions in batches. None is at the origin, which would read as a gap."""
    frames = _BATCH_SAMPLES // len(markers.labels) + 1
    for start in range(0, len(markers), frames):
        positions = 1000 * markers.positions[start : start + frames]
        positions[(np.abs(positions) < _FINEST_MM).all(axis=2), 0] = _FINEST_MM
        yield positions


def warn_of_shifted_times(path: Path, times: Array, start: float, rate: float) -> None:
    """Warn of how far the times move in a file that holds only even frames from `start`."""
    shifts = times - (start + np.arange(len(times)) / rate)
    worst = float(np.abs(shifts).max())
    if worst <= ROUNDING_S:
        return
    if np.ptp(shifts) <= 2 * ROUNDING_S:
        change = f"starts at {start:.12g} s, not at the trial's {times[0]:.12g} s"
    else:
        change = f"spaces the frames evenly, up to {worst:.3g} s from the trial's times"
    warn(f"{path.name} {change}: its format cannot hold them. TRC, CSV and .mot files can.")
