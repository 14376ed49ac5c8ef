"""Cables share these surroundings: the cycle, the bodies, gravity and water."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import field_validator, model_validator

from ouro_cable.motion.cycle import Cycle
from ouro_cable.motion.robot_path import RobotPath
from ouro_cable.scene.shapes import GREY, Body, Pose, WrittenShape
from ouro_cable.settings import Color, NonNegative, check_unique, is_flat
from ouro_common.arrays import Array
from ouro_common.errors import SettingError, unknown
from ouro_common.poses import IDENTITY
from ouro_common.schema import Name, Number, Positive, Schema, Vector, number, parse

SEA_WATER_KG_M3 = 1025.0


class _Layer(Schema):
    depth_m: NonNegative
    velocity: Vector


class Water(Schema):
    density_kg_m3: Positive = SEA_WATER_KG_M3
    surface_z: Number | None = None  # Without it, everything is under water.
    seabed_z: Number | None = None
    # Without it, each cable's own applies.
    seabed_friction: Annotated[float, number(0, 10)] | None = None
    current: tuple[_Layer, ...] = ()

    @field_validator("current", mode="before")
    @classmethod
    def _one_velocity_is_one_layer(cls, value: Any) -> Any:
        return [{"depth_m": 0, "velocity": parse(Vector, value)}] if is_flat(value) else value

    @model_validator(mode="after")
    def _check_depths(self) -> Self:
        surface_z, seabed_z = self.surface_z, self.seabed_z
        if surface_z is not None and seabed_z is not None and seabed_z >= surface_z:
            raise SettingError("seabed_z", f"must be below surface_z, which is {surface_z:g}")
        if len({layer.depth_m for layer in self.current}) < len(self.current):
            raise SettingError("current", "two layers have the same depth_m; keep one")
        return self


class LinkName(Schema):
    link: Name
    robot: Name = ""


@dataclass(frozen=True, eq=False)
class Surroundings:
    cycle: Cycle
    bodies: dict[str, Body]
    gravity: Array
    ground_z: float | None = None
    water: Water | None = None
    folder: Path = Path()  # Files that the scene names are sought here.
    # It says why a link cannot be collided with.
    unusable: dict[str, str] = field(default_factory=dict)
    robot: RobotPath | None = None

    def frame(self, named: LinkName, key: str) -> str:
        """Return the frame ROBOT/LINK if there is one, or else LINK."""
        names = [f"{named.robot}/{named.link}", named.link] if named.robot else [named.link]
        for name in names:
            if name in self.cycle.frames:
                return name
        raise unknown("frame", names[0], self.cycle.frames, f"{key}.link")

    def body(self, name: str, key: str) -> Body:
        if name not in self.bodies:
            raise unknown("body", name, self.bodies, key)
        return self.bodies[name]

    def bodies_on(self, frame: str, key: str) -> list[Body]:
        if frame in self.unusable:
            raise SettingError(key, self.unusable[frame])
        if riding := [body for body in self.bodies.values() if body.frame == frame]:
            return riding
        raise SettingError(key, f"{frame!r} has no shape; add a body with frame: {frame}")


class _Body(Schema):
    name: Name
    shape: WrittenShape
    frame: Name | None = None
    pose: Pose = IDENTITY
    color: Color = GREY


def read_bodies(entries: tuple[Any, ...], cycle: Cycle, folder: Path) -> dict[str, Body]:
    """Read bodies. Each rides on its `frame`, or the frame of its own name, or else the world."""
    bodies: dict[str, Body] = {}
    for index, body in enumerate(entries):
        key = f"bodies[{index}]"
        if not isinstance(body, Body):
            written = _Body.parse(body, key, context=folder)
            frame = written.frame or (written.name if written.name in cycle.frames else None)
            body = Body(written.name, written.shape, frame, written.pose, written.color)
        if body.frame is not None and body.frame not in cycle.frames:
            raise unknown("frame", body.frame, cycle.frames, f"{key}.frame")
        bodies[key] = body
    check_unique("body", ((key, body.name) for key, body in bodies.items()))
    return {body.name: body for body in bodies.values()}
