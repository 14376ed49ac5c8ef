"""The steps that place a node in its parent. Each acts in the frame the earlier ones left."""

from dataclasses import dataclass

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
class _Amounts:
    amounts: tuple[Amount | Coupled, ...]

    @property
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

    angle: Amount | Coupled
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
