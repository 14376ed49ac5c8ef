"""Pins, grippers, anchors and rails: joints that follow a frame."""

import math
from typing import Any

from ouro_cable.solver.kernels.algebra import (
    ZERO,
    Pose,
    Vec,
    apply,
    axial,
    clamp,
    cross,
    diagonal,
    dot,
    pose,
    put,
    quat,
    rotate,
    to_world,
    vec,
)
from ouro_cable.solver.kernels.band import add_chord_terms, add_gradient, add_own_block, values
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import ROLL, STRIDE, Record, Records

# So stiff that the row decouples and the step is exactly the error, which the rest then follows.
_RIGID = 1e30
# A rail leaves a direction free, which rounding would swamp; this is relative to the joint's own.
_RAIL = 1e5


@inline
def _add_carriage(rows: Records, hold: Record, frame: Pose, error: Vec, stiffness: float) -> None:
    rail = rotate(frame.rotation, vec(hold.rail))
    travel = dot(error, rail)
    allowed = clamp(travel, hold.travel[0], hold.travel[1])
    hessian = axial(rail, 0.0 if travel == allowed else stiffness, stiffness)
    add_gradient(rows, STRIDE * hold.joint, apply(hessian, error - allowed * rail))
    add_own_block(rows, STRIDE * hold.joint, hessian)


@inline
def _add_roll_hold(rows: Records, hold: Record, frame: Pose, link: Record) -> None:
    side = rotate(quat(link.rotation), Vec(0.0, 1.0, 0.0))
    target = rotate(frame.rotation, vec(hold.side))
    error = math.atan2(dot(cross(target, side), vec(link.tangent)), dot(target, side))
    row = rows[STRIDE * hold.joint + ROLL]
    row.value += _RIGID * error
    row.band[0] += _RIGID


@kernel
def add_holds(
    holds: Records, poses: Any, points: Records, joints: Records, links: Records, rows: Records
) -> None:
    """Add the holds, last of all, and note the loads that they bear."""
    for hold in holds:
        row = STRIDE * hold.joint
        put(hold.force, -values(rows, row) if hold.engaged else ZERO)
        put(hold.torque, ZERO)
        if hold.holds_roll:
            put(hold.torque, -rows[row + ROLL].value * vec(links[hold.joint].tangent))

    last_error, stiffness = ZERO, 0.0
    for hold in holds:
        if not hold.engaged:
            continue
        row, frame = STRIDE * hold.joint, pose(poses[hold.frame])
        error = vec(points[joints[hold.joint].point].x) - to_world(frame, vec(hold.local))
        if dot(vec(hold.rail), vec(hold.rail)) == 0.0:
            add_gradient(rows, row, _RIGID * error)
            add_own_block(rows, row, diagonal(_RIGID))
        elif hold.leads:
            own = abs(rows[row].band[0]) + abs(rows[row + 1].band[0]) + abs(rows[row + 2].band[0])
            stiffness = _RAIL * own
            _add_carriage(rows, hold, frame, error, stiffness)
        else:
            gradient = stiffness * (error - last_error)
            add_chord_terms(rows, row - STRIDE, gradient, diagonal(stiffness))
        last_error = error
        if hold.holds_roll:
            _add_roll_hold(rows, hold, frame, links[hold.joint])
