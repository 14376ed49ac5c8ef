"""Check a cable's settings, and place it in its scene."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import field_validator

from ouro_cable.lines import arc_lengths, points_along
from ouro_cable.scene.adaptivity import Adaptive
from ouro_cable.scene.clamps import Clamp, PlacedClamp, place_clamps
from ouro_cable.scene.holders import Holder, Holding
from ouro_cable.scene.shapes import Body, Pose, WrittenShape
from ouro_cable.scene.surroundings import LinkName, Surroundings
from ouro_cable.scene.tolerance import Droop
from ouro_cable.settings import Color, NonNegative, Points, printable, shorthand
from ouro_common.arrays import Array
from ouro_common.errors import SettingError
from ouro_common.poses import IDENTITY
from ouro_common.schema import Name, Number, Positive, Schema, number, one_of

MAX_SEGMENTS = 200_000
MAX_DISTANCE_M = 1e7
_SEGMENTS = 50  # By default, a cable or each span between clamps has so many.
_CLAMPED_PREROLL_S = 0.5
_TUBE_RADIUS_M = 0.003
_TUBE_RIGIDITY_NM2 = 1.5e-3  # The default material is that of a 6 mm polyurethane tube.
_BENDING_OVER_TORSION = 1.4
_NO_SPRINGS = "this is a rod with material constants, not springs; give rigidity_nm2 (EI, in N·m²)"


class _ExtraCollider(Schema):
    pose: Pose = IDENTITY
    shape: WrittenShape


class CableSettings(Holding):
    """These are as a scene writes them. None is a default that depends on other settings."""

    refused: ClassVar = {
        "axial_hz": f"{_NO_SPRINGS}, and axial_stiffness_n (EA, in N) if it should stretch",
        "bending_hz": _NO_SPRINGS,
        "rod_hz": _NO_SPRINGS,
    }
    name: Annotated[Name, printable(100)] = "cable"
    points: Points | None = None
    clamps: tuple[Clamp, ...] = ()
    spacing_m: Positive | None = None
    radius_m: Annotated[float, number(1e-6, 100, "m")] = 0.005
    density_kg_m: Annotated[float, number(1e-12)] = 0.1
    color: Color = (0.9, 0.35, 0.03)
    rigidity_nm2: NonNegative | None = None
    droop: Droop | None = None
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
    preroll_s: Annotated[float, number(0, 3600)] | None = None
    frame_rate_hz: Annotated[float, number(1e-3, 60)] | None = None
    adaptive: Adaptive = None
    obstacles: tuple[Name, ...] = ()
    collision_links: tuple[Annotated[LinkName, shorthand("link")], ...] = ()
    extra_colliders: tuple[Annotated[_ExtraCollider, shorthand("pose", "shape")], ...] = ()
    ground_z: Number | None = None
    min_bend_radius_m: Positive | None = None
    max_tension_n: Positive | None = None
    max_twist_deg_m: Positive | None = None
    max_holder_force_n: Positive | None = None
    max_rub_m: Positive | None = None
    may_touch: tuple[Name, ...] = ()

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
        if np.abs(points).max() > MAX_DISTANCE_M:
            raise ValueError(f"must lie within {MAX_DISTANCE_M:g} m of the origin")
        return points


class Cable(CableSettings):
    """This cable has every default filled in, and every name looked up."""

    key: str
    points: Array
    unrouted: tuple[PlacedClamp, ...]  # Until the line through them is laid, `points` is straight.
    placed: tuple[PlacedClamp, ...]
    length_m: float
    spacing_m: float
    rigidity_nm2: float
    torsion_nm2: float
    rest: str
    preroll_s: float
    frame_rate_hz: float
    holders: tuple[Holder, ...]
    colliders: tuple[Body, ...]
    # A check varies these. Their keys are indices into `holders`.
    cuts_m: Mapping[int, float]  # The span that ends at a holder is so much longer than drawn.
    shifts: Mapping[int, Array]  # A holder is so far from where it is drawn, in the world's axes.
    fineness: int  # The step and the spacing have been halved so many times.

    @property
    def fixed_holders(self) -> list[int]:
        """Return the indices of the holders that never let go, in order along the cable."""
        fixed = (index for index, holder in enumerate(self.holders) if holder.signal is None)
        return sorted(fixed, key=lambda index: self.holders[index].location)


def read_cable(settings: Any, key: str, around: Surroundings) -> Cable:
    written = CableSettings.parse(settings, key, context=around.folder)
    prefix = f"{key}." if key else ""
    if (written.points is None) == (not written.clamps):
        reason = "give either points or clamps" if written.clamps else "is required, or else clamps"
        raise SettingError(f"{prefix}points", reason)
    clamps = (
        place_clamps(written.clamps, prefix, written.radius_m, around) if written.clamps else ()
    )
    straight = np.outer([0, sum(c.span_m + c.holder.length_m for c in clamps)], [1.0, 0.0, 0.0])
    points = straight if written.points is None else written.points
    length_m = float(arc_lengths(points)[-1])
    rigidity_nm2 = _rigidity(written, prefix)
    if written.torsion_nm2 and not rigidity_nm2:
        reason = "a cable with no rigidity_nm2 cannot carry torsion"
        raise SettingError(f"{prefix}torsion_nm2", reason)
    for name in ("grippers", "connectors", "adaptive"):
        if written.static and getattr(written, name):
            reason = "does not apply to solver: static; use solver: dynamic"
            raise SettingError(prefix + name, reason)
    spacing_m = written.spacing_m or length_m / (_SEGMENTS * max(len(clamps) - 1, 1))
    if length_m / spacing_m > MAX_SEGMENTS * (1 + 1e-9):
        raise SettingError(
            f"{prefix}spacing_m",
            f"cuts {length_m:g} m of cable into more than {MAX_SEGMENTS:,} segments; "
            f"make it at least {length_m / MAX_SEGMENTS:.3g}",
        )
    values: dict[str, Any] = {
        "rigidity_nm2": rigidity_nm2,
        "torsion_nm2": rigidity_nm2 / _BENDING_OVER_TORSION,
        "rest": "straight" if written.static or clamps else "start",
        "frame_rate_hz": 30.0 if written.static else 60.0,
        "preroll_s": _CLAMPED_PREROLL_S if clamps else 0.0,
        "ground_z": around.ground_z,
        **{name: value for name, value in written if value is not None},
        "key": key,
        "points": points,
        "unrouted": clamps,
        "placed": clamps,
        "cuts_m": {},
        "shifts": {},
        "fineness": 0,
        "length_m": length_m,
        "spacing_m": min(spacing_m, length_m / 2),
        "holders": written.place_holders(prefix, length_m, around, tuple(c.holder for c in clamps)),
        "connectors": written.place_connectors(prefix, length_m),
        "colliders": _colliders(written, prefix, around),
    }
    return Cable.model_construct(**values)


def _rigidity(cable: CableSettings, prefix: str) -> float:
    if cable.droop is None:
        tube_nm2 = _TUBE_RIGIDITY_NM2 * (cable.radius_m / _TUBE_RADIUS_M) ** 4
        return tube_nm2 if cable.rigidity_nm2 is None else cable.rigidity_nm2
    if cable.rigidity_nm2 is not None:
        raise SettingError(f"{prefix}droop", "give either droop or rigidity_nm2")
    if "density_kg_m" not in cable.model_fields_set:
        raise SettingError(f"{prefix}density_kg_m", "is required with droop; weigh a metre")
    return cable.droop.rigidity_nm2(cable.density_kg_m)


def _colliders(cable: CableSettings, prefix: str, around: Surroundings) -> tuple[Body, ...]:
    """Return the bodies that a cable touches. With clamps, that is all, unless it lists some."""
    bodies = [around.body(n, f"{prefix}obstacles[{i}]") for i, n in enumerate(cable.obstacles)]
    if cable.clamps and not {"obstacles", "collision_links"} & cable.model_fields_set:
        for reason in around.unusable.values():
            raise SettingError(f"{prefix}collision_links", f"{reason}; or list the links to touch")
        bodies += around.bodies.values()
    for index, link in enumerate(cable.collision_links):
        key = f"{prefix}collision_links[{index}]"
        bodies += around.bodies_on(around.frame(link, key), key)
    for index, extra in enumerate(cable.extra_colliders):
        bodies.append(Body(f"{prefix}extra_colliders[{index}]", extra.shape, None, extra.pose))
    return tuple(dict.fromkeys(bodies))


def check_unshared(cable: Cable, earlier: Iterable[Cable]) -> None:
    """Refuse a connector that seems to hang from another cable too: each would bear it all.

    Cables that are laid along one line are variants of each other, and share nothing.
    """

    def places(of: Cable) -> Array:
        return points_along(of.points, np.array([c.location.arc_length_m for c in of.connectors]))

    for other in (other for other in earlier if other.connectors and not other.unrouted):
        if not cable.connectors or cable.unrouted:
            return
        if np.allclose(cable.points[[0, -1]], other.points[[0, -1]]):
            continue
        sizes = np.array([connector.shape.size[0] for connector in cable.connectors])
        distances = np.linalg.norm(places(cable)[:, None] - places(other), axis=2)
        for index, _ in np.argwhere(distances < sizes[:, None]):
            raise SettingError(
                f"{cable.key}.connectors[{index}]",
                f"is in the same place as a connector of {other.name!r}, but cables cannot share a "
                "connector: each would bear all of it. Hang the load from the middle of one cable, "
                "or move it with a frame of the cycle and anchor the cables to that",
            )
