"""Solve a whole trial."""

import time

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Array
from ouro_common.messages import collected, warn
from ouro_ik.model.markers import Markers, file_up, to_model_axes
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.advice import check_solution, note_unfixed
from ouro_ik.solving.matching import Matching, Targets, match
from ouro_ik.solving.problem import load_kernels
from ouro_ik.solving.retargeting import retarget
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.solution import Solution
from ouro_ik.solving.tracking import Progress, find_poses
from ouro_ik.trials.mending import mend, tracks_of
from ouro_ik.trials.tracks import repair_notes


def solve(
    skeleton: Skeleton,
    markers: Markers,
    settings: Settings | None = None,
    matching: Matching | None = None,
    *,
    start: ArrayLike | None = None,
    progress: Progress | None = None,
) -> Solution:
    """Return the pose that best fits the markers in every frame.

    Swapped labels and jumping markers are mended first, unless `matching` says otherwise.
    For a robot with a mapping, the markers are first scaled to it; `targets` holds them so.

    Args:
        skeleton: The body to pose.
        markers: The trial.
        settings: What to minimise, and how.
        matching: How markers are paired with handles.
        start: Of equally good poses, the nearest to this is taken. By default, the initial pose.
        progress: Called with the frames done and their total, which further passes count again.
    """
    settings, matching = settings or Settings(), matching or Matching()
    idle = {name for name, weight in (settings.weights or {}).items() if weight == 0}
    targets = match(skeleton, markers, matching, idle)
    start_pose = skeleton.initial_pose if start is None else skeleton.checked_pose(start)
    load_kernels(settings.method)

    with collected() as notes:
        for note in targets.notes[len(skeleton.notes) + len(markers.notes) :]:
            warn(note)
        began, times = time.perf_counter(), markers.times
        measured = _measured(skeleton, markers, matching, targets)
        tracks, results = tracks_of(skeleton, targets, times, settings), []

        def attempt() -> Array:
            inputs = skeleton, tracks.points, times, settings, start_pose, progress
            if skeleton.retargeting:
                results.append(retarget(*inputs))
            else:
                before = None if measured is None else tracks.applied_to(measured)
                results.append((find_poses(*inputs, before), tracks.points))
            return results[-1][0].poses

        if not matching.mend or mend(tracks, skeleton, attempt) or not results:
            attempt()
        (poses, seen, deviations), points = results[-1]
        measured = None if measured is None else tracks.applied_to(measured)
        seconds = time.perf_counter() - began
        check_solution(skeleton, poses, points, times, matching.up)
        for note in repair_notes(repairs := tracks.repairs(skeleton.handle_names)):
            warn(note)
        note_unfixed(skeleton, seen)
    return Solution(
        skeleton=skeleton,
        poses=poses,
        targets=points,
        rate=markers.rate,
        first_frame=markers.first_frame,
        up=file_up(matching.up, skeleton.up),
        solve_seconds=seconds,
        notes=(*skeleton.notes, *markers.notes, *notes),
        marker_times=times,
        matched=tuple(sorted(targets.columns)),
        unseen=seen.unseen,
        barely_seen=seen.barely_seen,
        deviations=deviations,
        repairs=(*markers.repairs, *repairs),
        filled=None if measured is None else np.isnan(measured[..., 0]) > np.isnan(points[..., 0]),
    )


def _measured(
    skeleton: Skeleton, markers: Markers, matching: Matching, targets: Targets
) -> Array | None:
    """Return the targets as they were before any filling or filtering, if there was any."""
    if markers.measured is None:
        return None
    measured, turn = targets.positions.copy(), to_model_axes(matching.up, skeleton.up)
    measured[:, list(targets.columns)] = (
        markers.measured[:, list(targets.columns.values())] @ turn.T
    )
    return np.where(np.isnan(targets.positions), np.nan, measured)
