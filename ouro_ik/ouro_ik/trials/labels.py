"""Find swapped labels and stray markers by how a model fits them.

Where a solved frame fits badly, it is solved again with each likely swap of two labels or of two
limbs, and without the worst marker. The best of these must lower the cost by far more than a marker
usually adds to it. A label can change only at a gap, at a jerk, or where two markers touch, so a
swap is judged and made for the whole stretch between such frames.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations

import numpy as np

from ouro_common.arrays import Array, Flags, Indices
from ouro_ik.model.markers import vertical
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.problem import COARSE, Problem
from ouro_ik.solving.settings import Settings
from ouro_ik.trials import jumps
from ouro_ik.trials.tracks import MarkerTracks

SAMPLE_SECONDS = 0.2  # between the frames that are looked at, besides those at gaps and jerks
FAR = 0.1  # m; a marker this far from its handle calls for a closer look
MIN_PAIR_COSINE = 0.3  # So do two markers whose line is turned further from their handles'.
RETRY_RATIO = 1.5  # A marker that was examined in vain is examined again at this much further.
SUSPECTS = 3  # the worst markers of a frame
NEIGHBOURS = 3  # the handles near a suspect that it is tried as
MAX_MATES = 6  # markers on its segment, which are tried in all pairs
JUDGED_FRAMES = 5  # of a stretch
FIRST_REACH = 256  # frames on each side in which a swap is looked for at first
PATIENCE = 10  # frames in a row that a swap makes no better, which end it
MIN_GAIN = 0.03  # m; a swap must lower a frame's sum of squares by the square of this,
MIN_GAIN_RATIO = 8.0  # and by this many times the mean square that remains
KNOWN_GAIN_RATIO = 3.0  # in its place, where one of the markers is known to be wrong
MAX_TYPICAL = 0.028  # m, for the median marker after a swap; twice that if the cost is halved
TOUCHING = 0.04  # m
STRAY = 0.1  # m from where the other markers put it,
STRAY_RATIO = 6.0  # and this many times as far off as they are
MIN_WITNESSES = 6  # markers in a frame, for one to be called stray

_SIDES = {"l": "r", "r": "l", "left": "right", "right": "left"}
_Swap = tuple[tuple[int, ...], tuple[int, ...]]  # two lists of markers that trade labels


class LabelCheck:
    """Mends `tracks` where the `poses` that were solved from them show that they are wrong."""

    def __init__(
        self, skeleton: Skeleton, tracks: MarkerTracks, poses: Array, rough: Flags
    ) -> None:
        self._skeleton, self._tracks, self._poses = skeleton, tracks, poses
        self._rough = rough
        is_sample = np.diff(tracks.times // SAMPLE_SECONDS, prepend=-np.inf) > 0
        is_sample[1:] |= (rough[1:] | (tracks.visible[1:] != tracks.visible[:-1])).any(axis=1)
        self._samples = np.flatnonzero(is_sample)
        self._handles = skeleton.chain.handle_tracks(poses[self._samples])

    def mend(self) -> None:
        """Examine the worst frames first, and each again after it was mended."""
        accepted = np.zeros(len(self._tracks.used))
        levels, _ = self._doubts(slice(None))
        for sample in np.argsort(-levels)[: np.count_nonzero(levels)].tolist():
            for _ in accepted:
                (level,), (worst,) = self._doubts(slice(sample, sample + 1))
                if level <= RETRY_RATIO * accepted[worst]:
                    break
                if not self._examine(int(self._samples[sample])):
                    accepted[worst] = level
                    break

    def explain(self, wrong: list[jumps.Piece]) -> None:
        """Try swaps on pieces that are known to be wrong, where a smaller gain is proof enough."""
        for piece, marker in wrong:
            squares, handles = self._fit(frame := (piece.start + piece.stop) // 2)
            swap, after = self._best_swap(frame, [marker], handles)
            if swap and self._is_better(squares[None], after[None], KNOWN_GAIN_RATIO):
                self._make(swap, KNOWN_GAIN_RATIO, frame)

    def misfit(self, piece: slice, marker: int) -> float:
        """Return a marker's distance from its handle. Another's fault is not laid on it."""
        distances = np.sqrt([self._fit(frame)[0] for frame in _spread(piece)])
        is_blamed = distances[:, marker] > distances.max(axis=1) / 2
        return float(np.median(distances[:, marker] * is_blamed))

    def _distances(self, samples: slice) -> Array:
        frames = self._samples[samples]
        misses = self._tracks.points[frames] - self._handles[samples]
        squares = np.einsum("fmi,fmi->fm", misses, misses)
        return np.sqrt(np.where(self._tracks.visible[frames], squares, 0.0))

    def _doubts(self, samples: slice) -> tuple[Array, Indices]:
        """Return the worst marker's distance, or 0 where nothing looks wrong, and that marker."""
        distances, frames = self._distances(samples), self._samples[samples]
        worst, rows = distances.argmax(axis=1), np.arange(len(frames))
        markers, handles = self._tracks.points[frames], self._handles[samples]
        lines = markers - markers[rows, worst, None], handles - handles[rows, worst, None]
        pairs = (0, 1), (0, 0), (1, 1)
        along, *squares = (np.einsum("fmi,fmi->fm", lines[a], lines[b]) for a, b in pairs)
        is_turned = along < MIN_PAIR_COSINE * np.sqrt(squares[0] * squares[1])
        levels = distances[rows, worst] / self._tracks.size
        is_odd = (is_turned & self._tracks.visible[frames]).any(axis=1) & (levels > MIN_GAIN / 2)
        return np.where(is_odd | (levels > FAR), levels, 0.0), worst

    def _examine(self, frame: int) -> bool:
        """Make the repair that best explains a frame, and say whether there was one."""
        tracks, size = self._tracks, self._tracks.size
        squares, handles = self._fit(frame)
        worst = np.argsort(-squares)[: min(SUSPECTS, np.count_nonzero(squares))].tolist()
        if tracks.visible[frame].sum() < 2 or not worst:
            return False
        without = {marker: self._fit(frame, without=marker)[0] for marker in worst}
        stray = min(without, key=lambda marker: without[marker].sum())
        swap, after = self._best_swap(frame, worst, handles)
        before = tracks.changes
        is_likelier = after.sum() < without[stray].sum() + (STRAY * size) ** 2 / 2
        if swap and is_likelier and self._is_better(squares[None], after[None], MIN_GAIN_RATIO):
            self._make(swap, MIN_GAIN_RATIO, frame)
        rest = without[stray][without[stray] > 0]
        if tracks.changes == before and tracks.visible[frame].sum() >= MIN_WITNESSES:
            bar = max((STRAY * size) ** 2, STRAY_RATIO**2 * rest.sum() / max(len(rest), 1))
            if squares.sum() - rest.sum() > bar:
                self._leave_out(frame, stray, np.sqrt(bar))
        return tracks.changes > before

    def _best_swap(
        self, frame: int, suspects: list[int], handles: Array
    ) -> tuple[_Swap | None, Array]:
        """Return the likely swap that fits a frame best, and the squared distances with it."""
        points, used = self._tracks.points[frame], self._tracks.used
        swaps: set[_Swap] = set()
        for marker in suspects:
            apart = np.where(used, np.linalg.norm(handles - points[marker], axis=1), np.inf)
            near = [*np.argsort(apart)[: NEIGHBOURS + 1].tolist(), *suspects]
            for other in {*near, self._mirrors.get(marker, marker)} - {marker}:
                if used[other]:
                    swaps.add(((min(marker, other),), (max(marker, other),)))
            # A segment may turn round to meet two swapped markers, and so miss its others.
            node = self._skeleton.handles[marker].node
            mates = [
                i
                for i in np.argsort(apart).tolist()
                if used[i] and self._skeleton.handles[i].node == node
            ]
            swaps.update(((a,), (b,)) for a, b in combinations(sorted(mates[:MAX_MATES]), 2))
        fits = ((swap, self._fit(frame, swap)[0]) for swap in sorted(swaps | self._limb_swaps))
        return min(fits, key=lambda fit: fit[1].sum(), default=(None, np.zeros(0)))

    @cached_property
    def _limb_swaps(self) -> set[_Swap]:
        """Return the swap of left and right for the whole body, and for all beyond each joint."""
        beyond = defaultdict(set)
        for pair in self._mirrors.items():
            node = self._skeleton.handles[pair[0]].node
            while node >= 0:
                beyond[node].add((min(pair), max(pair)))
                node = self._skeleton.nodes[node].parent
        limbs = map(sorted, beyond.values())
        return {(tuple(a for a, _ in pairs), tuple(b for _, b in pairs)) for pairs in limbs}

    @cached_property
    def _mirrors(self) -> dict[int, int]:
        used = np.flatnonzero(self._tracks.used).tolist()
        return mirror_pairs({i: self._skeleton.handles[i].name for i in used})

    def _is_better(self, before: Array, after: Array, ratio: float) -> bool:
        """Judge the squared distances of some frames, with and without a swap."""
        size, seen = self._tracks.size, after[after > 0]
        gain = np.median(before.sum(axis=1) - after.sum(axis=1))
        usual, typical = (seen.mean(), np.median(seen)) if len(seen) else (0.0, 0.0)
        is_clear = gain > max((MIN_GAIN * size) ** 2, ratio * usual)
        most = MAX_TYPICAL * size * (2 if gain > np.median(after.sum(axis=1)) else 1)
        return bool(is_clear and typical < most**2)

    def _make(self, swap: _Swap, ratio: float, frame: int) -> None:
        """Make a swap around a frame, as far as it is better, if by `ratio` anywhere."""
        reach, count = FIRST_REACH, len(self._tracks.times)
        while True:  # The window doubles, so that the work is in proportion to the swap's length.
            window = slice(max(frame - reach, 0), min(frame + reach, count))
            stretches = self._stretches(swap, window)
            at = sum(piece.stop <= frame for piece in stretches)
            (early, is_open), (late, runs_on) = (
                self._better(swap, ratio, side) for side in (stretches[:at][::-1], stretches[at:])
            )
            if not ((is_open and window.start > 0) or (runs_on and window.stop < count)):
                break
            reach *= 2
        if any(is_sure for _, is_sure in early + late):
            for piece, _ in early + late:
                self._tracks.relabel(piece, swap[0] + swap[1], swap[1] + swap[0])
                self._refresh(piece)

    def _stretches(self, swap: _Swap, window: slice) -> list[slice]:
        """Cut a window wherever the labels of a swap could have changed."""
        tracks, (first, second) = self._tracks, map(list, swap)
        points, visible = tracks.points[window], tracks.visible[window, first + second]
        apart = np.linalg.norm(points[:, first] - points[:, second], axis=2)
        apart = np.pad(np.nan_to_num(apart, nan=np.inf).min(axis=1), 1, constant_values=np.inf)
        cuts = apart[1:-1] < np.minimum(np.minimum(apart[:-2], apart[2:]), TOUCHING * tracks.size)
        cuts |= self._rough[window, first + second].any(axis=1)
        cuts[1:] |= np.diff(visible, axis=0).any(axis=1)
        parts = jumps.pieces(np.asarray(visible.any(axis=1)), cuts)
        return [slice(window.start + part.start, window.start + part.stop) for part in parts]

    def _better(
        self, swap: _Swap, ratio: float, stretches: list[slice]
    ) -> tuple[list[tuple[slice, bool]], bool]:
        """Return the first stretches that a swap makes better, and whether more may follow."""
        better, misses = [], 0
        for piece in stretches:
            before, after = (
                np.array([self._fit(frame, each)[0] for frame in _spread(piece)])
                for each in (None, swap)
            )
            if after.sum() < before.sum() and self._is_better(before, after, 1.0):
                better.append((piece, self._is_better(before, after, ratio)))
                misses = 0
            elif (misses := misses + min(piece.stop - piece.start, PATIENCE)) >= PATIENCE:
                return better, False
        return better, True

    def _leave_out(self, frame: int, marker: int, bar: float) -> None:
        """Leave a marker out around a frame, for as long as it is half as far off as `bar`."""
        tracks, problem = self._tracks, self._free
        ends = []
        for frames in (range(frame, -1, -1), range(frame, len(tracks.times))):
            end, state = frame, self._best_state(problem, frame, self._targets(frame, None, marker))
            for each in frames:
                state = problem.descend(state, self._targets(each, None, marker), COARSE).state
                handle = problem.space.model.chain.handle_tracks(state[None])[0, marker]
                if not np.linalg.norm(handle - tracks.points[each, marker]) > bar / 2:  # Or a gap.
                    break
                end = each
            ends.append(end)
        tracks.leave_out(piece := slice(ends[0], ends[1] + 1), marker)
        self._refresh(piece)

    def _refresh(self, piece: slice) -> None:
        for sample in range(*np.searchsorted(self._samples, [piece.start, piece.stop])):
            self._handles[sample] = self._fit(int(self._samples[sample]))[1]

    @cached_property
    def _free(self) -> Problem:
        """The problem of the labels as they are, whose misfit must not come from a joint's limit.

        Every marker counts alike, since one of great weight would hide its own fault.
        """
        return Problem(self._skeleton, Settings(limits=False))

    @cached_property
    def _limited(self) -> Problem:
        """The problem of a swap, which must not fit by an impossible posture."""
        return Problem(self._skeleton, Settings())

    def _targets(self, frame: int, swap: _Swap | None, without: int | None) -> Array:
        points = np.where(self._tracks.visible[frame, :, None], self._tracks.points[frame], np.nan)
        if swap:
            points[[*swap[0], *swap[1]]] = points[[*swap[1], *swap[0]]]
        if without is not None:
            points[without] = np.nan
        return points

    def _best_state(self, problem: Problem, frame: int, points: Array) -> Array:
        """Descend from the solved pose and from straight limbs, as a swap may have twisted them."""
        floating = problem.space.model.chain.floating
        solved = problem.space.to_state(self._poses[frame])
        straight = np.where(floating, solved, problem.space.to_state(self._skeleton.initial_pose))
        if floating.any():  # By way of a quarter turn, since the body may face backward.
            up, middle = vertical(self._skeleton.up), np.nanmean(points, axis=0)
            turned = middle + np.cross(up, points - middle) + np.outer((points - middle) @ up, up)
            for goal in (turned, points):
                straight = problem.descend(straight, goal, COARSE, moving=floating).state
        minima = (problem.descend(start, points, COARSE) for start in (solved, straight))
        return min(minima, key=lambda minimum: minimum.cost).state

    def _fit(
        self, frame: int, swap: _Swap | None = None, without: int | None = None
    ) -> tuple[Array, Array]:
        """Return each marker's squared distance, or 0, and the handles' positions."""
        points = self._targets(frame, swap, without)
        problem = self._limited if swap else self._free
        state = self._best_state(problem, frame, points)
        handles = problem.space.model.chain.handle_tracks(state[None])[0]
        return np.nan_to_num(np.square(handles - points).sum(axis=1)), handles


def mirror_pairs(names: Mapping[int, str]) -> dict[int, int]:
    """Return the one on the other side, for each name that has a left or right in it."""
    places = {name.casefold(): i for i, name in names.items()}
    mirrors: dict[int, int] = {}
    for name, i in places.items():
        for side in re.finditer("left|right|l|r", name[:100]):
            other = places.get(name[: side.start()] + _SIDES[side[0]] + name[side.end() :])
            if other is not None and i not in mirrors and other not in mirrors:
                mirrors |= {i: other, other: i}
    return mirrors


def _spread(piece: slice) -> list[int]:
    shares = (np.arange(JUDGED_FRAMES) + 0.5) / JUDGED_FRAMES
    return sorted({piece.start + int(share * (piece.stop - piece.start)) for share in shares})
