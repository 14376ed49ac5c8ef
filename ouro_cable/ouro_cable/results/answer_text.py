"""Put a cable's extremes into words, a table and JSON."""

import math
from typing import Any

import numpy as np

from ouro_cable.results.answer import (
    BEND,
    FORCE,
    MOMENT,
    RUB,
    TENSION,
    TWIST,
    TWIST_RATE,
    Extreme,
    extremes,
)
from ouro_cable.results.track import Event, Track
from ouro_cable.results.tracks import Tracks

# Each quantity has a unit, and a key in JSON.
_QUANTITIES = {
    BEND: ("m", "bend_radius_min_m"),
    TENSION: ("N", "tension_max_n"),
    TWIST: ("°", "twist_max_deg"),
    TWIST_RATE: ("°/m", "twist_rate_max_deg_m"),
    FORCE: ("N", "force_max_n"),
    MOMENT: ("N·m", "moment_max_nm"),
    RUB: ("m", "slid_m"),
}
_UNITS = {quantity: unit for quantity, (unit, _) in _QUANTITIES.items()}
_KEYS = {quantity: key for quantity, (_, key) in _QUANTITIES.items()}
_NEGLIGIBLE = {TWIST: 0.5, TWIST_RATE: math.inf, MOMENT: 1e-6}
_HEADER = ("Part", "What", "Worst", "Limit", "When", "Along", "")


def amount(value: float, unit: str) -> str:
    """Write three figures or the nearest whole, never with an exponent: 3991 N, 27.4 mm."""
    if not math.isfinite(value):
        return "straight" if unit == "m" else "-"
    if unit == "m" and abs(value) < 1:
        value, unit = 1000 * value, "mm"
    rounded = round(value, 6) + 0.0
    figures = np.format_float_positional(rounded, 3, fractional=False, trim="-")
    return f"{f'{value:.0f}' if abs(value) >= 100 else figures}{' ' * (unit[0] != '°')}{unit}"


def value_of(extreme: Extreme) -> str:
    return amount(extreme.value, _UNITS[extreme.quantity])


def subject_of(extreme: Extreme) -> str:
    return f"rubs {extreme.body}" if extreme.quantity == RUB else extreme.quantity


def worth_showing(found: list[Extreme]) -> list[Extreme]:
    return [e for e in found if e.limit or e.value >= _NEGLIGIBLE.get(e.quantity, 0.0)]


def summary(track: Track) -> str:
    nodes, frames = len(track.arc_lengths), len(track.times)
    text = f"{track.arc_lengths[-1]:.4g} m in {nodes} nodes, {frames} frames"
    if track.active is None:
        return text
    return f"{text}; up to {track.active.sum(axis=1).max()} joints active"


def describe(event: Event) -> str:
    return event.kind + (
        f" by {event.holder}" if event.holder else f" from {event.span}" * bool(event.span)
    )


def problems(tracks: Tracks) -> list[str]:
    """Return a sentence for each failure, each warning and each broken limit."""
    found = list(tracks.failures.values())
    for track in tracks.values():
        found += track.warnings + broken_limits(track, extremes(track))
    return found


def table(track: Track) -> list[list[str]]:
    """Return rows of text under a header."""
    rows, part = [list(_HEADER)], ""
    for extreme in worth_showing(extremes(track)):
        rows.append(
            [
                extreme.part if extreme.part != part else "",
                subject_of(extreme),
                value_of(extreme),
                amount(extreme.limit, _UNITS[extreme.quantity]) if extreme.limit else "",
                f"{extreme.time_s:.3f} s",
                amount(extreme.arc_length_m, "m"),
                "; ".join(filter(None, _remarks(track, extreme))),
            ]
        )
        part = extreme.part
    return rows


def _remarks(track: Track, extreme: Extreme) -> list[str]:
    remarks = ["BROKEN" * extreme.is_broken, extreme.doubt]
    if extreme.quantity == BEND and math.isfinite(extreme.value):
        remarks.append(f"{extreme.value / (2 * track.radius_m):.1f} diameters")
    remarks.append("never pulled" if extreme.quantity == TENSION and extreme.value == 0 else "")
    for rub in track.rubs:
        if (rub.span, rub.body) == (extreme.part, extreme.body):
            remarks.append(
                f"touches for {rub.seconds:.2f} s, with up to {amount(rub.force_n, 'N')}"
            )
    return remarks


def broken_limits(track: Track, found: list[Extreme]) -> list[str]:
    return [
        f"cable {track.name!r} breaks a limit at {e.time_s:.3f} s, {amount(e.arc_length_m, 'm')} "
        f"along: {e.part}, {subject_of(e)} {value_of(e)}, where the limit is "
        f"{amount(e.limit or 0.0, _UNITS[e.quantity])}"
        for e in found
        if e.is_broken
    ]


def figures(track: Track) -> dict[str, Any]:
    """Return the answer in SI units unless a key says otherwise, with None for no value."""
    found = extremes(track)
    frame, node = np.unravel_index(track.curvature.argmax(), track.curvature.shape)
    curvature, twisted = float(track.curvature[frame, node]), int(abs(track.twist_deg).argmax())
    pulled = np.unravel_index(track.tension.argmax(), track.tension.shape)
    most_twisted = 0 if track.twist_rate is None else abs(track.twist_rate[twisted]).argmax()

    def at(key: str, value: float, frame: Any, node: Any) -> dict[str, Any]:
        return _keyed(key, value, float(track.times[frame]), float(track.arc_lengths[node]))

    def of(part: str, quantities: tuple[str, ...]) -> dict[str, Any]:
        entry: dict[str, Any] = {"name": part}
        for e in (e for e in found if e.part == part and e.quantity in quantities):
            key = _KEYS[e.quantity]
            entry |= _keyed(key, e.value, e.time_s, e.arc_length_m, position_m=e.position)
            entry |= {f"{_stem(key)}_doubt": e.doubt} if e.doubt else {}
        return entry

    margins = [e.margin for e in found if e.margin is not None]
    return {
        "nodes": len(track.arc_lengths),
        "frames": len(track.times),
        "length_m": float(track.arc_lengths[-1]),
        **at(_KEYS[TENSION], float(track.tension[pulled]), *pulled),
        **at(_KEYS[BEND], 1 / curvature if curvature > 1e-9 else math.inf, frame, node),
        **at(_KEYS[TWIST], float(abs(track.twist_deg[twisted])), twisted, most_twisted),
        "active_joints_max": None if track.active is None else int(track.active.sum(axis=1).max()),
        "events": [
            {k: v for k, v in vars(event).items() if v is not None} for event in track.events
        ],
        "spans": [
            of(span.name, (BEND, TENSION, TWIST, TWIST_RATE))
            | {"length_m": float(track.arc_lengths[span.last] - track.arc_lengths[span.first])}
            | {"rubs": _rubs(track, span.name)}
            for span in track.spans
        ],
        "holders": [of(holder.name, (FORCE, MOMENT)) for holder in track.holders],
        "limits": {key: limit for key, limit in vars(track.limits).items() if limit},
        "margin": min(margins, default=None),
        "broken_limits": broken_limits(track, found),
    }


def _stem(key: str) -> str:
    """Return a key without its unit: `tension_max` of `tension_max_n`."""
    return key[: max(key.find("_max"), key.find("_min")) + 4]


def _keyed(
    key: str, value: float, time_s: float, arc_length_m: float, **more: Any
) -> dict[str, Any]:
    details = {"time_s": time_s, "arc_length_m": arc_length_m, **more}
    named = {f"{_stem(key)}_{name}": detail for name, detail in details.items()}
    return {key: value if math.isfinite(value) else None, **named}


def _rubs(track: Track, span: str) -> list[dict[str, Any]]:
    return [
        {key: value for key, value in vars(rub).items() if key not in ("span", "node")}
        | {"arc_length_m": float(track.arc_lengths[rub.node])}
        for rub in track.rubs
        if rub.span == span
    ]
