"""Play a cycle again and again until the cable repeats itself, since twist and slip build up."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ouro_cable.motion.cycle import Cycle
from ouro_cable.results.track import Track
from ouro_cable.scene.cable import Cable
from ouro_cable.solver.cable_solver import CableSolver
from ouro_cable.solver.kernels.records import PER_SPAN, TWIST
from ouro_cable.solver.rod import frames_of, shared_poses
from ouro_common import poses, rotations
from ouro_common.arrays import Array
from ouro_common.errors import SettingError
from ouro_common.messages import warn

MAX_CYCLES = 8
_SEAM_M = 0.005  # A logged cycle may end this far from where it began.
_SEAM_RAD = 0.02
_SEAM_JERK = 1.5  # Speed may change this many times as abruptly there as anywhere else.
_SAMPLE_HZ = 60
_MAX_SAMPLES = 100_000
_WOUND_RAD = 1.5 * np.pi  # A frame that has turned so far in all has not come back.
_SAME_SHAPE = 5e-4  # Two shapes are the same within this share of the cable's length.
_SAME_RAD = 0.01
_SAME_SLIDE_M = 0.001
_STILL_S = 0.1  # A cable is still if its shape stays the same for so long.
_RECORD = 1.01  # A pass sets a record if a reading is this many times that of all before.
_QUIET_CYCLES = 2  # A cable that only wanders is left after so many passes without a record.

# It plays one pass. It may ask the function now and then whether to give up, and then returns None.
Player = Callable[[Callable[[], bool] | None], list[Track] | None]


class Passes(NamedTuple):
    tracks: list[Track]
    is_steady: bool = True  # If not, the cable was still changing in the last of them.


def cycles_for(cables: list[Cable], cycle: Cycle, duration_s: float, repeat: bool | None) -> int:
    """Return the most passes to play. Unless told, that is one if the motion does not close."""
    frames = list(dict.fromkeys(frame for cable in cables for frame in frames_of(cable)))
    count = min(round(_SAMPLE_HZ * duration_s) + 3, _MAX_SAMPLES)
    if repeat is False or duration_s == 0 or len(frames) == 1:
        return 1
    times = np.linspace(0, duration_s, count)
    path = shared_poses(cycle, frames, times)
    is_open = np.linalg.norm(path[-1, :, :3] - path[0, :, :3], axis=1) > _SEAM_M
    is_open |= poses.angle_between(path[0], path[-1]) > _SEAM_RAD
    switches = {
        holder.signal: sum(0 < time_s <= duration_s for time_s, _ in cycle.edges(holder.signal))
        for cable in cables
        for holder in cable.holders
        if holder.signal
    }
    if repeat:
        strays = [str(frames[index]) for index in np.flatnonzero(is_open)]
        for name in strays + [signal for signal, edges in switches.items() if edges % 2]:
            reason = f"{name} does not end the cycle as it began it; close the motion, or say false"
            raise SettingError("repeat", reason)
        return MAX_CYCLES
    turns = rotations.multiply(rotations.conjugate(path[:-1, :, 3:]), path[1:, :, 3:])
    spins = 2 * turns[..., :3] * np.sign(turns[..., 3:])
    moves = np.concatenate([np.diff(path[..., :3], axis=0), spins], axis=-1)
    jerks = np.abs(moves - np.roll(moves, 1, axis=0)).max(axis=(1, 2))
    is_abrupt = jerks[0] > _SEAM_JERK * jerks[1:].max() + 0.05 * np.abs(moves).max()
    if is_open.any() or any(switches.values()) or is_abrupt or np.abs(moves).max() < 1e-9:
        return 1
    for index in np.flatnonzero(np.linalg.norm(spins.sum(axis=0), axis=1) > _WOUND_RAD):
        warn(
            f"{frames[index]} ends whole turns from where it began, so the cycle is played once. "
            "Give repeat: true if it goes on turning, or repeat: false."
        )
        return 1
    return MAX_CYCLES


def repeat(solvers: Sequence[CableSolver], play: Player, cycles: int) -> list[Passes]:
    """Return the passes of each of some cables that are solved together."""
    history, played = _History(solvers), []
    while tracks := play(history.has_rejoined if cycles > 1 else None):
        played.append(tracks)
        if cycles == 1 or any(track.warnings for track in tracks) or history.ends_steady():
            break
        if len(played) == cycles:
            return [Passes(list(each), False) for each in zip(*played, strict=True)]
        for solver in solvers:
            solver.rewind()
    return [Passes(list(each)) for each in zip(*played, strict=True)]


class _History:
    """It compares each pass with the one before. Shapes are in units of what counts as the same."""

    def __init__(self, solvers: Sequence[CableSolver]) -> None:
        self._solvers = solvers
        self._earlier: list[tuple[Array, Array]] = []
        self._marks: list[tuple[Array, Array]] = []  # Each is a shape, and the slides until then.
        self._records: Array | float = -np.inf
        self._drift: Array | None = None
        self._matches = self._quiet = 0

    def has_rejoined(self) -> bool:
        """Note the present, and say whether this pass has nothing more to show than the last."""
        shape, slides = mark = self._mark()
        self._marks.append(mark)
        if len(self._marks) > len(self._earlier):
            return False
        old_shape, old_slides = self._earlier[len(self._marks) - 1]
        is_same = np.abs(shape - old_shape).max() < 1 and not self._sets_a_record()
        is_same &= (slides <= _RECORD * old_slides + _SAME_SLIDE_M).all()
        self._matches = self._matches + 1 if is_same else 0
        return self._matches > 1  # A cable that matches twice has the same speed, too.

    def ends_steady(self) -> bool:
        """Note the end of a pass, and say whether more passes would show nothing new."""
        drift, last = self._mark()[0] - self._marks[0][0], self._drift
        is_still = all(
            _STILL_S * np.abs(each.rod.points["velocity"]).max() < _SAME_SHAPE * each.cable.length_m
            for each in self._solvers
        )
        self._quiet = 0 if self._sets_a_record() else self._quiet + 1
        self._records = np.maximum(self._records, self._gauges("greatest"))
        self._earlier, self._marks, self._drift, self._matches = self._marks, [], drift, 0
        if np.abs(drift).max() < 1:
            return is_still or last is not None
        creeps = last is None or drift @ last > 0.5 * (last @ last)
        return self._quiet >= _QUIET_CYCLES and not creeps

    def _mark(self) -> tuple[Array, Array]:
        shapes, slides = [], []
        for solver in self._solvers:
            builder = solver.builder
            places = builder.log.nodes["x"][builder.capture(solver.rod, solver.time_s)]
            twists = builder.log.gauges["value"][TWIST : PER_SPAN * len(builder.spans) : PER_SPAN]
            shapes += [places.ravel() / (_SAME_SHAPE * solver.cable.length_m), twists / _SAME_RAD]
            slides.append(builder.log.rubs["slid"].ravel())
        return np.concatenate(shapes), np.concatenate(slides)

    def _gauges(self, field: str) -> Array:
        return np.concatenate([solver.builder.log.gauges[field] for solver in self._solvers])

    def _sets_a_record(self) -> bool:
        bar = _RECORD * self._records + self._gauges("noise")
        return bool((self._gauges("greatest") > bar).any())
