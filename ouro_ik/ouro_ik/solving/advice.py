"""Signs in a solution that the markers have the wrong units, axes or labels."""

from collections import defaultdict

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_common.wording import listing, shown
from ouro_ik.errors import MarkerSetError
from ouro_ik.model import loops
from ouro_ik.model.branches import true_runs
from ouro_ik.model.markers import UnstatedAxis, file_up, to_model_axes, vertical
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.solver import Solver
from ouro_ik.solving.uncertainty.visibility import Visibility

# The markers' spread may be this many times the handles', or as many times less.
MAX_SIZE_RATIO = 4.0
MAX_RELATIVE_ERROR = 0.2  # as a share of the handles' spread
MIN_UPRIGHT_COSINE = 0.5
MIN_AXIS_GAIN = 3.0  # Another vertical must make the error this many times smaller.
MAX_GAP = 1e-4  # m, in a constraint
MAX_LISTED = 6

_AXES = ("x", "y", "z", "-x", "-y", "-z")


def check_solution(skeleton: Skeleton, poses: Array, targets: Array, times: Array, up: str) -> None:
    """Refuse markers in the wrong units or axes, and warn of what looks wrong."""
    check_constraints(skeleton, poses)
    _check_fit(skeleton, poses, targets, up)
    _check_root_limits(skeleton, poses)
    _check_speeds(skeleton, poses, times)


def frame_ranges(skeleton: Skeleton, flags: Flags | None) -> dict[str, list[tuple[int, int]]]:
    """Return the first and last frame of each flagged stretch, by degree of freedom."""
    if flags is None:
        return {}
    runs = ((i, true_runs(flags[:, i])) for i in np.flatnonzero(flags.any(axis=0)))
    return {skeleton.dof_names[i]: [(r.start, r.stop - 1) for r in each] for i, each in runs}


def note_unfixed(skeleton: Skeleton, seen: Visibility) -> None:
    """Name the values that the markers did not fix."""
    for flags, verdict in (
        (seen.unseen, "Unseen by the markers, so filled in and not measured"),
        (seen.barely_seen, "Barely seen by the markers, so only a rough estimate"),
    ):
        names = defaultdict(list)
        for name, runs in frame_ranges(skeleton, flags).items():
            spans = listing((f"{a}" if a == b else f"{a}–{b}" for a, b in runs), 3)
            is_whole = runs == [(0, len(flags) - 1)]
            names["every frame" if is_whole else f"frames {spans}"].append(name)
        if parts := [f"{listing(each)} in {when}" for when, each in names.items()]:
            more = ["and others"] * (len(parts) > MAX_LISTED)
            warn(f"{verdict}: {'; '.join(parts[:MAX_LISTED] + more)}.")


def check_constraints(skeleton: Skeleton, poses: Array) -> None:
    """Refuse poses in which a loop is open."""
    chain = skeleton.chain
    names = [each.name for each in skeleton.constraints for _ in each.gaps]
    for first in range(0, len(poses) if names else 0, 1024):
        gaps = np.abs(loops.gaps(chain.tree, chain.joint_tracks(poses[first : first + 1024])))
        if not gaps.max() < MAX_GAP:
            frame, worst = divmod(int(gaps.argmax()), len(names))
            raise OuroError(
                f"The constraint {shown(names[worst])} cannot be met: in frame {first + frame} it "
                f"is off by {gaps.max():.3g}, in metres or radians. Check it against the model's "
                "other constraints, and its locked and clamped coordinates."
            )


def _check_fit(skeleton: Skeleton, poses: Array, targets: Array, up: str) -> None:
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
    tops = _root_verticals(skeleton, poses) if can_tilt else None
    if tops is not None and (tops @ vertical(skeleton.up)).max() < MIN_UPRIGHT_COSINE:
        _report_tilt(skeleton, tops.mean(axis=0), up)
    elif error > MAX_RELATIVE_ERROR * size > 0:
        if isinstance(up, UnstatedAxis) and not skeleton.retargeting:
            _refuse_better_axis(skeleton, targets[frame], up, MAX_RELATIVE_ERROR * size)
        warn(
            f"In frame {frame} the markers are {1000 * error:.0f} mm (RMS) from their handles. "
            "Check their labels, and that the model is scaled to the subject."
        )


def _other_axes(skeleton: Skeleton, up: str) -> dict[str, Array]:
    """Return the turn that the targets would get from each vertical in place of `up`."""
    undone = to_model_axes(up, skeleton.up).T
    return {axis: to_model_axes(axis, skeleton.up) @ undone for axis in _AXES}


def _report_tilt(skeleton: Skeleton, top: Array, up: str) -> None:
    """Refuse a body that is never upright, or only warn if the user has named the vertical."""
    taken, turns = file_up(up, skeleton.up), _other_axes(skeleton, up)
    likely = max(turns, key=lambda axis: vertical(skeleton.up) @ turns[axis] @ top)
    problem = f"With {taken} up, the body is never upright. If the subject was, give --up={likely}."
    handles = skeleton.handle_positions(skeleton.initial_pose)
    has_a_top = np.linalg.matrix_rank(handles - handles[0], tol=1e-6) > 1  # A strap has none.
    if isinstance(up, UnstatedAxis) and has_a_top:
        raise MarkerSetError(f"{problem} If the subject lay or hung, give --up={taken}.")
    warn(problem)


def _refuse_better_axis(skeleton: Skeleton, points: Array, up: str, bar: float) -> None:
    """Try each vertical on a model that cannot tilt to meet the markers, such as a fixed arm."""
    taken, errors = file_up(up, skeleton.up), {}
    for axis, turn in _other_axes(skeleton, up).items():
        misses = skeleton.handle_positions(Solver(skeleton).find(points @ turn.T)) - points @ turn.T
        errors[axis] = np.sqrt(np.nanmean(np.sum(misses**2, axis=1)))
    best = min(errors, key=errors.__getitem__)
    if errors[best] < min(bar, errors[taken] / MIN_AXIS_GAIN) and errors[taken] > bar:
        raise MarkerSetError(
            f"With {taken} up, the markers are {1000 * errors[taken]:.0f} mm (RMS) from their "
            f"handles, and with {best} up {1000 * errors[best]:.0f} mm. Give --up={best}, or "
            f"--up={taken} if that is right."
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


def _root_verticals(skeleton: Skeleton, poses: Array) -> Array:
    """Return where the root's own vertical points, in some fifty frames."""
    root = skeleton.chain.dof_node[0]
    up = vertical(skeleton.up)
    chosen = np.vstack([skeleton.initial_pose, poses[:: len(poses) // 50 + 1]])
    chain = skeleton.chain
    turns = (
        chain.joint_tracks(chosen)[:, chain.node_joint[root], :, :3]
        @ chain.node_origin[root, :3, :3]
    )
    up_in_root = up @ turns[0]
    tops = turns[1:] @ up_in_root
    return np.asarray(tops / (up_in_root @ up_in_root))
