"""Poses as arrays whose last axis is x, y, z, qx, qy, qz, qw."""

import numpy as np

from ouro_common.arrays import Array
from ouro_common.rotations import conjugate, multiply, rotate

IDENTITY = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
IDENTITY.flags.writeable = False


def to_world(pose: Array, point: Array) -> Array:
    return pose[..., :3] + rotate(pose[..., 3:], point)


def compose(parent: Array, child: Array) -> Array:
    position = to_world(parent, child[..., :3])
    return np.concatenate([position, multiply(parent[..., 3:], child[..., 3:])], axis=-1)


def invert(pose: Array) -> Array:
    back = conjugate(pose[..., 3:])
    return np.concatenate([-rotate(back, pose[..., :3]), back], axis=-1)


def angle_between(a: Array, b: Array) -> Array:
    """Return the angle in radians from one pose's rotation to another's."""
    return 2 * np.arccos(np.minimum(np.abs(np.sum(a[..., 3:] * b[..., 3:], axis=-1)), 1.0))


def blend(a: Array, b: Array, share: Array | float) -> Array:
    """Go from a toward b along a straight line and the shortest turn, at a steady rate."""
    share = np.asarray(share)[..., None]
    cosine = np.sum(a[..., 3:] * b[..., 3:], axis=-1, keepdims=True)
    half_angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1.0)), 1e-9)
    toward = np.copysign(np.sin(share * half_angle), cosine)
    rotation = np.sin((1 - share) * half_angle) * a[..., 3:] + toward * b[..., 3:]
    rotation /= np.linalg.norm(rotation, axis=-1, keepdims=True)
    return np.concatenate([a[..., :3] + share * (b[..., :3] - a[..., :3]), rotation], axis=-1)
