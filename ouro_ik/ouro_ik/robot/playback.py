"""A marker file on Ouro's own handles."""

from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_common.wording import counted
from ouro_description import body
from ouro_ik.formats.marker_files import load_markers
from ouro_ik.model.markers import to_model_axes
from ouro_ik.robot.skeletons import free_skeleton
from ouro_ik.solving.matching import Matching, match
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.trial import solve

STRAIGHTNESS = 1e-6  # settles the joints that sparse markers leave open


class Playback:
    """Markers along the body give its shape. A lone `head` marker is a moving target instead."""

    def __init__(self, path: Path) -> None:
        skeleton, markers = free_skeleton(), load_markers(path)
        targets = match(skeleton, markers, Matching()).positions
        self.notes: tuple[str, ...] = markers.notes
        self._rate, self._frames = markers.rate, len(markers)
        self.summary = f"{path.name}: {counted(len(markers), 'frame')} at {markers.rate:g} Hz"
        self._path = targets[:, -1] @ to_model_axes("z")
        self.shapes: Array | None = None
        if not np.isnan(targets[:, :-1]).all():
            solution = solve(skeleton, markers, Settings(rest=STRAIGHTNESS))
            self.notes = solution.notes
            self.shapes = solution.poses[:, -body.JOINT_COUNT :]
            self.summary += f", which the body fits to {1000 * solution.rms_mean:.1f} mm"

    def shape_at(self, time: float) -> Array | None:
        return None if self.shapes is None else self._between(self.shapes, time)

    def target_at(self, time: float) -> Array | None:
        """In `odom`; None in a gap."""
        point = self._between(self._path, time)
        return None if np.isnan(point).any() else point

    def _between(self, track: Array, time: float) -> Array:
        """The last frame is held."""
        frame, share = divmod(min(max(time, 0.0) * self._rate, self._frames - 1), 1)
        before, after = track[int(frame)], track[int(frame) + (share > 0)]
        return np.asarray(before + share * (after - before))
