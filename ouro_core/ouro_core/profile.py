"""The ranges that builds are drawn from, and the profile that centres them on one real robot."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator

from ouro_common.arrays import Array
from ouro_common.documents import check_version, read_json
from ouro_common.errors import unknown
from ouro_common.files import write_file
from ouro_common.outputs import FileKind
from ouro_common.schema import Schema, number, one_of
from ouro_common.wording import quoted
from ouro_core.backend import CONTROL_PERIOD
from ouro_description import body
from ouro_description.design import CARRIED, PUBLISHED, Design

Range = tuple[float, float]
JointRanges = Range | tuple[Range, ...]  # One range serves all joints, or each has its own.
_PerJoint = tuple[float | None, ...]

FORMAT_VERSION = 2
MAX_LATENCY_STEPS = 20
MAX_LATENCY = (MAX_LATENCY_STEPS - 1) * CONTROL_PERIOD
PLAIN_LINK_MASS = body.LINKS[1].mass
_FIRMWARE_SLEW = 10.0  # The firmware turns no servo faster than this many rad/s.


@dataclass(frozen=True)
class BuildRanges:
    """The uniform ranges that builds are drawn from. The defaults are the published ones.

    Stiffness, stall and each link's mass are factors on the nominal robot, `design`. The latency
    counts control steps, with both ends included. The rest is in SI units.
    """

    stiffness: JointRanges = (0.6, 1.6)
    stall: JointRanges = (0.7, 1.25)
    backlash: JointRanges = (math.radians(0.5), math.radians(4))
    offset: JointRanges = (math.radians(-4), math.radians(4))
    mass: Range = (0.85, 1.15)
    deadband: Range = (math.radians(0.3), math.radians(1.5))
    slew: Range = (5.0, 10.0)
    latency_steps: tuple[int, int] = (1, 3)
    friction: Range = (0.5, 1.1)
    magnet: Range = (1.2, 2.0)
    capture: Range = (0.007, 0.012)
    tilt_along: Range = (math.radians(-2), math.radians(2))
    tilt_across: Range = (math.radians(-2), math.radians(2))
    design: Design = PUBLISHED

    def relative(self, name: str) -> Array:
        """Return the middle of each joint's range, as a share of the published range's middle."""
        return each_joint(getattr(self, name)).mean(axis=1) / np.mean(getattr(BuildRanges(), name))


def each_joint(ranges: JointRanges) -> Array:
    """Return a row for each joint, with its minimum and maximum."""
    return np.broadcast_to(ranges, (body.JOINT_COUNT, 2))


def _one_for_each_joint(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != body.JOINT_COUNT:
        raise ValueError(
            f"must be a list of {body.JOINT_COUNT} numbers, j1 first, with null for one that is "
            f"not known, not {quoted(value)}"
        )
    return value


def _three_numbers(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 3:
        raise ValueError(f"must be a list of x, y and z, in metres, not {quoted(value)}")
    return value


def _named_masses(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError(f'must be like {{"battery": 0.05, "s8": 0.03}}, not {quoted(value)}')
    masses = {str(name).strip().lower(): mass for name, mass in value.items() if mass is not None}
    for name in masses:
        if name not in (*body.LINK_NAMES, *CARRIED):
            more = "The firmware has eight channels, so there are always nine links. "
            error = unknown("link or part", name, (*body.LINK_NAMES, *CARRIED))
            raise ValueError(more * bool(re.fullmatch(r"s\d+", name)) + str(error))
    return masses


_Masses = Annotated[
    dict[str, Annotated[float, number(0.001, 0.3, "kilograms")]], BeforeValidator(_named_masses)
]
_Place = Annotated[
    tuple[Annotated[float, number(-0.06, 0.06, "metres")], ...], BeforeValidator(_three_numbers)
]
_PER_JOINT = BeforeValidator(_one_for_each_joint)
_Spread = Annotated[float, number(0, 10)]
_Spreads = Annotated[tuple[_Spread | None, ...], _PER_JOINT]
_Factors = Annotated[tuple[Annotated[float, number(0.05, 5)] | None, ...], _PER_JOINT]
_Offsets = Annotated[tuple[Annotated[float, number(-0.6, 0.6, "radians")] | None, ...], _PER_JOINT]
_Play = Annotated[float, number(0.0005, 0.25, "radians")]


class Uncertainty(Schema):
    """The standard deviation of each of a profile's values, under its key and in its unit."""

    latency_s: _Spread | None = None
    slew_rad_s: _Spread | None = None
    magnet_n: _Spread | None = None
    link_mass_kg: _Spread | None = None
    strength: _Spreads | None = None
    stiffness: _Spreads | None = None
    offset_rad: _Spreads | None = None
    backlash_rad: _Spreads | None = None
    deadband_rad: _Spread | None = None
    friction: _Spread | None = None


class RobotProfile(Schema):
    """What is known of one robot. Whatever is None keeps its published value or range.

    The bounds are wide. They catch slips, such as grams given for kilograms. `strength` and
    `stiffness` are factors on the nominal servo's, and `link_mass_kg` is that of a plain link such
    as s1, with its servo.
    """

    latency_s: Annotated[float, number(0, MAX_LATENCY, "seconds")] | None = None
    slew_rad_s: Annotated[float, number(0.5, 30, "rad/s")] | None = None
    magnet_n: Annotated[float, number(0.2, 10, "newtons")] | None = None
    link_mass_kg: Annotated[float, number(0.015, 0.08, "kilograms")] | None = None
    strength: _Factors | None = None
    stiffness: _Factors | None = None
    offset_rad: _Offsets | None = None
    backlash_rad: Annotated[tuple[_Play | None, ...], _PER_JOINT] | None = None
    deadband_rad: _Play | None = None
    friction: Annotated[float, number(0.05, 3)] | None = None
    uncertainty: Uncertainty | None = None
    # The rest describe a body that differs from the published one.
    mass_kg: _Masses | None = None
    battery_link: Annotated[str, one_of(*body.LINK_NAMES, what="link")] | None = None
    battery_position_m: _Place | None = None
    servo_torque_nm: Annotated[float, number(0.03, 0.6, "N·m")] | None = None
    servo_speed_rad_s: Annotated[float, number(2, 30, "rad/s")] | None = None
    servo_stall_current_a: Annotated[float, number(0.2, 3, "amperes")] | None = None

    refused: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("links", "link_count", "joints", "joint_count", "servo_count"),
        "cannot be set: the firmware has eight channels, so there are always nine links",
    )

    def design(self) -> Design:
        design = Design(
            servo_torque=self.servo_torque_nm or PUBLISHED.servo_torque,
            servo_speed=self.servo_speed_rad_s or PUBLISHED.servo_speed,
            servo_stall_current=self.servo_stall_current_a or PUBLISHED.servo_stall_current,
        )
        others = self.link_mass_kg / PLAIN_LINK_MASS if self.link_mass_kg else 1.0
        place: Any = self.battery_position_m
        return design.weighed(self.mass_kg or {}, others).with_battery(self.battery_link, place)

    def ranges(self) -> BuildRanges:
        """Centre the ranges on the measurements, as wide as they are uncertain or may drift."""
        published, design = BuildRanges(), self.design()
        slowest, fastest = np.multiply(published.slew, design.servo_speed / PUBLISHED.servo_speed)
        slew = float(min(slowest, 0.9 * _FIRMWARE_SLEW)), float(min(fastest, _FIRMWARE_SLEW))
        changes: dict[str, Any] = {"design": design, "slew": slew}
        spreads = self.uncertainty or Uncertainty()
        for key, (name, leeway) in _LEEWAYS.items():
            value, spread = getattr(self, key), getattr(spreads, key)
            if isinstance(value, tuple):
                usual = each_joint(getattr(published, name)).tolist()
                changes[name] = tuple(
                    tuple(limits) if each is None else leeway.around(each, each_spread)
                    for each, each_spread, limits in zip(
                        value, spread or [None] * len(value), usual, strict=True
                    )
                )
            elif value is not None:
                changes[name] = leeway.around(value, spread)
        if self.link_mass_kg is not None:
            changes["mass"] = tuple(mass / self.link_mass_kg for mass in changes["mass"])
        if self.latency_s is not None:
            steps = round(self.latency_s / CONTROL_PERIOD)
            margin = 1 if steps > 1 else 0
            changes["latency_steps"] = steps - margin, steps + margin
        return replace(published, **changes)

    def merged(self, newer: "RobotProfile") -> Self:
        """Lay what `newer` knows over this profile, joint by joint and mass by mass.

        A value brings its own uncertainty with it, or has none.
        """
        values = self.model_dump(exclude={"uncertainty"})
        spreads = (self.uncertainty or Uncertainty()).model_dump()
        new_spreads = (newer.uncertainty or Uncertainty()).model_dump()
        for key, new in newer.model_dump(exclude={"uncertainty"}, exclude_none=True).items():
            old, spread = values[key], new_spreads.get(key)
            if key == "mass_kg":
                new = (old or {}) | new
            elif key in spreads and isinstance(new, tuple) and old:
                spread = _where_known(new, spread, spreads[key])
                new = _where_known(new, new, old)
            values[key] = new
            if key in spreads:
                spreads[key] = spread
        has_spreads = any(spread is not None for spread in spreads.values())
        return self.parse(values | {"uncertainty": spreads if has_spreads else None})

    def without(self, *keys: str) -> Self:
        """Forget some values, and their uncertainties."""
        spreads = self.uncertainty and self.uncertainty.model_dump(exclude={*keys})
        spreads = (
            spreads if spreads and any(each is not None for each in spreads.values()) else None
        )
        return self.parse(self.model_dump(exclude={*keys}) | {"uncertainty": spreads})

    def file_text(self) -> str:
        """Write the file's JSON, with one key a line and the joints' numbers side by side."""
        text = json.dumps({"version": FORMAT_VERSION, **self.model_dump()}, indent=2)
        return re.sub(r"\[[^][]*\]", lambda row: json.dumps(json.loads(row[0])), text) + "\n"

    def save(self, path: Path) -> None:
        write_file(path, self.file_text())

    @classmethod
    def load(cls, path: Path) -> Self:
        content = read_json(path, PROFILE_FILE.name)
        check_version(content.pop("version", None), FORMAT_VERSION, path, PROFILE_FILE.name)
        return cls.parse(content, source=path)


def _where_known(known: _PerJoint, new: _PerJoint | None, old: _PerJoint | None) -> Any:
    """Take each joint from `new` where `known` has a value, and else from `old`."""
    blank = (None,) * body.JOINT_COUNT
    rows = zip(known, new or blank, old or blank, strict=True)
    chosen = tuple(before if value is None else after for value, after, before in rows)
    return None if chosen == blank else chosen


@dataclass(frozen=True)
class _Leeway:
    """How far builds stray from a value however well it was measured, as heat and wear move it."""

    share: float = 0.0
    amount: float = 0.0
    signed: bool = False

    def around(self, value: float, spread: float | None) -> Range:
        reach = max(self.share * value, self.amount, 2 * (spread or 0.0))
        reach = min(reach, 0.6 if self.signed else 0.9 * value)
        return value - reach, value + reach


# Each key of a profile has its field of `BuildRanges`, and its leeway.
_LEEWAYS = {
    "slew_rad_s": ("slew", _Leeway(share=0.15)),
    "magnet_n": ("magnet", _Leeway(share=0.15)),
    "link_mass_kg": ("mass", _Leeway(share=0.08)),
    "strength": ("stall", _Leeway(share=0.1)),
    "stiffness": ("stiffness", _Leeway(share=0.15)),
    "offset_rad": ("offset", _Leeway(amount=math.radians(1), signed=True)),
    "backlash_rad": ("backlash", _Leeway(amount=math.radians(0.5))),
    "deadband_rad": ("deadband", _Leeway(share=0.25)),
    "friction": ("friction", _Leeway(share=0.35)),  # The next floor will differ.
}
# A training run's file has these keys too, but not in its outermost object.
PROFILE_FILE = FileKind(
    "robot profile", (".json",), rf'\A\s*\{{[^{{]*"({"|".join(RobotProfile.model_fields)})"'
)


def profile_for(file: str | Path | None) -> RobotProfile:
    """Load a profile's file. Without a file, return the published robot's empty profile."""
    return RobotProfile.load(Path(file)) if file else RobotProfile()


def design_for(file: str | Path | None) -> Design:
    return profile_for(file).design()


def ranges_for(file: str | Path | None) -> BuildRanges:
    return profile_for(file).ranges()
