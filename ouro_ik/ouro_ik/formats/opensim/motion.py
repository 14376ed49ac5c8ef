"""`.mot` files: coordinates against time, as tab-separated text under a header."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.files import decode
from ouro_common.messages import warn
from ouro_common.wording import as_text, listing, shown
from ouro_ik.formats import files
from ouro_ik.model.kinematics import HINGE
from ouro_ik.solving.solution import Solution

SUFFIXES = (".mot", ".sto")
MAX_MIB = 256


def write_motion(
    path: str | Path, solution: Solution, title: str, dofs: Array, coordinates: Mapping[str, Array]
) -> None:
    """Write a value for every coordinate and degree of freedom, with angles in degrees."""
    skeleton, columns = solution.skeleton, dict(coordinates)
    angles = {name for name, each in skeleton.coordinates.items() if each.is_angle}
    for i, name in enumerate(skeleton.dof_names):
        if name not in columns:
            columns[name] = dofs[:, i]
            angles |= {name} if skeleton.chain.dof_kind[i] == HINGE else set()
    values = (np.degrees(column) if name in angles else column for name, column in columns.items())
    table = np.column_stack([solution.times, *values]).round(8) + 0.0
    header = [
        re.sub(r"(?i)=|endheader", "?", title),  # Readers look for these in every line.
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
    """A motion. `angles` names the columns whose size can show a unit that is not stated."""

    def __init__(self, path: Path, angles: Collection[str]) -> None:
        self._path, self._angles = path, angles
        content = decode(files.read_bytes(path, "motion file", MAX_MIB))
        header, *body = re.split(r"(?im)^endheader\b.*$", content, maxsplit=1)
        lines = enumerate("".join(body).split("\n"), start=header.count("\n") + 1)
        rows = [(number, line.split()) for number, line in lines if line.strip()]
        if len(rows) < 2:
            raise FileError(path, "it needs 'endheader', a row of names and then numbers")
        self._header = header
        self._stated = self._stated_unit()
        self._names = [name.removesuffix("/value").rpartition("/")[2] for name in rows[0][1]]
        self._table = np.array([self._numbers(*row) for row in rows[1:]])
        if (np.diff(self._table[:, 0]) <= 0).any():
            raise FileError(path, "its times must rise from each row to the next")

    def coordinate(self, name: str, is_angle: bool) -> RecordedCoordinate:
        if name not in self._names[1:]:
            problem = f"it has no column '{shown(name)}', only {listing(self._names[1:])}"
            raise FileError(self._path, problem)
        values = self._table[:, self._names.index(name, 1)]
        if is_angle and values.any() and self._is_in_degrees:
            values = np.radians(values)
        return RecordedCoordinate(self._path, self._table[:, 0], values)

    @cached_property
    def _is_in_degrees(self) -> bool:
        """Take the stated unit, or else OpenSim's if the file bears that out.

        OpenSim 4.6 reads radians, except from a `.mot` without a version, which it reads as
        degrees whatever the header says.
        """
        is_old = not re.search(r"(?im)^[ \t]*version[ \t]*=[ \t]*[1-9]", self._header)
        theirs = is_old and self._path.suffix.lower() == ".mot"
        if self._stated is not None:
            if theirs and not self._stated:
                warn(f"{self._path} is in radians, as it says. OpenSim would need version=1 too.")
            return self._stated
        if said := re.search(r"(?i)angles are in (degrees|radians)", self._header):
            shows = said[1].lower() == "degrees"
        else:
            angles = self._table[:, 1:][:, np.isin(self._names[1:], list(self._angles))]
            shows = bool((np.abs(angles) > 2 * np.pi).any())
        units = {True: "degrees", False: "radians"}
        if shows != theirs:
            raise FileError(
                self._path,
                f"it has no inDegrees line. OpenSim would take its angles for {units[theirs]}, but "
                f"they look like {units[shows]}. Add the line inDegrees=yes or inDegrees=no",
            )
        warn(
            f"{self._path} has no inDegrees line; its angles are in {units[shows]}, as in OpenSim."
        )
        return shows

    def _stated_unit(self) -> bool | None:
        if not (stated := re.search(r"(?i)inDegrees[ \t]*=[ \t]*(\w*)", self._header)):
            return None
        # OpenSim takes even `true` for radians, which nobody who wrote it can have meant.
        if stated[1].lower() not in ("yes", "y", "no", "n", "false"):
            raise FileError(self._path, f"inDegrees must be yes or no, not '{shown(stated[1])}'")
        return stated[1].lower().startswith("y")

    def _numbers(self, line: int, cells: list[str]) -> Array:
        try:
            numbers = np.array(cells, dtype=float)
        except ValueError:
            numbers = np.zeros(0)
        if len(numbers) != len(self._names) or not np.isfinite(numbers).all():
            raise FileError(self._path, f"expected {len(self._names)} numbers", line)
        return numbers
