"""A trial: where each marker was in each frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ouro_common import rotations
from ouro_common.arrays import Array, Flags
from ouro_common.errors import OuroError
from ouro_common.wording import shown

MAX_COORDINATE = 1e9  # m; anything beyond is a vendor's code for "missing", or damage

_METRES_PER_UNIT = {
    ("mm", "millimeter"): 0.001,
    ("cm", "centimeter"): 0.01,
    ("dm",): 0.1,
    ("m", "meter"): 1.0,
    ("in", "inch", "inches"): 0.0254,
    ("ft", "foot", "feet"): 0.3048,
}


class Repair(NamedTuple):
    """A stretch of one marker that was wrong in the file.

    Attributes:
        marker: Its name.
        start: The time of the first wrong sample, in seconds on the trial's clock.
        end: The time of the last.
        found_as: The label under which the file has it, or None if it jumped and was left out.
    """

    marker: str
    start: float
    end: float
    found_as: str | None


class _Stamps(NamedTuple):
    """A file's own times. `dataclasses.replace` keeps them, unless it changes their frames."""

    times: Array
    frames: tuple[int, float, int]  # how many, their rate, and the first one's number


@dataclass(frozen=True, init=False, eq=False)
class Markers:
    """A trial's marker tracks in metres, in the axes of the file that they came from.

    Args:
        positions: (frames, markers, 3), in metres, with NaN for a missing sample.
        labels: One for each marker; "" for a marker that has none.
        rate: Frames a second.
        first_frame: The number that the first frame has in its file.
        notes: What a reader had to assume.
        times: Each frame's time in seconds, rising. Without it, frame number 1 is at 0 s.
        measured: If `positions` are filled or filtered, the samples from before that. Error bars
            then count no filled sample as seen, and include what the filter took off the motion.
        repairs: What `clean` has mended.
    """

    positions: Array = field(repr=False)
    labels: tuple[str, ...]
    rate: float
    first_frame: int
    notes: tuple[str, ...]
    measured: Array | None = field(default=None, repr=False)
    repairs: tuple[Repair, ...] = field(default=(), repr=False)
    _stamps: _Stamps | None = field(default=None, repr=False)

    def __init__(
        self,
        positions: ArrayLike,
        labels: Sequence[str] = (),
        rate: float = 100.0,
        first_frame: int = 1,
        notes: Sequence[str] = (),
        *,
        times: ArrayLike | None = None,
        measured: ArrayLike | None = None,
        repairs: Sequence[Repair] = (),
        _stamps: _Stamps | None = None,
    ) -> None:
        tracks = np.array(positions, dtype=float, order="C")
        if tracks.ndim != 3 or tracks.shape[2] != 3 or tracks.size == 0:
            raise OuroError(
                f"Marker positions have shape (frames, markers, 3), not {tracks.shape}."
            )
        if len(labels) not in (0, tracks.shape[1]):
            raise OuroError(f"There are {len(labels)} labels for {tracks.shape[1]} markers.")
        if not 0 < rate < np.inf:
            raise OuroError(f"The frame rate must be positive, not {rate}.")
        if measured is not None and np.shape(measured) != tracks.shape:
            raise OuroError(f"`measured` has shape {np.shape(measured)}, not {tracks.shape}.")
        frames = len(tracks), float(rate), first_frame
        if times is not None:
            _stamps = _Stamps(_checked_times(times, len(tracks)), frames)
        tracks[~((tracks < MAX_COORDINATE) & (tracks > -MAX_COORDINATE)).all(axis=2)] = np.nan
        vars(self).update(  # The class is frozen.
            positions=tracks,
            labels=tuple(labels) or ("",) * tracks.shape[1],
            rate=float(rate),
            first_frame=first_frame,
            notes=tuple(notes),
            measured=None if measured is None else Markers(measured).positions,
            repairs=tuple(repairs),
            _stamps=_stamps if _stamps and _stamps.frames == frames else None,
        )

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, frames: slice) -> "Markers":
        """Return some of the frames: `markers[:100]`, or every fourth with `markers[::4]`."""
        chosen = range(len(self))[frames]
        if not isinstance(chosen, range) or not chosen or chosen.step < 0:
            raise OuroError(f"Choose a forward range of frames within 0:{len(self)}.")
        rate, first_frame = self.rate / chosen.step, self.first_frame + chosen.start
        return Markers(
            self.positions[frames],
            self.labels,
            rate,
            first_frame,
            self.notes,
            times=self.times[frames],
            measured=None if self.measured is None else self.measured[frames],
            repairs=self.repairs,
        )

    @property
    def times(self) -> Array:
        """Each frame's time in seconds, on the trial's own clock."""
        if self._stamps:
            return self._stamps.times
        return (max(self.first_frame - 1, 0) + np.arange(len(self))) / self.rate

    @property
    def visible(self) -> Flags:
        """The samples that are there, as flags of shape (frames, markers)."""
        return np.asarray(~np.isnan(self.positions[..., 0]))

    @property
    def missing(self) -> int:
        """The number of samples that are missing."""
        return int(np.count_nonzero(~self.visible))

    @property
    def centroid(self) -> Array | None:
        """The mean of all visible samples in metres, if there are any."""
        visible = self.visible[..., None]
        return self.positions.mean(axis=(0, 1), where=visible) if visible.any() else None


def _checked_times(times: ArrayLike, frames: int) -> Array:
    checked = np.array(times, dtype=float)
    if checked.shape != (frames,):
        raise OuroError(f"There are {frames} frames, but the times have shape {checked.shape}.")
    if not (np.isfinite(checked).all() and (np.diff(checked) > 0).all()):
        raise OuroError("The times must rise from each frame to the next.")
    checked.flags.writeable = False
    return checked


def metres_per(unit: str) -> float:
    key = unit.strip().lower().replace("metre", "meter")
    for spellings, factor in _METRES_PER_UNIT.items():
        if key != "ms" and (key in spellings or key.removesuffix("s") in spellings):
            return factor
    raise OuroError(f"'{shown(unit)}' is no unit of length; set units to mm, cm, m, in or ft.")


class UnstatedAxis(str):
    """The default vertical of a marker file. A model that has its own vertical overrules it."""


UNSTATED_UP = UnstatedAxis("z")


def file_up(up: str, model_up: str | None) -> str:
    """Return the axis that is taken as a marker file's vertical."""
    return model_up if model_up and isinstance(up, UnstatedAxis) else up


@lru_cache(maxsize=64, typed=True)  # An unstated z is not the z that a user gives.
def to_model_axes(up: str, model_up: str | None = None) -> Array:
    """Return the rotation from a file's axes, with `up` up, to a skeleton's, with `model_up` up.

    It is the shortest turn, as in OpenSim. For a `.skel`, positive axes are cycled instead: a z-up
    file's (X, Y, Z) become the skeleton's (z, x, y).
    """
    letter = up.lower().lstrip("+-")
    if letter not in ("x", "y", "z") or len(up) > 2:
        raise OuroError(f"The up axis is one of x, y, z, -x, -y and -z, not {up!r}.")
    cycle = np.roll(np.eye(3), 1 - "xyz".index(letter), axis=0)
    if up.startswith("-"):
        cycle[1:] *= -1
    axes = cycle
    if model_up is not None:
        theirs, ours = vertical(file_up(up, model_up)), vertical(model_up)
        turn = np.append(np.cross(theirs, ours), 1 + theirs @ ours)
        axes = rotations.matrix(turn if turn.any() else np.append(cycle[0], 0.0)).round()
    axes.flags.writeable = False
    return axes


def vertical(model_up: str | None) -> Array:
    """Return the unit vector that is up for a skeleton."""
    return np.asarray(to_model_axes(model_up or "y")[1])
