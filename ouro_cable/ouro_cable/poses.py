"""Poses as arrays whose last axis is x, y, z, qx, qy, qz, qw."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

IDENTITY = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
IDENTITY.flags.writeable = False

# These take any leading axes, and keep a quaternion's sign, on which the solver counts its turns.


def multiply(a: Array, b: Array) -> Array:
    """The product of quaternions."""
    av, aw, bv, bw = a[..., :3], a[..., 3:], b[..., :3], b[..., 3:]
    scalar = aw * bw - np.sum(av * bv, axis=-1, keepdims=True)
    return np.concatenate([aw * bv + bw * av + np.cross(av, bv), scalar], axis=-1)


def rotate(quaternion: Array, vector: Array) -> Array:
    twice = 2 * np.cross(quaternion[..., :3], vector)
    return vector + quaternion[..., 3:] * twice + np.cross(quaternion[..., :3], twice)


def to_world(pose: Array, point: Array) -> Array:
    return pose[..., :3] + rotate(pose[..., 3:], point)


def compose(parent: Array, child: Array) -> Array:
    position = to_world(parent, child[..., :3])
    return np.concatenate([position, multiply(parent[..., 3:], child[..., 3:])], axis=-1)


def invert(pose: Array) -> Array:
    conjugate = pose[..., 3:] * [-1, -1, -1, 1]
    return np.concatenate([-rotate(conjugate, pose[..., :3]), conjugate], axis=-1)


def angle_between(a: Array, b: Array) -> Array:
    """Radians, from one pose's rotation to another's."""
    return 2 * np.arccos(np.minimum(np.abs(np.sum(a[..., 3:] * b[..., 3:], axis=-1)), 1.0))


def blend(a: Array, b: Array, share: Array | float) -> Array:
    """From a toward b, along a straight line and the shortest turn, at a steady rate."""
    share = np.asarray(share)[..., None]
    cosine = np.sum(a[..., 3:] * b[..., 3:], axis=-1, keepdims=True)
    half_angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1.0)), 1e-9)
    toward = np.copysign(np.sin(share * half_angle), cosine)
    rotation = np.sin((1 - share) * half_angle) * a[..., 3:] + toward * b[..., 3:]
    rotation /= np.linalg.norm(rotation, axis=-1, keepdims=True)
    return np.concatenate([a[..., :3] + share * (b[..., :3] - a[..., :3]), rotation], axis=-1)
