"""What holds a cable: pins, grippers and anchors; and what it holds: connectors."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ouro_cable.errors import SceneError
from ouro_cable.fields import Fields, as_array, as_choice, as_number
from ouro_cable.poses import IDENTITY, Array, rotate
from ouro_cable.scene.shapes import Shape, read_pose, read_shape
from ouro_cable.scene.surroundings import Surroundings


@dataclass(frozen=True)
class Location:
    arc_length_m: float
    tolerance_m: float = math.inf


@dataclass(frozen=True, eq=False)
class Rail:
    axis: Array  # A unit vector, in the holder's frame.
    travel_m: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Holder:
    """A pin, gripper or anchor. It holds `length_m` of cable from `location` on."""

    key: str
    kind: str
    name: str
    location: Location
    length_m: float = 0.0
    frame: str | None = None  # None is the world.
    point: Array | None = None
    signal: str | None = None
    roll: bool = False
    rail: Rail | None = None


@dataclass(frozen=True, eq=False)
class Connector:
    name: str
    location: Location
    shape: Shape
    pose: Array | None  # None centres it on the cable.
    mass_kg: float


def read_holders(cable: Fields, length_m: float, around: Surroundings) -> tuple[Holder, ...]:
    readers = {"pins": _read_pin, "grippers": _read_gripper, "anchors": _read_anchor}
    holders: dict[str, Holder] = {}
    for group, read in readers.items():
        for index, (key, entry) in enumerate(cable.entries(group)):
            holder = read(entry, key, f"{group[:-1]}{index}", length_m, around)
            if holder.name in holders:
                raise SceneError(f"{key}.name", f"another holder is named {holder.name!r}")
            holders[holder.name] = holder
    return tuple(holders.values())


def read_connectors(cable: Fields, length_m: float) -> tuple[Connector, ...]:
    connectors = []
    for index, (key, entry) in enumerate(cable.entries("connectors")):
        fields = Fields(entry, key, ("name", "location", "shape", "pose", "mass_kg"))
        shape = read_shape(fields.get("shape"), fields.path("shape"))
        as_choice(shape.kind, fields.path("shape"), ("Ball", "Cuboid"), "shape for a connector")
        connectors.append(
            Connector(
                fields.text("name", f"connector{index}"),
                _read_location(fields, length_m),
                shape,
                read_pose(fields.get("pose"), fields.path("pose")) if "pose" in fields else None,
                fields.number("mass_kg", positive=True),
            )
        )
    return tuple(connectors)


def _read_location(holder: Fields, length_m: float) -> Location:
    value, key = holder.get("location"), holder.path("location")
    tolerance_m = math.inf
    if isinstance(value, str):
        end = as_choice(value, key, ("Start", "End"), "location (or give an arc length in metres)")
        return Location(0.0 if end == "Start" else length_m, 0.0)
    if isinstance(value, Mapping):
        inner = Fields(value, key, ("arclength",)).get("arclength")
        key += ".ArcLength"
        fields = Fields(inner, key, ("arc_length_m", "tolerance_m"))
        value, tolerance_m = (
            fields.get("arc_length_m"),
            fields.number("tolerance_m", math.inf, low=0),
        )
    arc_length_m = as_number(value, key, low=0)
    if arc_length_m > length_m * (1 + 1e-6):
        raise SceneError(key, f"{arc_length_m:g} m is past the end of a {length_m:g} m cable")
    return Location(min(arc_length_m, length_m), tolerance_m)


def _read_pin(entry: Any, key: str, name: str, length_m: float, _: Surroundings) -> Holder:
    if isinstance(entry, list | tuple) and len(entry) == 2:
        entry = {"location": entry[0], "point": entry[1]}
    fields = Fields(entry, key, ("location", "point", "name"))
    point = fields.vector("point") if "point" in fields else None
    location = _read_location(fields, length_m)
    return Holder(key, "pin", fields.text("name", name), location, point=point)


def _read_gripper(entry: Any, key: str, name: str, length_m: float, around: Surroundings) -> Holder:
    fields = Fields(entry, key, ("signal", "link", "robot", "location", "name"))
    signal = as_choice(fields.text("signal"), fields.path("signal"), around.cycle.signals, "signal")
    location, frame = _read_location(fields, length_m), around.frame(fields)
    return Holder(key, "gripper", fields.text("name", name), location, frame=frame, signal=signal)


def _read_anchor(entry: Any, key: str, name: str, length_m: float, around: Surroundings) -> Holder:
    keys = ("obstacle", "link", "robot", "location", "length_m", "roll", "rail", "name")
    fields = Fields(entry, key, keys)
    frame, pose = around.frame(fields) if "link" in fields else None, IDENTITY
    if "obstacle" in fields:
        if "link" in fields:
            raise SceneError(key, "give either obstacle or link")
        body = around.body(fields.text("obstacle"), fields.path("obstacle"))
        frame, pose = body.frame, body.pose

    location, span = _read_location(fields, length_m), fields.number("length_m", 0.0, low=0)
    centre = location.arc_length_m
    start = 0.0 if centre == 0 else centre - (span if centre == length_m else span / 2)
    if start < -1e-9 * length_m or start + span > length_m * (1 + 1e-9):
        raise fields.error("length_m", f"the span runs off the end of the {length_m:g} m cable")
    if fields.flag("roll") and span == 0:
        raise fields.error("roll", "a single held point is free to turn; give length_m too")
    return Holder(
        key,
        "anchor",
        fields.text("name", name),
        Location(max(start, 0.0), location.tolerance_m),
        span,
        frame,
        roll=fields.flag("roll"),
        rail=_read_rail(fields, pose) if "rail" in fields else None,
    )


def _read_rail(anchor: Fields, body_pose: Array) -> Rail:
    written = anchor.get("rail")
    settings = written if isinstance(written, Mapping) else {"axis": written}
    fields = Fields(settings, anchor.path("rail"), ("axis", "travel_m"))
    axis = fields.vector("axis")
    if not axis.any():
        raise fields.error("axis", "is zero; give the direction that the anchor slides in")
    low, high = -math.inf, math.inf
    if "travel_m" in fields:
        form = "the least and the most travel"
        low, high = as_array(fields.get("travel_m"), fields.path("travel_m"), (2,), form)
        if not low <= 0 <= high:
            raise fields.error("travel_m", "counts from where the cable is laid, so must include 0")
    return Rail(rotate(body_pose[3:], axis / np.linalg.norm(axis)), (low, high))
