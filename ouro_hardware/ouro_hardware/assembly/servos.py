"""Each servo's centre and strength, from how the body stands, sags and draws current."""

import math
from dataclasses import dataclass

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.wording import listing
from ouro_description.body import JOINT_COUNT, JOINT_NAMES
from ouro_hardware.assembly import networks
from ouro_hardware.assembly.findings import ALL_SERVOS, TRY_AGAIN, Mistake, UnclearError
from ouro_hardware.calibration import CENTRE_RANGE, TOOTH, US_PER_RADIAN, Calibration
from ouro_hardware.faults import FaultKind

# These limit the RMS difference between the pitches that are measured and those expected.
_MAX_MISFIT = math.radians(6)
_MAX_MISFIT_IN_DOUBT = math.radians(4)
_STRAINED_LOG_ODDS = math.log(0.25)  # The bar is low, since rests cost only time.
_USUAL_OFFSET = math.radians(4)  # A sound build may have this much.
# Beside no horn, one and two: above this RMS of the other offsets, they are all called off.
_USUAL_SPREADS = np.radians([4.5, 3.9, 2.9])
_MIN_HORN = math.radians(8.5)
_MIN_HORN_AMONG_OTHERS = math.radians(14)
_SURE_DEVIATIONS = 2.0
_MODEL_ERROR = math.radians(1)  # The network's own deviations leave this out.
# These are shares of the nominal stall torque, of which a sound servo has 0.7 or more.
_WEAK = 0.635
_ALL_WEAK = 0.66
_WEAK_AMONG_WEAK = 0.64  # This one is a share of the other servos' strength.


@dataclass(frozen=True)
class ServoEstimates:
    """What the poses show of each joint.

    Attributes:
        offset: Radians too far toward the back.
        strength: A share of the nominal stall torque.
    """

    offset: Array
    offset_deviation: Array
    strength: Array
    dead: Flags
    misfit: float


def needs_rests(probes: Array) -> bool:
    return networks.evaluate("strain", networks.strain_inputs(probes))[0] > _STRAINED_LOG_ODDS


def estimate_servos(probes: Array, poses: Array, with_rests: bool) -> ServoEstimates:
    rested = np.array(float(with_rests))
    outputs = networks.evaluate("servos", networks.servos_inputs(probes, poses, rested))
    offset, strength, deviation, _, dead_odds = outputs.reshape(-1, JOINT_COUNT)
    offset, log_strength = networks.OFFSET_UNIT * offset, networks.STRENGTH_UNIT * strength
    dead = dead_odds > 0
    concluded = networks.pitches_inputs(offset, log_strength, dead, rested)
    expected = networks.evaluate("pitches", concluded)
    errors = poses[:, :2] - expected.reshape(-1, 2)
    misfit = float(np.sqrt(errors.var(axis=0).mean()))  # An IMU's own tilt drops out.
    deviation = np.hypot(networks.OFFSET_UNIT * np.exp(deviation), _MODEL_ERROR)
    return ServoEstimates(offset, deviation, np.exp(log_strength), dead, misfit)


def require_fit(servos: ServoEstimates, in_doubt: bool) -> None:
    """Raise UnclearError unless all that was concluded accounts for the poses."""
    if not servos.misfit <= (_MAX_MISFIT_IN_DOUBT if in_doubt else _MAX_MISFIT):
        raise UnclearError(
            "body",
            f"No known mistake explains how it moved: it stood {math.degrees(servos.misfit):.0f}° "
            f"from what was expected. Look for a loose horn, or a joint that binds. {TRY_AGAIN}.",
        )


def strength_mistakes(servos: ServoEstimates) -> list[Mistake]:
    mistakes = []
    typical = float(np.median(servos.strength[~servos.dead]))
    if typical < _ALL_WEAK:
        text = (
            f"All servos are weak, with about {typical:.0%} of the usual strength. Check the 5 V "
            "regulator, the kind of servo, and that the robot weighs about 350 g."
        )
        mistakes.append(Mistake(FaultKind.WEAK, ALL_SERVOS, text))
    least = _WEAK_AMONG_WEAK * typical if mistakes else _WEAK
    for name, strength, dead in zip(JOINT_NAMES, servos.strength, servos.dead, strict=True):
        if dead:
            text = f"{name} does not move. Check its plug and its horn, or replace the servo."
            mistakes.append(Mistake(FaultKind.DEAD, name, text))
        elif strength < least:
            text = (
                f"{name} is weak, with about {strength:.0%} of the usual strength. Check that the "
                "joint turns freely, or replace the servo."
            )
            mistakes.append(Mistake(FaultKind.WEAK_SERVO, name, text))
    return mistakes


def centre_mistakes(
    servos: ServoEstimates, doubtful: tuple[int, ...] = ()
) -> tuple[list[Mistake], Array]:
    """Return the centring mistakes, and each joint's correction in radians.

    Where nothing is surely wrong, nothing is changed: a centre that was set by eye is better than
    the estimate.
    """
    unknown = servos.dead | np.isin(np.arange(JOINT_COUNT), doubtful)
    offset = np.where(unknown, 0.0, servos.offset)
    size = np.abs(offset)
    surely_off = size - _SURE_DEVIATIONS * servos.offset_deviation > _USUAL_OFFSET
    horns = surely_off & (size > _MIN_HORN)
    others = size[1:][~horns[1:]]
    is_spread = (
        horns.sum() >= len(_USUAL_SPREADS)
        or np.count_nonzero(surely_off & ~horns) > 1
        or np.mean(others**2) > _USUAL_SPREADS[horns.sum()] ** 2
    )
    if is_spread:
        horns &= size > _MIN_HORN_AMONG_OTHERS
    # The tail's short link hardly shows, so its centre moves only on clear evidence.
    centres = is_spread & ~horns & ~unknown & np.r_[surely_off[0], [True] * (JOINT_COUNT - 1)]
    mistakes = [_horn(JOINT_NAMES[joint], offset[joint]) for joint in np.flatnonzero(horns)]
    if is_spread:
        joints = np.flatnonzero(centres)
        sizes = listing(
            [f"{JOINT_NAMES[j]} by {math.degrees(offset[j]):+.0f}°" for j in joints], JOINT_COUNT
        )
        text = f"The centres are off (+ is toward the back): {sizes}."
        mistakes.append(Mistake(FaultKind.CENTRES, ", ".join(JOINT_NAMES[j] for j in joints), text))
    return mistakes, np.where(horns | centres, offset, 0.0)


def _horn(name: str, offset: float) -> Mistake:
    teeth = "one tooth" if abs(offset) < 1.5 * TOOTH else "two teeth"
    text = (
        f"{name} stands {abs(math.degrees(offset)):.0f}° too far toward the "
        f"{'back' if offset > 0 else 'belly'}, so its horn is probably {teeth} out."
    )
    return Mistake(FaultKind.HORN, name, text)


def recentred(calibration: Calibration, offset: Array) -> Calibration:
    centres = calibration.centre_us - np.rint(US_PER_RADIAN * offset * calibration.sign)
    for name, centre in zip(JOINT_NAMES, centres, strict=True):
        if not CENTRE_RANGE[0] <= centre <= CENTRE_RANGE[1]:
            raise UnclearError(name, f"{name} seems too far off centre to correct. Refit its horn.")
    return calibration.changed(centre_us=centres.tolist())
