"""Lay a cable from clamp to clamp, each span at its length, gently bent and clear of bodies.

Of some 60 curves of the right length, the gentlest that is clear is taken. If none is clear, the
best few are pushed out of the bodies.
"""

import itertools
from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import brentq, minimize

from ouro_cable.lines import arc_lengths, points_along
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.clamps import PlacedClamp
from ouro_cable.scene.surroundings import Surroundings
from ouro_cable.solver.kernels.detect import measure_clearance
from ouro_cable.solver.rod import build_environment, frames_of, shared_poses
from ouro_common.arrays import Array
from ouro_common.errors import SettingError

_POINTS = 80  # Each span is laid through so many points.
_SHARES = np.linspace(0, 1, _POINTS)[:, None]
_LEAD_INS = (0.01, 0.25, 0.6, 1.0, 1.6)  # A span keeps its clamps' directions this far.
_SIDES = 12  # No side is in the plane of gravity, where a span could balance.
_OTHER_SIDE_BENDING = 2.0  # A span will not stay on a side that takes more times the energy.
_PUSHED_CLEAR = 6  # If no line is clear, so many of the best are pushed out of the bodies.
_TOUCHING = 0.75  # The solver can lift a cable whose centre is this many radii outside a body.
_STRETCH_STIFFNESS = 300.0  # This and the next are relative to one segment's bending stiffness.
_CONTACT_STIFFNESS = 5.0

Clearance = Callable[[Array], Array]  # It gives each place's distance from bodies, and the normal.


def clearance_at_start(cable: Cable, around: Surroundings) -> Clearance:
    frames = frames_of(cable)
    environment = build_environment(cable, around, frames)
    poses = shared_poses(around.cycle, frames, np.zeros(1))[0]

    def clearance(places: Array) -> Array:
        out = np.zeros((places.size // 3, 4))
        measure_clearance(environment, poses, np.ascontiguousarray(places).reshape(-1, 3), out)
        return out.reshape(*places.shape[:-1], 4)

    return clearance


def routed(cable: Cable, around: Surroundings) -> Cable:
    """Return the cable with the `points` that its clamps call for, if it has clamps."""
    if not cable.unrouted:
        return cable
    clearance = clearance_at_start(cable, around)
    for clamp in cable.unrouted:
        distance = clearance(np.linspace(clamp.ends[0], clamp.ends[1], 5))[:, 0].min()
        if distance < _TOUCHING * cable.radius_m:
            raise SettingError(
                f"{clamp.holder.key}.at",
                f"puts the cable {1000 * (cable.radius_m - distance):.1f} mm into a body that it "
                "collides with; move the clamp that far out",
            )
    lines = [_lay(a, b, cable.radius_m, clearance) for a, b in itertools.pairwise(cable.unrouted)]
    points = np.vstack([cable.unrouted[0].ends[0], *lines, cable.unrouted[-1].ends[1]])
    return cable.model_copy(update={"points": points, "unrouted": ()})


def other_sides(cable: Cable, around: Surroundings) -> dict[int, Array]:
    """Return, by the clamp that it ends at, the line of each span that could buckle the other way.

    That is the gentlest clear one that bulges away from the routed line, if it is nearly as gentle.
    """
    clearance, found = clearance_at_start(cable, around), {}
    for index, (first, last) in enumerate(itertools.pairwise(cable.placed), start=1):
        if last.bulge is None:
            lines = _candidates(first, last)
            own, middle = cable.points[_rows(index)], lines.mean(axis=0)
            bending = _bending(np.concatenate([[own], lines]), first, last)
            fits = bending[1:] < _OTHER_SIDE_BENDING * bending[0]
            fits &= clearance(lines)[..., 0].min(axis=1) > _TOUCHING * cable.radius_m
            offsets, offset = (lines - middle).sum(axis=1), (own - middle).sum(axis=0)
            sizes = np.linalg.norm(offsets, axis=1) * np.linalg.norm(offset)
            fits &= offsets @ offset < -0.5 * sizes
            if fits.any():  # Of lines that are about as gentle, the most opposite is taken.
                costs = bending[1:][fits] * (10 + offsets[fits] @ offset / sizes[fits])
                found[index] = lines[fits][costs.argmin()]
    return found


def relaid(cable: Cable, lines: Mapping[int, Array]) -> Array:
    """Return a routed cable's points, with these lines for the spans that end at those clamps."""
    points = cable.points.copy()
    for index, line in lines.items():
        points[_rows(index)] = line
    return points


def _rows(clamp: int) -> slice:
    return slice(1 + (clamp - 1) * _POINTS, 1 + clamp * _POINTS)


def _bending(lines: Array, first: PlacedClamp, last: PlacedClamp) -> Array:
    """Return each line's bending energy, but for a factor."""
    edges = np.concatenate([[[first.direction]] * len(lines), np.diff(lines, axis=1)], axis=1)
    edges = np.concatenate([edges, [[last.direction]] * len(lines)], axis=1)
    tangents = edges / np.linalg.norm(edges, axis=2, keepdims=True)
    return np.sum(np.diff(tangents, axis=1) ** 2, axis=(1, 2))


def _lay(first: PlacedClamp, last: PlacedClamp, radius_m: float, clearance: Clearance) -> Array:
    lines = _candidates(first, last)
    depths = np.maximum(radius_m - clearance(lines)[..., 0], 0.0)
    is_clear = depths.max(axis=1) < (1 - _TOUCHING) * radius_m
    if is_clear.any():
        return lines[is_clear][_bending(lines[is_clear], first, last).argmin()]
    for line in lines[np.argsort(depths.sum(axis=1))[:_PUSHED_CLEAR]]:
        pushed = _push_clear(line, first, last, radius_m, clearance)
        if clearance(pushed)[:, 0].min() > _TOUCHING * radius_m:
            return pushed
    raise SettingError(
        last.holder.key,
        f"{last.span_m:.4g} m of cable finds no way here from {first.holder.name}, clear of the "
        "bodies at time zero; lengthen the span, or turn or move a clamp",
    )


def _candidates(first: PlacedClamp, last: PlacedClamp) -> Array:
    """Return curves of the span's length that leave and enter the clamps straight."""
    start, end, length_m, s = first.ends[1], last.ends[0], last.span_m, _SHARES
    chord = start + s * (end - start)
    leads = s * (1 - s) * ((1 - s) * first.direction - s * last.direction) * length_m
    bases = start + s**2 * (3 - 2 * s) * (end - start) + np.reshape(_LEAD_INS, (-1, 1, 1)) * leads
    bases = bases[_lengths(bases) <= length_m]
    sides = _sideways(end - start, first.direction)
    if len(bases) == 0:
        is_taut = _lengths(chord) > length_m - 1e-9
        bulge = np.sin(np.pi * s) ** 2 * sides[:1]
        return (chord if is_taut else _to_length(chord, bulge, length_m))[None]
    if last.bulge is not None:
        sides = sides[np.argsort(sides @ last.bulge)[-_SIDES // 4 :]]
    bulges = np.sin(np.pi * s) ** 2 * sides[:, None]
    bases, bulges = (a.reshape(-1, _POINTS, 3) for a in np.broadcast_arrays(bases[:, None], bulges))
    return _to_length(bases, bulges, length_m)


def _sideways(gap: Array, fallback: Array) -> Array:
    """Return unit vectors all round the line between two clamps."""
    across = np.linalg.svd([gap if np.linalg.norm(gap) > 1e-9 else fallback])[2][1:]
    angles = 2 * np.pi * (np.arange(_SIDES) + 0.4) / _SIDES
    return np.c_[np.cos(angles), np.sin(angles)] @ across


def _lengths(lines: Array) -> Array:
    return np.linalg.norm(np.diff(lines, axis=-2), axis=-1).sum(axis=-1)


def _to_length(bases: Array, bulges: Array, length_m: float) -> Array:
    """Add so much of each bulge to its base that the line has this length."""
    # Length is convex in the bulge's size, so Newton's method from above cannot overshoot.
    sizes, rises = np.full((*bases.shape[:-2], 1, 1), length_m), np.diff(bulges, axis=-2)
    for _ in range(40):
        edges = np.diff(bases + sizes * bulges, axis=-2)
        lengths = np.linalg.norm(edges, axis=-1, keepdims=True)
        excess = lengths.sum(axis=-2, keepdims=True) - length_m
        if excess.max() < 1e-12 * length_m:
            break
        sizes -= excess / np.sum(edges * rises / lengths, axis=(-2, -1), keepdims=True)
    return bases + sizes * bulges


def _push_clear(
    line: Array, first: PlacedClamp, last: PlacedClamp, radius_m: float, clearance: Clearance
) -> Array:
    """Minimise a rough energy of bending, stretching and contact, in units of one segment."""
    unit_m = last.span_m / (_POINTS - 1)
    start = points_along(line, _SHARES[:, 0] * arc_lengths(line)[-1]) / unit_m
    head, tail = [start[0] - first.direction, start[0]], [start[-1], start[-1] + last.direction]

    def energy(inner: Array) -> tuple[float, Array]:
        points = np.vstack([head, inner.reshape(-1, 3), tail])
        edges, bends = np.diff(points, axis=0), np.diff(points, 2, axis=0)
        lengths = np.linalg.norm(edges, axis=1, keepdims=True)
        near = clearance(points[2:-2] * unit_m)
        depths = np.maximum(1.2 * radius_m - near[:, :1], 0.0) / unit_m
        pulls = _STRETCH_STIFFNESS * (1 - 1 / lengths) * edges
        gradient = np.diff(bends, 2, axis=0) - np.diff(pulls, axis=0)[1:-1]
        gradient -= _CONTACT_STIFFNESS * depths * near[:, 1:]
        total = np.sum(bends**2) + _STRETCH_STIFFNESS * np.sum((lengths - 1) ** 2)
        return (total + _CONTACT_STIFFNESS * np.sum(depths**2)) / 2, gradient.ravel()

    best = minimize(
        energy, start[1:-1].ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 800}
    )
    pushed = np.vstack([start[0], best.x.reshape(-1, 3), start[-1]]) * unit_m
    # The stretch that is left comes out of the line's distance from its chord.
    chord = pushed[0] + _SHARES * (pushed[-1] - pushed[0])

    def excess(scale: float) -> float:
        return float(_lengths(chord + scale * (pushed - chord))) - last.span_m

    return chord + brentq(excess, 0, 2) * (pushed - chord) if excess(0) < 0 < excess(2) else line
