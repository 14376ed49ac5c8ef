"""Quaternions as x, y, z, w on the last axis of any array. Products keep their sign.

SciPy has most of this, but importing it takes longer than solving an IK trial, and its Euler angles
jump at gimbal lock where these go straight through.
"""

from collections.abc import Sequence

import numpy as np

from ouro_common.arrays import Array

TURN = 2 * np.pi
_NEXT = np.array([1, 2, 0])
_PREVIOUS = np.array([2, 0, 1])
_LOCKED = 1e-5  # Nearer than this to gimbal lock, one combination of the angles is only noise.


def wrap(angle: Array) -> Array:
    """Return the same angle within ±π."""
    return angle - TURN * np.round(angle / TURN)


def about_axis(axis: int, angle: Array) -> Array:
    quaternion = np.zeros((*angle.shape, 4))
    quaternion[..., axis] = np.sin(angle / 2)
    quaternion[..., 3] = np.cos(angle / 2)
    return quaternion


def from_rotation_vector(vector: Array) -> Array:
    angle = np.linalg.norm(vector, axis=-1, keepdims=True)
    return np.concatenate([vector * np.sinc(angle / TURN) / 2, np.cos(angle / 2)], axis=-1)


def to_rotation_vector(quaternion: Array) -> Array:
    """Return up to a half turn where w is positive, and the long way round where it is not."""
    sine = np.linalg.norm(quaternion[..., :3], axis=-1, keepdims=True)
    angle = 2 * np.arctan2(sine, quaternion[..., 3:])
    return np.asarray(quaternion[..., :3] * angle / np.maximum(sine, 1e-300))


def same_side(track: Array, start: Array) -> Array:
    """Give each quaternion of (frames, ..., 4) the sign that is nearer to the one before."""
    before = np.concatenate([start[None], track[:-1]])
    flips = np.cumsum(np.sum(track * before, axis=-1, keepdims=True) < 0, axis=0)
    return np.where(flips % 2 == 1, -track, track)


def _cross(a: Array, b: Array) -> Array:
    """Cross two vectors. On a few, `np.cross` spends most of its time checking them."""
    a, b = np.asarray(a), np.asarray(b)
    return a[..., _NEXT] * b[..., _PREVIOUS] - a[..., _PREVIOUS] * b[..., _NEXT]


def multiply(first: Array, second: Array) -> Array:
    u, s, v, t = first[..., :3], first[..., 3:], second[..., :3], second[..., 3:]
    scalar = s * t - np.sum(u * v, axis=-1, keepdims=True)
    return np.concatenate([s * v + t * u + _cross(u, v), scalar], axis=-1)


def rotate(quaternion: Array, vector: Array) -> Array:
    twice = 2 * _cross(quaternion[..., :3], vector)
    return vector + quaternion[..., 3:] * twice + _cross(quaternion[..., :3], twice)


def conjugate(quaternion: Array) -> Array:
    return quaternion * [-1, -1, -1, 1]


def w_first(quaternion: Array) -> Array:
    """Reorder quaternions as MuJoCo, viser and USD have them."""
    return np.asarray(quaternion)[..., [3, 0, 1, 2]]


def from_w_first(quaternion: Array) -> Array:
    return np.asarray(quaternion)[..., [1, 2, 3, 0]]


def matrix(quaternion: Array) -> Array:
    """Return the 3×3 matrix of each quaternion, which may have any length."""
    unit = quaternion / np.linalg.norm(quaternion, axis=-1, keepdims=True)
    return np.swapaxes(rotate(unit[..., None, :], np.eye(3)), -1, -2)


def from_matrices(matrices: Array) -> Array:
    """Return the quaternion of the rotation nearest to each 3×3 matrix, stretched ones included."""
    trace = np.trace(matrices, axis1=-2, axis2=-1)
    transposed = np.swapaxes(matrices, -1, -2)
    form = np.empty((*trace.shape, 4, 4))
    form[..., :3, :3] = matrices + transposed - trace[..., None, None] * np.eye(3)
    form[..., 3, :3] = form[..., :3, 3] = (matrices - transposed)[..., [2, 0, 1], [1, 2, 0]]
    form[..., 3, 3] = trace
    return np.asarray(np.linalg.eigh(form)[1][..., -1], dtype=float)


def from_euler(angles: Array, axes: Sequence[int]) -> Array:
    """Compose turns about three axes, each in the frame that the one before left."""
    first, second, third = (about_axis(axis, angles[..., i]) for i, axis in enumerate(axes))
    return multiply(multiply(first, second), third)


def from_rpy(angles: Array) -> Array:
    """Convert roll, pitch and yaw in radians, about the fixed x, y and z, as in URDF."""
    return from_euler(angles[..., ::-1], (2, 1, 0))


def euler_track(quaternions: Array, axes: Sequence[int], start: Array) -> Array:
    """Return Euler angles, (frames, 3), about three axes, that go on smoothly from `start`.

    Every rotation has two sets of angles, and each angle repeats every turn. Each frame takes
    those nearest to the frame before.
    """
    track = np.vstack([start, _principal_euler(quaternions, axes, start)])
    stay = np.abs(wrap(track[1:] - track[:-1])).sum(axis=1)
    cross = np.abs(wrap(other_euler(track[1:]) - track[:-1])).sum(axis=1)
    crossed = np.cumsum(cross < stay) % 2 == 1
    track[1:][crossed] = other_euler(track[1:][crossed])
    return np.asarray(np.unwrap(track, axis=0)[1:])


def other_euler(angles: Array) -> Array:
    """Return the second set of Euler angles for the same rotation."""
    return np.pi + angles * np.array([1.0, -1.0, 1.0])


def _principal_euler(quaternions: Array, axes: Sequence[int], start: Array) -> Array:
    """Solve for the outer angles' half sum and half difference: gimbal lock hides only one."""
    handed = 1.0 if (axes[1] - axes[0]) % 3 == 1 else -1.0
    i, j, k, w = (quaternions[:, column] for column in (*axes, 3))
    half_sum = (w + j) + 1j * (i + handed * k)
    half_difference = (w - j) + 1j * (i - handed * k)
    middle = 2 * np.arctan2(np.abs(half_sum), np.abs(half_difference)) - np.pi / 2
    plus = _held_angle(half_sum, (start[0] + handed * start[2]) / 2)
    minus = _held_angle(half_difference, (start[0] - handed * start[2]) / 2)
    return np.stack([plus + minus, middle, handed * (plus - minus)], axis=1)


def _held_angle(phasors: np.ndarray, start: float) -> Array:
    """Return each phasor's angle; one too short to have an angle keeps the last."""
    angles = np.concatenate([[start], np.angle(phasors)])
    known = np.where(np.abs(phasors) > _LOCKED, np.arange(1, len(angles)), 0)
    return np.asarray(angles[np.maximum.accumulate(known)])
