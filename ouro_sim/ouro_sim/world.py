"""Worlds: which effects are modelled, and how strongly. The manual marks the assumptions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

import numpy as np
from pydantic import PlainValidator

from ouro_common.arrays import Array
from ouro_common.documents import check_version, read_json
from ouro_common.errors import FileError, OuroError, choose, unknown
from ouro_common.schema import Schema, number, parse
from ouro_common.wording import quoted
from ouro_description.battery import CAPACITY_AH, PACK_OHM
from ouro_description.body import JOINT_COUNT
from ouro_sim.terrain import Terrain

FORMAT_VERSION = 2


class SensorFilters(Schema):
    """The firmware's filters. That the IMUs' low-pass is of the first order is an assumption."""

    imu_cutoff_hz: Annotated[float, number(1, 250)] = 44.0
    current_window_s: Annotated[float, number(0.002, 1)] = 0.068
    latch_counts: Annotated[float, number(1, 50)] = 3  # Each takes 5 ms.


class Quantisation(Schema):
    accel_range_g: Annotated[float, number(1, 16)] = 4.0
    gyro_range_deg_s: Annotated[float, number(50, 2000)] = 1000.0
    current_range_a: Annotated[float, number(0.4, 32)] = 6.4


class PacketLoss(Schema):
    share: Annotated[float, number(0, 0.9)] = 0.02  # Each direction loses this much.


class ServoHeat(Schema):
    """A servo starts cold. Its heat follows the square of its load, and takes away torque."""

    time_constant_s: Annotated[float, number(0.1, 3600)] = 120.0
    fade: Annotated[float, number(0, 0.95)] = 0.6  # A long stall loses this share of torque.


class Battery(Schema):
    """Torque and slew scale with the 5 V rail. Without this effect, the pack holds 7.8 V."""

    capacity_mah: Annotated[float, number(1, 20000)] = 1000 * CAPACITY_AH
    charge: Annotated[float, number(0, 1)] = 0.9
    pack_ohm: Annotated[float, number(0, 2)] = PACK_OHM
    rail_ohm: Annotated[float, number(0, 0.5)] = 0.06
    dropout_v: Annotated[float, number(0, 3)] = 1.7


class LeafSprings(Schema):
    stiffness: Annotated[float, number(0.2, 4)] = 0.85  # It scales the build's.
    creep: Annotated[float, number(0, 2)] = 0.3  # This share of the elastic bend sets.
    creep_time_s: Annotated[float, number(0.1, 3600)] = 30.0


class PatchyGrip(Schema):
    loss: Annotated[float, number(0, 0.95)] = 0.5  # The middle of a patch loses this share.
    spacing_m: Annotated[float, number(0.01, 10)] = 0.15


def _per_joint(low: float, high: float) -> Any:
    """Annotate eight numbers, or one for every joint."""
    one = Annotated[float, number(low, high)]

    def convert(value: Any) -> tuple[float, ...]:
        values = value if isinstance(value, list | tuple) else [value] * JOINT_COUNT
        if len(values) != JOINT_COUNT:
            raise ValueError(f"must be one number or {JOINT_COUNT}, not {len(values)}")
        return tuple(parse(one, each) for each in values)

    return PlainValidator(convert)


# These lines fit what `ouro cable harness` finds for the shipped harness, from -0.6 to 1 rad.
_HARNESS_STIFFNESS = (0.003, 0.006, 0.009, 0.015, 0.005, 0.006, 0.003, 0.0)
_HARNESS_PRELOAD = (0.003, 0.006, 0.009, 0.021, 0.032, 0.009, 0.009, 0.008)


class CableDrag(Schema):
    """The wires arch over the back, and push each joint open by preload + stiffness · angle."""

    stiffness_nm_rad: Annotated[tuple[float, ...], _per_joint(0, 0.2)] = _HARNESS_STIFFNESS
    preload_nm: Annotated[tuple[float, ...], _per_joint(-0.1, 0.1)] = _HARNESS_PRELOAD
    friction_nm: Annotated[float, number(0, 0.1)] = 0.002


# Version 1 of the format knew only the drag of one servo lead, at every joint.
_ONE_LEAD = {"stiffness_nm_rad": 0.004, "preload_nm": 0.0}


class LatchBounce(Schema):
    settle_s: Annotated[float, number(0, 2)] = 0.04  # It chatters this long after a knock.
    knock_m_s2: Annotated[float, number(10, 1000)] = 50.0  # The head must feel this much.


class Shove(Schema):
    force_n: Annotated[float, number(0, 20)] = 0.5


@dataclass(frozen=True)
class World:
    """A set of effects, and a terrain. None switches an effect off."""

    sensor_filters: SensorFilters | None = None
    quantisation: Quantisation | None = None
    packet_loss: PacketLoss | None = None
    servo_heat: ServoHeat | None = None
    battery: Battery | None = None
    leaf_springs: LeafSprings | None = None
    patchy_grip: PatchyGrip | None = None
    cable_drag: CableDrag | None = None
    latch_bounce: LatchBounce | None = None
    shove: Shove | None = None
    terrain: Terrain = field(default_factory=Terrain)

    @property
    def joint_drag(self) -> tuple[Array, Array, float]:
        """Return the wires' stiffness and preload at each joint, and their friction."""
        if not (drag := self.cable_drag):
            return np.zeros(JOINT_COUNT), np.zeros(JOINT_COUNT), 0.0
        return np.array(drag.stiffness_nm_rad), np.array(drag.preload_nm), drag.friction_nm

    def settings(self) -> dict[str, float]:
        """Flatten it for compiled code: `EFFECT` is 0 or 1, and `EFFECT_SETTING` its value."""
        flat = {}
        for name, kind in EFFECTS.items():
            if kind is CableDrag:
                continue  # It is part of the model, and `joint_drag` gives it.
            effect = getattr(self, name)
            flat[name] = float(effect is not None)
            for setting in kind.model_fields:
                flat[f"{name}_{setting}"] = getattr(effect, setting, math.nan)
        return flat


EFFECTS = {
    name: get_args(hint)[0] for name, hint in get_type_hints(World).items() if get_args(hint)
}
REFERENCE = World()
REALISTIC = World(**{name: kind() for name, kind in EFFECTS.items() if kind is not Shove})
REALISTIC_1 = replace(REALISTIC, cable_drag=CableDrag.parse(_ONE_LEAD))
_TERRAINS = {
    "sill": [{"kind": "sill", "at_m": 0.5, "height_m": 0.025, "length_m": 0.08}],
    "rug": [{"kind": "rug", "at_m": 0.5, "height_m": 0.01, "length_m": 0.6}],
    "ramp": [
        {"kind": "ramp", "at_m": 0.5, "angle_deg": 12, "length_m": 0.6},
        {"kind": "ramp", "at_m": 1.6, "angle_deg": -12, "length_m": 0.6},
    ],
    "steep-ramp": [{"kind": "ramp", "at_m": 0.35, "angle_deg": 20, "length_m": 0.6}],
    "step": [{"kind": "step", "at_m": 0.35, "height_m": 0.04}],
    "step-down": [{"kind": "step", "at_m": 0.5, "height_m": -0.04}],
    "wall": [{"kind": "wall", "at_m": 0.6}],
    "course": [
        {"kind": "sill", "at_m": 0.5, "height_m": [0.02, 0.025], "length_m": 0.08},
        {"kind": "rug", "at_m": 0.85, "height_m": 0.008, "length_m": 0.3},
        {"kind": "ramp", "at_m": 1.25, "angle_deg": [8, 12], "length_m": 0.35},
        {"kind": "step", "at_m": 2.25, "height_m": 0.035},
        {"kind": "wall", "at_m": 3.7},
    ],
    "everything": [
        {"kind": "sill", "at_m": 0.8, "height_m": 0.02, "length_m": 0.08},
        {"kind": "rug", "at_m": 1.3, "height_m": 0.008, "length_m": 0.6},
        {"kind": "ramp", "at_m": 2.2, "angle_deg": [8, 12], "length_m": 0.4},
        {"kind": "step", "at_m": 3.2, "height_m": 0.04},
        {"kind": "step", "at_m": 4.0, "height_m": -0.04},
        {"kind": "wall", "at_m": 5.0},
    ],
}
WORLDS = {"reference": REFERENCE, "realistic": REALISTIC, "realistic-1": REALISTIC_1} | {
    name: replace(REALISTIC, terrain=Terrain.parse(pieces)) for name, pieces in _TERRAINS.items()
}


def load_world(world: str | Path | World) -> World:
    """Load a world by its name, or from a JSON file that changes one."""
    if isinstance(world, World):
        return world
    path = Path(world)
    if str(world) in WORLDS or not (path.suffix or path.is_file()):
        return choose("world", str(world), WORLDS)
    content = read_json(path, "world file")
    if content.get("base") is None:
        content["base"] = "realistic"
    version = content.pop("version", None)
    if "terrain" in content and version in (None, 1):  # It would get an outdated `realistic`.
        raise FileError(path, f'has a terrain, and so needs "version": {FORMAT_VERSION}.')
    check_version(version, FORMAT_VERSION, path, "world file")
    if version == 1:
        content = _from_version_1(content)
    try:
        base = choose("base", str(content.pop("base")).strip().lower(), WORLDS)
        if (pieces := content.pop("terrain", None)) is not None:
            base = replace(base, terrain=Terrain.parse(pieces, path.parent))
        return replace(base, **{name: _effect(name, value) for name, value in content.items()})
    except OuroError as error:
        raise OuroError(f"in the world file {path}: {error}") from error


def load_terrain(terrain: str | Path | Terrain | Sequence[Mapping[str, Any]]) -> Terrain:
    """Load a terrain from a list of pieces, or take that of a world's name or file."""
    if isinstance(terrain, str | Path):
        return load_world(terrain).terrain
    return terrain if isinstance(terrain, Terrain) else Terrain.parse(terrain)


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Keep the meaning of a file from when `realistic` had the drag of one lead."""
    changes: dict[str, Any] = {}
    if str(content["base"]).strip().lower() == "realistic":
        changes["base"] = "realistic-1"
    if (drag := content.get("cable_drag")) is True or isinstance(drag, dict):
        given = drag.items() if isinstance(drag, dict) else ()
        changes["cable_drag"] = _ONE_LEAD | {k: value for k, value in given if value is not None}
    return content | changes


def _effect(name: str, value: object) -> Any:
    if name not in EFFECTS:
        raise unknown("effect", name, [*EFFECTS, "terrain"])
    kind = EFFECTS[name]
    if isinstance(value, bool):
        return kind() if value else None
    if not isinstance(value, dict):
        valid = ", ".join(kind.model_fields)
        raise OuroError(f"{name} is {quoted(value)}. Give true, false, or any of: {valid}.")
    return kind.parse(value, key=name)
