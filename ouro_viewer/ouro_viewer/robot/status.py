"""The card that says what the robot is doing, and why its servos are limp."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

from diagnostic_msgs.msg import DiagnosticStatus

from ouro_core.stop_rules import WARNING_HEAT_SHARE, Reserves
from ouro_core.supervisor import State
from ouro_policy.behaviors.registry import DRIVE, NONE
from ouro_policy.ros.status import CANCELLED, FAILED, SUCCEEDED
from ouro_viewer.banner import sentence
from ouro_viewer.robot.reports import STOPPED, Reports, state_of, values_of

_GREY = "#6b7280"
_GREEN = "#1f8a70"
_AMBER = "#b7791f"
_RED = "#c53030"
_HEADLINES = {
    State.ACTIVE: ("Driving", _GREEN),
    State.ARMED: ("Limp, armed", _GREY),
    State.DISABLED: ("Limp, stopped", _AMBER),
    State.FAULT: ("Limp, fault", _RED),
}
_ENDINGS = {SUCCEEDED: " is done", FAILED: " failed", CANCELLED: " was cancelled"}
# The supervisor knows only that commands ceased, which is how each of our behaviors ends.
_IDLE_REASONS = (
    "waiting for a command",
    "policy fell silent",
    "ik fell silent",
    "viewer fell silent",
)


@dataclass(frozen=True)
class RobotStatus:
    """`state` is None while the robot node is not heard. NaN and None are not known."""

    state: State | None
    reason: str
    behavior: str | None
    latched: bool | None
    distance: float
    volts: float
    reserves: Reserves | None = None


def reason_for(servos: DiagnosticStatus, reports: Reports) -> str:
    """Return why the servos are as they are: in the behavior's words, where it knows better."""
    reason, values, state = _parts(servos)[0], values_of(servos), state_of(servos)
    if state in STOPPED and values.get("fault_has_passed") == "true":
        return f"it can be armed again. The fault was: {reason}"
    if state is State.DISABLED and values.get("rule"):
        return f"stopped on request. The fault was: {reason}"
    if state in STOPPED:
        return reason
    run = reports.run
    ending = _ENDINGS.get(values_of(run).get("state", ""), "")
    if state is State.ACTIVE:
        is_told = values.get("controller") == "policy"
    elif reason not in _IDLE_REASONS:
        is_told = False
    elif ending:
        is_told = reports.behavior in (NONE, DRIVE) and not reports.run_predates_arming
    else:  # A drive that stands may go limp, to stay cool.
        is_told = reports.behavior == DRIVE
    if is_told and run and run.name != NONE:
        return f"{run.name}{ending}: {run.message}"
    is_over = state is State.ARMED and reason in _IDLE_REASONS and reports.behavior == NONE
    return "no behavior is running" if is_over else reason


def warnings_in(statuses: Mapping[str, DiagnosticStatus]) -> list[str]:
    """Return all that is amiss, but for the servos' own reason, which the card gives."""
    found: list[str] = []
    for subject, status in statuses.items():
        if subject == "servos":
            found += filter(None, _parts(status)[1:])
        elif status.level != status.OK:
            is_named = subject == "ik" or status.message.startswith(f"the {subject} ")
            found.append(status.message if is_named else f"{subject}: {status.message}")
    return found


def status_card(status: RobotStatus) -> str:
    """Return the card, with room for the longest reason, so that no control under it moves."""
    headline, colour = _HEADLINES[status.state] if status.state else ("Not heard", _GREY)
    reserves = status.reserves
    battery = f"{status.volts:.1f} V" if math.isfinite(status.volts) else None
    if battery and reserves and reserves.battery_share is not None:
        battery = f"{reserves.battery_share:.0%}, {battery}"
    facts = {
        "Behavior": status.behavior,
        "Latch": None if status.latched is None else "closed" if status.latched else "open",
        "Distance": f"{status.distance:z.2f} m" if math.isfinite(status.distance) else None,
        "Battery": battery,
    }
    cells = "".join(
        '<div style="white-space:nowrap;overflow:hidden;text-overflow:ellipsis">'
        f'<span style="color:{_GREY}">{name}:</span> <b>{escape(value or "–")}</b></div>'
        for name, value in facts.items()
    )
    return (
        '<div role="status" style="margin:0 .8em .7em;font-size:.8em;overflow-wrap:anywhere">'
        f'<div style="background:{colour};color:white;border-radius:6px;padding:.4em .7em">'
        f'<b style="font-size:1.15em">{headline}</b>'
        '<div style="line-height:1.25em;min-height:6.25em">'
        f"{sentence(status.reason)}</div></div>"
        '<div style="display:grid;grid-template-columns:auto auto;gap:.1em .6em;margin-top:.5em">'
        f"{cells}</div>{_heat_bar(reserves)}</div>"
    )


def _heat_bar(reserves: Reserves | None) -> str:
    """Return the work that is left, over a bar that empties as the servos warm."""
    left = 0.0 if reserves is None else min(max(1 - reserves.heat_share, 0.0), 1.0)
    colour = _GREEN if left > 1 - WARNING_HEAT_SHARE else _AMBER
    colour = _RED if reserves and reserves.rest_seconds else colour
    return (
        '<div style="margin-top:.3em;white-space:nowrap;overflow:hidden;text-overflow:ellipsis">'
        f"{sentence(reserves.work) if reserves else '&nbsp;'}</div>"
        '<div style="height:5px;border-radius:3px;background:#0002">'
        f'<div style="height:100%;border-radius:3px;width:{left:.0%};background:{colour}"></div>'
        "</div>"
    )


def _parts(servos: DiagnosticStatus) -> tuple[str, str]:
    """Return the supervisor's reason, and the stop rules' warning that may follow it."""
    reason, _, warning = servos.message.rpartition("; ")
    return (reason, warning) if reason and servos.level == servos.WARN else (servos.message, "")
