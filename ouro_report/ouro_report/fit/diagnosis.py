"""Finding the faults that make the simulator replay a recording best.

Every suspect is tried on one excerpt, the best few on all, and the best of those on many builds.
One is kept if it clearly beats the robot without it, also when both are given the ground that suits
them best, and MuJoCo agrees. Then the runners-up are tried on top of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from statistics import geometric_mean

import numpy as np

from ouro_core.backend import CONTROL_PERIOD
from ouro_core.profile import MAX_LATENCY, BuildRanges, Range
from ouro_description.body import JOINT_COUNT
from ouro_hardware.calibration import IMU_COLUMNS
from ouro_hardware.faults import Fault, FaultKind
from ouro_report.fit.comparison import Comparison, Fit
from ouro_report.fit.estimation import Unknowns, estimate
from ouro_report.fit.excerpts import Excerpt, quarter_turns
from ouro_report.fit.guess import DELAY, DRAIN, HORNS, MISWIRINGS, Guess, limits_of
from ouro_report.fit.surroundings import on_each_ground
from ouro_report.fit.variation import Variation

EXCERPTS = 3
WIDER_EXCERPTS = 8
EXCERPT_SECONDS = 2.0
MAX_FAULTS = 3
_SHORTLIST = 7
_RUNNERS_UP = 16
_FINALISTS = 3
# Each of these is a ratio of two misfits.
_WIN_RATIO = 1.07  # A fault is named if the misfit without it is this much larger.
_FURTHER_WIN_RATIO = 1.05  # Each further fault must win by this much more.
_WIDER_WIN_RATIO = 1.1
_GROUND_WIN_RATIO = 1.06
_FINALIST_SHORTFALL_RATIO = 1.04  # A finalist may fall this short of winning, before it is tuned.
_FINALIST_TO_BEST_RATIO = 1.08
_RIVAL_RATIO = 1.03
_AMPLE_SECONDS = 4.0  # With less, a suspect can fit well by chance, and must win by more.
_ROUGH_MISFIT = 7.0
_FAIR_AGREEMENT = 0.5
_GOOD_AGREEMENT = 0.65
# These faults are a matter of degree, and are first tried at these degrees.
KINDS_OF_DEGREE = {
    FaultKind.DELAY: (25, 50, 80, 120, 170, 230),  # These are ms beyond the longest sound delay.
    FaultKind.SLOW: (50, 30),  # These are percentages, as are the next.
    FaultKind.WEAK: (55, 35),
}
_SAME_ANGLE_RAD = 0.05
_MIN_DRAIN_AMPERES = 0.5
_misfit = attrgetter("misfit")


@dataclass(frozen=True)
class ReplayDiagnosis:
    """What the search found.

    Attributes:
        fit: The robot with every fault that was found.
        sound: The best robot with none.
        ranked: Those two and the other finalists, the best first.
        rivals: For a fault that was found, another that would fit nearly as well.
        hidden: The swaps that this motion cannot show, since it moves both joints alike.
        is_profile_stale: The robot's profile was set aside, since it fits worse than none.
        blocks: The start and end of each time in which it pushed against something.
    """

    fit: Fit
    sound: Fit
    ranked: list[Fit]
    rivals: dict[Fault, Fault]
    hidden: list[Fault]
    excerpts: list[Excerpt]
    is_profile_stale: bool = False
    blocks: Sequence[Range] = ()

    @property
    def cost(self) -> float:
        """The misfit, raised for each fault by as much as that had to win by."""
        return self.fit.misfit * _WIN_RATIO ** len(self.fit.guess.faults)

    @property
    def is_trusted(self) -> bool:
        return self.fit.agreement >= _FAIR_AGREEMENT


def diagnose(
    comparison: Comparison,
    excerpts: list[Excerpt],
    wider: list[Excerpt],
    ranges: BuildRanges,
    on_progress: Callable[[float], None] = lambda _: None,
) -> ReplayDiagnosis:
    # The screening is on the last long one, the likeliest to hold a fault that came on late.
    longest = max(each.seconds for each in excerpts)
    excerpts = sorted(excerpts, key=lambda each: (each.seconds < 0.8 * longest, -each.times[0]))
    search = _FaultSearch(comparison, excerpts, wider, ranges)
    sound = search.champion
    on_progress(0.3)
    suspects = _suspects(sound.guess.faults)
    hidden = [
        each for each in suspects if each.kind == FaultKind.SWAPPED and _is_hidden(each, excerpts)
    ]
    suspects = search.screened([each for each in suspects if each not in hidden])
    for found in range(MAX_FAULTS):
        on_progress(1 - 0.4 / 2**found)
        if not search.challenge(suspects[:_SHORTLIST]):
            break
        suspects = search.screened(suspects[:_RUNNERS_UP] + _always_suspected(sound.guess.faults))
    ranked = sorted([sound, *search.finalists], key=_misfit)
    return ReplayDiagnosis(search.champion, sound, ranked, search.rivals, hidden, excerpts)


class _FaultSearch:
    def __init__(
        self,
        comparison: Comparison,
        excerpts: list[Excerpt],
        wider: list[Excerpt],
        ranges: BuildRanges,
    ) -> None:
        self._wider = wider
        self._comparison, self._excerpts, self._ranges = comparison, excerpts, ranges
        seconds = sum(each.seconds for each in excerpts)
        self._margin = _WIN_RATIO ** max(_AMPLE_SECONDS / seconds, 1.0)
        self._usual = Guess.middle_of(ranges)
        soonest, self._latest = limits_of(ranges)[DELAY]
        # A link that has been mended since its profile was made is no fault.
        self._soonest = min(soonest, limits_of(BuildRanges())[DELAY][0])
        across = quarter_turns(np.vstack([each.readings for each in excerpts]))
        guess = replace(self._usual, faults=across)
        for turned in across:  # Which way it lies is settled first: the wrong way blames joints.
            ways = [guess.also(mount) for mount in _mounts(turned.imu, is_across=True)]
            guess = min(comparison.fit(ways, excerpts), key=_misfit).guess
        self._guess = self._timed(guess)
        (self._variation,) = self._varied([self._guess], excerpts)
        self.champion = self._variation.typical()
        self.finalists: list[Fit] = []
        self.rivals: dict[Fault, Fault] = {}

    def screened(self, suspects: list[Fault]) -> list[Fault]:
        """Return the faults that the champion might also have, the likeliest first."""
        fresh = [fault for fault in dict.fromkeys(suspects) if _is_new(fault, self._guess.faults)]
        fits = self._tried([self._with(fault) for fault in fresh], self._excerpts[:1])
        best: dict[object, Fault] = {}  # A fault of degree keeps only its best degree.
        for fault in (fit.guess.faults[-1] for fit in fits):
            best.setdefault(fault.kind if fault.kind in KINDS_OF_DEGREE else fault, fault)
        return list(best.values())

    def challenge(self, suspects: list[Fault]) -> bool:
        """Add the best of these faults to the champion if it clearly wins. Tell whether it did."""
        weaker = [
            replace(fault, kind=FaultKind.WEAK_SERVO)
            for fault in suspects
            if fault.kind == FaultKind.DEAD
        ]
        fits = self._tried([self._guess, *map(self._with, suspects + weaker)], self._excerpts)
        held = next(fit for fit in fits if fit.guess is self._guess)
        limit = _FINALIST_SHORTFALL_RATIO * held.misfit / self._margin
        limit = min(limit, _FINALIST_TO_BEST_RATIO * fits[0].misfit)
        guesses = [self._tuned(fit.guess) for fit in fits[:_FINALISTS] if fit.misfit < limit]
        finals = self._varied(guesses, self._excerpts)
        typical = [variation.typical() for variation in finals]
        ranked = sorted(filter(self._is_a_fault, typical), key=_misfit)
        while self._is_clear_win(ranked) and self._is_chance(guesses[typical.index(ranked[0])]):
            kind = ranked[0].guess.faults[-1].kind
            ranked = [fit for fit in ranked if fit.guess.faults[-1].kind != kind]
        self.finalists += ranked
        if not (self._is_clear_win(ranked) and self._is_borne_out(ranked[0].guess)):
            return False
        self.champion, *others = ranked
        if others and others[0].misfit < _RIVAL_RATIO * self.champion.misfit:
            self.rivals[self.champion.guess.faults[-1]] = others[0].guess.faults[-1]
        # What a first fault leaves unexplained, a second can imitate.
        self._margin *= _FURTHER_WIN_RATIO
        winner = typical.index(self.champion)
        self._guess, self._variation = guesses[winner], finals[winner]
        return True

    def _is_clear_win(self, ranked: list[Fit]) -> bool:
        return bool(ranked) and self.champion.misfit >= self._margin * ranked[0].misfit

    def _is_borne_out(self, faulty: Guess) -> bool:
        """Check that no sill, ramp or wall explains as much as a fault, and that MuJoCo agrees."""
        comparison, sound, excerpts = self._comparison, self.champion.guess, self._excerpts
        to_beat = geometric_mean(on_each_ground(comparison, sound, excerpts).min(axis=1))
        to_beat /= _GROUND_WIN_RATIO
        level = comparison.fit_each([(faulty, [each]) for each in excerpts])
        if geometric_mean([fit.misfit for fit in level]) > to_beat and (
            geometric_mean(on_each_ground(comparison, faulty, excerpts).min(axis=1)) > to_beat
        ):
            return False
        plain, blamed = comparison.judge.fit([sound, faulty], excerpts)
        return blamed.misfit < plain.misfit

    def _is_chance(self, faulty: Guess) -> bool:
        """Check a horn or slow servos on more of the run, since they can fit a little by chance.

        A horn is one of very many suspects, and a gentle motion hardly tests the servos' speed.
        """
        if faulty.faults[-1].kind not in (FaultKind.HORN, FaultKind.SLOW):
            return False
        variations = self._varied([self._guess, faulty], self._wider)
        plain, blamed = (each.typical().misfit for each in variations)
        return plain < _WIDER_WIN_RATIO * blamed

    def _varied(self, guesses: list[Guess], excerpts: list[Excerpt]) -> list[Variation]:
        return Variation.of_each(self._comparison, self._ranges, [(g, excerpts) for g in guesses])

    def _tried(self, guesses: list[Guess], excerpts: list[Excerpt]) -> list[Fit]:
        fits = map(self._variation.forgiving, self._comparison.fit(guesses, excerpts))
        return sorted(fits, key=_misfit)

    def _with(self, fault: Fault) -> Guess:
        guess, usual = self._guess.also(fault), self._usual
        if fault.kind == FaultKind.DELAY:
            return guess.changed(delay=min(self._latest + fault.amount / 1000, MAX_LATENCY))
        # Slow or weak servos pass for late ones, so the delay that fitted is too long for them.
        delay = min(guess.delay, usual.delay) if guess.delay <= self._latest else guess.delay
        if fault.kind == FaultKind.SLOW:
            return guess.changed(delay=delay, slew=usual.slew * fault.amount / 100)
        if fault.kind == FaultKind.WEAK:
            return guess.changed(delay=delay, strength=usual.strength * fault.amount / 100)
        return guess if self.champion.agreement > _GOOD_AGREEMENT else self._untimed(guess)

    def _untimed(self, guess: Guess) -> Guess:
        """Forget a delay that was chosen for a robot that fits badly, as it means nothing."""
        return guess if guess.delay > self._latest else guess.changed(delay=self._usual.delay)

    def _timed(self, guess: Guess) -> Guess:
        """Give a guess the best of the sound delays."""
        delays = np.arange(self._soonest, self._latest + 1e-3, CONTROL_PERIOD)
        guesses = [guess.changed(delay=delay) for delay in delays]
        return min(self._comparison.fit(guesses, self._excerpts), key=_misfit).guess

    def _tuned(self, guess: Guess) -> Guess:
        if not any(fault.kind in KINDS_OF_DEGREE for fault in guess.faults):
            return self._timed(guess)
        steps = (self._excerpts * EXCERPTS)[:EXCERPTS]
        return estimate(self._comparison, guess, Unknowns.overall(self._ranges), steps).guess

    def _is_a_fault(self, fit: Fit) -> bool:
        """Tell whether a fault of degree still lies outside the sound robots after tuning."""
        guess = fit.guess
        # A wrong delay shifts every swing in time, so the right one must match their timing better.
        is_in_step = fit.agreement > self.champion.agreement
        # The rougher the motion, the less exactly it is timed.
        leeway = 0.7 * CONTROL_PERIOD * max(fit.misfit / _ROUGH_MISFIT, 1.0)
        return {
            FaultKind.DELAY: guess.delay > self._latest + leeway and is_in_step,
            FaultKind.SLOW: guess.slew < 0.8 * self._ranges.slew[0],
            FaultKind.WEAK: guess.strength < 0.75 * self._usual.strength,
            FaultKind.DRAIN: fit.drain > _MIN_DRAIN_AMPERES,
        }.get(guess.faults[-1].kind, True)


def _suspects(known: tuple[Fault, ...]) -> list[Fault]:
    faults = MISWIRINGS + [Fault(FaultKind.DEAD, (joint,)) for joint in range(JOINT_COUNT)]
    for imu in IMU_COLUMNS:
        faults += _mounts(imu, is_across=any(fault.imu == imu for fault in known))
    for kind, amounts in KINDS_OF_DEGREE.items():
        faults += [Fault(kind, amount=amount) for amount in amounts]
    return [*faults, *HORNS, DRAIN]


def _mounts(imu: str, is_across: bool) -> list[Fault]:
    """List the wrong ways in which an IMU can lie across its link, or along it."""
    turns = (90, 270) if is_across else (0, 180)
    upright = [Fault(FaultKind.IMU_TURNED, imu=imu, amount=turn) for turn in turns if turn]
    return upright + [Fault(FaultKind.IMU_UPSIDE_DOWN, imu=imu, amount=turn) for turn in turns]


def _always_suspected(known: tuple[Fault, ...]) -> list[Fault]:
    """List the suspects to try again after a first fault, which may have hidden them."""
    return [
        fault for fault in _suspects(known) if fault.kind in (FaultKind.DEAD, FaultKind.REVERSED)
    ]


def _is_hidden(swap: Fault, excerpts: list[Excerpt]) -> bool:
    first, second = np.vstack([each.aims for each in excerpts]).T[list(swap.joints)]
    return bool(np.nanmax(np.abs(first - second)) < _SAME_ANGLE_RAD)


def _is_new(fault: Fault, known: tuple[Fault, ...]) -> bool:
    """Tell whether its joints are still unblamed. A second fault would only trim the first."""
    return not any(
        fault == each
        or {*fault.joints} & {*each.joints}
        or (fault.kind == each.kind and fault.kind in KINDS_OF_DEGREE)
        for each in known
    )
