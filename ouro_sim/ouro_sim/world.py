"""Worlds: which effects are modelled, and how strongly. docs/worlds.md gives each one's origin."""

import math
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from ouro_core.errors import OuroError, choose, unknown
from ouro_core.files import check_version, read_json_object

FORMAT_VERSION = 1


def _setting(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Effect:
    def __post_init__(self) -> None:
        for setting in fields(self):
            value, (low, high) = getattr(self, setting.name), setting.metadata["range"]
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            if not (is_number and low <= value <= high):
                raise OuroError(
                    f"{setting.name} is {value!r}. Give a number from {low:g} to {high:g}."
                )


@dataclass(frozen=True)
class SensorFilters(Effect):
    imu_cutoff_hz: float = _setting(44.0, 1, 250)
    current_window_s: float = _setting(0.068, 0.002, 1)
    latch_counts: float = _setting(3, 1, 50)  # of 5 ms each, before a change is reported


@dataclass(frozen=True)
class Quantisation(Effect):
    accel_range_g: float = _setting(4.0, 1, 16)
    gyro_range_deg_s: float = _setting(1000.0, 50, 2000)
    current_range_a: float = _setting(6.4, 0.4, 32)


@dataclass(frozen=True)
class PacketLoss(Effect):
    share: float = _setting(0.02, 0, 0.9)  # in each direction


@dataclass(frozen=True)
class ServoHeat(Effect):
    time_constant_s: float = _setting(120.0, 0.1, 3600)
    fade: float = _setting(0.6, 0, 0.95)  # share of torque lost by a servo stalled for good


@dataclass(frozen=True)
class Battery(Effect):
    capacity_mah: float = _setting(450.0, 1, 20000)
    charge: float = _setting(0.9, 0, 1)
    pack_ohm: float = _setting(0.13, 0, 2)
    rail_ohm: float = _setting(0.06, 0, 0.5)
    dropout_v: float = _setting(1.7, 0, 3)


@dataclass(frozen=True)
class LeafSprings(Effect):
    stiffness: float = _setting(0.85, 0.2, 4)  # factor
    creep: float = _setting(0.3, 0, 2)  # final set, as a share of the elastic bend
    creep_time_s: float = _setting(30.0, 0.1, 3600)


@dataclass(frozen=True)
class PatchyGrip(Effect):
    loss: float = _setting(0.5, 0, 0.95)  # share of friction lost in the middle of a patch
    spacing_m: float = _setting(0.15, 0.01, 10)


@dataclass(frozen=True)
class CableDrag(Effect):
    stiffness_nm_rad: float = _setting(0.004, 0, 0.2)
    friction_nm: float = _setting(0.002, 0, 0.1)


@dataclass(frozen=True)
class LatchBounce(Effect):
    settle_s: float = _setting(0.04, 0, 2)  # of chatter, after the snap or a knock
    knock_m_s2: float = _setting(50.0, 10, 1000)  # at the head


@dataclass(frozen=True)
class Shove(Effect):
    force_n: float = _setting(0.5, 0, 20)


@dataclass(frozen=True)
class World:
    """None switches an effect off."""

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
        """Flat, for compiled code: `EFFECT` is 0 or 1, and `EFFECT_SETTING` its value."""
        flat = {}
        for name, kind in EFFECTS.items():
            effect = getattr(self, name)
            flat[name] = float(effect is not None)
            for setting in fields(kind):
                flat[f"{name}_{setting.name}"] = getattr(effect, setting.name, math.nan)
        return flat


EFFECTS: dict[str, type[Effect]] = {
    "sensor_filters": SensorFilters,
    "quantisation": Quantisation,
    "packet_loss": PacketLoss,
    "servo_heat": ServoHeat,
    "battery": Battery,
    "leaf_springs": LeafSprings,
    "patchy_grip": PatchyGrip,
    "cable_drag": CableDrag,
    "latch_bounce": LatchBounce,
    "shove": Shove,
}

REFERENCE = World()
REALISTIC = World(
    SensorFilters(),
    Quantisation(),
    PacketLoss(),
    ServoHeat(),
    Battery(),
    LeafSprings(),
    PatchyGrip(),
    CableDrag(),
    LatchBounce(),
)
WORLDS = {"reference": REFERENCE, "realistic": REALISTIC}


def load_world(world: str | Path | World) -> World:
    """A world by name, or from a JSON file that changes one."""
    if isinstance(world, World):
        return world
    path = Path(world)
    if str(world) in WORLDS or not (path.suffix or path.is_file()):
        return choose("world", str(world), WORLDS)
    content = read_json_object(path, "world file")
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
    valid = [setting.name for setting in fields(kind)]
    if not isinstance(value, dict):
        raise OuroError(f"{name} is {value!r}. Give true, false, or any of: {', '.join(valid)}.")
    for key in value.keys() - valid:
        raise unknown(f"setting of {name}", key, valid)
    return kind(**value)
