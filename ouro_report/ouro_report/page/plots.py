"""The report's plots."""

from collections.abc import Iterator, Sequence

import numpy as np

from ouro_bag.robot.run import RecordedRun
from ouro_bag.series import Series
from ouro_core.backend import CURRENT, HEAD_ACCEL, MID_ACCEL
from ouro_core.profile import Range
from ouro_report.figures import latch_events, travelled
from ouro_report.fit.comparison import CHANNELS, HEAD_PITCH_RATE, MID_PITCH_RATE
from ouro_report.fit.diagnosis import ReplayDiagnosis
from ouro_report.fit.excerpts import LEAD_IN
from ouro_report.page.chart import INK, Chart, PlotLine

_TEAL = "#299e8f"
_ORANGE = "#f28c33"
_RED = "#cc3838"
_MAX_POINTS = 800
_GAP_SECONDS = 0.75  # The slowest topic that is drawn comes five times a second.
_OVERLAID = {
    HEAD_PITCH_RATE: ("Head gyro y", "rad/s"),
    MID_PITCH_RATE: ("Mid gyro y", "rad/s"),
    HEAD_ACCEL.start: ("Head accel x", "m/s²"),
    MID_ACCEL.start: ("Mid accel x", "m/s²"),
    CURRENT: ("Current", "A"),
}


def timeline(run: RecordedRun, errors: list[float], blocks: Sequence[Range] = ()) -> Chart | None:
    """Plot the run, shaded where it is latched or blocked, with a line at each error."""
    paths = {"odom": (run.path, _TEAL), "simulator's truth": (run.true_path, INK)}
    if run.path and run.true_path and np.allclose(run.path.values[-1], run.true_path.values[-1]):
        del paths["simulator's truth"]
    panels = {
        ("Distance", "m"): [
            _thinned(Series(path.times, travelled(path)), colour, name)
            for name, (path, colour) in paths.items()
            if path
        ],
        ("Current", "A"): [_thinned(run.current, _RED)] if run.current else [],
        ("Battery", "V"): [_thinned(run.battery, _ORANGE)] if run.battery else [],
    }
    if not (panels := {title: lines for title, lines in panels.items() if lines}):
        return None
    shades = {f"{_TEAL}1a": _latched_spans(run), f"{_ORANGE}40": blocks}
    return Chart(panels, (0.0, max(run.duration, 0.1)), shades, {_RED: errors})


def overlays(diagnosis: ReplayDiagnosis) -> Iterator[Chart]:
    """Plot each excerpt as recorded and as simulated, smoothed as for the comparison."""
    for number, excerpt in enumerate(diagnosis.excerpts):
        best, sound = diagnosis.fit.replays[number], diagnosis.sound.replays[number]
        lines = [(best.recorded, INK, 1.5), (sound.simulated, _TEAL, 1.0)]
        if diagnosis.fit.guess.faults:
            lines.append((best.simulated, _ORANGE, 1.0))
        times, channels = excerpt.times[LEAD_IN:], [*CHANNELS]
        panels = {
            title: [PlotLine(times, rows[:, channels.index(of)], ink, w) for rows, ink, w in lines]
            for of, title in _OVERLAID.items()
        }
        yield Chart(panels, (times[0], times[-1]), {}, {})


def _thinned(series: Series, colour: str, label: str = "") -> PlotLine:
    """Return a series' means over equal times, in a band from least to most that loses no peak."""
    starts = series.bin_starts(_MAX_POINTS)
    counts = np.diff(starts, append=len(series))
    times, means = (np.add.reduceat(x, starts) / counts for x in (series.times, series.values))
    low, high = (extreme.reduceat(series.values, starts) for extreme in (np.minimum, np.maximum))
    # A NaN breaks the line, which would otherwise show values for a time when nothing was heard.
    gaps = np.flatnonzero(np.diff(series.times, prepend=series.times[0])[starts] > _GAP_SECONDS)
    times, means, *band = np.insert([times, means, low, high], gaps, np.nan, axis=1)
    return PlotLine(times, means, colour, 1.1, label, band)


def _latched_spans(run: RecordedRun) -> list[Range]:
    """Return the start and the end of each time that the latch was closed."""
    edges = [0.0] * bool(run.latch and run.latch.values[0])
    edges += [*(event["time"] for event in latch_events(run.latch)), run.duration]
    return list(zip(edges[::2], edges[1::2], strict=False))
