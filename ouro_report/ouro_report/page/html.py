"""The report as one HTML page."""

import json
from typing import Any

from ouro_description import body
from ouro_report import verdict
from ouro_report.fit.diagnosis import ReplayDiagnosis
from ouro_report.page import plots
from ouro_report.rendering import render
from ouro_report.report import Report, key_figures

_MAX_ROWS = 200
_MAX_SUSPECTS = 6
# At these widths, in points, a plot's text is about 13 px on a desk and on a phone.
_WIDE = 720
_NARROW = 266
_TIMELINE_PANEL = 84
_OVERLAY_PANEL = 64
# The picture of the robot shows these parts, each on its link and with its label.
_PARTS = {
    "imu_mid": (body.MID_LINK, "IMU"),
    "power": (body.MID_LINK + 1, "power"),
    "imu_head": (body.HEAD_LINK, "IMU"),
}


def page(report: Report) -> str:
    run, faults, diagnosis = report.run, report.figures["faults"], report.diagnosis
    errors = [fault["time"] for fault in faults if fault["level"] == "error"][:_MAX_ROWS]
    profile = run.robot.profile.model_dump(exclude={"uncertainty"})
    timeline = plots.timeline(run, errors, report.blocks)
    overlays = sorted(plots.overlays(diagnosis) if diagnosis else [], key=lambda each: each.times)
    return render(
        "page/report.html.j2",
        [report.bag.absolute(), report.bag.resolve(), *run.settings.values()],
        run.topics,
        report=report,
        settings=_settings(run.settings | {"profile": profile}),
        run=run,
        diagnosis=diagnosis,
        findings=report.findings[:_MAX_ROWS] or [report.lead],
        max_rows=_MAX_ROWS,
        joint_names=body.JOINT_NAMES,
        parts=_PARTS | {"battery": (body.LINK_NAMES.index(run.robot.design.battery[0]), "battery")},
        key_figures=key_figures(report.figures),
        timelines=timeline and [timeline.svg(width, _TIMELINE_PANEL) for width in (_WIDE, _NARROW)],
        blamed=diagnosis and verdict.name(*diagnosis.fit.guess.faults),
        overlays=[chart.svg(_NARROW, _OVERLAY_PANEL) for chart in overlays],
        suspects=diagnosis and _suspects(diagnosis),
        faults=[(f"{f['time']:.2f}", f["level"], f["subject"], f["text"]) for f in faults],
        events=_events(report),
        link=_link(report.figures["link"]),
    )


def _suspects(diagnosis: ReplayDiagnosis) -> list[tuple[str, ...]]:
    return [
        (
            verdict.name(*fit.guess.faults),
            f"{fit.misfit:.2f}",
            f"{fit.agreement:.0%}",
            f"{1000 * fit.guess.delay:.0f} ms",
            f"{fit.guess.slew:.1f} rad/s",
            f"{fit.guess.strength:.0%}",
        )
        for rank, fit in enumerate(diagnosis.ranked)
        if rank < _MAX_SUSPECTS or fit is diagnosis.sound
    ]


def _events(report: Report) -> list[tuple[str, str]]:
    run = report.run
    events = [(0.0, f"latch is {'closed' if first else 'open'}") for first in run.latch.values[:1]]
    events += [(time, f"behavior {name}") for time, name in run.behaviors]
    for event in report.figures["latch_events"]:
        events.append((event["time"], "latch closes" if event["closed"] else "latch opens"))
    return [(f"{time:.2f}", text) for time, text in sorted(events, key=lambda event: event[0])]


def _link(link: dict[str, Any]) -> list[tuple[str, ...]]:
    if link["loss"] is None:
        return []
    gap = f"{1000 * link['longest_gap']:.0f} ms"
    trip = "not measured" if link["round_trip"] is None else f"{1000 * link['round_trip']:.0f} ms"
    return [(f"{link['samples']:,}", f"{link['loss']:.1%}", gap, trip)]


def _settings(settings: dict[str, Any]) -> list[tuple[str, str]]:
    """List the settings that were given, with a row for each key of a nested one."""
    rows = []
    for name, value in settings.items():
        parts = value if isinstance(value, dict) else {"": value}
        for key, each in parts.items():
            if each is not None and each != "":
                text = each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
                rows.append((f"{name}: {key}" if key else name, text))
    return rows
