"""Find where a marker jumps, and decide which side of the jump is right.

A *break* is a step from one frame to the next that differs from the median of the steps around it
by far more than those differ from each other. Breaks and gaps cut a track into *pieces*. Of two
pieces that meet at a break, one at most is the marker. The longer and better fitting one is kept.
A marker can also drift off and snap back, which its distances from its neighbours show.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ouro_common.arrays import Array, Flags, Indices
from ouro_ik.trials.tracks import MarkerTracks

MIN_JUMP = 0.03  # m; real trials have many smaller ones, where a camera loses or finds a marker
MAX_ACCELERATION = 30.0  # m/s²; at a low frame rate, this bends a sound track by more than that
MIN_JUMP_RATIO = 4.0  # times the median change between the steps around it
WINDOW = 6  # steps on each side, for that median
SHARED = 0.4  # Where more of the markers break at once, the trial itself was cut.
BRIEF_FRAMES = 5  # A piece this short, beside a far longer one, needs no model to be judged.
BRIEF_RATIO = 3.0
USUAL_MISFIT = 0.02  # m; a piece counts by the root of its length, over this² + its misfit²
MIN_LEAD = 1.5  # The kept pieces must count this many times as much as the rest.
MAX_FAULT = 0.04  # m of misfit and strain together, over the best piece's
NEIGHBOURS = 4  # the markers whose distances from one are steadiest
SPACING_FRAMES = 100  # in which those distances are measured
MAX_HEALED_SHARE = 0.4  # of a break, that may remain once the labels are put right

Piece = tuple[slice, int]  # some frames of a marker
Misfit = Callable[[slice, int], float]
"""Gives a marker's typical distance from its handle in some frames, in metres."""


def rough_steps(tracks: MarkerTracks) -> Flags:
    """Flag each sample whose step from the frame before is much unlike one beside it."""
    rough, points = np.zeros_like(tracks.visible), tracks.points
    changes = points[2:] - points[1:-1]
    changes -= points[1:-1]
    changes += points[:-2]
    is_large = np.einsum("fmi,fmi->fm", changes, changes) > (MIN_JUMP * tracks.size) ** 2
    rough[1:-1] = is_large
    rough[2:] |= is_large
    return rough & tracks.used


def find_breaks(tracks: MarkerTracks, rough: Flags) -> Flags:
    """Flag each sample that comes just after a break."""
    if not rough.any():
        return rough
    breaks = np.zeros_like(rough)
    frames, markers = np.nonzero(rough)
    for at in range(0, len(frames), 2**14):
        some = frames[at : at + 2**14], markers[at : at + 2**14]
        breaks[some] = _is_break(tracks, *some)
    is_cut = breaks.sum(axis=1) > SHARED * tracks.visible.sum(axis=1)
    for frame in np.flatnonzero(is_cut):
        near = breaks[max(frame - BRIEF_FRAMES, 0) : frame + BRIEF_FRAMES + 1]
        # Markers that come straight back, or trade places, did jump.
        is_cut[frame] = (near.sum(axis=0) < 2)[breaks[frame]].all() and not _healing(
            tracks, slice(frame, len(breaks)), np.flatnonzero(breaks[frame])
        )
    return breaks & ~is_cut[:, None]


def _is_break(tracks: MarkerTracks, frames: Indices, markers: Indices) -> Flags:
    around = frames[:, None] + np.arange(-WINDOW - 1, WINDOW + 1)
    inside = np.clip(around, 0, len(tracks.times) - 1)
    periods = np.where(np.diff(inside) > 0, np.diff(tracks.times[inside]), np.nan)[..., None]
    steps = np.diff(tracks.points[inside, markers[:, None]], axis=1) / periods
    steps *= periods[:, WINDOW, None]
    kinks = np.linalg.norm(steps[:, WINDOW] - _median(steps[:, WINDOW - 2 : WINDOW + 3]), axis=1)
    usual = _median(np.linalg.norm(np.diff(steps, axis=1), axis=2))
    # A foot that lands stops at once, and cameras that are out of step make it overshoot first.
    impact = _median(steps[:, WINDOW - 3 : WINDOW]) - _median(steps[:, WINDOW + 1 : WINDOW + 4])
    least = np.maximum(MIN_JUMP * tracks.size, MAX_ACCELERATION * periods[:, WINDOW, 0] ** 2)
    least += np.nan_to_num(np.linalg.norm(impact, axis=1)) / 2
    return np.asarray(kinks > np.maximum(least, MIN_JUMP_RATIO * usual))


def _median(values: Array) -> Array:
    """Return the median along the second axis without NaN, far sooner than NumPy's own does."""
    ranked, counts = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True)
    low, high = (np.take_along_axis(ranked, i // 2, axis=1) for i in (counts - 1, counts))
    return np.asarray((low + high)[:, 0] / 2)


def pieces(visible: Flags, cuts: Flags) -> list[slice]:
    """Return the runs of visible frames, with a new one starting at each cut."""
    starts = np.flatnonzero(np.diff(visible, prepend=False, append=False) | np.append(cuts, False))
    return [slice(a, b) for a, b in pairwise(starts.tolist()) if visible[a]]


def neighbours(points: Array, marker: int, among: Indices) -> tuple[Indices, Array, Array]:
    """Return the markers that move most like one, their usual distances, and how those vary."""
    others = among[among != marker]
    frames = np.flatnonzero(~np.isnan(points[:, marker, 0]))
    some = points[frames[:: len(frames) // SPACING_FRAMES + 1]]
    lines = some[:, others] - some[:, marker, None]
    apart = np.sqrt(np.einsum("fmi,fmi->mf", lines, lines))
    usual = _median(apart)
    wobble = _median(np.abs(apart - usual[:, None]))
    near = np.argsort(wobble + 0.01 * usual)[:NEIGHBOURS]  # The nearer is the better.
    return others[near], usual[near], wobble[near]


def strain(tracks: MarkerTracks, marker: int) -> Array:
    """Return how far a marker is from its usual distances to its neighbours, in each frame."""
    near, usual, _ = neighbours(tracks.points, marker, np.flatnonzero(tracks.used))
    apart = np.linalg.norm(tracks.points[:, near] - tracks.points[:, marker, None], axis=2)
    ranked = np.sort(np.nan_to_num(np.abs(apart - usual)), axis=1)
    # The largest may be the neighbour's own fault.
    return ranked[:, -2] if len(near) > 1 else np.zeros(len(ranked))


def settle_plain(tracks: MarkerTracks, breaks: Flags) -> None:
    """Mend what needs no model: labels that swap and swap back, and jumps of a few frames."""
    enclosed, brief = [], {}
    for marker in np.flatnonzero(breaks.any(axis=0)).tolist():
        strains, parts = (
            strain(tracks, marker),
            pieces(tracks.visible[:, marker], breaks[:, marker]),
        )
        joints = [pair for pair in pairwise(parts) if pair[0].stop == pair[1].start]
        enclosed += [(a[1], marker) for a, b in pairwise(joints) if a[1] is b[0]]
        for pair in joints:
            short, long = sorted(pair, key=_length)
            beside = short.start - 1 if short is pair[1] else short.stop
            is_brief = _length(short) <= min(BRIEF_FRAMES, _length(long) / BRIEF_RATIO)
            if is_brief and strains[beside] <= strains[short].min():
                brief[short.start, marker] = short, marker
    healed = _exchange(tracks, enclosed)
    mend_pieces(tracks, [each for key, each in brief.items() if key not in healed])


def wrong_pieces(tracks: MarkerTracks, breaks: Flags, misfit: Misfit | None) -> list[Piece]:
    """Judge the markers that break, or that come back from a gap in the wrong place."""
    wrong, visible = [], tracks.visible
    returns = (visible[1:] & ~visible[:-1]).sum(axis=0) + visible[0] > 1
    for marker in np.flatnonzero(breaks.any(axis=0) | returns).tolist():
        strains, has_break = strain(tracks, marker), breaks[:, marker].any()
        if has_break:
            _trim_drifts(tracks, marker, breaks[:, marker], strains)
        elif strains.max() < MIN_JUMP * tracks.size / 2:
            continue
        parts = pieces(tracks.visible[:, marker], breaks[:, marker])
        stretched = np.array([np.median(strains[part]) for part in parts]) / tracks.size
        if len(parts) > 1 and (has_break or stretched.max() > MIN_JUMP / 2):
            misfits = np.array([misfit(part, marker) if misfit else 0.0 for part in parts])
            is_kept = _choose(parts, misfits / tracks.size, stretched)
            wrong += [(part, marker) for part, kept in zip(parts, is_kept, strict=True) if not kept]
    return wrong


def _trim_drifts(tracks: MarkerTracks, marker: int, breaks: Flags, strains: Array) -> None:
    """Leave out the end of a sound piece, where it has drifted from the piece that it meets."""
    least = MIN_JUMP * tracks.size / 2
    for before, after in pairwise(pieces(tracks.visible[:, marker], breaks)):
        at = after.start
        if before.stop != at or abs(rise := strains[at] - strains[at - 1]) < least:
            continue
        inward = strains[after] if rise > 0 else strains[before][::-1]
        is_sound = inward < inward[0] - 0.75 * abs(rise)
        if is_sound.mean() > 0.5:
            count = int(np.argmax(is_sound))
            tracks.leave_out(slice(at, at + count) if rise > 0 else slice(at - count, at), marker)


def _choose(parts: list[slice], misfits: Array, strains: Array) -> Flags:
    """Keep the best pieces that no break sets apart. Where it is a close call, keep neither."""
    scores = np.sqrt([_length(part) for part in parts]) / (USUAL_MISFIT**2 + misfits**2)
    is_apart = [a.stop != b.start for a, b in pairwise(parts)]
    faults = misfits + strains
    is_fit = faults < faults[np.argmax(scores)] + MAX_FAULT
    kept = np.zeros(len(parts), dtype=bool)
    for chain in np.split(np.arange(len(parts)), np.flatnonzero(is_apart) + 1):
        # These are the best choices so far that end with a kept piece, and with a lost one.
        taken, passed = (0.0, -1), (0.0, -1)
        before = {}
        for i in chain.tolist():
            before[i] = passed[1]
            taken, passed = (passed[0] + scores[i] if is_fit[i] else -1.0, i), max(taken, passed)
        total, i = max(taken, passed)
        chosen = []
        while i >= 0:
            chosen.append(i)
            i = before[i]
        # Pieces on both sides of a jump bear each other out.
        if len(chosen) > 1 or total > MIN_LEAD * (scores[chain] @ is_fit[chain] - total):
            kept[chosen] = True
    return kept


def mend_pieces(tracks: MarkerTracks, wrong: list[Piece]) -> None:
    """Exchange the wrong pieces that then join up smoothly, and leave out the rest."""
    healed = _exchange(tracks, wrong)
    for piece, marker in wrong:
        if not {(piece.start, marker), (piece.stop, marker)} & healed:
            tracks.leave_out(piece, marker)


def _exchange(tracks: MarkerTracks, parts: list[Piece]) -> set[tuple[int, int]]:
    """Relabel the pieces that this heals, shortest first. Return their ends, with the markers."""
    together, healed = defaultdict(list), set()
    for piece, marker in sorted(parts, key=lambda part: _length(part[0])):
        together[piece.start, piece.stop].append(marker)
    for ends, markers in together.items():
        if sources := _healing(tracks, slice(*ends), np.array(markers)):
            tracks.relabel(slice(*ends), list(sources), list(sources.values()))
            healed |= {(end, marker) for end in ends for marker in sources}
    return healed


def _healing(tracks: MarkerTracks, piece: slice, markers: Indices) -> dict[int, int]:
    """Return each marker's true label in a piece, if other labels heal the breaks at its ends."""
    if len(markers) < 2:
        return {}
    from scipy.optimize import linear_sum_assignment

    points, count = tracks.points, len(tracks.points)
    misses = np.zeros((len(markers), len(markers)))
    for inner, way in ((piece.start, -1), (piece.stop - 1, 1)):
        if 0 <= inner + way < count:
            edge = points[inner + way, markers]
            step = np.nan_to_num(edge - points[np.clip(inner + 2 * way, 0, count - 1), markers])
            apart = (edge + step)[:, None] - points[inner, markers]
            misses += np.nan_to_num(np.linalg.norm(apart, axis=2))
    rows, best = linear_sum_assignment(misses)
    heals = misses[rows, best] < MAX_HEALED_SHARE * misses[rows, rows]
    for _ in rows:  # Labels trade places in a ring, all of which must heal.
        heals &= heals[best]
    return dict(zip(markers[heals].tolist(), markers[best[heals]].tolist(), strict=True))


def _length(piece: slice) -> int:
    return int(piece.stop - piece.start)
