"""The ways to colour a cable by its state. Each scale spans the values in the tracks at hand."""

from typing import Any

import numpy as np

from ouro_cable import Track, Tracks
from ouro_cable.results.answer_text import amount
from ouro_cable.results.colors import GOOD_DIAMETERS, MIN_DIAMETERS, limit_colors
from ouro_common.arrays import Array

OWN = "Cable"
BEND = "Bend radius"
LIMIT = "Bend limit"
TENSION = "Tension"
TWIST = "Twist"
COLOURINGS = (OWN, BEND, LIMIT, TENSION, TWIST)
_FIELDS = {BEND: "curvature", TENSION: "tension", TWIST: "twist_rate"}
_RAMP = np.array([(0.2, 0.3, 0.75), (0.1, 0.7, 0.6), (0.98, 0.8, 0.1), (0.85, 0.08, 0.1)])
_FRAMES_SEEN = 200
_TOP_PERCENTILE = 99  # One brief peak must not turn all else blue.


class Scales:
    def __init__(self, tracks: Tracks) -> None:
        self._ranges = {}
        for colouring in _FIELDS:
            rows = [
                (t, slice(None, None, len(t.times) // _FRAMES_SEEN + 1)) for t in tracks.values()
            ]
            seen = np.concatenate([_values(track, colouring, at).ravel() for track, at in rows])
            low, high = np.nanpercentile(seen, [0, _TOP_PERCENTILE])
            self._ranges[colouring] = float(low), float(high if high > low else np.nanmax(seen))

    def colours(self, track: Track, colouring: str, frame: int) -> Array:
        """Return each node's colour, in sRGB."""
        if colouring == OWN:
            return np.tile(srgb(track.color), (len(track.arc_lengths), 1))
        if colouring == LIMIT:
            return limit_colors(track, track.curvature[frame])
        low, high = self._ranges[colouring]
        shares = (_values(track, colouring, frame) - low) / max(high - low, 1e-9)
        stops = np.linspace(0, 1, len(_RAMP))
        return np.column_stack([np.interp(shares, stops, channel) for channel in _RAMP.T])

    def legend(self, colouring: str) -> str:
        if colouring == OWN:
            return ""
        if colouring == LIMIT:
            return (
                "Red: at the cable's limit. Amber: twice that. Without a limit, amber is "
                f"{MIN_DIAMETERS} diameters and blue {GOOD_DIAMETERS}."
            )
        low, high = self._ranges[colouring]
        if colouring == BEND:
            return f"Blue: {radius(low)}. Red: {radius(high)} or tighter."
        unit = "N" if colouring == TENSION else "°/m"
        return f"Blue: {amount(low, unit)}. Red: {amount(high, unit)} or more."


def radius(curvature: float) -> str:
    return amount(1 / curvature if curvature > 1e-6 else np.inf, "m")


def srgb(linear_rgb: Any) -> Array:
    return np.asarray(linear_rgb, dtype=float) ** (1 / 2.2)


def _values(track: Track, colouring: str, frames: int | slice) -> Any:
    rows = getattr(track, _FIELDS[colouring])
    if rows is None:
        return np.zeros_like(track.tension[frames])
    return np.maximum(rows[frames], 0) if colouring == TENSION else np.abs(rows[frames])
