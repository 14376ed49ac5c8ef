"""What one cable did over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ouro_cable.poses import Array, Flags, blend
from ouro_cable.scene.shapes import Shape

Readings = NDArray[np.float32]


@dataclass(frozen=True)
class Event:
    """A `grasp` or `release` by a gripper, or an `overstretch` and the `slack` that ends it."""

    kind: str
    source_time_s: float
    applied_time_s: float
    holder: str | None = None
    node: int | None = None
    arc_length_m: float | None = None
    local_anchor: tuple[float, float, float] | None = None  # The held point, in the link's frame.
    strain: float | None = None  # The worst of an overstretch.


@dataclass(frozen=True, eq=False)
class HolderTrack:
    """A `pin`, `gripper` or `anchor`, and the load that the cable puts on it, in world axes."""

    name: str
    kind: str
    frame: str | None
    nodes: tuple[int, ...]
    engaged: Flags  # (frames,)
    force: Array  # (frames, 3), N
    moment: Array  # (frames, 3), N·m about the first of its nodes


@dataclass(frozen=True, eq=False)
class ConnectorTrack:
    name: str
    shape: Shape
    node: int
    poses: Array  # (frames, 7)


@dataclass(frozen=True, eq=False)
class Track:
    """Frames of one cable. Between them, blend linearly."""

    name: str
    radius_m: float
    color: tuple[float, float, float]  # Linear RGB.
    arc_lengths: Array  # (nodes,), m
    times: Array  # (frames,), s
    points: Array  # (frames, nodes, 3), m
    tension: Readings  # (frames, nodes), N
    curvature: Readings  # (frames, nodes), 1/m
    contact_force: Readings  # (frames, nodes), N: the normal forces on each node, summed
    twist_deg: Array  # (frames,)
    holders: tuple[HolderTrack, ...]
    connectors: tuple[ConnectorTrack, ...]
    events: tuple[Event, ...]
    active: Flags | None = None  # (frames, nodes), of an adaptive cable
    importance: Readings | None = None  # (frames, nodes), from 0 to 1

    @property
    def warnings(self) -> list[str]:
        """A sentence for each time that holders pulled the cable past its length."""
        return [
            f"cable {self.name!r} is pulled past its length at {event.applied_time_s:.3f} s, by up "
            f"to {100 * event.strain:.2g} %, so its tension there means nothing. Lay it longer, "
            "or give axial_stiffness_n"
            for event in self.events
            if event.strain is not None
        ]

    def points_at(self, time_s: float) -> Array:
        before, after, share = self._around(time_s)
        return (1 - share) * self.points[before] + share * self.points[after]

    def connector_poses_at(self, time_s: float) -> list[Array]:
        before, after, share = self._around(time_s)
        return [blend(c.poses[before], c.poses[after], share) for c in self.connectors]

    def frame_at(self, time_s: float) -> int:
        """The last frame at or before a time, which has the holders and joints of that time."""
        return max(int(np.searchsorted(self.times, time_s, side="right")) - 1, 0)

    def _around(self, time_s: float) -> tuple[int, int, float]:
        place = float(np.interp(time_s, self.times, np.arange(len(self.times))))
        return int(place), min(int(place) + 1, len(self.times) - 1), place % 1
