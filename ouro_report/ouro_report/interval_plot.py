"""A plot of means with their intervals, over the values that they came from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ouro_common.files import replacing
from ouro_common.outputs import FileKind

INTERVAL_PLOT = FileKind("plot", (".png", ".svg", ".pdf"))
_INK = "#23272e"
_TEAL = "#299e8f"
_MAX_COLUMNS = 4
_MAX_INCHES = 150.0


class Spread(NamedTuple):
    values: Sequence[float]
    mean: float
    interval: tuple[float, float] | None


def plot_intervals(
    path: Path, title: str, panels: Mapping[str, Mapping[str, Spread]], mark_zero: bool = False
) -> None:
    """Draw a panel for each measure, with a row for each name that any of them has."""
    names = list({name: None for rows in panels.values() for name in rows})
    columns = min(len(panels), _MAX_COLUMNS)
    lines = -(-len(panels) // columns)
    width = 2.6 * columns + 0.08 * max(map(len, names)) + 0.6
    height = min(0.5 + lines * (0.9 + 0.4 * len(names)), _MAX_INCHES)
    figure = Figure((width, height), layout="constrained")
    figure.suptitle(title, fontsize=11, parse_math=False, wrap=True)
    grid = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel()
    for axes in grid[len(panels) :]:
        axes.remove()
    for axes, (measure, rows) in zip(grid, panels.items(), strict=False):
        for name, (values, mean, interval) in rows.items():
            row = names.index(name)
            heights = row + np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
            axes.plot(values, heights, ".", color=_TEAL, alpha=0.5)
            axes.plot(interval or (mean, mean), (row, row), "|-", color=_INK, linewidth=2)
            axes.plot(mean, row, "o", color=_INK)
        if mark_zero:
            axes.axvline(0, color=_INK, linewidth=0.8, linestyle=":")
        axes.set_xlabel(measure, parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.locator_params(axis="x", nbins=4)
        axes.spines[["top", "right"]].set_visible(False)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)
