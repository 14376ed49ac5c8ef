"""What it takes to put a person's motion on a body of another size and build."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ouro_ik.model.transforms import Vector


class Direction(NamedTuple):
    """An axis of a node that is to point from the middle of some markers to that of others."""

    node: int
    axis: Vector
    tail: tuple[int, ...]  # handles
    head: tuple[int, ...]
    weight: float


class Foot(NamedTuple):
    """A flat sole: the middles of its rear and front edges in its node, and its width."""

    node: int
    heel: Vector
    toe: Vector
    width: float


@dataclass(frozen=True)
class Retargeting:
    scale: float | None = None  # of the person; by default `scale_by` finds it
    scale_by: tuple[tuple[int, int], ...] = ()  # pairs of handles
    scaled_from: Mapping[int, int] = field(default_factory=dict)  # each after the one it hangs on
    directions: tuple[Direction, ...] = ()
    feet: tuple[Foot, ...] = ()
    rest: float = 0.0
    weights: Mapping[str, float] = field(default_factory=dict)
