"""From a recorded run to the profile of its robot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ouro_bag.robot.run import RecordedRun
from ouro_core.profile import MAX_LATENCY, BuildRanges, RobotProfile
from ouro_description.body import JOINT_COUNT
from ouro_report.fit import guess as places
from ouro_report.fit.comparison import Comparison, Fit
from ouro_report.fit.estimation import GuessEstimate, Unknowns, estimate
from ouro_report.fit.excerpts import Excerpt
from ouro_report.fit.guess import HORNS, IS_LOGARITHM, Guess, limits_of, spreads_of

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


@dataclass(frozen=True)
class FittedRobot:
    """A fitted profile, with how its robot, and the nominal one, replay part of the run."""

    profile: RobotProfile
    fit: Fit
    nominal: Fit


def unfitted(profile: RobotProfile) -> RobotProfile:
    """Keep only what no fit measures, such as what was weighed."""
    return _with_only(profile, {*RobotProfile.model_fields} - {*FITTED, "uncertainty"})


def only_fitted(profile: RobotProfile) -> RobotProfile:
    """Keep only what a fit measures."""
    return _with_only(profile, {*FITTED})


def _with_only(profile: RobotProfile, keys: set[str]) -> RobotProfile:
    spreads = profile.uncertainty and profile.uncertainty.model_dump(include=keys)
    return RobotProfile.parse(profile.model_dump(include=keys) | {"uncertainty": spreads})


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
    ranges, rounds = known.ranges(), -(-_MIN_STEPS // len(excerpts))
    steps, unknowns = excerpts * rounds, Unknowns.all(ranges)
    # The start is also the prior, so it takes none of the diagnosis's finer guesses.
    usual = replace(Guess.middle_of(ranges), faults=start.faults)
    start = usual.changed(start.delay, start.slew, start.strength)
    plain = replace(start, faults=tuple(each for each in start.faults if each not in HORNS))
    plain, horned = plain.in_numbers(), _with_horns(comparison, start.in_numbers(), excerpts[-2:])
    found = estimate(comparison, plain, unknowns, steps, on_progress)
    if not np.array_equal(horned.vector, plain.vector):
        rival = estimate(comparison, horned, unknowns, steps)
        found = rival if rival.beats(found, comparison, excerpts) else found
    # An excerpt that comes again is no new evidence, though the earliest steps are forgotten.
    repeats = max(0.6 * rounds, 1.0)
    found = replace(found, spreads=found.spreads * _SPREAD_INFLATION * np.sqrt(repeats))
    checked = excerpts[:: -(-len(excerpts) // _CHECKED_EXCERPTS)]
    fit, nominal = comparison.fit([found.guess, Guess.middle_of(ranges)], checked)
    return FittedRobot(_profile(found, known, ranges, run.lateness), fit, nominal)


def _with_horns(comparison: Comparison, guess: Guess, excerpts: list[Excerpt]) -> Guess:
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
