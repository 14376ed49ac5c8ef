"""Find each span's extremes and each holder's loads in a track, and judge them by its limits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ouro_cable.results.track import CableSpan, Track
from ouro_common.arrays import Array

BEND = "bend radius"
TENSION = "tension"
TWIST = "twist"
TWIST_RATE = "twist rate"
FORCE = "force"
MOMENT = "moment"
RUB = "rub"
CLEARANCE = "clearance"
_STRAIGHT = 1e-9  # A curvature under this, in 1/m, counts as none.
_COARSE_RAD = 0.3
_IMPACT_RATIO = 20.0  # A press of so many times a span's usual one is a blow.
OVERSTRETCHED = "overstretched"


@dataclass(frozen=True)
class Extreme:
    """An extreme is the worst value of one quantity, on one span or holder.

    Attributes:
        part: The name of the span or the holder.
        quantity: `bend radius` (m), `tension` (N), `twist` (degrees), `twist rate` (degrees a
            metre), `force` (N), `moment` (N·m), `rub` (metres slid), or `clearance` (metres
            between the centres of two cables).
        value: In that unit. A straight span's bend radius is infinite.
        time_s: When, in seconds. For a rub, when it pressed hardest.
        node: The index of the node where it is.
        arc_length_m: How far along the cable that is, in metres.
        position: Where that is in the world, in metres.
        limit: The cable's limit for this quantity, in the same unit, if it has one.
        body: What a rub is against, or the other cable of a clearance.
        doubt: Why the value is not to be trusted, if it is not.
        error: How far the value may be from that of an exact solve, once it has been checked.
        cycle: The pass in which it came, counting from 1.
    """

    part: str
    quantity: str
    value: float
    time_s: float
    node: int
    arc_length_m: float
    position: tuple[float, float, float]
    limit: float | None = None
    body: str = ""
    doubt: str = ""
    error: float | None = None
    cycle: int = 1

    @property
    def margin(self) -> float | None:
        """Return the share of its limit that is to spare: 1 with no load, and below 0 if broken."""
        if self.limit is None:
            return None
        if self.quantity == CLEARANCE:
            return (self.value - self.limit) / max(self.value, self.limit)
        return 1 - (self.limit / self.value if self.quantity == BEND else self.value / self.limit)

    @property
    def is_broken(self) -> bool:
        """Say whether it is past its limit."""
        return self.margin is not None and not self.margin >= 0


def extremes(track: Track) -> list[Extreme]:
    """List every span's bend, tension, twist and rubs, then every holder's force and moment.

    Args:
        track: One cable's track. It holds the instant of each extreme.
    """
    limits, found = track.limits, []

    def add(part: str, quantity: str, value: float, frame: int, node: int, **more: Any) -> None:
        time_s = more.pop("time_s", float(track.times[frame]))
        place = float(track.arc_lengths[node]), tuple(track.points[frame, node].tolist())
        found.append(Extreme(part, quantity, float(value), time_s, int(node), *place, **more))

    doubts = {jolt.part: "a jolt: its size depends on step_s" for jolt in track.jolts}
    doubts |= {event.span or "": OVERSTRETCHED for event in track.events if event.strain}
    for span in track.spans:
        over_time = readings_over_time(track, span)
        frames = {quantity: int(np.abs(values).argmax()) for quantity, values in over_time.items()}
        peaks = {quantity: abs(over_time[quantity][frame]) for quantity, frame in frames.items()}
        nodes = {
            quantity: _node(track, span, quantity, frame) for quantity, frame in frames.items()
        }
        peaks[BEND] = 1 / peaks[BEND] if peaks[BEND] > _STRAIGHT else math.inf
        details: dict[str, dict[str, Any]] = {
            BEND: {
                "limit": limits.min_bend_radius_m,
                "doubt": _coarse(track, frames[BEND], nodes[BEND]) or _struck(track, span),
            },
            TENSION: {"limit": limits.max_tension_n, "doubt": doubts.get(span.name, "")},
            TWIST_RATE: {"limit": limits.max_twist_deg_m},
        }
        for quantity, frame in frames.items():
            more = details.get(quantity, {})
            add(span.name, quantity, peaks[quantity], frame, nodes[quantity], **more)
        for rub in (rub for rub in track.rubs if rub.span == span.name):
            more = {"time_s": rub.time_s, "limit": limits.max_rub_m, "body": rub.body}
            add(span.name, RUB, rub.slid_m or 0.0, track.frame_at(rub.time_s), rub.node, **more)
    for holder in track.holders:
        beside = [s.name for s in track.spans if {s.first, s.last} & set(holder.nodes)]
        is_pulled = OVERSTRETCHED in map(doubts.get, beside)
        doubt = OVERSTRETCHED if is_pulled else doubts.get(holder.name, "")
        loads = (FORCE, holder.force, limits.max_holder_force_n), (MOMENT, holder.moment, None)
        for quantity, vectors, limit in loads:
            sizes = np.linalg.norm(vectors, axis=1)
            frame, node = int(sizes.argmax()), holder.nodes[0]
            add(holder.name, quantity, sizes[frame], frame, node, limit=limit, doubt=doubt)
    return found


def readings_over_time(track: Track, span: CableSpan) -> dict[str, Array]:
    """Return a span's greatest curvature, tension and twist rate, and its twist, by frame."""
    nodes = slice(span.first, span.last + 1)
    readings = {
        BEND: track.curvature[:, nodes].max(axis=1),
        TENSION: np.maximum(_own_tensions(track, span, slice(None))[0].max(axis=1), 0.0),
    }
    if track.twist_rate is not None:
        rates = track.twist_rate[:, nodes]
        lengths = np.convolve(np.diff(track.arc_lengths[nodes]), [0.5, 0.5])
        readings[TWIST] = np.einsum("fn,n->f", rates, lengths.astype(rates.dtype))
        readings[TWIST_RATE] = np.maximum(rates.max(axis=1), -rates.min(axis=1))
    return readings


def _own_tensions(track: Track, span: CableSpan, frames: slice) -> tuple[Any, Any]:
    """Return the tensions at a span's first, tightest and last nodes, and those nodes.

    A node that two spans share shows the greater of their tensions, so counts only for that one.
    """
    tension, last = track.tension[frames], len(track.arc_lengths) - 1
    inner = tension[:, span.first + 1 : span.last]
    if inner.shape[1] == 0:
        inner = tension[:, span.first : span.first + 1]
    others = {node for other in track.spans if other != span for node in other[1:]}
    ends = []
    for node, way in ((span.first, 1), (span.last, -1)):
        is_other = node in others and tension[:, node + way] < tension[:, min(node - way, last)]
        ends.append(np.where(is_other, -np.inf, tension[:, node]))
    tightest = min(span.first + 1, span.last) + int(inner[0].argmax())
    return np.column_stack([ends[0], inner.max(axis=1), ends[1]]), (span.first, tightest, span.last)


def _coarse(track: Track, frame: int, node: int) -> str:
    """Return a doubt for an adaptive cable's bend, if the joints around it are too far apart."""
    if track.active is None:
        return ""
    joints = np.flatnonzero(track.active[frame])
    around = joints[
        max(np.searchsorted(joints, node) - 1, 0) : np.searchsorted(joints, node, "right") + 1
    ]
    stretches = np.diff(track.arc_lengths[around]) * (np.diff(around) > 1)
    is_coarse = frame > 0 and stretches.max() * track.curvature[frame, node] > _COARSE_RAD
    return "between adaptive joints" if is_coarse else ""


def _struck(track: Track, span: CableSpan) -> str:
    """Return a doubt for the bend of a span that hits a body, since a blow's kink is so brief."""
    hardest = max((rub.force_n for rub in track.rubs if rub.span == span.name), default=0.0)
    if not hardest:
        return ""
    presses = track.contact_force[:, span.first : span.last + 1].sum(axis=1)
    usual = np.median(presses[presses > 0]) if presses.any() else 0.0
    return "it strikes a body, and may kink tighter then" if hardest > _IMPACT_RATIO * usual else ""


def _node(track: Track, span: CableSpan, quantity: str, frame: int) -> int:
    if quantity == TENSION:
        values, nodes = _own_tensions(track, span, slice(frame, frame + 1))
        return int(nodes[values.argmax()])
    readings: Any = track.curvature if quantity == BEND else track.twist_rate
    return span.first + int(np.abs(readings[frame, span.first : span.last + 1]).argmax())
