"""What can go wrong with a cable."""

from collections.abc import Iterator
from contextlib import contextmanager

from ouro_common.errors import OuroError, SettingError


class CableError(OuroError):
    """The root of every error that this package raises on purpose."""


class SceneError(CableError, SettingError):
    """A scene asks for something impossible or unknown.

    Args:
        key: The path to the setting, such as `cables[0].radius_m`.
        reason: What is wrong with it, and what to give instead.
        source: The file that it is in, if any.
    """

    def __init__(self, key: str, reason: str, source: object = "") -> None:
        super().__init__(key, reason)
        self.source = source

    def __str__(self) -> str:
        return ": ".join(filter(None, (str(self.source), self.key, self.reason)))


class SolveError(CableError):
    """The solver found no answer for a cable.

    Args:
        cable: The cable's name.
        time_s: When in the cycle, in seconds.
        reason: What went wrong, and what to try.
    """

    def __init__(self, cable: str, time_s: float, reason: str) -> None:
        super().__init__(f"cable {cable!r} at {time_s:.3f} s: {reason}")
        self.cable = cable
        self.time_s = time_s


class OverstretchWarning(UserWarning):
    """Holders pulled an inextensible cable past its length, or it snapped taut."""


@contextmanager
def scene_errors(source: object = "") -> Iterator[None]:
    """Turns a bad setting or file into a `SceneError` that names `source`. Also a decorator."""
    try:
        yield
    except SettingError as error:
        named = source or getattr(error, "source", "")
        raise SceneError(error.key, error.reason, named) from None
