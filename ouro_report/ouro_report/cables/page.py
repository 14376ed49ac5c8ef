"""Write a verdict as one HTML file, which needs no server."""

import io
import math
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull

from ouro_bag.series import Series
from ouro_cable import Extreme, Track, Tracks, Verdict, extremes
from ouro_cable.results import answer_text
from ouro_cable.results.answer import BEND, TENSION, TWIST, readings_over_time
from ouro_common.files import write_file
from ouro_common.poses import to_world
from ouro_report.rendering import render

_MAX_POINTS = 1000
_MAX_SPANS = 10
_MAX_BODIES = 200
_RED = "#cc3838"


def write_page(path: Path, verdict: Verdict, title: str) -> None:
    cables = []
    for cable in verdict.cables.values():
        track, worst = cable.track, cable.worst_track if cable.worst_case else None
        bends = [extreme for extreme in extremes(track) if extreme.quantity == BEND]
        tightest = min(bends, key=lambda extreme: extreme.value, default=None)
        cables.append(
            {
                "name": track.name,
                "summary": answer_text.summary(track),
                "cycles": cable.cycles,
                "rows": answer_text.table(cable),
                "worst_case": cable.worst_case and answer_text.worst_case(cable),
                "sensitivities": answer_text.sensitivity_table(cable),
                "over_time": _plot_over_time(track, None if worst and worst.warnings else worst),
                "tightest": tightest and _plot_instant(verdict.tracks, track, tightest),
            }
        )
    page = render(
        "cables/cables.html.j2",
        [Path.cwd() / title, Path.home() / title],
        title=title,
        headline=answer_text.headline(verdict),
        problems=verdict.problems,
        warnings=verdict.tracks.warnings,
        cables=cables,
    )
    write_file(path, page)


def _plot_over_time(track: Track, worst: Track | None) -> str:
    """Plot the worst of the frames at each point, so that a long replay hides no short peak."""
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    bend, tension, twist = figure.subplots(3, 1, sharex=True, squeeze=False)[:, 0]
    for each, style in ((track, "-"), (worst, ":")) if worst else ((track, "-"),):
        starts = Series(each.times).bin_starts(_MAX_POINTS)
        for index, span in enumerate(each.spans[:_MAX_SPANS]):
            readings, look = readings_over_time(each, span), f"C{index}{style}"
            peaks = {key: np.maximum.reduceat(abs(row), starts) for key, row in readings.items()}
            radii_mm = 1000 / np.maximum(peaks[BEND], 1 / each.arc_lengths[-1])
            bend.plot(each.times[starts], radii_mm, look, label=span.name * (each is track))
            tension.plot(each.times[starts], peaks[TENSION], look)
            twist.plot(each.times[starts], peaks.get(TWIST, np.nan * starts), look)
    if worst:
        bend.plot([], [], "k:", label="worst case")
    limits = track.limits
    for axes, label, limit in (
        (bend, "Bend radius, mm", limits.min_bend_radius_m and 1000 * limits.min_bend_radius_m),
        (tension, "Tension, N", limits.max_tension_n),
        (twist, "Twist, degrees", None),
    ):
        if limit:
            axes.axhline(limit, color=_RED, linestyle="--")
        axes.set(ylabel=label, ylim=(0, None))
        axes.grid(alpha=0.3)
    twist.set_xlabel("Time, s")
    if track.spans:
        for text in figure.legend(loc="outside upper center", ncols=4, frameon=False).get_texts():
            text.set_parse_math(False)
    return _svg(figure)


def _plot_instant(tracks: Tracks, track: Track, extreme: Extreme) -> str:
    """Draw the cable from the side, the front and the top, among the outlines of the bodies."""
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    points = track.points_at(extreme.time_s)
    solids = [
        to_world(tracks.body_poses(body, extreme.time_s), body.shape.mesh()[0])
        for body in tracks.bodies[:_MAX_BODIES]
    ]
    centre, half = (points.min(0) + points.max(0)) / 2, 0.7 * np.ptp(points, axis=0).max()
    for axes, (a, b) in zip(
        figure.subplots(1, 3, squeeze=False)[0], ((0, 2), (1, 2), (0, 1)), strict=True
    ):
        for solid in solids:
            outline = solid[:, [a, b]]
            corners = outline[ConvexHull(outline, qhull_options="QJ").vertices]
            axes.fill(*corners.T, color="0.6", alpha=0.4, linewidth=0)
        axes.plot(points[:, a], points[:, b], color="#d9730d", linewidth=2)
        axes.plot(extreme.position[a], extreme.position[b], "o", color=_RED, mfc="none", ms=14)
        axes.set(xlabel=f"{'xyz'[a]}, m", ylabel=f"{'xyz'[b]}, m", aspect="equal")
        axes.set(
            xlim=(centre[a] - half, centre[a] + half), ylim=(centre[b] - half, centre[b] + half)
        )
    radius = answer_text.value_of(extreme) if math.isfinite(extreme.value) else "none"
    figure.suptitle(f"The tightest bend: {radius}, at {extreme.time_s:.3f} s")
    return _svg(figure)


def _svg(figure: Figure) -> str:
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "ouro"}):  # One input then gives one page.
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
