"""The IK page's panel of results: any angle over time, and the errors by frame and by marker."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import viser

from ouro_common.arrays import Array, Flags
from ouro_ik import Solution
from ouro_ik.formats.summary import USUAL_DISTANCE
from ouro_ik.formats.tables import NOT_IN_THE_BARS
from ouro_ik.model.kinematics import HINGE, SLIDE
from ouro_ik.model.transforms import Coupled
from ouro_viewer.ik import charts
from ouro_viewer.ik.controls import Listen
from ouro_viewer.ik.workspace import Workspace
from ouro_viewer.scripts import add_scripts
from ouro_viewer.serving import paragraphs

_WIDTH = 350  # pixels
_NOTHING = "(none)"
_HEADING = "font-weight:600;margin-top:4px"


class AngleCurve(NamedTuple):
    """One value in every frame, in degrees or millimetres."""

    values: Array
    deviations: Array
    unit: str
    is_unfixed: Flags


def angle_curves(solution: Solution) -> dict[str, AngleCurve]:
    """Return each of a model's coordinates, and each degree of freedom that is none of them."""
    skeleton, curves = solution.skeleton, dict[str, AngleCurve]()
    unfixed = np.asarray(solution.unseen) | np.asarray(solution.barely_seen)
    marks = dict(zip(skeleton.dof_names, unfixed.T, strict=True))

    def add(name: str, values: Array, deviations: Array, kind: int, driver: object) -> None:
        factor, unit = {HINGE: (np.degrees(1), "°"), SLIDE: (1000, " mm")}.get(kind, (1, ""))
        flags = marks.get(str(driver), np.zeros(len(values), dtype=bool))
        curves.setdefault(name, AngleCurve(factor * values, factor * deviations, unit, flags))

    bars = solution.coordinate_deviations()
    for name, values in skeleton.coordinate_values(solution.poses).items():
        amount, is_angle, *_ = skeleton.coordinates[name]
        driver = amount.unwound()[0] if isinstance(amount, Coupled) else amount
        add(name, values, bars[name], HINGE if is_angle else SLIDE, driver)
    for i, name in enumerate(skeleton.dof_names):
        deviations = np.asarray(solution.deviations)[:, i]
        add(name, solution.poses[:, i], deviations, int(skeleton.chain.dof_kind[i]), name)
    return curves


class ResultsPanel:
    """It shows while there is a solution. A click on a chart calls `seek` with the frame."""

    def __init__(
        self, gui: viser.GuiApi, workspace: Workspace, listen: Listen, seek: Callable[[int], None]
    ) -> None:
        self._workspace, self._seek = workspace, seek
        self._solution: Solution | None = None
        self._curves: dict[str, AngleCurve] = {}
        self._marker: int | None = None
        self._drawn: tuple[str, int | None] | None = None
        self._panel = gui.add_panel(visible=False)
        with self._panel.add_tab("Results", viser.Icon.CHART_LINE):
            add_scripts(gui, "ik/results.js")
            gui.add_html("<i data-clicks></i>")  # It marks the next box for results.js.
            listen(gui.add_text("Clicks", ""), self._clicked)
            self._angle: Any = gui.add_dropdown("Angle", [_NOTHING])
            self._now, self._angle_chart, self._errors = (gui.add_html("") for _ in range(3))
        listen(self._angle, lambda _: None)  # The page draws after every action.
        self._panel.dock_left()
        self._panel.set_width(_WIDTH)

    def update(self) -> None:
        solution, frame = self._workspace.solution, self._workspace.frame
        self._panel.visible = solution is not None
        if solution is None:
            return
        if solution is not self._solution:
            self._take(solution)
        curve = self._curves.get(self._angle.value)
        if self._drawn != (self._angle.value, self._marker):
            self._drawn = self._angle.value, self._marker
            self._angle_chart.content = _angle_chart(solution, curve) if curve else ""
            self._errors.content = _error_charts(solution, self._marker)
        lines = []
        if curve:
            value, band = curve.values[frame], 2 * curve.deviations[frame]
            doubt = ", not fixed by the markers" * bool(curve.is_unfixed[frame])
            digits = 1 if curve.unit else 3
            lines.append(
                f"Now {value:.{digits}f}{curve.unit} ± {band:.{digits}f}{curve.unit}{doubt}"
            )
        self._now.content = charts.cursor(frame, len(solution.poses)) + paragraphs(lines, _HEADING)

    def _take(self, solution: Solution) -> None:
        self._solution, self._curves = solution, angle_curves(solution)
        self._marker = self._drawn = None
        chosen = self._angle.value
        if chosen not in self._curves:  # The angle that moves most is the likeliest to be wanted.
            moves = {n: np.ptp(c.values) * (c.unit == "°") for n, c in self._curves.items()}
            chosen = max(moves, key=lambda name: moves[name], default=_NOTHING)
        self._angle.options = list(self._curves) or [_NOTHING]
        self._angle.value = chosen

    def _clicked(self, click: str) -> None:
        if (solution := self._workspace.solution) is None:
            return
        with suppress(ValueError, IndexError, OverflowError):  # It may be of an older solution.
            kind, value, _ = click.split()
            if kind == "marker":
                self._seek(int(np.nanargmax(solution.distances[:, int(value)])))
                self._marker = int(value)
            else:
                self._seek(max(int(float(value) * len(solution.poses)), 0))


def _angle_chart(solution: Solution, curve: AngleCurve) -> str:
    lines, band = {charts.TEAL: curve.values}, 2 * curve.deviations
    grey = " In the grey frames the markers do not fix it." * bool(curve.is_unfixed.any())
    caption = f"The band is ± 2 standard deviations. {NOT_IN_THE_BARS}{grey}"
    chart = charts.curves(solution.times, lines, curve.unit, band, curve.is_unfixed)
    return chart + paragraphs([caption], "font-size:12px;opacity:0.75")


def _error_charts(solution: Solution, marker: int | None) -> str:
    names, distances = solution.skeleton.handle_names, 1000 * solution.distances
    lines = {charts.TEAL: 1000 * solution.rms, charts.GREY: np.fmax.reduce(distances, axis=1)}
    key = {charts.TEAL: "RMS", charts.GREY: "worst marker"}
    if marker is not None:
        lines = {charts.ORANGE: distances[:, marker]} | lines
        key[charts.ORANGE] = names[marker]
    usual, worst = 1000 * solution.rms_by_handle, np.fmax.reduce(distances, axis=0)
    return (
        paragraphs(["Error by frame: click to go there"], _HEADING)
        + charts.curves(solution.times, lines, " mm", floor=0.0)
        + charts.key(key)
        + paragraphs(["Error by marker: click for its worst frame"], _HEADING)
        + charts.bars(names, usual, worst, 1000 * USUAL_DISTANCE, marker)
    )
