"""Several parts of a scene or harness file take these kinds of value."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from ouro_common.arrays import Array
from ouro_common.errors import SettingError, unknown
from ouro_common.schema import Schema, Vector, array, number, parse
from ouro_common.wording import quoted


def pick(what: str, name: str, choices: Collection[str], key: str = "") -> str:
    """Return the choice that a name means, in any letter case."""
    for choice in choices:
        if name.strip().lower() == choice.lower():
            return choice
    raise unknown(what, name, choices, key)


def shorthand(*keys: str) -> BeforeValidator:
    """Let a mapping be written as the value of its one key, or as a pair for its two."""

    def spell_out(value: Any) -> Any:
        if len(keys) == 1:
            return value if isinstance(value, Mapping) else {keys[0]: value}
        is_pair = isinstance(value, list | tuple) and len(value) == len(keys)
        return dict(zip(keys, value, strict=True)) if is_pair else value

    return BeforeValidator(spell_out)


def is_flat(value: Any) -> bool:
    """Say whether a value is a list of numbers, and not of rows."""
    return isinstance(value, list | tuple | np.ndarray) and len(value) > 0 and np.isscalar(value[0])


def check_unique(what: str, named: Iterable[tuple[str, str]]) -> None:
    """Refuse the second use of any name, given the key and the name of each entry."""
    seen = set()
    for key, name in named:
        if name in seen:
            raise SettingError(f"{key}.name", f"there is already a {what} named {name!r}")
        seen.add(name)


def printable(limit: int) -> AfterValidator:
    def check(name: str) -> str:
        if len(name) > limit or not name.isprintable():
            raise ValueError(f"must be up to {limit} printable characters, not {quoted(name)}")
        return name

    return AfterValidator(check)


def _unit(zero_reason: str) -> AfterValidator:
    def normalise(values: Array) -> Array:
        if np.linalg.norm(values) < 1e-6:
            raise ValueError(f"is zero; {zero_reason}")
        return values / np.linalg.norm(values)

    return AfterValidator(normalise)


def _color(channels: Array) -> tuple[float, ...]:
    if not 0 <= channels.min() <= channels.max() <= 1:
        raise ValueError("must be linear red, green and blue, each from 0 to 1")
    return tuple(channels.tolist())


def _on_or_off(value: Any) -> Any:
    is_switch = isinstance(value, bool | str)
    return ({} if parse(bool, value) else None) if is_switch else value


NonNegative = Annotated[float, number(0)]
Version = Annotated[int, number(1, whole=True)]
Points = Annotated[Array, array((-1, 3), "a list of [x, y, z]")]
Direction = Annotated[Vector, _unit("give a direction")]
Quaternion = Annotated[Array, array((4,), "x, y, z and w"), _unit("no rotation is [0, 0, 0, 1]")]
Color = Annotated[tuple[float, float, float], array((3,), "three numbers"), AfterValidator(_color)]
# Optional settings take their defaults with `true`, and are left out with `false`.
ON_OR_OFF = BeforeValidator(_on_or_off)


class PoseSettings(Schema):
    position: Vector | None = None
    quaternion: Quaternion | None = None
    rpy_deg: Vector | None = None
