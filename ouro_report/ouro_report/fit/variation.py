"""How robots with the same faults differ from each other, so that no fault is blamed for it.

A sound robot with one soft servo can resemble the nominal robot with that servo dead more than it
does the nominal robot itself. So whatever part of an error looks like the differences among a
batch of ordinary builds is forgiven, at the price that their spread sets on it. So is what looks
like a brief slip in time, as lost and late commands cause.
"""

from dataclasses import replace
from itertools import islice
from typing import Self

import numpy as np

from ouro_common.arrays import Array
from ouro_core.profile import BuildRanges
from ouro_report.fit.comparison import CHANNELS, NOISES, Comparison, ExcerptReplay, Fit, misfit_of
from ouro_report.fit.excerpts import Excerpt
from ouro_report.fit.guess import DELAY, SIZE, Guess, spreads_of

_BUILDS = 20
_DELAY_SPREAD = 0.008
_STRIDE = 3  # After smoothing, the rows between add nothing.
_UNFORESEEN = 0.3  # So few builds cannot predict this share of their own variance.
_SLIP_ROWS = 1.0
_SLIP_SPACING_ROWS = 20
_BIAS = 0.6  # This is a share of `NOISES`.


class Variation:
    """The replays of a batch of builds around one guess."""

    def __init__(self, guess: Guess, changes: Array, fits: list[Fit]) -> None:
        self._guess, self._changes, self._fits = guess, changes, fits

    @classmethod
    def of_each(
        cls, comparison: Comparison, ranges: BuildRanges, trials: list[tuple[Guess, list[Excerpt]]]
    ) -> list[Self]:
        """Vary each guess on excerpts of its own, all in one batch."""
        spreads = spreads_of(ranges)
        spreads[DELAY] = _DELAY_SPREAD
        # Every guess gets the same builds, so that luck favours none.
        draws = np.random.default_rng(0).normal(size=(_BUILDS, SIZE))
        changes = spreads * (draws - draws.mean(axis=0))
        builds = [(replace(g, vector=g.vector + each), on) for g, on in trials for each in changes]
        fits = iter(comparison.fit_each(builds) if builds else ())
        return [cls(guess, changes, list(islice(fits, _BUILDS))) for guess, _ in trials]

    def forgiving(self, fit: Fit) -> Fit:
        """Give a fit the misfit that is left. Its replays may be of only the first excerpts."""
        return replace(fit, misfit=self._explain(fit)[0])

    def typical(self) -> Fit:
        """Fit the builds' mean, in which their rattling averages out, as the likeliest build."""
        replays = [
            ExcerptReplay(
                each[0].recorded,
                np.mean([replay.simulated for replay in each], axis=0),
                np.mean([replay.load_sum for replay in each], axis=0),
            )
            for each in zip(*(fit.replays for fit in self._fits), strict=True)
        ]
        misfit, shares = self._explain(Fit.of(self._guess, replays))
        guess = replace(self._guess, vector=self._guess.vector + shares @ self._changes)
        return Fit(guess, replays, misfit)

    def _explain(self, fit: Fit) -> tuple[float, Array]:
        """Return the misfit, and the share of each build's difference that explains the errors.

        It is a ridge regression: the amounts a minimise |e - Aᵀa|² + |a|², where e is the errors
        and the rows of A are the builds' differences, the sensors' biases and the slips in time.
        """
        errors = np.nan_to_num(fit.errors[::_STRIDE] / NOISES)
        count = len(fit.replays)
        builds = np.array([np.vstack([r.simulated for r in f.replays[:count]]) for f in self._fits])
        builds = builds[:, ::_STRIDE] / NOISES * fit.is_recorded
        differences = builds - builds.mean(axis=0)
        noise = np.sqrt(1 + _UNFORESEEN * np.mean(differences**2, axis=(0, 1)))
        biases = _BIAS * np.eye(len(CHANNELS))[:, None] * np.ones_like(errors)
        ways = np.concatenate([differences / np.sqrt(_BUILDS), biases, _slips(fit)])
        rows = (ways / noise).reshape(len(ways), -1)
        amounts = np.linalg.solve(
            rows @ rows.T + np.eye(len(rows)), rows @ (errors / noise).ravel()
        )
        left = errors - np.tensordot(amounts, ways, 1)
        price = amounts @ amounts / (np.sum((left / noise) ** 2) + 1)
        misfit = misfit_of(left[:, fit.is_recorded], _STRIDE) * float(np.exp(min(price, 4) / 2))
        return misfit, amounts[:_BUILDS] / np.sqrt(_BUILDS)


def _slips(fit: Fit) -> Array:
    """Return how the sensors would change if all came later, around each of a row of moments."""
    rates = np.vstack([np.gradient(replay.simulated, axis=0) for replay in fit.replays])
    rows = np.arange(0, len(rates), _STRIDE)
    moments = np.arange(0, len(rates) + _SLIP_SPACING_ROWS, _SLIP_SPACING_ROWS)[:, None]
    nearness = np.maximum(1 - np.abs(rows - moments) / _SLIP_SPACING_ROWS, 0.0)
    return _SLIP_ROWS * nearness[..., None] * rates[rows] / NOISES * fit.is_recorded
