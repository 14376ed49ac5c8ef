"""How one robot's servos and IMUs are fitted, and the files that keep that."""

import json
import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, PlainValidator
from pydantic_core import core_schema

from ouro_common.arrays import Array
from ouro_common.documents import check_version, read_json
from ouro_common.errors import SettingError, choose
from ouro_common.files import write_file
from ouro_common.outputs import FileKind
from ouro_common.schema import Schema, described, number, parse
from ouro_common.wording import quoted
from ouro_core import backend
from ouro_description.body import JOINT_COUNT, JOINT_NAMES, JOINT_RANGE
from ouro_hardware.wire import PULSE_RANGE

FORMAT_VERSION = 2
US_PER_RADIAN = 2000 / math.pi
CENTRE_RANGE = (900, 2100)  # Past these 54° either way, the horn is on the wrong teeth.
DEFAULTS = "defaults"  # Users give this in place of a file's name.
CALIBRATION_FILE = FileKind("calibration", (".json",), '"centre_us"')
TOOTH = math.radians(17)  # This is the pitch of the spline that a servo's horn sits on.
IMU_COLUMNS = {
    "imu_head": (backend.HEAD_ACCEL, backend.HEAD_GYRO),
    "imu_mid": (backend.MID_ACCEL, backend.MID_GYRO),
}
TURNS = (0, 90, 180, 270)

_Output = Annotated[int, number(1, JOINT_COUNT, whole=True)]
_Turn = Annotated[int, described("0, 90, 180 or 270", core_schema.literal_schema([*TURNS]))]
_Centre = Annotated[float, number(*CENTRE_RANGE, "µs")]
_Sign = Annotated[int, described("1 or -1", core_schema.literal_schema([1, -1]))]


def _per_joint(kind: Any) -> PlainValidator:
    """Annotate one number for each joint. Messages name the joint, and whole numbers stay so."""

    def validate(values: Any) -> tuple[float, ...]:
        if not isinstance(values, list | tuple) or len(values) != JOINT_COUNT:
            raise ValueError(f"must list {JOINT_COUNT} numbers, j1 first, not {quoted(values)}")
        numbers = map(parse, [kind] * JOINT_COUNT, values, JOINT_NAMES)
        return tuple(value if value % 1 else int(value) for value in numbers)

    return PlainValidator(validate)


def _per_imu(kind: Any) -> PlainValidator:
    def validate(values: Any) -> dict[str, Any]:
        if not isinstance(values, dict) or len(values) != len(IMU_COLUMNS):
            raise ValueError(f"must give {' and '.join(IMU_COLUMNS)}, not {quoted(values)}")
        by_name = {str(name).strip().lower(): value for name, value in values.items()}
        for name in by_name:
            choose("IMU", name, IMU_COLUMNS)
        return {name: parse(kind, by_name.get(name), name) for name in IMU_COLUMNS}

    return PlainValidator(validate)


def _each_once(outputs: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(outputs)) != len(outputs):
        raise ValueError(f"must name each output once, not {quoted(outputs)}")
    return outputs


@cache
def board_axes(turn_deg: int, upside_down: bool) -> Array:
    """Return a board's axes as columns, in its link's. It is rolled about x, then turned."""
    cos, sin = round(math.cos(math.radians(turn_deg))), round(math.sin(math.radians(turn_deg)))
    up = -1 if upside_down else 1
    return np.array([[cos, -sin * up, 0], [sin, cos * up, 0], [0, 0, up]], dtype=float)


class Calibration(Schema):
    """How one robot was put together. The defaults are the design.

    Attributes:
        centre_us: For each joint, the pulse that holds it straight.
        sign: For each joint, 1 if a longer pulse folds it toward the back, else -1.
        channel: For each joint, the output that it is plugged into.
        imu_turn_deg: For each IMU, its board's turn about z.
        imu_upside_down: For each IMU, whether its board was first rolled over about x.
    """

    centre_us: Annotated[tuple[float, ...], _per_joint(_Centre)] = (1500,) * JOINT_COUNT
    sign: Annotated[tuple[int, ...], _per_joint(_Sign)] = (1,) * JOINT_COUNT
    channel: Annotated[tuple[int, ...], _per_joint(_Output), AfterValidator(_each_once)] = tuple(
        range(1, JOINT_COUNT + 1)
    )
    imu_turn_deg: Annotated[dict[str, int], _per_imu(_Turn)] = dict.fromkeys(IMU_COLUMNS, 0)
    imu_upside_down: Annotated[dict[str, bool], _per_imu(bool)] = dict.fromkeys(IMU_COLUMNS, False)

    def pulses(self, angles: Array) -> tuple[int, ...]:
        """Return each output's pulse: centre + sign × angle × 2000/π µs, for its joint."""
        pulses = US_PER_RADIAN * np.clip(angles, *JOINT_RANGE) * self.sign + self.centre_us
        by_joint = np.clip(np.rint(pulses), *PULSE_RANGE).astype(int)
        return tuple(by_joint[np.argsort(self.channel)].tolist())

    def angles(self, pulses: Sequence[int]) -> Array:
        by_joint = [pulses[output - 1] for output in self.channel]
        return np.subtract(by_joint, self.centre_us) * self.sign / US_PER_RADIAN

    def imu_axes(self, imu: str) -> Array:
        return board_axes(self.imu_turn_deg[imu], self.imu_upside_down[imu])

    def in_body_axes(self, readings: Array) -> Array:
        """Return what the IMUs would have read if they were mounted as designed."""
        return self._turned(readings, np.transpose)

    def in_board_axes(self, readings: Array) -> Array:
        return self._turned(readings, np.asarray)

    def _turned(self, readings: Array, arrange: Callable[[Array], Array]) -> Array:
        turned = readings.copy()
        for imu, sensors in IMU_COLUMNS.items():
            if self.imu_turn_deg[imu] or self.imu_upside_down[imu]:
                for columns in sensors:
                    turned[..., columns] = readings[..., columns] @ arrange(self.imu_axes(imu))
        return turned

    def with_centre(self, joint: int, centre_us: float) -> Self:
        centres = (*self.centre_us[:joint], centre_us, *self.centre_us[joint + 1 :])
        return self.changed(centre_us=centres)

    def with_sign(self, joint: int, sign: int) -> Self:
        return self.changed(sign=(*self.sign[:joint], sign, *self.sign[joint + 1 :]))

    def shortfalls(self) -> list[str]:
        """Return a line for each joint whose pulses run out before its range does."""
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

    def file_text(self) -> str:
        """Write the file's JSON, of which the original scripts read the centres and signs."""
        content = {"version": FORMAT_VERSION, **dict(self)}
        lines = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in content.items())
        return f"{{\n{lines}\n}}\n"

    def save(self, path: Path) -> None:
        write_file(path, self.file_text())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read our own file, or the original scripts' `calibration.json`, which has no version."""
        content = read_json(path, CALIBRATION_FILE.name)
        check_version(content.get("version", 1), FORMAT_VERSION, path, CALIBRATION_FILE.name)
        keys = ("centre_us", "sign") if content.get("version", 1) == 1 else cls.model_fields
        try:
            # A missing list is an error: its default could drive a servo the wrong way.
            return cls.parse({key: content.get(key) or [] for key in keys})
        except SettingError as error:
            advice = "Mend the calibration, or run `ouro calibrate`."
            raise SettingError(str(path), f"{error}. {advice}") from error

    def changed(self, **values: object) -> Self:
        return self.parse(dict(self) | values)


def named_calibration(file: str | Path | None) -> Calibration | None:
    """Load the calibration that the user named, as a file or as "defaults", if any."""
    if not file:
        return None
    return Calibration() if file == DEFAULTS else Calibration.load(Path(file).expanduser())
