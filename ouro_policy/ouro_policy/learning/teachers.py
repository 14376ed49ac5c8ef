"""Simple gaits for a policy to copy before PPO begins: published observations in, actions out.

The observation has no clock, but the previous action holds a gait's phase. Each teacher reads the
phase from there, as a complex amplitude, and moves it on by one step.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ouro_core.backend import CONTROL_PERIOD, HEAD_GYRO, MID_ACCEL, MID_GYRO, Array
from ouro_description.body import JOINT_COUNT, WHEEL_ANGLE
from ouro_policy.observation import FRAME_SIZE, FRAMES, GYRO_UNIT
from ouro_policy.tasks import TASKS

Teacher = Callable[[Array], Array]
Phasors = NDArray[np.complex128]

# Most constants of both gaits come from cross-entropy searches for distance at about 1.9 A.
_WAVE_HZ = 0.71
_WAVE_DEPTHS = np.array([1.12, 1.06, 0.98, 0.88, 0.77, 0.63, 0.47, 0.3]) / TASKS["crawl"].scale
_WAVE = _WAVE_DEPTHS * np.exp(-0.87j * np.arange(JOINT_COUNT))
# Twice round the rim: an oval, which keeps the loop closed, so the servos do not fight.
_OVAL = np.exp(2j * WHEEL_ANGLE * (np.arange(1, JOINT_COUNT + 1) - 4.5))
_OVAL_DEPTH, _EXTRA_DEPTH_AT_REST, _OVAL_LEAN = 0.33, 0.2, 2.76
_LEAD_SECONDS, _GYRO_TRUST, _GRAVITY_TRUST = 0.07, 0.64, 0.145


def wave(observations: Array) -> Array:
    """One slow hump, deepest at the tail. From nothing, PPO learns only to lie still."""
    unclipped = _WAVE_DEPTHS < 1
    previous = _previous_phasor(observations, _WAVE * unclipped)
    size = 0.7 * np.abs(previous) + 0.3
    phase = np.angle(previous) + 2 * math.pi * _WAVE_HZ * CONTROL_PERIOD
    return np.outer(size * np.exp(1j * phase), _WAVE).real


def leaning_oval(observations: Array) -> Array:
    """An oval that always leans forward: the gyros turn it, and gravity slowly corrects it.

    Following the accelerometers directly feeds their shaking back, at nearly twice the current.
    """
    frames = observations.reshape(-1, FRAMES, FRAME_SIZE).mean(axis=1)
    forward, _, up = frames[:, MID_ACCEL].T
    pitch_rate = -GYRO_UNIT * (frames[:, HEAD_GYRO] + frames[:, MID_GYRO])[:, 1] / 2
    turn = _GYRO_TRUST * pitch_rate * CONTROL_PERIOD
    carried = _previous_phasor(observations, _OVAL) * np.exp(2j * turn)
    pitch = np.arctan2(forward, up) + _LEAD_SECONDS * pitch_rate
    depth = _OVAL_DEPTH + _EXTRA_DEPTH_AT_REST * np.exp(-((pitch_rate / 3) ** 2))
    wanted = depth / TASKS["roll"].scale * np.exp(2j * (pitch - _OVAL_LEAN))
    return np.outer(carried + _GRAVITY_TRUST * (wanted - carried), _OVAL).real


def _previous_phasor(observations: Array, mode: Phasors) -> Phasors:
    real, imaginary = (observations[:, -JOINT_COUNT:] @ np.linalg.pinv([mode.real, -mode.imag])).T
    return real + 1j * imaginary
