"""Give an adaptive cable closer joints where it bends fast, and where it meets an edge."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from ouro_cable.scene.layout import Layout
from ouro_cable.solver.kernels.records import Rod
from ouro_common.arrays import Indices

_HORIZON_S = 0.05
_MAX_BEND_RAD = 0.02  # Within the horizon, a joint may bend so far for its locked neighbours.
_AHEAD = 16  # A bend travels, so this many nodes on each side are refined with it.
_GENTLE_RADII = 4000  # A bend of this radius harms no cable, so gaining it calls for no joints.
_TOO_LONG = 1.5  # A stretch is too long at this multiple of the spacing that its nodes can bear.
_MAX_SPACING = 1e9
MIN_ROOM = _AHEAD  # With fewer joints to spend, not even one bend could be refined.
_DOUBLING_S = 0.1  # The spacing may double again in this time.
_RELAXATION = 0.5  # This share of a joint's stale curvature decays at each check.


class Refinement:
    """It keeps the widest spacing of joints that each node can bear, counted in nodes."""

    def __init__(self, layout: Layout, radius_m: float, min_rate: float) -> None:
        """Leave alone any curvature that changes slower than `min_rate`, in rad/(m·s)."""
        self._min_rate = max(min_rate, 1 / (_GENTLE_RADII * radius_m * _HORIZON_S))
        self.is_busy = False
        self._segment_m = float(np.median(layout.lengths))
        self._spacing = np.full(len(layout.laid), _MAX_SPACING)
        self._coarsening = 1.0  # The spacings were multiplied by this, to fit the room.

    def look(self, rod: Rod, active: Indices, elapsed_s: float) -> bool:
        """Note the last step, and say whether some stretch is now much too long."""
        joints = rod.joints
        change = joints["strain"][:, 1:] - joints["start_strain"][:, 1:]
        rates = np.hypot(*change.T) / (joints["bend_length"] * rod.setup["duration"][0])
        contacts = rod.contacts[: rod.setup["contacts"][0]]
        at_edges = contacts["rocking_radius"] > 0
        np.minimum(
            self._spacing * 2 ** min(elapsed_s / _DOUBLING_S, 30), _MAX_SPACING, out=self._spacing
        )
        self.is_busy = bool(at_edges.any() or rates.max() > self._min_rate)
        if not self.is_busy:
            return False
        gaps = np.diff(active)
        rates, edges = np.maximum(rates[:-1], rates[1:]), contacts["site"][at_edges]
        gains = rates * (rates > self._min_rate) * (_HORIZON_S * self._segment_m)
        spacing = _MAX_BEND_RAD / np.maximum(gains, 1e-12)
        wanted = np.r_[np.repeat(spacing, gaps), np.inf]
        link = edges["carrier"]
        wanted[active[link] + (edges["local"][:, 0].clip(0, 1) * gaps[link]).astype(int)] = 1.0
        wanted = np.maximum(minimum_filter1d(wanted, 2 * _AHEAD + 1), 1.0)
        self._spacing = np.minimum(self._spacing, wanted)
        widest = np.minimum.reduceat(self._spacing, active[:-1]) * self._coarsening
        return bool((gaps > _TOO_LONG * widest).any())

    def joints(self, fixed: Indices, room: int) -> Indices:
        """Choose at most `room` nodes, at spacings that are powers of two so that few change."""
        needy = np.flatnonzero(_TOO_LONG * self._spacing < np.diff(fixed).max())
        self._coarsening = 1.0
        while len(needy):
            strides = 2 ** np.log2(self._spacing[needy] * self._coarsening).astype(int)
            chosen = needy[(needy % strides == 0) & (needy > 0)]
            if len(chosen) <= room:
                return np.setdiff1d(chosen, fixed)
            self._coarsening *= 1.3
        return needy


def relax_rest_curvature(rod: Rod, active: Indices) -> None:
    """Decay the curvature that a joint took up while its neighbours were locked.

    That curvature counts as the joint's rest shape, and would stay in the cable as a kink.
    """
    resolved = np.flatnonzero(active[2:] - active[:-2] == 2) + 1
    stale = rod.joints["rest"][resolved, 1:] - rod.nodes["rest_bend"][active[resolved], 1:]
    rod.joints["rest"][resolved, 1:] -= _RELAXATION * stale
    rod.joints["shared_strain"][resolved, 1:] -= _RELAXATION * stale
