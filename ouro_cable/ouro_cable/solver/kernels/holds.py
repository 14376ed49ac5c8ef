"""Make joints follow a frame, for pins, grippers, anchors and rails."""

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
    mat,
    norm,
    pose,
    put,
    put_mat,
    quat,
    rotate,
    to_world,
    vec,
)
from ouro_cable.solver.kernels.band import (
    add_chord_terms,
    add_gradient,
    add_own_block,
    prescribe,
    values,
)
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import ROLL, STRIDE, Record, Records

# This is relative to the joint: with more, rounding would swamp the rail's free direction.
_RAIL_STIFFNESS_RATIO = 1e5


@inline
def _is_on_rail(hold: Record) -> bool:
    return dot(vec(hold.rail), vec(hold.rail)) > 0.0


@inline
def _add_carriage(rows: Records, hold: Record, frame: Pose, error: Vec, stiffness: float) -> None:
    """Add E = ½ k |e − clamp(e · a) a|², for the error e of a joint on a rail along a."""
    rail = rotate(frame.rotation, vec(hold.rail))
    travel = dot(error, rail)
    allowed = clamp(travel, hold.travel[0], hold.travel[1])
    hessian = axial(rail, 0.0 if travel == allowed else stiffness, stiffness)
    put_mat(hold.spring, hessian)
    put(hold.strained, error - allowed * rail)
    add_gradient(rows, STRIDE * hold.joint, apply(hessian, error - allowed * rail))
    add_own_block(rows, STRIDE * hold.joint, hessian)


@inline
def _add_roll_hold(rows: Records, hold: Record, frame: Pose, link: Record) -> None:
    side = rotate(quat(link.rotation), Vec(0.0, 1.0, 0.0))
    target = rotate(frame.rotation, vec(hold.side))
    error = math.atan2(dot(cross(target, side), vec(link.tangent)), dot(target, side))
    prescribe(rows, STRIDE * hold.joint + ROLL, -error)


@kernel
def add_holds(
    holds: Records, poses: Any, points: Records, joints: Records, links: Records, rows: Records
) -> None:
    """Prescribe Δx = target − x for each held joint. Call it last: rails read the Hessian."""
    last_error, stiffness = ZERO, 0.0
    for hold in holds:
        if not hold.engaged:
            continue
        row, frame = STRIDE * hold.joint, pose(poses[hold.frame])
        error = vec(points[joints[hold.joint].point].x) - to_world(frame, vec(hold.local))
        if not _is_on_rail(hold):
            prescribe(rows, row, -error.x)
            prescribe(rows, row + 1, -error.y)
            prescribe(rows, row + 2, -error.z)
        elif hold.leads:
            own = abs(rows[row].band[0]) + abs(rows[row + 1].band[0]) + abs(rows[row + 2].band[0])
            stiffness = _RAIL_STIFFNESS_RATIO * own
            _add_carriage(rows, hold, frame, error, stiffness)
        else:
            put_mat(hold.spring, diagonal(stiffness))
            put(hold.strained, error - last_error)
            gradient = stiffness * (error - last_error)
            add_chord_terms(rows, row - STRIDE, gradient, diagonal(stiffness))
        last_error = error
        if hold.holds_roll:
            _add_roll_hold(rows, hold, frame, links[hold.joint])


@kernel
def carriages_agree(holds: Records, poses: Any, points: Records, joints: Records) -> bool:
    """Say whether each carriage is still on, or off, the stop that the Newton step assumed."""
    for hold in holds:
        if hold.engaged and hold.leads and _is_on_rail(hold):
            frame, spring = pose(poses[hold.frame]), mat(hold.spring)
            rail = rotate(frame.rotation, vec(hold.rail))
            error = vec(points[joints[hold.joint].point].x) - to_world(frame, vec(hold.local))
            is_free = hold.travel[0] <= dot(error, rail) <= hold.travel[1]
            # Any two axes feel the spring across the rail. Along it, only a stop has one.
            across = norm(apply(spring, Vec(1.0, 0.0, 0.0)))
            across += norm(apply(spring, Vec(0.0, 1.0, 0.0)))
            if is_free != (norm(apply(spring, rail)) < 0.1 * across):
                return False
    return True


@kernel
def read_holds(holds: Records, links: Records, rows: Records) -> None:
    """Note the load on each holder, from the last Newton step."""
    for index in range(len(holds)):
        hold, force, torque = holds[index], ZERO, ZERO
        row = STRIDE * hold.joint
        if hold.engaged and not _is_on_rail(hold):
            force = Vec(rows[row].prescribed, rows[row + 1].prescribed, rows[row + 2].prescribed)
        elif hold.engaged and hold.leads:
            force = apply(mat(hold.spring), vec(hold.strained) + values(rows, row))
        elif hold.engaged:
            parting = values(rows, row) - values(rows, row - STRIDE)
            force = apply(mat(hold.spring), vec(hold.strained) + parting)
            put(holds[index - 1].force, vec(holds[index - 1].force) - force)
        if hold.engaged and hold.holds_roll:
            torque = rows[row + ROLL].prescribed * vec(links[hold.joint].tangent)
        put(hold.force, force)
        put(hold.torque, torque)
