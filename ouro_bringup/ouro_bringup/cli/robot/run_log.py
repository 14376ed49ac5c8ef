"""The log of `ouro run`: a row for each sample, with the angles in force after it."""

import math
from array import array
from pathlib import Path
from typing import Any

import numpy as np

from ouro_common.errors import OuroError
from ouro_common.files import replacing
from ouro_common.outputs import FileKind
from ouro_core import backend
from ouro_core.backend import Array, Telemetry
from ouro_description.body import JOINT_COUNT, JOINT_NAMES

FORMAT_VERSION = 1
RUN_LOG = FileKind("run log", (".npz", ".csv"), "head_accel")

_VECTORS = {
    "head_accel": backend.HEAD_ACCEL,
    "mid_accel": backend.MID_ACCEL,
    "head_gyro": backend.HEAD_GYRO,
    "mid_gyro": backend.MID_GYRO,
}
_SCALARS = ("current", "latch", "battery", "status")
_HEADINGS = (
    "time",
    *(f"{name}_{axis}" for name in _VECTORS for axis in "xyz"),
    *_SCALARS,
    *JOINT_NAMES,
)


class RunLog:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in RUN_LOG.suffixes:
            raise OuroError(f"cannot tell the format of {path}. End its name in .npz or .csv.")
        self.path = path
        self._values = array("d")

    def __bool__(self) -> bool:
        return bool(self._values)

    def add(self, sample: Telemetry, angles: Array | None) -> None:
        self._values.append(sample.time)
        for columns in _VECTORS.values():
            self._values.extend(sample.reading[columns])
        self._values.extend((sample.current, sample.latched, sample.battery, sample.status))
        self._values.extend([math.nan] * JOINT_COUNT if angles is None else angles)

    def save(self) -> None:
        rows = np.array(self._values).reshape(-1, len(_HEADINGS))
        rows[:, 0] -= rows[:1, 0]
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            if self.path.suffix.lower() == ".csv":
                np.savetxt(file, rows, "%.7g", ",", header=",".join(_HEADINGS), comments="")
            else:
                np.savez(file, version=FORMAT_VERSION, **_arrays(rows))


def _arrays(rows: Array) -> dict[str, Any]:
    def column(heading: str) -> int:
        return _HEADINGS.index(heading)

    return {
        **{name: rows[:, column(name)] for name in ("time", *_SCALARS)},
        **{name: rows[:, column(f"{name}_x") : column(f"{name}_z") + 1] for name in _VECTORS},
        "angles": rows[:, -JOINT_COUNT:],
    }
