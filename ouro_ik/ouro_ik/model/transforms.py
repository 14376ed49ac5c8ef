"""The steps that place a node in its parent. Each acts in the frame the earlier ones left."""

from dataclasses import dataclass

Vector = tuple[float, float, float]
Amount = str | float
"""The name of a parameter, or a constant."""


@dataclass(frozen=True)
class _Amounts:
    amounts: tuple[Amount, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(amount for amount in self.amounts if isinstance(amount, str))


class Translate(_Amounts):
    """A shift along x, y and z."""


class Quaternion(_Amounts):
    """A ball joint: x, y, z, w, normalised before use."""


class ExpMap(_Amounts):
    """A ball joint: a rotation vector."""


@dataclass(frozen=True)
class Hinge:
    """A turn about x, y or z (`axis` 0, 1 or 2)."""

    angle: Amount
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


Transform = Translate | Hinge | Quaternion | ExpMap | Telescope | Scale
