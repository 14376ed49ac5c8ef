"""Plant a robot's feet: no sliding while they bear weight, and no sinking at any time.

A foot's track is the corners of its sole, (frames, 4, 3): both of the heel's, then the toe's. z is
up, and the floor is at 0. In stance a foot keeps one footprint, on which it lies flat or rocks over
its heel or toe edge.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_ik.model.branches import true_runs

# Heights and speeds count in lengths of the sole, so that they suit a robot of any size.
STANCE_HEIGHT = 0.25  # of the lower edge
STANCE_SPEED = 2.0  # per second, of the slower edge
CLEARANCE = 0.08  # of a swinging foot
BELT_SPEED = 1.0  # per second; feet that are carried this fast stand on a treadmill
SPEED_SECONDS = 0.05  # over which a speed is measured
BRIEF_SECONDS = 0.08  # a shorter stance or swing is noise
EASE_SECONDS = 0.08  # from a footprint into the swing
FLAT = np.radians(5)  # a foot that is pitched less lies flat


class Planted(NamedTuple):
    corners: Array
    stance: Flags


def floor_and_belt(feet: list[Array], seen: Flags, times: Array) -> tuple[float, Array]:
    """Return the floor's height, and the velocity of a treadmill's belt, which may be zero.

    `seen` is (frames, feet): a foot that no marker shows says nothing of the floor.
    """
    length = _sole_length(feet[0])
    edges = np.concatenate([_edges(foot) for foot in feet], axis=1)
    heights = np.where(np.repeat(seen, 2, axis=1), edges[..., 2], np.inf)
    frames = np.flatnonzero(seen.any(axis=1))
    if len(frames) == 0:
        return 0.0, np.zeros(3)
    lowest = frames, heights[frames].argmin(axis=1)
    heights, velocities = heights[lowest], _velocities(edges, times)[lowest]
    is_down = heights < np.percentile(heights, 10) + STANCE_HEIGHT * length / 2
    belt = np.median(velocities[is_down], axis=0)
    travel = np.linalg.norm((edges[frames[-1]] - edges[frames[0]]).mean(axis=0))
    carried = np.linalg.norm(belt) * np.ptp(times[frames])
    is_treadmill = np.linalg.norm(belt) > BELT_SPEED * length and travel < carried / 2
    return float(np.median(heights[is_down])), np.append(belt, 0.0) * is_treadmill


def plant(corners: Array, seen: Flags, times: Array) -> Planted:
    length, edges = _sole_length(corners), _edges(corners)
    is_slow = np.linalg.norm(_velocities(edges, times), axis=2) < STANCE_SPEED * length
    is_still = is_slow & (edges[..., 2] < STANCE_HEIGHT * length) & seen[:, None]
    stances = _runs(is_still.any(axis=1), times)
    stance = np.zeros(len(times), dtype=bool)
    for frames in stances:
        stance[frames] = True
    if not stances:
        return Planted(_lifted(corners, 0.0), stance)

    pitch = np.arcsin(np.clip((edges[:, 1, 2] - edges[:, 0, 2]) / length, -1, 1))
    if (is_flat := is_still.all(axis=1)).any():  # Markers never sit just where their handles do.
        pitch -= np.clip(np.median(pitch[is_flat]), -3 * FLAT, 3 * FLAT)
    pitch = np.sign(pitch) * np.clip(2 * (np.abs(pitch) - FLAT), 0.0, np.abs(pitch))
    ends = [(before.stop + after.start + 1) // 2 for before, after in pairwise(stances)]
    rocking = np.empty_like(corners)
    for frames, near in zip(stances, np.split(np.arange(len(times)), ends), strict=True):
        rocking[near] = _on_footprint(corners[frames], pitch[frames], pitch[near])

    def through_swings(values: Array) -> Array:
        return np.asarray(np.interp(times, times[stance], values[stance]))

    swinging = corners + np.apply_along_axis(through_swings, 0, rocking - corners)
    share = np.minimum(_seconds_from(times[stance], times) / EASE_SECONDS, 1.0)
    share = (share**2 * (3 - 2 * share))[:, None, None]
    blended = rocking + share * (swinging - rocking)
    return Planted(_lifted(blended, CLEARANCE * length * np.sqrt(share)), stance)


def slip(corners: Array, stance: Flags) -> float:
    """Return the furthest that any corner moves while it is down in one stance, in metres."""
    is_down = stance[:, None] & (corners[..., 2] < corners[..., 2].min(axis=1)[:, None] + 1e-3)
    spans = [
        np.linalg.norm(np.ptp(corners[run, corner, :2], axis=0))
        for corner in range(4)
        for run in true_runs(is_down[:, corner])
    ]
    return float(max(spans, default=0.0))


def _on_footprint(stood: Array, stood_pitch: Array, pitch: Array) -> Array:
    """Return the sole at each `pitch`, on the footprint that is nearest to where it `stood`."""
    length, across = _sole_length(stood), (stood[:, 0] - stood[:, 1]).mean(axis=0)
    half_width = np.linalg.norm(stood[0, 0] - stood[0, 1]) / 2
    left = np.append(across[:2], 0.0) / max(np.linalg.norm(across[:2]), 1e-12)
    up = np.array([0.0, 0.0, 1.0])
    forward = np.cross(left, up)

    def sole(pitches: Array) -> Array:
        along = length * (np.outer(np.cos(pitches), forward) + np.outer(np.sin(pitches), up))
        heel = np.where(pitches[:, None] < 0, length * forward - along, 0.0)
        edges = np.stack([heel, heel, heel + along, heel + along], axis=1)
        return np.asarray(edges + np.outer([1, -1, 1, -1], half_width * left))

    return np.asarray(sole(pitch) + (stood - sole(stood_pitch)).mean(axis=(0, 1)) * [1, 1, 0])


def _lifted(corners: Array, least: Array | float) -> Array:
    lack = np.maximum(least - corners[..., 2:].min(axis=1, keepdims=True), 0.0)
    return np.asarray(corners + lack * [0, 0, 1])


def _edges(corners: Array) -> Array:
    """Return the middles of the heel's edge and the toe's, (frames, 2, 3)."""
    return np.asarray(corners.reshape(-1, 2, 2, 3).mean(axis=2))


def _sole_length(corners: Array) -> float:
    return float(np.linalg.norm(corners[0, 2] - corners[0, 0]))


def _velocities(points: Array, times: Array) -> Array:
    """Return the velocities along the floor."""
    frames = np.arange(len(times))
    before = np.minimum(np.searchsorted(times, times - SPEED_SECONDS / 2), frames - 1).clip(0)
    after = np.minimum(np.searchsorted(times, times + SPEED_SECONDS / 2), frames[-1])
    seconds = np.maximum(times[after] - times[before], 1e-9)[:, None, None]
    return np.asarray((points[after] - points[before])[..., :2] / seconds)


def _seconds_from(some: Array, times: Array) -> Array:
    following = np.searchsorted(some, times)
    neighbours = some[np.clip([following - 1, following], 0, len(some) - 1)]
    return np.asarray(np.abs(neighbours - times).min(axis=0))


def _runs(is_on: Flags, times: Array) -> list[slice]:
    """List the runs, with brief gaps closed and brief runs dropped unless the trial cuts them."""
    runs: list[slice] = []
    for run in true_runs(is_on):
        if runs and times[run.start] - times[runs[-1].stop - 1] < BRIEF_SECONDS:
            run = slice(runs.pop().start, run.stop)
        runs.append(run)
    return [
        run
        for run in runs
        if np.ptp(times[run]) >= BRIEF_SECONDS / 2 or run.start == 0 or run.stop == len(times)
    ]
