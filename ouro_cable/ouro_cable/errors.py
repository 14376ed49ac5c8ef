"""What can go wrong with a cable."""


class CableError(Exception):
    """The root of every error that this package raises on purpose."""


class SceneError(CableError):
    """A scene asks for something impossible or unknown. `key` is the path to the setting."""

    def __init__(self, key: str, reason: str) -> None:
        super().__init__(f"{key}: {reason}" if key else reason)
        self.key = key
        self.reason = reason


class BagError(CableError):
    """A bag is missing or damaged, or lacks what was asked of it."""


class SolveError(CableError):
    """The solver found no answer for a cable, at `time_s`."""

    def __init__(self, cable: str, time_s: float, reason: str) -> None:
        super().__init__(f"cable {cable!r} at {time_s:.3f} s: {reason}")
        self.cable = cable
        self.time_s = time_s


class OverstretchWarning(UserWarning):
    """Holders pulled an inextensible cable past its length."""
