"""Warn when a solution suggests that the markers have the wrong units or up axis."""

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.skeleton import Skeleton

WRONG_SIZE = 4.0  # times larger or smaller
UPRIGHT = 0.5  # cosine of the tilt


def doubts(skeleton: Skeleton, poses: Array, targets: Array) -> tuple[str, ...]:
    counts = np.sum(~np.isnan(targets[..., 0]), axis=1)
    frame = int(np.argmax(counts))
    if counts[frame] < 4:
        return ()
    seen = ~np.isnan(targets[frame, :, 0])
    marker_size = _spread(targets[frame, seen])
    handle_size = _spread(skeleton.handle_positions(poses[frame])[seen])
    if handle_size > 0 and not 1 / WRONG_SIZE < marker_size / handle_size < WRONG_SIZE:
        ratio = marker_size / handle_size
        return (f"The markers are {ratio:.3g} times the skeleton's size; check --units.",)
    if skeleton.chain.floating.any() and _most_upright(skeleton, poses) < UPRIGHT:
        return ("The body is never upright. If the subject was, set the file's axis with --up.",)
    return ()


def _spread(points: Array) -> float:
    return float(np.sqrt(points.var(axis=0).sum()))


def _most_upright(skeleton: Skeleton, poses: Array) -> float:
    root = skeleton.chain.dof_node[0]
    up_in_root = skeleton.node_frames(skeleton.initial_pose)[root, 1, :3]
    heights = skeleton.node_frames(poses[:: len(poses) // 50 + 1])[:, root, 1, :3] @ up_in_root
    return float(heights.max() / (up_in_root @ up_in_root))
