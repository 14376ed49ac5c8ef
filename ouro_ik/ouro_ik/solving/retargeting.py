"""Put a person's motion on a robot: scale the markers, aim its links, and plant its feet.

A first solve gives the soles' paths, and from them the floor and the footprints. A second one
follows the planted paths, at `SOLE_WEIGHT` times the markers' weight.
"""

from dataclasses import replace

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.messages import warn
from ouro_common.wording import listing
from ouro_ik.errors import MarkerSetError
from ouro_ik.model.branches import true_runs
from ouro_ik.model.retargeting import Foot, Retargeting
from ouro_ik.model.skeleton import Handle, Skeleton
from ouro_ik.solving import footing
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.tracking import Progress, Tracked, find_poses

# A limb counts as straight at this percentile of the distance between its markers.
LENGTH_PERCENTILE = 95
MAX_GAP = 0.3  # s
SOLE_WEIGHT = 100.0  # of each corner, against the heaviest marker
MAX_FOOT_ERROR = 0.01  # m of sinking or sliding, above which there is a note


def retarget(
    robot: Skeleton,
    targets: Array,
    times: Array,
    settings: Settings,
    start: Array,
    progress: Progress | None,
) -> tuple[Tracked, Array]:
    """Return the poses, and the markers as scaled for the robot."""
    plan = robot.retargeting or Retargeting()
    own = settings.weights or {}
    weights = {name: weight for name, weight in plan.weights.items() if name not in own} | dict(own)
    settings = replace(settings, weights=weights, rest=settings.rest or plan.rest)
    heaviness = settings.handle_weights(robot).tolist()
    markers = _filled(targets, times)
    points = _scaled(robot, plan, markers)

    axes = [Handle("", each.axis, each.node, is_direction=True) for each in plan.directions]
    aims = [_aim(markers, each.tail, each.head) for each in plan.directions]
    heaviness += [each.weight for each in plan.directions]

    def poses_for(extra: list[Handle], tracks: list[Array]) -> Tracked:
        """Solve with extra handles. All are renamed by number, so that no names can clash."""
        handles = [replace(each, name=str(i)) for i, each in enumerate([*robot.handles, *extra])]
        by_number = {each.name: weight for each, weight in zip(handles, heaviness, strict=True)}
        goals = np.concatenate([points, *tracks], axis=1)
        model = replace(robot, handles=tuple(handles))
        return find_poses(
            model, goals, times, replace(settings, weights=by_number), start, progress
        )

    found = poses_for(axes, aims)
    if plan.feet:
        soles = [corner for foot in plan.feet for corner in _corners(robot, foot)]
        feet = _sole_tracks(robot, soles, found.poses)
        followed = ~np.isnan(points[..., 0]) & (np.array(heaviness[: len(robot.handles)]) > 0)
        seen = np.column_stack([followed @ _showing(robot, foot) for foot in plan.feet])
        floor, belt = footing.floor_and_belt(feet, seen, times)
        if belt.any():
            speed = np.linalg.norm(belt)
            warn(f"The feet stand on a treadmill; the robot walks on at {speed:.2f} m/s.")
        shift = (np.outer(times - times[0], belt) + np.array([0, 0, floor]))[:, None]
        points = points - shift
        planted = [footing.plant(foot - shift, seen[:, i], times) for i, foot in enumerate(feet)]
        heaviness += [SOLE_WEIGHT * max(heaviness)] * len(soles)
        found = poses_for(axes + soles, aims + [each.corners for each in planted])
        _check_footing(_sole_tracks(robot, soles, found.poses), planted)
    return found, np.where(np.isnan(targets), np.nan, points)


def _filled(markers: Array, times: Array) -> Array:
    """Move a marker with its nearest neighbour through a brief gap, so that no joint jumps."""
    filled, is_missing = markers.copy(), np.isnan(markers[..., 0])
    for handle in range(markers.shape[1]):
        for gap in true_runs(is_missing[:, handle]):
            span = slice(max(gap.start - 1, 0), gap.stop + 1)
            offsets = markers[span, handle, None] - markers[span]
            distances = np.fmax.reduce(np.linalg.norm(offsets, axis=2))
            distances[is_missing[span].any(axis=0)] = np.nan
            if np.ptp(times[gap]) <= MAX_GAP and not np.isnan(distances).all():
                nearest = np.nanargmin(distances)
                filled[span, handle] = markers[span, nearest] + _bridged(offsets[:, nearest])
    return filled


def _scaled(robot: Skeleton, plan: Retargeting, markers: Array) -> Array:
    handles, names = robot.handle_positions(robot.initial_pose), robot.handle_names

    def ratio(a: int, b: int) -> float:
        lengths = np.linalg.norm(markers[:, a] - markers[:, b], axis=1)
        if not (lengths > 0).any():
            return np.nan
        return float(
            np.linalg.norm(handles[a] - handles[b]) / np.nanpercentile(lengths, LENGTH_PERCENTILE)
        )

    scale = plan.scale or 1.0
    if plan.scale is None and plan.scale_by:
        ratios = [ratio(*pair) for pair in plan.scale_by]
        if np.isnan(ratios).all():
            pairs = listing(f"{names[a]} and {names[b]}" for a, b in plan.scale_by)
            raise MarkerSetError(f"To scale the person, the trial needs {pairs}. Or give --scale.")
        scale = float(np.nanmean(ratios))
        warn(f"The person is scaled by {scale:.3f} to fit the robot.")
    points = scale * markers
    for handle, base in plan.scaled_from.items():
        if not np.isnan(own := ratio(handle, base)):
            # Through a gap in the base's marker, the limb keeps the shift that it had.
            shift = points[:, base] - scale * markers[:, base]
            shift = shift + (own - scale) * (markers[:, handle] - markers[:, base])
            points[:, handle] += _bridged(shift)
    return points


def _bridged(track: Array) -> Array:
    frames, is_known = np.arange(len(track)), ~np.isnan(track[:, 0])
    return np.column_stack(
        [np.interp(frames, frames[is_known], part[is_known]) for part in track.T]
    )


def _aim(markers: Array, tail: tuple[int, ...], head: tuple[int, ...]) -> Array:
    """Return a unit vector for each frame, (frames, 1, 3), or NaN where a marker is missing."""
    way = np.take(markers, head, axis=1).mean(axis=1) - np.take(markers, tail, axis=1).mean(axis=1)
    length = np.linalg.norm(way, axis=1, keepdims=True)
    return np.asarray(way / np.where(length > 0, length, np.nan))[:, None]


def _showing(robot: Skeleton, foot: Foot) -> Flags:
    """Return the handles on a foot, or else on the nearest link above it that has any."""
    node, carriers = foot.node, [handle.node for handle in robot.handles]
    while node > 0 and node not in carriers:
        node = robot.nodes[node].parent
    return np.asarray(np.equal(carriers, node))


def _corners(robot: Skeleton, foot: Foot) -> list[Handle]:
    """Return a sole's corners: left then right, of the heel and then of the toe.

    The sole is flat in the initial pose.
    """
    up = robot.node_frames(robot.initial_pose)[foot.node, 2, :3]
    left = np.cross(up, np.subtract(foot.toe, foot.heel))
    left *= foot.width / 2 / np.linalg.norm(left)
    places = (edge + side * left for edge in (foot.heel, foot.toe) for side in (1, -1))
    return [Handle("", tuple(place.tolist()), foot.node) for place in places]


def _sole_tracks(robot: Skeleton, soles: list[Handle], poses: Array) -> list[Array]:
    tracks = replace(robot, handles=tuple(soles)).handle_positions(poses)
    return np.split(tracks, len(soles) // 4, axis=1)


def _check_footing(feet: list[Array], planted: list[footing.Planted]) -> None:
    sink = max(-foot[..., 2].min() for foot in feet)
    slip = max(footing.slip(foot, each.stance) for foot, each in zip(feet, planted, strict=True))
    if not any(each.stance.any() for each in planted):
        warn("No foot ever stands still on the floor, so none is planted. Check --up.")
    elif max(sink, slip) >= MAX_FOOT_ERROR:
        warn(
            f"The feet sink by up to {1000 * max(sink, 0):.0f} mm and slide by up to "
            f"{1000 * slip:.0f} mm: the legs cannot follow. Try a smaller --scale or --smooth."
        )
