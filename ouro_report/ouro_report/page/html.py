"""The report as one HTML page."""

import base64
import io
import re
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from ouro_report import verdict
from ouro_report.findings import Findings, key_figures
from ouro_report.fit.diagnosis import Diagnosis
from ouro_report.page import plots

_MOST_ROWS, _SUSPECTS_SHOWN = 200, 6


def page(findings: Findings) -> str:
    run, faults, diagnosis = findings.run, findings.figures["faults"], findings.diagnosis
    errors = [fault["time"] for fault in faults if fault["level"] == "error"]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"prose": _prose, "svg": _svg}
    return templates.get_template("report.html.j2").render(
        vars(findings),
        most_rows=_MOST_ROWS,
        plots=plots,
        behaviors=list(dict.fromkeys(name for _, name in run.behaviors if name != "none")),
        headline=verdict.headline(diagnosis),
        explanation=verdict.explanation(diagnosis, run),
        key_figures=key_figures(findings.figures),
        timeline=plots.timeline(run, errors[:_MOST_ROWS]),
        suspects=diagnosis and _suspects(diagnosis),
        faults=[(f"{f['time']:.2f}", f["level"], f["subject"], f["text"]) for f in faults],
        events=_events(findings),
        link=_link(findings.figures["link"]),
    )


def _suspects(diagnosis: Diagnosis) -> list[tuple[str, ...]]:
    return [
        (
            verdict.name(suspect),
            f"{fit.misfit:.2f}",
            f"{fit.agreement:.0%}",
            f"{1000 * fit.guess.delay:.0f} ms",
            f"{fit.guess.slew:.1f} rad/s",
            f"{fit.guess.strength:.0%}",
        )
        for rank, (suspect, fit) in enumerate(diagnosis.fits.items())
        if rank < _SUSPECTS_SHOWN or suspect is diagnosis.sound
    ]


def _events(findings: Findings) -> list[tuple[str, str]]:
    run = findings.run
    events = [(0.0, f"latch is {'closed' if first else 'open'}") for first in run.latch.values[:1]]
    events += [(time, f"behavior {name}") for time, name in run.behaviors]
    for event in findings.figures["latch_events"]:
        events.append((event["time"], "latch closes" if event["closed"] else "latch opens"))
    return [(f"{time:.2f}", text) for time, text in sorted(events, key=lambda event: event[0])]


def _link(link: dict[str, Any]) -> list[tuple[str, ...]]:
    if link["loss"] is None:
        return []
    gap = f"{1000 * link['longest_gap']:.0f} ms"
    trip = "not measured" if link["round_trip"] is None else f"{1000 * link['round_trip']:.0f} ms"
    return [(f"{link['samples']:,}", f"{link['loss']:.1%}", gap, trip)]


def _prose(text: str) -> Markup:
    """Escaped, with what stands between backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _svg(figure: Figure) -> str:
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "ouro"}):  # so that one bag gives one page
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
