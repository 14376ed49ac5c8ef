"""Five small networks that read the routines' measures. `training/train.py` makes them."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from ouro_common.arrays import Array, Flags
from ouro_common.files import read_arrays
from ouro_description.body import JOINT_COUNT

FILE = Path(__file__).with_name("networks.npz")
DEAD_CLASS = 2 * JOINT_COUNT  # The other classes are each joint, turning each way.
OFFSET_UNIT = 0.1  # An output of 1 is this many radians.
STRENGTH_UNIT = 0.25  # An output of 1 is this logarithm of a share.


@cache
def arrays() -> dict[str, Array]:
    """Return `poses`, and each network's layers as `NAME/N/weight` and `NAME/N/bias`."""
    return {key: array.astype(float) for key, array in read_arrays(FILE, "the networks").items()}


def evaluate(name: str, inputs: Array) -> Array:
    """Run a network. SiLU follows every layer but the last, and `NAME/skip` bypasses them all."""
    stored, values = arrays(), inputs
    for layer in range(sum(key.startswith(name) and key.endswith("bias") for key in stored)):
        values = values * expit(values) if layer else values
        values = values @ stored[f"{name}/{layer}/weight"] + stored[f"{name}/{layer}/bias"]
    return values + inputs @ stored[f"{name}/skip"] if f"{name}/skip" in stored else values


# These make each network's inputs. Any axes before those of `PROBES_SHAPE` count robots.


def strain_inputs(probes: Array) -> Array:
    """Feed the network that gives the log-odds of poses without rests nearing the limit."""
    each = probes.reshape(*probes.shape[:-4], 2 * JOINT_COUNT, -1)
    return np.concatenate([each.mean(axis=-2), each.min(axis=-2), each.max(axis=-2)], axis=-1)


def wiring_inputs(probes: Array) -> Array:
    """Return a row for each servo: its own probes, and a summary that no wiring changes."""
    own, summary = probes.reshape(*probes.shape[:-3], -1), strain_inputs(probes)
    return np.concatenate([own, np.repeat(summary[..., None, :], JOINT_COUNT, axis=-2)], axis=-1)


def facing_inputs(probes: Array) -> Array:
    """Return a row for each servo, for the network that tells which way the IMUs face.

    Its mean output is the log-odds that the mid pitch is mirrored, given a right head pitch, and
    that the head pitch is.
    """
    every = (-4, -3, -2)
    # Changes from flat are brought to one scale, since weak servos hardly lift the middle.
    changes = probes - np.median(probes[..., 1:, :], axis=every, keepdims=True)
    return wiring_inputs(changes / (changes.std(axis=every, keepdims=True) + 0.01))


def servos_inputs(probes: Array, poses: Array, with_rests: Array) -> Array:
    """Feed the network that judges the servos, from probes in the joints' order.

    It gives rows of offset and log strength, their log standard deviations, and the log-odds of
    being dead.
    """
    robots = probes.shape[:-4]
    parts = probes, poses, with_rests
    return np.concatenate([part.reshape(*robots, -1) for part in parts], axis=-1)


def pitches_inputs(offset: Array, log_strength: Array, dead: Flags, with_rests: Array) -> Array:
    """Feed the network that gives the pitches which such a robot shows in the poses."""
    alive = 1.0 - dead
    parts = offset / OFFSET_UNIT * alive, log_strength * alive, alive, with_rests[..., None]
    return np.concatenate(parts, axis=-1)
