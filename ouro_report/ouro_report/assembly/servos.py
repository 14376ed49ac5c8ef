"""Each servo's centre and strength, from how the body stands, sags and draws current."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.messages import warn
from ouro_common.terminal import progress
from ouro_common.wording import listing
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.profile import RobotProfile
from ouro_core.stop_rules import CURRENT_WINDOW, current_limit
from ouro_description.body import JOINT_COUNT, JOINT_NAMES
from ouro_hardware.calibration import CENTRE_RANGE, TOOTH, US_PER_RADIAN, Calibration
from ouro_hardware.faults import Fault, FaultKind
from ouro_hardware.procedures.routines import RoutineRecording, posing
from ouro_report.assembly.findings import (
    ALL_SERVOS,
    TRY_AGAIN,
    Mistake,
    UnclearError,
    unclear_wiring,
)
from ouro_report.assembly.wiring import rehearse_probes
from ouro_report.fit.comparison import Comparison
from ouro_report.fit.estimation import Unknowns, estimate
from ouro_report.fit.excerpts import Excerpt, routine_excerpts, unrecorded
from ouro_report.fit.guess import DELAY, MISWIRINGS, OFFSET, SIZE, STRENGTH, Guess, spreads_of
from ouro_report.fit.smoothing import moving_mean
from ouro_report.fit.twin import only_fitted, unfitted, with_horns
from ouro_sim.world import REALISTIC

_ANY_BODIES = 256
_TRIED_DELAYS = np.geomspace(0.025, 0.25, 8)
_TRIED_STRENGTHS = np.geomspace(1.15, 0.35, 8)
_WIN_RATIO = 1.1
# Of `CHANNELS`, how a robot stands and what it draws are trusted more than how it sways.
_TRUST = np.array([0.1, 0.1, 0.5, 0.1, 0.5, 0.1, 1.5])
_EXCERPT_SECONDS = 4.8
# A new robot's offsets and strengths may lie anywhere in these ranges, and its delay in these.
_ANY_OFFSET = (-math.radians(14), math.radians(14))
_ANY_STRENGTH = (0.45, 1.25)
_ANY_DELAY = (0.01, 0.09)
_STRAINED_SHARE = 0.8  # Poses that would draw this share of the current limit get rests.
_MAX_ERROR = 0.13  # The end servos' strengths miss by this share, where the fit fears far more.
_MIN_AGREEMENT = 0.5
_USUAL_OFFSET = math.radians(4)  # A sound build may have this much.
# Beside no horn, one and two: above this RMS of the other offsets, they are all called off.
_USUAL_SPREADS = np.radians([4.5, 3.9, 2.9])
_MIN_HORNS = np.radians([10.5, *[8.5] * (JOINT_COUNT - 1)])
_MIN_HORN_AMONG_OTHERS = math.radians(14)
_SURE_DEVIATIONS = 1.5
_DOUBTFUL_TAIL_OFFSET = math.radians(6)
# The fit's own deviations leave these out.
_OFFSET_MODEL_ERROR = math.radians(0.5)
_STRENGTH_MODEL_ERROR = 0.05
# These are shares of the nominal stall torque.
_LEAST_SOUND = 0.7
_WEAK = 0.635
_ALL_WEAK = 0.6
_STRONGER_SERVOS = 6  # The mean of so many is 1.04 ± 0.06 in a sound robot.
_SHARED_STRENGTHS = (0.0, 0.83, 0.93), (0.0, 0.74, 1.0)  # That mean gives the factor on all servos.


@dataclass(frozen=True)
class ServoEstimates:
    """What the poses show of each joint.

    Attributes:
        offset: Radians too far toward the back.
        strength: A share of the nominal stall torque.
        rivals: Swaps and reversals that fit about as well or better, the best first, each with
            its misfit as a share of that without it.
    """

    offset: Array
    offset_deviation: Array
    strength: Array
    strength_deviation: Array
    dead: Flags
    rivals: dict[Fault, float]

    @property
    def is_miswired(self) -> bool:
        return min(self.rivals.values(), default=1.0) < 1 / _WIN_RATIO

    @property
    def profile(self) -> RobotProfile:
        """The strengths of the servos that move, which is what a profile keeps of this."""
        strengths = self.strength.clip(0.05, 5)
        strength, spread = (
            np.where(self.dead, np.array(None), each.round(3)).tolist()
            for each in (strengths, np.minimum(self.strength_deviation, _MAX_ERROR * strengths))
        )
        return RobotProfile.parse({"strength": strength, "uncertainty": {"strength": spread}})


class ServoFitter:
    """Fits a profile's body to routines. What was fitted before may be stale, and is ignored."""

    def __init__(self, profile: RobotProfile, threads: int | None = None) -> None:
        self._ranges = ranges = unfitted(profile).ranges()
        self._wide = replace(ranges, offset=_ANY_OFFSET, stall=_ANY_STRENGTH)
        self.comparison = Comparison(REALISTIC, threads, ranges.design)

    @cached_property
    def rehearsed(self) -> Array:
        """The probes of bodies that are rightly wired, and otherwise as faulty as any may be."""
        random, usual = np.random.default_rng(0), Guess.middle_of(self._ranges)
        vectors = usual.vector + spreads_of(self._wide) * random.normal(size=(_ANY_BODIES, SIZE))
        vectors[:, DELAY] = random.uniform(*_ANY_DELAY, _ANY_BODIES)
        # Half of them have weak servos, and any one servo may have lost half of what is left.
        halvings = random.random((_ANY_BODIES, 1 + JOINT_COUNT)) < [0.5, *[0.15] * JOINT_COUNT]
        vectors[:, STRENGTH] -= math.log(2) * (halvings[:, :1] * 1.0 + halvings[:, 1:])
        return rehearse_probes(self.comparison, list(map(Guess, vectors)))

    def needs_rests(self, probes: RoutineRecording) -> bool:
        """Tell whether a robot that did these probes would near the current limit in the poses."""
        rough = self._roughly(routine_excerpts(probes), ())
        (fit,) = self.comparison.fit([rough], [unrecorded(posing())])
        window = round(CURRENT_WINDOW / TELEMETRY_PERIOD)
        peak = moving_mean(fit.replays[0].simulated[:, -1], window).max()
        return bool(peak > _STRAINED_SHARE * current_limit(self._ranges.design))

    def fit(self, recordings: list[RoutineRecording], dead: Sequence[int] = ()) -> ServoEstimates:
        """Fit recordings that end with the poses. Raise UnclearError unless MuJoCo agrees."""
        cuts = [routine_excerpts(each, _EXCERPT_SECONDS) for each in recordings]
        poses, everything = cuts[-1], [*chain(*cuts)]
        guess, unknowns = self._roughly(poses, dead), Unknowns.all(self._wide)
        middle = self._usual(dead).changed(guess.delay, strength=guess.strength)
        for number, excerpts in enumerate((poses, everything, everything), 1):
            with progress(f"Fitting, round {number}") as show:
                found = estimate(self.comparison, middle, unknowns, excerpts, show, guess, _TRUST)
            guess = found.guess
            # The tail's centre is the slowest to settle, which matters only if it seems to be off.
            if number > 1 and abs(guess.values[OFFSET][0]) < _DOUBTFUL_TAIL_OFFSET:
                break
        if not self.comparison.judge.fit([guess], poses)[0].agreement >= _MIN_AGREEMENT:
            raise UnclearError(
                "body",
                "No known mistake explains how it moved. Look for a loose horn, or a joint that "
                f"binds. {TRY_AGAIN}.",
            )
        suspects = [fault for fault in MISWIRINGS if not {*fault.joints} <= {*dead}]
        own, *others = self.comparison.fit([guess, *map(guess.also, suspects)], poses)
        others.sort(key=lambda fit: fit.misfit)
        ratios = {fit.guess.faults[-1]: fit.misfit / own.misfit for fit in others}
        values, spreads = guess.values, found.spreads
        return ServoEstimates(
            values[OFFSET],
            np.hypot(spreads[OFFSET], _OFFSET_MODEL_ERROR),
            values[STRENGTH],
            values[STRENGTH] * np.hypot(spreads[STRENGTH], _STRENGTH_MODEL_ERROR),
            np.isin(np.arange(JOINT_COUNT), dead),
            {fault: ratio for fault, ratio in ratios.items() if ratio < _WIN_RATIO},
        )

    def _roughly(self, excerpts: list[Excerpt], dead: Sequence[int]) -> Guess:
        """Try delays, weak servos and horns that are off, which lie beyond the fit's steps."""
        guess = self._usual(dead)
        for name, values in (("delay", _TRIED_DELAYS), ("strength", _TRIED_STRENGTHS)):
            fits = self.comparison.fit([guess.changed(**{name: each}) for each in values], excerpts)
            guess = min(fits, key=lambda fit: fit.misfit).guess
        return with_horns(self.comparison, guess, excerpts)

    def _usual(self, dead: Sequence[int]) -> Guess:
        faults = tuple(Fault(FaultKind.DEAD, (joint,)) for joint in dead)
        return replace(Guess.middle_of(self._ranges), faults=faults)


def measure_strength(profile: RobotProfile, poses: RoutineRecording) -> RobotProfile:
    """Return a calibrated robot's strengths, or nothing, with a warning, if they are unclear."""
    try:
        found = ServoFitter(profile).fit([poses])
        if found.is_miswired:
            raise unclear_wiring(next(iter(found.rivals)).joints)
    except UnclearError as unclear:
        warn(f"The strength is not measured. Run `ouro calibrate --auto`. {unclear}")
        return RobotProfile()
    old, new = np.array(profile.strength, float), found.strength
    is_alike = (np.abs(old - new) < 2 * found.strength_deviation).all()
    if is_alike and abs(old.mean() / new.mean() - 1) < _STRENGTH_MODEL_ERROR:
        return only_fitted(profile)  # A calibration or a fit measures closer than a few poses.
    return found.profile


def strength_mistakes(servos: ServoEstimates) -> list[Mistake]:
    mistakes = []
    typical = float(np.median(servos.strength[~servos.dead]))
    if typical < _ALL_WEAK:
        text = (
            f"All servos are weak, with about {typical:.0%} of the usual strength. Check the 5 V "
            "regulator, and that the robot's profile has its kind of servo and its masses."
        )
        mistakes.append(Mistake(FaultKind.WEAK, ALL_SERVOS, text))
    # What all servos lack, as on a sagging rail or under a heavy body, is the fault of none alone.
    stronger = np.sort(servos.strength[~servos.dead])[-_STRONGER_SERVOS:].mean()
    shared = np.interp(stronger, *_SHARED_STRENGTHS)
    highest = servos.strength + servos.strength_deviation
    for joint, (name, strength) in enumerate(zip(JOINT_NAMES, servos.strength, strict=True)):
        if servos.dead[joint]:
            text = f"{name} does not move. Check its plug and its horn, or replace the servo."
            mistakes.append(Mistake(FaultKind.DEAD, name, text))
        elif max(strength / _WEAK, highest[joint] / _LEAST_SOUND) < shared:
            text = (
                f"{name} is weak, with about {strength:.0%} of the usual strength. Check that the "
                "joint turns freely, or replace the servo."
            )
            mistakes.append(Mistake(FaultKind.WEAK_SERVO, name, text))
    return mistakes


def centre_mistakes(servos: ServoEstimates) -> tuple[list[Mistake], Array]:
    """Return the centring mistakes, and each joint's correction in radians.

    Where nothing is surely wrong, nothing is changed: a centre that was set by eye is better than
    the estimate.
    """
    offset = np.where(servos.dead, 0.0, servos.offset)
    size = np.abs(offset)
    surely_off = size - _SURE_DEVIATIONS * servos.offset_deviation > _USUAL_OFFSET
    horns = surely_off & (size > _MIN_HORNS)
    others = size[1:][~horns[1:]]
    is_spread = (
        horns.sum() >= len(_USUAL_SPREADS)
        or np.count_nonzero(surely_off & ~horns) > 1
        or np.mean(others**2) > _USUAL_SPREADS[horns.sum()] ** 2
    )
    if is_spread:
        horns &= size > _MIN_HORN_AMONG_OTHERS
    # The tail's short link hardly shows, so its centre moves only on clear evidence.
    centres = is_spread & ~horns & ~servos.dead & np.r_[surely_off[0], [True] * (JOINT_COUNT - 1)]
    mistakes = [_horn(JOINT_NAMES[joint], offset[joint]) for joint in np.flatnonzero(horns)]
    if is_spread:
        joints = np.flatnonzero(centres)
        sizes = listing(
            [f"{JOINT_NAMES[j]} by {math.degrees(offset[j]):+.0f}°" for j in joints], JOINT_COUNT
        )
        text = f"The centres are off (+ is toward the back): {sizes}."
        mistakes.append(Mistake(FaultKind.CENTRES, ", ".join(JOINT_NAMES[j] for j in joints), text))
    else:
        # Among sound centres a horn is off by whole teeth, give or take a sound joint's offset.
        teeth, usual = TOOTH * np.rint(offset / TOOTH), _USUAL_OFFSET**2 / 3
        offset = teeth + (offset - teeth) * usual / (usual + servos.offset_deviation**2)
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
