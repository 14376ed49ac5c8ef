"""Reading settings from YAML or Python, with messages that name the key and the valid choices."""

import difflib
import math
import reprlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from ouro_cable.errors import SceneError
from ouro_cable.poses import Array

_Default = TypeVar("_Default")
REQUIRED: Any = object()
LARGEST = 1e12  # Of any number.
FARTHEST_M = 1e7


def shown(value: object) -> str:
    return reprlib.repr(value)


def unknown(what: str, name: object, valid: Collection[str]) -> str:
    """The reason to give for a name that is none of the valid ones."""
    close = difflib.get_close_matches(str(name), list(valid), n=1)
    hint = f" (did you mean {close[0]}?)" if close else ""
    listed = f"the choices are {', '.join(list(valid)[:40])}" if valid else "there are none"
    return f"unknown {what} {shown(name)}{hint}; {listed}"


def as_number(
    value: Any, key: str, low: float = -LARGEST, high: float = LARGEST, positive: bool = False
) -> float:
    """Text is accepted, because YAML 1.1 reads 1e-3 as text."""
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise SceneError(key, f"must be a finite number, not {shown(value)}")
    if positive and number <= 0:
        raise SceneError(key, f"must be above zero, not {number:g}")
    if not low <= number <= high:
        bound = f"at least {low:g}" if number < low else f"at most {high:g}"
        raise SceneError(key, f"must be {bound}, not {number:g}")
    return number


def as_array(value: Any, key: str, shape: tuple[int, ...], form: str) -> Array:
    """An array of finite numbers. A size of -1 in `shape` is free, and `form` describes it."""
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise SceneError(key, f"must be {form}, not {shown(value)}") from None
    if array.ndim != len(shape) or any(
        want not in (-1, size) for want, size in zip(shape, array.shape, strict=True)
    ):
        raise SceneError(key, f"must be {form}, not {shown(value)}")
    if not np.all(np.abs(array) <= LARGEST):
        raise SceneError(key, f"must hold only finite numbers, none beyond {LARGEST:g}")
    return array


def as_text(value: Any, key: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise SceneError(key, f"must be a name, not {shown(value)}")
    return str(value).strip()


def as_choice(value: Any, key: str, choices: Collection[str], what: str = "value") -> str:
    """One of the choices, in any letter case."""
    for choice in choices:
        if isinstance(value, str) and value.strip().lower() == choice.lower():
            return choice
    raise SceneError(key, unknown(what, value, choices))


def as_entries(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Each entry of a list, after its key."""
    if not isinstance(value, list | tuple):
        raise SceneError(key, f"must be a list, not {shown(value)}")
    return ((f"{key}[{index}]", entry) for index, entry in enumerate(value))


def as_mapping(value: Any, key: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise SceneError(key, f"must be a mapping of keys to values, not {shown(value)}")
    return value


class Fields:
    """A mapping of settings with a known set of keys. A value of None counts as left out."""

    def __init__(
        self, settings: Any, key: str, valid: Collection[str], refused: Mapping[str, str] = {}
    ) -> None:
        self.key = key
        self._values: dict[str, Any] = {}
        for written, value in as_mapping(settings, key).items():
            name = str(written).strip().lower()
            if name in refused:
                raise self.error(name, refused[name])
            if name not in valid:
                raise SceneError(key, unknown("key", written, valid))
            if name in self._values:
                raise self.error(name, "is given twice; keep one")
            if value is not None:
                self._values[name] = value

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def path(self, name: str) -> str:
        return f"{self.key}.{name}" if self.key else name

    def error(self, name: str, reason: str) -> SceneError:
        return SceneError(self.path(name), reason)

    def get(self, name: str, default: Any = REQUIRED) -> Any:
        if name not in self and default is REQUIRED:
            raise self.error(name, "is required")
        return self._values.get(name, default)

    def number(self, name: str, default: _Default = REQUIRED, **bounds: Any) -> float | _Default:
        if name not in self:
            return self.get(name, default)
        return as_number(self.get(name), self.path(name), **bounds)

    def count(self, name: str, default: int, low: int, high: int = 10**6) -> int:
        number = self.number(name, default, low=low, high=high)
        if number != int(number):
            raise self.error(name, f"must be a whole number, not {number:g}")
        return int(number)

    def vector(self, name: str, default: Any = REQUIRED) -> Array:
        return as_array(self.get(name, default), self.path(name), (3,), "three numbers")

    def text(self, name: str, default: Any = REQUIRED) -> str:
        return as_text(self.get(name, default), self.path(name))

    def choice(self, name: str, default: str, choices: Collection[str]) -> str:
        return as_choice(self.get(name, default), self.path(name), choices)

    def flag(self, name: str) -> bool:
        value = self.get(name, False)
        if not isinstance(value, bool | np.bool_):
            raise self.error(name, f"must be true or false, not {shown(value)}")
        return bool(value)

    def entries(self, name: str) -> Iterator[tuple[str, Any]]:
        return as_entries(self.get(name, []), self.path(name))

    def color(self, default: tuple[float, float, float]) -> tuple[float, float, float]:
        red, green, blue = self.vector("color", default).tolist()
        if not 0 <= min(red, green, blue) <= max(red, green, blue) <= 1:
            raise self.error("color", "must be linear red, green and blue, each from 0 to 1")
        return red, green, blue

    def quaternion(self) -> Array:
        key = self.path("quaternion")
        quaternion = as_array(self.get("quaternion", (0, 0, 0, 1)), key, (4,), "x, y, z and w")
        if np.linalg.norm(quaternion) < 1e-6:
            raise SceneError(key, "is zero; no rotation is [0, 0, 0, 1]")
        return quaternion / np.linalg.norm(quaternion)
