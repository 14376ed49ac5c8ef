"""What the automatic calibration can find, and how it says so."""

import enum
from dataclasses import dataclass

from ouro_hardware.calibration import Calibration


class Kind(enum.StrEnum):
    IMU_TURNED = "imu_turned"
    IMU_UPSIDE_DOWN = "imu_upside_down"
    REVERSED = "reversed"
    SWAPPED = "swapped"
    HORN = "horn"
    CENTRES = "centres"
    DEAD = "dead"
    WEAK = "weak"
    UNCLEAR = "unclear"


ALL_SERVOS = "all servos"
_NEED_HANDS = (Kind.DEAD, Kind.WEAK, Kind.UNCLEAR)


@dataclass(frozen=True)
class Mistake:
    kind: Kind
    subject: str  # an IMU's frame, `ALL_SERVOS`, or joints with ", " between them
    text: str
    postponed: bool = False  # until another mistake has been repaired

    @property
    def correctable(self) -> bool:
        return self.kind not in _NEED_HANDS and not self.postponed


@dataclass(frozen=True)
class Diagnosis:
    """The mistakes that a calibration has left, and one that makes up for the correctable ones."""

    mistakes: list[Mistake]
    calibration: Calibration

    @property
    def is_clear(self) -> bool:
        return not self.subjects(Kind.UNCLEAR)

    def subjects(self, kind: Kind) -> list[str]:
        return [mistake.subject for mistake in self.mistakes if mistake.kind is kind]


class UnclearError(Exception):
    """The evidence fits no known mistake, or more than one."""

    def __init__(self, subject: str, text: str) -> None:
        super().__init__(text)
        self.mistake = Mistake(Kind.UNCLEAR, subject, text)


TRY_AGAIN = (
    "Lay the robot flat on its belly, on a firm and level desk, clear of cables, and let it be"
)
