"""The open-loop motions: servo angles as a function of seconds since their start."""

import math
from collections.abc import Callable

import numpy as np

from ouro_core.backend import Array
from ouro_description.body import JOINT_COUNT, MID_LINK, WHEEL_ANGLE

Script = Callable[[float], Array]

_JOINTS = np.arange(JOINT_COUNT)

WAVE_AMPLITUDE = 0.55
WAVE_HZ = 1.2
_JOINTS_PER_WAVE = 5
WAVE_LAGS = 2 * math.pi * (_JOINTS + 1) / _JOINTS_PER_WAVE

_COBRA_NECK = (0.9, 0.5, -0.7)  # These are the last joints before the head.
_COBRA_POSE = np.pad(_COBRA_NECK, (JOINT_COUNT - len(_COBRA_NECK), 0))

_BITE_TURNS = np.minimum(_JOINTS, _JOINTS[::-1])  # The tips curl first.

STARTLE_SECONDS = 0.6
_STARTLE_POSE = np.where(np.isin(_JOINTS, (MID_LINK - 1, MID_LINK)), -0.6, 1.45)

IDENTIFY_SECONDS = 30.0
_IDENTIFY_BEAT = 0.2
_IDENTIFY_TURNS = 3 * (_JOINTS + 1) % JOINT_COUNT  # Neighbours never follow each other.
# Each joint's steps go by the root of its own number, which is irrational, so they never repeat.
_IDENTIFY_ROOTS = np.sqrt(np.resize([2, 3, 5, 7, 11, 13, 19, 21], JOINT_COUNT))


def flat(time: float) -> Array:
    return np.zeros(JOINT_COUNT)


def wheel(time: float) -> Array:
    return np.full(JOINT_COUNT, WHEEL_ANGLE)


def wave(time: float) -> Array:
    return WAVE_AMPLITUDE * np.sin(2 * math.pi * WAVE_HZ * time - WAVE_LAGS)


def cobra(time: float) -> Array:
    angles = min(time, 1.0) * _COBRA_POSE
    if time >= 1.2:
        angles[-1] += 0.35 * math.sin(4 * time)
    return angles


def bite(time: float) -> Array:
    return 1.12 * WHEEL_ANGLE * np.clip(time / 0.6 - _BITE_TURNS, 0, 1)


def startle(time: float) -> Array:
    if time >= STARTLE_SECONDS:
        return flat(time)
    return _STARTLE_POSE.copy()


def identify(time: float) -> Array:
    """Step one joint at a time across straight, so that the sensors can tell each apart.

    The steps show delay and speed; the poses between them, which never repeat, show how each
    servo bears a load. Unlike the others here, this motion is not one of the published.
    """
    steps = np.floor((time / _IDENTIFY_BEAT - _IDENTIFY_TURNS) / JOINT_COUNT)
    sizes = 0.1 + 0.5 * (_IDENTIFY_ROOTS * (steps + 1) % 1)
    return np.where(steps < 0, 0.0, sizes * (-1.0) ** (steps + (_JOINTS + 1) // 2))
