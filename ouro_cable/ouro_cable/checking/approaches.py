"""Find how close two moving cables come, between their frames too."""

import math
from typing import Any

from ouro_cable.solver.kernels.algebra import Vec, clamp, dot, norm, put, vec
from ouro_cable.solver.kernels.jit import entry, inline, kernel

_MAX_SUBSTEPS = 64


@inline
def _distance(u: Vec, v: Vec, w: Vec) -> float:
    """Return the least |w + s u − t v|, for s and t from 0 to 1."""
    uu, uv, vv, uw, vw = dot(u, u), dot(u, v), dot(v, v), dot(u, w), dot(v, w)
    s = clamp((uv * vw - vv * uw) / ((1.0 + 1e-9) * uu * vv - uv * uv), 0.0, 1.0)
    t = clamp((uv * s + vw) / vv, 0.0, 1.0)
    return norm(w + clamp((uv * t - uw) / uu, 0.0, 1.0) * u - t * v)


@kernel
def _place(line: Any, frames: Any, place: float) -> tuple[float, float]:
    """Move a line to a fractional frame. Return its longest move and its longest segment."""
    frame = min(int(place), len(frames) - 1)
    before, after, move, longest = frames[frame], frames[min(frame + 1, len(frames) - 1)], 0.0, 0.0
    for i in range(len(line)):
        x = vec(before[i]) + (place - frame) * (vec(after[i]) - vec(before[i]))
        move = max(move, norm(x - vec(line[i])))
        put(line[i], x)
        longest = max(longest, norm(x - vec(line[max(i - 1, 0)])))
    return move, longest


@kernel
def _sweep(own: Any, other: Any, longest: float, time: float, reach: float, out: Any) -> float:
    """Note each span's approaches at one instant, and return the least distance, up to `reach`."""
    (line, span_of, is_by_holder), (other_line, other_by_holder), least = own, other, reach
    for i in range(len(line) - 1):
        start, j = vec(line[i]), 0
        edge = vec(line[i + 1]) - start
        while j < len(other_line) - 1 and span_of[i] >= 0:
            offset = start - vec(other_line[j])
            spare = (norm(offset) - norm(edge) - reach) / longest
            if spare < 1.0 and not (is_by_holder[i] and other_by_holder[j]):
                distance = _distance(edge, vec(other_line[j + 1]) - vec(other_line[j]), offset)
                least, row = min(least, distance), out[span_of[i]]
                if distance < row[0]:
                    row[0], row[1], row[2] = distance, time, i
            j += max(int(spare), 1)
    return least


@entry
def closest_approaches(
    own: Any, other: Any, frames: Any, places: Any, apart: float, reach: float, out: Any
) -> None:
    """Lower each span's row of `out` to its least distance, with that time and segment.

    `own` is a line to work in, each segment's span, and whether it lies by a holder; `other` has
    the first and the last. `frames` has both cables' points, and a row of `places` has a time
    and each one's fractional frame. Near each other, they move half of `apart` at a time.
    """
    least = reach
    for k in range(len(places)):
        now, last = vec(places[k]), vec(places[max(k - 1, 0)])
        move = _place(own[0], frames[0], now.y)[0]
        other_move, longest = _place(other[0], frames[1], now.z)
        before, least = least, _sweep(own, other, longest, now.x, reach, out)
        if k > 0 and before + least - move - other_move < 2.0 * apart:
            count = min(math.ceil(2.0 * (move + other_move) / apart), _MAX_SUBSTEPS)
            for step in range(1, count + 1):
                then = last + (step / count) * (now - last)
                _place(own[0], frames[0], then.y)
                _sweep(own, other, _place(other[0], frames[1], then.z)[1], then.x, reach, out)
