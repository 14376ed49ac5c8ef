"""The poses of a solved trial, and how well they fit."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.errors import OuroError
from ouro_ik.model.markers import Markers, Repair, to_model_axes
from ouro_ik.model.skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Solution:
    """A solved trial. Errors are plain distances in metres: no weight or objective enters them.

    Attributes:
        skeleton: The body that was solved.
        poses: (frames, dofs), in radians and metres.
        targets: The markers, (frames, handles, 3), in metres in the skeleton's axes, or NaN.
        rate: Frames a second.
        first_frame: The number that the first frame has in the marker file.
        up: The marker file's vertical axis.
        solve_seconds: How long the frames took, without loading the solver.
        notes: What was assumed, left out or looks wrong.
        marker_times: The markers' own times in seconds, which `times` gives.
        matched: The handles, by index, for which the trial has a marker. By default, all.
        unseen: (frames, dofs), true where the markers say nothing of a value.
        barely_seen: (frames, dofs), true where it would follow their noise, and so was steadied.
        deviations: (frames, dofs), each value's standard deviation, in radians and metres. It comes
            from the markers that were seen and their residuals. Skin motion and a wrong model are
            not in it.
        filled: (frames, handles), true where a target was filled in, and not measured.
        repairs: The swaps and jumps that were mended. `targets` are the mended markers.
    """

    skeleton: Skeleton
    poses: Array = field(repr=False)
    targets: Array = field(repr=False)
    rate: float
    first_frame: int
    up: str
    solve_seconds: float
    notes: tuple[str, ...]
    marker_times: Array | None = field(default=None, repr=False)
    matched: tuple[int, ...] | None = field(default=None, repr=False)
    unseen: Flags | None = field(default=None, repr=False)
    barely_seen: Flags | None = field(default=None, repr=False)
    deviations: Array | None = field(default=None, repr=False)
    filled: Flags | None = field(default=None, repr=False)
    repairs: tuple[Repair, ...] = field(default=(), repr=False)

    @property
    def times(self) -> Array:
        """Each frame's time, in seconds, on the trial's own clock."""
        if self.marker_times is not None and len(self.marker_times) == len(self.poses):
            return self.marker_times
        return np.arange(len(self.poses)) / self.rate

    @cached_property
    def positions(self) -> Array:
        """The handles' positions, (frames, handles, 3)."""
        return self.skeleton.handle_positions(self.poses)

    @cached_property
    def distances(self) -> Array:
        """The distance from each handle to its marker, (frames, handles), or NaN in a gap."""
        return np.asarray(np.linalg.norm(self.positions - self.targets, axis=2))

    @property
    def missing(self) -> int:
        """The number of samples that are missing from the markers that the trial has."""
        is_absent = np.isnan(self.targets[..., 0])
        gaps = (is_absent if self.filled is None else is_absent | self.filled).sum(axis=0)
        return int((gaps if self.matched is None else gaps[list(self.matched)]).sum())

    @property
    def sse(self) -> Array:
        """Each frame's sum of squared distances, in m²."""
        return np.asarray(np.nansum(self.distances**2, axis=1))

    @property
    def rms(self) -> Array:
        """Each frame's RMS distance over its visible markers; NaN where there are none."""
        return self._rms_along(axis=1)

    @property
    def rms_by_handle(self) -> Array:
        """Each handle's RMS distance over the frames; NaN if its marker is never seen."""
        return self._rms_along(axis=0)

    @property
    def rms_mean(self) -> float:
        """The mean of `rms`."""
        return float(np.nanmean(self.rms))

    @property
    def rms_max(self) -> float:
        """The worst of `rms`."""
        return float(np.nanmax(self.rms))

    def coordinate_deviations(self) -> dict[str, Array]:
        """Return `deviations` for each of the skeleton's `coordinates`, also the coupled ones."""
        if self.deviations is None:
            raise OuroError("This solution has no error bars; only `solve` finds them.")
        less, here, more = (
            self.skeleton.coordinate_values(self.poses + side * self.deviations)
            for side in (-1, 0, 1)
        )
        return {n: np.hypot(less[n] - at, more[n] - at) / np.sqrt(2) for n, at in here.items()}

    def fitted_markers(self) -> Markers:
        """Return the handles as a trial without gaps, in the axes of the solved markers."""
        positions = self.positions @ to_model_axes(self.up, self.skeleton.up)
        return Markers(
            positions, self.skeleton.handle_names, self.rate, self.first_frame, times=self.times
        )

    def _rms_along(self, axis: int) -> Array:
        counts = np.sum(~np.isnan(self.distances), axis=axis)
        squares = np.nansum(self.distances**2, axis=axis)
        return np.asarray(np.sqrt(squares / np.where(counts > 0, counts, np.nan)))
