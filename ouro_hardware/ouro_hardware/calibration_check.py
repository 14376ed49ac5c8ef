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
from ouro_hardware.session import Session, bent

Angle = Literal["tilt", "curl"]

_SETTLE_SECONDS, _AVERAGE_SECONDS = 0.35, 0.5


@dataclass(frozen=True)
class _Swing:
    """A joint that turns the right way leaves `angle` greater at +`size` than at -`size`."""

    joint: str
    angle: Angle
    size: float
    least_degrees: float
    bases: tuple[Array, ...] = (bent(),)


_SWINGS = (
    _Swing("j8", "curl", 0.5, 12),
    _Swing("j7", "curl", 0.5, 9),
    _Swing("j6", "curl", 0.6, 5),
    _Swing("j5", "curl", 0.6, 3),
    _Swing("j4", "tilt", 0.5, 3),
    _Swing("j3", "tilt", 0.5, 2.5, (bent(j4=-0.8, j5=0.5),)),
    _Swing("j2", "tilt", 0.8, 2, (bent(j3=-0.8, j4=-0.4, j5=0.7),)),
    # Its link is short and the body sags, so it takes the mean of three poses.
    _Swing(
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
class _Gauge:
    """What a pose reads on sound simulated builds, in degrees, and the joints that it shows.

    Each tolerance is 3.5 standard deviations over 30 builds.
    """

    pose: Array
    angle: Angle
    expected: float
    tolerance: float
    suspects: str


_GAUGES = (
    _Gauge(bent(), "curl", -1, 7, "j4 to j8"),
    _Gauge(bent(j8=0.6), "curl", 31, 10, "j5 to j8"),
    _Gauge(bent(j1=-0.3, j2=-0.3, j3=-0.3, j5=0.5), "curl", 15, 12, "j2 to j8"),
    _Gauge(bent(j1=-0.3, j2=-0.3, j3=-0.3, j5=0.5), "tilt", -17.5, 10, "j1 to j5"),
    _Gauge(bent(j1=-0.6, j2=-0.5, j4=0.2, j5=0.3), "tilt", -6, 10, "j1 to j5"),
    _Gauge(bent(j2=-0.6, j3=-0.6, j5=0.7), "tilt", -30.5, 11, "j1 to j5"),
)


@dataclass
class Findings:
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


def check(session: Session, progress: Callable[[str], object] = lambda _: None) -> Findings:
    """Starts and ends flat."""
    findings, signs = Findings(), np.ones(JOINT_COUNT)
    for swing in _SWINGS:
        progress(f"Checking the direction of {swing.joint}...")
        response = np.mean([_respond(session, swing, signs * base) for base in swing.bases])
        if abs(response) < swing.least_degrees:
            findings.motionless = swing.joint
            break
        if response < 0:
            findings.reversed.append(swing.joint)
            signs[JOINT_NAMES.index(swing.joint)] = -1
    else:
        progress("Checking the centres...")
        findings.off_centre = check_centres(session, signs)
    session.glide(bent())
    return findings


def _respond(session: Session, swing: _Swing, base: Array) -> float:
    def read(side: int) -> float:
        session.glide(base)
        return _read(session, base + bent(**{swing.joint: side * swing.size}))[swing.angle]

    return read(+1) - read(-1)


def check_centres(session: Session, signs: Array) -> list[str]:
    """What seems off, in words. `signs` is -1 for each joint that is known to be reversed."""
    worst: dict[str, float] = {}
    for gauge in _GAUGES:
        session.glide(bent())
        error = _read(session, signs * gauge.pose)[gauge.angle] - gauge.expected
        if abs(error) > gauge.tolerance:
            worst[gauge.suspects] = max(worst.get(gauge.suspects, 0.0), abs(error))
    return [
        f"A centre among {suspects} seems off: the body is {error:.0f}° from where it should be."
        for suspects, error in worst.items()
    ]


def _read(session: Session, pose: Array) -> dict[Angle, float]:
    session.glide(pose)
    session.hold(_SETTLE_SECONDS)
    reading = np.mean([sample.reading for sample in session.hold(_AVERAGE_SECONDS)], axis=0)
    mid, head = (math.degrees(math.atan2(*reading[imu][::2])) for imu in (MID_ACCEL, HEAD_ACCEL))
    return {"tilt": mid, "curl": math.remainder(head - mid, 360)}
