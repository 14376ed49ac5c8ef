"""Measure how an adaptive cable's joints move, and carry that motion over to new points."""

from typing import Any

from ouro_cable.solver.kernels.algebra import ZERO, Vec, cross, dot, norm, put, vec
from ouro_cable.solver.kernels.jit import entry, inline, kernel
from ouro_cable.solver.kernels.records import Record, Records, Rod


@inline
def _rates(rod: Rod, j: int, earlier: bool) -> tuple[Vec, float]:
    """Return a link's angular velocity t × Δv / c, and its rate of strain t · Δv / c."""
    first, second = rod.points[rod.joints[j].point], rod.points[rod.joints[j + 1].point]
    parting = vec(second.velocity) - vec(first.velocity)
    if earlier:
        parting = vec(second.old_velocity) - vec(first.old_velocity)
    lever = (1.0 / rod.carriers[j].chord) * vec(rod.carriers[j].tangent)
    return cross(lever, parting), dot(lever, parting)


@inline
def _moved(link: Record) -> tuple[Vec, float]:
    """Return a link's turn and its strain in the last step."""
    return cross(vec(link.start_tangent), vec(link.tangent)), link.chord / link.start_chord - 1.0


@kernel
def _share_with_samples(points: Records, joints: Records, motion: Any) -> None:
    """Raise each sample's motion to that of the active joints beside it, which bend for it."""
    for j in range(len(joints) - 1):
        first, end = joints[j].point, joints[j + 1].point
        for p in range(first + 1, end):
            share = (points[p].node - points[first].node) / (points[end].node - points[first].node)
            for k in (1, 2):
                near = motion[first, k] / motion[first, 0] if first > 0 else 0.0
                far = motion[end, k] / motion[end, 0] if end < len(motion) - 1 else 0.0
                motion[p, k] = max(motion[p, k], motion[p, 0] * (near + share * (far - near)))


@entry
def measure_joints(rod: Rod, trial: Rod, horizon: float, noise: float, out: Any) -> None:
    """Fill a row for each point with the length that it stands for, and its motion as a joint.

    That is angular velocity, angular acceleration, linear velocity and linear acceleration. An
    active joint's is measured. A sample's is what it did in the `trial`, in which it was free for
    `horizon` seconds, unless that displaced its stretch by less than `noise`.
    """
    per_second, twists = 1.0 / rod.setup[0].duration, rod.setup[0].torsion > 0.0
    for p in range(1, len(out) - 1):
        site, row = rod.points[p].site, out[p]
        if site.joint >= 0:
            j, joint = site.joint, rod.joints[site.joint]
            (spin0, strain0), (spin1, strain1) = _rates(rod, j - 1, False), _rates(rod, j, False)
            (was0, had0), (was1, had1) = _rates(rod, j - 1, True), _rates(rod, j, True)
            twist = abs(joint.strain[0] - joint.start_strain[0]) if twists else 0.0
            row[0] = 0.5 * (rod.carriers[j - 1].chord + rod.carriers[j].chord)
            row[1] = norm(spin1 - spin0) + per_second * twist
            row[2] = per_second * norm(spin1 - spin0 - (was1 - was0))
            row[3] = 0.5 * row[0] * abs(strain0 + strain1)
            row[4] = 0.5 * row[0] * per_second * abs(strain0 + strain1 - had0 - had1)
        else:
            (turn0, strain0), (turn1, strain1) = (
                _moved(trial.carriers[p - 1]),
                _moved(trial.carriers[p]),
            )
            bend = norm(turn1 - turn0)
            bend = bend if bend * rod.carriers[site.carrier].chord > noise else 0.0
            row[0] = rod.points[p].length
            row[1], row[2] = bend / horizon, 2.0 * bend / horizon**2
            stretch = 0.5 * row[0] * abs(strain0 + strain1)
            row[3] = stretch / horizon + row[0] * abs(_rates(rod, site.carrier, False)[1])
            row[4] = 2.0 * stretch / horizon**2
    _share_with_samples(rod.points, rod.joints, out)


@entry
def project(old_arcs: Any, old: Records, arcs: Any, new: Records, pivots: Any) -> None:
    """Set `new` to the field v, linear between `arcs`, that minimises ∫ |v − old|² ds.

    That is the solution of M v = ∫ φ old ds, for the hat functions φ and their mass matrix M. For
    velocities it keeps momentum, adds no kinetic energy, and changes nothing that the new points
    can represent.
    """
    for p in range(len(arcs)):
        put(new[p], ZERO)
    p = k = 0
    start = arcs[0]
    while p < len(arcs) - 1:
        end = min(arcs[p + 1], old_arcs[k + 1])
        slope = (1.0 / (old_arcs[k + 1] - old_arcs[k])) * (vec(old[k + 1]) - vec(old[k]))
        v0 = vec(old[k]) + (start - old_arcs[k]) * slope
        v1 = vec(old[k]) + (end - old_arcs[k]) * slope
        w0, w1 = (
            (start - arcs[p]) / (arcs[p + 1] - arcs[p]),
            (end - arcs[p]) / (arcs[p + 1] - arcs[p]),
        )
        upper = (end - start) * ((2.0 * w0 + w1) * v0 + (w0 + 2.0 * w1) * v1)
        put(new[p + 1], vec(new[p + 1]) + upper)
        put(new[p], vec(new[p]) + 3.0 * (end - start) * (v0 + v1) - upper)
        p, k, start = p + (end == arcs[p + 1]), k + (end == old_arcs[k + 1]), end

    # The mass matrix is tridiagonal: each gap adds twice itself on the diagonal, and once beside.
    pivots[0] = 2.0 * (arcs[1] - arcs[0])
    for p in range(1, len(arcs)):
        gap = arcs[p] - arcs[p - 1]
        put(new[p], vec(new[p]) - (gap / pivots[p - 1]) * vec(new[p - 1]))
        pivots[p] = 2.0 * (arcs[min(p + 1, len(arcs) - 1)] - arcs[p - 1]) - gap**2 / pivots[p - 1]
    above = ZERO
    for p in range(len(arcs) - 1, -1, -1):
        put(new[p], (1.0 / pivots[p]) * (vec(new[p]) - above))
        above = (arcs[p] - arcs[max(p - 1, 0)]) * vec(new[p])
