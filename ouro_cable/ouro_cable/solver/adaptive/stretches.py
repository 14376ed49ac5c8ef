"""Regroup an adaptive cable's nodes into stretches between new active joints, moving none."""

import math
from typing import Any

from ouro_cable.solver.adaptive.moments import gather_moments, share_out_moments
from ouro_cable.solver.kernels.algebra import (
    AXIS,
    ZERO,
    across,
    compose,
    conjugate,
    norm,
    normalised,
    put,
    put_quat,
    quat,
    rotate,
    swung,
    vec,
)
from ouro_cable.solver.kernels.elastic import strain_of
from ouro_cable.solver.kernels.jit import entry, inline, kernel
from ouro_cable.solver.kernels.records import Record, Records, Rod
from ouro_cable.solver.kernels.sites import locate

_MIN_BULGE = 1e-9  # This marks even a straight stretch as having nodes of its own.
# A stretch that is nearly straight has no inertia to speak of about its chord. Its roll is damped
# as if it had this radius of gyration, in chords.
_GYRATION = 0.02


@entry
def unfold(points: Records, joints: Records, links: Records, nodes: Records) -> None:
    """Bring every node up to date: where it is, and the moment that it bears."""
    for j in range(len(joints) - 1):
        link, first = links[j], points[joints[j].point].node
        for i in range(first, points[joints[j + 1].point].node):
            node = nodes[i]
            put(node.x, locate(link, vec(node.local)))
            put_quat(node.rotation, compose(quat(link.rotation), quat(node.local_rotation)))
            node.length = link.chord * node.local_length
        if j > 0:
            before, after = quat(nodes[first - 1].rotation), quat(nodes[first].rotation)
            nodes[first].kink = norm(rotate(after, AXIS) - rotate(before, AXIS))
    put(nodes[len(nodes) - 1].x, vec(points[joints[len(joints) - 1].point].x))
    share_out_moments(points, joints, nodes)


@entry
def pick_samples(nodes: Records, active: Any, samples: int, widest: float, out: Any) -> int:
    """List the active nodes and a few between each two, and count them.

    A stretch of `widest` nodes gets all the samples, and a shorter one fewer. They are about
    evenly spaced, and drawn to kinks, so that a joint that was locked while bent is the one that
    gets the chance to straighten.
    """
    count = 0
    for j in range(len(active) - 1):
        first, span = active[j], active[j + 1] - active[j]
        bins = min(math.ceil(samples * span / widest) + 1, samples + 1, span)
        out[count] = first
        for k in range(1, bins):
            middle, reach = first + k * span / bins, 0.5 * span / bins
            best, highest = int(middle + 0.5), -1.0
            for i in range(int(middle - reach) + 1, int(middle + reach) + 1):
                score = (nodes[i].kink + 1e-9) * (1.0 - 0.5 * abs(i - middle) / reach)
                if score > highest and i > out[count + k - 1]:
                    best, highest = i, score
            out[count + k] = best
        count += bins
    out[count] = active[len(active) - 1]
    return count + 1


@kernel
def _make_link(link: Record, nodes: Records, first: int, end: int, stiffness: float) -> None:
    """Make a link that stretches evenly, with the compliance rest_chord² / (EA rest_length)."""
    chord = vec(nodes[end].x) - vec(nodes[first].x)
    link.chord = norm(chord)
    tangent = (1.0 / link.chord) * chord
    middle = quat(nodes[(first + end) // 2].rotation)
    put(link.origin, vec(nodes[first].x))
    put(link.tangent, tangent)
    put_quat(link.rotation, normalised(swung(middle, tangent)))
    length = rest_length = 0.0
    for i in range(first, end):
        length += nodes[i].length
        rest_length += nodes[i].rest_length
    link.rest_chord = link.chord * rest_length / length
    link.compliance = link.rest_chord**2 / (stiffness * rest_length)
    link.bulge = link.roll_inertia = link.roll_rate = 0.0


@kernel
def _make_joints(joints: Records, links: Records, nodes: Records, active: Any) -> None:
    last = len(joints) - 1
    for j in range(1, last):
        joint, own = joints[j], nodes[active[j]]
        before, after = quat(nodes[active[j] - 1].rotation), quat(own.rotation)
        put_quat(joint.before, compose(conjugate(quat(links[j - 1].rotation)), before))
        put_quat(joint.after, compose(conjugate(quat(links[j].rotation)), after))
        strain = strain_of(compose(conjugate(before), after))
        put(joint.strain, strain)
        put(joint.shared_strain, strain)
    for j in (0, last):
        put(joints[j].strain, ZERO)
        put(joints[j].shared_strain, ZERO)
        put(joints[j].rest, ZERO)
        joints[j].bend_length = joints[j].twist_length = math.inf


@kernel
def _fold(link: Record, nodes: Records, first: int, end: int, density: float) -> None:
    """Fix the nodes of a stretch in their link."""
    into_link = conjugate(quat(link.rotation))
    for i in range(first, end):
        node = nodes[i]
        local = (1.0 / link.chord) * rotate(into_link, vec(node.x) - vec(link.origin))
        node.is_joint, node.local_length = i == first, node.length / link.chord
        put(node.local, local)
        put_quat(node.local_rotation, normalised(compose(into_link, quat(node.rotation))))
        if i > first:
            link.bulge = max(link.bulge, norm(across(local, AXIS)), _MIN_BULGE)
    if end > first + 1:
        link.roll_inertia = density * link.chord * (_GYRATION * link.chord) ** 2


@kernel
def _make_points(old: Records, new: Records, nodes: Records, chosen: Any) -> None:
    """Put a point at each chosen node, with the mass of half the cable to its neighbours."""
    source = 0
    for p in range(len(chosen)):
        while old[source].node < chosen[p]:
            source += 1
        new[p] = old[source]
        point = new[p]
        if point.node != chosen[p]:
            point.held, point.pressure = False, 0.0
        before, after = nodes[chosen[max(p - 1, 0)]], nodes[chosen[min(p + 1, len(chosen) - 1)]]
        scale = 0.5 * (after.arc_length - before.arc_length) / point.length
        point.length, point.mass = scale * point.length, scale * point.mass
        point.volume, point.area = scale * point.volume, scale * point.area
        point.node = chosen[p]
        put(point.x, vec(nodes[chosen[p]].x))


@entry
def regroup(old: Rod, new: Rod, active: Any, chosen: Any, stiffness: float, fold: bool) -> None:
    """Fill `new` from an unfolded rod: joints at the `active` nodes, and points at the `chosen`.

    With `fold`, the nodes are handed over to the new rod. Without, `old` stays in use.
    """
    nodes, links, old_links = old.nodes, len(active) - 1, len(old.joints) - 1
    _make_points(old.points, new.points, nodes, chosen)
    density, source = old.points[0].mass / old.points[0].length, 0
    for j in range(links):
        link, first, end = new.carriers[j], active[j], active[j + 1]
        while old.points[old.joints[source + 1].point].node <= (first + end) // 2:
            source += 1
        parent = old.carriers[source]
        _make_link(link, nodes, first, end, stiffness)
        link.joint, link.tension = j, parent.tension
        link.twist_drag = parent.twist_drag * link.rest_chord / parent.rest_chord
        if fold:
            _fold(link, nodes, first, end, density)
    _make_joints(new.joints, new.carriers, nodes, active)
    gather_moments(old.setup[0], new.joints, nodes, active)

    j = -1
    for p in range(len(chosen)):
        site, is_joint = new.points[p].site, chosen[p] == active[j + 1]
        j += is_joint
        site.joint, site.carrier = j if is_joint else -1, min(j, links - 1)
        put(site.local, AXIS if j == links else ZERO if is_joint else vec(nodes[chosen[p]].local))
        if is_joint:
            new.joints[j].point = p

    # Connectors, and the holds, follow their joints to their new numbers.
    for p in range(len(new.points) - len(chosen)):
        new.points[len(chosen) + p] = old.points[old.joints[old_links].point + 1 + p]
        new.points[len(chosen) + p].site.carrier += links - old_links
    for c in range(len(new.carriers) - links):
        new.carriers[links + c] = old.carriers[old_links + c]
        new.carriers[links + c].joint = _renumbered(old, old.carriers[old_links + c].joint, active)
    for h in range(len(new.holds)):
        new.holds[h] = old.holds[h]
        new.holds[h].joint = _renumbered(old, old.holds[h].joint, active)


@inline
def _renumbered(old: Rod, joint: int, active: Any) -> int:
    node, number = old.points[old.joints[joint].point].node, 0
    while active[number] < node:
        number += 1
    return number
