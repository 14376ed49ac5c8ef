"""Measure along lines through points, and between sampled times."""

import math

import numpy as np

from ouro_common.arrays import Array, Indices
from ouro_common.rotations import multiply


def arc_lengths(line: Array) -> Array:
    """Return how far along the line each of its points is."""
    return np.r_[0.0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]


def length_of(line: Array) -> float:
    return float(arc_lengths(line)[-1])


def points_along(line: Array, distances: Array) -> Array:
    corners = arc_lengths(line)
    return np.column_stack([np.interp(distances, corners, axis) for axis in line.T])


def bracket(samples: Array, times: Array | float) -> tuple[Indices, Indices, Array]:
    """Return the sample before each time, the one after, and the share of the way between them."""
    place = np.asarray(np.interp(times, samples, np.arange(len(samples))))
    before = place.astype(np.int64)
    return before, np.minimum(before + 1, len(samples) - 1), place - before


def untwisted_frames(tangents: Array) -> Array:
    """Return a quaternion for each tangent, by parallel transport from the one before."""
    previous = np.concatenate([[[1.0, 0.0, 0.0]], tangents[:-1]])
    frames = np.c_[np.cross(previous, tangents), 1 + np.sum(previous * tangents, axis=1)]
    for fold in np.flatnonzero(frames[:, 3] < 1e-12):
        least = np.eye(3)[np.argmin(np.abs(tangents[fold]) - [0, 0, 1e-9])]
        frames[fold] = [*np.cross(tangents[fold], least), 0.0]
    frames /= np.linalg.norm(frames, axis=1, keepdims=True)
    # The running product is taken by doubling, which needs only log₂ n passes.
    for shift in 2 ** np.arange(math.ceil(math.log2(len(frames)))):
        frames[shift:] = multiply(frames[shift:], frames[:-shift])
    return frames
