"""Where the servos are aiming, when their delay and slew rate are not known.

A grid of servo models all get the commands. The two gyros between them measure how fast j5 to j8
curl the body, and the models that predict that best get the most say.
"""

import math
from bisect import bisect_right

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_core.arbiter import COMMAND_TIMEOUT
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_description.body import HEAD_LINK, JOINT_COUNT, MID_LINK

LATENCIES: Array = TELEMETRY_PERIOD * np.arange(13, dtype=float)
SLEWS = np.array([3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 12.0])
RESPONSE_SECONDS = 0.035  # from a servo's aim to its link's motion
CURL_NOISE = 12.0  # rad/s; generous, because one sample's error is much like the next one's
MEMORY_SECONDS = 30.0

_IS_SEEN = np.isin(np.arange(JOINT_COUNT), range(MID_LINK, HEAD_LINK)).astype(np.float32)
_REACHES = np.repeat(SLEWS * TELEMETRY_PERIOD, JOINT_COUNT).reshape(len(SLEWS), -1).astype("f4")
_NONE = np.full(JOINT_COUNT, math.nan)


class CommandLog:
    """One robot's recent commands."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._times, self._commands = [-math.inf], [_NONE]

    def add(self, time: float, angles: Array) -> None:
        if abs(time - self._times[-1]) > COMMAND_TIMEOUT:
            self.clear()
        self._times.append(max(time, self._times[-1]))
        self._commands.append(np.array(angles))
        stale = bisect_right(self._times, time - 1.0) - 1
        del self._times[1:stale], self._commands[1:stale]

    def arrived(self, time: float) -> Array:
        """Return the command in force after each of `LATENCIES`, or NaN for limp servos."""
        if abs(time - self._times[-1]) > COMMAND_TIMEOUT:
            return np.tile(_NONE, (len(LATENCIES), 1))
        rows = np.searchsorted(self._times, time - TELEMETRY_PERIOD / 2 - LATENCIES) - 1
        return np.array([self._commands[row] for row in rows.tolist()])


class ServoBank:
    """The models of `count` robots. The evidence can overrule the ranges that it is to expect."""

    def __init__(self, count: int, latency: tuple[float, float], slew: tuple[float, float]) -> None:
        self._prior = _neg_log_prior(LATENCIES, *latency)[:, None] + _neg_log_prior(SLEWS, *slew)
        self._misfit = np.zeros((count, *self._prior.shape), np.float32)
        self._curls = np.zeros_like(self._misfit)
        self._aims = np.zeros((*self._misfit.shape, JOINT_COUNT), np.float32)
        self._weights = self._posterior()

    @property
    def latency(self) -> Array:
        return np.asarray(self._weights.sum(axis=2) @ LATENCIES)

    def hold(self, rows: Flags, angles: Array) -> None:
        """Let all the models of these robots aim at their angles."""
        self._aims[rows] = angles[rows, None, None]
        self._curls[rows] = self._aims[rows] @ _IS_SEEN

    def advance(self, arrived: Array, curl_rates: Array) -> Array:
        """Move every model on by one period, and return the aims that they agree on.

        They are then weighed by the measured rate of the head's pitch against the middle's.
        """
        moves = arrived.astype(np.float32)[:, :, None] - self._aims
        moves[np.isnan(arrived[..., 0])] = 0.0
        self._aims += np.minimum(np.maximum(moves, -_REACHES, out=moves), _REACHES, out=moves)
        count = len(arrived)
        aims = self._weights.reshape(count, 1, -1) @ self._aims.reshape(count, -1, JOINT_COUNT)
        curls = (self._aims.reshape(-1, JOINT_COUNT) @ _IS_SEEN).reshape(self._curls.shape)
        rates = (curls - self._curls) / (RESPONSE_SECONDS + TELEMETRY_PERIOD)
        self._curls += TELEMETRY_PERIOD * rates
        rates -= curl_rates[:, None, None]
        rates[np.isnan(arrived[:, 0, 0])] = 0.0
        self._misfit *= 1 - TELEMETRY_PERIOD / MEMORY_SECONDS
        self._misfit += rates * rates * (0.5 / CURL_NOISE**2)
        self._weights = self._posterior()
        return np.asarray(aims[:, 0])

    def _posterior(self) -> Array:
        surprise = self._prior + self._misfit
        weights = np.exp(surprise.min(axis=(1, 2), keepdims=True) - surprise)
        return np.asarray(weights / weights.sum(axis=(1, 2), keepdims=True))


def _neg_log_prior(grid: Array, low: float, high: float) -> Array:
    spread = max((high - low) / 2, float(grid[1] - grid[0]))
    return (((grid - (low + high) / 2) / spread) ** 2 / 2).astype(np.float32)
