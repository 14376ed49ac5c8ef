"""Which way a link points, from its IMU.

Ouro's joints are all parallel, so its attitude is a heading, then a sideways lean that all links
share, then each link's own pitch, which grows without bound as the wheel rolls.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Array
from ouro_description.body import GRAVITY

GYRO_BIAS = 0.03  # rad/s, σ at the start
BIAS_DRIFT = 1e-3  # rad/s per √s
GYRO_NOISE = 0.05  # rad/s, σ of a sample
ACCEL_NOISE = 0.4  # m/s², likewise
KNOCK_SHARE = 0.5  # This share of a jump in the gyro's reading is lost between samples.
SHAKE_SHARE = 1.0  # This share of the unexplained acceleration counts as noise.
SHAKE_SECONDS = 0.3
MAX_ACCELERATION = 4 * GRAVITY  # One sample of a harder knock says little about its whole impulse.
MAX_TILT_ERROR = 0.7  # rad between the mean acceleration and where up should be
LOST_SECONDS = 0.5  # A run of knocks can pull the mean that far, but not for this long.
_UPRIGHT_SHARE = math.cos(MAX_TILT_ERROR)

LEAN_SECONDS = 0.5
MIN_TURN_RATE = 0.12  # rad/s; anything slower cannot be told from the gyro's bias
TURN_SECONDS = 0.4


class PitchFilters:
    """Kalman filters on pitch, nose up, and its gyro's bias, for an array of IMUs.

    They correct from the horizontal acceleration, whose mean is zero however the link is thrown
    about, and trust that less the more the link shakes. An acceleration is x + iz in the link.
    """

    def __init__(self, accel: NDArray[np.complex128]) -> None:
        self.pitch, zeros = np.arctan2(accel.real, accel.imag), np.zeros(accel.shape)
        self.rate = self._bias = self._shake = self._doubted_for = zeros
        self._covariance = (zeros + 0.1**2, zeros, zeros + GYRO_BIAS**2)
        self._mean_accel = zeros + 1j * GRAVITY

    @property
    def is_lost(self) -> bool:
        """Whether a link has turned unseen, over a gap in the telemetry or in a reset."""
        return bool(self._doubted_for.max() > LOST_SECONDS)

    def update(
        self, accel: NDArray[np.complex128], sideways: Array, gyro: Array, step: float
    ) -> None:
        """Predict pitch += step · (rate − bias), then correct by along / g ≈ the pitch's error."""
        rate = -gyro - self._bias
        turn_noise = (step * GYRO_NOISE) ** 2 + (step * KNOCK_SHARE * (rate - self.rate)) ** 2
        self.pitch = self.pitch + step / 2 * (self.rate + rate)
        self.rate = rate
        pitch, cross, bias = self._covariance
        pitch = pitch + step * (step * bias - 2 * cross) + turn_noise
        cross = cross - step * bias
        bias = bias + step * BIAS_DRIFT**2

        level = accel * np.exp(1j * self.pitch)
        level *= MAX_ACCELERATION / np.maximum(abs(accel), MAX_ACCELERATION)
        blend = min(step / SHAKE_SECONDS, 1.0)
        self._mean_accel += blend * (level - self._mean_accel)
        size = abs(self._mean_accel)
        is_doubted = (size > GRAVITY / 2) & (self._mean_accel.imag < _UPRIGHT_SHARE * size)
        self._doubted_for = (self._doubted_for + step) * is_doubted
        surprise = level.real**2 + (np.hypot(level.imag, sideways[:, None]) - GRAVITY) ** 2
        self._shake = self._shake + blend * (surprise - self._shake)
        noise = (ACCEL_NOISE**2 + SHAKE_SHARE * self._shake) / GRAVITY**2

        total = pitch + noise
        error, kept = level.real / (GRAVITY * total), noise / total
        self.pitch += pitch * error
        self._bias = self._bias + cross * error
        self._covariance = (pitch * kept, cross * kept, bias - cross**2 / total)


class Bearing:
    """The lean, left side up, and the heading. Nothing measures that, so it only follows turns."""

    def __init__(self, accel: Array) -> None:
        self.lean = math.atan2(accel[1], math.hypot(accel[0], accel[2]))
        self.heading = 0.0
        self.lean_rate = self.heading_rate = 0.0
        self._mean_turn = 0.0

    def update(self, accel: Array, gyro: Array, pitch: float, step: float) -> None:
        cos, sin = math.cos(pitch), math.sin(pitch)
        self.lean_rate = float(cos * gyro[0] - sin * gyro[2])
        up = sin * accel[0] + cos * accel[2]
        error = float(accel[1] * math.cos(self.lean) - up * math.sin(self.lean)) / GRAVITY
        self.lean += step * self.lean_rate + min(step / LEAN_SECONDS, 1.0) * error

        turn = float(sin * gyro[0] + cos * gyro[2]) / max(math.cos(self.lean), 0.5)
        self._mean_turn += min(step / TURN_SECONDS, 1.0) * (turn - self._mean_turn)
        self.heading_rate = self._mean_turn if abs(self._mean_turn) > MIN_TURN_RATE else 0.0
        self.heading += step * self.heading_rate
