"""The stretches of a run that are replayed: what the servos were told, and what was sensed."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ouro_bag.robot.run import RecordedRun
from ouro_common.arrays import Array, Flags
from ouro_core import backend
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.latch import debounced
from ouro_core.stop_rules import STALE_SECONDS
from ouro_description.body import GRAVITY, TIPPED_LEAN

# In samples. The lead-in lets a simulated robot settle into the motion, and is not compared.
LEAD_IN, LONGEST, SHORTEST = 50, 250, 25
LONGEST_DELAY = 30
MOST_EXCERPTS = 4
_GRAVITY_SMOOTHING = 60


@dataclass(frozen=True)
class Excerpt:
    """One row for each telemetry period, of which the first `LEAD_IN` only lead in."""

    times: Array
    aims: Array  # The servos' angles, NaN while limp. They begin `LONGEST_DELAY` rows earlier.
    readings: Array
    pitches: Array  # of the mid IMU
    latched: Flags

    def aims_after(self, delay: float) -> Array:
        first = LONGEST_DELAY - round(delay / TELEMETRY_PERIOD)
        return self.aims[first : first + len(self.times)]


def choose_excerpts(run: RecordedRun, since: float = 0.0, until: float = math.inf) -> list[Excerpt]:
    """A few, spread over the time when the robot was driven, heard, upright and moving most."""
    if not (run.imu_head and run.imu_mid and run.latch and run.applied):
        return []
    before = LEAD_IN + LONGEST_DELAY
    first, last = run.imu_mid.times[[0, -1]]
    count = round((last - first) / TELEMETRY_PERIOD) + 1
    times = first + TELEMETRY_PERIOD * np.arange(-before, count)
    readings = _readings(run, times)
    latched = debounced(times, readings[:, backend.LATCH] > 0.5)
    aims = run.applied_at(times)
    lean = gaussian_filter1d(readings[:, backend.MID_ACCEL][:, 1], _GRAVITY_SMOOTHING / 4)
    usable = ~np.isnan(aims[:, 0]) & (np.abs(lean) < TIPPED_LEAN * GRAVITY)
    usable &= (run.imu_mid.age(times) < STALE_SECONDS / 2) & (since <= times) & (times <= until)
    usable[:before] = False
    spans = _spans(usable)
    motions = [aims[start:end].std(axis=0).mean() for start, end in spans]
    spans = [s for s, motion in zip(spans, motions, strict=True) if motion >= max(motions) / 4]
    picks = np.linspace(0, len(spans) - 1, min(len(spans), MOST_EXCERPTS)).round().astype(int)
    pitches = _mid_pitch(readings)
    excerpts = []
    for start, end in (spans[pick] for pick in picks):
        rows = slice(start - LEAD_IN, end)
        told = aims[start - before : end]
        excerpts.append(Excerpt(times[rows], told, readings[rows], pitches[rows], latched[rows]))
    return excerpts


def _readings(run: RecordedRun, times: Array) -> Array:
    readings = np.zeros((len(times), backend.READING_SIZE))
    head, mid = run.imu_head.at(times), run.imu_mid.at(times)
    readings[:, backend.HEAD_ACCEL], readings[:, backend.HEAD_GYRO] = head[:, :3], head[:, 3:]
    readings[:, backend.MID_ACCEL], readings[:, backend.MID_GYRO] = mid[:, :3], mid[:, 3:]
    readings[:, backend.CURRENT] = run.current.at(times) if run.current else np.nan
    readings[:, backend.LATCH] = run.latch.at(times)
    return readings


def _mid_pitch(readings: Array) -> Array:
    """The gyro's integral, turned so that the accelerometer points up on average."""
    turned = np.cumsum(readings[:, backend.MID_GYRO][:, 1]) * TELEMETRY_PERIOD
    ax, _, az = readings[:, backend.MID_ACCEL].T
    upward = gaussian_filter1d((ax + 1j * az) * np.exp(-1j * turned), _GRAVITY_SMOOTHING)
    return turned + np.angle(upward) - math.pi / 2


def _spans(usable: Flags) -> list[tuple[int, int]]:
    """Each unbroken stretch, cut into equal parts no longer than an excerpt."""
    edges = np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2)
    spans: list[tuple[int, int]] = []
    for start, end in edges[edges[:, 1] - edges[:, 0] >= SHORTEST]:
        cuts = np.linspace(start, end, math.ceil((end - start) / LONGEST) + 1).astype(int).tolist()
        spans += pairwise(cuts)
    return spans
