"""Estimating a robot's numbers, by Gauss-Newton steps that each take in one more excerpt.

Contacts and backlash make the simulator rough, so a small finite difference measures only that
roughness. Here a batch of robots varies every unknown at once, by sizeable steps in an orthogonal
pattern, and the Jacobian is their regression: each derivative averages over the whole batch. The
pattern has a few columns to spare, which vary nothing, and so measure the roughness that is left.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ouro_common.arrays import Array
from ouro_core.profile import BuildRanges
from ouro_report.fit import guess as places
from ouro_report.fit.comparison import CHANNELS, NOISES, Comparison
from ouro_report.fit.excerpts import Excerpt
from ouro_report.fit.guess import SIZE, Guess, spreads_of
from ouro_report.fit.smoothing import gaussian_mean, moving_mean

_MIN_SPARE_COLUMNS = 3
_LANES = 8  # The fast engine steps this many robots at once, so a batch is filled up to that.
_PROBE = 0.6  # A probe is this share of a number's spread among builds, but for the next three.
_DELAY_PROBE = 0.008
_SLEW_PROBE = 0.08
_STRENGTH_PROBE = 0.06
# The less a change shows, the larger it must be to stand out from the roughness. The end servos
# show least, and a zigzag of offsets shows less than a curl.
_SERVO_STRENGTH_PROBES = (0.22, 0.15, 0.13, 0.11, 0.11, 0.13, 0.15, 0.22)
_OFFSET_PROBES = np.radians(np.diag([6, 4, 3, 3, 3, 3, 3, 3]) - np.eye(8, k=1) - np.eye(8, k=-1))
# These priors are wide, so that a robot far outside the published ranges is found where it is.
_DELAY_PRIOR = 0.03
_SLEW_PRIOR = 0.4
_STRENGTH_PRIOR = 0.3
_MAX_STEP_PROBES = 4.0  # A Jacobian says little of what lies farther.
_STRIDE = 8  # The errors are averaged over this many rows.
# These two are shares of `NOISES`.
_NOISE_FLOOR = 0.3
_BIAS = 0.8
_REWEIGHTINGS = 3
_WEIGHT_SMOOTHING = 1.0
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
        sizes, variances = _PROBE * spreads_of(ranges), spreads_of(ranges) ** 2
        sizes[[places.DELAY, places.SLEW]] = _DELAY_PROBE, _SLEW_PROBE
        variances[[places.DELAY, places.SLEW]] = _DELAY_PRIOR**2, _SLEW_PRIOR**2
        sizes[places.STRENGTH] = _SERVO_STRENGTH_PROBES
        probes, covariance = np.diag(sizes), np.diag(variances)
        probes[places.OFFSET, places.OFFSET] = _OFFSET_PROBES
        covariance[places.STRENGTH, places.STRENGTH] += _STRENGTH_PRIOR**2
        masses = probes[places.MASS].reshape(3, -1, SIZE).sum(axis=1)
        probes = np.vstack([probes[: places.MASS.start], masses])
        inverse = np.linalg.pinv(probes)
        return cls(probes, inverse.T @ covariance @ inverse)


@dataclass(frozen=True)
class GuessEstimate:
    guess: Guess
    spreads: Array  # Each place in its vector has this standard deviation.


def estimate(
    comparison: Comparison,
    start: Guess,
    unknowns: Unknowns,
    excerpts: Sequence[Excerpt],
    on_progress: Callable[[float], None] = lambda _: None,
    first: Guess | None = None,
    trust: Array | float = 1.0,
) -> GuessEstimate:
    """Fit the unknowns. `start` is the middle of the prior, and the `first` guess by default.

    Each excerpt, which may come more than once, adds JᵀWJ to the information H and JᵀWr to the
    pull g. The steps x then solve (P⁻¹ + H) x = g, where P is the prior's covariance. The weights
    W = trust / (floor² + roughness² + r²) discount moments that no robot matches, and those in
    which robots differ by chance. `trust` may have a value for each channel.
    """
    count, random = len(unknowns.probes), np.random.default_rng(0)
    # Each channel's bias is one more unknown, which needs no simulation.
    prior = np.eye(count + len(CHANNELS))
    prior[:count, :count] = np.linalg.inv(unknowns.prior)
    information, pull = np.zeros_like(prior), np.zeros(len(prior))
    steps, roughness = np.zeros(len(prior)), 0.0
    steps[:count] = np.linalg.lstsq(unknowns.probes.T, (first or start).vector - start.vector)[0]

    def guess_at(where: Array) -> Guess:
        return replace(start, vector=start.vector + where[:count] @ unknowns.probes)

    for done, excerpt in enumerate(excerpts):
        pattern = _orthogonal_pattern((count + _MIN_SPARE_COLUMNS) | (_LANES - 1), random)
        fits = comparison.fit([guess_at(steps[:count] + row[:count]) for row in pattern], [excerpt])
        errors = np.nan_to_num([fit.errors / NOISES for fit in fits])
        errors = moving_mean(errors, _STRIDE, axis=1)[:, _STRIDE // 2 :: _STRIDE]
        slopes = -np.tensordot(errors, pattern / len(pattern), (0, 0))
        biases = np.broadcast_to(_BIAS * np.eye(len(CHANNELS)), (*errors.shape[1:], len(CHANNELS)))
        jacobian = np.concatenate([slopes[..., :count], biases], axis=-1)
        targets = errors.mean(axis=0) + slopes[..., :count] @ steps[:count]
        rough = gaussian_mean(np.mean(slopes[..., count:] ** 2, -1), _WEIGHT_SMOOTHING)
        kept = done / (done + _MEMORY) if done < len(excerpts) / 2 else 1.0
        solved = steps
        for _ in range(_REWEIGHTINGS):
            left = gaussian_mean((targets - jacobian @ solved) ** 2, _WEIGHT_SMOOTHING)
            weights = trust / (_NOISE_FLOOR**2 + len(pattern) * rough + left)
            weighted = (jacobian * weights[..., None]).reshape(-1, len(prior)).T
            new_information = kept * information + weighted @ jacobian.reshape(-1, len(prior))
            new_pull = kept * pull + weighted @ targets.ravel()
            solved = np.linalg.solve(prior + new_information, new_pull)
        information, pull = new_information, new_pull
        roughness = kept * roughness + np.sum(weights * rough)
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
