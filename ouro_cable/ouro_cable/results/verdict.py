"""A verdict says whether a scene's cables keep their limits, and with how much to spare."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from ouro_cable.results.answer import BEND, Extreme
from ouro_cable.results.track import Track
from ouro_cable.results.tracks import Tracks


class Sensitivity(NamedTuple):
    """This is the margin that is left when one input alone is at its worst."""

    input: str
    change: str
    margin: float


class Cut(NamedTuple):
    """This is a span's best length, and the shortest and longest that keep every limit."""

    span: str
    length_m: float
    window_m: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class CableVerdict:
    """This is one cable's answer. A margin is the spare share of the nearest limit.

    Attributes:
        track: The worst pass of the cable as drawn, at a step and mesh that are fine enough.
        extremes: Those of the cable as drawn, over all passes, each with its error.
        margin_nominal: Of the cable as drawn; None without limits.
        margin: Of the worst case found; -1 or less if that is overstretched or unsolved.
        worst_case: How that case differs from the drawing, in words; empty if it does not.
        worst: The extreme that sets that margin.
        worst_track: The worst pass of that case, if it could be solved.
        sensitivities: Each toleranced `input`, its worst `change` and the `margin` that this alone
            leaves, the most harmful first.
        cycles: How many passes of the cycle were judged.
        problems: A sentence for each reason why the cable does not pass.
    """

    track: Track
    extremes: list[Extreme]
    margin_nominal: float | None
    margin: float | None
    worst_case: str
    worst: Extreme | None
    worst_track: Track | None
    sensitivities: list[Sensitivity]
    cycles: int
    problems: list[str]


@dataclass(frozen=True, eq=False)
class Verdict:
    """This is the answer for all of a scene's cables.

    Attributes:
        tracks: The track of each cable as drawn, and the reason for each that has none.
        cables: Each cable's own verdict, by name.
        is_checked: Whether errors and tolerances were looked into.
    """

    tracks: Tracks
    cables: dict[str, CableVerdict]
    is_checked: bool

    @property
    def problems(self) -> list[str]:
        """Return a sentence for each reason why the scene does not pass."""
        found = (problem for cable in self.cables.values() for problem in cable.problems)
        return [*self.tracks.failures.values(), *found]

    @property
    def passes(self) -> bool:
        """Say whether every cable was solved, could be judged, and keeps its limits."""
        return not self.problems

    @property
    def margin(self) -> float | None:
        """Return the least margin of any cable in its worst case, or None without limits."""
        return min((c.margin for c in self.cables.values() if c.margin is not None), default=None)

    @property
    def margin_nominal(self) -> float | None:
        """Return the least margin of any cable as drawn, or None without limits."""
        margins = (cable.margin_nominal for cable in self.cables.values())
        return min((margin for margin in margins if margin is not None), default=None)

    @property
    def tightest(self) -> tuple[str, Extreme] | None:
        """Return the name of the cable with the tightest bend as drawn, and that bend."""
        bends = (
            (name, extreme)
            for name, cable in self.cables.items()
            for extreme in cable.extremes
            if extreme.quantity == BEND and math.isfinite(extreme.value)
        )
        return min(bends, key=lambda bend: bend[1].value, default=None)


@dataclass(frozen=True, eq=False)
class TunedCable:
    """This is a cable's best routing. A margin is that of the worst case found.

    Attributes:
        index: Its place among the scene's cables.
        settings: The cable's keys, with new `span_m` and `at` in its clamps.
        margin_before: Of the routing as given; -inf if that is overstretched or cannot be solved.
        verdict: The check of the new routing.
        cuts: Each `span`, its `length_m`, and the `window_m` of lengths that keep every limit
            whatever the clamps and the rigidity; None if the routing does not pass.
    """

    index: int
    settings: dict[str, Any]
    margin_before: float
    verdict: CableVerdict
    cuts: list[Cut]

    @property
    def margin(self) -> float:
        """Return the margin of the new routing, which is below 0 if it still breaks a limit."""
        return self.verdict.margin or 0.0

    @property
    def track(self) -> Track:
        """Return the replay of the new routing."""
        return self.verdict.track
