"""Poses, their uncertainty and their errors, as tables."""

import csv
import io
import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_common.files import write_file
from ouro_common.wording import as_text, listing, shown
from ouro_ik.formats import files
from ouro_ik.formats.opensim import motion
from ouro_ik.solving.advice import frame_ranges
from ouro_ik.solving.solution import Solution

NOT_IN_THE_BARS = "Skin motion and a wrong model are not in the error bars."
MAX_TITLE = 400  # characters of a motion's first line, which OpenSim shows as its name


def save_poses(path: str | Path, solution: Solution) -> None:
    """Write CSV: `frame`, `time`, each degree of freedom (radians or metres), then `sse` (m²).

    If the markers did not fix every value, or were mended, `NAME.marks.json` beside it says where.

    Args:
        path: The file to write. If it ends in .mot or .sto, it is an OpenSim motion, in degrees.
        solution: The solved trial.
    """
    found = marks(solution)
    if _is_motion(path):
        coordinates = solution.skeleton.coordinate_values(solution.poses)
        motion.write_motion(path, solution, _title(solution), solution.poses, coordinates)
    else:
        _write_dofs(path, solution, solution.poses)
    if any(found.values()):
        meaning = (
            f"In {Path(path).name}, the values under unseen and barely_seen were not measured. "
            "Each pair is a first and a last row, counting from 0. Repairs are in seconds."
        )
        write_file(marks_path(path), json.dumps({"version": 1, "about": meaning, **found}) + "\n")
    elif marks_path(path).is_file():
        marks_path(path).unlink()  # It spoke of the file that was just replaced.


def save_uncertainty(path: str | Path, solution: Solution) -> None:
    """Write each value's standard deviation, in the columns and units of `save_poses`.

    It comes from the markers' noise and gaps. Skin motion and a wrong model are not in it.

    Args:
        path: The file to write: CSV, or .mot or .sto. Its `frame`, `time` and `sse` are as there.
        solution: The solved trial.
    """
    coordinates, dofs = solution.coordinate_deviations(), np.asarray(solution.deviations)
    if _is_motion(path):
        title = f"Standard deviations. {NOT_IN_THE_BARS}"
        motion.write_motion(path, solution, title, dofs, coordinates)
    else:
        _write_dofs(path, solution, dofs)


def marks(solution: Solution) -> dict[str, object]:
    """Return what was not measured as the file has it, for JSON."""
    return {
        "unseen": frame_ranges(solution.skeleton, solution.unseen),
        "barely_seen": frame_ranges(solution.skeleton, solution.barely_seen),
        "repairs": [repair._asdict() for repair in solution.repairs],
    }


def marks_path(poses: str | Path) -> Path:
    return Path(f"{poses}.marks.json")


def _title(solution: Solution) -> str:
    """Name the unmeasured values in the first line, since a program may count the header's."""
    title, times = "Coordinates", solution.times

    def spans(runs: list[tuple[int, int]]) -> str:
        return listing((f"{times[first]:.6g} to {times[last]:.6g}" for first, last in runs), 3)

    for kind, flags in (("Unseen", solution.unseen), ("Barely seen", solution.barely_seen)):
        ranges = frame_ranges(solution.skeleton, flags)
        parts = [f"{shown(name)} at {spans(runs)} s" for name, runs in ranges.items()]
        title += f". {kind}, so not measured: {'; '.join(parts)}" if parts else ""
    return title if len(title) <= MAX_TITLE else f"{title[:MAX_TITLE]}... See the .marks.json file"


def _is_motion(path: str | Path) -> bool:
    return Path(path).suffix.lower() in motion.SUFFIXES


def _write_dofs(path: str | Path, solution: Solution, values: Array) -> None:
    columns = [*solution.skeleton.dof_names, "sse"]
    _write(path, solution, columns, np.column_stack([values, solution.sse]))


def save_errors(path: str | Path, solution: Solution) -> None:
    """Write CSV: `frame`, `time`, `sse` (m²), `rms`, then each handle's distance (m) or a blank.

    Args:
        path: The file to write.
        solution: The solved trial.
    """
    columns = ["sse", "rms", *solution.skeleton.handle_names]
    table = np.column_stack([solution.sse, solution.rms, solution.distances])
    _write(path, solution, columns, table)


def _write(path: str | Path, solution: Solution, columns: Sequence[str], table: Array) -> None:
    with files.writing(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["frame", "time", *map(as_text, columns)])
        for frame, (time, row) in enumerate(zip(solution.times.tolist(), table, strict=True)):
            cells = ("" if math.isnan(value) else value for value in row.tolist())
            writer.writerow([frame, f"{round(time, 9):.15g}", *cells])
