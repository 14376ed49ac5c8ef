"""The steps that place a node in its parent. Each acts in the frame the earlier ones left."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ouro_common.arrays import Array
from ouro_ik.model.curves import Curve

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Coupled:
    """A function of a degree of freedom, which adds none: a knee's glide, or a mimic joint."""

    source: "str | Coupled"
    curve: Curve

    def unwound(self) -> tuple[str, tuple[Curve, ...]]:
        """Return the degree of freedom, and the curves that it passes through in turn."""
        name, curves = (self.source, ()) if isinstance(self.source, str) else self.source.unwound()
        return name, (*curves, self.curve)


Amount = str | float
"""The name of a parameter, or a constant."""


@dataclass(frozen=True)
class Formula:
    """An operation of the kernels, or a curve, on terms of which some follow degrees of freedom."""

    operation: int | Curve
    operands: tuple["Term", ...]
    depth: int


Term = Amount | Coupled | Formula


@dataclass(frozen=True)
class _Amounts:
    amounts: tuple[Term, ...]

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(amount for amount in self.amounts if isinstance(amount, str))


class Translate(_Amounts):
    """A shift along x, y and z."""


class Driver(_Amounts):
    """A set of degrees of freedom that move only the joints that are coupled to them."""


class Quaternion(_Amounts):
    """A ball joint: x, y, z, w, normalised before use."""


class ExpMap(_Amounts):
    """A ball joint: a rotation vector."""


@dataclass(frozen=True)
class Hinge:
    """A turn about x, y or z (`axis` 0, 1 or 2)."""

    angle: Term
    axis: int

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.angle,) if isinstance(self.angle, str) else ()


@dataclass(frozen=True)
class Telescope:
    """A bone: a shift by `direction * length`, which no pose changes."""

    direction: Vector
    length: Amount
    variables = ()


@dataclass(frozen=True)
class Scale:
    """A stretch along x, y and z, which handles and children inherit."""

    factors: Vector
    variables = ()


Transform = Translate | Driver | Hinge | Quaternion | ExpMap | Telescope | Scale


class Gap(NamedTuple):
    """How far a follower's `point` is from its leader's `start`, less `length`.

    It is measured along the leader's unit `normal`, or straight if that is zero.
    """

    start: Vector
    point: Vector
    normal: Vector
    length: float

    @classmethod
    def of(cls, start: Array, point: Array, normal: Array, length: float = 0.0) -> "Gap":
        return cls(tuple(start.tolist()), tuple(point.tolist()), tuple(normal.tolist()), length)


@dataclass(frozen=True)
class Constraint:
    """Gaps between two nodes that must be zero. `transforms` first move the follower's frame on."""

    name: str
    leader: int
    follower: int
    gaps: tuple[Gap, ...]
    transforms: tuple[Transform, ...] = ()
