"""What the automatic calibration can find, and how it says so."""

from dataclasses import dataclass

from ouro_hardware.calibration import Calibration
from ouro_hardware.faults import FaultKind

ALL_SERVOS = "all servos"
_NEED_HANDS = (FaultKind.DEAD, FaultKind.WEAK_SERVO, FaultKind.WEAK, FaultKind.UNCLEAR)


@dataclass(frozen=True)
class Mistake:
    """One finding.

    Attributes:
        subject: An IMU's frame, `ALL_SERVOS`, or joints with ", " between them.
        postponed: It is left until another mistake has been repaired.
    """

    kind: FaultKind
    subject: str
    text: str
    postponed: bool = False

    @property
    def correctable(self) -> bool:
        return self.kind not in _NEED_HANDS and not self.postponed

    @property
    def moves_centres(self) -> bool:
        """Whether its correction rests on how the body sags, which an unusual body can mimic."""
        return self.correctable and self.kind in (FaultKind.HORN, FaultKind.CENTRES)


@dataclass(frozen=True)
class AssemblyDiagnosis:
    """The mistakes that a calibration has left.

    Attributes:
        calibration: A calibration that makes up for every correctable one.
        rewired: The same, but with each servo's centre left as it was.
    """

    mistakes: list[Mistake]
    calibration: Calibration
    rewired: Calibration

    @property
    def is_clear(self) -> bool:
        return all(mistake.kind is not FaultKind.UNCLEAR for mistake in self.mistakes)


class UnclearError(Exception):
    """The evidence fits no known mistake, or more than one."""

    def __init__(self, subject: str, text: str) -> None:
        super().__init__(text)
        self.mistake = Mistake(FaultKind.UNCLEAR, subject, text)


TRY_AGAIN = (
    "Lay the robot flat on its belly, on a firm and level desk, clear of cables, and let it be"
)
