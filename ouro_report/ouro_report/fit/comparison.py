"""Replaying excerpts of a run in simulated robots, and measuring how unlike it each one is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_core import backend
from ouro_core.backend import CURRENT, TELEMETRY_PERIOD
from ouro_description.design import PUBLISHED, Design
from ouro_report.fit.excerpts import LEAD_IN, Excerpt
from ouro_report.fit.guess import DRAIN, Guess, wired
from ouro_report.fit.smoothing import gaussian_mean, moving_mean, weighted_mean
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.model import TIMESTEP
from ouro_sim.shadows import Replayed, replay
from ouro_sim.terrain import Terrain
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
_RANDOM_EFFECTS = ("packet_loss", "patchy_grip", "latch_bounce", "shove")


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
        errors = np.vstack([each.recorded - each.simulated for each in self.replays])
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
        power = np.mean(np.vstack([each.recorded[:, :2] for each in self.replays]) ** 2)
        return float(max(1 - np.mean(self.errors[:, :2] ** 2) / max(float(power), 1e-12), 0.0))

    @property
    def load(self) -> Array:
        """Each servo's mean torque, as a share of its stall torque."""
        rows = sum(len(each.recorded) for each in self.replays)
        return np.sum([each.load_sum for each in self.replays], axis=0) / rows


def misfit_of(errors: Array, stride: int = 1) -> float:
    """Return the geometric mean, over channels and moments, of errors in units of their noise.

    With m the mean of the squared error over a second, misfit = exp(mean(log(1 + m)) / 2).
    So each channel counts by how many times better it can be matched, and a moment that no robot
    matches, such as a stall of the computer, favours none.
    """
    pooled = moving_mean(errors**2, _POOLED_ROWS // stride)
    return float(np.exp(0.5 * np.log1p(pooled.clip(0)).mean()))


@dataclass(frozen=True)
class Comparison:
    """Replays recorded commands from the moments at which they were sent.

    Without feedback a simulated wheel soon falls out of step with the recorded one. So its latch
    follows the recorded latch, and it is turned as a rigid body toward the recorded pitch.
    """

    world: World
    threads: int | None
    design: Design = PUBLISHED
    engine: str = "fast"

    @property
    def judge(self) -> "Comparison":
        """The same in MuJoCo, which has the last word on what the fast engine's search finds."""
        return replace(self, engine="mujoco")

    def fit(self, guesses: Sequence[Guess], excerpts: Sequence[Excerpt]) -> list[Fit]:
        return self.fit_each([(guess, excerpts) for guess in guesses])

    def fit_each(self, trials: Sequence[tuple[Guess, Sequence[Excerpt]]]) -> list[Fit]:
        """Replay each guess on excerpts of its own, all in one batch."""
        pairs = [(g, each.in_body_axes(g.faults)) for g, excerpts in trials for each in excerpts]
        replayed = self._replay(pairs)
        readings = replayed.readings[..., [*CHANNELS]]
        readings[..., -1] = self._metered(replayed.currents)
        readings[replayed.diverged] = _DIVERGED_READING
        # A row is read before it is followed, and the last is held through the padding.
        lengths = np.array([len(excerpt.times) for _, excerpt in pairs])
        rows = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        simulated = smoothed(readings[np.arange(len(pairs))[:, None], np.maximum(rows - 1, 0)])
        sensed = {id(excerpt.readings): excerpt.readings for _, excerpt in pairs}
        recorded = {key: smoothed(each[:, [*CHANNELS]]) for key, each in sensed.items()}
        replays = (
            ExcerptReplay(
                recorded[id(excerpt.readings)], own[: end - LEAD_IN], load[LEAD_IN:end].sum(axis=0)
            )
            for (_, excerpt), end, own, load in zip(
                pairs, lengths, simulated, replayed.loads, strict=True
            )
        )
        return [Fit.of(guess, [next(replays) for _ in excerpts]) for guess, excerpts in trials]

    def _replay(self, pairs: list[tuple[Guess, Excerpt]]) -> Replayed:
        # Random events cannot match the recorded ones, and would only add to the misfit. The
        # patches of dust are left out too, but for their mean.
        world = replace(self.world, terrain=Terrain(), **dict.fromkeys(_RANDOM_EFFECTS))
        grip = 1 - self.world.patchy_grip.loss / math.pi if self.world.patchy_grip else 1.0
        builds = {guess: guess.build(self.design, grip) for guess in {guess for guess, _ in pairs}}
        delays = [divmod(round(guess.delay / TIMESTEP), TICKS_PER_SAMPLE) for guess, _ in pairs]
        aims = _stacked(
            [wired(e.aims_after(d), g.faults) for (g, e), (d, _) in zip(pairs, delays, strict=True)]
        )
        return replay(
            [replace(builds[guess], ground=excerpt.ground) for guess, excerpt in pairs],
            world,
            np.nan_to_num(aims[:, 0]),
            aims,
            _stacked([excerpt.pitches for _, excerpt in pairs]),
            _stacked([excerpt.readings[:, MID_PITCH_RATE] for _, excerpt in pairs]),
            _stacked([excerpt.latched for _, excerpt in pairs]).astype(bool),
            np.array([ticks for _, ticks in delays]),
            lengths=np.array([len(excerpt.times) for _, excerpt in pairs]),
            design=self.design,
            threads=self.threads,
            engine=self.engine,
        )

    def _metered(self, currents: Array) -> Array:
        """Filter the current as its sensor does, which holds each average, at an unknown phase."""
        if not (filters := self.world.sensor_filters):
            return currents
        window = filters.current_window_s / TELEMETRY_PERIOD
        ages = np.arange(2 * window + 1) + 0.5
        weights = np.maximum(window - np.abs(ages - window), 0.0) + 1e-9 * (ages < 1)
        return weighted_mean(currents, weights[::-1], before=len(weights) - 1, axis=-1)


def smoothed(channels: Array) -> Array:
    return gaussian_mean(channels, _SMOOTHING_ROWS, axis=-2)[..., LEAD_IN:, :]


def _stacked(arrays: Sequence[np.ndarray]) -> Array:
    """Stack arrays, each padded at its end to the longest."""
    stack = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]))
    for padded, array in zip(stack, arrays, strict=True):
        padded[: len(array)] = array
    return stack
