"""Replays excerpts of a run through simulated robots, and measures how unlike it each one is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ouro_common.arrays import Array
from ouro_core import backend
from ouro_core.profile import BuildRanges
from ouro_description.body import JOINT_COUNT
from ouro_report.fit.excerpts import LEAD_IN, Excerpt
from ouro_sim.build import Build, draw_build
from ouro_sim.shadows import Shadows
from ouro_sim.world import World

HEAD_PITCH_RATE, MID_PITCH_RATE = backend.HEAD_GYRO.start + 1, backend.MID_GYRO.start + 1
# What is compared, as column: (samples of smoothing, an error that noise and bias can explain).
CHANNELS = {
    HEAD_PITCH_RATE: (2.0, 0.15),
    MID_PITCH_RATE: (2.0, 0.15),
    backend.HEAD_ACCEL.start: (4.0, 0.5),
    backend.HEAD_ACCEL.start + 2: (4.0, 0.5),
    backend.MID_ACCEL.start: (4.0, 0.5),
    backend.MID_ACCEL.start + 2: (4.0, 0.5),
    backend.CURRENT: (5.0, 0.1),
}
_WILD = 1e3  # what a simulation that diverged is taken to read


@dataclass(frozen=True)
class Guess:
    """A robot as it might be. `dead` and `reversed` are joints, counted from 0."""

    delay: float
    slew: float
    strength: float = 1.0
    dead: int | None = None
    reversed: int | None = None


@dataclass(frozen=True)
class Fit:
    guess: Guess
    misfit: float  # the geometric mean of the channels' errors, in units of their noise
    agreement: float  # the share of the pitch rates' power that is reproduced, from 0 to 1
    readings: list[Array]  # for each excerpt
    load: Array  # each servo's mean torque, as a share of its stall torque


class Comparison:
    def __init__(
        self, excerpts: list[Excerpt], ranges: BuildRanges, world: World, threads: int | None
    ) -> None:
        self.excerpts = excerpts
        self.seconds = backend.TELEMETRY_PERIOD * sum(len(e.times) - LEAD_IN for e in excerpts)
        self._build = replace(draw_build(0, ranges, randomize=False), latency_steps=0)
        # Random events cannot match the recorded ones, and would only add to the misfit.
        self._world = replace(
            world, packet_loss=None, patchy_grip=None, latch_bounce=None, shove=None
        )
        self._threads = threads

    def fit(self, guesses: Sequence[Guess]) -> list[Fit]:
        readings, loads = self._replay(guesses)
        lengths = [len(excerpt.times) for excerpt in self.excerpts]
        weights = np.subtract(lengths, LEAD_IN)
        fits = []
        for guess, own_readings, own_loads in zip(guesses, readings, loads, strict=True):
            cut = [each[:length] for each, length in zip(own_readings, lengths, strict=True)]
            errors = [_log_error(e.readings, r) for e, r in zip(self.excerpts, cut, strict=True)]
            misfit = float(np.exp(np.average(errors, weights=weights)))
            load = own_loads.sum(axis=0) / weights.sum()
            fits.append(Fit(guess, misfit, self._agreement(cut), cut, load))
        return fits

    def _agreement(self, readings: list[Array]) -> float:
        recorded = _pitch_rates([excerpt.readings for excerpt in self.excerpts])
        error = np.mean((recorded - _pitch_rates(readings)) ** 2)
        return float(max(1 - error / max(float(np.mean(recorded**2)), 1e-12), 0.0))

    def _replay(self, guesses: Sequence[Guess]) -> tuple[Array, Array]:
        """Readings, and summed loads, by guess and excerpt."""
        pairs = [(guess, excerpt) for guess in guesses for excerpt in self.excerpts]
        lengths = np.array([len(excerpt.times) for _, excerpt in pairs])
        aims = _stacked([_aims(guess, excerpt) for guess, excerpt in pairs])
        pitches = _stacked([excerpt.pitches for _, excerpt in pairs])
        rates = _stacked([excerpt.readings[:, MID_PITCH_RATE] for _, excerpt in pairs])
        latched = _stacked([excerpt.latched for _, excerpt in pairs]).astype(bool)
        readings = np.zeros((*pitches.shape, backend.READING_SIZE))
        loads = np.zeros((len(pairs), JOINT_COUNT))
        shadows = Shadows(len(pairs), self._threads)
        try:
            builds = [self._build_for(guess) for guess, _ in pairs]
            poses = np.nan_to_num(aims[:, 0])
            shadows.put_down(builds, self._world, poses, pitches[:, 0], latched[:, 0])
            for row in range(1, lengths.max()):
                ids = np.flatnonzero(row < lengths)
                now = ids, row - 1
                shadows.follow(ids, aims[now], pitches[now], rates[now], latched[now])
                readings[:, row] = shadows.state.reading
                if row >= LEAD_IN:
                    loads[ids] += shadows.mean_load()[ids]
            readings[shadows.state.diverged] = _WILD
        finally:
            shadows.close()
        shape = len(guesses), len(self.excerpts)
        return readings.reshape(*shape, *readings.shape[1:]), loads.reshape(*shape, -1)

    def _build_for(self, guess: Guess) -> Build:
        # A dead servo's stiffness is all but zero, since the simulator divides by it.
        alive = np.where(np.arange(JOINT_COUNT) == guess.dead, 1e-9, 1.0)
        return replace(
            self._build,
            slew=guess.slew,
            stall_torque=self._build.stall_torque * guess.strength,
            stiffness=self._build.stiffness * alive,
        )


def _aims(guess: Guess, excerpt: Excerpt) -> Array:
    signs = np.where(np.arange(JOINT_COUNT) == guess.reversed, -1, 1)
    return excerpt.aims_after(guess.delay) * signs


def _stacked(arrays: Sequence[np.ndarray]) -> Array:
    """Padded at the end to the longest."""
    stack = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]))
    for padded, array in zip(stack, arrays, strict=True):
        padded[: len(array)] = array
    return stack


def _pitch_rates(readings: list[Array]) -> Array:
    rates = np.vstack([each[LEAD_IN:, [HEAD_PITCH_RATE, MID_PITCH_RATE]] for each in readings])
    return gaussian_filter1d(rates, CHANNELS[MID_PITCH_RATE][0], axis=0)


def _log_error(recorded: Array, simulated: Array) -> float:
    """Logarithms, so that each channel counts by how many times better it can be matched."""
    logs = []
    for column, (smoothing, noise) in CHANNELS.items():
        error = gaussian_filter1d((recorded - simulated)[LEAD_IN:, column], smoothing)
        logs.append(0.5 * np.log1p(np.mean(error**2) / noise**2))
    return float(np.nanmean(logs))  # NaN is a current that was not recorded
