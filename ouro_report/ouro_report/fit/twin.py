"""From a recorded run to the profile of its robot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from ouro_bag.robot.run import RecordedRun
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_common.wording import listing
from ouro_core.profile import MAX_LATENCY, BuildRanges, RobotProfile
from ouro_description.body import JOINT_COUNT
from ouro_report.fit import guess as places
from ouro_report.fit.comparison import Comparison, Fit
from ouro_report.fit.estimation import GuessEstimate, Unknowns, estimate
from ouro_report.fit.excerpts import Excerpt
from ouro_report.fit.guess import HORNS, IS_LOGARITHM, Guess, limits_of, spreads_of
from ouro_report.fit.surroundings import grounded, on_each_ground

EXCERPTS = 10
EXCERPT_SECONDS = 3.0
# Each key of a profile has its place in a guess, and the bounds that a profile sets on it.
FITTED: dict[str, tuple[int | slice, float, float]] = {
    "latency_s": (places.DELAY, 0.0, MAX_LATENCY),
    "slew_rad_s": (places.SLEW, 0.5, 30.0),
    "strength": (places.STRENGTH, 0.05, 5.0),
    "stiffness": (places.STIFFNESS, 0.05, 5.0),
    "offset_rad": (places.OFFSET, -0.6, 0.6),
    "backlash_rad": (places.BACKLASH, 0.0005, 0.25),
    "deadband_rad": (places.DEADBAND, 0.0005, 0.25),
    "friction": (places.FRICTION, 0.05, 3.0),
}
_MIN_STEPS = 5
_SPREAD_INFLATION = 1.2  # Neighbouring errors are alike, which Gauss-Newton's covariance ignores.
_MAX_SPREAD_SHARE = 0.8  # A value is kept if its spread is under this share of its range's.
_CHECKED_EXCERPTS = 3
_HORN_WIN_RATIO = 1.1  # A horn is moved by a tooth if the misfit is otherwise this much larger.
_WIN_RATIO = 1.03  # So is one finished fit taken over another.
# So is an obstacle believed: over the whole run, and in one excerpt of many.
_GROUND_WIN_RATIO = 1.1
_EXCERPT_GROUND_WIN_RATIO = 1.25
_CLEAR_GAP_SPREADS = 2.5
_NOT_CLEAR = (
    "the robot seems to be on a sill or a slope, or against a wall, for most of this run. Record "
    "it on a clear, level floor, or pick such a part with --between."
)


@dataclass(frozen=True)
class FittedRobot:
    """A fitted profile, with how its robot, and the nominal one, replay some of it in MuJoCo."""

    profile: RobotProfile
    fit: Fit
    nominal: Fit


def unfitted(profile: RobotProfile) -> RobotProfile:
    """Keep only what no fit measures, such as what was weighed."""
    return profile.without(*FITTED)


def only_fitted(profile: RobotProfile) -> RobotProfile:
    """Keep only what a fit measures."""
    return profile.without(*{*RobotProfile.model_fields} - {*FITTED})


def fit_twin(
    comparison: Comparison,
    run: RecordedRun,
    excerpts: list[Excerpt],
    start: Guess,
    known: RobotProfile,
    on_progress: Callable[[float], None] = lambda _: None,
) -> FittedRobot:
    """Fit a profile to the excerpts, from the diagnosis's robot `start`.

    `known` holds nothing that is fitted, and is kept. The floor's tilt, the links' masses and the
    sensors' biases are fitted along with the rest, and not saved.
    """
    ranges = known.ranges()
    # The start is also the prior, so it takes none of the diagnosis's finer guesses.
    usual = replace(Guess.middle_of(ranges), faults=start.faults)
    start = usual.changed(start.delay, start.slew, start.strength)
    excerpts = _on_clear_floor(comparison, start, excerpts)
    rounds = -(-_MIN_STEPS // len(excerpts))
    steps, unknowns = excerpts * rounds, Unknowns.all(ranges)
    plain = replace(start, faults=tuple(each for each in start.faults if each not in HORNS))
    plain, horned = plain.in_numbers(), with_horns(comparison, start.in_numbers(), excerpts[-2:])
    found = estimate(comparison, plain, unknowns, steps, on_progress)

    def misfit(each: GuessEstimate, on: list[Excerpt] = excerpts) -> float:
        return comparison.fit([each.guess], on)[0].misfit

    # Only finished fits are compared. Before one, a horn or a sill can stand in for small errors.
    if not np.array_equal(horned.vector, plain.vector):
        rival = estimate(comparison, horned, unknowns, steps)
        if misfit(found) > _WIN_RATIO * misfit(rival):
            found, plain = rival, horned
    straight = found.guess.vector.copy()
    straight[places.OFFSET] = plain.vector[places.OFFSET]
    obstructed = _obstructed(comparison, replace(found.guess, vector=straight), excerpts)
    rival = estimate(comparison, plain, unknowns, obstructed * rounds)
    ratio = misfit(found) / misfit(rival, obstructed)
    if ratio > _GROUND_WIN_RATIO and len(excerpts) > 1:
        raise OuroError(_NOT_CLEAR)
    # An excerpt that comes again is no new evidence, though the earliest steps are forgotten.
    spreads = found.spreads * _SPREAD_INFLATION * np.sqrt(max(0.6 * rounds, 1.0))
    if ratio > 1 / _GROUND_WIN_RATIO:  # What a low sill would explain as well is not known.
        gaps = np.abs(found.guess.vector - rival.guess.vector)
        spreads = np.where(gaps > _CLEAR_GAP_SPREADS * spreads, gaps, spreads)
    found = replace(found, spreads=spreads)
    checked = excerpts[:: -(-len(excerpts) // _CHECKED_EXCERPTS)]
    fit, nominal = comparison.judge.fit([found.guess, Guess.middle_of(ranges)], checked)
    return FittedRobot(_profile(found, known, ranges, run.lateness), fit, nominal)


def _on_clear_floor(comparison: Comparison, guess: Guess, excerpts: list[Excerpt]) -> list[Excerpt]:
    """Leave out the excerpts in which the robot met an obstacle."""
    if len(excerpts) == 1:  # So short a run cannot tell a sill from an offset, and keeps neither.
        return excerpts
    misfits = on_each_ground(comparison, guess, excerpts)
    is_clear = misfits[:, 0] < _EXCERPT_GROUND_WIN_RATIO * misfits.min(axis=1)
    overall = np.exp(np.log(misfits).mean(axis=0))
    if is_clear.mean() < 0.5 or overall[0] > _GROUND_WIN_RATIO * overall.min():
        raise OuroError(_NOT_CLEAR)
    if ends := [f"{each.times[-1]:.0f} s" for each in compress(excerpts, ~is_clear)]:
        warn(f"It may have met an obstacle just before {listing(ends)}, so that is left out.")
    return list(compress(excerpts, is_clear))


def _obstructed(comparison: Comparison, guess: Guess, excerpts: list[Excerpt]) -> list[Excerpt]:
    """Put all the excerpts on the one obstacle that suits a guess best."""
    misfits = on_each_ground(comparison, guess, excerpts[:: 1 + len(excerpts) // 6])
    likeliest = 1 + np.log(misfits[:, 1:]).sum(axis=0).argmin()
    return [grounded(each, guess)[likeliest] for each in excerpts]


def with_horns(comparison: Comparison, guess: Guess, excerpts: list[Excerpt]) -> Guess:
    """Try each horn a tooth off, which lies farther than the estimate's few steps can reach."""
    for _ in range(JOINT_COUNT):
        moved = [guess.also(horn).in_numbers() for horn in HORNS]
        as_it_is, *others = comparison.fit([guess, *moved], excerpts)
        best = min(others, key=lambda fit: fit.misfit)
        if as_it_is.misfit < _HORN_WIN_RATIO * best.misfit:
            break
        guess = best.guess
    return guess


def _profile(
    found: GuessEstimate, known: RobotProfile, ranges: BuildRanges, lateness: float
) -> RobotProfile:
    values = found.guess.values
    spreads = found.spreads * np.where(IS_LOGARITHM, values, 1.0)
    values[places.DELAY] += lateness
    low, high = limits_of(ranges).T
    is_shown = found.spreads < _MAX_SPREAD_SHARE * spreads_of(ranges)
    is_shown |= (values + 2 * spreads < low) | (values - 2 * spreads > high)

    def shown(numbers: np.ndarray, place: int | slice) -> Any:
        rounded = np.where(is_shown[place], numbers[place].round(4), np.array(None))
        return rounded.tolist() if is_shown[place].any() else None

    content = known.model_dump()
    content["uncertainty"] = content["uncertainty"] or {}
    for key, (place, lowest, highest) in FITTED.items():
        content[key] = shown(values.clip(lowest, highest), place)
        content["uncertainty"][key] = shown(spreads.clip(1e-4, 10.0), place)
    return RobotProfile(**content)
