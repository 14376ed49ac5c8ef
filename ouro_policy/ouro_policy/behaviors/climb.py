"""The behavior `climb`: a strap's gaits for a step and a steep ramp, and when it is up.

It goes stride by stride. After each, a small network reads the IMUs' means over its parts, and says
how far it went, whether it lies clear on level ground, and whether it is on a ramp.
`searches/climb.py` finds the strides, and `searches/footing.py` then trains the network on them.
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ouro_common.files import read_arrays
from ouro_core.backend import Array, Telemetry
from ouro_core.control import BLOCKED, FINISHED, Stopped
from ouro_description.body import LENGTH
from ouro_policy.behaviors.parts import Stopwatch, Strain, planar_motion

NETWORK_FILE = Path(__file__).with_name("footing.npz")
NOTHING_THERE = "nothing there"
METRES_UNIT = 0.05  # The network's first output is in this unit. The other two are log-odds.

_SWELL_SECONDS = 0.5
_ANGLE_RANGE = (-1.2, 1.3)  # Offset and backlash then leave a joint short of its end stop.
_PARTS = 16
_SEARCH_METRES = 0.5
_CLEAR_CHANCE = 0.6
_RAMP_CHANCES = (0.8, 0.3)  # The ramp's stride begins above the first, and ends below the second.
_FREE_STRIDE_METRES = 0.1
_MIN_STRIDES_ON_IT = 1.5
_MIN_PROGRESS_METRES = (0.1, 0.2)  # The second is for a ramp, where slipping reads as progress.
_PROGRESS_STRIDES = 6
_MAX_STRUGGLES = 9  # A step that takes more slow strides than this will not be climbed.
_MAX_SECONDS = 60.0
_REST_SECONDS = 0.8


@dataclass(frozen=True)
class Stride:
    """A periodic gait, or an array of them.

    Attributes:
        hz: Strides a second.
        harmonics: A column for each joint: its mean, then each harmonic's cosine and sine, in rad.
    """

    hz: Any
    harmonics: Array

    def angles(self, time: float) -> Array:
        """Return the angles so long after it started from flat."""
        return min(time / _SWELL_SECONDS, 1.0) * self.pose(time * self.hz)

    def pose(self, share: Any) -> Array:
        """Return the angles at a share of the stride."""
        rows = np.arange(self.harmonics.shape[-2])
        lags = np.where((rows > 0) & (rows % 2 == 0), math.pi / 2, 0.0)
        waves = np.cos(math.tau * np.multiply.outer(share, (rows + 1) // 2) - lags)
        return np.clip((waves[..., None] * self.harmonics).sum(axis=-2), *_ANGLE_RANGE)


_STEP = Stride(
    0.437,
    np.array(
        [
            [-0.51, -0.34, -0.11, 0.01, -0.12, 0.59, 0.48, 0.41],
            [1.89, 0.06, -2.11, -1.58, 0.33, 1.44, 1.20, -0.93],
            [0.48, 2.31, 1.11, -0.88, -1.33, -0.81, 1.36, 1.98],
            [0.02, -0.21, 0.11, 0.00, 0.14, 0.19, -0.09, -0.28],
            [0.22, 0.18, -0.26, 0.14, -0.57, 0.51, 0.35, -0.23],
            [0.00, -0.09, -0.13, -0.22, 0.04, -0.05, -0.01, 0.00],
            [0.09, -0.27, 0.08, -0.15, 0.20, 0.14, -0.01, -0.09],
        ]
    ),
)
_STEP_TAIL_FIRST = Stride(
    0.463,
    np.array(
        [
            [0.65, 0.33, 0.46, 0.26, -0.07, -0.17, -0.49, -0.17],
            [-0.78, 1.30, 1.63, 0.40, -1.31, -2.08, -0.18, 1.85],
            [2.08, 1.72, -0.88, -1.71, -1.21, 0.54, 1.99, 0.46],
            [-0.18, -0.33, 0.31, 0.28, -0.25, 0.06, 0.10, 0.08],
            [-0.22, 0.22, 0.38, -0.41, -0.03, -0.15, 0.13, 0.29],
            [-0.11, -0.08, -0.03, -0.02, -0.18, -0.07, -0.10, 0.06],
            [-0.15, 0.13, 0.06, 0.19, -0.14, 0.08, 0.00, 0.08],
        ]
    ),
)
_RAMP = Stride(
    0.63,
    np.array(
        [
            [0.03, -0.51, -0.08, -0.07, -0.04, 0.21, -0.10, 0.07],
            [1.14, 0.44, -0.46, -1.19, -0.39, -0.04, 0.99, 0.64],
            [0.36, 1.00, 0.53, -0.16, -0.28, -0.84, -0.35, 0.34],
            [-0.28, -0.21, 0.04, -0.07, 0.26, 0.31, -0.07, -0.03],
            [0.38, -0.08, -0.19, -0.11, -0.28, 0.14, 0.20, -0.08],
            [-0.16, 0.05, -0.05, 0.08, -0.03, -0.10, -0.06, -0.05],
            [-0.02, 0.00, 0.06, 0.00, 0.14, -0.05, 0.10, -0.23],
        ]
    ),
)


def stride_for(way: int, on_ramp: bool) -> Stride:
    """Return the stride toward the head, or with a `way` of -1 toward the tail."""
    if on_ramp:
        return Stride(_RAMP.hz, _RAMP.harmonics[:, ::way])
    return _STEP if way > 0 else _STEP_TAIL_FIRST


class StrideMeans:
    """The IMUs' mean readings in each part of a stride, for one robot or a batch."""

    def __init__(self) -> None:
        self._parts: list[list[Array]] = [[] for _ in range(_PARTS)]

    def add(self, share: float, reading: Array) -> None:
        self._parts[int(share * _PARTS)].append(planar_motion(reading))

    def inputs(self) -> Array:
        heard = [np.mean(part, axis=0) for part in self._parts if part]
        # A part that lost all of its samples takes those of the last one heard.
        places = np.cumsum([bool(part) for part in self._parts]).clip(1) - 1
        return np.concatenate([heard[place] for place in places], axis=-1)


def network_name(way: int, on_ramp: bool) -> str:
    return f"{'ramp' if on_ramp else 'step'}{way:+d}"


@cache
def _networks() -> dict[str, Array]:
    return read_arrays(NETWORK_FILE, "the climb's network")


def _footing(name: str, inputs: Array) -> tuple[float, float, float]:
    """Return a stride's metres, and the chances that it ended on clear floor, and on a ramp."""
    first, second = (_networks()[f"{name}/{layer}"].astype(float) for layer in (0, 1))
    hidden = np.maximum(inputs @ first[:-1] + first[-1], 0)
    outputs = hidden @ second[:-1] + second[-1]
    clear, ramp = (1 + np.tanh(outputs[1:] / 2)) / 2
    return METRES_UNIT * outputs[0], clear, ramp


class Climb:
    """Crawls up to an obstacle and onto it, and ends once all of it lies on level ground again.

    Args:
        way: 1 is head first, and -1 tail first.
        away: The most metres that the obstacle may be from the robot's centre.
    """

    def __init__(self, way: int = 1, away: float = _SEARCH_METRES) -> None:
        self._way, self._away, self._on_ramp = way, away, False
        self._clock, self._means = Stopwatch(), StrideMeans()
        self._time = self._rests_until = self._share = self._size = self._strides_on_it = 0.0
        self._progress: list[float] = []
        self._has_met_it, self._struggles = False, 0
        self._strain = Strain()

    def step(self, sample: Telemetry) -> Array | None:
        before, self._time = self._time, self._clock.read(sample)
        if self._strain.needs_rest(sample) and self._size:
            self._size, self._rests_until = 0.0, self._time + _REST_SECONDS
        if self._time < self._rests_until:
            return None
        self._share += (self._time - before) * stride_for(self._way, self._on_ramp).hz
        if self._share >= 1:
            self._share %= 1
            self._judge_stride()
        self._means.add(self._share, sample.reading)
        self._size = min(self._size + (self._time - before) / _SWELL_SECONDS, 1.0)
        return self._size * stride_for(self._way, self._on_ramp).pose(self._share)

    def _judge_stride(self) -> None:
        metres, clear, ramp = _footing(network_name(self._way, self._on_ramp), self._means.inputs())
        was_on_ramp, self._on_ramp = self._on_ramp, bool(ramp > _RAMP_CHANCES[self._on_ramp])
        self._means = StrideMeans()
        self._progress.append(metres)
        # At the top of a ramp its tail is still on the slope, so it needs one more stride.
        is_free = metres > _FREE_STRIDE_METRES and not (was_on_ramp or self._on_ramp)
        gone = sum(self._progress)
        self._has_met_it |= self._strides_on_it >= _MIN_STRIDES_ON_IT
        # Once it has gone far enough to be past the obstacle, it needs less proof.
        if is_free and clear > _CLEAR_CHANCE / (1 if gone < self._away + LENGTH else 3):
            if self._has_met_it:
                raise Stopped("it is up", FINISHED)
            if gone > self._away + LENGTH / 2:
                raise Stopped(f"it met nothing to climb in {gone:.1f} m", NOTHING_THERE)
            self._strides_on_it = 0.0
        else:
            self._strides_on_it += 1 - clear
        recent = self._progress[-_PROGRESS_STRIDES:]
        is_slow = sum(recent) < _MIN_PROGRESS_METRES[self._on_ramp]
        is_stuck = len(recent) == _PROGRESS_STRIDES and is_slow
        self._struggles = 0 if self._on_ramp else self._struggles + (not is_free)
        if is_stuck or self._struggles > _MAX_STRUGGLES:
            raise Stopped("blocked: it is too high or too slippery to climb", BLOCKED)
        if self._time > _MAX_SECONDS:
            raise Stopped(f"blocked: it is not up after {_MAX_SECONDS:g} s of climbing", BLOCKED)
