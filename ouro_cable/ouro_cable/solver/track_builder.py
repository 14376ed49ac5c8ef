"""Turn the solver's log into a track, with the frames that matter and each extreme's instant."""

import dataclasses
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np

from ouro_cable.results.track import (
    ConnectorTrack,
    Event,
    HolderTrack,
    Jolt,
    Limits,
    Rub,
    Track,
    spans_between,
)
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.layout import Layout
from ouro_cable.solver.frame_store import FrameStore, row_bytes
from ouro_cable.solver.kernels import records
from ouro_cable.solver.kernels.records import PER_HOLDER, PER_SPAN, PULL, Environment, Log, Rod
from ouro_cable.solver.kernels.watch import NEW_EXTREME, observe
from ouro_common.arrays import Array
from ouro_common.errors import SettingError

STILL_M = 20e-6
_NODE_FRAMES = 20_000  # The log holds so many nodes × frames before they move to the store.
_SAMPLED_NODES = 50  # So few nodes are enough to see that most frames have moved.
_NOISE = 1e-3  # A gauge's noise is this share of its typical value.
_JOLT_SHARE = (
    0.6  # A peak is a jolt if, two steps to either side, the force is under this share of it.
)
_SNAP_RATIO = 20.0  # A jolt is a snap above so many times the cable's typical force.

Frames = dict[str, Any]  # Each array has a row for each frame.


class TrackBuilder:
    """It keeps only the first and last frames of an interval in which nothing moves."""

    def __init__(self, cable: Cable, layout: Layout, rod: Rod, environment: Environment) -> None:
        self._cable, self._layout = cable, layout
        self._force_scale = float(rod.setup["force_scale"][0])
        held = zip(cable.holders, layout.holder_nodes, strict=True)
        nodes = len(layout.arc_lengths)
        self.spans = spans_between(((h.name, at[0], at[-1]) for h, at in held), nodes)
        self.batch = min(max(_NODE_FRAMES // nodes, 8), 512)  # The log holds this many frames.
        self._connector_of = rod.points["site"]["carrier"][nodes:] - (nodes - 1)
        hung_from = np.array(layout.connector_nodes, int)[self._connector_of]
        self._node_of = np.r_[np.arange(nodes), hung_from]
        self.log = self._new_log(rod, len(environment.colliders))
        self._first_slot = int(self.log.state["next_slot"][0])
        self._store: FrameStore | None = None
        self._anchor: tuple[Array, float] | None = None  # This is the last frame that moved.
        self._ends_a_spell = False  # If set, the last stored frame gives way to a later still one.

    def reserve(self, frames: int) -> None:
        """Take the room for a whole track, or refuse now."""
        sample = self._frames(slice(0, 0))
        try:
            self._store = FrameStore(sample, frames + len(self.log.gauges))
        except (MemoryError, OSError) as error:
            raise SettingError(
                self._cable.key,
                f"its track needs {frames * row_bytes(sample) / 1e9:.2g} GB, and there is no room "
                f"in memory or in {tempfile.gettempdir()}; lower frame_rate_hz, or set TMPDIR",
            ) from error

    def rewind(self) -> None:
        """Forget a finished track, and start the clock again."""
        self.log.gauges["greatest"], self.log.state["time"] = -np.inf, 0.0
        self.log.gauges["reach"] = 0.0
        self.log.rubs.view(np.uint8)[:] = 0
        self._store, self._anchor, self._ends_a_spell = None, None, False

    def make_room(self, frames: int) -> None:
        if self.log.state["next_slot"][0] + frames > len(self.log.slots):
            self._store_frames(always=False)

    def observe(self, rod: Rod, time_s: float, *, keep: bool, always: bool) -> None:
        self.make_room(1)
        observe(rod, self.log, float(time_s), keep)
        if always:
            self._store_frames(always=True)

    def finish(self, events: Sequence[Event]) -> Track:
        self._store_frames(always=True)
        store, gauges = self._store, self.log.gauges
        assert store
        stored = store.arrays()
        missed = gauges["greatest"] > NEW_EXTREME * stored["readings"].max(axis=0) + gauges["noise"]
        extremes = self._frames(self._in_order(gauges["slot"][missed]))
        # A gripper that opens has its last load at the time of the frame that shows it open.
        extremes["times"] -= 1e-9 * np.isin(extremes["times"], stored["times"])
        store.insert(extremes, np.searchsorted(stored["times"], extremes["times"]))
        return self._track(store.arrays(), events)

    def present(self, rod: Rod, time_s: float, events: Sequence[Event]) -> Track:
        return self._track(self._frames([self.capture(rod, time_s)]), events)

    def take_extremes(self, rod: Rod, time_s: float, events: Sequence[Event]) -> Track:
        """Return the extremes so far and the present, and start seeking extremes afresh."""
        slots = self._in_order([self.capture(rod, time_s), *self.log.gauges["slot"]])
        track = self._track(self._frames(slots), events)
        self.log.gauges["greatest"] = -np.inf
        return track

    def capture(self, rod: Rod, time_s: float) -> int:
        """Capture the rod in a slot that the next frame will overwrite, and return that slot."""
        self.observe(rod, time_s, keep=True, always=False)
        self.log.state["next_slot"] -= 1
        return int(self.log.state["next_slot"][0])

    def _in_order(self, slots: Any) -> Any:
        """Return the slots in order of time, with only one for each time."""
        return np.asarray(slots)[np.unique(self.log.slots["time"][slots], return_index=True)[1]]

    def _new_log(self, rod: Rod, colliders: int) -> Log:
        cable, force = self._cable, self._force_scale
        span_of = np.full(len(self._layout.arc_lengths), -1)
        for index, span in enumerate(self.spans):
            span_of[span.first : span.last] = index
        span_of[-1] = span_of[-2]
        typical = [force, 1 / cable.length_m, 1.0, 1 / cable.length_m] * len(self.spans)
        typical += [force, force * cable.spacing_m] * len(cable.holders)
        gauges = np.zeros(len(typical), records.GAUGE)
        gauges["noise"], gauges["greatest"] = _NOISE * np.array(typical), -np.inf
        state, count = np.zeros(1, records.LOG_STATE), len(gauges) + 1 + self.batch
        state["next_slot"] = len(gauges) + 1
        slots = np.zeros(count, records.SLOT)
        slots["users"][0] = len(gauges)
        return Log(
            state,
            span_of[self._node_of],
            gauges,
            np.zeros((len(self.spans), colliders), records.RUB),
            slots,
            np.zeros((count, len(rod.points)), records.NODE_STATE),
            np.zeros((count, len(rod.holds)), records.HOLD_LOAD),
            np.zeros((count, len(cable.connectors), 4)),
            np.zeros((count, len(gauges))),
        )

    def _store_frames(self, *, always: bool) -> None:
        """Empty the log's frames into the store. `always` keeps the last, even if it is still."""
        slots = slice(self._first_slot, int(self.log.state["next_slot"][0]))
        self.log.state["next_slot"] = self._first_slot
        if self._store is None or slots.start == slots.stop:
            return
        places = self.log.nodes["x"][slots]
        turns = self.log.slots["twist"][slots] * self._cable.radius_m
        some = places[:, :: places.shape[1] // _SAMPLED_NODES + 1]
        moved = np.r_[False, np.abs(np.diff(some, axis=0)).max(axis=(1, 2)) > 2 * STILL_M]
        chosen: list[int] = []
        for index, has_moved in enumerate(moved.tolist()):
            still = not has_moved and self._is_still(places[index], turns[index])
            if still and self._ends_a_spell:
                if chosen:
                    chosen.pop()
                else:
                    self._store.count -= 1
            self._ends_a_spell = still and not (always and index == len(moved) - 1)
            if not self._ends_a_spell:
                self._anchor = places[index], turns[index]
            chosen.append(index)
        if self._anchor:
            self._anchor = self._anchor[0].copy(), self._anchor[1]
        is_whole = len(chosen) == len(moved)  # A slice copies nothing.
        self._store.append(self._frames(slots if is_whole else np.add(slots.start, chosen)))

    def _is_still(self, places: Array, turn: float) -> bool:
        if self._anchor is None:
            return False
        moves = places - self._anchor[0]
        is_near = np.einsum("ij,ij->i", moves, moves).max() <= STILL_M**2
        return bool(is_near and abs(turn - self._anchor[1]) <= STILL_M)

    def _frames(self, slots: Any) -> Frames:
        """Return views into the log if `slots` is a slice, and otherwise copies."""
        log, layout, count = self.log, self._layout, len(self._layout.arc_lengths)
        points, loads = log.nodes[slots], log.loads[slots]
        nodes = points[:, :count]
        frames = {
            "times": log.slots["time"][slots],
            "points": nodes["x"],
            "tension": layout.node_tensions(nodes["tension"][:, :-1]),
            "curvature": nodes["curvature"],
            "contact_force": nodes["pressure"],
            "twist_deg": np.degrees(log.slots["twist"][slots]),
            "twist_rate": np.degrees(nodes["twist_rate"]),
            "readings": log.readings[slots],
        }
        if self._cable.adaptive:
            frames |= {"active": nodes["is_active"], "importance": nodes["importance"]}
        first = 0
        for index, held in enumerate(layout.holder_nodes):
            rows, first = loads[:, first : first + len(held)], first + len(held)
            frames[f"engaged/{index}"] = rows["engaged"][:, 0]
            frames[f"force/{index}"] = rows["force"].sum(axis=1)
            moment = frames[f"moment/{index}"] = rows["torque"].sum(axis=1)
            if len(held) > 1:
                arms = nodes["x"][:, held.start : held.stop] - nodes["x"][:, held.start, None]
                moment += np.cross(arms, rows["force"]).sum(axis=1)
        for index in range(len(layout.connector_nodes)):
            centres = points["x"][:, count:][:, self._connector_of == index].mean(axis=1)
            frames[f"poses/{index}"] = np.c_[centres, log.turns[slots, index]]
        return frames

    def _track(self, frames: Frames, events: Sequence[Event]) -> Track:
        cable, layout = self._cable, self._layout
        holders = (
            HolderTrack(
                *(holder.name, holder.kind, holder.frame, tuple(layout.holder_nodes[index])),
                *(frames[f"{name}/{index}"] for name in ("engaged", "force", "moment")),
            )
            for index, holder in enumerate(cable.holders)
        )
        connectors = (
            ConnectorTrack(each.name, each.shape, layout.connector_nodes[i], frames[f"poses/{i}"])
            for i, each in enumerate(cable.connectors)
        )
        return Track(
            name=cable.name,
            radius_m=cable.radius_m,
            color=cable.color,
            arc_lengths=layout.arc_lengths,
            holders=tuple(holders),
            connectors=tuple(connectors),
            events=tuple(events),
            limits=Limits(**{f.name: getattr(cable, f.name) for f in dataclasses.fields(Limits)}),
            may_touch=cable.may_touch,
            rubs=self._rubs(),
            jolts=self._jolts(),
            reaches=tuple(0.0 if cable.static else float(g["reach"]) for g in self._force_gauges()),
            **{name: rows for name, rows in frames.items() if name in Track.__annotations__},
        )

    def _rubs(self) -> tuple[Rub, ...]:
        cable, rubs = self._cable, []
        floors = ["the ground"] * (cable.ground_z is not None) + ["the seabed"]
        bodies = [body.name for body in cable.colliders] + floors
        for span, collider in np.argwhere(self.log.rubs["hardest"] > 0):
            seconds, slid_m, force_n, time_s, point = self.log.rubs[span, collider].item()[:5]
            names = self.spans[span].name, bodies[collider]
            slid_m = None if cable.static else slid_m
            rubs.append(Rub(*names, seconds, slid_m, force_n, time_s, int(self._node_of[point])))
        return tuple(rubs)

    def _force_gauges(self) -> list[Any]:
        gauges, count = self.log.gauges, PER_SPAN * len(self.spans)
        return [*gauges[PULL:count:PER_SPAN], *gauges[count::PER_HOLDER]]

    def _jolts(self) -> tuple[Jolt, ...]:
        forces = self._force_gauges()
        names = [span.name for span in self.spans] + [holder.name for holder in self._cable.holders]
        return tuple(
            Jolt(
                name,
                float(self.log.slots["time"][force["slot"]]),
                bool(
                    index < len(self.spans) and force["greatest"] > _SNAP_RATIO * self._force_scale
                ),
            )
            for index, (name, force) in enumerate(zip(names, forces, strict=True))
            if max(force["before"], force["after"], self._force_scale)
            < _JOLT_SHARE * force["greatest"]
            and not self._cable.static
        )
