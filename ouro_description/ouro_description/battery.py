"""The robot's pack, and how much of its charge is left, as far as volts and amperes show it."""

import math

import numpy as np

CAPACITY_AH = 0.45
PACK_OHM = 0.13  # The pack sags by this many volts for each ampere on the servos' rail.

# The curve is an assumed one for two LiPo cells at rest. It is flat below half charge, where
# 0.1 V of error in the robot's reading is worth up to a fifth.
_CHARGES = np.linspace(0, 1, 101)
_RESTING_VOLTS = 7.3 + 1.1 * _CHARGES**2 - 0.9 * np.exp(-_CHARGES / 0.06)
_RAIL_WATTS_PER_AMPERE = 5.0 / 0.9  # The regulator gives 5 V, and is taken to be 90 % efficient.
_ESP32_AMPERES = 0.1
_BLOCK_SECONDS = 0.5
# These are the filter's standard deviations.
_OHM_DOUBT = 0.08
_OHM_DRIFT = 0.0005  # in a second
_VOLTS_DRIFT = 0.003  # in a second
_READING_DOUBT = 0.01
_FIRST_DOUBT = 0.05  # The first guess rests on one sample.
_LAG_DOUBT_OHM = 0.02  # The current is read as a mean over 68 ms, and so lags the voltage.
_SWAP_VOLTS = 0.15  # A jump by this much more than the filter expects is another pack.


def pack_amperes(volts: float, rail_amperes: float) -> float:
    """Return what the pack gives, for a current on the servos' rail."""
    return rail_amperes * _RAIL_WATTS_PER_AMPERE / volts + _ESP32_AMPERES


class ChargeGauge:
    """A Kalman filter for the pack's resting voltage E and its resistance R.

    The means of each half second measure V = E - R · I. In between, E falls along the pack's
    curve by the charge that was drawn. R is learnt as the load changes, so an old pack that sags
    more still reads true.

    Attributes:
        share: Of a full charge; None before the first sample.
        is_settled: Whether it has seen enough samples to warn by.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget the pack."""
        self.share: float | None = None
        self.is_settled = False
        self._began, self._count, self._volts, self._amperes = math.inf, 0, 0.0, 0.0

    def observe(self, time: float, volts: float, amperes: float) -> None:
        """Take a sample of the pack's voltage and the rail's current, at a time in seconds."""
        self._began = min(self._began, time)
        self._count += 1
        self._volts += (volts - self._volts) / self._count
        self._amperes += (amperes - self._amperes) / self._count
        if self.share is None:
            self._begin()
        if (seconds := time - self._began) >= _BLOCK_SECONDS:
            self._update(min(seconds, 2 * _BLOCK_SECONDS))
            self.is_settled, self._began, self._count = True, time, 0

    def _begin(self) -> None:
        amperes = self._last_amperes = self._amperes
        self._state = np.array([self._volts + PACK_OHM * amperes, PACK_OHM])
        self._covariance = _OHM_DOUBT**2 * np.outer((amperes, 1), (amperes, 1))
        self._covariance[0, 0] += _FIRST_DOUBT**2
        self.share = _share(self._state[0])

    def _update(self, seconds: float) -> None:
        drawn = pack_amperes(self._volts, self._amperes) * seconds / (3600 * CAPACITY_AH)
        before = _share(self._state[0])
        fall = np.ptp(np.interp((before, before - drawn), _CHARGES, _RESTING_VOLTS))
        self._state[0] -= fall
        self._covariance += np.diag([_VOLTS_DRIFT**2 * seconds + fall**2, _OHM_DRIFT**2 * seconds])

        row = np.array([1.0, -self._amperes])
        lag = _LAG_DOUBT_OHM * (self._amperes - self._last_amperes)
        variance = row @ self._covariance @ row + _READING_DOUBT**2 + lag**2
        surprise = self._volts - row @ self._state
        if abs(surprise) > _SWAP_VOLTS + 4 * math.sqrt(variance):
            self._begin()
            return
        gain = self._covariance @ row / variance
        self._state += gain * surprise
        self._covariance -= np.outer(gain, gain) * variance
        self.share, self._last_amperes = _share(self._state[0]), self._amperes


def _share(resting_volts: float) -> float:
    return float(np.interp(resting_volts, _RESTING_VOLTS, _CHARGES))
