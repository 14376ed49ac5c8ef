"""Tune a route: the spans' lengths, and the clamps that are free to move."""

import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from ouro_cable.animation import solve_alone
from ouro_cable.results.answer import extremes
from ouro_cable.results.colors import GOOD_DIAMETERS
from ouro_cable.results.track import Track
from ouro_cable.scene.cable import read_cable
from ouro_cable.scene.clamps import longest_gaps
from ouro_cable.scene.scene import Scene, lower_keys, surroundings_of
from ouro_cable.search import Candidate, search
from ouro_common.arrays import Array
from ouro_common.errors import OuroError, SettingError
from ouro_common.terminal import available_cores

DEFAULT_TRIES = 200
_MAX_SLACK_RADII = 8.0  # By default, slack is tried up to so many minimum bend radii.
_OVERSTRETCHED = -100.0  # A span that is pulled past its length, or snaps, has this margin.
_DIGITS = 4  # Lengths and places are tried, and written, to a tenth of a millimetre.


@dataclass(frozen=True, eq=False)
class TunedCable:
    """This is a cable's best routing. A margin is the spare share of its nearest limit.

    Attributes:
        index: Its place among the scene's cables.
        settings: The cable's keys, with new `span_m` and `at` in its clamps.
        margin: Of that routing; below 0 if it still breaks a limit.
        margin_before: Of the routing as given; -inf if that cannot be solved.
        track: The replay of the new routing.
    """

    index: int
    settings: dict[str, Any]
    margin: float
    margin_before: float
    track: Track


def tune(
    scene: Scene,
    *,
    tries: int = DEFAULT_TRIES,
    threads: int | None = None,
    progress: Callable[[float], None] = lambda _: None,
) -> dict[str, TunedCable]:
    """Find the routing with most margin over the whole cycle, for each cable that has clamps.

    A cable without `min_bend_radius_m` is held to a bend radius of ten diameters.

    Args:
        scene: Its cables' clamps say what may change, with `span_range_m` and `free_m`.
        tries: The most routings to replay for each cable.
        threads: How many to replay at once; by default, one for each core.
        progress: Called from the worker threads with the share that is done, from 0 to 1.
    """
    clamped = [_Tuner(scene, i) for i, c in enumerate(scene.cables) if lower_keys(c).get("clamps")]
    if not clamped:
        raise SettingError("cables", "none has clamps, so there is nothing to tune. Add clamps.")
    pool, tuned = ThreadPoolExecutor(threads or available_cores()), {}
    try:
        for done, tuner in enumerate(clamped):

            def report(count: int, done: int = done) -> None:
                progress((done + min(count / tries, 1.0)) / len(clamped))

            tuned[tuner.cable.name] = tuner.run(max(tries, 2), pool.map, report)
    finally:
        pool.shutdown(cancel_futures=True)
    return tuned


class _Tuner:
    """It tunes one cable. Its values are each span's length, and then each clamp's x, y and z."""

    def __init__(self, scene: Scene, index: int) -> None:
        self._scene, self._index, self._settings = scene, index, lower_keys(scene.cables[index])
        self.cable = cable = read_cable(self._settings, f"cables[{index}]", surroundings_of(scene))
        self._spans = len(cable.clamps) - 1
        self._min_radius_m = cable.min_bend_radius_m or 2 * GOOD_DIAMETERS * cable.radius_m
        self._count = 0
        self._error: OuroError | None = None

    def run(self, tries: int, mapper: Any, report: Callable[[int], None]) -> TunedCable:
        def margins_of(values: Array) -> Array:
            try:
                return self._margins(self._replay(values))
            except OuroError as error:
                self._error = error
                return np.full(self._spans, -math.inf)
            finally:
                self._count += 1
                report(self._count)

        clamps = self.cable.clamps
        start = np.r_[[c.span_m for c in self.cable.unrouted[1:]], *(c.at for c in clamps)]
        given = Candidate(start, margins_of(start))
        found = search(margins_of, start, self._bounds(), self._spans, tries, mapper)
        best = max(given, found, key=lambda each: each.score)
        if self._error and best.score == -math.inf:
            raise self._error
        settings, track = self._written(best.values), self._replay(best.values)
        margins = float(best.margins.min()), float(given.margins.min())
        return TunedCable(self._index, settings, *margins, track)

    def _bounds(self) -> Array:
        clamps, scene = self.cable.clamps, self._scene
        times = np.linspace(0, scene.duration_s, min(math.ceil(30 * scene.duration_s) + 1, 20_000))
        gaps = longest_gaps(self.cable.unrouted, surroundings_of(scene), times)
        lengths = [
            (1.02 * gap, max(gap + _MAX_SLACK_RADII * self._min_radius_m, 1.2 * placed.span_m))
            if clamp.span_range_m is None
            else clamp.span_range_m
            for clamp, placed, gap in zip(clamps[1:], self.cable.unrouted[1:], gaps, strict=True)
        ]
        places = np.concatenate([clamp.at for clamp in clamps])
        play = np.concatenate([np.zeros(3) if c.free_m is None else abs(c.free_m) for c in clamps])
        return np.c_[np.array(lengths).T, [places - play, places + play]]

    def _written(self, values: Array) -> dict[str, Any]:
        settings = dict(self._settings)
        settings["clamps"] = clamps = [lower_keys(clamp) for clamp in settings["clamps"]]
        for clamp, span_m in zip(clamps[1:], values.round(_DIGITS).tolist(), strict=False):
            clamp.pop("slack_m", None)
            clamp["span_m"] = span_m
        places = values[self._spans :].reshape(-1, 3)
        for clamp, given, at in zip(clamps, self.cable.clamps, places, strict=True):
            if given.free_m is not None:
                clamp["at"] = at.round(_DIGITS).tolist()
        return settings

    def _replay(self, values: Array) -> Track:
        cable = read_cable(self._written(values), self.cable.key, surroundings_of(self._scene))
        limit = {"min_bend_radius_m": self._min_radius_m}
        return solve_alone(cable.model_copy(update=limit), self._scene)

    def _margins(self, track: Track) -> Array:
        """Return the worst margin from each clamp to the next, those two clamps included."""
        held = {holder.name: holder.nodes for holder in track.holders}
        stops = [held[clamp.holder.name] for clamp in self.cable.unrouted]
        found = [(e.node, e.margin) for e in extremes(track) if e.margin is not None]
        failed = {event.span: event.strain for event in track.events if event.strain}
        failed |= {jolt.part: failed.get(jolt.part, 0.0) for jolt in track.jolts if jolt.is_snap}
        for span in (span for span in track.spans if span.name in failed):
            found.append(((span.first + span.last) // 2, _OVERSTRETCHED * (1 + failed[span.name])))
        return np.array(
            [
                min(m for node, m in found if node == first[0] or first[-1] <= node <= last[0])
                for first, last in itertools.pairwise(stops)
            ]
        )
