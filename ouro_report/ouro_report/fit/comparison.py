"""Replaying excerpts of a run in simulated robots, and measuring how unlike it each one is."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from ouro_common.arrays import Array, Flags
from ouro_core import backend
from ouro_core.backend import CURRENT, TELEMETRY_PERIOD
from ouro_description.body import JOINT_COUNT
from ouro_description.design import PUBLISHED, Design
from ouro_report.fit.excerpts import LEAD_IN, Excerpt
from ouro_report.fit.guess import DRAIN, Guess
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.model import TIMESTEP
from ouro_sim.shadows import Shadows
from ouro_sim.world import World

HEAD_PITCH_RATE = backend.HEAD_GYRO.start + 1
MID_PITCH_RATE = backend.MID_GYRO.start + 1
# These columns of a reading are compared, each in units of what its noise and bias explain.
CHANNELS = {
    HEAD_PITCH_RATE: 0.06,
    MID_PITCH_RATE: 0.06,
    backend.HEAD_ACCEL.start: 0.2,
    backend.HEAD_ACCEL.start + 2: 0.2,
    backend.MID_ACCEL.start: 0.2,
    backend.MID_ACCEL.start + 2: 0.2,
    CURRENT: 0.04,
}
NOISES = np.array([*CHANNELS.values()])
# An excerpt has a row for every telemetry period, heard or not, so rows measure time.
_SMOOTHING_ROWS = 2.0
_POOLED_ROWS = 100
_DIVERGED_READING = 1e3


@dataclass(frozen=True)
class ExcerptReplay:
    """One guess on one excerpt. The sensors are smoothed, with a column for each of `CHANNELS`."""

    recorded: Array  # A current that was not recorded is NaN.
    simulated: Array
    load_sum: Array


@dataclass(frozen=True, eq=False)
class Fit:
    """How well one guess replays some excerpts."""

    guess: Guess
    replays: list[ExcerptReplay]
    misfit: float

    @classmethod
    def of(cls, guess: Guess, replays: list[ExcerptReplay]) -> "Fit":
        fit = cls(guess, replays, math.nan)
        return replace(fit, misfit=misfit_of((fit.errors / NOISES)[:, fit.is_recorded]))

    @property
    def is_recorded(self) -> Flags:
        """Whether the bag has each channel."""
        return ~np.isnan(self.replays[0].recorded[0])

    @property
    def errors(self) -> Array:
        errors = np.vstack([replay.recorded - replay.simulated for replay in self.replays])
        if DRAIN in self.guess.faults:
            errors[:, -1] -= self.drain
        return errors

    @property
    def drain(self) -> float:
        """The current beyond the simulated robot's, in amperes."""
        extra = np.hstack([(each.recorded - each.simulated)[:, -1] for each in self.replays])
        return max(float(np.nan_to_num(np.median(extra))), 0.0)

    @property
    def agreement(self) -> float:
        """The share of the pitch rates' power that is reproduced, from 0 to 1."""
        power = np.mean(np.vstack([replay.recorded[:, :2] for replay in self.replays]) ** 2)
        return float(max(1 - np.mean(self.errors[:, :2] ** 2) / max(float(power), 1e-12), 0.0))

    @property
    def load(self) -> Array:
        """Each servo's mean torque, as a share of its stall torque."""
        rows = sum(len(replay.recorded) for replay in self.replays)
        return np.sum([replay.load_sum for replay in self.replays], axis=0) / rows


def misfit_of(errors: Array, stride: int = 1) -> float:
    """Return the geometric mean, over channels and moments, of errors in units of their noise.

    With m the mean of the squared error over a second, misfit = exp(mean(log(1 + m)) / 2).
    So each channel counts by how many times better it can be matched, and a moment that no robot
    matches, such as a stall of the computer, favours none.
    """
    pooled = uniform_filter1d(errors**2, _POOLED_ROWS // stride, axis=0)
    return float(np.exp(0.5 * np.log1p(pooled.clip(0)).mean()))


class Comparison:
    """Replays recorded commands from the moments at which they were sent.

    Without feedback a simulated wheel soon falls out of step with the recorded one. So its latch
    follows the recorded latch, and it is turned as a rigid body toward the recorded pitch.
    """

    def __init__(self, world: World, threads: int | None, design: Design = PUBLISHED) -> None:
        # Random events cannot match the recorded ones, and would only add to the misfit.
        self._world = replace(
            world, packet_loss=None, patchy_grip=None, latch_bounce=None, shove=None
        )
        self._threads, self._design = threads, design
        # The patches of dust are left out too, but for their mean.
        self._grip = 1 - world.patchy_grip.loss / math.pi if world.patchy_grip else 1.0

    def fit(self, guesses: Sequence[Guess], excerpts: Sequence[Excerpt]) -> list[Fit]:
        pairs = [(guess, each.in_body_axes(guess.faults)) for guess in guesses for each in excerpts]
        readings, loads = self._simulate(pairs)
        replays = [
            ExcerptReplay(
                _smoothed(excerpt.readings), _smoothed(self._metered(reading, excerpt)), load
            )
            for (_, excerpt), reading, load in zip(pairs, readings, loads, strict=True)
        ]
        count = len(excerpts)
        return [Fit.of(guess, replays[i * count :][:count]) for i, guess in enumerate(guesses)]

    def _simulate(self, pairs: list[tuple[Guess, Excerpt]]) -> tuple[Array, Array]:
        """Return the readings and the summed loads of each pair."""
        lengths = np.array([len(excerpt.times) for _, excerpt in pairs])
        delays = [divmod(round(guess.delay / TIMESTEP), TICKS_PER_SAMPLE) for guess, _ in pairs]
        aims = _stacked(
            [g.wired(e.aims_after(d)) for (g, e), (d, _) in zip(pairs, delays, strict=True)]
        )
        pitches = _stacked([excerpt.pitches for _, excerpt in pairs])
        rates = _stacked([excerpt.readings[:, MID_PITCH_RATE] for _, excerpt in pairs])
        latched = _stacked([excerpt.latched for _, excerpt in pairs]).astype(bool)
        readings = np.zeros((*pitches.shape, backend.READING_SIZE))
        loads = np.zeros((len(pairs), JOINT_COUNT))
        with closing(Shadows(len(pairs), self._threads, self._design)) as shadows:
            builds = [guess.build(self._design) for guess, _ in pairs]
            builds = [replace(each, friction=self._grip * each.friction) for each in builds]
            poses = np.nan_to_num(aims[:, 0])
            shadows.put_down(builds, self._world, poses, pitches[:, 0], latched[:, 0])
            shadows.state.latency_ticks[:] = [ticks for _, ticks in delays]
            for row in range(1, lengths.max()):
                ids = np.flatnonzero(row < lengths)
                now = ids, row - 1
                shadows.follow(ids, aims[now], pitches[now], rates[now], latched[now])
                readings[:, row] = shadows.state.reading
                readings[:, row, CURRENT] = shadows.mean_current()
                if row >= LEAD_IN:
                    loads[ids] += shadows.mean_load()[ids]
            readings[shadows.state.diverged] = _DIVERGED_READING
        return readings, loads

    def _metered(self, readings: Array, excerpt: Excerpt) -> Array:
        """Filter the current as its sensor does, which holds each average, at an unknown phase."""
        readings = readings[: len(excerpt.times)]
        if filters := self._world.sensor_filters:
            window = filters.current_window_s / TELEMETRY_PERIOD
            ages = np.arange(2 * window + 1) + 0.5
            weights = np.maximum(window - np.abs(ages - window), 0.0) + 1e-9 * (ages < 1)
            metered = np.convolve(readings[:, CURRENT], weights / weights.sum())
            readings[:, CURRENT] = metered[: len(readings)]
        return readings


def _smoothed(readings: Array) -> Array:
    return gaussian_filter1d(readings[:, [*CHANNELS]], _SMOOTHING_ROWS, axis=0)[LEAD_IN:]


def _stacked(arrays: Sequence[np.ndarray]) -> Array:
    """Stack arrays, each padded at its end to the longest."""
    stack = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]))
    for padded, array in zip(stack, arrays, strict=True):
        padded[: len(array)] = array
    return stack
