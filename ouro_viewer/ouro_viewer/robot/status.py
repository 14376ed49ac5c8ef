"""The card that says what the robot is doing, and why its servos are limp."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from ouro_core.supervisor import State

_GREY, _GREEN, _AMBER, _RED = "#6b7280", "#1f8a70", "#b7791f", "#c53030"
_HEADLINES = {
    State.ACTIVE: ("Driving", _GREEN),
    State.ARMED: ("Limp, armed", _GREY),
    State.DISABLED: ("Limp, stopped", _AMBER),
    State.FAULT: ("Limp, fault", _RED),
}


@dataclass(frozen=True)
class RobotStatus:
    """`state` is None while the robot node is not heard. NaN and None are not known."""

    state: State | None
    reason: str
    behavior: str | None
    latched: bool | None
    distance: float
    volts: float
    warnings: Sequence[str]


def status_card(status: RobotStatus) -> str:
    headline, colour = _HEADLINES[status.state] if status.state else ("Not heard", _GREY)
    facts = {
        "Behavior": status.behavior,
        "Latch": None if status.latched is None else "closed" if status.latched else "open",
        "Distance": f"{status.distance:z.2f} m" if math.isfinite(status.distance) else None,
        "Battery": f"{status.volts:.1f} V" if math.isfinite(status.volts) else None,
    }
    cells = "".join(
        f'<div><span style="color:{_GREY}">{name}:</span> <b>{escape(value or "–")}</b></div>'
        for name, value in facts.items()
    )
    warnings = "".join(
        f'<div style="color:{_AMBER};margin-top:.4em">▲ {_sentence(text)}</div>'
        for text in status.warnings
    )
    return (
        '<div role="status" style="margin:0 .8em .7em;font-size:.8em;overflow-wrap:anywhere">'
        f'<div style="background:{colour};color:white;border-radius:6px;padding:.5em .8em">'
        f'<b style="font-size:1.15em">{headline}</b><br>{_sentence(status.reason)}</div>'
        '<div style="display:grid;grid-template-columns:1fr 1fr;gap:.1em .6em;margin-top:.6em">'
        f"{cells}</div>{warnings}</div>"
    )


def _sentence(text: str) -> str:
    return escape(text[:1].upper() + text[1:].removesuffix(".") + ".")
