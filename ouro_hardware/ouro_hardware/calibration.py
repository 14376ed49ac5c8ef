"""Each servo's centre and direction, and the files that keep them."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ouro_core.backend import Array
from ouro_core.errors import OuroError
from ouro_core.files import check_version, read_json_object, write_atomically
from ouro_description.body import JOINT_COUNT, JOINT_NAMES, JOINT_RANGE
from ouro_hardware.wire import PULSE_RANGE

FORMAT_VERSION = 1
US_PER_RADIAN = 2000 / math.pi
CENTRE_RANGE = (900, 2100)  # 54° either way; past that, the horn is on the wrong teeth
DEFAULTS = "defaults"  # in place of a file's name


@dataclass(frozen=True)
class Calibration:
    centre_us: tuple[float, ...] = (1500,) * JOINT_COUNT
    sign: tuple[int, ...] = (1,) * JOINT_COUNT

    def __post_init__(self) -> None:
        low, high = CENTRE_RANGE
        for name, centre, sign in zip(JOINT_NAMES, self.centre_us, self.sign, strict=True):
            if not (_is_number(centre) and low <= centre <= high):
                raise OuroError(f"{name}'s centre_us is {centre!r}. Give {low} to {high}.")
            if not (_is_number(sign) and sign in (1, -1)):
                raise OuroError(f"{name}'s sign is {sign!r}. Give 1 or -1.")

    def pulses(self, angles: Array) -> tuple[int, ...]:
        pulses = US_PER_RADIAN * np.clip(angles, *JOINT_RANGE) * self.sign + self.centre_us
        return tuple(np.clip(np.rint(pulses), *PULSE_RANGE).astype(int).tolist())

    def angles(self, pulses: Sequence[int]) -> Array:
        return np.subtract(pulses, self.centre_us) * self.sign / US_PER_RADIAN

    def with_centre(self, joint: int, centre_us: float) -> "Calibration":
        centres = (*self.centre_us[:joint], centre_us, *self.centre_us[joint + 1 :])
        return replace(self, centre_us=centres)

    def with_sign(self, joint: int, sign: int) -> "Calibration":
        return replace(self, sign=(*self.sign[:joint], sign, *self.sign[joint + 1 :]))

    def shortfalls(self) -> list[str]:
        """A line for each joint whose pulses run out before its range does."""
        lines = []
        for limit in JOINT_RANGE:
            reached = self.angles(self.pulses(np.full(JOINT_COUNT, limit)))
            lines += [
                f"{name} reaches only {angle:+.2f} rad of {limit:+.2f}. For the whole range, "
                "refit its horn nearer to 1500 µs."
                for name, angle in zip(JOINT_NAMES, reached, strict=True)
                if abs(angle - limit) > 0.005
            ]
        return lines

    def save(self, path: Path) -> None:
        """The original scripts can read this too."""
        content = {"version": FORMAT_VERSION, "centre_us": self.centre_us, "sign": self.sign}
        lines = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in content.items())
        write_atomically(path, f"{{\n{lines}\n}}\n")

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        """Ours, or the original scripts' `calibration.json`, which has no version."""
        content = read_json_object(path, "calibration")
        check_version(content.get("version", 1), FORMAT_VERSION, path, "calibration")
        try:
            for key in ("centre_us", "sign"):
                if not isinstance(content.get(key), list) or len(content[key]) != JOINT_COUNT:
                    raise OuroError(f"{key} must be a list of {JOINT_COUNT} numbers, j1 first.")
            return cls(tuple(content["centre_us"]), tuple(content["sign"]))
        except OuroError as error:
            raise OuroError(
                f"the calibration {path} is broken: {error} Mend it, or run `ouro calibrate`."
            ) from error


def stored_path(robot_id: int) -> Path:
    """Where a robot's calibration is kept: with the user's settings, never with the source."""
    settings = os.environ.get("XDG_CONFIG_HOME") or os.environ.get("APPDATA")
    folder = Path(settings) if settings else Path.home() / ".config"
    return folder / "ouro" / f"robot-{robot_id}" / "calibration.json"


def find_calibration(robot_id: int, file: str | Path | None = None) -> Calibration | None:
    """The one in `file`, else the robot's stored one, else None. A broken one is an error."""
    if file:
        return Calibration() if file == DEFAULTS else Calibration.load(Path(file).expanduser())
    path = stored_path(robot_id)
    return Calibration.load(path) if path.exists() or path.is_symlink() else None


def uncalibrated(robot_id: int) -> str:
    return (
        f"Robot {robot_id} has no calibration, so every servo is taken to be centred at 1500 µs "
        "and to turn the usual way. Run `ouro calibrate`."
    )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
