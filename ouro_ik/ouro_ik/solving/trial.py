"""Solve a whole trial."""

import time

from numpy.typing import ArrayLike

from ouro_ik.model.markers import Markers, file_up
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving import advice
from ouro_ik.solving.matching import Matching, match
from ouro_ik.solving.problem import load_kernels
from ouro_ik.solving.retargeting import retarget
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.solution import Solution
from ouro_ik.solving.tracking import Progress, find_poses


def solve(
    skeleton: Skeleton,
    markers: Markers,
    settings: Settings | None = None,
    matching: Matching | None = None,
    *,
    start: ArrayLike | None = None,
    progress: Progress | None = None,
) -> Solution:
    """The pose that best fits the markers in every frame.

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

    began, times = time.perf_counter(), markers.times
    if skeleton.retargeting:
        poses, targets = retarget(skeleton, targets, times, settings, start_pose, progress)
    else:
        poses = find_poses(skeleton, targets.positions, times, settings, start_pose, progress)
    seconds = time.perf_counter() - began
    return Solution(
        skeleton=skeleton,
        poses=poses,
        targets=targets.positions,
        rate=markers.rate,
        first_frame=markers.first_frame,
        up=file_up(matching.up, skeleton.up),
        solve_seconds=seconds,
        notes=targets.notes + advice.doubts(skeleton, poses, targets.positions, times),
        marker_times=times,
    )
