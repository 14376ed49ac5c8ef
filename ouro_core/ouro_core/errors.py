"""The root exception, for mistakes that the user can mend."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

_Choice = TypeVar("_Choice")


class OuroError(ValueError):
    """Its message names the cause and the next step."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> OuroError:
    return OuroError(f"unknown {kind} {name!r}. Choose from: {', '.join(valid)}.")


def choose(kind: str, name: str, choices: Mapping[str, _Choice]) -> _Choice:
    if not isinstance(name, str) or name not in choices:
        raise unknown(kind, name, choices)
    return choices[name]
