"""Estimating a robot's numbers, by Gauss-Newton steps that each take in one more excerpt.

Contacts and backlash make the simulator rough, so a small finite difference measures only that
roughness. Here a batch of robots varies every unknown at once, by sizeable steps in an orthogonal
pattern, and the Jacobian is their regression: each derivative averages over the whole batch. The
pattern has a few columns to spare, which vary nothing, and so measure the roughness that is left.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.ndimage import gaussian_filter1d

from ouro_common.arrays import Array
from ouro_core.profile import BuildRanges
from ouro_report.fit import guess as places
from ouro_report.fit.comparison import CHANNELS, NOISES, Comparison
from ouro_report.fit.excerpts import Excerpt
from ouro_report.fit.guess import SIZE, Guess, spreads_of

_SPARE_COLUMNS = 2
_PROBE = 0.6  # A probe is this share of a number's spread among builds, but for the next three.
_DELAY_PROBE = 0.008
_SLEW_PROBE = 0.08
_STRENGTH_PROBE = 0.06
# These priors are wide, so that a robot far outside the published ranges is found where it is.
_DELAY_PRIOR = 0.03
_SLEW_PRIOR = 0.4
_STRENGTH_PRIOR = 0.3
_MAX_STEP_PROBES = 4.0  # A Jacobian says little of what lies farther.
_STRIDE = 4  # After smoothing, the rows between add nothing.
# These two are shares of `NOISES`.
_NOISE_FLOOR = 0.7
_BIAS = 0.8
_REWEIGHTINGS = 3
_WEIGHT_SMOOTHING = 2.0
_WIN_RATIO = 1.03  # One estimate beats another whose misfit is this much larger.
_MEMORY = 4.0  # The nth excerpt keeps n / (n + this) of what the ones before it showed.


@dataclass(frozen=True)
class Unknowns:
    """What is estimated. A row of `probes` steps a guess's vector; `prior` is their covariance."""

    probes: Array
    prior: Array

    @classmethod
    def overall(cls, ranges: BuildRanges) -> "Unknowns":
        """Return the few unknowns that all servos share, and the floor's friction."""
        unit, friction = np.eye(SIZE), spreads_of(ranges)[places.FRICTION]
        probes = [
            _DELAY_PROBE * unit[places.DELAY],
            _SLEW_PROBE * unit[places.SLEW],
            _STRENGTH_PROBE * unit[places.STRENGTH].sum(axis=0),
            _PROBE * friction * unit[places.FRICTION],
        ]
        priors = np.array([_DELAY_PRIOR, _SLEW_PRIOR, _STRENGTH_PRIOR, 1.0])
        steps = priors / (_DELAY_PROBE, _SLEW_PROBE, _STRENGTH_PROBE, _PROBE)
        return cls(np.array(probes), np.diag(steps**2))

    @classmethod
    def all(cls, ranges: BuildRanges) -> "Unknowns":
        """Return every servo's own unknowns too. The links' masses go by threes."""
        spreads = spreads_of(ranges)
        sizes, variances = _PROBE * spreads, spreads**2
        sizes[[places.DELAY, places.SLEW]] = _DELAY_PROBE, _SLEW_PROBE
        variances[[places.DELAY, places.SLEW]] = _DELAY_PRIOR**2, _SLEW_PRIOR**2
        covariance = np.diag(variances)
        covariance[places.STRENGTH, places.STRENGTH] += _STRENGTH_PRIOR**2
        single = slice(places.MASS.start)
        prior = (covariance / np.outer(sizes, sizes))[single, single]
        masses = np.diag(sizes)[places.MASS].reshape(3, -1, SIZE).sum(axis=1)
        probes = np.vstack([np.diag(sizes)[single], masses])
        return cls(probes, block_diag(prior, np.eye(3) / (3 * _PROBE**2)))


@dataclass(frozen=True)
class GuessEstimate:
    guess: Guess
    spreads: Array  # Each place in its vector has this standard deviation.

    def beats(
        self, other: "GuessEstimate", comparison: Comparison, excerpts: list[Excerpt]
    ) -> bool:
        """Compare two finished fits. Before one, a wrong horn can stand in for small errors."""
        ours, theirs = comparison.fit([self.guess, other.guess], excerpts)
        return theirs.misfit > _WIN_RATIO * ours.misfit


def estimate(
    comparison: Comparison,
    start: Guess,
    unknowns: Unknowns,
    excerpts: Sequence[Excerpt],
    on_progress: Callable[[float], None] = lambda _: None,
) -> GuessEstimate:
    """Fit the unknowns, from a `start` that is also the middle of the prior.

    Each excerpt, which may come more than once, adds JᵀWJ to the information H and JᵀWr to the
    pull g. The steps x then solve (P⁻¹ + H) x = g, where P is the prior's covariance. The weights
    W = 1 / (floor² + r²) discount moments that no robot matches.
    """
    count, random = len(unknowns.probes), np.random.default_rng(0)
    # Each channel's bias is one more unknown, which needs no simulation.
    prior = block_diag(np.linalg.inv(unknowns.prior), np.eye(len(CHANNELS)))
    information, pull = np.zeros_like(prior), np.zeros(len(prior))
    steps, roughness = np.zeros(len(prior)), 0.0

    def guess_at(where: Array) -> Guess:
        return replace(start, vector=start.vector + where[:count] @ unknowns.probes)

    for done, excerpt in enumerate(excerpts):
        pattern = _orthogonal_pattern(count + _SPARE_COLUMNS, random)
        fits = comparison.fit([guess_at(steps[:count] + row[:count]) for row in pattern], [excerpt])
        errors = np.nan_to_num([fit.errors[::_STRIDE] / NOISES for fit in fits])
        slopes = -np.tensordot(errors, pattern / len(pattern), (0, 0))
        biases = np.broadcast_to(_BIAS * np.eye(len(CHANNELS)), (*errors.shape[1:], len(CHANNELS)))
        jacobian = np.concatenate([slopes[..., :count], biases], axis=-1)
        targets = errors.mean(axis=0) + slopes[..., :count] @ steps[:count]
        kept = done / (done + _MEMORY) if done < len(excerpts) / 2 else 1.0
        solved = steps
        for _ in range(_REWEIGHTINGS):
            left = gaussian_filter1d((targets - jacobian @ solved) ** 2, _WEIGHT_SMOOTHING, axis=0)
            weights = 1 / (_NOISE_FLOOR**2 + left)
            weighted = (jacobian * weights[..., None]).reshape(-1, len(prior)).T
            new_information = kept * information + weighted @ jacobian.reshape(-1, len(prior))
            new_pull = kept * pull + weighted @ targets.ravel()
            solved = np.linalg.solve(prior + new_information, new_pull)
        information, pull = new_information, new_pull
        roughness = kept * roughness + np.sum(weights * np.mean(slopes[..., count:] ** 2, axis=-1))
        steps = steps + np.clip(solved - steps, -_MAX_STEP_PROBES, _MAX_STEP_PROBES)
        on_progress((done + 1) / len(excerpts))
    covariance = _covariance(prior, information, roughness, count)
    spreads = np.sqrt(np.diag(unknowns.probes.T @ covariance @ unknowns.probes))
    return GuessEstimate(guess_at(steps), spreads)


def _orthogonal_pattern(columns: int, random: np.random.Generator) -> Array:
    """Draw orthogonal columns of mean 0 and variance 1, with one row more than columns."""
    draws = np.column_stack([np.ones(columns + 1), random.normal(size=(columns + 1, columns))])
    return np.linalg.qr(draws).Q[:, 1:] * np.sqrt(columns + 1)


def _covariance(prior: Array, information: Array, roughness: float, count: int) -> Array:
    """Return the unknowns' covariance, discounting roughness, which looks like information."""
    own, biases = slice(count), slice(count, None)
    shared = np.linalg.solve((prior + information)[biases, biases], information[biases, own])
    sizes, directions = np.linalg.eigh(information[own, own] - information[own, biases] @ shared)
    real = np.maximum(sizes - roughness, 0.0) ** 2 / np.maximum(sizes, 1e-12)
    return np.linalg.inv(prior[own, own] + directions * real @ directions.T)
