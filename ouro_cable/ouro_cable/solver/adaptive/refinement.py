"""Where an adaptive cable needs closer joints: where it bends fast, and where it meets an edge."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from ouro_cable.scene.layout import Layout
from ouro_cable.solver.kernels.records import Rod
from ouro_common.arrays import Indices

# A joint may gain this much within this time, on behalf of its locked neighbours.
_MOST_BEND_RAD, _HORIZON_S = 0.02, 0.05
_AHEAD = 16  # Nodes. A bend travels, so this many on each side are refined with it.
_GENTLE_RADII = 4000  # A bend of this radius harms no cable, so gaining it calls for no joints.
_TOO_LONG = 1.5  # A stretch's length, over the spacing that its nodes can bear.
_WIDEST = 1e9
LEAST_ROOM = _AHEAD  # With fewer joints to spend, not even one bend could be refined.
_DOUBLING_S = 0.1  # How quickly the spacing may widen again.
_HEALING = 0.5  # The share of a joint's stale kink that goes at each look.


class Refinement:
    """Keeps the widest spacing of joints that each node can bear, counted in nodes."""

    def __init__(self, layout: Layout, radius_m: float, least_rate: float) -> None:
        """Curvature that changes slower than `least_rate`, in rad/(m·s), is left alone."""
        self._least_rate = max(least_rate, 1 / (_GENTLE_RADII * radius_m * _HORIZON_S))
        self.is_busy = False
        self._segment_m = float(np.median(layout.lengths))
        self._spacing = np.full(len(layout.laid), _WIDEST)
        self._coarsening = 1.0  # What the spacings were multiplied by, to fit the room.

    def look(self, rod: Rod, active: Indices, elapsed_s: float) -> bool:
        """Note the last step, and say whether some stretch is now much too long."""
        joints = rod.joints
        change = joints["strain"][:, 1:] - joints["start_strain"][:, 1:]
        rates = np.hypot(*change.T) / (joints["bend_length"] * rod.setup["duration"][0])
        contacts = rod.contacts[: rod.setup["contacts"][0]]
        at_edges = contacts["rocking_radius"] > 0
        np.minimum(
            self._spacing * 2 ** min(elapsed_s / _DOUBLING_S, 30), _WIDEST, out=self._spacing
        )
        self.is_busy = bool(at_edges.any() or rates.max() > self._least_rate)
        if not self.is_busy:
            return False
        gaps = np.diff(active)
        rates, edges = np.maximum(rates[:-1], rates[1:]), contacts["site"][at_edges]
        gains = rates * (rates > self._least_rate) * (_HORIZON_S * self._segment_m)
        spacing = _MOST_BEND_RAD / np.maximum(gains, 1e-12)
        wanted = np.r_[np.repeat(spacing, gaps), np.inf]
        link = edges["carrier"]
        wanted[active[link] + (edges["local"][:, 0].clip(0, 1) * gaps[link]).astype(int)] = 1.0
        wanted = np.maximum(minimum_filter1d(wanted, 2 * _AHEAD + 1), 1.0)
        self._spacing = np.minimum(self._spacing, wanted)
        widest = np.minimum.reduceat(self._spacing, active[:-1]) * self._coarsening
        return bool((gaps > _TOO_LONG * widest).any())

    def joints(self, fixed: Indices, room: int) -> Indices:
        """At most `room` nodes. Spacings are powers of two, so that most stay from time to time."""
        needy = np.flatnonzero(_TOO_LONG * self._spacing < np.diff(fixed).max())
        self._coarsening = 1.0
        while len(needy):
            strides = 2 ** np.log2(self._spacing[needy] * self._coarsening).astype(int)
            chosen = needy[(needy % strides == 0) & (needy > 0)]
            if len(chosen) <= room:
                return np.setdiff1d(chosen, fixed)
            self._coarsening *= 1.3
        return needy


def heal(rod: Rod, active: Indices) -> None:
    """Let joints whose neighbours are active too forget what they bent on others' behalf.

    Until then that bend counts as the joint's rest shape, and would stay in the cable as a kink.
    """
    resolved = np.flatnonzero(active[2:] - active[:-2] == 2) + 1
    stale = rod.joints["rest"][resolved, 1:] - rod.nodes["rest_bend"][active[resolved], 1:]
    rod.joints["rest"][resolved, 1:] -= _HEALING * stale
    rod.joints["shared_strain"][resolved, 1:] -= _HEALING * stale
