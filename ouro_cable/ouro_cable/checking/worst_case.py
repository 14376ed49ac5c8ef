"""Search a cable's tolerances for the case with the least margin.

Each input is first tried alone, at both ends. Then, for each limit, the ends that harm it are put
together into a corner, which is solved at both rigidities. A clamp that holds the roll hides its
spans from each other, so inputs that cannot reach the same part are tried in one solve.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ouro_cable.checking.cases import (
    AS_DRAWN,
    CLAMP,
    FAILED_MARGIN,
    RIGIDITY,
    SIDE,
    SPAN,
    Case,
    Change,
    Key,
    Variation,
    load_of,
)
from ouro_cable.checking.study import BRIEF_CYCLES, Study, span_names
from ouro_cable.results.answer import TENSION
from ouro_cable.results.answer_text import amount
from ouro_cable.results.verdict import Sensitivity
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.clamps import widest_gaps
from ouro_cable.scene.scene import surroundings_of
from ouro_cable.scene.tolerance import Tolerance

_MAX_CORNERS = 6
_MAX_CUT = 0.5  # No span is cut shorter by more than this share of it.
_SAME_SIDE_RADII = 2.0  # A span that settles this near to where it is drawn has only one side.
_NEARLY_TAUT = 0.15  # A span is far from taut if the changes raise its tension by a smaller share.
_NONLINEARITY = 3.0  # Changes may do this many times as much harm together as they add up to.


@dataclass(frozen=True, eq=False)
class Findings:
    probes: dict[Change, Case]  # A case may have other changes too, which reach other parts.
    drawn: dict[Change, Case]  # This is the cable without each change, for as many passes.
    corners: list[Case]

    @property
    def cases(self) -> list[Case]:
        """Return every case, the worst first. Of equals, one with fewer changes comes first."""
        every = dict.fromkeys([*self.probes.values(), *self.corners])
        return sorted(every, key=lambda case: (rank(case), len(case.variation)))


def rank(case: Case) -> float:
    """Return a case's margin, but far less if its loads mean nothing."""
    if case.failures:
        return -1e6 * (1 + max(case.failed_spans.values(), default=0.0))
    return math.inf if case.margin is None else case.margin


def is_decoupled(cable: Cable) -> bool:
    """Say whether what happens in one span has no effect on the limits of any other."""
    only_clamps = len(cable.holders) == len(cable.clamps) > 0 and all(c.roll for c in cable.clamps)
    return only_clamps and not (cable.max_holder_force_n or cable.adaptive)


def search(study: Study, tolerance: Tolerance, base: Case, *, thorough: bool = False) -> Findings:
    """Solve the probes and the corners. `thorough` takes a corner for every limit, however far."""
    batches: list[tuple[set[Change], set[int]]] = []
    for change in changes_within(study, tolerance):
        reach = _reach(study, change)
        batch = next((each for each in batches if not each[1] & reach), None)
        if batch is None:
            batches.append(batch := (set(), set()))
        batch[0].add(change)
        batch[1].update(reach)
    # One pass shows which way a few millimetres work. The corners are played for longer.
    once = study.probe(AS_DRAWN, 1) if base.cycles > 1 and batches else None
    solves = [
        study.probe(frozenset(changes), BRIEF_CYCLES if max(changes).kind == RIGIDITY else 1)
        for changes, _ in batches
    ]
    probes = {
        c: case for case in (solve.result() for solve in solves) for c in sorted(case.variation)
    }
    probes = {c: case for c, case in probes.items() if not _falls_back(study, c, case, base)}
    drawn = {c: once.result() if once and c.kind != RIGIDITY else base for c in probes}
    stiffnesses = [{change} for change in probes if change.kind == RIGIDITY]
    stiffnesses += [set()] * (len(stiffnesses) < 2)
    corners = (c | s for c in _corners(study, probes, drawn, thorough) for s in stiffnesses)
    solves = [study.probe(corner) for corner in dict.fromkeys(corners)]
    return Findings(probes, drawn, [solve.result() for solve in solves])


def changes_within(study: Study, tolerance: Tolerance) -> list[Change]:
    cable, changes = study.cable, []
    if cable.rigidity_nm2:
        changes += [Change(RIGIDITY, 0, 0, f) for f in tolerance.rigidity.tolist() if f != 1]
    for sign in (-1, 1) if tolerance.span_m else ():
        for before, index in zip(cable.fixed_holders, span_names(cable), strict=False):
            first, last = cable.holders[before], cable.holders[index]
            length_m = last.location.arc_length_m - first.location.arc_length_m - first.length_m
            changes.append(
                Change(SPAN, index, 0, max(sign * tolerance.span_m, -_MAX_CUT * length_m))
            )
    if tolerance.both_sides:
        changes += [Change(SIDE, index, 0, 1.0) for index in study.other_sides]
    for index in range(len(cable.clamps) if tolerance.clamp_m else 0):
        shifts = (-tolerance.clamp_m, tolerance.clamp_m)
        changes += [Change(CLAMP, index, axis, shift) for axis in range(3) for shift in shifts]
    return changes


def sensitivities(study: Study, findings: Findings, margin: float) -> list[Sensitivity]:
    """Return what each input alone leaves of the `margin` that the cable has as drawn."""
    rows: dict[str, Sensitivity] = {}
    for change, case in findings.probes.items():
        base = findings.drawn[change]
        reached = [k for k in {*case.extremes, *base.extremes} if _reaches(study, change, k[0])]
        found = base.extremes | {key: case.extremes[key] for key in reached if key in case.extremes}
        margins = [e.margin for e in found.values() if e.margin is not None]
        left = min(margins, default=margin) + margin - (base.margin or 0.0)
        if not case.extremes or any(_reaches(study, change, span) for span in case.failed_spans):
            left = min(left, FAILED_MARGIN)
        row = Sensitivity(*_words(study.cable, [change]), left)
        rows[row.input] = min(rows.get(row.input, row), row, key=lambda each: each.margin)
    return sorted(rows.values(), key=lambda row: row.margin)


def in_words(cable: Cable, variation: Variation) -> str:
    groups: dict[tuple[str, int], list[Change]] = {}
    for change in sorted(variation, key=lambda c: ((SPAN, SIDE, CLAMP, RIGIDITY).index(c.kind), c)):
        groups.setdefault(change[:2], []).append(change)
    phrases = (" ".join(_words(cable, changes)) for changes in groups.values())
    return "; ".join(phrase.removeprefix("side of ") for phrase in phrases)


def without_bystanders(study: Study, case: Case) -> Variation:
    """Return a case's changes, less those that cannot reach the part that is worst off."""
    parts = list(case.failed_spans) or ([case.worst.part] if case.worst else [])
    kept = (c for c in case.variation if not parts or _reaches(study, c, parts[0]))
    return frozenset(kept)


def _words(cable: Cable, changes: list[Change]) -> tuple[str, str]:
    kind, index, _, size = changes[0]
    if kind == RIGIDITY:
        return "rigidity", f"× {size:g}"
    if kind == CLAMP:
        moves = (f"{1000 * c.amount:+.3g} mm in {'xyz'[c.axis]}" for c in changes)
        return f"clamp {cable.holders[index].name}", ", ".join(moves)
    span = f"span {span_names(cable)[index]}"
    if kind == SIDE:
        return f"side of {span}", "buckled the other way"
    return span, f"{amount(abs(size), 'm')} {'long' if size > 0 else 'short'}"


def _reach(study: Study, change: Change) -> set[int]:
    """Return the spans that a change can affect, each as the holder that it ends at."""
    if change.kind == RIGIDITY or len(study.group) > 1 or not is_decoupled(study.cable):
        return set(range(len(study.cable.holders) + 1))
    return {change.holder, change.holder + (change.kind == CLAMP)}


def _reaches(study: Study, change: Change, part: str) -> bool:
    ends = (index for index, name in span_names(study.cable).items() if name == part)
    return (end := next(ends, None)) is None or end in _reach(study, change)


def _falls_back(study: Study, change: Change, case: Case, base: Case) -> bool:
    """Say whether a span that was laid to its other side has settled where it is drawn."""
    if change.kind != SIDE or case.start is None or base.start is None or not base.track:
        return False
    before, holder = base.track.holders[change.holder - 1 : change.holder + 1]
    moves = (case.start - base.start)[before.nodes[-1] : holder.nodes[0]]
    return bool(np.linalg.norm(moves, axis=1).max() < _SAME_SIDE_RADII * study.cable.radius_m)


def _corners(
    study: Study, probes: dict[Change, Case], drawn: dict[Change, Case], thorough: bool
) -> list[Variation]:
    """Return the corners of the limits that may be the nearest, joined where they agree.

    A span that is nearly taut has one, limit or not, since its tension may rise without bound.
    """
    aims = []
    for key, like in {k: e for case in probes.values() for k, e in case.extremes.items()}.items():
        if like.limit or like.quantity == TENSION:
            load = max(_load(case, key) for case in drawn.values())
            harms = _harms(study, probes, drawn, key)
            per_load = (1 - (like.margin or 0.0)) / (load_of(like) or math.inf) * bool(like.limit)
            hoped, feared = (
                per_load * (load + n * sum(harms.values())) for n in (1, _NONLINEARITY)
            )
            rises = {change: rise for change, rise in harms.items() if change.kind != RIGIDITY}
            is_taut = like.quantity == TENSION and sum(rises.values()) > _NEARLY_TAUT * load
            corner = frozenset(rises if any(rises.values()) else ())
            aims.append((hoped, math.inf if is_taut else feared, corner))
    aims.sort(key=lambda aim: -aim[0])
    corners: list[Variation] = []
    wanted = [corner for _, feared, corner in aims if feared > (0 if thorough else aims[0][0])]
    for corner in (*_taut_corners(study, probes), *wanted):
        if corner:
            index = next((i for i, c in enumerate(corners) if _agree(c | corner)), len(corners))
            corners[index : index + 1] = [corner.union(*corners[index : index + 1])]
    return corners[:_MAX_CORNERS]


def _taut_corners(study: Study, changes: Collection[Change]) -> Iterator[Variation]:
    """Yield, for each span that the changes might pull straight, those that take up its slack.

    A stiff span pushes until the moment that it is taut, so its tension would not lead there.
    """
    clamps, scene = study.cable.placed, study.scene
    gaps = widest_gaps(clamps, surroundings_of(scene), scene.duration_s) if clamps else []
    for index, (from_first, from_last) in enumerate(gaps, start=1):
        gap_m = float(np.linalg.norm(from_first))
        ways = {(CLAMP, index - 1): -from_first, (CLAMP, index): from_last, (SPAN, index): [-gap_m]}
        taken = {c: c.amount * ways[c[:2]][c.axis] for c in changes if c[:2] in ways}
        taken = {change: size / gap_m for change, size in taken.items() if size > 1e-9 * gap_m}
        if clamps[index].span_m - gap_m < _NONLINEARITY * sum(taken.values()):
            yield frozenset(taken)


def _harms(
    study: Study, probes: dict[Change, Case], drawn: dict[Change, Case], key: Key
) -> dict[Change, float]:
    """Return the end of each input that raises a load more, with how much it does."""
    worse: dict[tuple[str, int, int], tuple[float, Change]] = {}
    for change, case in probes.items():
        if _reaches(study, change, key[0]) and key in case.extremes:
            rise = _load(case, key) - _load(drawn[change], key)
            worse[change[:3]] = max(worse.get(change[:3], (rise, change)), (rise, change))
    return {c: max(rise, 0.0) for rise, c in worse.values() if rise > 0 or c.kind != SIDE}


def _load(case: Case, key: Key) -> float:
    return load_of(case.extremes[key]) if key in case.extremes else 0.0


def _agree(changes: Iterable[Change]) -> bool:
    inputs = [change[:3] for change in changes]
    return len(set(inputs)) == len(inputs)
