"""Marker files of either format."""

from pathlib import Path

import numpy as np

from ouro_common.files import decode
from ouro_common.outputs import FileKind
from ouro_ik.errors import FileFormatError, IKError
from ouro_ik.formats import c3d, files, trc
from ouro_ik.model.markers import Markers, metres_per

MOST_MIB = 1024
MARKER_FILE = FileKind("marker file", (".c3d", ".trc"))


def load_markers(path: str | Path, *, units: str | None = None) -> Markers:
    """Read a C3D or TRC file, whatever its name.

    Args:
        path: The file, of 1 GiB at most.
        units: mm, cm, m, in or ft, in place of the file's own.
    """
    path = Path(path)
    data = files.read_bytes(path, "marker file", MOST_MIB)
    if c3d.is_c3d(data):
        recording = c3d.read(data, path)
    elif trc.is_trc(decode(data[:8192])):
        recording = trc.read(decode(data), path)
    elif data.startswith(b"version https://git-lfs"):
        raise FileFormatError(path, "this is only a Git LFS pointer; run `git lfs pull`")
    else:
        raise FileFormatError(path, "this is neither C3D nor TRC; export the markers as either")

    notes = list(recording.notes)
    if not (units or recording.unit):
        notes.append("The file names no unit; millimetres are assumed.")
    positions = recording.positions * metres_per(units or recording.unit or "mm")
    positions[~positions.any(axis=2)] = np.nan  # the origin is how most systems write a gap
    return Markers(
        positions,
        recording.labels,
        recording.rate,
        recording.first_frame,
        notes,
        times=recording.times,
    )


def save_markers(path: str | Path, markers: Markers) -> None:
    """Write a marker file, in millimetres.

    Args:
        path: The file to write: .c3d or .trc.
        markers: The trial.
    """
    path = Path(path)
    writer = {".c3d": c3d.write, ".trc": trc.write}.get(path.suffix.lower())
    if writer is None:
        raise IKError(f"{path}: a marker file's name ends in .c3d or .trc.")
    writer(path, markers)
