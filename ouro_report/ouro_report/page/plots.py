"""The report's plots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ouro_bag.robot.run import RecordedRun
from ouro_bag.series import Series
from ouro_core.backend import CURRENT, HEAD_ACCEL, MID_ACCEL
from ouro_core.profile import Range
from ouro_report.figures import latch_events, travelled
from ouro_report.fit.comparison import CHANNELS, HEAD_PITCH_RATE, MID_PITCH_RATE
from ouro_report.fit.diagnosis import ReplayDiagnosis
from ouro_report.fit.excerpts import LEAD_IN

_INK = "#23272e"
_TEAL = "#299e8f"
_ORANGE = "#f28c33"
_RED = "#cc3838"
# At these widths, in inches, the text is about 13 px on a desk and on a phone.
WIDE = 10.0
NARROW = 3.7
_MAX_POINTS = 800
_GAP_SECONDS = 0.75  # The slowest topic that is drawn comes five times a second.
_OVERLAID = {
    HEAD_PITCH_RATE: "Head gyro y\nrad/s",
    MID_PITCH_RATE: "Mid gyro y\nrad/s",
    HEAD_ACCEL.start: "Head accel x\nm/s²",
    MID_ACCEL.start: "Mid accel x\nm/s²",
    CURRENT: "Current\nA",
}


def timeline(
    run: RecordedRun, fault_times: list[float], width: float, blocks: Sequence[Range] = ()
) -> Figure | None:
    """Plot the run, shaded where it is latched or blocked, with a line at each error."""
    paths = {"odom": (run.path, _TEAL), "simulator's truth": (run.true_path, _INK)}
    if run.path and run.true_path and np.allclose(run.path.values[-1], run.true_path.values[-1]):
        del paths["simulator's truth"]
    rows = {
        "Distance\nm": {k: (Series(p.times, travelled(p)), c) for k, (p, c) in paths.items() if p},
        "Current\nA": {"": (run.current, _RED)} if run.current else {},
        "Battery\nV": {"": (run.battery, _ORANGE)} if run.battery else {},
    }
    rows = {label: lines for label, lines in rows.items() if lines}
    if not rows:
        return None
    figure, grid = _column(len(rows), width, 1.3)
    for axes, (label, lines) in zip(grid, rows.items(), strict=True):
        for name, (series, colour) in lines.items():
            _draw_thinned(axes, series, colour, name)
        axes.set_ylabel(label)
        whole_height = axes.get_xaxis_transform()
        spans = _latched_spans(run)
        axes.broken_barh(spans, (0, 1), transform=whole_height, color=_TEAL, alpha=0.1, lw=0)
        for start, end in blocks:
            axes.axvspan(start, end, color=_ORANGE, alpha=0.25, lw=0)
        axes.vlines(fault_times, 0, 1, transform=whole_height, color=_RED, linestyles="dashed")
        axes.set_xlim(0, max(run.duration, 0.1))
        if len(lines) > 1:
            axes.legend(frameon=False)
    return figure


def overlay(diagnosis: ReplayDiagnosis, number: int) -> Figure:
    """Plot one excerpt as recorded and as simulated, smoothed as for the comparison."""
    best, sound = diagnosis.fit.replays[number], diagnosis.sound.replays[number]
    lines = [(best.recorded, _INK, 1.5), (sound.simulated, _TEAL, 1.0)]
    if diagnosis.fit.guess.faults:
        lines.append((best.simulated, _ORANGE, 1.0))
    figure, grid = _column(len(_OVERLAID), NARROW, 1.0)
    times = diagnosis.excerpts[number].times[LEAD_IN:]
    for axes, (column, title) in zip(grid, _OVERLAID.items(), strict=True):
        axes.set_ylabel(title, fontsize=9)
        axes.margins(x=0)
        for readings, colour, width in lines:
            axes.plot(times, readings[:, list(CHANNELS).index(column)], color=colour, lw=width)
    return figure


def _column(rows: int, width: float, height: float) -> tuple[Figure, np.ndarray]:
    figure = Figure((width, rows * height + 0.6), layout="constrained")
    grid = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
    grid[-1].set_xlabel("Time, s")
    figure.align_ylabels()
    return figure, grid


def _draw_thinned(axes: Axes, series: Series, colour: str, label: str) -> None:
    """Draw a series' means over equal times, in a band from least to most that loses no peak."""
    starts = series.bin_starts(_MAX_POINTS)
    counts = np.diff(starts, append=len(series))
    times, means = (np.add.reduceat(x, starts) / counts for x in (series.times, series.values))
    low, high = (extreme.reduceat(series.values, starts) for extreme in (np.minimum, np.maximum))
    # A NaN breaks the line, which would otherwise show values for a time when nothing was heard.
    gaps = np.flatnonzero(np.diff(series.times, prepend=series.times[0])[starts] > _GAP_SECONDS)
    times, means, low, high = np.insert([times, means, low, high], gaps, np.nan, axis=1)
    axes.fill_between(times, low, high, color=colour, alpha=0.25, lw=0)
    axes.plot(times, means, color=colour, lw=1.1, label=label)


def _latched_spans(run: RecordedRun) -> list[tuple[float, float]]:
    """Return the start and the length of each time that the latch was closed."""
    edges = [0.0] * bool(run.latch and run.latch.values[0])
    edges += [*(event["time"] for event in latch_events(run.latch)), run.duration]
    return [(start, end - start) for start, end in zip(edges[::2], edges[1::2], strict=False)]
