"""The search for the routing with most margin, for a scene's clamps and for Ouro's wires alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ouro_common.arrays import Array

_BATCH = 4  # Tries that are independent, and so may run side by side.
_OTHERS = 0.05  # How much the other spans count, beside the worst.
_FIRST_STEP, _LEAST_STEP = 0.2, 0.02  # As shares of each range.
_PROBES = 2  # Lengths on each side of the best, in a round of refining.


class Found(NamedTuple):
    values: Array
    margins: Array  # For each span.

    @property
    def score(self) -> float:
        return float(self.margins.min() + _OTHERS * self.margins.mean())


def search(
    margins_of: Callable[[Array], Array],
    start: Array,
    bounds: Array,
    *,
    spans: int,
    scan: int,
    tries: int,
    mapper: Callable[..., Iterable[Any]] = map,
) -> Found:
    """Scan the spans' lengths, then refine them, and move the clamps in the tries that are left.

    Args:
        margins_of: Each span's margin, given the values. A routing that fails has -inf.
        start: The values to start from: the spans' lengths, and then any places of clamps.
        bounds: The lowest of each value, and the highest.
        spans: How many of the values are lengths.
        scan: How many even lengths to try, from the shortest to the longest.
        tries: How many routings to try in all, at most.
        mapper: Like `map`; one of a pool of threads tries routings side by side.
    """
    low, high = bounds
    tried: list[Found] = []

    def attempt(candidates: Sequence[Array]) -> list[Found]:
        chosen = [np.clip(values, low, high) for values in candidates[: tries - len(tried)]]
        batch = list(map(Found, chosen, mapper(margins_of, chosen)))
        tried.extend(batch)
        return batch

    def with_lengths(values: Array, lengths: Array) -> Array:
        return np.r_[lengths, values[spans:]]

    def combine(batch: list[Found]) -> None:
        """Clamps part the spans, so each can take its own best length from a different try."""
        winners = np.argmax([found.margins for found in batch], axis=0)
        if len(set(winners.tolist())) > 1:
            lengths = np.array([batch[index].values[span] for span, index in enumerate(winners)])
            attempt([with_lengths(batch[0].values, lengths)])

    def best() -> Found:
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
        moves[:, :spans] *= 0.25
        moves[:, spans:] *= 2
        attempt([centre.values + sign * move for move in moves for sign in (1, -1)])
        step = min(1.3 * step, 0.3) if best() is not centre else max(0.8 * step, _LEAST_STEP)
    refine(width / (_PROBES + 1))
    return best()
