"""What the automatic calibration can find, and how it says so."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field

from ouro_common.messages import warn
from ouro_common.wording import listing
from ouro_core.profile import RobotProfile
from ouro_description.body import JOINT_NAMES
from ouro_hardware.calibration import Calibration
from ouro_hardware.faults import FaultKind

ALL_SERVOS = "all servos"
_LOW_STRENGTH = 0.8  # The mean of eight sound servos is three standard deviations above this.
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
        measured: The servos' strengths, unless the routines could not be judged.
    """

    mistakes: list[Mistake]
    calibration: Calibration
    rewired: Calibration
    measured: RobotProfile = field(default_factory=RobotProfile)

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


def unclear_wiring(joints: Iterable[int]) -> UnclearError:
    names = sorted({JOINT_NAMES[joint] for joint in joints} or JOINT_NAMES)
    return UnclearError(
        ", ".join(names),
        f"The motion does not show which output drives {listing(names)}, or which way. Check the "
        f"plugs and horns there. {TRY_AGAIN}. `ouro calibrate` with no option goes by eye.",
    )


def tell_strength(measured: RobotProfile) -> str:
    """Describe the servos' strength, if it is known, and warn of what a low one costs."""
    if not (known := [each for each in measured.strength or () if each]):
        return ""
    if (mean := statistics.mean(known)) < _LOW_STRENGTH:
        warn(
            f"The servos have only {mean:.0%} of their rated strength, so the same work takes "
            f"about {1 / mean:.1f} times the current, and may trip the current limit. Check the "
            "5 V regulator, and score a policy with this robot's profile before you run it."
        )
    return f"{mean:.0%} of the rated torque, and {min(known):.0%} at the weakest"
