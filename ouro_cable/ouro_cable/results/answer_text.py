"""Put a cable's extremes into words, a table and JSON."""

import math
from typing import Any

import numpy as np

from ouro_cable.results.answer import (
    BEND,
    CLEARANCE,
    FORCE,
    MOMENT,
    RUB,
    TENSION,
    TWIST,
    TWIST_RATE,
    Extreme,
)
from ouro_cable.results.track import Event, Track
from ouro_cable.results.verdict import CableVerdict, TunedCable, Verdict

# Each quantity has a unit, and a key in JSON.
_QUANTITIES = {
    BEND: ("m", "bend_radius_min_m"),
    TENSION: ("N", "tension_max_n"),
    TWIST: ("°", "twist_max_deg"),
    TWIST_RATE: ("°/m", "twist_rate_max_deg_m"),
    FORCE: ("N", "force_max_n"),
    MOMENT: ("N·m", "moment_max_nm"),
    RUB: ("m", "slid_m"),
    CLEARANCE: ("m", "distance_min_m"),
}
_UNITS = {quantity: unit for quantity, (unit, _) in _QUANTITIES.items()}
_KEYS = {quantity: key for quantity, (_, key) in _QUANTITIES.items()}
_NEGLIGIBLE = {TWIST: 0.5, TWIST_RATE: math.inf, MOMENT: 1e-6}
_HEADER = ("Part", "What", "Worst", "Error", "Limit", "When", "Along", "")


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
    verb = {RUB: "rubs", CLEARANCE: "clearance from"}.get(extreme.quantity)
    return f"{verb} {extreme.body}" if verb else extreme.quantity


def error_of(extreme: Extreme) -> str:
    if extreme.error is None or math.isinf(extreme.value):
        return ""
    rounded = float(f"{extreme.error:.2g}")
    return f"±{amount(rounded, _UNITS[extreme.quantity])}" if math.isfinite(rounded) else "unknown"


def share(margin: float | None) -> str:
    """Write a margin in percent. It is rounded down, so that no broken limit reads as 0 %."""
    return "none" if margin is None else f"{math.floor(100 * margin + 1e-9)} %"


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


def headline(verdict: Verdict) -> str:
    """Say whether the scene passes, by what margin, and which bend is the tightest."""
    margin, nominal = share(verdict.margin), share(verdict.margin_nominal)
    if verdict.margin_nominal is None:
        has_limits = any(any(vars(track.limits).values()) for track in verdict.tracks.values())
        text = "Passes." if has_limits else "No limits were given."
        text = text if verdict.passes else "Fails."
    elif verdict.is_checked:
        word = "Passes" if verdict.passes else "Fails"
        text = f"{word}, with a margin of {margin} in the worst case, and {nominal} as drawn."
    else:
        word = "Keeps its limits" if verdict.passes else "Fails"
        text = f"{word} as drawn, with a margin of {margin}. Errors and tolerances are unchecked."
    if tightest := verdict.tightest:
        name, bend = tightest
        text += f" The tightest bend is {value_of(bend)}, in {name}, from {bend.part}"
        text += f" ({bend.doubt})." if bend.doubt else "."
    return text


def worst_case(cable: CableVerdict) -> str:
    """Name the worst case, and the limit that it comes nearest. It is empty if there is none."""
    case, worst = cable.worst_case or "as drawn", cable.worst
    if cable.worst_track is None or cable.worst_track.warnings:
        return f"Worst case: {case}. It {'is pulled taut' if cable.worst_track else 'is unsolved'}."
    if worst is None:
        return ""
    return f"Worst case: {case}. Margin {share(cable.margin)}: {_against_limit(worst)}."


def sensitivity_table(cable: CableVerdict) -> list[list[str]]:
    """Return rows of text under a header, or none if no tolerance was tried."""
    rows = [[row.input, row.change, share(row.margin)] for row in cable.sensitivities]
    return [["Input", "At its worst", "Margin"], *rows] if rows else []


def cut_list(tuned: TunedCable) -> list[list[str]]:
    """Return rows of text under a header: each clamp and span in turn, and the whole cable."""
    rows, arcs = [["Part", "From", "Length", ""]], tuned.track.arc_lengths

    def add(part: str, start_m: float, length_m: float, remark: str) -> None:
        rows.append([part, f"{1000 * start_m:.0f} mm", f"{1000 * length_m:.0f} mm", remark])

    parts = zip(tuned.settings["clamps"], tuned.track.holders, [*tuned.cuts, None], strict=False)
    for clamp, holder, cut in parts:
        start_m, end_m = arcs[holder.nodes[0]], arcs[holder.nodes[-1]]
        place = ", ".join(f"{1000 * float(each):.4g}" for each in clamp["at"])
        where = f"its middle at ({place}) mm in {holder.frame or 'the world'}"
        add(f"clamp {holder.name}", start_m, end_m - start_m, where)
        if cut:
            ends = " and ".join(f"{1000 * end:.0f}" for end in cut.window_m or ())
            add(cut.span, end_m, cut.length_m, f"cut between {ends} mm" if ends else "no window")
    add("whole cable", 0.0, arcs[-1], "")
    return rows


def table(cable: CableVerdict) -> list[list[str]]:
    """Return rows of text under a header."""
    rows, part = [list(_HEADER)], ""
    parts = list(dict.fromkeys(extreme.part for extreme in cable.extremes))
    for extreme in sorted(worth_showing(cable.extremes), key=lambda e: parts.index(e.part)):
        rows.append(
            [
                extreme.part if extreme.part != part else "",
                subject_of(extreme),
                value_of(extreme),
                error_of(extreme),
                amount(extreme.limit, _UNITS[extreme.quantity]) if extreme.limit else "",
                f"{extreme.time_s:.3f} s",
                amount(extreme.arc_length_m, "m"),
                "; ".join(filter(None, _remarks(cable.track, extreme))),
            ]
        )
        part = extreme.part
    return rows


def _remarks(track: Track, extreme: Extreme) -> list[str]:
    remarks = ["BROKEN" * extreme.is_broken, extreme.doubt]
    remarks.append(f"in cycle {extreme.cycle}" if extreme.cycle > 1 else "")
    if extreme.quantity == BEND and math.isfinite(extreme.value):
        remarks.append(f"{extreme.value / (2 * track.radius_m):.1f} diameters")
    remarks.append("never pulled" if extreme.quantity == TENSION and extreme.value == 0 else "")
    for rub in track.rubs:
        if (rub.span, rub.body, RUB) == (extreme.part, extreme.body, extreme.quantity):
            remarks.append(
                f"touches for {rub.seconds:.2f} s, with up to {amount(rub.force_n, 'N')}"
            )
    return remarks


def _against_limit(extreme: Extreme) -> str:
    value = f"{value_of(extreme)} {error_of(extreme)}".strip()
    limit = amount(extreme.limit or 0.0, _UNITS[extreme.quantity])
    return f"{extreme.part}, {subject_of(extreme)} {value}, where the limit is {limit}"


def _located(extreme: Extreme) -> str:
    cycle = f" of cycle {extreme.cycle}" * (extreme.cycle > 1)
    place = f"at {extreme.time_s:.3f} s{cycle}, {amount(extreme.arc_length_m, 'm')} along"
    return f"{place}: {_against_limit(extreme)}"


def broken_limits(track: Track, found: list[Extreme]) -> list[str]:
    return [f"cable {track.name!r} breaks a limit {_located(e)}" for e in found if e.is_broken]


def unjudged(track: Track, found: list[Extreme]) -> list[str]:
    return [f"cable {track.name!r} {e.doubt}, {_located(e)}" for e in found]


def figures(cable: CableVerdict) -> dict[str, Any]:
    """Return the answer in SI units unless a key says otherwise, with None for no value."""
    track, found = cable.track, cable.extremes

    def of(part: str) -> dict[str, Any]:
        own = (e for e in found if e.part == part and not e.body)
        return {"name": part} | {key: value for e in own for key, value in _keyed(e).items()}

    def among(quantity: str, pick: Any) -> dict[str, Any]:
        alike = [extreme for extreme in found if extreme.quantity == quantity]
        return _keyed(pick(alike, key=lambda e: e.value)) if alike else {_KEYS[quantity]: None}

    return {
        "nodes": len(track.arc_lengths),
        "frames": len(track.times),
        "cycles": cable.cycles,
        "length_m": float(track.arc_lengths[-1]),
        **among(TENSION, max),
        **among(BEND, min),
        **_keyed(_whole_twist(cable)),
        "active_joints_max": None if track.active is None else int(track.active.sum(axis=1).max()),
        "events": [
            {k: v for k, v in vars(event).items() if v is not None} for event in track.events
        ],
        "spans": [
            of(span.name)
            | {"length_m": float(track.arc_lengths[span.last] - track.arc_lengths[span.first])}
            | {"rubs": [_rub(track, e) for e in found if (e.part, e.quantity) == (span.name, RUB)]}
            | {
                "clearances": [
                    {"cable": e.body} | _keyed(e)
                    for e in found
                    if (e.part, e.quantity) == (span.name, CLEARANCE)
                ]
            }
            for span in track.spans
        ],
        "holders": [of(holder.name) for holder in track.holders],
        "limits": {key: limit for key, limit in vars(track.limits).items() if limit},
        "margin": cable.margin,
        "margin_nominal": cable.margin_nominal,
        "worst_case": cable.worst_case or "as drawn",
        "worst": cable.worst and {key: _finite(each) for key, each in vars(cable.worst).items()},
        "sensitivities": [row._asdict() for row in cable.sensitivities],
        "broken_limits": [problem for problem in cable.problems if "breaks a limit" in problem],
        "problems": cable.problems,
    }


def _whole_twist(cable: CableVerdict) -> Extreme:
    """Return the greatest twist from one end of the cable to the other."""
    track, frame = cable.track, int(abs(cable.track.twist_deg).argmax())
    node = 0 if track.twist_rate is None else int(abs(track.twist_rate[frame]).argmax())
    errors = [e.error for e in cable.extremes if e.quantity == TWIST and e.error is not None]
    when = float(abs(track.twist_deg[frame])), float(track.times[frame]), node
    where = float(track.arc_lengths[node]), tuple(track.points[frame, node].tolist())
    return Extreme("", TWIST, *when, *where, error=sum(errors) if errors else None)


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _keyed(extreme: Extreme) -> dict[str, Any]:
    """Return an extreme under its key, and its details under that key without its unit."""
    key = _KEYS[extreme.quantity]
    stem = key[: max(key.find("_max"), key.find("_min")) + 4]
    details = {
        name: getattr(extreme, name) for name in ("error", "time_s", "cycle", "arc_length_m")
    }
    details |= {"position_m": extreme.position} | (
        {"doubt": extreme.doubt} if extreme.doubt else {}
    )
    named = {f"{stem}_{name}": _finite(detail) for name, detail in details.items()}
    return {key: _finite(extreme.value), **named}


def _rub(track: Track, extreme: Extreme) -> dict[str, Any]:
    """Return a rub. Its duration and force are those of the track, if that pass has it."""
    rub = next((r for r in track.rubs if (r.span, r.body) == (extreme.part, extreme.body)), None)
    return {
        "body": extreme.body,
        "seconds": rub.seconds if rub else None,
        "slid_m": None if rub and rub.slid_m is None else extreme.value,
        "slid_error": _finite(extreme.error),
        "force_n": rub.force_n if rub else None,
        "time_s": extreme.time_s,
        "arc_length_m": extreme.arc_length_m,
    } | ({"slid_doubt": extreme.doubt} if extreme.doubt else {})
