"""Read the harness file, which says which wires cross which joints and where they are tied."""

import itertools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ouro_cable.robot.links import LINKS
from ouro_cable.scene.adaptivity import Adaptive
from ouro_cable.settings import Direction, Version, check_unique, pick, printable
from ouro_common.arrays import Array
from ouro_common.documents import check_version, read_yaml
from ouro_common.errors import SettingError, in_file
from ouro_common.messages import warn
from ouro_common.schema import Name, Schema, Vector, number, one_of, parse
from ouro_description import JOINT_NAMES
from ouro_description.design import PUBLISHED, Design

VERSION = 1
SHIPPED = Path(__file__).with_name("harness.yaml")
MAX_WIRES = 100
_MM = 1e-3
_MAX_TIE_MM = 100
_DEFAULT_SLACK_MM = 15

_Triple = tuple[float, float, float]


class Gauge(Schema):
    diameter_mm: Annotated[float, number(0.1, 10)]
    mass_g_m: Annotated[float, number(0.01, 1000)]
    rigidity_nm2: Annotated[float, number(1e-9, 1)]

    @property
    def diameter_m(self) -> float:
        return self.diameter_mm * _MM

    def material(self) -> dict[str, Any]:
        """Return the gauge as the keys of a scene's cable."""
        return {
            "radius_m": self.diameter_m / 2,
            "density_kg_m": self.mass_g_m / 1000,
            "rigidity_nm2": self.rigidity_nm2,
            "rest": "straight",
        }


@dataclass(frozen=True)
class End:
    """A wire comes free of a tie at this point of its link, heading `outward`."""

    link: int
    point: _Triple
    outward: _Triple


@dataclass(frozen=True)
class Span:
    """A span is the free wire between two ties. Equal spans behave alike, and are solved once."""

    design: Design
    gauge: Gauge
    rear: End
    front: End
    slack_m: float  # It is summed over the joints.
    is_ribbon: bool = False  # A ribbon is too wide to fall sideways, as a round wire's loop does.

    @property
    def joints(self) -> range:
        """Return the indices of the joints that it crosses, where 0 is j1."""
        return range(self.rear.link, self.front.link)


@dataclass(frozen=True)
class Wire:
    name: str
    count: int  # So many like wires run side by side.
    spans: tuple[Span, ...]


def _by_joint(slack_mm: Any) -> dict[str, float]:
    """Read one slack for every joint, or a mapping such as {j4: 20}."""
    written = slack_mm if isinstance(slack_mm, Mapping) else dict.fromkeys(JOINT_NAMES, slack_mm)
    return {pick("joint", str(j), JOINT_NAMES): parse(_Slack, mm) for j, mm in written.items()}


_Slack = Annotated[float, number(0, 100)]
_Slacks = Annotated[dict[str, float], BeforeValidator(_by_joint)]


class _Place(Schema):
    link: Annotated[int, one_of(*LINKS, what="link"), AfterValidator(LINKS.index)]
    at_mm: Vector

    @model_validator(mode="after")
    def _is_on_the_link(self) -> Self:
        if np.abs(self.at_mm).max() > _MAX_TIE_MM:
            reason = f"must be within {_MAX_TIE_MM} mm of its link's rear hinge"
            raise SettingError("at_mm", reason)
        return self


class _Tie(_Place):
    length_mm: Annotated[float, number(0, _MAX_TIE_MM)] = 0.0
    heading: Direction | None = None

    def end(self, way: int, side: int) -> End:
        """Return the end where the wire leaves the tie (`side` 1), or where it arrives (-1)."""
        outward = side * (np.array([way, 0.0, 0.0]) if self.heading is None else self.heading)
        point = self.at_mm * _MM + outward * (self.length_mm * _MM) / 2
        return End(self.link, tuple(point.tolist()), tuple(outward.tolist()))


class _Wire(Schema):
    name: Annotated[Name, printable(60)]
    gauge: Any
    count: Annotated[int, number(1, 1000, whole=True)] = 1
    ribbon: bool = False
    slack_mm: _Slacks = Field({})
    battery_mm: Vector | None = None  # The wire starts this far from the battery's centre.
    ties: tuple[_Tie, ...] = ()


class Tether(_Place):
    gauge: Any
    length_m: Annotated[float, number(0.3, 100)]
    supply_m: Vector
    spacing_mm: Annotated[float, number(0, 2000, positive=True)] | None = None
    adaptive: Adaptive = None

    @model_validator(mode="after")
    def _fits_its_length(self) -> Self:
        if not 0 <= self.supply_m[2] < self.length_m / 2 or np.hypot(*self.supply_m[:2]) < 0.1:
            reason = "must be 0.1 m or more from the robot, at a height from 0 to half of length_m"
            raise SettingError("supply_m", reason)
        if self.spacing_mm and self.spacing_mm < self.length_m / 2:
            raise SettingError("spacing_mm", f"must be at least {self.length_m / 2:g}")
        return self


@dataclass(frozen=True)
class Harness:
    wires: tuple[Wire, ...]
    tether: Tether | None
    design: Design

    @property
    def spans(self) -> dict[Span, str]:
        """Return each distinct span, named after its first wire and its first joint."""
        names: dict[Span, str] = {}
        for wire in self.wires:
            for span in wire.spans:
                names.setdefault(span, f"{wire.name}/{JOINT_NAMES[span.joints[0]]}")
        return names


class _HarnessFile(Schema):
    version: Version = VERSION
    slack_mm: _Slacks = Field({})
    gauges: dict[Name, Gauge] = Field({})
    wires: tuple[_Wire, ...] = ()
    tether: Tether | None = None

    def gauge(self, written: Any, owner: str) -> Gauge:
        """Read a gauge from its own keys, or from the name of one of `gauges`."""
        key = f"{owner}.gauge"
        if isinstance(written, Mapping):
            return Gauge.parse(written, key)
        return self.gauges[pick("gauge", parse(Name, written, key), self.gauges, key)]


def load_harness(path: str | os.PathLike[str] | None = None, design: Design = PUBLISHED) -> Harness:
    """Read a harness file, by default the shipped one, and fit it to a robot's design."""
    path = Path(path or SHIPPED)
    with in_file(path):
        file = _HarnessFile.parse(read_yaml(path) or {})
        check_version(file.version, VERSION, path, "harness")
        wires = {f"wires[{index}]": wire for index, wire in enumerate(file.wires)}
        if not 0 < len(wires) <= MAX_WIRES:
            raise SettingError("wires", f"needs from 1 to {MAX_WIRES} wires, not {len(wires)}")
        check_unique("wire", ((key, wire.name) for key, wire in wires.items()))
        if tether := file.tether:
            tether = tether.model_copy(update={"gauge": file.gauge(tether.gauge, "tether")})
        read = tuple(_read_wire(wire, key, file, design) for key, wire in wires.items())
        if not any(wire.spans for wire in read):
            raise SettingError("wires", "none crosses a joint of this robot; add one that does")
        return Harness(read, tether, design)


def _ties_from_battery(wire: _Wire, offset_mm: Array, design: Design) -> list[_Tie]:
    """Return a tie on the battery, and those of the wire's ties that it has not passed."""
    link, battery = design.battery
    at_mm = (np.array(battery.centre) / _MM + offset_mm).round(6)
    first = _Tie.model_construct(link=LINKS.index(link), at_mm=at_mm)
    way = np.sign(wire.ties[-1].link - wire.ties[0].link)
    ahead = [tie for tie in wire.ties if way * (tie.link - first.link) >= 0]
    if not ahead:
        warn(
            f"The wire {wire.name!r} is left out: the battery is on {link}, past its last tie. "
            "Give its route in a harness file (ouro cable harness --template)."
        )
    return [first, *ahead]


def _read_wire(wire: _Wire, key: str, file: _HarnessFile, design: Design) -> Wire:
    gauge, slacks = file.gauge(wire.gauge, key), file.slack_mm | wire.slack_mm
    ties = list(wire.ties)
    if wire.battery_mm is not None and ties:
        ties = _ties_from_battery(wire, wire.battery_mm, design)
        if ties[0].link == ties[-1].link:
            return Wire(wire.name, wire.count, ())
    steps = np.diff([tie.link for tie in ties])
    if not steps.any():
        reason = "needs ties on two links or more; leave out a wire within one"
        raise SettingError(f"{key}.ties", reason)
    if steps.min() < 0 < steps.max():
        reason = "must run one way along the robot; split the wire at its turn"
        raise SettingError(f"{key}.ties", reason)

    way, spans = 1 if steps.max() > 0 else -1, []
    for index, (first, second) in enumerate(
        itertools.pairwise(ties), start=1 + len(wire.ties) - len(ties)
    ):
        rear, front = (first.end(way, 1), second.end(way, -1))[::way]
        if rear.link == front.link:
            continue
        if wire.ribbon and (rear.point[1] != front.point[1] or rear.outward[1] or front.outward[1]):
            reason = "a ribbon cannot bend sideways; keep its ties at one y"
            raise SettingError(f"{key}.ties[{index}]", reason)
        crossed = JOINT_NAMES[rear.link : front.link]
        slack_m = sum(slacks.get(joint, _DEFAULT_SLACK_MM) * _MM for joint in crossed)
        spans.append(Span(design, gauge, rear, front, slack_m, wire.ribbon))
    return Wire(wire.name, wire.count, tuple(spans[::way]))
