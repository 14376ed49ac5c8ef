"""Five small networks that read the routines' measures. `training/train.py` makes them."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from ouro_common.arrays import Array, Flags
from ouro_common.files import read_arrays
from ouro_description.body import JOINT_COUNT

FILE = Path(__file__).with_name("networks.npz")
DEAD_CLASS = 2 * JOINT_COUNT  # the others are each joint, turning the right way and the wrong
OFFSET_UNIT, STRENGTH_UNIT = 0.1, 0.25  # of the outputs: radians, and the logarithm of a share


@cache
def arrays() -> dict[str, Array]:
    """`poses`, and each network's layers as `NAME/N/weight` and `NAME/N/bias`."""
    return {key: array.astype(float) for key, array in read_arrays(FILE, "the networks").items()}


def evaluate(name: str, inputs: Array) -> Array:
    """SiLU follows every layer but the last. `NAME/skip`, if there is one, goes round them all."""
    stored, values = arrays(), inputs
    for layer in range(sum(key.startswith(name) and key.endswith("bias") for key in stored)):
        values = values * expit(values) if layer else values
        values = values @ stored[f"{name}/{layer}/weight"] + stored[f"{name}/{layer}/bias"]
    return values + inputs @ stored[f"{name}/skip"] if f"{name}/skip" in stored else values


# Each network's inputs. Any axes before those of `PROBES_SHAPE` count robots.


def strain_inputs(probes: Array) -> Array:
    """Gives the log-odds that the poses, with no rests, would come near the current limit."""
    each = probes.reshape(*probes.shape[:-4], 2 * JOINT_COUNT, -1)
    return np.concatenate([each.mean(axis=-2), each.min(axis=-2), each.max(axis=-2)], axis=-1)


def wiring_inputs(probes: Array) -> Array:
    """A row for each servo: its own probes, beside a summary of all that no wiring changes."""
    own, summary = probes.reshape(*probes.shape[:-3], -1), strain_inputs(probes)
    return np.concatenate([own, np.repeat(summary[..., None, :], JOINT_COUNT, axis=-2)], axis=-1)


def facing_inputs(probes: Array) -> Array:
    """A row for each servo. The mean output is the log-odds that the mid pitch is mirrored, given
    a right head pitch, and that the head pitch is.
    """
    every = (-4, -3, -2)
    # From flat, and to one scale: weak servos hardly lift the middle.
    changes = probes - np.median(probes[..., 1:, :], axis=every, keepdims=True)
    return wiring_inputs(changes / (changes.std(axis=every, keepdims=True) + 0.01))


def servos_inputs(probes: Array, poses: Array, with_rests: Array) -> Array:
    """With the probes in the joints' order. Gives rows of offset and log strength, their log
    standard deviations, and the log-odds of being dead.
    """
    robots = probes.shape[:-4]
    parts = probes, poses, with_rests
    return np.concatenate([part.reshape(*robots, -1) for part in parts], axis=-1)


def pitches_inputs(offset: Array, log_strength: Array, dead: Flags, with_rests: Array) -> Array:
    """Gives the pitches that such a robot shows in the poses."""
    alive = 1.0 - dead
    parts = offset / OFFSET_UNIT * alive, log_strength * alive, alive, with_rests[..., None]
    return np.concatenate(parts, axis=-1)
