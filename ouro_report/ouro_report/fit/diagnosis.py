"""Names the likely difference between a recorded robot and the simulated one.

Each suspect is a family of robots with one thing wrong. The suspect whose best member replays
the recording most closely is named, if it does so clearly better than any sound robot.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ouro_core.backend import CONTROL_PERIOD, TELEMETRY_PERIOD
from ouro_core.profile import BuildRanges, Range
from ouro_description.body import JOINT_COUNT
from ouro_report.fit.comparison import Comparison, Fit, Guess
from ouro_report.fit.excerpts import LONGEST_DELAY, Excerpt

# A fault is named only if a sound robot's misfit is this many times the suspect's. The bar is
# lower for delay, the one fault that the ordinary play in a robot's parts does not imitate.
_CLEARLY_BETTER, _CLEARLY_LATER = 1.09, 1.04
_AMPLE_SECONDS = 5.0
_CONTENDING = 1.12  # within this ratio of the best, a suspect is worth tuning
_MOST_CONTENDERS = 3
_TUNING_ROUNDS = 2
_SLEW_STEP, _STRENGTH_STEP = 1.25, 1.2
_DELAYS = (0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.16, 0.22)


@dataclass(frozen=True)
class Suspect:
    """`kind` is none, delay, slow, weak, dead or reversed; the last two have a `joint`."""

    kind: str
    delay: Range
    slew: Range
    strength: Range
    joint: int | None = None

    def nearest(self, guess: Guess) -> Guess:
        """The robot with this fault that is most like `guess`."""
        return Guess(
            delay=round(float(np.clip(guess.delay, *self.delay)), 2),
            slew=round(float(np.clip(guess.slew, *self.slew)), 1),
            strength=round(float(np.clip(guess.strength, *self.strength)), 2),
            dead=self.joint if self.kind == "dead" else None,
            reversed=self.joint if self.kind == "reversed" else None,
        )


@dataclass(frozen=True)
class Diagnosis:
    verdict: Suspect
    sound: Suspect
    fits: dict[Suspect, Fit]  # each suspect's best, and the best of all first
    excerpts: list[Excerpt]

    @property
    def is_sound(self) -> bool:
        return self.verdict is self.sound

    @property
    def fit(self) -> Fit:
        return self.fits[self.verdict]


def diagnose(
    comparison: Comparison,
    ranges: BuildRanges,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Diagnosis:
    sound, late, *others = _suspects(ranges)
    tried: dict[Guess, Fit] = {}
    fits: dict[Suspect, Fit] = {}

    def consider(candidates: list[tuple[Suspect, Guess]]) -> None:
        members = [(suspect, suspect.nearest(guess)) for suspect, guess in candidates]
        if new := list(dict.fromkeys(guess for _, guess in members if guess not in tried)):
            tried.update(zip(new, comparison.fit(new), strict=True))
        for suspect, guess in members:
            if suspect not in fits or tried[guess].misfit < fits[suspect].misfit:
                fits[suspect] = tried[guess]

    def ranked() -> list[Suspect]:
        return sorted(fits, key=lambda suspect: fits[suspect].misfit)

    usual_slew = sum(ranges.slew) / 2
    consider([(each, Guess(delay, usual_slew)) for each in (sound, late) for delay in _DELAYS])
    on_progress(0.15)
    consider([(suspect, _first_guess(suspect, fits[sound].guess)) for suspect in others])
    for done in range(_TUNING_ROUNDS):
        on_progress(0.5 + 0.5 * done / _TUNING_ROUNDS)
        leaders = ranked()[:_MOST_CONTENDERS]
        limit = _CONTENDING * fits[leaders[0]].misfit
        tuned = [sound, *(suspect for suspect in leaders if fits[suspect].misfit < limit)]
        consider([(each, guess) for each in tuned for guess in _neighbours(fits[each].guess)])
    on_progress(1.0)
    best = ranked()[0]
    margin = _CLEARLY_LATER if best is late else _CLEARLY_BETTER
    if best.kind == "dead":  # In a brief run, a dead servo can fit well by chance.
        margin **= max(_AMPLE_SECONDS / comparison.seconds, 1.0)
    verdict = best if fits[sound].misfit > margin * fits[best].misfit else sound
    return Diagnosis(verdict, sound, {each: fits[each] for each in ranked()}, comparison.excerpts)


def _suspects(ranges: BuildRanges) -> list[Suspect]:
    """The sound robot, the late one, then the rest."""
    soonest, latest = (steps * CONTROL_PERIOD for steps in ranges.latency_steps)
    sound = Suspect("none", (soonest, latest), ranges.slew, (0.8, float(np.max(ranges.stall))))
    longest = LONGEST_DELAY * TELEMETRY_PERIOD
    return [
        sound,
        replace(sound, kind="delay", delay=(min(latest + CONTROL_PERIOD, longest), longest)),
        replace(sound, kind="slow", slew=(0.5, 0.8 * ranges.slew[0])),
        replace(sound, kind="weak", strength=(0.2, 0.9 * float(np.min(ranges.stall)))),
        *(replace(sound, kind="dead", joint=joint) for joint in range(JOINT_COUNT)),
        *(replace(sound, kind="reversed", joint=joint) for joint in range(JOINT_COUNT)),
    ]


def _first_guess(suspect: Suspect, sound: Guess) -> Guess:
    # Slow or weak servos pass for late ones, so the sound robot's delay is too long for them.
    usual_delay = sum(suspect.delay) / 2
    if suspect.kind == "slow":
        return replace(sound, delay=usual_delay, slew=0.75 * suspect.slew[1])
    if suspect.kind == "weak":
        return replace(sound, delay=usual_delay, strength=0.5)
    return sound


def _neighbours(guess: Guess) -> Iterator[Guess]:
    for way in (-1, 1):
        yield replace(guess, delay=guess.delay + way * CONTROL_PERIOD)
        yield replace(guess, slew=guess.slew * _SLEW_STEP**way)
        yield replace(guess, strength=guess.strength * _STRENGTH_STEP**way)
