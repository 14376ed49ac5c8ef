"""A cable's settings, checked, and placed in its scene."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import field_validator

from ouro_cable.errors import scene_errors
from ouro_cable.lines import arc_lengths
from ouro_cable.scene.adaptivity import Adaptive
from ouro_cable.scene.holders import Holder, Holding
from ouro_cable.scene.shapes import Body, Pose, WrittenShape
from ouro_cable.scene.surroundings import LinkName, Surroundings
from ouro_cable.settings import Color, NonNegative, Points, printable, shorthand
from ouro_common.arrays import Array
from ouro_common.errors import SettingError
from ouro_common.poses import IDENTITY
from ouro_common.schema import Name, Number, Positive, Settings, number, one_of

MOST_SEGMENTS = 200_000
FARTHEST_M = 1e7
_TUBE_RIGIDITY_NM2, _TUBE_RADIUS_M = 1.5e-3, 0.003  # A 6 mm polyurethane tube.
_BENDING_OVER_TORSION = 1.4
_NO_SPRINGS = "this is a rod with material constants, not springs; give rigidity_nm2 (EI, in N·m²)"


class _ExtraCollider(Settings):
    pose: Pose = IDENTITY
    shape: WrittenShape


class CableSettings(Holding):
    """As a scene writes them. None is a default that depends on the other settings."""

    refused: ClassVar = {
        "axial_hz": f"{_NO_SPRINGS}, and axial_stiffness_n (EA, in N) if it should stretch",
        "bending_hz": _NO_SPRINGS,
        "rod_hz": _NO_SPRINGS,
    }
    name: Annotated[Name, printable(100)] = "cable"
    points: Points
    spacing_m: Positive | None = None
    radius_m: Annotated[float, number(1e-6, 100, "m")] = 0.005
    density_kg_m: Annotated[float, number(1e-12)] = 0.1
    color: Color = (0.9, 0.35, 0.03)
    rigidity_nm2: NonNegative | None = None
    torsion_nm2: NonNegative | None = None
    axial_stiffness_n: Positive | None = None
    rest: Annotated[str, one_of("start", "straight")] | None = None
    damping_s: Annotated[float, number(0, 100, "s")] = 0.01
    friction: Annotated[float, number(0, 10)] = 0.5
    normal_drag: NonNegative = 1.2
    tangential_drag: NonNegative = 0.01
    added_mass: NonNegative = 1.0
    solver: Annotated[str, one_of("dynamic", "static")] = "dynamic"
    step_s: Annotated[float, number(1e-6, 10, "s")] = 1 / 240
    preroll_s: Annotated[float, number(0, 3600)] = 0.0
    frame_rate_hz: Annotated[float, number(1e-3, 60)] | None = None
    adaptive: Adaptive = None
    obstacles: tuple[Name, ...] = ()
    collision_links: tuple[Annotated[LinkName, shorthand("link")], ...] = ()
    extra_colliders: tuple[Annotated[_ExtraCollider, shorthand("pose", "shape")], ...] = ()
    ground_z: Number | None = None

    @property
    def static(self) -> bool:
        return self.solver == "static"

    @field_validator("name")
    @classmethod
    def _fits_in_a_path(cls, name: str) -> str:
        if {"", ".", ".."} & set(name.replace("\\", "/").split("/")):
            raise ValueError("must have a word on each side of any slash")
        return name

    @field_validator("points")
    @classmethod
    def _without_repeats(cls, points: Array) -> Array:
        points = points[np.linalg.norm(np.diff(points, axis=0, prepend=np.inf), axis=1) > 1e-9]
        if len(points) < 2 or np.ptp(points, axis=0).max() < 1e-5:
            raise ValueError("needs two or more points, at least 10 µm apart")
        if np.abs(points).max() > FARTHEST_M:
            raise ValueError(f"must lie within {FARTHEST_M:g} m of the origin")
        return points


class Cable(CableSettings):
    """With every default filled in, and every name looked up."""

    key: str
    length_m: float
    spacing_m: float
    rigidity_nm2: float
    torsion_nm2: float
    rest: str
    frame_rate_hz: float
    holders: tuple[Holder, ...]
    colliders: tuple[Body, ...]


@scene_errors()
def read_cable(settings: Any, key: str, around: Surroundings) -> Cable:
    written = CableSettings.parse(settings, key, context=around.folder)
    prefix = f"{key}." if key else ""
    length_m = float(arc_lengths(written.points)[-1])
    tube_rigidity = _TUBE_RIGIDITY_NM2 * (written.radius_m / _TUBE_RADIUS_M) ** 4
    rigidity_nm2 = tube_rigidity if written.rigidity_nm2 is None else written.rigidity_nm2
    if written.torsion_nm2 and not rigidity_nm2:
        reason = "a cable with no rigidity_nm2 cannot carry torsion"
        raise SettingError(f"{prefix}torsion_nm2", reason)
    for name in ("grippers", "connectors", "adaptive"):
        if written.static and getattr(written, name):
            reason = "does not apply to solver: static; use solver: dynamic"
            raise SettingError(prefix + name, reason)
    spacing_m = written.spacing_m or length_m / 50
    if length_m / spacing_m > MOST_SEGMENTS * (1 + 1e-9):
        raise SettingError(
            f"{prefix}spacing_m",
            f"cuts {length_m:g} m of cable into more than {MOST_SEGMENTS:,} segments; "
            f"make it at least {length_m / MOST_SEGMENTS:.3g}",
        )
    values: dict[str, Any] = {
        "rigidity_nm2": rigidity_nm2,
        "torsion_nm2": rigidity_nm2 / _BENDING_OVER_TORSION,
        "rest": "straight" if written.static else "start",
        "frame_rate_hz": 30.0 if written.static else 60.0,
        "ground_z": around.ground_z,
        **{name: value for name, value in written if value is not None},
        "key": key,
        "length_m": length_m,
        "spacing_m": min(spacing_m, length_m / 2),
        "holders": written.place_holders(prefix, length_m, around),
        "connectors": written.place_connectors(prefix, length_m),
        "colliders": _colliders(written, prefix, around),
    }
    return Cable.model_construct(**values)


def _colliders(cable: CableSettings, prefix: str, around: Surroundings) -> tuple[Body, ...]:
    bodies = [around.body(n, f"{prefix}obstacles[{i}]") for i, n in enumerate(cable.obstacles)]
    for index, link in enumerate(cable.collision_links):
        key = f"{prefix}collision_links[{index}]"
        bodies += around.bodies_on(around.frame(link, key), key)
    for index, extra in enumerate(cable.extra_colliders):
        bodies.append(Body(f"{prefix}extra_colliders[{index}]", extra.shape, None, extra.pose))
    return tuple(dict.fromkeys(bodies))
