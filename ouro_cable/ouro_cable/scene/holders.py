"""Read the pins, grippers and anchors that hold a cable, and the connectors that it holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import PlainValidator, field_validator

from ouro_cable.scene.shapes import Pose, Shape, WrittenShape
from ouro_cable.scene.surroundings import LinkName, Surroundings
from ouro_cable.settings import Direction, NonNegative, check_unique, pick, shorthand
from ouro_common.arrays import Array
from ouro_common.errors import SettingError
from ouro_common.poses import IDENTITY
from ouro_common.rotations import rotate
from ouro_common.schema import Name, Positive, Schema, Vector, array, parse


class Location(NamedTuple):
    arc_length_m: float  # Until it is placed, `End` is at infinity.
    tolerance_m: float = math.inf


class Rail(Schema):
    axis: Direction
    travel_m: Annotated[Array, array((2,), "the least and the most travel")] = np.r_[-1, 1] * np.inf

    @field_validator("travel_m")
    @classmethod
    def _includes_the_start(cls, travel_m: Array) -> Array:
        if not travel_m[0] <= 0 <= travel_m[1]:
            raise ValueError("counts from where the cable is laid, so must include 0")
        return travel_m


@dataclass(frozen=True, eq=False)
class Holder:
    """A pin, gripper or anchor holds `length_m` of cable from `location` on."""

    key: str
    kind: str
    name: str
    location: Location
    length_m: float = 0.0
    frame: str | None = None  # None is the world.
    point: Array | None = None
    signal: str | None = None
    roll: bool = False
    rail: Rail | None = None  # Its axis is in the holder's frame.


class _ArcLength(Schema):
    arc_length_m: NonNegative
    tolerance_m: NonNegative = math.inf


class _Tagged(Schema):
    arclength: _ArcLength


def _read_location(value: Any) -> Location:
    if isinstance(value, str):
        end = pick("location (or give an arc length in metres)", value, ("Start", "End"))
        return Location(0.0 if end == "Start" else math.inf, 0.0)
    if isinstance(value, Mapping):
        return Location(**dict(_Tagged.parse(value).arclength))
    return Location(parse(NonNegative, value))


class _Attachment(Schema):
    name: Name = ""
    location: Annotated[Location, PlainValidator(_read_location)]

    def on(self, length_m: float, key: str) -> Location:
        arc_length_m, tolerance_m = self.location
        if length_m * (1 + 1e-6) < arc_length_m < math.inf:
            reason = f"{arc_length_m:g} m is past the end of a {length_m:g} m cable"
            raise SettingError(f"{key}.location", reason)
        return Location(min(arc_length_m, length_m), tolerance_m)


class _Pin(_Attachment):
    point: Vector | None = None

    def place(self, key: str, name: str, length_m: float, around: Surroundings) -> Holder:
        return Holder(key, "pin", name, self.on(length_m, key), point=self.point)


class _Gripper(_Attachment, LinkName):
    signal: Name

    def place(self, key: str, name: str, length_m: float, around: Surroundings) -> Holder:
        signal = pick("signal", self.signal, around.cycle.signals, f"{key}.signal")
        location, frame = self.on(length_m, key), around.frame(self, key)
        return Holder(key, "gripper", name, location, frame=frame, signal=signal)


class _Anchor(_Attachment, LinkName):
    link: Name = ""
    obstacle: Name = ""
    length_m: NonNegative = 0.0
    roll: bool = False
    rail: Annotated[Rail, shorthand("axis")] | None = None

    def place(self, key: str, name: str, length_m: float, around: Surroundings) -> Holder:
        frame, pose = around.frame(self, key) if self.link else None, IDENTITY
        if self.obstacle:
            if self.link:
                raise SettingError(key, "give either obstacle or link")
            body = around.body(self.obstacle, f"{key}.obstacle")
            frame, pose = body.frame, body.pose
        (centre, tolerance_m), span = self.on(length_m, key), self.length_m
        start = 0.0 if centre == 0 else centre - (span if centre == length_m else span / 2)
        if start < -1e-9 * length_m or start + span > length_m * (1 + 1e-9):
            reason = f"the span runs off the end of the {length_m:g} m cable"
            raise SettingError(f"{key}.length_m", reason)
        if self.roll and span == 0:
            reason = "a single held point is free to turn; give length_m too"
            raise SettingError(f"{key}.roll", reason)
        rail = self.rail and self.rail.model_copy(update={"axis": rotate(pose[3:], self.rail.axis)})
        location = Location(max(start, 0.0), tolerance_m)
        return Holder(key, "anchor", name, location, span, frame, roll=self.roll, rail=rail)


class Connector(_Attachment):
    shape: WrittenShape
    pose: Pose | None = None  # None centres it on the cable.
    mass_kg: Positive

    @field_validator("shape")
    @classmethod
    def _is_simple(cls, shape: Shape) -> Shape:
        pick("shape for a connector", shape.kind, ("Ball", "Cuboid"))
        return shape


class Holding(Schema):
    """These settings of a cable say what is attached to it."""

    pins: tuple[Annotated[_Pin, shorthand("location", "point")], ...] = ()
    grippers: tuple[_Gripper, ...] = ()
    anchors: tuple[_Anchor, ...] = ()
    connectors: tuple[Connector, ...] = ()

    def place_holders(
        self, prefix: str, length_m: float, around: Surroundings, clamps: tuple[Holder, ...]
    ) -> tuple[Holder, ...]:
        holders = clamps + tuple(
            entry.place(f"{prefix}{kind}s[{i}]", entry.name or f"{kind}{i}", length_m, around)
            for kind in ("pin", "gripper", "anchor")
            for i, entry in enumerate(getattr(self, f"{kind}s"))
        )
        check_unique("holder", ((holder.key, holder.name) for holder in holders))
        return holders

    def place_connectors(self, prefix: str, length_m: float) -> tuple[Connector, ...]:
        placed = []
        for index, entry in enumerate(self.connectors):
            location = entry.on(length_m, f"{prefix}connectors[{index}]")
            name = entry.name or f"connector{index}"
            placed.append(entry.model_copy(update={"name": name, "location": location}))
        return tuple(placed)
