"""Carry the elastic state of an adaptive cable across a switch of its active joints.

An active joint bends on behalf of the inactive ones on either side, with their compliance, so a
cable is no stiffer for having few. Its moment is shared out among their nodes by linear weights,
and the next set of joints gathers it back.
"""

import math
from typing import Any

from ouro_cable.solver.kernels.algebra import ZERO, Vec, put, vec
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import Record, Records


@inline
def share_of(nodes: Records, first: int, end: int, i: int) -> float:
    """Return the share of the way from node `first` to node `end` at which node i lies."""
    start = nodes[first].arc_length
    return (nodes[i].arc_length - start) / (nodes[end].arc_length - start)


@inline
def _per_length(strain: Vec, part: Record) -> Vec:
    """Return twist and curvature per metre, from the strain of a joint or a node."""
    return Vec(
        strain.x / part.twist_length, strain.y / part.bend_length, strain.z / part.bend_length
    )


@inline
def _times_length(rate: Vec, part: Record) -> Vec:
    return Vec(rate.x * part.twist_length, rate.y * part.bend_length, rate.z * part.bend_length)


@inline
def _work(setup: Record, a: Vec, b: Vec, part: Record) -> float:
    """Return ⟨a, b⟩ = GJ aₓ bₓ / twist_length + EI (a_y b_y + a_z b_z) / bend_length."""
    bending = setup.rigidity * (a.y * b.y + a.z * b.z) / part.bend_length
    return bending + setup.torsion * a.x * b.x / part.twist_length


@kernel
def share_out_moments(points: Records, joints: Records, nodes: Records) -> None:
    """Pass on to the nodes what the joints have gained since the last time."""
    near = ZERO
    for j in range(len(joints) - 1):
        following = joints[j + 1]
        far = _per_length(vec(following.strain) - vec(following.shared_strain), following)
        put(following.shared_strain, vec(following.strain))
        first, end = points[joints[j].point].node, points[following.point].node
        for i in range(max(first, 1), end):
            gain = _times_length(near + share_of(nodes, first, end, i) * (far - near), nodes[i])
            put(nodes[i].excess, vec(nodes[i].excess) + gain)
        near = far


@kernel
def gather_moments(setup: Record, joints: Records, nodes: Records, active: Any) -> None:
    """Give new joints their compliance, and rest strains that make them bear the nodes' moments.

    A joint that takes its own node's moment disturbs no equilibrium. One that takes the mean m of
    its neighbourhood can add no energy. Each takes m + s d, where d leads from the mean to its own
    moment, with the greatest s ≤ 1 that adds no energy to the nodes' strains e:

        Σ ⟨m + s d, m + s d⟩ ≤ Σ ⟨e, e⟩
    """
    spare = linear = quadratic = 0.0
    for j in range(1, len(joints) - 1):
        joint, own = joints[j], nodes[active[j]]
        mean, flexing = vec(own.excess), 0.0
        for side in (-1, 1):
            for i in range(active[j] + side, active[j + side], side):
                weight = 1.0 - share_of(nodes, active[j], active[j + side], i)
                mean = mean + weight * vec(nodes[i].excess)
                flexing += weight * nodes[i].bend_length
        joint.bend_length = own.bend_length + flexing
        joint.twist_length = own.twist_length + flexing
        to_own = _times_length(_per_length(vec(own.excess), own), joint) - mean
        put(joint.rest, vec(joint.strain) - mean)
        put(joint.start_strain, to_own)  # This field is free until the next step begins.
        spare -= _work(setup, mean, mean, joint)
        linear += _work(setup, mean, to_own, joint)
        quadratic += _work(setup, to_own, to_own, joint)
    for i in range(1, len(nodes) - 1):
        spare += _work(setup, vec(nodes[i].excess), vec(nodes[i].excess), nodes[i])

    if quadratic > 0.0:
        affordable = (math.sqrt(linear**2 + quadratic * max(spare, 0.0)) - linear) / quadratic
        for j in range(1, len(joints) - 1):
            put(
                joints[j].rest,
                vec(joints[j].rest) - min(affordable, 1.0) * vec(joints[j].start_strain),
            )
