"""Poses and errors as CSV. The names in a `.skel` need no quoting, and start no formula."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.formats import files
from ouro_ik.solving.solution import Solution


def save_poses(path: str | Path, solution: Solution) -> None:
    """Write CSV: `frame`, `time`, each degree of freedom (radians or metres), then `sse` (m²).

    Args:
        path: The file to write.
        solution: The solved trial.
    """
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
    lines = [",".join(["frame", "time", *columns])]
    for frame, (time, row) in enumerate(zip(solution.times, table.tolist(), strict=True)):
        cells = ("" if math.isnan(value) else repr(value) for value in row)
        lines.append(f"{frame},{time:.9g},{','.join(cells)}")
    files.write_lines(path, lines)
