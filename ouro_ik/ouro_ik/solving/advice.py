"""Warn when a solution suggests that the markers have the wrong units, axes or labels."""

import numpy as np

from ouro_common.arrays import Array
from ouro_common.wording import listing
from ouro_ik.model.markers import vertical
from ouro_ik.model.skeleton import Skeleton

WRONG_SIZE = 4.0  # times larger or smaller
FAR_OFF = 0.2  # of the handles' own spread
UPRIGHT = 0.5  # cosine of the tilt


def doubts(skeleton: Skeleton, poses: Array, targets: Array, times: Array) -> tuple[str, ...]:
    misfit = _misfit(skeleton, poses, targets)
    return misfit + _held_root(skeleton, poses) + _too_fast(skeleton, poses, times)


def _held_root(skeleton: Skeleton, poses: Array) -> tuple[str, ...]:
    """Many OpenSim models clamp their heading to ±90°, so their subject cannot turn round."""
    is_held = skeleton.chain.floating & ((poses == skeleton.lower) | (poses == skeleton.upper)).any(
        axis=0
    )
    held = [
        name for name in np.compress(is_held, skeleton.dof_names) if name in skeleton.coordinates
    ]
    advice = "Widen its range in the model, or give --no-limits."
    return (
        (f"The whole body is held back by the limit of {listing(held)}. {advice}",) if held else ()
    )


def _misfit(skeleton: Skeleton, poses: Array, targets: Array) -> tuple[str, ...]:
    counts = np.sum(~np.isnan(targets[..., 0]), axis=1)
    frame = int(np.argmax(counts))
    if counts[frame] < 3:
        return ()
    seen = ~np.isnan(targets[frame, :, 0])
    marker_size = _spread(targets[frame, seen])
    handles = skeleton.handle_positions(poses[frame])[seen]
    handle_size = _spread(handles)
    if handle_size > 0 and not 1 / WRONG_SIZE < marker_size / handle_size < WRONG_SIZE:
        ratio = marker_size / handle_size
        return (f"The markers are {ratio:.3g} times the skeleton's size; check --units.",)
    if (
        counts[frame] > 3
        and skeleton.chain.floating.any()
        and _most_upright(skeleton, poses) < UPRIGHT
    ):
        return ("The body is never upright. If the subject was, set the file's axis with --up.",)
    error = np.sqrt(np.mean(np.sum((handles - targets[frame, seen]) ** 2, axis=1)))
    if error > FAR_OFF * handle_size > 0:
        return (
            f"In frame {frame} the markers are {1000 * error:.0f} mm (RMS) from their handles. "
            "Check their labels, and that the model is scaled to the subject.",
        )
    return ()


def _too_fast(skeleton: Skeleton, poses: Array, times: Array) -> tuple[str, ...]:
    limits = {
        n: each.top_speed for n, each in skeleton.coordinates.items() if each.top_speed < np.inf
    }
    values = skeleton.coordinate_values(poses) if limits else {}
    fast = [
        n for n, top in limits.items() if (np.abs(np.diff(values[n])) > top * np.diff(times)).any()
    ]
    return (
        (f"Faster than the robot's velocity limit: {listing(fast)}. Try --smooth.",) if fast else ()
    )


def _spread(points: Array) -> float:
    return float(np.sqrt(points.var(axis=0).sum()))


def _most_upright(skeleton: Skeleton, poses: Array) -> float:
    root = skeleton.chain.dof_node[0]
    up = vertical(skeleton.up)
    up_in_root = up @ skeleton.node_frames(skeleton.initial_pose)[root, :3, :3]
    heights = (
        up @ skeleton.node_frames(poses[:: len(poses) // 50 + 1])[:, root, :3, :3] @ up_in_root
    )
    return float(heights.max() / (up_in_root @ up_in_root))
