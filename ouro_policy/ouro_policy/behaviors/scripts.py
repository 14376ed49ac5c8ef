"""The open-loop motions: servo angles as a function of seconds since their start."""

import math
from collections.abc import Callable

import numpy as np

from ouro_core.backend import Array
from ouro_description.body import JOINT_COUNT, WHEEL_ANGLE

Script = Callable[[float], Array]

WAVE_AMPLITUDE, WAVE_HZ = 0.55, 1.2
WAVE_LAGS = 2 * math.pi * np.arange(1, JOINT_COUNT + 1) / 5
STARTLE_SECONDS = 0.6
IDENTIFY_SECONDS = 30.0
_IDENTIFY_BEAT = 0.2
_IDENTIFY_TURNS = np.array([3, 6, 1, 4, 7, 2, 5, 0])  # neighbours never follow each other
_BITE_TURNS = np.array([0, 1, 2, 3, 3, 2, 1, 0])  # the tips curl first


def flat(time: float) -> Array:
    return np.zeros(JOINT_COUNT)


def wheel(time: float) -> Array:
    return np.full(JOINT_COUNT, WHEEL_ANGLE)


def wave(time: float) -> Array:
    return WAVE_AMPLITUDE * np.sin(2 * math.pi * WAVE_HZ * time - WAVE_LAGS)


def cobra(time: float) -> Array:
    angles = min(time, 1.0) * np.array([0, 0, 0, 0, 0, 0.9, 0.5, -0.7])
    if time >= 1.2:
        angles[-1] += 0.35 * math.sin(4 * time)
    return angles


def bite(time: float) -> Array:
    return 1.12 * WHEEL_ANGLE * np.clip(time / 0.6 - _BITE_TURNS, 0, 1)


def startle(time: float) -> Array:
    if time >= STARTLE_SECONDS:
        return flat(time)
    return np.array([1.45, 1.45, 1.45, -0.6, -0.6, 1.45, 1.45, 1.45])


def identify(time: float) -> Array:
    """One joint at a time steps across straight, so that the sensors can tell each from the rest.

    The steps show delay and speed; the poses between them, which never repeat, show how each
    servo bears a load. Unlike the others here, this motion is not one of the published.
    """
    steps = np.floor((time / _IDENTIFY_BEAT - _IDENTIFY_TURNS) / JOINT_COUNT)
    joints = np.arange(JOINT_COUNT)
    sizes = 0.1 + 0.5 * (np.sqrt([2, 3, 5, 7, 11, 13, 19, 21]) * (steps + 1) % 1)
    return np.where(steps < 0, 0.0, sizes * (-1.0) ** (steps + (joints + 1) // 2))
