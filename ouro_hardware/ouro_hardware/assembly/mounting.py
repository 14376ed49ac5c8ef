"""How each IMU's board lies on its link.

Gravity shows which side is up, and the gyro which axis lies along the joints'. That leaves front
and back, which the desk tells apart: a joint lifts the head freely, but can lower it only by
lifting the body.
"""

import math
from itertools import product

import numpy as np

from ouro_common.arrays import Array
from ouro_hardware.assembly import networks
from ouro_hardware.assembly.findings import TRY_AGAIN, Mistake, UnclearError
from ouro_hardware.assembly.routine import HEAD_PITCH, MEASURES, MID_PITCH
from ouro_hardware.assembly.wiring import plausibility
from ouro_hardware.calibration import IMU_COLUMNS, TURNS, Calibration, board_axes
from ouro_hardware.faults import FaultKind

_NAMES = {"imu_head": "The head IMU", "imu_mid": "The mid IMU"}
_LEVEL = math.cos(math.radians(50))  # A horn that is two teeth out raises the head by 34°.
_MAX_SKEW = math.radians(15)
_MIN_SWING = 2.5  # It is the variance about the joints' axis, over that about the other one.
_SURE_LOG_ODDS = math.log(20)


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


def find_half_turns(probes: Array) -> dict[str, int]:
    """Return 0 or 180 for each board, from probes in which its quarter turn is already undone.

    The mid IMU's is only the likelier: the poses, which tilt it far, then bear it out or not.
    """

    def odds(probes: Array) -> Array:
        return networks.evaluate("facing", networks.facing_inputs(probes)).mean(axis=0)

    head = odds(probes)[HEAD_PITCH]
    if abs(head) < _SURE_LOG_ODDS:
        raise UnclearError("imu_head", f"The head IMU could face either way. {TRY_AGAIN}.")
    probes = _mirrored(probes, HEAD_PITCH) if head > 0 else probes
    # With weak servos the two halves of the body look alike, and a mirrored mid IMU shows mainly
    # by the many swapped plugs that it would take to explain it.
    mid = (
        odds(probes)[MID_PITCH] + plausibility(_mirrored(probes, MID_PITCH)) - plausibility(probes)
    )
    return {"imu_head": 180 * int(head > 0), "imu_mid": 180 * int(mid > 0)}


def _mirrored(probes: Array, pitch: int) -> Array:
    return probes * np.where(np.arange(MEASURES) == pitch, -1, 1)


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
