"""Find where two polylines come close to each other."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ouro_common.arrays import Array, Indices

_UP = np.array([0.0, 0.0, 1.0])


class Approaches(NamedTuple):
    """Each pair of closest points has a segment of each line, and a share of the way along it."""

    segments: Indices  # (2, pairs)
    shares: Array  # (2, pairs)
    normals: Array  # They point from the second line toward the first.
    distances: Array


def along(line: Array, segments: Indices, shares: Array) -> Array:
    return line[segments] + shares[:, None] * (line[segments + 1] - line[segments])


def node_distances(line: Array, other: Array) -> Array:
    """Return a lower bound on how far the segments at each node are from another line."""
    return KDTree(_middles(other)).query(line)[0] - _longest(other) / 2 - _longest(line) / 2


def approaches(first: Array, second: Array, reach: float) -> Approaches:
    """Return each segment's closest approach to the other line, if that is within reach."""
    radius = reach + (_longest(first) + _longest(second)) / 2
    trees = KDTree(_middles(first)), KDTree(_middles(second))
    near = trees[0].sparse_distance_matrix(trees[1], radius, output_type="ndarray")
    a, b = near["i"].astype(np.int64), near["j"].astype(np.int64)
    u, v = first[a + 1] - first[a], second[b + 1] - second[b]
    s, t = _closest_shares(u, v, first[a] - second[b])
    offsets = along(first, a, s) - along(second, b, t)
    distances = np.linalg.norm(offsets, axis=1)

    order = np.argsort(distances, kind="stable")
    order = order[distances[order] < reach]
    best = [order[np.unique(segments[order], return_index=True)[1]] for segments in (a, b)]
    kept = np.union1d(*best)
    normals = offsets[kept]
    for row in np.flatnonzero(distances[kept] < 1e-9 * reach):
        normals[row] = _parting(u[kept[row]], v[kept[row]])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return Approaches(
        np.array([a, b])[:, kept], np.array([s, t])[:, kept], normals, distances[kept]
    )


def _closest_shares(u: Array, v: Array, w: Array) -> tuple[Array, Array]:
    """Return the s and t from 0 to 1 that minimise |w + s u − t v|."""
    uu, uv, vv, uw, vw = (
        np.sum(p * q, axis=1) for p, q in ((u, u), (u, v), (v, v), (u, w), (v, w))
    )
    slack = 1e-9 * uu * vv  # This picks the middle of parallel segments.
    s = np.clip((uv * vw - vv * uw + slack / 2) / (uu * vv - uv**2 + slack), 0, 1)
    t = np.clip((uv * s + vw) / vv, 0, 1)
    return np.clip((uv * t - uw) / uu, 0, 1), t


def _parting(u: Array, v: Array) -> Array:
    """Return the way to part lines that meet: the second goes on top, or beside if parallel."""
    normal = np.cross(u, v)
    if np.linalg.norm(normal) > 0.1 * np.linalg.norm(u) * np.linalg.norm(v):
        return -normal if normal[2] > 0 else normal
    return np.cross(u, _UP if u[:2].any() else [1.0, 0.0, 0.0])


def _middles(line: Array) -> Array:
    return (line[:-1] + line[1:]) / 2


def _longest(line: Array) -> float:
    return float(np.linalg.norm(np.diff(line, axis=0), axis=1).max())
