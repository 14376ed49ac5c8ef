"""A verdict as HTML: pass or fail first, and then a line for each cable."""

from collections.abc import Sequence
from html import escape
from itertools import islice, starmap

from ouro_cable import CableVerdict, Verdict
from ouro_cable.results.answer import BEND
from ouro_cable.results.answer_text import headline, share, value_of, worst_case
from ouro_viewer import serving

_GREEN = "#1b7a46"
_RED = "#b3261e"
_GREY = "#5c6370"
_MAX_LINES = 50


def verdict_card(verdict: Verdict, is_stale: bool) -> str:
    """Return the headline, which is green only for a checked answer of the present scene."""
    colour = _GREEN if verdict.is_checked and verdict.margin is not None else _GREY
    colour = _GREY if is_stale else colour if verdict.passes else _RED
    text = "The scene has changed, and has no answer yet." if is_stale else headline(verdict)
    style = f"background:{colour};color:white;padding:8px 10px;border-radius:4px;font-weight:600"
    return serving.paragraphs([text], f"{style};min-height:76px;box-sizing:border-box")


def details(verdict: Verdict, is_stale: bool) -> str:
    """List the cables and problems at a fixed height, so that no control below them moves."""
    cables = dict(islice(verdict.cables.items(), _MAX_LINES))
    rows = [("Cable", "Margin", "Tightest bend"), *starmap(_line, cables.items())]
    cases = [f"{name}. {text}" for name, cable in cables.items() if (text := worst_case(cable))]
    content = html_table(rows) * (len(cables) > 1)
    content += serving.paragraphs(verdict.problems[:_MAX_LINES], f"color:{_RED}")
    content += serving.paragraphs(cases if verdict.is_checked else ())
    height = 120 if len(verdict.tracks) + len(verdict.tracks.failures) > 1 else 64
    return f'<div style="height:{height}px;overflow:auto">{"" if is_stale else content}</div>'


def _line(name: str, cable: CableVerdict) -> tuple[str, str, str]:
    bends = [extreme for extreme in cable.extremes if extreme.quantity == BEND]
    tightest = value_of(min(bends, key=lambda extreme: extreme.value)) if bends else ""
    return name, "no limits" if cable.margin is None else share(cable.margin), tightest


def html_table(rows: Sequence[Sequence[str]]) -> str:
    """Return rows of plain text, of which the first is the header."""
    lines = [
        "".join(f'<{tag} style="padding-right:8px">{escape(cell)}</{tag}>' for cell in row)
        for tag, row in zip(["th", *["td"] * len(rows)], rows, strict=False)
    ]
    style = "margin:0 12px 6px;font-size:12px;text-align:left;width:calc(100% - 24px)"
    return f'<table style="{style}"><tr>{"</tr><tr>".join(lines)}</tr></table>'
