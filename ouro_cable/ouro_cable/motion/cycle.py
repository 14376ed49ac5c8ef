"""A cycle is a known motion of named frames and signals, on which cables never push back."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from ouro_cable.lines import bracket
from ouro_cable.motion.sampling import Jump, find_jumps, is_sampled, smooth_curve
from ouro_cable.settings import is_flat
from ouro_common.arrays import Array, Indices
from ouro_common.errors import SettingError, unknown
from ouro_common.poses import angle_between, blend
from ouro_common.rotations import same_side
from ouro_common.schema import Name, array, parse

PosePath = Callable[[Array], Array]
_SWITCHES = {"on": 1, "yes": 1, "true": 1, "off": 0, "no": 0, "false": 0}
_MAX_SPIN = 15.0  # A frame that turns at more rad/s may have jumped.
_Times = Annotated[Array, array((-1,), "a list of seconds")]
_Poses = Annotated[Array, array((-1, -1), "rows of x, y, z or x, y, z, qx, qy, qz, qw")]
_Pairs = Annotated[Array, array((-1, 2), "a list of [time, value] pairs, or a value for each time")]
_Values = Annotated[Array, array((-1,), "a list of numbers")]


@dataclass(frozen=True, eq=False)
class SampledPoses:
    """It joins dense samples by a smooth path, up to any jump, and sparse ones by lines."""

    times: Array
    poses: Array
    smooth: bool = True

    def __call__(self, times: Array) -> Array:
        if len(self.times) == 1:
            return self.poses.repeat(len(times), axis=0)
        if not self._curves:
            before, after, share = bracket(self.times, times)
            return blend(self.poses[before], self.poses[after], share)
        poses = np.column_stack([curve(times) for curve in self._curves])
        poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
        return poses

    @cached_property
    def jumps(self) -> Indices:
        """Return the samples after which it jumps."""
        moves = np.linalg.norm(np.diff(self.poses[:, :3], axis=0), axis=1)
        turns = angle_between(self.poses[:-1], self.poses[1:])
        return np.flatnonzero(
            find_jumps(self.times, moves) | find_jumps(self.times, turns, _MAX_SPIN)
        )

    def first_jump(self, what: str) -> Jump | None:
        if len(self.jumps) == 0 or not is_sampled(self.times):
            return None
        time_s, later_s = self.times[self.jumps[0] :][:2]
        start, end = self.poses[self.jumps[0] :][:2]
        metres, degrees = math.dist(start[:3], end[:3]), np.degrees(angle_between(start, end))
        size = f"{metres:.3g} m and {degrees:.0f}° in {1000 * (later_s - time_s):.3g} ms"
        return Jump(float(time_s), f"{what} jumps by {size}")

    @cached_property
    def _curves(self) -> list[PosePath]:
        rows = slice(self.jumps[0] + 1 if len(self.jumps) else None)
        if not (self.smooth and is_sampled(self.times[rows])):
            return []
        turns = same_side(self.poses[rows, 3:], self.poses[0, 3:])
        return [
            smooth_curve(self.times[rows], each) for each in (*self.poses[rows, :3].T, *turns.T)
        ]


class Cycle:
    """A cycle gives the poses of named frames, and the states of named signals, over time.

    Args:
        times: Rising, in seconds. The cycle's clock starts at the first.
        frames: By name, a row of x, y, z in metres and qx, qy, qz, qw (or just x, y, z) for every
            time, or one row if the frame stands still. Samples that are under 0.1 s apart are
            joined by a smooth curve, which leaves out their noise; others by straight lines.
        signals: By name, a value for every time, or a list of (time, value) pairs. A signal is on
            from a value above one half until the next that is not.
        smooth: False joins all samples by straight lines, and takes any jump as meant.
    """

    def __init__(
        self,
        times: ArrayLike,
        frames: Mapping[str, ArrayLike] | None = None,
        signals: Mapping[str, Any] | None = None,
        *,
        smooth: bool = True,
    ) -> None:
        clock = parse(_Times, times, "cycle.times")
        if len(clock) == 0 or np.any(np.diff(clock) <= 0):
            raise SettingError(
                "cycle.times", "must hold one time or more, each later than the last"
            )
        self.duration_s = float(clock[-1] - clock[0])
        sampled = {
            name: _read_samples(clock, poses, f"cycle.frames.{name}", smooth)
            for name, poses in parse(dict[Name, Any], frames or {}, "cycle.frames").items()
        }
        self._motions: dict[str, PosePath] = dict(sampled)
        self._jumps = {n: each.first_jump(repr(n)) for n, each in sampled.items() if smooth}
        self._edges = {
            name: _read_edges(clock, values, f"cycle.signals.{name}")
            for name, values in parse(dict[Name, Any], signals or {}, "cycle.signals").items()
        }

    @property
    def frames(self) -> tuple[str, ...]:
        """Return the names of the frames."""
        return tuple(self._motions)

    @property
    def signals(self) -> tuple[str, ...]:
        """Return the names of the signals."""
        return tuple(self._edges)

    def poses(self, frame: str, times: ArrayLike) -> Array:
        """Return a frame's pose at each time. Past its last sample, a frame stands still.

        Args:
            frame: Its name.
            times: In seconds, of any shape. The result adds an axis of x, y, z, qx, qy, qz, qw.
        """
        if frame not in self._motions:
            raise unknown("frame", frame, self.frames, "cycle")
        asked = np.asarray(times, dtype=float)
        return self._motions[frame](asked.reshape(-1)).reshape(*asked.shape, 7)

    def edges(self, signal: str) -> list[tuple[float, bool]]:
        """Return each time that a signal changes, and what to. Before the first, it is off.

        Args:
            signal: Its name.
        """
        if signal not in self._edges:
            raise unknown("signal", signal, self.signals, "cycle")
        return list(self._edges[signal])


def cycle_of_motions(
    motions: Mapping[str, PosePath],
    signals: Any,
    duration_s: float,
    jumps: Mapping[str, Jump | None],
) -> Cycle:
    """Return a cycle whose frames follow functions of time, with (time, value) signals."""
    cycle = Cycle([0.0], signals=signals)
    last_edge = max((time for name in cycle.signals for time, _ in cycle.edges(name)), default=0.0)
    cycle.duration_s = max(duration_s, last_edge)
    cycle._motions, cycle._jumps = dict(motions), dict(jumps)
    return cycle


def check_no_jump(cycle: Cycle, frames: Iterable[str | None], duration_s: float, key: str) -> None:
    """Refuse to sweep a cable through a move that no robot makes."""
    jump = min(filter(None, (cycle._jumps.get(frame or "") for frame in frames)), default=None)
    if jump and jump.time_s < duration_s:
        raise SettingError(
            key,
            f"at {jump.time_s:.3f} s, {jump.reason}, which is faster than any robot. Mend the "
            "motion, or replay only the part before it, or after it",
        )


def _read_samples(clock: Array, value: ArrayLike, key: str, smooth: bool) -> SampledPoses:
    form = f"one row or {len(clock)} (one a time), each x, y, z or x, y, z, qx, qy, qz, qw"
    rows = parse(_Poses, [value] if is_flat(value) else value, key)
    if len(rows) not in (1, len(clock)) or rows.shape[1] not in (3, 7):
        raise SettingError(key, f"must be {form}, not {rows.shape[0]} rows of {rows.shape[1]}")
    if rows.shape[1] == 3:
        rows = np.c_[rows, np.zeros((len(rows), 3)), np.ones(len(rows))]
    sizes = np.linalg.norm(rows[:, 3:], axis=1, keepdims=True)
    if sizes.min() < 1e-6:
        raise SettingError(
            key, f"row {sizes.argmin()} has a zero quaternion; no rotation is 0 0 0 1"
        )
    rows[:, 3:] /= sizes
    return SampledPoses(clock[: len(rows)] - clock[0], rows, smooth)


def _with_switches_read(value: Any, depth: int = 2) -> Any:
    """Turn words such as `on` and `no` into numbers, since YAML 1.2 leaves them as text."""
    if depth and isinstance(value, list | tuple):
        return [_with_switches_read(each, depth - 1) for each in value]
    return _SWITCHES.get(value.lower(), value) if isinstance(value, str) else value


def _read_edges(clock: Array, value: Any, key: str) -> list[tuple[float, bool]]:
    if isinstance(value, Sequence | np.ndarray) and len(value) == 0:
        return []
    value = _with_switches_read(value)
    times, values = (
        (clock, parse(_Values, value, key)) if is_flat(value) else parse(_Pairs, value, key).T
    )
    if len(values) != len(times):
        raise SettingError(key, f"has {len(values)} values for the cycle's {len(times)} times")
    if np.any(np.diff(times) < 0):
        raise SettingError(key, "its times must not go back")
    on = values > 0.5
    changes = on != np.r_[False, on[:-1]]
    edge_times = np.maximum(times[changes] - clock[0], 0.0)
    return list(zip(edge_times.tolist(), on[changes].tolist(), strict=True))
