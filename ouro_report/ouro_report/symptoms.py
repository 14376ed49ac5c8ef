"""What a bag shows with no simulation: what stopped the robot, its errors, and its link."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from ouro_bag.robot.run import ERROR, RecordedRun
from ouro_bag.series import Series, stretches
from ouro_common.arrays import Flags
from ouro_core.backend import (
    LOW_BATTERY_SECONDS,
    LOW_BATTERY_VOLTS,
    NO_PACK_VOLTS,
    TELEMETRY_PERIOD,
    Status,
)
from ouro_core.control import BLOCKED
from ouro_core.profile import Range
from ouro_core.stop_rules import CURRENT_WINDOW, STALE_SECONDS, STATUS_REASONS, current_limit
from ouro_core.supervisor import State
from ouro_description.body import GRAVITY
from ouro_hardware.faults import FaultKind
from ouro_hardware.link_stats import SLOW_ROUND_TRIP
from ouro_report.figures import travelled
from ouro_report.findings import Finding

STOPPED = "stopped"
_STATUS_LAG_SECONDS = 0.7  # A status may come this long after its cause.
_FROZEN_SECONDS = 0.5
_MAX_BLOCK_SECONDS = 2.0  # A behavior that says so has stopped pushing by then.
# This is above where the link begins to warn, since a busy computer loses a tenth now and then.
_HEAVY_LOSS = 0.15
_MIN_LOSS_SECONDS = 0.5
_LATE_ANSWER_SECONDS = 0.04
# A phrase in one of the robot's messages names the part that it is about.
_PARTS = {
    "head IMU": "imu_head",
    "mid IMU": "imu_mid",
    "battery is low": "battery",
    "servo rail": "power",
    "current sensor": "power",
    "restarted": "power",
    "lay unread": "computer",
    "control paused": "computer",
    "commands came": "computer",
    "telemetry": "link",
    "dongle": "link",
    "hear its commands": "link",
}


def stops(run: RecordedRun) -> list[Finding]:
    """Return each reason for which a driven robot was stopped, at its first time."""
    found: dict[str, Finding] = {}
    unplugs = _unplugs(run)
    statuses = run.statuses_of("servos")
    for is_fault, group in groupby(statuses, lambda each: each.values.get("state") == State.FAULT):
        lines = list(group)
        if is_fault and _was_driven(run, time := lines[0].time):
            # A restart first shows as silence, so the last reason is the true one. An unplugged
            # dongle shows as nothing else, and only the link's status knows better.
            causes = (reason for at, reason in unplugs.items() if _coincide(at, time))
            stop = _stop(time, next(causes, lines[-1].text.partition("; the servos")[0]), "servos")
            found.setdefault(stop.title.partition(": ")[2], stop)
    faulted = [line.time for line in statuses if line.values.get("state") == State.FAULT]
    for line in run.behavior_statuses:
        is_failure = line.values.get("state") == "failed"
        if is_failure and not any(_coincide(line.time, time) for time in faulted):
            found.setdefault(line.text, _stop(line.time, line.text, line.subject))
    return sorted(found.values(), key=lambda stop: stop.time or 0.0)


def symptoms(run: RecordedRun, figures: dict[str, Any]) -> list[Finding]:
    """Return the stops, and then what else the bag shows. Each part is named once."""
    found = stops(run)
    for finding in (*_sensed(run, figures), *_errors(run), *_link_troubles(run, figures)):
        # A link that stopped the robot may also be lossy or slow, which has a cure of its own.
        is_new = finding.kind in ("packet_loss", FaultKind.DELAY)
        told = (each.part for each in found if not (is_new and each.kind == STOPPED))
        if finding.part not in told:
            found.append(finding)
    return found


def said_blocks(run: RecordedRun) -> list[Range]:
    """Return the start and end of each time for which a behavior said that it was blocked."""
    times = [line.time for line in run.behavior_statuses[1:]] + [run.duration]
    return [
        (line.time, min(end, line.time + _MAX_BLOCK_SECONDS))
        for line, end in zip(run.behavior_statuses, times, strict=False)
        if line.text.startswith(BLOCKED)
    ]


def blocked(run: RecordedRun, start: float, end: float) -> Finding:
    """Say when the robot was blocked, and where, if the bag has its odometry."""
    title = f"Blocked at about {start:.1f} s"
    if run.path:
        title += f", {np.interp(start, run.path.times, travelled(run.path)):z.2f} m from its start"
    advice = (
        f"Until about {end:.1f} s it pushed against something, such as a wall, a step or a sill. "
        "That is no fault of the robot."
    )
    return Finding(BLOCKED, title, advice, part="surroundings", time=start)


def is_from_moving(finding: Finding, run: RecordedRun) -> bool:
    """Tell whether the servos' load or a behavior's failure stopped it, and no broken part."""
    behaviors = {line.subject for line in run.behavior_statuses}
    is_stop = finding.kind == STOPPED and finding.part in ("servos", *behaviors)
    return is_stop and bool(run.applied) and _was_driven(run, finding.time or 0.0)


def is_mid_imu_in_doubt(finding: Finding, run: RecordedRun) -> bool:
    """Tell whether it was stopped for lying on its back, while its head lay on its belly."""
    if "lies on its back" not in finding.title or not run.imu_head:
        return False
    upward = run.imu_head.values[run.imu_head.times <= (finding.time or 0.0), 2]
    return bool(len(upward) and np.median(upward) > GRAVITY / 2)


def _coincide(first: float, second: float) -> bool:
    return abs(first - second) <= _STATUS_LAG_SECONDS


def _was_driven(run: RecordedRun, time: float) -> bool:
    # Unplugging the battery after a run is a fault to the supervisor, but stops nothing.
    just_before = time - np.arange(0.0, _STATUS_LAG_SECONDS, TELEMETRY_PERIOD)
    return not run.applied or not np.isnan(run.applied_at(just_before)).all()


def _unplugs(run: RecordedRun) -> dict[float, str]:
    """Return when the dongle dropped out, each time with a reason in the robot's own form."""
    heard, found = (run.imu_mid or run.imu_head).times, {}
    for is_unplugged, lines in groupby(run.statuses_of("link"), lambda line: line.is_unplugged):
        if is_unplugged:
            time = next(lines).time
            later = heard[heard > time + STALE_SECONDS]
            outcome = f"heard again at {later[0]:.1f} s" if later.size else "not heard again"
            found[time] = (
                "the dongle was unplugged. Check its cable and plugs, and plug it straight into "
                f"the computer. The robot was {outcome}"
            )
    return found


def _quoted(kind: str, reason: str, part: str, time: float | None = None) -> Finding:
    """Make a finding of one of the robot's reasons, which is a cause and then the next step."""
    cause, _, advice = reason.rstrip(".").partition(". ")
    part = next((named for words, named in _PARTS.items() if words in cause), part)
    return Finding(kind, cause[:1].upper() + cause[1:], advice and f"{advice}.", (), part, time)


def _stop(time: float, reason: str, part: str) -> Finding:
    title = f"Stopped at {time:.1f} s: {reason.rstrip('.').partition('. ')[0]}"
    return replace(_quoted(STOPPED, reason, part, time), title=title)


def _sensed(run: RecordedRun, figures: dict[str, Any]) -> Iterator[Finding]:
    """Yield what the robot would have said, for a bag that lacks it or that ended first."""
    volts = run.battery.values
    is_low = (volts >= NO_PACK_VOLTS) & (volts < LOW_BATTERY_VOLTS)
    if (since := _lasting(run.battery, is_low, LOW_BATTERY_SECONDS / 2)) is not None:
        yield _quoted("low_battery", STATUS_REASONS[Status.LOW_BATTERY], "battery", since)
    for imu, flag in ((run.imu_head, Status.HEAD_IMU_FAULT), (run.imu_mid, Status.MID_IMU_FAULT)):
        if (since := _lasting(imu, imu.repeats(), _FROZEN_SECONDS)) is not None:
            yield _quoted("sensor", STATUS_REASONS[flag], "sensors", since)
    if not run.statuses and (figures["current_peak"] or 0.0) > current_limit(run.robot.design):
        title = f"The servos drew {figures['current_peak']:.1f} A for {CURRENT_WINDOW:g} s"
        yield Finding("current", title, "Free whatever blocks them.", part="servos")


def _lasting(series: Series, holds: Flags, seconds: float) -> float | None:
    """Return when a condition first began to hold for that long."""
    edges = stretches(holds)
    starts, ends = series.times[edges[:, 0]], series.times[edges[:, 1] - 1]
    return next(map(float, starts[ends - starts >= seconds]), None)


def _errors(run: RecordedRun) -> Iterator[Finding]:
    """Yield the errors that stopped nothing. A lost link counts only until the driving is over."""
    over = run.applied.times[-1] if run.applied else math.inf
    for time, reason in _unplugs(run).items():
        if time <= over:
            yield _quoted(FaultKind.UNPLUG, reason, "link", time)
    for line in run.statuses:
        if line.level < ERROR or line.subject == "link":
            continue
        if line.subject == "battery":
            is_low = line.text.startswith("low")
            reason = STATUS_REASONS[Status.LOW_BATTERY] if is_low else line.text
            error = _quoted("error", reason, "battery", line.time)
        else:
            error = _quoted("error", line.text.partition("; the")[0], line.subject, line.time)
        if line.subject != "servos" or not (_was_driven(run, line.time) or line.time > over):
            yield replace(error, advice=error.advice or "Run `ouro doctor`.")


def _link_troubles(run: RecordedRun, figures: dict[str, Any]) -> Iterator[Finding]:
    gaps = np.diff((run.imu_mid or run.imu_head).times)
    periods = np.maximum(np.round(gaps[gaps <= STALE_SECONDS] / TELEMETRY_PERIOD), 1)
    is_enough = periods.sum() * TELEMETRY_PERIOD > _MIN_LOSS_SECONDS
    if is_enough and (loss := 1 - len(periods) / periods.sum()) > _HEAVY_LOSS:
        advice = (
            "Commands are lost as often, so the robot moves late and in jerks. Bring the dongle "
            "nearer, away from metal and Wi-Fi routers, close busy programs, and check with "
            "`ouro doctor`."
        )
        yield Finding("packet_loss", f"The link lost {loss:.0%} of its packets", advice, (), "link")
    if (trip := figures["link"]["round_trip"] or 0.0) > SLOW_ROUND_TRIP:
        advice = (
            f"It should be under {1000 * SLOW_ROUND_TRIP:.0f} ms. Plug the dongle straight into "
            "the computer, close busy programs, and check with `ouro doctor`."
        )
        title = f"Too much delay: the link's round trip takes {1000 * trip:.0f} ms"
        yield Finding(FaultKind.DELAY, title, advice, part="link")
    if run.lateness > _LATE_ANSWER_SECONDS:
        title = f"The computer took {1000 * run.lateness:.0f} ms to answer each sample"
        advice = "That adds to the robot's own delay. Close busy programs, or use `viewer:=none`."
        yield Finding("late_computer", title, advice, part="computer")
