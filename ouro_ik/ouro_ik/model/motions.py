"""Joints as other programs describe them: turns about any axis and slides along any, in turn."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array, Flags
from ouro_ik.model.skeleton import Coordinate, Parameter
from ouro_ik.model.transforms import (
    Coupled,
    ExpMap,
    Formula,
    Hinge,
    Quaternion,
    Scale,
    Term,
    Transform,
    Translate,
)

X = np.array([1.0, 0.0, 0.0])
Y = np.array([0.0, 1.0, 0.0])
Z = np.array([0.0, 0.0, 1.0])
_ENDLESS = 20.0  # rad or m that stand in for an endless range


class AxisMotion(NamedTuple):
    """A turn about or slide along a unit `axis`; or a stretch by the three factors in `axis`."""

    kind: Literal["turn", "slide", "stretch"]
    axis: Array
    amount: Term = 1.0


def undoing(motions: Sequence[AxisMotion]) -> list[AxisMotion]:
    return [m._replace(axis=1 / m.axis if m.kind == "stretch" else -m.axis) for m in motions[::-1]]


def as_transforms(motions: Iterable[AxisMotion]) -> Iterator[Transform]:
    for kind, axis, amount in motions:
        if kind == "stretch":
            yield Scale(tuple(axis.tolist()))
        elif isinstance(amount, str | Coupled | Formula):
            yield from _moving(kind, axis, amount)
        elif amount and axis.any():
            yield (ExpMap if kind == "turn" else Translate)(tuple((amount * axis).tolist()))


def placed_at(position: Array, rotation: Array) -> Iterator[Transform]:
    if position.any():
        yield Translate(tuple(position.tolist()))
    if rotation[:3].any():
        yield Quaternion(tuple(rotation.tolist()))


def _moving(kind: str, axis: Array, amount: Term) -> Iterator[Transform]:
    """Yield a joint on x, y or z, in a frame that is turned to put that on `axis`."""
    nearest = int(np.argmax(axis))
    unit = np.eye(3)[nearest]
    aligned = np.append(np.cross(unit, axis), 1 + unit @ axis)
    yield from placed_at(np.zeros(3), aligned)
    if kind == "turn":
        yield Hinge(amount, nearest)
    else:
        yield Translate(tuple(amount if i == nearest else 0.0 for i in range(3)))
    yield from placed_at(np.zeros(3), rotations.conjugate(aligned))


def narrow_drivers(parameters: dict[str, Parameter], followers: Iterable[Coordinate]) -> None:
    """Cut each degree of freedom's range to where those coupled to it are within their own."""
    for amount, _, (lower, upper), *_ in followers:
        if isinstance(amount, Coupled):
            driver = amount.unwound()[0]
            parameters[driver] = _narrowed(parameters[driver], amount, lower, upper)


def _narrowed(driver: Parameter, follower: Coupled, lower: float, upper: float) -> Parameter:
    def is_allowed(values: Array) -> Flags:
        for curve in follower.unwound()[1]:
            values = curve(values)
        return (values >= lower - 1e-12) & (values <= upper + 1e-12)

    def edge(inside: float, end: float) -> float:
        outside = np.clip(end, inside - _ENDLESS, inside + _ENDLESS)
        for _ in range(4):  # Each round finds three more digits.
            grid = np.linspace(inside, outside, 1001)
            if (allowed := is_allowed(grid)).all():
                return end
            inside, outside = grid[np.argmin(allowed) - 1], grid[np.argmin(allowed)]
        return float(inside)

    least, most = np.clip(driver[1:], -_ENDLESS, _ENDLESS)
    starts = np.append(driver.value, np.linspace(least, most, 4001))
    starts = starts[is_allowed(starts)]
    if len(starts) == 0:
        return driver  # The two ranges disagree, and the driver's wins.
    start = float(starts[np.argmin(np.abs(starts - driver.value))])
    return Parameter(start, edge(start, driver.lower), edge(start, driver.upper))
