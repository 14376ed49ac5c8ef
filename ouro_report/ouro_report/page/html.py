"""The report as one HTML page, which runs no script and loads nothing."""

import base64
import io
import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ouro_report import verdict
from ouro_report.findings import Findings, Harness, key_figures
from ouro_report.page import plots

_MOST_ROWS, _SUSPECTS_SHOWN = 200, 6
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #23272e; background: white;
  max-width: 62em; margin: 2em auto; padding: 0 1.2em; overflow-wrap: break-word }
h1 { margin: 0 }
h2 { font-size: 1.2em; margin: 2em 0 .5em; padding-bottom: .2em; border-bottom: 1px solid #e3e1da }
img { width: 100% }
code { background: #0000000d; border-radius: 3px; padding: 0 .25em }
.note, th, .tiles span { color: #6b7280 }
.verdict { border-left: 6px solid #6b7280; background: #f5f4f0; border-radius: 6px;
  padding: .9em 1.2em; margin: 1.2em 0 }
.verdict b { font-size: 1.35em } .verdict p { margin: .3em 0 0 }
.verdict.sound { border-color: #299e8f; background: #e9f6f4 }
.verdict.fault { border-color: #f28c33; background: #fef3e8 }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(10.5em, 1fr)); gap: .7em }
.tiles div { background: #f5f4f0; border-radius: 6px; padding: .6em .9em }
.tiles b { display: block; font-size: 1.4em } .tiles span { font-size: .87em }
.table { overflow-x: auto }
table { border-collapse: collapse; font-size: .93em; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .25em 1.6em .25em 0 }
th { font-weight: 500 } td { border-top: 1px solid #eeece6 }
"""


def page(findings: Findings) -> str:
    figures, run = findings.figures, findings.run
    errors = [fault["time"] for fault in figures["faults"] if fault["level"] == "error"]
    tiles = (
        f"<div><span>{label}</span><b>{value}</b></div>" for label, value in key_figures(figures)
    )
    parts = [
        f"<h1>Ouro run: {escape(findings.name)}</h1>",
        _note(_subtitle(findings)),
        _verdict(findings),
        f'<div class="tiles">{"".join(tiles)}</div>',
    ]
    if timeline := plots.timeline(run, errors[:_MOST_ROWS]):
        parts += [
            "<h2>The run</h2>",
            _image(timeline, "Distance, current and battery voltage over time"),
            _note("Shaded: the latch is closed. Dashed: an error."),
        ]
    parts += [
        *_comparison(findings),
        "<h2>Faults</h2>",
        _faults(figures),
        "<h2>Latch events and behaviors</h2>",
        _events(findings),
        "<h2>Link quality</h2>",
        _link(figures["link"]),
        "<h2>Harness</h2>",
        *_harness(findings.harness),
        "<h2>Settings</h2>",
        _table(("Setting", "Value"), [(k, v) for k, v in run.settings.items() if v != ""])
        or _note("The bag does not hold them: it was not recorded by `record:=`."),
    ]
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Ouro run: {escape(findings.name)}</title><style>{_STYLE}</style>\n"
        + "\n".join(parts)
        + "\n</html>\n"
    )


def _subtitle(findings: Findings) -> str:
    run = findings.run
    text = f"{run.duration:.1f} s" + (f" of /{run.namespace}" if run.namespace else "")
    if names := list(dict.fromkeys(name for _, name in run.behaviors if name != "none")):
        text += f": {', '.join(names[:10])}"
    missing = [f"Not in the bag: {', '.join(run.missing)}."] if run.missing else []
    return " ".join([f"{text}.", *missing, *run.warnings])


def _verdict(findings: Findings) -> str:
    diagnosis = findings.diagnosis
    mood = "" if not diagnosis else "sound" if diagnosis.verdict is diagnosis.sound else "fault"
    text = _text(" ".join(verdict.explanation(diagnosis, findings.run)))
    return f'<div class="verdict {mood}"><b>{verdict.headline(diagnosis)}</b><p>{text}</p></div>'


def _comparison(findings: Findings) -> list[str]:
    if not (diagnosis := findings.diagnosis):
        return []
    shown = dict.fromkeys([*list(diagnosis.fits)[:_SUSPECTS_SHOWN], diagnosis.sound])
    rows = [
        (
            verdict.name(suspect),
            f"{fit.misfit:.2f}",
            f"{fit.agreement:.0%}",
            f"{1000 * fit.guess.delay:.0f} ms",
            f"{fit.guess.slew:.1f} rad/s",
            f"{fit.guess.strength:.0%}",
        )
        for suspect, fit in diagnosis.fits.items()
        if suspect in shown
    ]
    return [
        "<h2>Beside the simulator</h2>",
        _note("The recorded commands, replayed. A simulated wheel is kept turning in step."),
        _image(plots.overlay(diagnosis), "Recorded and simulated gyros, accelerations and current"),
        _table(("Simulated with", "Misfit", "Agreement", "Delay", "Speed", "Strength"), rows),
        _note(
            "Misfit is the sensors' mean error, where 1 is their noise. Agreement is the share of "
            "the gyros' signal that the simulator reproduces."
        ),
        "<h2>Servo load</h2>",
        _image(plots.servo_load(diagnosis.fits[diagnosis.verdict].load), "Load of each servo"),
        _note("The robot does not measure this. It is the simulated robot's, in those replays."),
    ]


def _faults(figures: dict[str, Any]) -> str:
    if "/diagnostics" in figures["missing_topics"]:
        return _note("Not known: the bag has no /diagnostics.")
    rows = [(f"{f['time']:.2f}", f["level"], f["subject"], f["text"]) for f in figures["faults"]]
    return _table(("Time, s", "Level", "Of", "What the robot said"), rows) or _note("None.")


def _events(findings: Findings) -> str:
    run = findings.run
    events = [
        (0.0, f"latch is {'closed' if closed else 'open'}") for closed in run.latch.values[:1]
    ]
    events += [(time, f"behavior {name}") for time, name in run.behaviors]
    for event in findings.figures["latch_events"]:
        events.append((event["time"], "latch closes" if event["closed"] else "latch opens"))
    rows = [(f"{time:.2f}", text) for time, text in sorted(events, key=lambda event: event[0])]
    return _table(("Time, s", "Event"), rows) or _note("Not in the bag.")


def _link(link: dict[str, Any]) -> str:
    if link["loss"] is None:
        return _note("Not known: the bag has no IMU samples.")
    trip = "not measured" if link["round_trip"] is None else f"{1000 * link['round_trip']:.0f} ms"
    row = (
        f"{link['samples']:,}",
        f"{link['loss']:.1%}",
        f"{1000 * link['longest_gap']:.0f} ms",
        trip,
    )
    return _table(("Samples heard", "Lost", "Longest gap", "Round trip, median"), [row])


def _harness(harness: Harness) -> list[str]:
    sentences = [f"<p>{_text(sentence)}</p>" for sentence in harness.sentences]
    return [*sentences, _table(harness.rows[0], harness.rows[1:])] if harness.rows else sentences


def _text(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def _note(text: str) -> str:
    return f'<p class="note">{_text(text)}</p>'


def _table(heads: Iterable[str], rows: Sequence[Iterable[object]]) -> str:
    """Empty without rows."""

    def line(tag: str, cells: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    if not rows:
        return ""
    lines = "\n".join([line("th", heads), *(line("td", row) for row in rows[:_MOST_ROWS])])
    rest = len(rows) - _MOST_ROWS
    more = _note(f"And {rest:,} more, which `--json` lists.") if rest > 0 else ""
    return f'<div class="table"><table>{lines}</table></div>{more}'


def _image(figure: Figure, description: str) -> str:
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "ouro"}):  # so that one bag gives one page
        figure.savefig(svg, format="svg", metadata={"Date": None})
    data = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{data}">'
