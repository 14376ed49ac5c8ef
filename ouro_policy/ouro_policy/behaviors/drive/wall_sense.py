"""Telling a wall from a rug's edge, while a strap crawls.

Either stops the strap's leading end for a moment, so odometry needs over a stride to tell them
apart. But only a wall throws the body back, and a small LSTM feels that in the IMUs and the
current. `searches/wall_sense.py` trains it on simulated builds, and only at the top speed.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np

from ouro_common.arrays import lstm_step
from ouro_common.files import read_arrays
from ouro_core.backend import CURRENT, Array
from ouro_policy.behaviors.parts import planar_motion

NETWORK_FILE = Path(__file__).parents[1] / "wall_sense.npz"
LAYERS = ("parts", "first", "gates", "last")
PARTS = 32  # The network takes the mean readings in each of so many parts of a stride.
SURE_LOG_ODDS = 2.0  # Less would be quicker, and would take more rugs for walls.
_CURRENT_UNIT = 2.0


def features(reading: Array) -> Array:
    return np.concatenate([planar_motion(reading), reading[..., [CURRENT]] / _CURRENT_UNIT], -1)


def part_of(phase: float) -> int:
    return int(PARTS * phase / math.tau) % PARTS


@cache
def _network(way: int) -> list[Array]:
    arrays = read_arrays(NETWORK_FILE, "the crawl's network")
    return [arrays[f"{way:+d}/{name}"].astype(float) for name in LAYERS]


class WallSense:
    """Follows one unbroken crawl, toward the head or, with a `way` of -1, the tail."""

    def __init__(self, way: int) -> None:
        self.is_at_wall = False
        self._by_part, self._first, self._gates, self._last = _network(way)
        self._output = self._cell = np.zeros(len(self._last) - 1)
        self._part = 0
        self._heard: list[Array] = []

    def update(self, phase: float, reading: Array) -> None:
        """Take the gait's phase in radians, and the reading that it was given."""
        if self._heard and part_of(phase) != self._part:
            signal = np.mean(self._heard, axis=0) @ self._first + self._by_part[self._part]
            inputs = np.concatenate([np.maximum(signal, 0), self._output, [1]])
            self._output, self._cell = lstm_step(inputs @ self._gates, self._cell)
            self._heard = []
            self.is_at_wall = bool(np.append(self._output, 1) @ self._last > SURE_LOG_ODDS)
        self._part = part_of(phase)
        self._heard.append(features(reading))
