"""The steps that place a node in its parent. Each acts in the frame the earlier ones left."""

from dataclasses import dataclass

Vector = tuple[float, float, float]
Amount = str | float
"""The name of a parameter, or a constant."""


def _names(*amounts: Amount) -> tuple[str, ...]:
    return tuple(amount for amount in amounts if isinstance(amount, str))


@dataclass(frozen=True)
class Translate:
    """A shift along x, y and z."""

    amounts: tuple[Amount, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return _names(*self.amounts)


@dataclass(frozen=True)
class Hinge:
    """A turn about x, y or z (`axis` 0, 1 or 2)."""

    angle: Amount
    axis: int

    @property
    def variables(self) -> tuple[str, ...]:
        return _names(self.angle)


@dataclass(frozen=True)
class Quaternion:
    """A ball joint: x, y, z, w, normalised before use."""

    amounts: tuple[Amount, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return _names(*self.amounts)


@dataclass(frozen=True)
class ExpMap:
    """A ball joint: a rotation vector."""

    amounts: tuple[Amount, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return _names(*self.amounts)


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
