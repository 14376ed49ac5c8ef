"""How each IMU's board lies on its link.

Gravity shows which side is up, and the gyro which axis lies along the joints'. Front and back are
found with the wiring.
"""

import math
from itertools import product

import numpy as np

from ouro_common.arrays import Array
from ouro_hardware.calibration import IMU_COLUMNS, TURNS, Calibration, board_axes
from ouro_hardware.faults import FaultKind
from ouro_report.assembly.findings import TRY_AGAIN, Mistake, UnclearError

_NAMES = {"imu_head": "The head IMU", "imu_mid": "The mid IMU"}
_LEVEL = math.cos(math.radians(50))  # A horn that is two teeth out raises the head by 34°.
_MAX_SKEW = math.radians(15)
_MIN_SWING = 2.5  # It is the variance about the joints' axis, over that about the other one.


def find_undersides(resting: Array) -> dict[str, bool]:
    """Find which boards are upside down, from the mean reading of a robot at rest."""
    ups = {imu: resting[accel] for imu, (accel, _) in IMU_COLUMNS.items()}
    for imu, up in ups.items():
        if abs(up[2]) <= _LEVEL * np.linalg.norm(up):
            raise UnclearError(
                imu,
                f"{_NAMES[imu]} is not level. {TRY_AGAIN}. The board must lie flat on its link.",
            )
    if all(up[2] < 0 for up in ups.values()):
        raise UnclearError(
            ", ".join(ups),
            "Both IMUs are upside down, or the robot lies on its back. Turn it battery side up; if "
            "it is, set both of imu_upside_down to true in a calibration, and run this with that.",
        )
    return {imu: bool(up[2] < 0) for imu, up in ups.items()}


def find_quarter_turns(readings: Array) -> dict[str, int]:
    """Return 0 or 90 for each upright board, since every joint turns about the body's y."""
    turns = {}
    for imu, (_, gyro) in IMU_COLUMNS.items():
        variances, axes = np.linalg.eigh(np.cov(readings[:, gyro][:, :2], rowvar=False))
        if variances[1] <= _MIN_SWING * variances[0]:
            raise UnclearError(
                imu,
                f"{_NAMES[imu]} hardly turned with the joints. Check that its board is fixed, "
                "and that the servos are plugged in and have their horns on.",
            )
        skew = math.atan2(*np.abs(axes[:, 1]))
        if _MAX_SKEW < skew < math.pi / 2 - _MAX_SKEW:
            raise UnclearError(
                imu,
                f"{_NAMES[imu]} seems to lie {math.degrees(min(skew, math.pi / 2 - skew)):.0f}° "
                "askew. Fix its board square to the link.",
            )
        turns[imu] = 90 if skew > math.pi / 4 else 0
    return turns


def remounted(calibration: Calibration, found: Calibration) -> Calibration:
    """Put the turns of `found`, which was measured through `calibration`, on top of its own."""
    turns, undersides = {}, {}
    for imu in IMU_COLUMNS:
        axes = found.imu_axes(imu) @ calibration.imu_axes(imu)
        turns[imu], undersides[imu] = next(
            lie for lie in product(TURNS, (False, True)) if (board_axes(*lie) == axes).all()
        )
    return calibration.changed(imu_turn_deg=turns, imu_upside_down=undersides)


def mounting_mistakes(before: Calibration, after: Calibration) -> list[Mistake]:
    mistakes = []
    for imu, name in _NAMES.items():
        turn, was = after.imu_turn_deg[imu], before.imu_turn_deg[imu]
        if after.imu_upside_down[imu] != before.imu_upside_down[imu]:
            lie = "upside down" if after.imu_upside_down[imu] else "no longer upside down"
            mistakes.append(Mistake(FaultKind.IMU_UPSIDE_DOWN, imu, f"{name} is {lie}."))
        if turn != was:
            instead = f", not by the calibration's {was}°" if was else ""
            text = f"{name} is turned by {turn}° about its z axis{instead}."
            mistakes.append(Mistake(FaultKind.IMU_TURNED, imu, text))
    return mistakes
