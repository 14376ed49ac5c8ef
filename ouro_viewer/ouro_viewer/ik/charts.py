"""Curves over the frames, and bars by marker, as HTML."""

import html
from collections.abc import Mapping, Sequence

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_ik.model.branches import true_runs

COLUMNS = 400  # A longer trial is drawn by its extremes in each of these.
HEIGHT = 110  # pixels
TEAL = "#1f8a7d"
ORANGE = "#c2410c"
GREY = "#8a9096"
_SMALL = "font-size:11px;line-height:1;opacity:0.75"


def curves(
    times: Array,
    lines: Mapping[str, Array],
    unit: str,
    band: Array | None = None,
    shaded: Flags | None = None,
    floor: float | None = None,
) -> str:
    """Draw lines by colour. A `band` lies on both sides of the first, and is cut off if wide."""
    first, shown = next(iter(lines.values())), [*lines.values()]
    if band is not None:
        usual = np.minimum(band, 3 * np.median(band))
        shown += [first - usual, first + usual]
    low, high = _ticked(
        float(np.nanmin(shown)) if floor is None else floor, float(np.nanmax(shown))
    )
    edges = np.linspace(0, len(times), min(COLUMNS, len(times)), endpoint=False).astype(int)

    def points(values: Array, extreme: np.ufunc) -> list[str]:
        heights = np.clip((high - extreme.reduceat(values, edges)) / (high - low), -1, 2)
        return [f"{x + 0.5},{y:.4f}" for x, y in zip(edges.tolist(), heights.tolist(), strict=True)]

    shapes = [
        f'<rect x="{run.start}" width="{run.stop - run.start}" height="1" fill="#8884"/>'
        for run in (true_runs(shaded) if shaded is not None else ())
    ]
    if band is not None:
        outline = points(first + band, np.fmax) + points(first - band, np.fmin)[::-1]
        shapes.append(f'<polygon points="{" ".join(outline)}" fill="{TEAL}" opacity="0.3"/>')
    for colour, values in reversed([*lines.items()]):
        pairs = list(zip(points(values, np.fmax), points(values, np.fmin), strict=True))
        runs = true_runs(~np.isnan(np.fmax.reduceat(values, edges)))
        path = "".join("M" + " ".join(map(" ".join, pairs[run])) for run in runs)
        shapes.append(
            f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="1.5" '
            'stroke-linecap="round" vector-effect="non-scaling-stroke"/>'
        )
    levels = "".join(f"<span>{y + 0.0:.4g}{unit}</span>" for y in (high, (low + high) / 2, low))
    between = "display:flex;justify-content:space-between"
    return (
        '<div style="display:grid;grid-template-columns:46px 1fr;gap:4px;margin:0 12px 8px">'
        f'<div style="{between};flex-direction:column;text-align:right;{_SMALL}">{levels}</div>'
        f'<div data-chart style="position:relative;height:{HEIGHT}px;border:1px solid #8886">'
        f'<svg viewBox="0 0 {len(times)} 1" preserveAspectRatio="none" width="100%" height="100%">'
        f"{''.join(shapes)}</svg>"
        '<i style="position:absolute;top:0;bottom:0;left:var(--cursor);border-left:1px solid"></i>'
        f'</div><span></span><div style="{between};{_SMALL}">'
        f"<span>{times[0]:.2f} s</span><span>{times[-1]:.2f} s</span></div></div>"
    )


def cursor(frame: int, frames: int) -> str:
    """Return what moves the line in every chart, so that no chart is sent again during play."""
    return f"<style>[data-chart] {{ --cursor: {100 * (frame + 0.5) / frames:.2f}%; }}</style>"


def key(names: Mapping[str, str]) -> str:
    """Return a legend, from the names by colour."""
    entries = (f'<b style="color:{colour}">━</b> {html.escape(n)}' for colour, n in names.items())
    return f'<p style="margin:0 12px 6px;font-size:12px">{" &ensp; ".join(entries)}</p>'


def bars(names: Sequence[str], usual: Array, worst: Array, limit: float, chosen: int | None) -> str:
    """Draw a row for each marker that is seen, worst first. Past `limit`, it is orange."""
    rows, longest = [], max(float(np.nanmax(worst)), 1e-3)
    for i in np.argsort(-worst)[: np.count_nonzero(~np.isnan(worst))].tolist():
        colour = ORANGE if worst[i] > limit else TEAL
        dark, light = (f"{100 * each[i] / longest:.1f}%" for each in (usual, worst))
        stops = f"{colour} {dark},{colour}55 {dark} {light},#0000 {light}"
        rows.append(
            f'<tr data-marker="{i}" style="font-weight:{700 if i == chosen else 400}">'
            f'<td style="width:32%;overflow-wrap:anywhere">{html.escape(names[i])}</td>'
            f'<td><div style="height:9px;background:linear-gradient(90deg,{stops})"></div></td>'
            + "".join(f'<td align="right" width="42">{each[i]:.1f}</td>' for each in (usual, worst))
            + "</tr>"
        )
    head = '<tr style="opacity:0.75"><td>mm<td><td align="right">RMS<td align="right">worst</tr>'
    style = "margin:0 12px 8px;width:calc(100% - 24px);font-size:12px;border-collapse:collapse"
    return f'<table style="{style}">{head}{"".join(rows)}</table>'


def _ticked(low: float, high: float) -> tuple[float, float]:
    """Widen a range to round numbers."""
    span = max(high - low, 0.1)
    step = 10.0 ** np.floor(np.log10(span / 2))
    start = np.floor(low / step) * step
    return float(start), float(max(np.ceil(high / step) * step, start + 2 * step))
