"""Turning the solver's state into a track, and keeping only the frames that matter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ouro_cable.results.track import ConnectorTrack, Event, HolderTrack, Readings, Track
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.layout import Layout
from ouro_cable.solver.kernels.records import Records, Rod
from ouro_common.arrays import Array, Flags

STILL_M = 20e-6
_BATCH_VALUES = 2_000_000  # Derived readings are worked out for this many nodes at a time.


class Snapshot(NamedTuple):
    time_s: float
    points: Array  # The cable's, then its connectors'.
    tensions: Readings
    pressures: Readings
    twist: float
    holds: Records
    connector_rotations: Array
    # Only of an adaptive cable:
    curvature: Readings | None = None
    active: Flags | None = None
    importance: Readings | None = None


def take_snapshot(time_s: float, rod: Rod) -> Snapshot:
    links = len(rod.joints) - 1
    twists = rod.joints["strain"][:, 0] - rod.joints["rest"][:, 0]
    return Snapshot(
        time_s,
        rod.points["x"].copy(),
        rod.carriers["tension"][:links].astype(np.float32),
        rod.points["pressure"][: links + 1].astype(np.float32),
        float(twists.sum()) if rod.setup["rigidity"][0] else 0.0,
        rod.holds.view(np.uint8).copy(),
        rod.carriers["rotation"][links:].copy(),
    )


class Recorder:
    """Keeps every frame, except that a spell in which nothing moves keeps its first and last."""

    def __init__(self, radius_m: float) -> None:
        self.frames: list[Snapshot] = []
        self._radius_m = radius_m
        self._spell_end: Snapshot | None = None

    def add(self, frame: Snapshot, *, always: bool) -> None:
        still = bool(self.frames) and self._is_still(self.frames[-1], frame)
        if still and not always:
            self._spell_end = frame
            return
        if self._spell_end and not still:
            self.frames.append(self._spell_end)
        self._spell_end = None
        self.frames.append(frame)

    def _is_still(self, kept: Snapshot, frame: Snapshot) -> bool:
        moves = frame.points - kept.points
        if np.einsum("ij,ij->i", moves, moves).max() > STILL_M**2:
            return False
        return abs(frame.twist - kept.twist) * self._radius_m <= STILL_M


def build_track(
    cable: Cable, layout: Layout, rod: Rod, frames: Sequence[Snapshot], events: Sequence[Event]
) -> Track:
    nodes, adaptive = len(layout.arc_lengths), cable.adaptive is not None
    points = np.stack([frame.points[:nodes] for frame in frames])
    tension, curvature = np.empty((2, len(frames), nodes), dtype=np.float32)
    batch = max(_BATCH_VALUES // nodes, 1)
    for first in range(0, len(frames), batch):
        some = slice(first, first + batch)
        tension[some] = layout.node_tensions(np.stack([frame.tensions for frame in frames[some]]))
        known = [frame.curvature for frame in frames[some]]
        curvature[some] = known if adaptive else layout.curvature(points[some])
    return Track(
        name=cable.name,
        radius_m=cable.radius_m,
        color=cable.color,
        arc_lengths=layout.arc_lengths,
        times=np.array([frame.time_s for frame in frames]),
        points=points,
        tension=tension,
        curvature=curvature,
        contact_force=np.stack([frame.pressures for frame in frames]),
        twist_deg=np.degrees([frame.twist for frame in frames]),
        holders=_holder_tracks(cable, layout, rod, frames, points),
        connectors=_connector_tracks(cable, layout, rod, frames),
        events=tuple(events),
        active=np.array([frame.active for frame in frames]) if adaptive else None,
        importance=np.array([frame.importance for frame in frames]) if adaptive else None,
    )


def _holder_tracks(
    cable: Cable, layout: Layout, rod: Rod, frames: Sequence[Snapshot], points: Array
) -> tuple[HolderTrack, ...]:
    if not cable.holders:
        return ()
    holds = np.stack([frame.holds for frame in frames]).view(rod.holds.dtype)
    tracks, first = [], 0
    for holder, nodes in zip(cable.holders, layout.holder_nodes, strict=True):
        rows, first = holds[:, first : first + len(nodes)], first + len(nodes)
        engaged = rows["engaged"][:, 0].copy()
        forces = rows["force"] * engaged[:, None, None]
        arms = points[:, nodes.start : nodes.stop] - points[:, nodes.start, None]
        moment = (np.cross(arms, forces) + rows["torque"]).sum(axis=1)
        tracks.append(
            HolderTrack(
                holder.name, holder.kind, holder.frame, tuple(nodes), engaged, forces.sum(1), moment
            )
        )
    return tuple(tracks)


def _connector_tracks(
    cable: Cable, layout: Layout, rod: Rod, frames: Sequence[Snapshot]
) -> tuple[ConnectorTrack, ...]:
    tracks = []
    for index, (connector, node) in enumerate(
        zip(cable.connectors, layout.connector_nodes, strict=True)
    ):
        # Counted from the end, where they are however many points the cable itself has.
        carriers = rod.points["site"]["carrier"]
        own = np.flatnonzero(carriers == len(rod.joints) - 1 + index) - len(carriers)
        centres = np.array([frame.points[own].mean(axis=0) for frame in frames])
        rotations = np.array([frame.connector_rotations[index] for frame in frames])
        tracks.append(
            ConnectorTrack(connector.name, connector.shape, node, np.c_[centres, rotations])
        )
    return tuple(tracks)
