"""The harness file: which wires cross which joints, and where they are tied."""

import itertools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ouro_cable.errors import SceneError
from ouro_cable.fields import Fields, as_choice, as_mapping, as_number, as_text
from ouro_cable.poses import Array
from ouro_cable.robot.links import LINKS
from ouro_cable.scene.adaptivity import read_adaptivity
from ouro_cable.yaml_file import read_yaml
from ouro_description import JOINT_NAMES

VERSION = 1
SHIPPED = Path(__file__).with_name("harness.yaml")
MOST_WIRES = 100
_MM = 1e-3
_FARTHEST_TIE_MM = 100
_MOST_SLACK_MM = 100

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Gauge:
    diameter_m: float
    density_kg_m: float
    rigidity_nm2: float


@dataclass(frozen=True)
class End:
    """Where a wire comes free of a tie, in its link's frame, and the way that it comes out."""

    link: int
    point: Vector
    outward: Vector


@dataclass(frozen=True)
class Span:
    """The free wire between two ties. Equal spans behave alike, and are solved once."""

    gauge: Gauge
    rear: End
    front: End
    slack_m: float  # In all.
    is_ribbon: bool = False  # Too wide to fall sideways, as a round wire's loop does.

    @property
    def joints(self) -> range:
        """Their indices: 0 is j1."""
        return range(self.rear.link, self.front.link)


@dataclass(frozen=True)
class Wire:
    name: str
    count: int  # Of like wires side by side.
    spans: tuple[Span, ...]


@dataclass(frozen=True, eq=False)
class Tether:
    gauge: Gauge
    length_m: float
    link: int
    point: Vector
    supply: Vector
    spacing_m: float
    adaptive: Any  # As a scene's cable takes it.


@dataclass(frozen=True)
class Harness:
    wires: tuple[Wire, ...]
    tether: Tether | None

    @property
    def spans(self) -> dict[Span, str]:
        """Each distinct span, with a name made of its first wire's and its joints'."""
        names: dict[Span, str] = {}
        for wire in self.wires:
            for span in wire.spans:
                names.setdefault(span, f"{wire.name}/{JOINT_NAMES[span.joints[0]]}")
        return names


def load_harness(path: str | os.PathLike[str] | None = None) -> Harness:
    """Read and check a harness file; the shipped one by default."""
    path = Path(path or SHIPPED)
    written = read_yaml(path)
    try:
        return _read_harness(written or {})
    except SceneError as error:
        error.args = (f"{path}: {error}",)
        raise


def _read_harness(settings: Any) -> Harness:
    fields = Fields(settings, "", ("version", "slack_mm", "gauges", "wires", "tether"))
    if fields.count("version", VERSION, low=1) > VERSION:
        raise fields.error("version", f"is newer than {VERSION}; upgrade ouro to read it")
    gauges = {
        as_text(name, "gauges"): _read_gauge(gauge, f"gauges.{name}")
        for name, gauge in as_mapping(fields.get("gauges", {}), "gauges").items()
    }
    slacks = _read_slacks(fields, [15 * _MM] * len(JOINT_NAMES))
    wires: dict[str, Wire] = {}
    for key, entry in fields.entries("wires"):
        wire = _read_wire(entry, key, gauges, slacks)
        if wires.setdefault(wire.name, wire) is not wire:
            raise SceneError(f"{key}.name", f"there is already a wire named {wire.name!r}")
    if not 0 < len(wires) <= MOST_WIRES:
        raise fields.error("wires", f"needs from 1 to {MOST_WIRES} wires, not {len(wires)}")
    tether = _read_tether(fields.get("tether"), gauges) if "tether" in fields else None
    return Harness(tuple(wires.values()), tether)


def _read_gauge(settings: Any, key: str) -> Gauge:
    fields = Fields(settings, key, ("diameter_mm", "mass_g_m", "rigidity_nm2"))
    return Gauge(
        fields.number("diameter_mm", low=0.1, high=10) * _MM,
        fields.number("mass_g_m", low=0.01, high=1000) / 1000,
        fields.number("rigidity_nm2", low=1e-9, high=1),
    )


def _gauge_of(fields: Fields, gauges: Mapping[str, Gauge]) -> Gauge:
    key = fields.path("gauge")
    if isinstance(fields.get("gauge"), Mapping):
        return _read_gauge(fields.get("gauge"), key)
    return gauges[as_choice(fields.text("gauge"), key, gauges, "gauge")]


def _read_slacks(fields: Fields, defaults: list[float]) -> list[float]:
    """For each joint, from one number or a mapping such as {j4: 20}."""
    written, key = fields.get("slack_mm", {}), fields.path("slack_mm")
    by_joint = written if isinstance(written, Mapping) else dict.fromkeys(JOINT_NAMES, written)
    slacks = list(defaults)
    for name, slack_mm in by_joint.items():
        joint = JOINT_NAMES.index(as_choice(name, key, JOINT_NAMES, "joint"))
        slacks[joint] = as_number(slack_mm, key, 0, _MOST_SLACK_MM) * _MM
    return slacks


def _read_wire(settings: Any, key: str, gauges: Mapping[str, Gauge], slacks: list[float]) -> Wire:
    fields = Fields(settings, key, ("name", "gauge", "count", "ribbon", "slack_mm", "ties"))
    name = fields.text("name")
    if len(name) > 60 or not name.isprintable():
        raise fields.error("name", "must be up to 60 printable characters")
    gauge, slacks = _gauge_of(fields, gauges), _read_slacks(fields, slacks)
    keys = ("link", "at_mm", "length_mm", "heading")
    ties = [Fields(entry, tie_key, keys) for tie_key, entry in fields.entries("ties")]
    steps = np.diff([_read_link(tie) for tie in ties])
    if not steps.any():
        raise fields.error("ties", "needs ties on two links or more; leave out a wire within one")
    if steps.min() < 0 < steps.max():
        raise fields.error("ties", "must run one way along the robot; split the wire at its turn")

    way, is_ribbon = 1 if steps.max() > 0 else -1, fields.flag("ribbon")
    spans = []
    for first, second in itertools.pairwise(ties):
        rear, front = (_read_end(first, way, 1), _read_end(second, way, -1))[::way]
        if rear.link == front.link:
            continue
        sideways = rear.point[1] != front.point[1] or rear.outward[1] or front.outward[1]
        if is_ribbon and sideways:
            raise SceneError(second.key, "a ribbon cannot bend sideways; keep its ties at one y")
        spans.append(Span(gauge, rear, front, sum(slacks[rear.link : front.link]), is_ribbon))
    return Wire(name, fields.count("count", 1, low=1, high=1000), tuple(spans[::way]))


def _read_end(tie: Fields, way: int, side: int) -> End:
    """`side` is 1 where the wire leaves the tie, and -1 where it arrives."""
    heading = tie.vector("heading", (way, 0, 0))
    if not heading.any():
        raise tie.error("heading", "is zero; give the way that the wire runs through the tie")
    outward = side * heading / np.linalg.norm(heading)
    length_m = tie.number("length_mm", 0.0, low=0, high=_FARTHEST_TIE_MM) * _MM
    point = _read_place(tie) + outward * length_m / 2
    return End(_read_link(tie), tuple(point.tolist()), tuple(outward.tolist()))


def _read_link(fields: Fields) -> int:
    return LINKS.index(as_choice(fields.get("link"), fields.path("link"), LINKS, "link"))


def _read_place(fields: Fields) -> Array:
    place_mm = fields.vector("at_mm")
    if np.abs(place_mm).max() > _FARTHEST_TIE_MM:
        raise fields.error(
            "at_mm", f"must be within {_FARTHEST_TIE_MM} mm of its link's rear hinge"
        )
    return place_mm * _MM


def _read_tether(settings: Any, gauges: Mapping[str, Gauge]) -> Tether:
    keys = ("gauge", "length_m", "link", "at_mm", "supply_m", "spacing_mm", "adaptive")
    fields = Fields(settings, "tether", keys)
    length_m, supply = fields.number("length_m", low=0.3, high=100), fields.vector("supply_m")
    if not 0 <= supply[2] < length_m / 2 or np.hypot(*supply[:2]) < 0.1:
        reason = "must be 0.1 m or more from the robot, at a height from 0 to half of length_m"
        raise fields.error("supply_m", reason)
    read_adaptivity(fields.get("adaptive", False), fields.path("adaptive"))
    spacing_mm = fields.number("spacing_mm", length_m / _MM / 60, low=length_m / 2, high=2000)
    return Tether(
        _gauge_of(fields, gauges),
        length_m,
        _read_link(fields),
        tuple(_read_place(fields).tolist()),
        tuple(supply.tolist()),
        spacing_mm * _MM,
        fields.get("adaptive", False),
    )
