"""Marker files of any format."""

import io
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ouro_common.errors import FileError, OuroError
from ouro_common.files import decode, encoding_of
from ouro_common.messages import collected, warn
from ouro_common.outputs import FileKind
from ouro_ik.formats import c3d, exports, files, trc
from ouro_ik.formats.c3d import reader as c3d_reader
from ouro_ik.formats.c3d import writer as c3d_writer
from ouro_ik.formats.raw_markers import RawMarkers
from ouro_ik.formats.trc import reader as trc_reader
from ouro_ik.formats.trc import writer as trc_writer
from ouro_ik.model.markers import Markers, metres_per

MAX_MIB = 1024
MARKER_FILE = FileKind("marker file", (".c3d", ".trc"))
SUFFIXES = (*MARKER_FILE.suffixes, ".csv")  # of the files that can be read
_HEAD_BYTES = 2**18  # The head holds the labels, whose letters show the encoding.


def load_markers(path: str | Path, *, units: str | None = None) -> Markers:
    """Read a C3D or TRC file, or the CSV of Vicon Nexus or Motive, whatever its name.

    Args:
        path: The file, of 1 GiB and 50 million samples at most.
        units: mm, cm, m, in or ft, in place of the file's own.
    """
    path = Path(path)
    with collected() as notes, files.reading(path, "marker file", MAX_MIB) as file:
        positions, labels, rate, first_frame, unit, times = _read(file, path)
        if not (units or unit):
            warn("The file names no unit; millimetres are assumed.")
    positions *= metres_per(units or unit or "mm")
    positions[~positions.any(axis=2)] = np.nan  # The origin is how most systems write a gap.
    return Markers(positions, labels, rate, first_frame, notes, times=times)


def metres_per_unit(path: Path) -> float:
    """Return the length of the unit that a marker file is written in."""
    with collected(quiet=True), files.reading(path, "marker file", MAX_MIB) as file:
        return metres_per(_read(file, path).unit or "mm")


def _read(file: BinaryIO, path: Path) -> RawMarkers:
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    if c3d.is_c3d(head):
        return c3d_reader.read(file.read(), path)
    if trc.is_trc(decode(head[:8192])):
        with io.TextIOWrapper(file, encoding_of(head), errors="replace") as text:
            return trc_reader.read(text, path)
    if exports.is_export(start := decode(head)):
        with io.TextIOWrapper(file, encoding_of(head), errors="replace") as text:
            return exports.read(text, start, path)
    if head.startswith(b"version https://git-lfs"):
        raise FileError(path, "this is only a Git LFS pointer; run `git lfs pull`")
    problem = "this is neither C3D nor TRC, nor the CSV of Vicon Nexus or Motive with its header"
    raise FileError(path, f"{problem}; export the markers as one of those")


def trials_in(folder: Path) -> list[Path]:
    """List a folder's marker files, by name. A CSV file counts only if it holds markers."""

    def is_trial(path: Path) -> bool:
        if path.name.startswith(".") or path.suffix.lower() not in SUFFIXES or path.is_dir():
            return False
        with suppress(OSError):  # One that cannot be read is a trial that fails.
            if path.suffix.lower() == ".csv":
                with path.open("rb") as file:
                    head = decode(file.read(_HEAD_BYTES))
                return exports.is_export(head) or trc.is_trc(head)
        return True

    if not (trials := sorted(filter(is_trial, folder.iterdir()))):
        raise FileError(folder, "holds no C3D, TRC or marker CSV file. Name the folder that does.")
    return trials


def save_markers(path: str | Path, markers: Markers) -> tuple[str, ...]:
    """Write a marker file, in millimetres.

    Args:
        path: The file to write: .c3d or .trc.
        markers: The trial.

    Returns:
        Notes on what the format cannot hold, or another program will read differently.
    """
    path = Path(path)
    writer = {".c3d": c3d_writer.write, ".trc": trc_writer.write}.get(path.suffix.lower())
    if writer is None:
        raise OuroError(f"{path}: a marker file's name ends in .c3d or .trc.")
    with collected() as notes:
        writer(path, markers)
    return tuple(notes)
