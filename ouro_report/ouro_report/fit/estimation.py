"""The numbers of a robot, by Gauss-Newton steps that each take in one more excerpt.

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
_PROBE = 0.6  # of a number's spread among builds
_DELAY_PROBE, _SLEW_PROBE, _STRENGTH_PROBE = 0.008, 0.08, 0.06
# These priors are wide, so that a robot far outside the published ranges is found where it is.
_DELAY_PRIOR, _SLEW_PRIOR, _STRENGTH_PRIOR = 0.03, 0.4, 0.3
_LONGEST_STEP = 4.0  # probes; farther than this, a Jacobian says little
_STRIDE = 4  # samples; after smoothing, those between add nothing
_NOISE_FLOOR, _BIAS = 0.7, 0.8  # of `NOISES`
_REWEIGHTINGS, _WEIGHT_SMOOTHING = 3, 2.0
_BETTER = 1.03  # the ratio of two misfits
_MEMORY = 4.0  # the nth excerpt leaves n / (n + this) of what the ones before it showed


@dataclass(frozen=True)
class Unknowns:
    """Each row of `probes` is one step of a guess's vector; `prior` is a covariance, in steps."""

    probes: Array
    prior: Array

    @classmethod
    def overall(cls, ranges: BuildRanges) -> "Unknowns":
        """The few that all servos share, and the floor's friction."""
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
        """Every servo's own, too. The links' masses go by threes."""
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
class Estimate:
    guess: Guess
    spreads: Array  # the standard deviation of each place in its vector

    def beats(self, other: "Estimate", comparison: Comparison, excerpts: list[Excerpt]) -> bool:
        """Before a fit, a wrong horn can stand in for many small errors. After one, it cannot."""
        ours, theirs = comparison.fit([self.guess, other.guess], excerpts)
        return theirs.misfit > _BETTER * ours.misfit


def estimate(
    comparison: Comparison,
    start: Guess,
    unknowns: Unknowns,
    excerpts: Sequence[Excerpt],
    on_progress: Callable[[float], None] = lambda _: None,
) -> Estimate:
    """`start` is also the middle of the prior. An excerpt may be given more than once."""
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
        steps = steps + np.clip(solved - steps, -_LONGEST_STEP, _LONGEST_STEP)
        on_progress((done + 1) / len(excerpts))
    covariance = _covariance(prior, information, roughness, count)
    spreads = np.sqrt(np.diag(unknowns.probes.T @ covariance @ unknowns.probes))
    return Estimate(guess_at(steps), spreads)


def _orthogonal_pattern(columns: int, random: np.random.Generator) -> Array:
    """One row more than columns. Each column has a mean of 0 and a variance of 1."""
    draws = np.column_stack([np.ones(columns + 1), random.normal(size=(columns + 1, columns))])
    return np.linalg.qr(draws).Q[:, 1:] * np.sqrt(columns + 1)


def _covariance(prior: Array, information: Array, roughness: float, count: int) -> Array:
    """Roughness looks like information in every direction, and is discounted."""
    own, biases = slice(count), slice(count, None)
    shared = np.linalg.solve((prior + information)[biases, biases], information[biases, own])
    sizes, directions = np.linalg.eigh(information[own, own] - information[own, biases] @ shared)
    real = np.maximum(sizes - roughness, 0.0) ** 2 / np.maximum(sizes, 1e-12)
    return np.linalg.inv(prior[own, own] + directions * real @ directions.T)
