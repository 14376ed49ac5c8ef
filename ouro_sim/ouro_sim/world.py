"""Worlds: which effects are modelled, and how strongly. The manual marks the assumptions."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

from ouro_common.documents import check_version, read_json
from ouro_common.errors import OuroError, choose
from ouro_common.schema import Schema, number
from ouro_common.wording import quoted

FORMAT_VERSION = 1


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

    capacity_mah: Annotated[float, number(1, 20000)] = 450.0
    charge: Annotated[float, number(0, 1)] = 0.9
    pack_ohm: Annotated[float, number(0, 2)] = 0.13
    rail_ohm: Annotated[float, number(0, 0.5)] = 0.06
    dropout_v: Annotated[float, number(0, 3)] = 1.7


class LeafSprings(Schema):
    stiffness: Annotated[float, number(0.2, 4)] = 0.85  # It scales the build's.
    creep: Annotated[float, number(0, 2)] = 0.3  # This share of the elastic bend sets.
    creep_time_s: Annotated[float, number(0.1, 3600)] = 30.0


class PatchyGrip(Schema):
    loss: Annotated[float, number(0, 0.95)] = 0.5  # The middle of a patch loses this share.
    spacing_m: Annotated[float, number(0.01, 10)] = 0.15


class CableDrag(Schema):
    stiffness_nm_rad: Annotated[float, number(0, 0.2)] = 0.004
    friction_nm: Annotated[float, number(0, 0.1)] = 0.002


class LatchBounce(Schema):
    settle_s: Annotated[float, number(0, 2)] = 0.04  # It chatters this long after a knock.
    knock_m_s2: Annotated[float, number(10, 1000)] = 50.0  # The head must feel this much.


class Shove(Schema):
    force_n: Annotated[float, number(0, 20)] = 0.5


@dataclass(frozen=True)
class World:
    """A set of effects. None switches one off."""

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

    def settings(self) -> dict[str, float]:
        """Flatten it for compiled code: `EFFECT` is 0 or 1, and `EFFECT_SETTING` its value."""
        flat = {}
        for name, kind in EFFECTS.items():
            effect = getattr(self, name)
            flat[name] = float(effect is not None)
            for setting in kind.model_fields:
                flat[f"{name}_{setting}"] = getattr(effect, setting, math.nan)
        return flat


EFFECTS = {name: get_args(hint)[0] for name, hint in get_type_hints(World).items()}
REFERENCE = World()
REALISTIC = World(**{name: kind() for name, kind in EFFECTS.items() if kind is not Shove})
WORLDS = {"reference": REFERENCE, "realistic": REALISTIC}


def load_world(world: str | Path | World) -> World:
    """Load a world by its name, or from a JSON file that changes one."""
    if isinstance(world, World):
        return world
    path = Path(world)
    if str(world) in WORLDS or not (path.suffix or path.is_file()):
        return choose("world", str(world), WORLDS)
    content = read_json(path, "world file")
    check_version(content.pop("version", None), FORMAT_VERSION, path, "world file")
    try:
        base = choose("base", str(content.pop("base", "realistic")).strip().lower(), WORLDS)
        return replace(base, **{name: _effect(name, value) for name, value in content.items()})
    except OuroError as error:
        raise OuroError(f"in the world file {path}: {error}") from error


def _effect(name: str, value: object) -> Any:
    kind = choose("effect", name, EFFECTS)
    if isinstance(value, bool):
        return kind() if value else None
    if not isinstance(value, dict):
        valid = ", ".join(kind.model_fields)
        raise OuroError(f"{name} is {quoted(value)}. Give true, false, or any of: {valid}.")
    return kind.parse(value, key=name)
