"""A track records what one cable did over time."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ouro_cable.lines import bracket
from ouro_cable.scene.shapes import Shape
from ouro_common.arrays import Array, Flags
from ouro_common.poses import blend

Readings = NDArray[np.float32]


@dataclass(frozen=True)
class Event:
    """An event is a gripper's `grasp` or `release`, or an `overstretch` or the `slack` after it."""

    kind: str
    source_time_s: float
    applied_time_s: float
    holder: str | None = None
    node: int | None = None
    arc_length_m: float | None = None
    local_anchor: tuple[float, float, float] | None = None  # It is in the link's frame.
    strain: float | None = None  # This is the worst of an overstretch.
    span: str | None = None  # The overstretch is in this span.


class CableSpan(NamedTuple):
    """A span is the free cable from one holder to the next or to an end, between two nodes."""

    name: str
    first: int
    last: int


def spans_between(holders: Iterable[tuple[str, int, int]], nodes: int) -> list[CableSpan]:
    """Return the spans, from each holder's name, first node and last node."""
    stops = [("Start", 0, 0), *sorted(holders, key=lambda held: held[1]), ("End", nodes - 1, 0)]
    pairs = itertools.pairwise(stops)
    return [CableSpan(f"{a} to {b}", i, j) for (a, _, i), (b, j, _) in pairs if i < j]


@dataclass(frozen=True)
class Limits:
    """These say what a cable can bear, in the units of each name. None is no limit."""

    min_bend_radius_m: float | None = None
    max_tension_n: float | None = None
    max_twist_deg_m: float | None = None
    max_holder_force_n: float | None = None
    max_rub_m: float | None = None


@dataclass(frozen=True)
class Rub:
    """A rub is a span's contact with a body, with the time and place of its hardest press."""

    span: str
    body: str
    seconds: float  # It was in contact for this long in all.
    slid_m: float | None  # It is None for a static cable.
    force_n: float
    time_s: float
    node: int


@dataclass(frozen=True)
class Jolt:
    """A jolt is a peak that came and went within a few steps, so its size is unknown."""

    part: str  # It names a span for a tension, or a holder for a force.
    time_s: float
    is_snap: bool  # A snap is a tension far above the cable's usual forces.


@dataclass(frozen=True, eq=False)
class HolderTrack:
    """It gives the load that the cable puts on a `pin`, `gripper` or `anchor`, in world axes."""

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
    """A track holds the frames of one cable. Between them, blend linearly.

    Attributes:
        name: The cable's name.
        radius_m: Its radius, in metres.
        color: Linear red, green and blue, from 0 to 1.
        arc_lengths: (nodes,): metres from the cable's start.
        times: (frames,): seconds.
        points: (frames, nodes, 3): metres.
        tension: (frames, nodes): newtons; negative in compression, zero inside an anchor.
        curvature: (frames, nodes): 1/m.
        contact_force: (frames, nodes): the normal forces on each node, summed, in newtons.
        twist_deg: (frames,): the twist along the whole cable, in degrees from rest.
        holders: Each pin, gripper and anchor, with its load.
        connectors: Each connector, with its poses.
        events: Grasps, releases and overstretches, in order.
        active: (frames, nodes): which joints of an adaptive cable were solved.
        importance: (frames, nodes): how much each of them mattered, from 0 to 1.
        twist_rate: (frames, nodes): degrees of twist per metre. Tracks of version 1 have none.
        limits: What the cable can bear.
        rubs: Each span's contact with each body that it touched.
        jolts: The peaks of tension or force that were too brief to measure.
        reaches: For each span's tension and then each holder's force, the newtons that a spike of
            one step might have reached.
        may_touch: The cables that it may come against. Tracks of older releases do not say.
    """

    name: str
    radius_m: float
    color: tuple[float, float, float]
    arc_lengths: Array
    times: Array
    points: Array
    tension: Readings
    curvature: Readings
    contact_force: Readings
    twist_deg: Array
    holders: tuple[HolderTrack, ...]
    connectors: tuple[ConnectorTrack, ...]
    events: tuple[Event, ...]
    active: Flags | None = None
    importance: Readings | None = None
    twist_rate: Readings | None = None
    limits: Limits = Limits()
    rubs: tuple[Rub, ...] = ()
    jolts: tuple[Jolt, ...] = ()
    reaches: tuple[float, ...] = ()
    may_touch: tuple[str, ...] | None = None

    @property
    def spans(self) -> list[CableSpan]:
        """Return the free cable between holders, each as a name, a first node and a last."""
        held = ((holder.name, holder.nodes[0], holder.nodes[-1]) for holder in self.holders)
        return spans_between(held, len(self.arc_lengths))

    @property
    def warnings(self) -> list[str]:
        """Return a sentence for each overstretch or snap that leaves the tension meaningless."""
        pulled = [event for event in self.events if event.strain is not None]
        sentences = [
            f"cable {self.name!r} is pulled past its length at {event.applied_time_s:.3f} s, by up "
            f"to {100 * (event.strain or 0):.2g} %{f' from {event.span}' if event.span else ''}, "
            "so its tension there means nothing. Lay it longer, or give axial_stiffness_n"
            for event in pulled
        ]
        return sentences + [
            f"cable {self.name!r} snaps taut from {jolt.part} at {jolt.time_s:.3f} s, so suddenly "
            "that its peak tension is unknown. Give axial_stiffness_n"
            for jolt in self.jolts
            if jolt.is_snap and not any(event.span == jolt.part for event in pulled)
        ]

    def points_at(self, time_s: float) -> Array:
        """Return where each node is, in metres.

        Args:
            time_s: In seconds.
        """
        before, after, share = bracket(self.times, time_s)
        return (1 - share) * self.points[before] + share * self.points[after]

    def connector_poses_at(self, time_s: float) -> list[Array]:
        """Return the pose of each connector: x, y, z in metres, and qx, qy, qz, qw.

        Args:
            time_s: In seconds.
        """
        before, after, share = bracket(self.times, time_s)
        return [blend(c.poses[before], c.poses[after], share) for c in self.connectors]

    def frame_at(self, time_s: float) -> int:
        """Return the last frame at or before a time, which has that time's holders and joints.

        Args:
            time_s: In seconds.
        """
        return max(int(np.searchsorted(self.times, time_s, side="right")) - 1, 0)
