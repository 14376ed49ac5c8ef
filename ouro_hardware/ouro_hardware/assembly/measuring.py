"""From the telemetry of a routine to the measures of each of its stations."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid

from ouro_common.arrays import Array
from ouro_core import backend
from ouro_description.body import GRAVITY
from ouro_hardware.assembly.routine import Routine

# These standard deviations only weigh one source against another.
_ACCEL_NOISE = 0.5  # A sample has this many m/s², with what is left of the body's sway.
_ACCEL_BIAS = 0.3
_GYRO_STEP_ERROR = math.radians(0.6)  # It builds up from one station to the next.


@dataclass(frozen=True)
class RoutineRecording:
    seconds: Array  # They count from the routine's start.
    readings: Array


def measure(routine: Routine, recording: RoutineRecording) -> Array:
    """Return each station's measures. The readings need y along the joints' axes, and z up."""
    still, moving = routine.windows(recording.seconds)
    # A lost run of packets may have emptied a short window: its neighbours then stand in.
    for station in np.flatnonzero(~still.any(axis=1)):
        still[station, np.abs(recording.seconds - routine.still_from[station]).argmin()] = 1.0
    current = recording.readings[:, backend.CURRENT]
    mid = _pitches(recording, still, backend.MID_ACCEL, backend.MID_GYRO)
    head = _pitches(recording, still, backend.HEAD_ACCEL, backend.HEAD_GYRO)
    return np.c_[mid, head, still @ current, moving @ current]


def _pitches(recording: RoutineRecording, still: Array, accel: slice, gyro: slice) -> Array:
    """Fit the pitches by least squares: gravity gives each roughly, and the gyro each step."""
    ups = still @ recording.readings[:, accel][:, ::2]
    trust = np.sqrt(np.count_nonzero(still, axis=1)) / _ACCEL_NOISE
    ups -= _bias(ups, trust)
    rough = np.arctan2(*ups.T)
    rate = -recording.readings[:, gyro][:, 1]
    turned = still @ cumulative_trapezoid(rate, recording.seconds, initial=0)
    # The unknowns are the pitches, and the gyro's bias.
    levels = np.eye(len(still), len(still) + 1)
    steps = np.c_[np.diff(np.eye(len(still)), axis=0), np.diff(still @ recording.seconds)]
    weights = np.r_[GRAVITY * trust, np.full(len(steps), 1 / _GYRO_STEP_ERROR)]
    matrix = np.vstack([levels, steps]) * weights[:, None]
    return np.linalg.lstsq(matrix, np.r_[rough, np.diff(turned)] * weights)[0][:-1]


def _bias(ups: Array, trust: Array) -> Array:
    """Return the bias along x and z that makes gravity equally strong in every direction."""
    lengths = np.linalg.norm(ups, axis=1)
    matrix = np.vstack([ups * (trust / lengths)[:, None], np.eye(2) / _ACCEL_BIAS])
    return np.linalg.lstsq(matrix, np.r_[(lengths - GRAVITY) * trust, 0, 0])[0]
