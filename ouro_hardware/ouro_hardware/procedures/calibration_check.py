"""Checks a calibration against the IMUs, with the robot lying on a level desk.

The IMUs give two angles: the tilt of the middle link, and the curl from there to the head. The
joints behind the middle show in neither, until they prop the body up. So each is tried in a pose
that stands on the tail, made only of joints that have passed already.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ouro_core.backend import HEAD_ACCEL, MID_ACCEL, Array
from ouro_description.body import JOINT_COUNT, JOINT_NAMES
from ouro_hardware.procedures.poser import Poser, bent

Angle = Literal["tilt", "curl"]

_SETTLE_SECONDS, _AVERAGE_SECONDS = 0.35, 0.5


@dataclass(frozen=True)
class _DirectionTest:
    """A joint that turns the right way leaves `angle` greater at +`size` than at -`size`."""

    joint: str
    angle: Angle
    size: float
    least_degrees: float
    bases: tuple[Array, ...] = (bent(),)


_DIRECTION_TESTS = (
    _DirectionTest("j8", "curl", 0.5, 12),
    _DirectionTest("j7", "curl", 0.5, 9),
    _DirectionTest("j6", "curl", 0.6, 5),
    _DirectionTest("j5", "curl", 0.6, 3),
    _DirectionTest("j4", "tilt", 0.5, 3),
    _DirectionTest("j3", "tilt", 0.5, 2.5, (bent(j4=-0.8, j5=0.5),)),
    _DirectionTest("j2", "tilt", 0.8, 2, (bent(j3=-0.8, j4=-0.4, j5=0.7),)),
    # Its link is short and the body sags, so it takes the mean of three poses.
    _DirectionTest(
        "j1",
        "tilt",
        1.0,
        1.0,
        (
            bent(j2=-1.0, j5=0.3),
            bent(j2=-0.9, j3=-0.15, j4=-0.15, j5=0.4),
            bent(j2=-1.1, j3=0.2, j4=-0.3, j5=0.4),
        ),
    ),
)


@dataclass(frozen=True)
class _CentreTest:
    """What a pose reads on sound simulated builds, in degrees, and the joints that affect it.

    Each tolerance is 3.5 standard deviations over 30 builds.
    """

    pose: Array
    angle: Angle
    expected: float
    tolerance: float
    suspects: str


_CENTRE_TESTS = (
    _CentreTest(bent(), "curl", -1, 7, "j4 to j8"),
    _CentreTest(bent(j8=0.6), "curl", 31, 10, "j5 to j8"),
    _CentreTest(bent(j1=-0.3, j2=-0.3, j3=-0.3, j5=0.5), "curl", 15, 12, "j2 to j8"),
    _CentreTest(bent(j1=-0.3, j2=-0.3, j3=-0.3, j5=0.5), "tilt", -17.5, 10, "j1 to j5"),
    _CentreTest(bent(j1=-0.6, j2=-0.5, j4=0.2, j5=0.3), "tilt", -6, 10, "j1 to j5"),
    _CentreTest(bent(j2=-0.6, j3=-0.6, j5=0.7), "tilt", -30.5, 11, "j1 to j5"),
)


@dataclass
class CheckResult:
    reversed: list[str] = field(default_factory=list)
    motionless: str | None = None  # the check ends there, since later poses need that joint
    off_centre: list[str] = field(default_factory=list)  # in words

    @property
    def passed(self) -> bool:
        return not (self.reversed or self.motionless or self.off_centre)

    def lines(self) -> list[str]:
        lines = [f"{joint} turns the wrong way." for joint in self.reversed]
        if self.motionless:
            lines.append(
                f"{self.motionless} hardly moved the body, so the check ended there. Check its "
                "plug, its horn and its centre, and that the robot lies free."
            )
        return lines + self.off_centre


def check(poser: Poser, progress: Callable[[str], object] = lambda _: None) -> CheckResult:
    """Starts and ends flat."""
    result, signs = CheckResult(), np.ones(JOINT_COUNT)
    for test in _DIRECTION_TESTS:
        progress(f"Checking the direction of {test.joint}...")
        response = np.mean([_response(poser, test, signs * base) for base in test.bases])
        if abs(response) < test.least_degrees:
            result.motionless = test.joint
            break
        if response < 0:
            result.reversed.append(test.joint)
            signs[JOINT_NAMES.index(test.joint)] = -1
    else:
        progress("Checking the centres...")
        result.off_centre = check_centres(poser, signs)
    poser.glide(bent())
    return result


def _response(poser: Poser, test: _DirectionTest, base: Array) -> float:
    def read(side: int) -> float:
        poser.glide(base)
        return _read(poser, base + bent(**{test.joint: side * test.size}))[test.angle]

    return read(+1) - read(-1)


def check_centres(poser: Poser, signs: Array) -> list[str]:
    """What seems off, in words. `signs` is -1 for each joint that is known to be reversed."""
    worst: dict[str, float] = {}
    for test in _CENTRE_TESTS:
        poser.glide(bent())
        error = _read(poser, signs * test.pose)[test.angle] - test.expected
        if abs(error) > test.tolerance:
            worst[test.suspects] = max(worst.get(test.suspects, 0.0), abs(error))
    return [
        f"A centre among {suspects} seems off: the body is {error:.0f}° from where it should be."
        for suspects, error in worst.items()
    ]


def _read(poser: Poser, pose: Array) -> dict[Angle, float]:
    poser.glide(pose)
    poser.hold(_SETTLE_SECONDS)
    reading = np.mean([sample.reading for sample in poser.hold(_AVERAGE_SECONDS)], axis=0)
    mid, head = (math.degrees(math.atan2(*reading[imu][::2])) for imu in (MID_ACCEL, HEAD_ACCEL))
    return {"tilt": mid, "curl": math.remainder(head - mid, 360)}
