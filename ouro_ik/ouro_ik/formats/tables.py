"""Poses and errors as CSV."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.formats import files
from ouro_ik.formats.opensim import motion
from ouro_ik.formats.writing import as_text
from ouro_ik.solving.solution import Solution


def save_poses(path: str | Path, solution: Solution) -> None:
    """Write CSV: `frame`, `time`, each degree of freedom (radians or metres), then `sse` (m²).

    Args:
        path: The file to write. If it ends in .mot or .sto, it is an OpenSim motion, in degrees.
        solution: The solved trial.
    """
    if Path(path).suffix.lower() in motion.SUFFIXES:
        motion.write_motion(path, solution)
        return
    columns = [*solution.skeleton.dof_names, "sse"]
    _write(path, solution, columns, np.column_stack([solution.poses, solution.sse]))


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
