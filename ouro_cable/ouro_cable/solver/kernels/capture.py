"""Copy the rod's state, node by node, into a slot of the log."""

import math

from ouro_cable.solver.kernels.algebra import ZERO, Vec, norm, put, put_quat, quat, vec
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import Log, Record, Records, Rod
from ouro_cable.solver.kernels.sites import locate


@inline
def _unshared(rod: Rod, j: int) -> Vec:
    """Return the curvature that an adaptive joint has not yet passed on to its nodes."""
    joint = rod.joints[j]
    return (1.0 / joint.bend_length) * (vec(joint.strain) - vec(joint.shared_strain))


@inline
def _node_curvature(node: Record, unshared: Vec) -> float:
    """Return κ = 4 atan(|ε| / 4) / l, from a node's bending strain ε and length l."""
    strain = vec(node.rest_bend) + vec(node.excess) + node.bend_length * unshared
    size = math.sqrt(strain.y**2 + strain.z**2)
    angle = size - size**3 / 48.0 if size < 0.1 else 4.0 * math.atan(0.25 * size)
    return angle / node.bend_length


@inline
def _asin(x: float) -> float:
    """Return asin(x), by its series where that is right to 1e-9 and ten times as quick."""
    if x > 0.1:
        return math.asin(min(x, 1.0))
    return x * (1.0 + x * x * (1 / 6 + x * x * (3 / 40 + x * x * 15 / 336)))


@inline
def curvature_at(rod: Rod, j: int) -> float:
    """Return κ = 2 asin(|t₂ − t₁| / 2) / l, from the tangents that meet at joint j.

    An adaptive joint bends for its locked neighbours too, so only its own share counts.
    """
    joint, shared = rod.joints[j], math.inf
    if j == 0 or j == len(rod.joints) - 1:
        return 0.0
    if len(rod.nodes) > 0:
        node = rod.nodes[rod.points[joint.point].node]
        shared = _node_curvature(node, _unshared(rod, j))
        if joint.bend_length > node.bend_length:
            return shared
    half_chord = 0.5 * norm(vec(rod.carriers[j].tangent) - vec(rod.carriers[j - 1].tangent))
    return min(2.0 * _asin(half_chord) / joint.bend_length, shared)


@inline
def twist_rate_at(rod: Rod, j: int) -> float:
    joint = rod.joints[j]
    twist = joint.strain[0] - joint.rest[0] if rod.setup[0].rigidity > 0.0 else 0.0
    return twist / joint.twist_length


@inline
def _tension_at(rod: Rod, j: int) -> float:
    before, after = rod.carriers[max(j - 1, 0)], rod.carriers[min(j, len(rod.joints) - 2)]
    weighted = before.tension * after.chord + after.tension * before.chord
    return weighted / (before.chord + after.chord)


@kernel
def _capture_stretch(rod: Rod, j: int, out: Records) -> None:
    """Copy a link's locked nodes, with readings interpolated between its two joints."""
    points, nodes, link = rod.points, rod.nodes, rod.carriers[j]
    near, far = rod.joints[j].point, rod.joints[j + 1].point
    first, end = points[near].node, points[far].node
    rise = _tension_at(rod, j + 1) - _tension_at(rod, j)
    near_gain, far_gain = _unshared(rod, j), _unshared(rod, j + 1)
    per_length = 1.0 / (nodes[end].arc_length - nodes[first].arc_length)
    for p in range(near, far):
        point, following = points[p], points[p + 1]
        gain = (following.importance - point.importance) / (following.node - point.node)
        for i in range(point.node, following.node):
            share, node = (nodes[i].arc_length - nodes[first].arc_length) * per_length, out[i]
            off_centre = share + 0.5 * (nodes[i].rest_length * per_length - 1.0)
            node.tension = link.tension + off_centre * rise
            if i == first:
                continue
            put(node.x, locate(link, vec(nodes[i].local)))
            node.is_active, node.importance = False, point.importance + (i - point.node) * gain
            node.pressure = point.pressure if i == point.node else 0.0
            node.twist_rate = (1.0 - share) * out[first].twist_rate + share * out[end].twist_rate
            node.curvature = _node_curvature(nodes[i], near_gain + share * (far_gain - near_gain))


@kernel
def capture(rod: Rod, log: Log, slot: int) -> None:
    out, links, twist = log.nodes[slot], len(rod.joints) - 1, 0.0
    for j in range(links + 1):
        point = rod.points[rod.joints[j].point]
        node = out[point.node]
        put(node.x, vec(point.x))
        node.tension = rod.carriers[min(j, links - 1)].tension
        node.curvature, node.twist_rate = curvature_at(rod, j), twist_rate_at(rod, j)
        node.is_active, node.importance, node.pressure = True, point.importance, point.pressure
        twist += twist_rate_at(rod, j) * rod.joints[j].twist_length if 0 < j < links else 0.0
    for j in range(links):
        first, end = rod.points[rod.joints[j].point].node, rod.points[rod.joints[j + 1].point].node
        if end > first + 1:
            _capture_stretch(rod, j, out)
    for p in range(rod.joints[links].point + 1, len(rod.points)):
        put(out[rod.points[p].node].x, vec(rod.points[p].x))
    for c in range(len(rod.carriers) - links):
        put_quat(log.turns[slot, c], quat(rod.carriers[links + c].rotation))
    for h in range(len(rod.holds)):
        hold, load = rod.holds[h], log.loads[slot, h]
        load.engaged = hold.engaged
        put(load.force, vec(hold.force) if hold.engaged else ZERO)
        put(load.torque, vec(hold.torque))
    for g in range(len(log.gauges)):
        log.readings[slot, g] = abs(log.gauges[g].value)
    log.slots[slot].time, log.slots[slot].twist = log.state[0].time, twist
