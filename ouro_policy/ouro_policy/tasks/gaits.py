"""Gaits that a few numbers describe, so that a search can tune them into teachers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Array
from ouro_core.backend import CONTROL_PERIOD
from ouro_description.body import JOINT_COUNT
from ouro_policy.observation import FRAME_SIZE, FRAMES

# A simple gait for a policy to copy before PPO begins: published observations in, actions out.
Teacher = Callable[[NDArray[Any]], NDArray[Any]]
_PHASES = np.linspace(0, math.tau, 360, endpoint=False)
_EASING = 0.12  # One step goes this share of the way onto the stride.


@dataclass(frozen=True, eq=False)
class GaitFamily:
    """What a search may choose from.

    Attributes:
        teacher: Makes the gait of some numbers. Given a row of them for each of several
            candidates, it drives the robots in as many equal groups.
        guess: The numbers that a search starts from.
        reach: How far from each it looks at first.
    """

    teacher: Callable[[Array], Teacher]
    guess: Array
    reach: Array


def previous_actions(observations: Array) -> Array:
    """Return the previous actions, which are a teacher's only clock."""
    return observations[:, : FRAMES * FRAME_SIZE][:, -JOINT_COUNT:]


def previous_phasors(observations: Array, modes: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """Return the complex amplitude of each row of `modes` in the previous action."""
    parts = previous_actions(observations) @ np.linalg.pinv(np.vstack([modes.real, -modes.imag]))
    real, imaginary = np.hsplit(parts, 2)
    return real + 1j * imaginary


def stride(numbers: Array) -> Teacher:
    """Make a periodic gait. Its clock is the moment that the previous action most resembles.

    The numbers are the logarithm of its frequency in hertz, and then five rows of eight actions:
    each joint's mean, and the cosine and sine of two harmonics. Beyond ±1 their sum is clipped.
    """
    numbers = np.atleast_2d(numbers)
    harmonics = numbers[:, 1:].reshape(len(numbers), -1, JOINT_COUNT)
    advance = math.tau * CONTROL_PERIOD * np.exp(numbers[:, :1])

    def at(phases: Array) -> Array:
        waves = [wave(harmonic * phases) for harmonic in (1, 2) for wave in (np.cos, np.sin)]
        return np.clip(np.stack([np.ones_like(phases), *waves], axis=-1) @ harmonics, -1, 1)

    poses, ahead, each = at(_PHASES), at(_PHASES + advance), np.arange(len(numbers))[:, None]
    sizes = np.maximum(np.linalg.norm(poses, axis=2, keepdims=True), 1e-9)
    directions = np.ascontiguousarray((poses / sizes).swapaxes(1, 2), np.float32)

    def teach(observations: Array) -> Array:
        previous = previous_actions(observations).reshape(len(numbers), -1, JOINT_COUNT)
        # The weaker the previous action, the more it is taken for the start.
        weakness = np.maximum(1 - np.linalg.norm(previous, axis=2, keepdims=True), 0)
        now = ((previous + weakness * poses[:, :1]).astype(np.float32) @ directions).argmax(axis=2)
        actions = ahead[each, now] + (1 - _EASING) * (previous - poses[each, now])
        return np.asarray(actions).reshape(-1, JOINT_COUNT)

    return teach


STRIDES = GaitFamily(
    stride,
    guess=np.zeros(1 + 5 * JOINT_COUNT),
    reach=np.r_[0.3, np.repeat([0.25, 0.6, 0.6, 0.15, 0.15], JOINT_COUNT)],
)
