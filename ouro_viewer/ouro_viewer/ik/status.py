"""What the IK page says about its files, its solution and the frame on show, as HTML."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from ouro_ik import Solution
from ouro_ik.formats.summary import summary_row
from ouro_viewer.ik.inputs import MARKERS, SKELETON, Inputs
from ouro_viewer.ik.wording import in_page_words
from ouro_viewer.ik.workspace import Workspace
from ouro_viewer.serving import paragraphs

_WARNING = "font-weight:600;color:#c2410c"
_NEWS_PIXELS = 74  # three lines


def files(inputs: Inputs) -> str:
    names = dict.fromkeys((SKELETON, MARKERS), "none")
    names |= {role: path.name for role, path in inputs.paths.items()}
    return paragraphs([" · ".join(map(": ".join, names.items()))], "overflow-wrap:anywhere")


def waiting(workspace: Workspace) -> str:
    if workspace.waiting is None:
        return ""
    used = workspace.inputs.paths.items()
    new = [path.name for role, path in workspace.waiting.paths.items() if (role, path) not in used]
    advice = (
        f"Set aside: {', '.join(new)}. Your work stays until a matching pair is open. Open the "
        "file that goes with it, or switch and pair them on the Markers tab."
    )
    return paragraphs([advice], _WARNING) + _notes([str(workspace.waiting.pairing)])


def scales(inputs: Inputs) -> str:
    lines = [
        f"{body}: " + " × ".join(f"{f:.3f}" for f in (factors if np.ptp(factors) else factors[:1]))
        for body, factors in (inputs.scales or {}).items()
    ]
    return paragraphs(lines[1:], "margin-bottom:0")  # The first is the ground.


def frame(workspace: Workspace) -> str:
    pairs, markers = workspace.pairs(), workspace.markers
    error = "no handle has a marker"
    if len(pairs):
        sse = float(np.sum((pairs[:, 0] - pairs[:, 1]) ** 2))
        error = f"RMS {1000 * math.sqrt(sse / len(pairs)):.2f} mm, sum of squares {sse:.3g} m²"
    time = [f"At {markers.times[workspace.frame]:.3f} s"] if markers else []
    return paragraphs([*time, f"Frame {workspace.frame}: {error}"], "margin-bottom:2px")


def solution(workspace: Workspace, messages: Iterable[str]) -> str:
    figures, warnings, changes = [], [], workspace.changes
    if solved := workspace.solution:
        figures.append(
            f"Solved in {solved.solve_seconds:.2f} s: mean RMS {1000 * solved.rms_mean:.2f} mm, "
            f"worst {1000 * solved.rms_max:.2f} mm"
        )
        figures.append(_worst_marker(solved))
    if changes:
        warnings.append(f"Stale: you have changed {' and '.join(changes)}. Press Solve.")
    if workspace.is_preview:
        replaced_by = "Another frame or Solve" if solved else "Solve"
        warnings.append(
            f"This pose is a preview. {replaced_by} replaces it, and no download holds it."
        )
    news = paragraphs(warnings, _WARNING) + _notes(messages, "font-weight:600")
    return (
        paragraphs(figures, "text-decoration:line-through;opacity:0.6" if changes else "")
        # Room is kept for what comes and goes, so that no control moves from under the pointer.
        + f'<div style="display:flow-root;min-height:{_NEWS_PIXELS}px">{news}</div>'
        + _notes(workspace.notes)
    )


@lru_cache(maxsize=1)
def _worst_marker(solved: Solution) -> str:
    row = summary_row("", solved)
    return (
        f"Worst frame: {np.nanargmax(solved.rms)}. Worst marker: {row.worst_marker}, "
        f"{1000 * (row.worst_distance or 0):.1f} mm in frame {row.worst_frame}."
    )


def _notes(lines: Iterable[str], style: str = "") -> str:
    return paragraphs(map(in_page_words, lines), f"overflow-wrap:anywhere;{style}")
