"""Estimate each extreme's error from finer solves, and refine until it is small or does not matter.

Each level halves the step and the spacing. From the values of the finest three,

    error = max(1.25 |v₃ − v₂|, 0.5 |v₂ − v₁|, spike) + 0.004 v₃

The first term is Richardson's estimate for first-order convergence, with Roache's factor of safety.
The second guards against two levels that agree by chance, as they do where contacts come and go.
The third is for forces: a blow of one step may lie below the peak at every level, and pass it at
the next. The last is how exactly an extreme is caught; a shape that touches a body has 0.015,
and one that is jolted 0.04.

A coarser level has that error, plus its own distance from the finest. A value that does not settle
gets six times the greatest of the first three terms.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence

from ouro_cable.checking.cases import BUILDS_UP, Case, Key, Variation, load_of
from ouro_cable.checking.study import Study
from ouro_cable.results.answer import (
    BEND,
    CLEARANCE,
    FORCE,
    MOMENT,
    OVERSTRETCHED,
    RUB,
    TENSION,
    TWIST,
    TWIST_RATE,
    Extreme,
)

PRECISION = 0.05
UNSETTLED = "cannot be judged: it does not settle at a finer step and mesh"
_SAFETY = 1.25
_UNSETTLED_SAFETY = 6.0  # A blow may double at each of the next two levels.
_EARLIER_WEIGHT = 0.5
_CATCHING = 0.004
_CATCHING_IN_CONTACT = 0.015
_CATCHING_IN_A_JOLT = 0.04
_FAR_BELOW = 5.0  # A load is far from its limit if it is so many errors below it, or above.
_FAR_ABOVE = 2.0
_MISSED_BEND = 1.25
_DIVERGING = 3.0  # An error as large as its load may grow without end, and counts this much more.
_SUSPECT_SHARE = 0.3  # A blow or a jolt is far from its limit only if it would be with this error.
# These errors are too small to matter, in each quantity's unit.
_NEGLIGIBLE = {TWIST: 1.0, TWIST_RATE: 2.0, RUB: 0.001, CLEARANCE: 0.0005}
_NEGLIGIBLE_SHARE = 0.01  # For a force or a moment, it is this share of the cable's greatest.
_STRAIGHT_LENGTHS = 20.0  # A bend with a radius of so many times the cable's length is none.
# Work is counted in node-steps, and not by the clock, so that every machine gives one answer.
_FIRST_WORK = 3e7  # If the first finer level costs more, the estimate starts from coarser ones.
_MAX_WORK = 1.2e8
_MAX_FINENESS = 3
_UNLIMITED_WORK = 2.5e6  # So much is spent on a level for extremes that have no limit.


def converge(
    study: Study, variation: Variation, given: Case | None = None, *, limited_only: bool = False
) -> Case:
    """Return the case at the coarsest level that is good enough, with errors and doubts.

    `given` is the case at the scene's own step and mesh, if it has been solved.
    """
    top = 1 if study.work(1) <= _FIRST_WORK else 0
    solves = {k: study.solve(variation, k) for k in range(top, top - 3, -1) if k or not given}
    levels = {k: solve.result() for k, solve in solves.items()} | ({0: given} if given else {})
    while True:
        if not levels[0].failures:
            levels[top] = _without_snaps(levels[top])
        ladder = [levels[k] for k in range(top - 2, top + 1)]
        finest = _graded(ladder[-1], ladder, study.cable.length_m)
        if top == _MAX_FINENESS or not _wants_more(
            finest, ladder[1], study.work(top + 1), limited_only
        ):
            break
        finer = study.solve(variation, top + 1).result()
        if not finer.track and ladder[-1].track:
            break
        top += 1
        levels[top] = finer
    if not finest.track:  # The finest solve failed, so nothing confirms the coarser ones.
        solved = [levels[k] for k in range(top, -1, -1) if levels[k].track]
        return _graded(solved[0], solved[:1], study.cable.length_m) if solved else finest
    cases = [_graded(levels[k], ladder, study.cable.length_m) for k in range(top)] + [finest]
    is_unsettled = any(e.limit and e.doubt == UNSETTLED for e in finest.extremes.values())
    if limited_only and is_unsettled and not finest.failures:
        # No level can be trusted over another, and the worst case is what is sought.
        return min((c for c in cases if not c.failures), key=lambda c: c.margin or 0.0)
    return next(case for case in cases if case is finest or _is_as_good(case, finest))


def _without_snaps(case: Case) -> Case:
    """Take a blow that only a finer step makes into a snap as a tension that does not settle."""
    if not (case.track and case.failures) or any(case.failed_spans.values()):
        return case
    jolts = tuple(dataclasses.replace(jolt, is_snap=False) for jolt in case.track.jolts)
    track = dataclasses.replace(case.track, jolts=jolts)
    return dataclasses.replace(case, track=track, failures=[], failed_spans={})


def _wants_more(finest: Case, before: Case, work: float, limited_only: bool) -> bool:
    if finest.failures:
        return not before.failures and work <= _MAX_WORK
    if limited_only and any(e.is_broken and not e.doubt for e in finest.extremes.values()):
        return False  # The case fails, whatever the rest may come to.
    return any(
        work
        <= (_MAX_WORK if e.limit else 0 if limited_only or e.quantity == RUB else _UNLIMITED_WORK)
        for e in finest.extremes.values()
        if e.doubt == UNSETTLED
    )


def _is_as_good(case: Case, finest: Case) -> bool:
    if not case.track or bool(case.failures) != bool(finest.failures):
        return False
    for key, fine in finest.extremes.items():
        own = case.extremes.get(key)
        if own is None:
            if fine.is_broken or (fine.quantity == RUB and fine.value > _NEGLIGIBLE[RUB]):
                return False
        elif not fine.doubt or fine.limit:
            is_precise = [(e.error or 0.0) <= _allowed(e, finest) for e in (own, fine)]
            if (own.doubt, own.is_broken) != (fine.doubt, fine.is_broken) or is_precise == [0, 1]:
                return False
        elif fine.quantity == BEND and fine.time_s > 0 and own.value > _MISSED_BEND * fine.value:
            return False  # Even a bend that does not settle is better told by the finer solve.
    return True


def _graded(case: Case, ladder: Sequence[Case], length_m: float) -> Case:
    """Give each extreme of a case its error, from solves that run from coarse to fine."""
    graded, touches = {}, any(quantity == RUB for _, quantity, _ in ladder[-1].extremes)
    for key, extreme in case.extremes.items():
        fine = ladder[-1].extremes.get(key, extreme)
        own, *values = (_value(c, key, extreme, length_m) for c in (case, *ladder) if c.extremes)
        steps = [abs(b - a) for a, b in itertools.pairwise(values)] or [math.inf]
        earlier = (1.0 if fine.doubt else _EARLIER_WEIGHT) * steps[0]
        is_force = extreme.quantity in (TENSION, FORCE)
        spike = ladder[-1].reaches.get(extreme.part, 0.0) - values[-1] if is_force else 0.0
        caught = _CATCHING_IN_CONTACT if touches and not is_force else _CATCHING
        if not is_force and ladder[-1].extremes.get((extreme.part, TENSION, ""), fine).doubt:
            caught = _CATCHING_IN_A_JOLT
        error = (
            max(_SAFETY * steps[-1], earlier, spike) + caught * values[-1] + abs(own - values[-1])
        )
        if extreme.quantity == BEND and min(own, *values) >= _STRAIGHT_LENGTHS * length_m:
            error = 0.0 if math.isinf(extreme.value) else PRECISION * extreme.value
        found = dataclasses.replace(extreme, error=error)
        doubt = next(
            (e.doubt for e in (fine, extreme) if e.doubt in (OVERSTRETCHED, BUILDS_UP)), ""
        )
        is_settled = error <= _allowed(found, case) or _is_far(found, bool(fine.doubt))
        if not is_settled:
            error = _UNSETTLED_SAFETY * max(*steps, spike) + abs(own - values[-1])
            found = dataclasses.replace(found, error=max(error, found.error or 0.0))
        graded[key] = dataclasses.replace(found, doubt=doubt or ("" if is_settled else UNSETTLED))
    return dataclasses.replace(case, extremes=graded)


def _value(case: Case, key: Key, like: Extreme, length_m: float) -> float:
    """Return an extreme's value in a case, where a rub or a near cable may be missing."""
    if key not in case.extremes:
        return like.value if like.quantity == CLEARANCE else 0.0
    value = case.extremes[key].value
    return min(value, _STRAIGHT_LENGTHS * length_m) if like.quantity == BEND else value


def _allowed(extreme: Extreme, case: Case) -> float:
    """Return the greatest error with which an extreme counts as precise."""
    negligible = _NEGLIGIBLE.get(extreme.quantity, 0.0)
    for kinds in ((TENSION, FORCE), (MOMENT,)):
        if extreme.quantity in kinds:
            alike = (e.value for e in case.extremes.values() if e.quantity in kinds)
            negligible = _NEGLIGIBLE_SHARE * max(alike, default=0.0) + 1e-6
    return max(PRECISION * extreme.value, min(negligible, PRECISION * (extreme.limit or math.inf)))


def _is_far(extreme: Extreme, is_suspect: bool) -> bool:
    if extreme.limit is None or extreme.error is None:
        return False
    load, limit = load_of(extreme), load_of(dataclasses.replace(extreme, value=extreme.limit))
    error = extreme.error * (load / extreme.value if load != extreme.value else 1.0)
    error = max(error, is_suspect * _SUSPECT_SHARE * load)
    growth = 1 + _DIVERGING * min(error / load, 1.0) if load else 1.0
    return load + _FAR_BELOW * growth * error < limit or load - _FAR_ABOVE * error > limit
