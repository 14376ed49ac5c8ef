"""These are the errors and the warning that a replay can give."""

from ouro_common.errors import OuroError, SettingError

CableError = OuroError
SceneError = SettingError


class SolveError(OuroError):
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
