"""Search for the lengths of spans and the places of clamps that have the most margin."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ouro_common.arrays import Array

_SCAN = 16  # So many even lengths are tried first, from the shortest to the longest.
_BATCH = 4  # So many tries are independent, and may run side by side.
_MEAN_WEIGHT = 0.05  # The mean margin counts this much beside the worst.
_FIRST_STEP = 0.2  # Steps are shares of each value's range.
_MIN_STEP = 0.02
_PROBES = 2  # Refining tries so many lengths on each side of the best.


class Candidate(NamedTuple):
    values: Array
    margins: Array  # Each span has one.

    @property
    def score(self) -> float:
        return float(self.margins.min() + _MEAN_WEIGHT * self.margins.mean())


def search(
    margins_of: Callable[[Array], Array],
    start: Array,
    bounds: Array,
    stretches: Array,
    tries: int,
    mapper: Callable[..., Iterable[Any]] = map,
) -> list[Candidate]:
    """Scan the spans' lengths, then refine them, and move the clamps in the tries that are left.

    Return every routing that was tried, the best first.

    Args:
        margins_of: Each span's margin, given the values. A routing that fails has -inf.
        start: The values to start from: the spans' lengths, and then any places of clamps.
        bounds: The lowest of each value, and the highest.
        stretches: For each span, how much of its slack each of the places takes up as it grows.
        tries: How many routings to try in all, at most.
        mapper: Like `map`; one of a pool of threads tries routings side by side.
    """
    (low, high), spans = bounds, len(stretches)
    scan = min(_SCAN, max(tries // 2, 2))
    tried: list[Candidate] = []

    def attempt(candidates: Sequence[Array]) -> list[Candidate]:
        chosen = [np.clip(values, low, high) for values in candidates[: tries - len(tried)]]
        batch = list(map(Candidate, chosen, mapper(margins_of, chosen)))
        tried.extend(batch)
        return batch

    def with_lengths(values: Array, lengths: Array) -> Array:
        return np.r_[lengths, values[spans:]]

    def combine(batch: list[Candidate]) -> None:
        """Try each span's best length from the batch together, since clamps decouple the spans."""
        winners = np.argmax([found.margins for found in batch], axis=0)
        if len(set(winners.tolist())) > 1:
            lengths = np.array([batch[index].values[span] for span, index in enumerate(winners)])
            attempt([with_lengths(batch[0].values, lengths)])

    def best() -> Candidate:
        return max(tried, key=lambda found: found.score)

    def refine(width: Array) -> None:
        centre, offsets = best(), [k for k in range(-_PROBES, _PROBES + 1) if k]
        nearby = [centre.values[:spans] + width * k / (_PROBES + 1) for k in offsets]
        combine([centre, *attempt([with_lengths(centre.values, each) for each in nearby])])

    combine(attempt([with_lengths(start, x) for x in np.linspace(low[:spans], high[:spans], scan)]))
    width = (high - low)[:spans] / (scan - 1)
    refine(width)
    random, step = np.random.default_rng(0), _FIRST_STEP
    while (high > low)[spans:].any() and len(tried) < tries - 2 * _PROBES - 1:
        centre = best()
        moves = random.normal(size=(_BATCH // 2, len(start))) * step * (high - low)
        moves[:, :spans] *= 0.05
        moves[:, spans:] *= 2
        trials = np.clip(centre.values + np.r_[moves, -moves], low, high)
        # A clamp that moves takes its spans' slack along, or most moves would only spoil that.
        trials[:, :spans] += (trials - centre.values)[:, spans:] @ stretches.T
        attempt(list(trials))
        step = min(1.3 * step, 0.3) if best() is not centre else max(0.8 * step, _MIN_STEP)
    refine(width / (_PROBES + 1))
    return sorted(tried, key=lambda found: -found.score)
