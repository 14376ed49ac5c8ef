"""What cables share: the cycle, the bodies, gravity and water."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ouro_cable.errors import SceneError
from ouro_cable.fields import Fields, as_entries, unknown
from ouro_cable.motion.cycle import Cycle
from ouro_cable.poses import Array
from ouro_cable.scene.shapes import GREY, Body, read_pose, read_shape

SEA_WATER_KG_M3 = 1025.0


@dataclass(frozen=True, eq=False)
class Water:
    density_kg_m3: float
    surface_z: float | None  # None: everything is under water.
    seabed_z: float | None
    seabed_friction: float | None  # None: each cable's own.
    current: Array  # Rows of z and velocity, from the bottom up.


@dataclass(frozen=True, eq=False)
class Surroundings:
    cycle: Cycle
    bodies: dict[str, Body]
    gravity: Array
    ground_z: float | None
    water: Water | None
    folder: Path  # Where files that the scene names are sought.
    unusable: dict[str, str] = field(default_factory=dict)  # Why a link cannot be collided with.

    def frame(self, fields: Fields) -> str:
        """The frame that `link`, and perhaps `robot`, name: ROBOT/LINK if there is one, or LINK."""
        link = fields.text("link")
        names = [f"{fields.text('robot')}/{link}", link] if "robot" in fields else [link]
        for name in names:
            if name in self.cycle.frames:
                return name
        raise fields.error("link", unknown("frame", names[0], self.cycle.frames))

    def body(self, name: str, key: str) -> Body:
        if name not in self.bodies:
            raise SceneError(key, unknown("body", name, self.bodies))
        return self.bodies[name]


def read_bodies(entries: Any, cycle: Cycle, folder: Path) -> dict[str, Body]:
    """A body rides on its `frame`; without one, on the frame of its own name, or else the world."""
    bodies: dict[str, Body] = {}
    for key, entry in as_entries(entries, "bodies"):
        body = entry if isinstance(entry, Body) else _read_body(entry, key, cycle, folder)
        if body.frame is not None and body.frame not in cycle.frames:
            raise SceneError(f"{key}.frame", unknown("frame", body.frame, cycle.frames))
        if body.name in bodies:
            raise SceneError(f"{key}.name", f"there is already a body named {body.name!r}")
        bodies[body.name] = body
    return bodies


def _read_body(settings: Any, key: str, cycle: Cycle, folder: Path) -> Body:
    fields = Fields(settings, key, ("name", "shape", "frame", "pose", "color"))
    name = fields.text("name")
    return Body(
        name,
        read_shape(fields.get("shape"), fields.path("shape"), folder),
        fields.text("frame", name) if "frame" in fields or name in cycle.frames else None,
        read_pose(fields.get("pose", None), fields.path("pose")),
        fields.color(GREY),
    )


def read_water(settings: Any) -> Water | None:
    if settings is None or settings is False:
        return None
    keys = ("density_kg_m3", "surface_z", "seabed_z", "seabed_friction", "current")
    fields = Fields({} if settings is True else settings, "water", keys)
    surface_z, seabed_z = fields.number("surface_z", None), fields.number("seabed_z", None)
    if surface_z is not None and seabed_z is not None and seabed_z >= surface_z:
        raise fields.error("seabed_z", f"must be below surface_z, which is {surface_z:g}")
    return Water(
        fields.number("density_kg_m3", SEA_WATER_KG_M3, positive=True),
        surface_z,
        seabed_z,
        fields.number("seabed_friction", None, low=0, high=10),
        _read_current(fields, surface_z or 0.0),
    )


def _read_current(water: Fields, surface_z: float) -> Array:
    """One velocity for all depths, or a list of layers."""
    written = water.get("current", [])
    if isinstance(written, list | tuple | np.ndarray) and len(written) and np.isscalar(written[0]):
        return np.r_[surface_z, water.vector("current")][None]
    layers: dict[float, Array] = {}
    for key, entry in water.entries("current"):
        layer = Fields(entry, key, ("depth_m", "velocity"))
        z = surface_z - layer.number("depth_m", low=0)
        if z in layers:
            raise layer.error("depth_m", "another layer has this depth")
        layers[z] = layer.vector("velocity")
    return np.array([[z, *layers[z]] for z in sorted(layers)]).reshape(-1, 4)
