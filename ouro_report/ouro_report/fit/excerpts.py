"""The stretches of a run that are replayed: what the servos were told, and what was sensed."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from ouro_bag.robot.run import Run, Series
from ouro_core import backend
from ouro_core.arbiter import COMMAND_TIMEOUT, EASE_SECONDS
from ouro_core.backend import TELEMETRY_PERIOD, Array
from ouro_core.stop_rules import STALE_SECONDS
from ouro_core.supervisor import State
from ouro_description.body import GRAVITY, JOINT_COUNT, JOINT_RANGE, TIPPED_LEAN, WHEEL_ANGLE

# In samples. The lead-in lets a simulated robot settle into the motion, and is not compared.
LEAD_IN, LONGEST, SHORTEST = 50, 250, 25
LONGEST_DELAY = 30
MOST_EXCERPTS = 4
_GRAVITY_SMOOTHING = 60
_LATCH_SMOOTHING = 3


@dataclass(frozen=True)
class Excerpt:
    """One row for each telemetry period, of which the first `LEAD_IN` only lead in."""

    times: Array
    aims: Array  # NaN while limp. It begins `LONGEST_DELAY` rows before the rest.
    readings: Array
    pitches: Array  # of the mid IMU
    latched: NDArray[np.bool_]

    def aims_after(self, delay: float) -> Array:
        first = LONGEST_DELAY - round(delay / TELEMETRY_PERIOD)
        return self.aims[first : first + len(self.times)]


def choose_excerpts(run: Run, since: float = 0.0, until: float = math.inf) -> list[Excerpt]:
    """Spread over the time in which the robot was driven, heard and upright; moving, if it did."""
    if not (run.imu_head and run.imu_mid and run.latch and run.commands):
        return []
    before = LEAD_IN + LONGEST_DELAY
    first, last = run.imu_mid.times[[0, -1]]
    count = round((last - first) / TELEMETRY_PERIOD) + 1
    times = first + TELEMETRY_PERIOD * np.arange(-before, count)
    readings = _readings(run, times)
    latched = gaussian_filter1d(readings[:, backend.LATCH], _LATCH_SMOOTHING) > 0.5
    aims = servo_aims(run, times)
    lean = gaussian_filter1d(readings[:, backend.MID_ACCEL][:, 1], _GRAVITY_SMOOTHING / 4)
    usable = ~np.isnan(aims[:, 0]) & (np.abs(lean) < TIPPED_LEAN * GRAVITY)
    usable &= (_age(run.imu_mid, times) < STALE_SECONDS / 2) & (since <= times) & (times <= until)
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


def servo_aims(run: Run, times: Array) -> Array:
    """What the robot node sent on at each time: clipped, eased in, and NaN while limp."""
    commands = _obeyed(run)
    if not commands:
        return np.full((len(times), JOINT_COUNT), np.nan)
    sent = commands.times
    begins = np.diff(sent, prepend=-math.inf) > COMMAND_TIMEOUT
    since = sent[begins][np.cumsum(begins) - 1]
    eased = np.minimum((sent - since) / EASE_SECONDS, 1.0)[:, None]
    start_pose = WHEEL_ANGLE * run.latch.at(since).round()[:, None] if run.latch else 0.0
    angles = eased * np.clip(commands.values, *JOINT_RANGE) + (1 - eased) * start_pose
    # A command bears the stamp of a sample, give or take the robot's clock.
    nearly = times + TELEMETRY_PERIOD / 2
    aims = angles[np.searchsorted(sent, nearly) - 1]
    aims[(_age(commands, nearly) > COMMAND_TIMEOUT) | _is_stopped(run, times)] = np.nan
    return aims


def _obeyed(run: Run) -> Series:
    """Not those that came during a stop, nor those from a second controller."""
    heard = ~_is_stopped(run, run.commands.times)
    kept, master, last = [], "", -math.inf
    for index in np.flatnonzero(heard):
        time, controller = run.commands.times[index], run.controllers[index]
        if controller == master or time - last > COMMAND_TIMEOUT:
            master, last = controller, time
            kept.append(index)
    return Series(run.commands.times[kept], run.commands.values[kept])


def _is_stopped(run: Run, times: Array) -> NDArray[np.bool_]:
    statuses = run.statuses_of("servos")
    stopped = [each.values.get("state") in (State.DISABLED, State.FAULT) for each in statuses]
    newest = np.searchsorted([each.time for each in statuses], times, side="right")
    return np.array([False, *stopped])[newest]


def _age(series: Series, times: Array) -> Array:
    """Of the newest message at each time; infinite before the first."""
    stamps = np.append(-math.inf, series.times)
    return times - stamps[np.searchsorted(series.times, times, side="right")]


def _readings(run: Run, times: Array) -> Array:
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


def _spans(usable: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Each unbroken stretch, cut into equal parts no longer than an excerpt."""
    edges = np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2)
    spans: list[tuple[int, int]] = []
    for start, end in edges[edges[:, 1] - edges[:, 0] >= SHORTEST]:
        cuts = np.linspace(start, end, math.ceil((end - start) / LONGEST) + 1).astype(int).tolist()
        spans += pairwise(cuts)
    return spans
