"""Panels of lines over one time axis, as SVG. Matplotlib would take as long as the diagnosis."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ouro_bag.series import stretches
from ouro_common.arrays import Array
from ouro_core.profile import Range

INK = "#23272e"
# These lengths are in points, in which the text is 10 high.
_LEFT = 60
_RIGHT = 10
_GAP = 10
_BOTTOM = 32
_TIME_TICK_SPACING = 40
_VALUE_TICK_SPACING = 12
_MARGIN_SHARE = 0.05
_MIN_MARGIN = 0.005  # A line that is level but for rounding is not magnified.


class PlotLine(NamedTuple):
    """A line, which breaks at a NaN. Its `band` is a row of lower and a row of upper edges."""

    times: Array
    values: Array
    colour: str
    width: float = 1.0
    label: str = ""
    band: Sequence[Array] = ()


@dataclass(frozen=True)
class Chart:
    """Each panel has a title of a name and a unit. Shades and marks are drawn across all panels.

    Attributes:
        shades: For each colour, the times that it covers.
        marks: For each colour, the times of its dashed lines.
    """

    panels: Mapping[tuple[str, str], Sequence[PlotLine]]
    times: Range
    shades: Mapping[str, Sequence[Range]]
    marks: Mapping[str, Sequence[float]]

    def svg(self, width: int, panel_height: int) -> str:
        inner, pitch = width - _LEFT - _RIGHT, panel_height + _GAP
        bottom = pitch * len(self.panels)
        panels = (
            f'<g transform="translate({_LEFT} {_GAP + row * pitch})">'
            f"{''.join(self._panel(title, lines, inner, panel_height))}</g>"
            for row, (title, lines) in enumerate(self.panels.items())
        )
        ticks = _ticks(self.times, inner, _TIME_TICK_SPACING)
        labels = [_text(_LEFT + x, bottom + 15, label) for x, label in ticks]
        labels.append(_text(_LEFT + inner / 2, bottom + 28, "Time, s"))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + _BOTTOM}" '
            f'font-family="system-ui, sans-serif" font-size="10" fill="{INK}" '
            f'stroke-linejoin="round">{"".join([*panels, *labels])}</svg>'
        )

    def _panel(
        self, title: tuple[str, str], lines: Sequence[PlotLine], width: int, height: int
    ) -> Iterator[str]:
        shown = np.hstack([row for line in lines for row in (line.values, *line.band)])
        margin = max(_MARGIN_SHARE * (np.nanmax(shown) - np.nanmin(shown)), _MIN_MARGIN)
        values = np.nanmin(shown) - margin, np.nanmax(shown) + margin

        def across(times: Array | Sequence[float]) -> Array:
            return (np.asarray(times) - self.times[0]) / np.ptp(self.times) * width

        def points(times: Array, row: Array) -> str:
            places = zip(across(times), np.interp(row, values, (height, 0)), strict=True)
            return " ".join(f"{x:.1f},{y:.1f}" for x, y in places)

        yield f'<svg width="{width}" height="{height}">'  # An inner picture clips its lines.
        for colour, spans in self.shades.items():
            boxes = "".join(f"M{a:.1f},0H{b:.1f}V{height}H{a:.1f}" for a, b in map(across, spans))
            yield f'<path d="{boxes}" fill="{colour}"/>'
        for line in lines:
            for rows in (slice(*ends) for ends in stretches(~np.isnan(line.values))):
                times = line.times[rows]
                if line.band:
                    low, high = (edge[rows] for edge in line.band)
                    outline = points(np.r_[times, times[::-1]], np.r_[low, high[::-1]])
                    yield f'<path d="M{outline}" fill="{line.colour}" opacity="0.25"/>'
                yield _stroke(f"M{points(times, line.values[rows])}", line.colour, line.width)
        for colour, marks in self.marks.items():
            dashes = "".join(f"M{x:.1f},0V{height}" for x in across(marks))
            yield f'<g stroke-dasharray="5 3">{_stroke(dashes, colour, 1.5)}</g>'
        yield "</svg>"
        for row, line in enumerate(lines if len(lines) > 1 else ()):
            yield _text(8, 9 + 12 * row, line.label, "start", line.colour) if line.label else ""
        axes = f"M0,0V{height}H{width}"
        for x, _ in _ticks(self.times, width, _TIME_TICK_SPACING):
            axes += f"M{x:.1f},{height}v3.5"
        for y, label in _ticks(values, height, _VALUE_TICK_SPACING):
            axes += f"M0,{height - y:.1f}h-3.5"
            yield _text(-6, height - y + 3.5, label, "end")
        yield _stroke(axes, INK, 0.8)
        for row, text in enumerate(title, 1):
            yield f'<g transform="rotate(-90)">{_text(-height / 2, 11 * row - _LEFT, text)}</g>'


def _ticks(limits: Range, length: float, spacing: float) -> list[tuple[float, str]]:
    """Return the place and the label of round values that lie at least `spacing` apart."""
    (low, high), least = limits, np.ptp(limits) * spacing / length
    decade = 10.0 ** math.floor(math.log10(least))
    step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= least)
    decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
    values = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    return [((each - low) / (high - low) * length, f"{each:z.{decimals}f}") for each in values]


def _stroke(path: str, colour: str, width: float) -> str:
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def _text(x: float, y: float, text: str, anchor: str = "middle", colour: str = INK) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{text}</text>'
