"""Where the servos are aiming, when their delay and slew rate are not known.

A grid of servo models all get the commands. The two gyros between them measure how fast j5 to j8
curl the body, and the models that predict that best get the most say.
"""

from bisect import bisect_right

import numpy as np

from ouro_common.arrays import Array
from ouro_description.body import HEAD_LINK, JOINT_COUNT, MID_LINK

LATENCIES = np.arange(0.0, 0.125, 0.01)
SLEWS = np.array([3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 12.0])
RESPONSE_SECONDS = 0.035  # from a servo's aim to its link's motion
CURL_NOISE = 12.0  # rad/s; generous, because one sample's error is much like the next one's
MEMORY_SECONDS = 30.0

_SEEN_JOINTS = slice(MID_LINK, HEAD_LINK)


class ServoBank:
    def __init__(self, latency: tuple[float, float], slew: tuple[float, float]) -> None:
        """Take the ranges to expect, which the evidence can overrule."""
        self._prior = _neg_log_prior(LATENCIES, *latency)[:, None] + _neg_log_prior(SLEWS, *slew)
        self._misfit = np.zeros_like(self._prior)
        self._weights = self._posterior()
        self.hold(np.zeros(JOINT_COUNT))

    @property
    def latency(self) -> float:
        return float(self._weights.sum(axis=1) @ LATENCIES)

    @property
    def slew(self) -> float:
        return float(self._weights.sum(axis=0) @ SLEWS)

    def hold(self, angles: Array) -> None:
        """Forget the commands, and aim here."""
        self._times, self._commands = [-np.inf], [angles.copy()]
        self._aims = np.tile(angles, (*self._prior.shape, 1))
        self._curls = self._aims[..., _SEEN_JOINTS].sum(axis=-1)

    def command(self, time: float, angles: Array) -> None:
        self._times.append(max(time, self._times[-1]))
        self._commands.append(angles)
        stale = max(bisect_right(self._times, time - 1.0) - 1, 0)
        del self._times[1:stale], self._commands[: max(stale - 1, 0)]

    def advance(self, time: float, step: float) -> Array:
        """Move every model on by `step`, to `time`, and return the aim that they agree on."""
        arrived = np.searchsorted(self._times, time - step / 2 - LATENCIES) - 1
        goals = np.array([self._commands[i] for i in arrived])[:, None]
        reach = (SLEWS * step)[:, None]
        self._aims += np.clip(goals - self._aims, -reach, reach)
        return np.tensordot(self._weights, self._aims)

    def observe(self, curl_rate: float, step: float) -> None:
        """Weigh the models by the measured rate of the head's pitch against the middle's."""
        aimed_curls = self._aims[..., _SEEN_JOINTS].sum(axis=-1)
        rates = (aimed_curls - self._curls) / (RESPONSE_SECONDS + step)
        self._curls += step * rates
        self._misfit *= 1 - step / MEMORY_SECONDS
        self._misfit += ((rates - curl_rate) / CURL_NOISE) ** 2 / 2
        self._weights = self._posterior()

    def _posterior(self) -> Array:
        surprise = self._prior + self._misfit
        weights = np.exp(surprise.min() - surprise)
        return np.asarray(weights / weights.sum())


def _neg_log_prior(grid: Array, low: float, high: float) -> Array:
    spread = max((high - low) / 2, float(grid[1] - grid[0]))
    return ((grid - (low + high) / 2) / spread) ** 2 / 2
