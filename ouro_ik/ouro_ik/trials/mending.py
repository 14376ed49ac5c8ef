"""Mend swapped labels and jumping markers, by their motion and by how a model fits them."""

from collections.abc import Callable

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.matching import Targets
from ouro_ik.solving.problem import Problem
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.tracking import track
from ouro_ik.trials import jumps
from ouro_ik.trials.labels import LabelCheck
from ouro_ik.trials.tracks import MarkerTracks


def mend(
    tracks: MarkerTracks,
    skeleton: Skeleton | None = None,
    find_poses: Callable[[], Array] | None = None,
) -> bool:
    """Mend the tracks, and say whether they changed after `find_poses` had solved them.

    Without a skeleton and `find_poses`, or for a robot, only the markers' motion counts.
    """
    rough = jumps.rough_steps(tracks)
    breaks = jumps.find_breaks(tracks, rough)
    jumps.settle_plain(tracks, breaks)
    solved, check = tracks.changes, None
    if skeleton and find_poses and not skeleton.retargeting:
        check = LabelCheck(skeleton, tracks, find_poses(), rough)
        check.mend()

    def judge() -> list[jumps.Piece]:
        now = jumps.find_breaks(tracks, jumps.rough_steps(tracks)) if tracks.changes else breaks
        return jumps.wrong_pieces(tracks, now, check.misfit if check else None)

    wrong, judged = judge(), tracks.changes
    if check:
        check.explain(wrong)
    jumps.mend_pieces(tracks, judge() if tracks.changes > judged else wrong)
    return tracks.changes > solved


def tracks_of(
    skeleton: Skeleton, targets: Targets, times: Array, settings: Settings
) -> MarkerTracks:
    """Return the targets to be mended. A marker of no weight moves no angle, and is left alone."""
    used = np.zeros(len(skeleton.handles), dtype=bool)
    used[list(targets.columns)] = True
    if settings.weights:
        used &= settings.handle_weights(skeleton) > 0
    return MarkerTracks(targets.positions, times, used)


def mended_tracks(
    skeleton: Skeleton, targets: Targets, times: Array, settings: Settings
) -> MarkerTracks:
    """Mend the targets for a caller that needs no poses."""
    tracks = tracks_of(skeleton, targets, times, settings)

    def find_poses() -> Array:
        problem = Problem(skeleton, Settings(limits=settings.limits))
        points = np.where(tracks.visible[..., None], tracks.points, np.nan)
        states, _ = track(problem, points, problem.space.to_state(skeleton.initial_pose))
        return problem.space.to_poses(states, skeleton.initial_pose)

    mend(tracks, skeleton, find_poses)
    return tracks
