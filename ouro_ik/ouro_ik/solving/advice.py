"""Signs in a solution that the markers have the wrong units, axes or labels."""

import numpy as np

from ouro_common.arrays import Array
from ouro_common.messages import warn
from ouro_common.wording import listing
from ouro_ik.errors import MarkerSetError
from ouro_ik.model.markers import vertical
from ouro_ik.model.skeleton import Skeleton

# The markers' spread may be this many times the handles', or as many times less.
MAX_SIZE_RATIO = 4.0
MAX_RELATIVE_ERROR = 0.2  # as a share of the handles' spread
MIN_UPRIGHT_COSINE = 0.5


def check_solution(skeleton: Skeleton, poses: Array, targets: Array, times: Array) -> None:
    """Refuse markers of quite another size than the skeleton, and warn of what looks wrong."""
    _check_fit(skeleton, poses, targets)
    _check_root_limits(skeleton, poses)
    _check_speeds(skeleton, poses, times)


def _check_fit(skeleton: Skeleton, poses: Array, targets: Array) -> None:
    counts = np.sum(~np.isnan(targets[..., 0]), axis=1)
    frame = int(np.argmax(counts))
    if counts[frame] < 3:
        return
    seen = ~np.isnan(targets[frame, :, 0])
    markers, handles = targets[frame, seen], skeleton.handle_positions(poses[frame])[seen]
    size = _spread(handles)
    if size > 0 and not 1 / MAX_SIZE_RATIO < (ratio := _spread(markers) / size) < MAX_SIZE_RATIO:
        raise MarkerSetError(
            f"The markers are {ratio:.3g} times the skeleton's size. Correct the file's units, or "
            "give them with --units."
        )
    error = np.sqrt(np.mean(np.sum((handles - markers) ** 2, axis=1)))
    can_tilt = counts[frame] > 3 and skeleton.chain.floating.any()
    if can_tilt and _most_upright(skeleton, poses) < MIN_UPRIGHT_COSINE:
        warn("The body is never upright. If the subject was, set the file's axis with --up.")
    elif error > MAX_RELATIVE_ERROR * size > 0:
        warn(
            f"In frame {frame} the markers are {1000 * error:.0f} mm (RMS) from their handles. "
            "Check their labels, and that the model is scaled to the subject."
        )


def _check_root_limits(skeleton: Skeleton, poses: Array) -> None:
    """Name a limit on the root. Many OpenSim models clamp their heading to ±90°."""
    is_on_limit = ((poses == skeleton.lower) | (poses == skeleton.upper)).any(axis=0)
    names = np.compress(skeleton.chain.floating & is_on_limit, skeleton.dof_names)
    if held := [name for name in names if name in skeleton.coordinates]:
        warn(
            f"The whole body is held back by the limit of {listing(held)}. "
            "Widen its range in the model, or give --no-limits."
        )


def _check_speeds(skeleton: Skeleton, poses: Array, times: Array) -> None:
    limits = {n: c.top_speed for n, c in skeleton.coordinates.items() if c.top_speed < np.inf}
    values, steps = skeleton.coordinate_values(poses) if limits else {}, np.diff(times)
    if fast := [n for n, top in limits.items() if (np.abs(np.diff(values[n])) > top * steps).any()]:
        warn(f"Faster than the robot's velocity limit: {listing(fast)}. Try --smooth.")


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
