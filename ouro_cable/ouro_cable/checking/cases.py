"""A case is one solve of a cable: as drawn or with some changes, at some step and mesh."""

import dataclasses
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ouro_cable.checking.clearance import clearances
from ouro_cable.results.answer import BEND, CLEARANCE, Extreme, extremes
from ouro_cable.results.track import Track
from ouro_cable.solver.repetition import Passes
from ouro_common.arrays import Array

SPAN = "span"
CLAMP = "clamp"
RIGIDITY = "rigidity"
SIDE = "side"
FAILED_MARGIN = -1.0  # A case that is overstretched or unsolved has no more margin than this.
BUILDS_UP = "cannot be judged: it builds up with every cycle"
_GROWTH = 1.003  # A load builds up if it grows by this factor in each of the last passes.
_GROWING_PASSES = 4

Key = tuple[str, str, str]  # A part, a quantity and a body name the same extreme in every case.


class Change(NamedTuple):
    """This is one input at one end of its tolerance."""

    kind: str
    holder: int  # It indexes the clamp, or the holder that the span ends at.
    axis: int
    amount: float  # It is in metres, or a factor for the rigidity.


Variation = frozenset[Change]
AS_DRAWN: Variation = frozenset()


@dataclass(frozen=True, eq=False)
class Case:
    variation: Variation
    extremes: dict[Key, Extreme]
    track: Track | None  # It is that of the worst pass.
    failures: list[str]  # Each says why its loads mean nothing.
    failed_spans: dict[str, float]  # Each that is overstretched or snaps has its strain.
    cycles: int = 1
    reaches: dict[str, float] = field(default_factory=dict)  # See `Track.reaches`.
    start: Array | None = None  # These are its points at the start of the first pass.

    @property
    def worst(self) -> Extreme | None:
        return nearest_limit(self.extremes.values())

    @property
    def margin(self) -> float | None:
        margin = self.worst.margin if self.worst else None
        return min(margin or 0.0, FAILED_MARGIN) if self.failures else margin


def nearest_limit(found: Iterable[Extreme]) -> Extreme | None:
    return min((e for e in found if e.limit), key=lambda e: e.margin or 0.0, default=None)


def load_of(extreme: Extreme) -> float:
    """Return a measure that grows with the harm: the value, or for a radius its inverse."""
    is_radius = extreme.quantity in (BEND, CLEARANCE)
    return 1 / max(extreme.value, 1e-9) if is_radius else extreme.value


def unsolved(variation: Variation, reason: str) -> Case:
    return Case(variation, {}, None, [reason], {})


def case_of(variation: Variation, passes: Passes, others: list[Track]) -> Case:
    """Take the worst of each extreme over all passes. Keep the pass that is nearest a limit."""
    history: dict[Key, list[Extreme]] = {}
    for cycle, track in enumerate(passes.tracks, start=1):
        for e in extremes(track) + clearances(track, others):
            found = dataclasses.replace(e, cycle=cycle)
            history.setdefault((e.part, e.quantity, e.body), []).append(found)
    worst = {key: max(each, key=load_of) for key, each in history.items()}
    for key, each in history.items():
        loads = [load_of(extreme) for extreme in each[-_GROWING_PASSES:]]
        grows = all(later > _GROWTH * load for load, later in itertools.pairwise(loads))
        if grows and len(loads) == _GROWING_PASSES and not passes.is_steady:
            worst[key] = dataclasses.replace(worst[key], doubt=BUILDS_UP)
    bends = (e for e in worst.values() if e.quantity == BEND and math.isfinite(e.value))
    leading, last = nearest_limit(worst.values()) or max(bends, key=load_of, default=None), track
    if not last.warnings:  # Passes end with the first that is overstretched.
        track = passes.tracks[leading.cycle - 1 if leading else 0]
    failed = {jolt.part: 0.0 for jolt in last.jolts if jolt.is_snap}
    failed |= {event.span or "": event.strain for event in last.events if event.strain}
    start = passes.tracks[0].points[0].copy()
    parts = [part.name for part in last.spans] + [holder.name for holder in last.holders]
    highest = map(max, zip(*(each.reaches for each in passes.tracks), strict=True))
    reaches = dict(zip(parts, highest, strict=False))
    return Case(variation, worst, track, last.warnings, failed, len(passes.tracks), reaches, start)
