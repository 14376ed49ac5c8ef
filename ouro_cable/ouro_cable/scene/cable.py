"""A cable's settings, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ouro_cable.errors import SceneError
from ouro_cable.fields import FARTHEST_M, Fields, as_array, as_text
from ouro_cable.poses import Array
from ouro_cable.scene.adaptivity import Adaptivity, read_adaptivity
from ouro_cable.scene.holders import Connector, Holder, read_connectors, read_holders
from ouro_cable.scene.shapes import Body, read_pose, read_shape
from ouro_cable.scene.surroundings import Surroundings

MOST_SEGMENTS = 200_000
_TUBE_RIGIDITY_NM2, _TUBE_RADIUS_M = 1.5e-3, 0.003  # A 6 mm polyurethane tube.
_BENDING_OVER_TORSION = 1.4

_KEYS = (
    *("name", "points", "spacing_m", "radius_m", "density_kg_m", "color"),
    *("rigidity_nm2", "torsion_nm2", "axial_stiffness_n", "rest", "damping_s", "friction"),
    *("normal_drag", "tangential_drag", "added_mass"),
    *("solver", "step_s", "preroll_s", "frame_rate_hz", "adaptive"),
    *("pins", "grippers", "anchors", "connectors"),
    *("obstacles", "collision_links", "extra_colliders", "ground_z"),
)
_NO_SPRINGS = "this is a rod with material constants, not springs; give rigidity_nm2 (EI, in N·m²)"
_REFUSED = {
    "axial_hz": f"{_NO_SPRINGS}, and axial_stiffness_n (EA, in N) if it should stretch",
    "bending_hz": _NO_SPRINGS,
    "rod_hz": _NO_SPRINGS,
}


@dataclass(frozen=True, eq=False)
class Cable:
    key: str
    name: str
    points: Array
    length_m: float
    spacing_m: float
    radius_m: float
    density_kg_m: float
    color: tuple[float, float, float]
    rigidity_nm2: float
    torsion_nm2: float
    axial_stiffness_n: float | None
    rest: str
    damping_s: float
    friction: float
    normal_drag: float
    tangential_drag: float
    added_mass: float
    static: bool
    step_s: float
    preroll_s: float
    frame_rate_hz: float
    adaptive: Adaptivity | None
    holders: tuple[Holder, ...]
    connectors: tuple[Connector, ...]
    colliders: tuple[Body, ...]
    ground_z: float | None


def read_cable(settings: Any, key: str, around: Surroundings) -> Cable:
    fields = Fields(settings, key, _KEYS, _REFUSED)
    points = _read_points(fields)
    length_m = float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())
    radius_m = fields.number("radius_m", 0.005, positive=True, low=1e-6, high=100)
    tube_rigidity = _TUBE_RIGIDITY_NM2 * (radius_m / _TUBE_RADIUS_M) ** 4
    rigidity_nm2 = fields.number("rigidity_nm2", tube_rigidity, low=0)
    static = fields.choice("solver", "dynamic", ("dynamic", "static")) == "static"
    cable = Cable(
        key=key,
        name=_read_name(fields),
        points=points,
        length_m=length_m,
        spacing_m=_read_spacing(fields, length_m),
        radius_m=radius_m,
        density_kg_m=fields.number("density_kg_m", 0.1, positive=True, low=1e-12),
        color=fields.color((0.9, 0.35, 0.03)),
        rigidity_nm2=rigidity_nm2,
        torsion_nm2=fields.number("torsion_nm2", rigidity_nm2 / _BENDING_OVER_TORSION, low=0),
        axial_stiffness_n=fields.number("axial_stiffness_n", None, positive=True),
        rest=fields.choice("rest", "straight" if static else "start", ("start", "straight")),
        damping_s=fields.number("damping_s", 0.01, low=0, high=100),
        friction=fields.number("friction", 0.5, low=0, high=10),
        normal_drag=fields.number("normal_drag", 1.2, low=0),
        tangential_drag=fields.number("tangential_drag", 0.01, low=0),
        added_mass=fields.number("added_mass", 1.0, low=0),
        static=static,
        step_s=fields.number("step_s", 1 / 240, positive=True, low=1e-6, high=10),
        preroll_s=fields.number("preroll_s", 0.0, low=0, high=3600),
        frame_rate_hz=fields.number("frame_rate_hz", 30.0 if static else 60.0, low=1e-3, high=60),
        adaptive=read_adaptivity(fields.get("adaptive", False), fields.path("adaptive")),
        holders=read_holders(fields, length_m, around),
        connectors=read_connectors(fields, length_m),
        colliders=_read_colliders(fields, around),
        ground_z=fields.number("ground_z", around.ground_z),
    )
    if cable.torsion_nm2 > 0 and cable.rigidity_nm2 == 0:
        raise fields.error("torsion_nm2", "a cable with no rigidity_nm2 cannot carry torsion")
    for name in ("grippers", "connectors", "adaptive"):
        if static and fields.get(name, False) not in (False, [], ()):
            raise fields.error(name, "does not apply to solver: static; use solver: dynamic")
    return cable


def _read_name(fields: Fields) -> str:
    name = fields.text("name", "cable")
    parts = name.replace("\\", "/").split("/")
    if len(name) > 100 or not name.isprintable() or {"", ".", ".."} & set(parts):
        reason = "must be up to 100 printable characters, with a word on each side of any slash"
        raise fields.error("name", reason)
    return name


def _read_points(fields: Fields) -> Array:
    points = as_array(fields.get("points"), fields.path("points"), (-1, 3), "a list of [x, y, z]")
    points = points[np.linalg.norm(np.diff(points, axis=0, prepend=np.inf), axis=1) > 1e-9]
    if len(points) < 2 or np.ptp(points, axis=0).max() < 1e-5:
        raise fields.error("points", "needs two or more points, at least 10 µm apart")
    if np.abs(points).max() > FARTHEST_M:
        raise fields.error("points", f"must lie within {FARTHEST_M:g} m of the origin")
    return points


def _read_spacing(fields: Fields, length_m: float) -> float:
    spacing_m = fields.number("spacing_m", length_m / 50, positive=True)
    if length_m / spacing_m > MOST_SEGMENTS * (1 + 1e-9):
        raise fields.error(
            "spacing_m",
            f"cuts {length_m:g} m of cable into more than {MOST_SEGMENTS:,} segments; "
            f"make it at least {length_m / MOST_SEGMENTS:.3g}",
        )
    return min(spacing_m, length_m / 2)


def _read_colliders(fields: Fields, around: Surroundings) -> tuple[Body, ...]:
    bodies = [around.body(as_text(name, key), key) for key, name in fields.entries("obstacles")]
    for key, entry in fields.entries("collision_links"):
        link = entry if isinstance(entry, Mapping) else {"link": entry}
        frame = around.frame(Fields(link, key, ("robot", "link")))
        if frame in around.unusable:
            raise SceneError(key, around.unusable[frame])
        riding = [body for body in around.bodies.values() if body.frame == frame]
        if not riding:
            raise SceneError(key, f"{frame!r} has no shape; add a body with frame: {frame}")
        bodies += riding
    for key, entry in fields.entries("extra_colliders"):
        if isinstance(entry, list | tuple) and len(entry) == 2:
            entry = {"pose": entry[0], "shape": entry[1]}
        extra = Fields(entry, key, ("pose", "shape"))
        shape = read_shape(extra.get("shape"), extra.path("shape"), around.folder)
        bodies.append(
            Body(key, shape, None, read_pose(extra.get("pose", None), extra.path("pose")))
        )
    return tuple(dict.fromkeys(bodies))
