"""`.mot` files: coordinates against time, as tab-separated text under a header."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.files import decode
from ouro_common.messages import warn
from ouro_common.wording import listing, shown
from ouro_ik.formats import files
from ouro_ik.formats.writing import as_text
from ouro_ik.model.kinematics import HINGE
from ouro_ik.solving.solution import Solution

SUFFIXES = (".mot", ".sto")
MAX_MIB = 256


def write_motion(path: str | Path, solution: Solution) -> None:
    """Write every coordinate of the model, with angles in degrees."""
    skeleton = solution.skeleton
    columns = dict(skeleton.coordinate_values(solution.poses))
    angles = {name for name, each in skeleton.coordinates.items() if each.is_angle}
    for i, name in enumerate(skeleton.dof_names):
        if name not in columns:
            columns[name] = solution.poses[:, i]
            angles |= {name} if skeleton.chain.dof_kind[i] == HINGE else set()
    values = (np.degrees(column) if name in angles else column for name, column in columns.items())
    table = np.column_stack([solution.times, *values]).round(8) + 0.0
    header = [
        "Coordinates",
        "version=1",
        f"nRows={len(table)}",
        f"nColumns={table.shape[1]}",
        "inDegrees=yes",
        "endheader",
        "\t".join(["time", *(as_text("_".join(name.split())) for name in columns)]),
    ]
    row = "\t".join(["%.8f"] * table.shape[1])
    files.write_lines(path, header + [row % tuple(numbers) for numbers in table.tolist()])


@dataclass(frozen=True, eq=False)
class RecordedCoordinate:
    """One column of a motion file, as a function of time."""

    path: Path
    times: Array
    values: Array

    def __call__(self, times: Array) -> Array:
        from scipy.interpolate import make_interp_spline

        first, last = self.times[[0, -1]]
        slack = np.diff(self.times).max(initial=1e-3) / 2
        if times.min() < first - slack or times.max() > last + slack:
            spans = f"{first:g} to {last:g} s, and the frames {times.min():g} to {times.max():g} s"
            raise FileError(self.path, f"it covers {spans}. Narrow the time range.")
        degree = min(5, len(self.times) - 1)
        return np.asarray(make_interp_spline(self.times, self.values, degree)(times))


class MotionFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        content = decode(files.read_bytes(path, "motion file", MAX_MIB))
        header, *body = re.split(r"(?im)^endheader\b.*$", content, maxsplit=1)
        lines = enumerate("".join(body).split("\n"), start=header.count("\n") + 1)
        rows = [(number, line.split()) for number, line in lines if line.strip()]
        if len(rows) < 2:
            raise FileError(path, "it needs 'endheader', a row of names and then numbers")
        self._in_degrees = self._is_in_degrees(header)
        self._names = [name.removesuffix("/value").rpartition("/")[2] for name in rows[0][1]]
        self._table = np.array([self._numbers(*row) for row in rows[1:]])
        if (np.diff(self._table[:, 0]) <= 0).any():
            raise FileError(path, "its times must rise from each row to the next")

    def coordinate(self, name: str, is_angle: bool) -> RecordedCoordinate:
        if name not in self._names[1:]:
            problem = f"it has no column '{shown(name)}', only {listing(self._names[1:])}"
            raise FileError(self._path, problem)
        values = self._table[:, self._names.index(name, 1)]
        values = np.radians(values) if is_angle and self._in_degrees else values
        return RecordedCoordinate(self._path, self._table[:, 0], values)

    def _is_in_degrees(self, header: str) -> bool:
        if stated := re.search(r"(?i)inDegrees[ \t]*=[ \t]*(\w*)", header):
            # OpenSim takes even `true` for radians, which nobody who wrote it can have meant.
            if stated[1].lower() not in ("yes", "y", "no", "n", "false"):
                raise FileError(
                    self._path, f"inDegrees must be yes or no, not '{shown(stated[1])}'"
                )
            return stated[1].lower().startswith("y")
        # OpenSim takes a file from before its headers had a version to be in degrees.
        is_old = not re.search(r"(?im)^[ \t]*version[ \t]*=[ \t]*[1-9]", header)
        unit = "degrees" if is_old else "radians"
        warn(f"{self._path} has no inDegrees line, so its angles are in {unit}, as in OpenSim.")
        return is_old

    def _numbers(self, line: int, cells: list[str]) -> Array:
        try:
            numbers = np.array(cells, dtype=float)
        except ValueError:
            numbers = np.zeros(0)
        if len(numbers) != len(self._names) or not np.isfinite(numbers).all():
            raise FileError(self._path, f"expected {len(self._names)} numbers", line)
        return numbers
