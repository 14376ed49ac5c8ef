"""Plot a survey: when each wire bends, how tightly, and what it costs the servos."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ouro_cable.results.colors import GOOD_DIAMETERS, MIN_DIAMETERS, bend_colors
from ouro_cable.robot.survey import Crossing, Survey
from ouro_description import JOINT_NAMES

_MAX_COLUMNS = 1000


def plot(survey: Survey) -> Figure:
    crossings = sorted(survey.crossings, key=lambda crossing: crossing.joint)
    rows_height = 1.2 + 0.2 * len(crossings)
    figure = Figure(figsize=(12, rows_height + 3.2), layout="constrained")
    top, bottom = figure.subfigures(2, squeeze=False, height_ratios=[rows_height, 3.2])[:, 0]
    over_time, tightest = top.subplots(1, 2, sharey=True, width_ratios=[2.4, 1])
    _plot_over_time(over_time, crossings, survey)
    _plot_tightest(tightest, crossings)
    joints = [joint for joint in JOINT_NAMES if any(c.joint == joint for c in crossings)]
    bottom.suptitle("Torque to hold the wires, by angle (no line where one is taut or pinched)")
    panels = bottom.subplots(1, len(joints), squeeze=False)[0]
    names = dict.fromkeys(c.wire for c in survey.crossings)
    colors = {name: colormaps["tab20"](2 * i % 19) for i, name in enumerate(names)}
    for axes, joint in zip(panels, joints, strict=True):
        _plot_torques(axes, [c for c in crossings if c.joint == joint], colors)
    panels[0].set_ylabel("mN·m")
    lines = {line.get_label(): line for axes in panels for line in axes.lines}
    legend = bottom.legend(
        lines.values(), lines, loc="outside lower center", ncols=6, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _plot_over_time(axes: Axes, crossings: list[Crossing], survey: Survey) -> None:
    """Draw the tightest bend of each column's times, so that a long run hides no short bend."""
    diameters = np.array([c.radii_m / c.diameter_m for c in crossings])
    starts = np.unique(np.linspace(0, len(survey.times) - 1, _MAX_COLUMNS).astype(int))
    scale = np.linspace(0, GOOD_DIAMETERS, 256)
    colormap = ListedColormap(bend_colors(1 / np.maximum(scale, 1e-9), 1.0))
    image = axes.imshow(
        np.minimum.reduceat(diameters, starts, axis=1),
        cmap=colormap.with_extremes(bad="black"),
        vmin=0,
        vmax=GOOD_DIAMETERS,
        extent=(0, max(survey.times[-1], 0.02), len(crossings) - 0.5, -0.5),
        aspect="auto",
        interpolation="nearest",
    )
    axes.figure.colorbar(image, ax=axes, extend="max", pad=0.01, aspect=40)
    labels = [f"{c.wire}  {c.joint}" for c in crossings]
    axes.set_yticks(range(len(crossings)), labels, fontsize=9, parse_math=False)
    axes.hlines(np.arange(len(crossings) - 1) + 0.5, *axes.get_xlim(), color="white", linewidth=1)
    axes.set(title="Bend radius in diameters (black: no room for the wire)", xlabel="Time, s")


def _plot_tightest(axes: Axes, crossings: list[Crossing]) -> None:
    rows = np.arange(len(crossings))
    found = np.nan_to_num([c.radius_m / c.diameter_m for c in crossings])
    best = [(c.best_radius_m or np.nan) / c.diameter_m for c in crossings]
    axes.barh(rows, found, 0.7, color=bend_colors(1 / np.maximum(found, 1e-9), 1.0))
    axes.plot(best, rows, "kd", markersize=4)
    for row, c in enumerate(crossings):
        harms = [word for word, spell in (("taut", c.taut), ("pinched", c.pinched)) if spell]
        at_right = axes.get_yaxis_transform()
        axes.text(0.98, row, ", ".join(harms), ha="right", va="center", size=9, transform=at_right)
    axes.axvline(MIN_DIAMETERS, color="grey", linestyle=":")
    axes.set_xlim(0, 1.2 * GOOD_DIAMETERS)
    axes.set(title="Tightest (♦ with the best slack)", xlabel="Diameters")


def _plot_torques(axes: Axes, crossings: list[Crossing], colors: dict[str, Any]) -> None:
    angles = crossings[0].angles
    total = np.sum([np.interp(angles, c.angles, c.torques_nm) for c in crossings], axis=0)
    axes.plot(np.degrees(angles), 1000 * total, "k", linewidth=2, label="all")
    for c in crossings:
        line = np.degrees(c.angles), 1000 * c.torques_nm
        axes.plot(*line, color=colors[c.wire], linewidth=1, label=c.wire)
    axes.set(title=crossings[0].joint, xlabel="Degrees", xticks=[-40, 0, 40, 80])
    axes.grid(alpha=0.3)
