"""The stretches of a run that are replayed: what the servos were told, and what was sensed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from ouro_bag.robot.run import RecordedRun
from ouro_bag.series import Series, stretches
from ouro_common.arrays import Array, Flags
from ouro_core import backend
from ouro_core.backend import CONTROL_PERIOD, TELEMETRY_PERIOD
from ouro_core.ground import BARE, Ground
from ouro_core.latch import debounced
from ouro_core.profile import MAX_LATENCY
from ouro_core.stop_rules import STALE_SECONDS
from ouro_description.body import GRAVITY, TIPPED_LEAN
from ouro_hardware.calibration import IMU_COLUMNS, board_axes
from ouro_hardware.faults import Fault, FaultKind
from ouro_hardware.procedures.routines import Routine, RoutineRecording
from ouro_report.fit.smoothing import gaussian_mean

# All lengths are in rows, of which every telemetry period has one, whether it was heard or not.
LEAD_IN = 40  # This lets a simulated robot settle into the motion, and is not compared.
_MIN_ROWS = 25
_MAX_DELAY_ROWS = round(MAX_LATENCY / TELEMETRY_PERIOD)
_BEFORE = LEAD_IN + _MAX_DELAY_ROWS
_GRAVITY_SMOOTHING = 60
_FROZEN_ROWS = 20  # A working IMU's noise never lets it repeat itself for so long.
_MIN_TURNING_RAD_S = 0.3


@dataclass(frozen=True, eq=False)
class Excerpt:
    """One row for each telemetry period, of which the first `LEAD_IN` only lead in."""

    times: Array
    aims: Array  # These angles are NaN while limp, and begin the longest delay earlier.
    readings: Array
    latched: Flags
    ground: Ground = BARE

    @property
    def seconds(self) -> float:
        return TELEMETRY_PERIOD * (len(self.times) - LEAD_IN)

    @cached_property
    def pitches(self) -> Array:
        """The mid gyro's integral, turned so that the accelerometer points up on average."""
        turned = np.cumsum(self.readings[:, backend.MID_GYRO][:, 1]) * TELEMETRY_PERIOD
        ax, _, az = self.readings[:, backend.MID_ACCEL].T
        upward = gaussian_mean((ax + 1j * az) * np.exp(-1j * turned), _GRAVITY_SMOOTHING)
        return turned + np.angle(upward) - math.pi / 2

    def aims_after(self, periods: int) -> Array:
        return self.aims[_MAX_DELAY_ROWS - periods :][: len(self.times)]

    def in_body_axes(self, faults: Iterable[Fault]) -> Self:
        """Turn the readings into the links' axes, from IMUs that lie as these faults say."""
        mounts = [fault for fault in faults if fault.imu]
        return replace(self, readings=_in_body_axes(self.readings, mounts)) if mounts else self


def choose_excerpts(
    run: RecordedRun, max_count: int, seconds: float, since: float = 0.0, until: float = math.inf
) -> list[Excerpt]:
    """Choose a few excerpts from when the robot was driven, heard, upright and moving most."""
    if not (run.imu_head and run.imu_mid and run.latch and run.applied):
        return []
    first, last = run.imu_mid.times[[0, -1]]
    count = round((last - first) / TELEMETRY_PERIOD) + 1
    times = first + TELEMETRY_PERIOD * np.arange(-_BEFORE, count)
    readings, aims = _readings(run, times), run.applied_at(times)
    latched = debounced(times, readings[:, backend.LATCH] > 0.5)
    usable = ~np.isnan(aims[:, 0]) & (since <= times) & (times <= until)
    usable[:_BEFORE] = False
    for imu in (run.imu_head, run.imu_mid):
        changing = imu[~imu.repeats()]
        usable &= imu.age(times) < STALE_SECONDS / 2
        usable &= changing.age(times) < _FROZEN_ROWS * TELEMETRY_PERIOD
    sideways = _in_body_axes(readings, quarter_turns(readings[usable]))[:, backend.MID_ACCEL][:, 1]
    usable &= np.abs(gaussian_mean(sideways, _GRAVITY_SMOOTHING / 4)) < TIPPED_LEAN * GRAVITY
    spans = _spans(usable, round(seconds / TELEMETRY_PERIOD))
    motions = [aims[start:end].std(axis=0).mean() for start, end in spans]
    spans = [s for s, motion in zip(spans, motions, strict=True) if motion >= max(motions) / 4]
    picks = np.linspace(0, len(spans) - 1, min(len(spans), max_count)).round().astype(int)
    return [_cut(times, aims, readings, latched, *spans[pick]) for pick in picks]


def routine_excerpts(recording: RoutineRecording, seconds: float = math.inf) -> list[Excerpt]:
    """Cut all of a routine into excerpts, none longer than `seconds`."""
    count = round(recording.routine.ends[-1] / TELEMETRY_PERIOD)
    times = TELEMETRY_PERIOD * np.arange(-_BEFORE, count)
    readings = Series(recording.seconds, recording.readings).at(times)
    readings[:, backend.CURRENT] = np.abs(readings[:, backend.CURRENT])
    for _, gyro in IMU_COLUMNS.values():  # A routine mostly holds still, which shows the bias.
        readings[:, gyro] -= np.median(readings[:, gyro], axis=0)
    aims = recording.routine.angles((times + 1e-6) // CONTROL_PERIOD * CONTROL_PERIOD)
    spans = _spans(times >= 0, round(min(seconds / TELEMETRY_PERIOD, count)))
    return [_cut(times, aims, readings, np.zeros(len(times), bool), *span) for span in spans]


def unrecorded(routine: Routine) -> Excerpt:
    """Return a routine as one excerpt that is only to be simulated, from a level start."""
    level = np.zeros((1, backend.READING_SIZE))
    level[:, backend.MID_ACCEL] = 0, 0, GRAVITY
    return routine_excerpts(RoutineRecording(routine, np.zeros(1), level))[0]


def _cut(
    times: Array, aims: Array, readings: Array, latched: Flags, start: int, end: int
) -> Excerpt:
    rows = slice(start - LEAD_IN, end)
    return Excerpt(times[rows], aims[start - _BEFORE : end], readings[rows], latched[rows])


def quarter_turns(readings: Array) -> tuple[Fault, ...]:
    """Find the IMUs that lie across their links, either way, since every joint turns about y."""
    turned = []
    for imu, (_, gyro) in IMU_COLUMNS.items() if len(readings) else ():
        about_x, about_y, _ = np.sqrt(np.mean(readings[:, gyro] ** 2, axis=0))
        if about_x > max(3 * about_y, _MIN_TURNING_RAD_S):
            turned.append(Fault(FaultKind.IMU_TURNED, imu=imu, amount=90))
    return tuple(turned)


def _in_body_axes(readings: Array, mounts: Iterable[Fault]) -> Array:
    readings = readings.copy()
    for mount in mounts:
        for columns in IMU_COLUMNS[mount.imu]:
            axes = board_axes(mount.amount, mount.kind == FaultKind.IMU_UPSIDE_DOWN)
            readings[:, columns] = readings[:, columns] @ axes.T
    return readings


def _readings(run: RecordedRun, times: Array) -> Array:
    readings = np.zeros((len(times), backend.READING_SIZE))
    head, mid = run.imu_head.at(times), run.imu_mid.at(times)
    readings[:, backend.HEAD_ACCEL], readings[:, backend.HEAD_GYRO] = head[:, :3], head[:, 3:]
    readings[:, backend.MID_ACCEL], readings[:, backend.MID_GYRO] = mid[:, :3], mid[:, 3:]
    readings[:, backend.CURRENT] = np.abs(run.current.at(times)) if run.current else np.nan
    readings[:, backend.LATCH] = run.latch.at(times)
    return readings


def _spans(usable: Flags, longest: int) -> list[tuple[int, int]]:
    """Cut each unbroken stretch into equal parts."""
    edges = stretches(usable)
    spans: list[tuple[int, int]] = []
    for start, end in edges[edges[:, 1] - edges[:, 0] >= _MIN_ROWS]:
        cuts = np.linspace(start, end, math.ceil((end - start) / longest) + 1).astype(int).tolist()
        spans += pairwise(cuts)
    return spans
