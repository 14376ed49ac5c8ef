"""Judge a scene's cables: as they were solved, or converged, repeated and within tolerances."""

import dataclasses
import math
import time
from collections.abc import Callable

from ouro_cable.animation import replay, warn_of
from ouro_cable.checking import worst_case
from ouro_cable.checking.cases import AS_DRAWN, BUILDS_UP, Case, case_of
from ouro_cable.checking.convergence import UNSETTLED, converge
from ouro_cable.checking.study import Study, working
from ouro_cable.checking.worst_case import Findings, rank
from ouro_cable.results.answer_text import broken_limits, unjudged
from ouro_cable.results.track import Track
from ouro_cable.results.tracks import Tracks
from ouro_cable.results.verdict import CableVerdict, Sensitivity, Verdict
from ouro_cable.scene.scene import Scene
from ouro_cable.solver.repetition import MAX_CYCLES, Passes

_FIRST_SHARE = 0.05  # The cables as drawn take about this share of a check.
_USUAL_SOLVES = 40  # A cable's check takes about as long as so many solves.
_MAX_CONTENDERS = 3  # Up to so many cases are refined, in case the first was bad only by error.
_CLEARLY_WORSE = 0.03


def judge(tracks: Tracks) -> Verdict:
    """Judge tracks as they are, without estimating errors or trying tolerances.

    Args:
        tracks: Those of a replay, or of a file.
    """
    everyone = list(tracks.values())
    cases = {t.name: case_of(AS_DRAWN, Passes([t]), everyone) for t in everyone}
    return Verdict(tracks, {name: _verdict(c, c, "", []) for name, c in cases.items()}, False)


def check(
    scene: Scene,
    *,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Verdict:
    """Judge a scene's cables, converged, over repeated cycles, and in the worst case found.

    Args:
        scene: The cables, with their limits and their `tolerance`.
        threads: How many solves to run at once; by default, one for each core.
        progress: Called from the worker threads with the share that is done, from 0 to 1. If it
            raises an exception of its own, the check stops and raises that.
    """
    show = progress or (lambda _: None)
    first = replay(scene, scene.cables, threads, lambda s: show(_FIRST_SHARE * s), MAX_CYCLES)
    started, drawn = time.perf_counter(), list(first.tracks.values())

    def show_rest(share: float) -> None:
        """How much there is to refine is not known beforehand, so the end is only neared."""
        show(1 - (1 - _FIRST_SHARE) * math.exp(-20 * share))

    with working(threads, 10 * _USUAL_SOLVES * len(drawn), show_rest) as workers:
        jobs = {}
        for group in first.groups:
            for cable in group:
                others = [track for track in drawn if track.name != cable.name]
                study = Study(cable, group, others, scene, workers)
                base = case_of(AS_DRAWN, first.passes[cable.name], others)
                nominal = workers.planners.submit(converge, study, AS_DRAWN, base)
                jobs[cable.name] = (
                    study,
                    base,
                    nominal,
                    workers.planners.submit(_worst, study, base),
                )
        cables = {}
        for name in first.tracks:
            study, base, nominal, search = jobs[name]
            cables[name] = _checked(study, base, nominal.result(), *search.result())
    show(1.0)
    for cable_verdict in cables.values():
        warn_of(cable_verdict.track)
    tracks = dataclasses.replace(
        first.tracks,
        cables={name: each.track for name, each in cables.items()},
        solve_seconds=first.tracks.solve_seconds + time.perf_counter() - started,
    )
    return Verdict(tracks, cables, True)


def _worst(study: Study, base: Case) -> tuple[Findings, list[Case]]:
    """Search the tolerances, and refine the cases that may be the worst."""
    if base.failures or not (base.worst or study.cable.clamps):
        return Findings({}, {}, []), []
    findings = worst_case.search(study, study.scene.tolerance, base)
    refined: list[Case] = []
    for case in findings.cases[:_MAX_CONTENDERS]:
        bar = min((rank(each) - _CLEARLY_WORSE for each in refined), default=rank(base))
        if rank(case) < bar and not any(each.failures for each in refined):
            variation = worst_case.without_bystanders(study, case)
            refined.append(converge(study, variation, limited_only=True))
    return findings, refined


def _checked(
    study: Study, base: Case, nominal: Case, findings: Findings, refined: list[Case]
) -> CableVerdict:
    if base.failures and not nominal.failures:  # Only the scene's own step and mesh were at fault.
        findings, refined = _worst(study, base := dataclasses.replace(base, failures=[]))
    worst = min([nominal, *refined], key=rank)
    rows = []
    if nominal.worst and not nominal.failures:
        rows = worst_case.sensitivities(study, findings, nominal.worst.margin or 0.0)
    verdict = _verdict(nominal, worst, worst_case.in_words(study.cable, worst.variation), rows)
    for case in refined if not verdict.problems else ():
        words = worst_case.in_words(study.cable, case.variation)
        verdict.problems.extend(_problems(verdict.track, case, words))
    return verdict


def _verdict(nominal: Case, worst: Case, words: str, rows: list[Sensitivity]) -> CableVerdict:
    assert nominal.track
    return CableVerdict(
        track=nominal.track,
        extremes=list(nominal.extremes.values()),
        margin_nominal=nominal.worst.margin if nominal.worst else None,
        margin=worst.margin,
        worst_case=words,
        worst=worst.worst,
        worst_track=worst.track,
        sensitivities=rows,
        cycles=nominal.cycles,
        problems=_problems(nominal.track, nominal, "") or _problems(nominal.track, worst, words),
    )


def _problems(track: Track, case: Case, words: str) -> list[str]:
    found = list(case.extremes.values())
    unknown = [e for e in found if e.limit and e.doubt in (UNSETTLED, BUILDS_UP)]
    sentences = case.failures + broken_limits(track, found) + unjudged(track, unknown)
    return [
        f"{sentence}. That is within tolerance, with {words}" if words else sentence
        for sentence in sentences
    ]
