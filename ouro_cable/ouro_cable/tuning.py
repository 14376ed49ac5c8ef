"""Tune a route: the spans' lengths, and the clamps that are free to move.

A route's score is its margin in the worst case, less a share for rubbing. The search stands a few
solves in for the tolerances, and the best routes that it finds are then searched in earnest.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ouro_cable.animation import replay
from ouro_cable.checking import worst_case
from ouro_cable.checking.cases import AS_DRAWN, RIGIDITY, SIDE, SPAN, Case, Change, Variation
from ouro_cable.checking.judging import check
from ouro_cable.checking.study import Study, Workers, working
from ouro_cable.results.answer import RUB
from ouro_cable.results.colors import GOOD_DIAMETERS
from ouro_cable.results.track import Track
from ouro_cable.results.verdict import CableVerdict, Cut, TunedCable
from ouro_cable.scene.cable import read_cable
from ouro_cable.scene.clamps import widest_gaps
from ouro_cable.scene.scene import Scene, lower_keys, surroundings_of
from ouro_cable.scene.writing import with_clamps
from ouro_cable.search import Candidate, search
from ouro_cable.solver.routing import routed
from ouro_common.arrays import Array, Flags
from ouro_common.errors import OuroError, SettingError
from ouro_common.messages import collected

DEFAULT_TRIES = 100
_MAX_SLACK_RADII = 8.0  # By default, slack is tried up to so many minimum bend radii.
_OVERSTRETCHED = -100.0  # A span that is pulled past its length, or snaps, has this margin.
_CLAMPS_AS_LENGTH = 3.0  # Two clamps, each off along three axes, take so many tolerances of slack.
_RUB_COST = 0.5  # Rubbing costs a span up to this share of its margin.
_RUB_M = 0.05  # A slide of this length costs half of that.
_CYCLES = 2  # A soft cable may fold only in its second pass.
_FINALISTS = 3
_DISTINCT = 0.1  # Finalists differ in some value by this share of its range, or they fail together.
_WINDOW_SHARE = 0.15  # A window is sought up to this share of a span's length to either side.
_WINDOW_STRIDES = 5
_WINDOW_RESOLUTION_M = 0.002
_WINDOW_MARGIN = 0.02  # A window's ends keep this much in hand, for the error of their solves.
_WINDOW_TRIALS = 3
_SCAN_TRIES = 30  # Without a free clamp, the search ends after about so many tries.
_SOLVES_PER_TRY = 2.5  # These size the progress bar.
_FINAL_SOLVES = 80
_WINDOW_SOLVES = 200
_SEARCH_DONE = 0.55
_CHECK_DONE = 0.62


def tune(
    scene: Scene,
    *,
    tries: int = DEFAULT_TRIES,
    threads: int | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> dict[str, TunedCable]:
    """Find the routing with most margin in its worst case, for each cable that has clamps.

    Rubbing counts against a routing. A cable without `min_bend_radius_m` is held to a bend radius
    of ten diameters.

    Args:
        scene: Its cables' clamps say what may change, with `span_range_m` and `free_m`.
        tries: The most routings to try for each cable.
        threads: How many solves to run at once; by default, one for each core.
        progress: Called from the worker threads with the share that is done, from 0 to 1. If it
            raises an exception of its own, tuning stops and raises that.
    """
    tuners = [_Tuner(scene, i) for i, c in enumerate(scene.cables) if lower_keys(c).get("clamps")]
    if not tuners:
        raise SettingError("cables", "none has clamps, so there is nothing to tune. Add clamps.")

    def between(first: float, last: float) -> Callable[[float], None]:
        return lambda share: progress(first + share * (last - first))

    counts = (tries if each.has_free_clamp else min(tries, _SCAN_TRIES) for each in tuners)
    cables, solves = list(scene.cables), sum(_SOLVES_PER_TRY * n + _FINAL_SOLVES for n in counts)
    with working(threads, solves, between(0, _SEARCH_DONE)) as workers:
        for tuner in tuners:
            everyone = cables if len(cables) > 1 else []
            beside = replay(scene, everyone, threads, lambda _: workers.meter.add(0.0)).tracks
            tuner.run(max(tries, 2), workers, beside.values())
            cables[tuner.index] = tuner.written(tuner.best) | tuner.limit
    tuned_scene = scene.with_cables(cables)
    verdict = check(tuned_scene, threads=threads, progress=between(_SEARCH_DONE, _CHECK_DONE))
    tuned = {}
    with working(threads, len(tuners) * _WINDOW_SOLVES, between(_CHECK_DONE, 1)) as workers:
        for tuner in tuners:
            if (name := tuner.cable.name) not in verdict.cables:
                raise OuroError(verdict.tracks.failures[name])
            own = verdict.cables[name]
            cuts = tuner.cuts(own, workers, verdict.tracks.values())
            tuned[name] = TunedCable(
                tuner.index, tuner.written(tuner.best), tuner.before, own, cuts
            )
    progress(1.0)
    return tuned


class _Tuner:
    """It tunes one cable. Its values are each span's length, and then each clamp's x, y and z."""

    def __init__(self, scene: Scene, index: int) -> None:
        self._scene, self.index, self._settings = scene, index, scene.cables[index]
        self.cable = cable = read_cable(self._settings, f"cables[{index}]", surroundings_of(scene))
        self._spans = len(cable.clamps) - 1
        radius_m = cable.min_bend_radius_m or 2 * GOOD_DIAMETERS * cable.radius_m
        self.limit = {"min_bend_radius_m": radius_m}
        self.best = np.r_[[c.span_m for c in cable.placed[1:]], *(c.at for c in cable.clamps)]
        self.before = -math.inf
        self.has_free_clamp = any(clamp.free_m is not None for clamp in cable.clamps)
        self._ways = widest_gaps(cable.placed, surroundings_of(scene), scene.duration_s)
        self._bounds = self._find_bounds(radius_m)
        self._spans_of = self._find_parts()
        self._error = ""

    def run(self, tries: int, workers: Workers, others: Iterable[Track]) -> None:
        self._workers, self._others, given = workers, list(others), self.best
        mapper = workers.planners.map
        tried = search(self._rough_scores, given, self._bounds, self._stretches(), tries, mapper)
        finalists, apart = [given], _DISTINCT * np.ptp(self._bounds, axis=0)
        for found in tried:
            is_new = all((np.abs(found.values - other) > apart).any() for other in finalists[1:])
            if is_new and len(finalists) <= _FINALISTS and found.score > -math.inf:
                finalists.append(found.values)
        searched = list(mapper(self._all_cases, finalists))
        if searched[0] and not any(case.failures for case in searched[0]):
            self.before = float(self._margins(searched[0]).min())
        best = max(map(Candidate, finalists, map(self._scores, searched)), key=lambda c: c.score)
        if best.score == -math.inf:
            raise OuroError(self._error)
        self.best = best.values

    def written(self, values: Array) -> dict[str, Any]:
        places = enumerate(values[self._spans :].reshape(-1, 3))
        free = {index: at for index, at in places if self.cable.clamps[index].free_m is not None}
        return with_clamps(self._settings, dict(enumerate(values[: self._spans], start=1)), free)

    def cuts(self, verdict: CableVerdict, workers: Workers, others: Iterable[Track]) -> list[Cut]:
        """Give each span the lengths that pass with the clamps and the rigidity at their worst."""
        self._workers, self._others = workers, list(others)
        lengths = [clamp["span_m"] for clamp in self.written(self.best)["clamps"][1:]]
        windows: list[tuple[float, float] | None] = [None] * self._spans
        if not verdict.problems:
            cases = self._all_cases(self.best, thorough=True)
            worst = (min(cases, key=lambda c: self._margins([c])[i]) for i in range(self._spans))
            corners = [c.variation for c in (*worst, *self._corners)]
            fixed = {frozenset(c for c in corner if c.kind != SPAN) for corner in corners}
            less, more = workers.planners.map(lambda way: self._reach(way, fixed), (-1, 1))
            ends_mm = (
                np.ceil(1000 * (lengths - less) - 1e-6),
                np.floor(1000 * (lengths + more) + 1e-6),
            )
            windows = [
                (min(low / 1000, length), max(high / 1000, length))
                for length, low, high in zip(lengths, *np.array(ends_mm).tolist(), strict=True)
            ]
        names = (
            f"{a.holder.name} to {b.holder.name}" for a, b in itertools.pairwise(self.cable.placed)
        )
        return list(map(Cut, names, lengths, windows))

    def _reach(self, way: int, corners: set[Variation]) -> Array:
        """Return how far each span may go one way. The corners lead, and a search confirms."""
        lengths, known = self.best[: self._spans], self._scene.tolerance.span_m
        room = way * (self._bounds[int(way > 0), : self._spans] - lengths)
        most = np.maximum(np.minimum(room if way < 0 else np.inf, _WINDOW_SHARE * lengths), known)

        def values(reach: Array) -> Array:
            return np.r_[lengths + way * reach, self.best[self._spans :]]

        def passes(cases: list[Case]) -> Flags:
            kept = self._margins(cases) >= _WINDOW_MARGIN
            return kept if worst_case.is_decoupled(self.cable) else kept & kept.all()

        good, bad = np.full(self._spans, known), np.full(self._spans, np.inf)
        while (is_open := np.minimum(bad, most) - good > _WINDOW_RESOLUTION_M).any():
            stride = np.minimum(np.minimum(bad, 2 * most) - good, 2 * most / _WINDOW_STRIDES) / 2
            trial = np.where(is_open, np.minimum(good + stride, most), good)
            kept = passes(self._solve(values(trial), lambda _: corners))
            good, bad = np.where(kept, trial, good), np.where(kept | ~is_open, bad, trial)
        for attempt in range(1, _WINDOW_TRIALS + 1):
            kept = passes(self._all_cases(values(good), exact=True)) | (good == known)
            if kept.all():
                break
            good = np.where(kept, good, known + (good - known) * 0.6 * (attempt < _WINDOW_TRIALS))
        return good

    def _find_bounds(self, radius_m: float) -> Array:
        clamps, gaps = self.cable.clamps, [float(np.linalg.norm(way[0])) for way in self._ways]
        lengths = [
            (1.02 * gap, max(gap + _MAX_SLACK_RADII * radius_m, 1.2 * placed.span_m))
            if clamp.span_range_m is None
            else clamp.span_range_m
            for clamp, placed, gap in zip(clamps[1:], self.cable.placed[1:], gaps, strict=True)
        ]
        places = np.concatenate([clamp.at for clamp in clamps])
        play = np.concatenate([np.zeros(3) if c.free_m is None else abs(c.free_m) for c in clamps])
        return np.c_[np.array(lengths).T, [places - play, places + play]]

    def _stretches(self) -> Array:
        """Return how each span's widest gap grows with each clamp's x, y and z."""
        rows = np.zeros((self._spans, self._spans + 1, 3))
        for span, way in enumerate(self._ways):
            rows[span, span : span + 2] = way * [[-1], [1]] / (np.linalg.norm(way[0]) + 1e-9)
        return rows.reshape(self._spans, -1)

    def _find_parts(self) -> dict[str, list[int]]:
        """Return the tuned spans that each holder, and each run of free cable, counts for."""
        ordered = sorted(enumerate(self.cable.holders), key=lambda each: each[1].location)
        parts: dict[str, list[int]] = {}
        span = 0
        for (index, holder), (_, following) in itertools.pairwise(ordered):
            span = min(index, self._spans - 1) if index <= self._spans else span
            for name in (holder.name, following.name, f"{holder.name} to {following.name}"):
                parts.setdefault(name, []).append(span)
        return parts

    def _study(self, values: Array) -> Study | None:
        around = surroundings_of(self._scene)
        try:
            with collected(quiet=True):
                cable = read_cable(self.written(values) | self.limit, self.cable.key, around)
                cable = routed(cable, around)
        except OuroError as error:
            self._error = str(error)
            return None
        others = [track for track in self._others if track.name != cable.name]
        return Study(cable, [cable], others, self._scene, self._workers)

    def _solve(self, values: Array, choose: Callable[[Study], Iterable[Variation]]) -> list[Case]:
        """Return a routing's cases, each of two passes at most, or none if it cannot be laid."""
        if not (study := self._study(values)):
            return []
        possible = (
            frozenset(c for c in each if c.kind != SIDE or c.holder in study.other_sides)
            for each in choose(study)
        )
        return [solve.result() for solve in [study.probe(each, _CYCLES) for each in set(possible)]]

    def _rough_scores(self, values: Array) -> Array:
        """Score a routing by a stiff cable that is too short, and a soft one that is too long."""
        tolerance = self._scene.tolerance
        slack_m = tolerance.span_m + _CLAMPS_AS_LENGTH * tolerance.clamp_m
        soft, stiff = (Change(RIGIDITY, 0, 0, factor) for factor in tolerance.rigidity.tolist())

        def cut(way: int) -> set[Change]:
            cuts_m = np.minimum(slack_m, values[: self._spans] / 2).tolist()
            return {Change(SPAN, i, 0, way * size) for i, size in enumerate(cuts_m, start=1)}

        def choose(study: Study) -> Iterable[Variation]:
            sides = [Change(SIDE, i, 0, 1.0) for i in study.other_sides] * tolerance.both_sides
            cases = [{*cut(-1), stiff}, {*cut(1), soft}] + [{*cut(-1), *sides, soft}] * bool(sides)
            return map(frozenset, cases)

        return self._scores(self._solve(values, choose))

    def _all_cases(
        self, values: Array, *, exact: bool = False, thorough: bool = False
    ) -> list[Case]:
        """Search a routing's tolerances. `exact` takes its spans to be cut just as given."""
        if not (study := self._study(values)):
            return []
        base, tolerance = study.solve(AS_DRAWN).result(), self._scene.tolerance
        if base.failures:
            return [base]
        tolerance = tolerance.model_copy(update={"span_m": 0.0}) if exact else tolerance
        findings = worst_case.search(study, tolerance, base, thorough=thorough)
        if thorough:
            self._corners = findings.corners
        return [base, *findings.cases]

    def _margins(self, cases: list[Case]) -> Array:
        """Return the worst margin from each clamp to the next, those two clamps included."""
        margins = np.full(self._spans, 1.0 if cases else -math.inf)
        for case in cases:
            if not case.extremes:
                self._error = case.failures[0]
                return np.full(self._spans, -math.inf)
            found = [(e.part, e.margin) for e in case.extremes.values() if e.margin is not None]
            found += [(s, _OVERSTRETCHED * (1 + by)) for s, by in case.failed_spans.items()]
            for part, margin in found:
                np.minimum.at(margins, self._spans_of[part], margin)
        return margins

    def _scores(self, cases: list[Case]) -> Array:
        slides = np.zeros(self._spans)
        for extreme in (e for case in cases for e in case.extremes.values() if e.quantity == RUB):
            # A static cable's slide is not known, so any touch counts as a long one.
            slid_m = _RUB_M if self.cable.static else extreme.value
            np.maximum.at(slides, self._spans_of[extreme.part], slid_m)
        margins = self._margins(cases)
        return margins - np.maximum(margins, 0.0) * _RUB_COST * slides / (slides + _RUB_M)
